package groupcommit

import (
	"maps"
	"slices"
)

// Lookup lets a Store ask once for the rows that several groups want, and then give each group its own.
type Lookup[Key comparable, Row any] struct {
	groups   int
	wantedBy map[Key][]int
}

// NewLookup returns an empty Lookup for a number of groups.
func NewLookup[Key comparable, Row any](groups int) *Lookup[Key, Row] {
	return &Lookup[Key, Row]{groups: groups, wantedBy: map[Key][]int{}}
}

// Want notes that the group with this index needs the row with this key.
func (l *Lookup[Key, Row]) Want(group int, key Key) {
	l.wantedBy[key] = append(l.wantedBy[key], group)
}

// Keys returns each wanted key once.
func (l *Lookup[Key, Row]) Keys() []Key {
	return slices.AppendSeq(make([]Key, 0, len(l.wantedBy)), maps.Keys(l.wantedBy))
}

// Deal returns, for each group, a map of its own with the rows that it wanted.
func (l *Lookup[Key, Row]) Deal(rows []Row, keyOf func(Row) Key) []map[Key]Row {
	dealt := make([]map[Key]Row, l.groups)
	for i := range dealt {
		dealt[i] = map[Key]Row{}
	}
	for _, row := range rows {
		key := keyOf(row)
		for _, group := range l.wantedBy[key] {
			dealt[group][key] = row
		}
	}
	return dealt
}
