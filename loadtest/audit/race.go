package audit

import (
	"context"
	"time"
)

// A Race is a lost update, as the movements table recorded it: two orders that
// were both decided on one reading of the stock, and both written.
type Race struct {
	Product string `json:"product"`
	// Version is the one that both writers gave the product.
	Version int64  `json:"version"`
	First   Writer `json:"first"`
	Second  Writer `json:"second"`
}

// A Writer is one side of a Race. Its times are from its instance's clock.
type Writer struct {
	Order        string    `json:"order"`
	Buyer        string    `json:"buyer"`
	Instance     string    `json:"instance"`
	LockToken    int64     `json:"lock_token,string"`
	StockRead    int64     `json:"stock_read"`
	StockWritten int64     `json:"stock_written"`
	ReadAt       time.Time `json:"read_at"`
	WrittenAt    time.Time `json:"written_at"`
}

// raceQuery prefers the pair that is easiest to follow: on different instances,
// each the first of its group, and both reads before either write.
const raceQuery = `
	WITH sale AS (
		SELECT m.version, m.reference, o.buyer_id, m.instance, m.lock_token,
			m.stock_after - m.quantity AS stock_read, m.stock_after, m.read_at, m.created_at
		FROM movements m JOIN orders o ON o.id = m.reference
		WHERE m.product_id = ? AND m.kind = 'order')
	SELECT a.version,
		a.reference, a.buyer_id, a.instance, a.lock_token, a.stock_read, a.stock_after, a.read_at, a.created_at,
		b.reference, b.buyer_id, b.instance, b.lock_token, b.stock_read, b.stock_after, b.read_at, b.created_at
	FROM sale a JOIN sale b ON b.version = a.version AND b.reference <> a.reference AND b.created_at >= a.created_at
	ORDER BY a.instance = b.instance, a.stock_read <> b.stock_read, b.read_at > a.created_at, a.version
	LIMIT 1`

// FindRace returns one lost update of a product, or nil if it had none.
func (s Stores) FindRace(ctx context.Context, product string) (*Race, error) {
	var (
		race  = Race{Product: product}
		found *Race
		times [2]struct{ read, written int64 }
	)
	writers := []*Writer{&race.First, &race.Second}
	columns := []any{&race.Version}
	for i, w := range writers {
		columns = append(columns, &w.Order, &w.Buyer, &w.Instance, &w.LockToken, &w.StockRead, &w.StockWritten, &times[i].read, &times[i].written)
	}
	err := eachRow(ctx, s.Shop, raceQuery, []any{product}, columns, func() error {
		for i, w := range writers {
			w.ReadAt, w.WrittenAt = time.UnixMicro(times[i].read), time.UnixMicro(times[i].written)
		}
		found = &race
		return nil
	})
	return found, err
}
