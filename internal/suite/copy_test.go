package suite

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/sandbox/sandboxtest"
)

func TestMain(m *testing.M) { sandboxtest.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestRowsComeBackUnchangedFromTheServer(t *testing.T) {
	ctx, random := t.Context(), rand.New(rand.NewPCG(1, 2))
	before, server, after := sandboxtest.SQLite(t), sandboxtest.Database(t), sandboxtest.SQLite(t)
	names := []string{"", "007", "球鞋 👟", `it's a \ "?"`, "trailing "}
	products := &database.Rows{
		Table:   "products",
		Columns: "id, serial, name, price, initial_stock, stock, per_buyer_limit, hold_seconds, sale_starts_at, version, created_at",
	}
	const count = rowsPerBatch + 1
	for i := range count {
		starts := []*int64{nil, new(-random.Int64())}[random.IntN(2)]
		id := fmt.Sprint([]string{"a", "A"}[i%2], i/2) // pairs that differ only in case
		products.Add(id, fmt.Sprintf("%026d", i), names[random.IntN(len(names))], random.Int64(), 1, 1, 1, 1, starts, 0, random.Int64())
	}
	source := must(openMigrated(ctx, before))
	defer source.Close()
	if err := source.Insert(ctx, products); err != nil {
		t.Fatal(err)
	}

	// The last step lands on rows that are there already, as every save does.
	for _, step := range [][2]string{{before, server}, {server, after}, {server, after}} {
		if err := copyShop(ctx, step[0], step[1]); err != nil {
			t.Fatal(err)
		}
	}
	copied := must(openMigrated(ctx, after))
	defer copied.Close()
	var want, got []map[string]any
	source.Gorm.Table("products").Order("id").Find(&want)
	copied.Gorm.Table("products").Order("id").Find(&got)
	if len(want) != count || !reflect.DeepEqual(got, want) {
		t.Errorf("%d of %d rows came back, or some had changed", len(got), len(want))
	}
}
