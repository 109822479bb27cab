package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"net"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v7"
	sqlite "github.com/glebarez/go-sqlite"
	"github.com/go-sql-driver/mysql"
)

// ErrInDoubt marks a transaction whose COMMIT got no clear answer: it may have committed.
var ErrInDoubt = errors.New("the commit was not confirmed")

// IsDuplicate reports whether err is a violation of a unique index.
func IsDuplicate(err error) bool {
	const duplicateEntry, constraintPrimaryKey, constraintUnique = 1062, 1555, 2067
	code := sqliteCode(err)
	return mysqlNumber(err) == duplicateEntry || code == constraintPrimaryKey || code == constraintUnique
}

// IsTransient reports whether err comes from an outage or from contention, so that trying again may succeed.
func IsTransient(err error) bool {
	const (
		tooManyConnections, shuttingDown, lockWaitTimeout, deadlock = 1040, 1053, 1205, 1213
		errorDuringCommit                                           = 1180
		readTimeout, readOnly, interrupted, killed, idleTooLong     = 1159, 1290, 1317, 1927, 4031
	)
	_, network := errors.AsType[net.Error](err)
	return network || sqliteBusy(err) ||
		slices.Contains([]uint16{
			tooManyConnections, shuttingDown, lockWaitTimeout, deadlock, readTimeout, readOnly, interrupted, killed, idleTooLong, errorDuringCommit,
		}, mysqlNumber(err)) ||
		slices.ContainsFunc([]error{
			ErrInDoubt, driver.ErrBadConn, mysql.ErrInvalidConn, mysql.ErrPktSync, sql.ErrConnDone, context.Canceled,
		}, func(target error) bool { return errors.Is(err, target) })
}

func mysqlNumber(err error) uint16 {
	if failure, ok := errors.AsType[*mysql.MySQLError](err); ok {
		return failure.Number
	}
	return 0
}

func sqliteCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code()
	}
	return 0
}

func sqliteBusy(err error) bool {
	const busy, primaryCode = 5, 0xff
	return sqliteCode(err)&primaryCode == busy
}

// retryWhile repeats try, for a few seconds at most, while it fails in a way that is worth another go.
func retryWhile(ctx context.Context, worthIt func(error) bool, try func() error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := try()
		if err != nil && !worthIt(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(20*time.Millisecond)), backoff.WithMaxElapsedTime(ioTimeout))
	return backoff.LastError(err)
}
