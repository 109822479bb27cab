package services

import "github.com/seckill/seckill/internal/database"

type listView[View any] struct {
	Items      []View `json:"items"`
	NextCursor string `json:"next_cursor,omitzero"`
}

// list answers a request for a page, once the handler has taken its other parameters.
func list[Item, View any](r *request, view func(Item) View, read func(database.Paging) (database.Page[Item], error)) (reply, error) {
	paging := r.paging()
	if err := r.check(); err != nil {
		return reply{}, err
	}
	page, err := read(paging)
	views := make([]View, len(page.Items))
	for i, item := range page.Items {
		views[i] = view(item)
	}
	return ok(listView[View]{Items: views, NextCursor: page.Next}), err
}
