package etcdlock

import (
	"context"
	"errors"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/seckill/seckill/lockkit/internal/batch"
)

// maxWrites is half of the operations that a server allows in a transaction by default.
const maxWrites = 64

// A write is one claim's part of a transaction that concurrent claims share.
type write struct {
	queue     string
	condition clientv3.Cmp
	then      []clientv3.Op
}

// An outcome is the reply to a write.
type outcome struct {
	*etcdserverpb.TxnResponse
	revision int64
}

func (s *store) newWriteLane() *batch.Lane[write, outcome] {
	return &batch.Lane[write, outcome]{
		Send:  s.commitAll,
		Limit: maxWrites,
		// The revision is the token and the place in the queue, so two claims of one name cannot share it.
		Key:     func(w write) string { return w.queue },
		Refused: func(err error) bool { return refused(err) || errors.Is(err, rpctypes.ErrTooManyOps) },
	}
}

func (s *store) commitAll(writes []write) (outcomes []outcome, err error) {
	parts := make([]clientv3.Op, len(writes))
	for i, w := range writes {
		parts[i] = clientv3.OpTxn([]clientv3.Cmp{w.condition}, w.then, nil)
	}
	err = s.send(s.life, requestLimit, func(ctx context.Context, client *clientv3.Client) error {
		reply, err := client.Txn(ctx).Then(parts...).Commit()
		if err != nil {
			return err
		}
		for _, part := range reply.Responses {
			outcomes = append(outcomes, outcome{part.GetResponseTxn(), reply.Header.Revision})
		}
		return nil
	})
	return outcomes, err
}

// refused reports whether etcd has said that it did not apply a request.
func refused(err error) bool {
	return errors.Is(err, rpctypes.ErrLeaseNotFound) || errors.Is(err, rpctypes.ErrPermissionDenied) || errors.Is(err, rpctypes.ErrUserEmpty)
}
