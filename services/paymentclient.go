package services

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/seckill/seckill/internal/database"
	"github.com/seckill/seckill/internal/refusal"
	"github.com/seckill/seckill/internal/storeurl"
	"github.com/seckill/seckill/internal/token"
	"github.com/seckill/seckill/order"
	"github.com/seckill/seckill/payment"
)

// paymentTimeout can be short, because giving up loses nothing: the settlement job asks again.
const paymentTimeout = 8 * time.Second

// paymentClient is the order service's way to the payment service.
type paymentClient struct {
	base   string
	signer *token.Signer
	http   *http.Client
}

func newPaymentClient(rawURL string, signer *token.Signer) (*paymentClient, error) {
	base, err := storeurl.Service(rawURL)
	if err != nil {
		return nil, fmt.Errorf("--payment: %w", err)
	}
	const connections = 512
	return &paymentClient{
		base:   base,
		signer: signer,
		http: &http.Client{
			Timeout:   paymentTimeout,
			Transport: &http.Transport{MaxConnsPerHost: connections, MaxIdleConnsPerHost: connections, IdleConnTimeout: 30 * time.Second},
			// The token goes to the address that was configured, and nowhere else.
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}, nil
}

func (c *paymentClient) Charge(ctx context.Context, o order.Order) (order.Charge, error) {
	body, err := json.Marshal(struct {
		OrderID string `json:"order_id"`
		Attempt int64  `json:"attempt"`
		From    string `json:"from"`
		Amount  int64  `json:"amount"`
	}{o.ID, o.PaymentAttempt, o.BuyerID, o.Amount})
	if err != nil {
		return order.Charge{}, err
	}
	charge, err := c.call[transferView](ctx, http.MethodPost, "/v1/charges", body)
	if err == nil && charge.Status != payment.Completed && charge.Status != payment.Declined {
		err = fmt.Errorf("the payment service gave a charge the status %q", charge.Status)
	}
	return order.Charge{ID: charge.ID, Declined: charge.Status == payment.Declined}, err
}

func (c *paymentClient) Refund(ctx context.Context, o order.Order) (string, error) {
	refund, err := c.call[transferView](ctx, http.MethodPost, "/v1/charges/"+url.PathEscape(o.ChargeID)+"/refund", nil)
	return refund.ID, err
}

func (c *paymentClient) NetCharges(ctx context.Context, orderIDs []string) (map[string]int64, error) {
	net := map[string]int64{}
	return net, c.eachPage(ctx, url.Values{"order_id": orderIDs}, func(transfers []transferView) error {
		for _, t := range transfers {
			if t.Kind == payment.KindRefund {
				t.Amount = -t.Amount
			}
			net[t.OrderID] += t.Amount
		}
		return nil
	})
}

func (c *paymentClient) EachCharged(ctx context.Context, since, until time.Time, visit func([]string) error) error {
	period := url.Values{"since": {since.UTC().Format(time.RFC3339Nano)}, "until": {until.UTC().Format(time.RFC3339Nano)}}
	return c.eachPage(ctx, period, func(transfers []transferView) error {
		orderIDs := make([]string, len(transfers))
		for i, t := range transfers {
			orderIDs[i] = t.OrderID
		}
		return visit(orderIDs)
	})
}

func (c *paymentClient) eachPage(ctx context.Context, query url.Values, visit func([]transferView) error) error {
	query.Set("limit", strconv.Itoa(database.MaxPageSize))
	for {
		page, err := c.call[listView[transferView]](ctx, http.MethodGet, "/v1/charges?"+query.Encode(), nil)
		if err != nil {
			return err
		}
		if err := visit(page.Items); err != nil || page.NextCursor == "" {
			return err
		}
		query.Set("cursor", page.NextCursor)
	}
}

func (c *paymentClient) call[View any](ctx context.Context, method, path string, body []byte) (view View, err error) {
	signed, err := c.signer.Sign(token.Identity{Subject: "order-service", Role: token.OrderService}, 10*time.Minute)
	if err != nil {
		return view, err
	}
	req, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return view, err
	}
	req.Header.Set("Authorization", "Bearer "+signed)
	req.Header.Set("Content-Type", "application/json")
	req.Header[keyHeader] = nil // not sent; it tells net/http that the call is safe to repeat on a dead connection

	response, err := c.http.Do(req)
	if err != nil {
		return view, err
	}
	defer response.Body.Close()
	reply := io.LimitReader(response.Body, 4<<20)
	if response.StatusCode/100 != 2 {
		var refused problem
		_ = json.UnmarshalRead(reply, &refused) // a proxy's error page is not JSON, and then the status is all there is
		err = fmt.Errorf("the payment service answered %d %s", response.StatusCode, refused.Detail)
		if slices.Contains([]refusal.Code{refusal.NotFound, refusal.IdempotencyMismatch, refusal.InsufficientFunds}, refused.Code) {
			err = fmt.Errorf("%w: %w", order.ErrContradicted, err)
		}
		return view, err
	}
	err = json.UnmarshalRead(reply, &view)
	return view, err
}
