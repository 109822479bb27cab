package zklock

import (
	"errors"

	"github.com/go-zookeeper/zk"

	"github.com/seckill/seckill/lockkit/internal/batch"
)

// maxWrites keeps a transaction far below the server's limit of a megabyte.
const maxWrites = 64

// A write is one claim's part of a transaction that concurrent claims share.
type write struct {
	key string // of the name
	ops []any
}

type writeLane = batch.Lane[write, []zk.MultiResponse]

func newWriteLane(conn *zk.Conn) *writeLane {
	return &writeLane{
		Send:  func(writes []write) ([][]zk.MultiResponse, error) { return commit(conn, writes) },
		Limit: maxWrites,
		// The transaction's id is the token, so two claims of one name cannot share it.
		Key:     func(w write) string { return w.key },
		Refused: func(err error) bool { return errors.Is(err, zk.ErrNoNode) || errors.Is(err, zk.ErrNoAuth) },
	}
}

func commit(conn *zk.Conn, writes []write) ([][]zk.MultiResponse, error) {
	var ops []any
	for _, w := range writes {
		ops = append(ops, w.ops...)
	}
	results, err := conn.Multi(ops...)
	if err != nil {
		return nil, err
	}
	replies := make([][]zk.MultiResponse, len(writes))
	for i, w := range writes {
		replies[i], results = results[:len(w.ops)], results[len(w.ops):]
	}
	return replies, nil
}
