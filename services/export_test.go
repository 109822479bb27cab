package services

import (
	"net/http"
	"slices"

	"github.com/seckill/seckill/order"
)

// Routes lists what a service's router serves, sorted and without HEAD.
func Routes(service Name) (routes []string) {
	r := newRouter(Config{Name: service}, newMetrics())
	r.operations(&health{})
	map[Name]func(*router){
		Order: orderAPI{orders: &order.Service{}}.mount, Inventory: inventoryAPI{}.mount, Payment: paymentAPI{}.mount,
	}[service](r)
	for _, route := range r.engine.Routes() {
		if route.Method != http.MethodHead {
			routes = append(routes, route.Method+" "+route.Path)
		}
	}
	slices.Sort(routes)
	return routes
}
