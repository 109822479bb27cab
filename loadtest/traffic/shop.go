package traffic

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"

	"github.com/seckill/seckill/internal/token"
)

// Shop is a running deployment: the base URLs of each service's instances, and the key to its tokens.
// Nothing is sent anywhere else: redirects and proxy variables are ignored.
type Shop struct {
	Orders, Inventories, Payments []string
	Signer                        *token.Signer
}

const (
	admin = "loadtest"
	// requestTimeout is above the longest that a service makes a request wait.
	requestTimeout = 20 * time.Second
	maxReply       = 4 << 20
	// adminPatience lets a service get over a fault before set-up or judging gives up on it.
	adminPatience = 10 * time.Second
)

func (s Shop) bearer(subject string) (string, error) {
	who := token.Identity{Subject: subject}
	if subject == admin {
		who.Role = token.Admin
	}
	signed, err := s.Signer.Sign(who, time.Hour)
	return "Bearer " + signed, err
}

func newClient(transport *http.Transport) *http.Client {
	return &http.Client{
		Transport:     transport,
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// reply holds the members that the load reads, of a resource or of a problem.
type reply struct {
	ID     string `json:"id"`
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// holding is what a product or an account has left.
type holding struct {
	Stock   int64 `json:"stock"`
	Balance int64 `json:"balance"`
}

var errExists = errors.New("already_exists")

// send makes one request as the admin, outside the measured load, and decodes its reply.
func (s Shop) send[T any](ctx context.Context, method, target, body string) (T, error) {
	client := newClient(&http.Transport{DisableKeepAlives: true})
	result, err := backoff.Retry(ctx, func() (result T, err error) {
		request, err := http.NewRequestWithContext(ctx, method, target, strings.NewReader(body))
		if err != nil {
			return result, backoff.Permanent(err)
		}
		bearer, err := s.bearer(admin)
		if err != nil {
			return result, backoff.Permanent(err)
		}
		request.Header = http.Header{"Authorization": {bearer}, "Content-Type": {"application/json"}}
		response, err := client.Do(request)
		if err != nil {
			return result, backoff.Permanent(err)
		}
		defer response.Body.Close()
		if err := decode(response, &result); err != nil {
			err = fmt.Errorf("%s %s: %w", method, target, err)
			if response.StatusCode != http.StatusServiceUnavailable && response.StatusCode != http.StatusTooManyRequests {
				err = backoff.Permanent(err)
			}
			return result, err
		}
		return result, nil
	}, backoff.WithMaxElapsedTime(adminPatience))
	return result, backoff.LastError(err)
}

func decode[T any](response *http.Response, result *T) error {
	body := io.LimitReader(response.Body, maxReply)
	if response.StatusCode/100 == 2 {
		if err := json.UnmarshalRead(body, result); err != nil {
			return fmt.Errorf("the reply is not from a seckill service: %w", err)
		}
		return nil
	}
	var problem reply
	_ = json.UnmarshalRead(body, &problem) // the status says enough if a gateway answered
	switch {
	case problem.Code == errExists.Error():
		return errExists
	case response.StatusCode == http.StatusUnauthorized:
		return fmt.Errorf("%s: the signing secret is not the deployment's", response.Status)
	case problem.Detail == "":
		return errors.New(response.Status)
	}
	return fmt.Errorf("%s: %s", response.Status, problem.Detail)
}

// create makes a resource whose id is random, so that if it exists, an earlier attempt made it.
func (s Shop) create(ctx context.Context, target, body string) error {
	if _, err := s.send[reply](ctx, http.MethodPost, target, body); !errors.Is(err, errExists) {
		return err
	}
	return nil
}

// Stock returns what is left of a product.
func (s Shop) Stock(ctx context.Context, product string) (int64, error) {
	found, err := s.send[holding](ctx, http.MethodGet, s.Inventories[0]+"/v1/products/"+product, "")
	return found.Stock, err
}

// Balance returns what is left in an account.
func (s Shop) Balance(ctx context.Context, account string) (int64, error) {
	found, err := s.send[holding](ctx, http.MethodGet, s.Payments[0]+"/v1/accounts/"+account, "")
	return found.Balance, err
}

// List reads every page of the list at a URL.
func (s Shop) List[T any](ctx context.Context, list string) ([]T, error) {
	target, err := url.Parse(list)
	if err != nil {
		return nil, err
	}
	query := target.Query()
	query.Set("limit", "1000")
	var items []T
	for {
		target.RawQuery = query.Encode()
		page, err := s.send[page[T]](ctx, http.MethodGet, target.String(), "")
		if items = append(items, page.Items...); err != nil || page.NextCursor == "" {
			return items, err
		}
		query.Set("cursor", page.NextCursor)
	}
}

type page[T any] struct {
	Items      []T    `json:"items"`
	NextCursor string `json:"next_cursor"`
}

// hasOpenOrders reports whether any order of a product is still unpaid or being paid.
func (s Shop) hasOpenOrders(ctx context.Context, product string) (bool, error) {
	// An order can go from either status to the other between two looks, so look back.
	for _, status := range []string{"pending", "paying", "pending"} {
		target := s.Orders[0] + "/v1/orders?limit=1&product_id=" + product + "&status=" + status
		if found, err := s.send[page[reply]](ctx, http.MethodGet, target, ""); err != nil || len(found.Items) > 0 {
			return true, err
		}
	}
	return false, nil
}
