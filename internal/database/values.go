package database

import (
	"database/sql"
	"database/sql/driver"
	"time"

	"github.com/oklog/ulid/v2"
)

// Time is an instant as it is stored: whole microseconds, in UTC, and NULL when zero.
type Time struct{ time.Time }

// At returns t as it will read back from the database.
func At(t time.Time) Time { return Time{t.UTC().Truncate(time.Microsecond)} }

// Now returns the present instant.
func Now() Time { return At(time.Now()) }

// Value implements driver.Valuer.
func (t Time) Value() (driver.Value, error) {
	if t.IsZero() {
		return nil, nil //nolint:nilnil // nil is the driver's NULL
	}
	return t.UnixMicro(), nil
}

// Scan implements sql.Scanner.
func (t *Time) Scan(stored any) error {
	var micros sql.NullInt64
	err := micros.Scan(stored)
	*t = Time{}
	if micros.Valid {
		*t = At(time.UnixMicro(micros.Int64))
	}
	return err
}

// GormDataType keeps gorm from treating a Time as a relation.
func (Time) GormDataType() string { return "bigint" }

// OrNull stores an empty string as NULL.
func OrNull(text string) driver.Value {
	if text == "" {
		return nil
	}
	return text
}

// NewID returns an id that sorts by the time of its making, a ULID, and that time.
func NewID() (string, Time) {
	return ulid.Make().String(), Now()
}

// FirstIDAt returns a value that sorts after every id made before t, and before all others.
func FirstIDAt(t time.Time) string {
	return ulid.MustNew(uint64(max(t.UnixMilli(), 0)), nil).String()
}
