package labs

import (
	"fmt"

	"github.com/seckill/seckill/labs/stage"
)

// The usual actors: two instances of a service, each with a request to serve.
const (
	A = "A"
	B = "B"
)

// leaseMillis is long enough that no lease ends before a script says so.
const leaseMillis = 60_000

// lock is the Redis lock that the lab no-expiry arrives at.
func lock(redis *stage.Redis, who, key string) bool {
	return redis.Do(who, "SET", key, who, "NX", "PX", leaseMillis) == "OK"
}

// unlock is the release that the lab wrong-unlock arrives at.
func unlock(redis *stage.Redis, who, key string) {
	redis.Eval(who, stage.Script{Name: "unlock", Lua: `
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('DEL', KEYS[1])`}, key, who)
}

// A shop has one product, and a row in orders for each unit sold.
type shop struct {
	*stage.Database
	stage *stage.Stage
	stock int // at the start
}

func openShop(s *stage.Stage, stock int) shop {
	return shop{stage: s, stock: stock, Database: s.Database(
		"CREATE TABLE product (stock INT, version INT, token INT)",
		"CREATE TABLE orders (buyer VARCHAR(20))",
		fmt.Sprintf("INSERT INTO product VALUES (%d, 0, 0)", stock),
	)}
}

func (db shop) readStock(who string) int { return db.Number(who, "SELECT stock FROM product") }

// sell decides on the stock that was read earlier, and writes the stock that it computed.
func (db shop) sell(who string, stock int) {
	if stock < 1 {
		db.stage.Say(who, "answers: sold out")
		return
	}
	db.Exec(who, "UPDATE product SET stock = ?", stock-1)
	db.addOrder(who)
}

func (db shop) addOrder(who string) { db.Exec(who, "INSERT INTO orders VALUES (?)", who) }

func (db shop) countOrders(who string) int { return db.Number(who, "SELECT COUNT(*) FROM orders") }

// soldExactlyTheStock is the finding of a lab in which more buyers came than there were units.
func (db shop) soldExactlyTheStock() stage.Finding {
	sold := db.countOrders(stage.Director)
	return stage.Holds(sold == db.stock, "%d sold from a stock of %d", sold, db.stock)
}
