package database

import (
	"strconv"
	"strings"

	"github.com/oklog/ulid/v2"
	"gorm.io/gorm"

	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/valid"
)

// MaxPageSize is the most items that a page can have.
const MaxPageSize = 1000

// Paging asks for a page of a list.
type Paging struct {
	Limit  int64
	Cursor string // the Next of the page before; empty for the first
}

// Page is part of a list.
type Page[Item any] struct {
	Items []Item
	Next  string // empty on the last page
}

// PageByID reads a page of the query in the order of a column of ULIDs.
func PageByID[Item any](query *gorm.DB, paging Paging, column string, idOf func(Item) string) (Page[Item], error) {
	_, err := ulid.ParseStrict(paging.Cursor)
	return readPage(query, paging, column, strings.ToUpper(paging.Cursor), err, idOf)
}

// PageByNumber reads a page of the query in the order of a column of integers.
func PageByNumber[Item any](query *gorm.DB, paging Paging, column string, numberOf func(Item) int64) (Page[Item], error) {
	after, err := strconv.ParseInt(paging.Cursor, 10, 64)
	return readPage(query, paging, column, after, err, func(item Item) string { return strconv.FormatInt(numberOf(item), 10) })
}

// readPage continues after a value instead of at an offset, so a late page costs no more than the first.
func readPage[Item any, Key string | int64](
	query *gorm.DB, paging Paging, column string, after Key, cursorErr error, cursorOf func(Item) string,
) (Page[Item], error) {
	var page Page[Item]
	if paging.Cursor != "" {
		if cursorErr != nil {
			return page, refusal.New(refusal.InvalidRequest, "cursor must be the next_cursor of an earlier page of this list")
		}
		query = query.Where(column+" > ?", after)
	}
	limit := int(paging.Limit)
	if err := valid.Range("limit", paging.Limit, 1, MaxPageSize); err != nil {
		return page, err
	}
	if err := query.Order(column).Limit(limit + 1).Find(&page.Items).Error; err != nil {
		return page, err
	}
	if len(page.Items) > limit {
		page.Items = page.Items[:limit]
		page.Next = cursorOf(page.Items[limit-1])
	}
	return page, nil
}
