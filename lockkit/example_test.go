package lockkit_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/seckill/seckill/lockkit"
	"github.com/seckill/seckill/lockkit/memlock"
)

func Example() {
	locker := lockkit.New(memlock.New()) // across processes: lockurl.Open(ctx, "redis://localhost")
	defer locker.Close()

	stock := 1
	for _, buyer := range []string{"ada", "bob"} {
		err := locker.Do(context.Background(), "stock/42", func(context.Context) error {
			if stock == 0 {
				return errors.New("sold out")
			}
			stock--
			return nil
		})
		fmt.Println(buyer, err)
	}
	// Output:
	// ada <nil>
	// bob sold out
}

func ExampleLocker_TryLock() {
	ctx, locker := context.Background(), lockkit.New(memlock.New())
	defer locker.Close()

	for range 2 {
		_, err := locker.TryLock(ctx, "import")
		fmt.Println("busy:", errors.Is(err, lockkit.ErrBusy))
	}
	// Output:
	// busy: false
	// busy: true
}

func ExampleLocker_LockAll() {
	ctx, locker := context.Background(), lockkit.New(memlock.New())
	defer locker.Close()

	// Another process may name the accounts the other way round.
	both, err := locker.LockAll(ctx, []string{"account/bob", "account/ada"})
	if err != nil {
		log.Print(err)
		return
	}
	fmt.Println("held:", both.Context().Err() == nil)
	fmt.Println("unlocked:", both.Unlock(ctx) == nil)
	// Output:
	// held: true
	// unlocked: true
}

// A holder stamps its token on the resource before it reads, and the resource
// accepts a write only under the latest stamp. One that was frozen is refused.
func ExampleLease_Token() {
	ctx, locker := context.Background(), lockkit.New(memlock.New())
	defer locker.Close()

	var stamp int64 // a column of the guarded row
	write := func(lease *lockkit.Lease) bool { return lease.Token() == stamp }

	frozen, _ := locker.Lock(ctx, "row", lockkit.WithFixedLease(50*time.Millisecond))
	stamp = max(stamp, frozen.Token())
	next, _ := locker.Lock(ctx, "row")
	stamp = max(stamp, next.Token())
	fmt.Println(write(frozen), write(next))
	// Output: false true
}

func ExampleReentrant() {
	locker := lockkit.New(memlock.New(), lockkit.Reentrant())
	defer locker.Close()

	err := locker.Do(context.Background(), "cart/7", func(ctx context.Context) error {
		return locker.Do(ctx, "cart/7", func(context.Context) error {
			fmt.Println("inside twice")
			return nil
		})
	})
	fmt.Println(err)
	// Output:
	// inside twice
	// <nil>
}

func ExampleLocker_OncePerTick() {
	locker := lockkit.New(memlock.New())
	defer locker.Close()

	tick := time.Now().Truncate(time.Hour)
	for instance := range 2 {
		ran, err := locker.OncePerTick(context.Background(), "job/report", tick, func(context.Context) error { return nil })
		fmt.Println(instance, ran, err)
	}
	// Output:
	// 0 true <nil>
	// 1 false <nil>
}

// Each instance campaigns for as long as it runs. It leads until its context
// ends, which happens when it shuts down or loses the lock.
func Example_leaderElection() {
	store, leaders := memlock.New(), make(chan string)
	campaign := func(ctx context.Context, instance string) {
		locker := lockkit.New(store, lockkit.WithLease(10*time.Second))
		defer locker.Close()
		for ctx.Err() == nil {
			err := locker.Do(ctx, "leader", func(leading context.Context) error {
				leaders <- instance
				<-leading.Done()
				return nil
			})
			if errors.Is(err, lockkit.ErrUnavailable) {
				time.Sleep(time.Second)
			}
		}
	}

	first, stopFirst := context.WithCancel(context.Background())
	second, stopSecond := context.WithCancel(context.Background())
	defer stopSecond()
	go campaign(first, "first")
	fmt.Println(<-leaders, "leads")
	go campaign(second, "second")
	stopFirst()
	fmt.Println(<-leaders, "leads")
	// Output:
	// first leads
	// second leads
}
