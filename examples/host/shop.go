package host

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"sync"
)

// The shop's own rules. An agent's review_payload has no say in them.
const (
	refundKind     = "refund_order"
	currency       = "TWD"
	maxRefundCents = 5000_00
)

var amountPattern = regexp.MustCompile(`^(\d{1,12})(?:\.(\d{1,2}))?$`)

// A refund is the one action that the shop knows.
type refund struct {
	orderID int64
	cents   int64
}

func (r refund) String() string {
	return fmt.Sprintf("%d.%02d %s on order %d", r.cents/100, r.cents%100, currency, r.orderID)
}

// readRefund serves both the page and the execution, so the reviewer sees the
// very amount that will be paid. Money is never a float64.
func readRefund(kind string, payload json.RawMessage) (refund, error) {
	if kind != refundKind {
		return refund{}, fmt.Errorf("this shop only knows %s, not %q", refundKind, kind)
	}
	var fields struct {
		OrderID  int64       `json:"order_id"`
		Amount   json.Number `json:"amount"`
		Currency string      `json:"currency"`
	}
	if json.Unmarshal(payload, &fields) != nil || fields.OrderID <= 0 {
		return refund{}, errors.New("the payload needs a whole order_id, an amount and a currency")
	}
	if fields.Currency != currency {
		return refund{}, fmt.Errorf("the currency must be %s", currency)
	}
	parts := amountPattern.FindStringSubmatch(fields.Amount.String())
	if parts == nil {
		return refund{}, errors.New("the amount must be a plain number with at most two decimals")
	}
	cents, err := strconv.ParseInt(parts[1]+(parts[2] + "00")[:2], 10, 64)
	if err != nil || cents == 0 || cents > maxRefundCents {
		return refund{}, fmt.Errorf("the amount must be above 0 and at most %d %s", maxRefundCents/100, currency)
	}
	return refund{orderID: fields.OrderID, cents: cents}, nil
}

type tenantOrder struct {
	tenant  string
	orderID int64
}

// A shop is the business behind the host. It takes every order id for a paid order.
type shop struct {
	mu       sync.Mutex
	refunded map[tenantOrder]bool
}

// pay checks and changes the order in one step, as a transaction would. After
// an error nothing has changed.
func (s *shop) pay(tenant string, r refund) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	order := tenantOrder{tenant, r.orderID}
	if s.refunded[order] {
		return fmt.Errorf("order %d has already been refunded", r.orderID)
	}
	if s.refunded == nil {
		s.refunded = map[tenantOrder]bool{}
	}
	s.refunded[order] = true
	return nil
}
