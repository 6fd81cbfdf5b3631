package console_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/examples"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
)

// scene is an installation on a bad day: one host is well, one is down, and one has contradicted itself.
type scene struct {
	*governtest.Env
	executed, waiting, contradicted string // proposals
	secrets                         []string
}

func newScene(t *testing.T) *scene {
	t.Helper()
	s := &scene{Env: governtest.New(t)}
	shop := s.Host("ticket_shop", nil)
	s.Host("warehouse", nil)
	s.refundThroughPermit(shop)

	support := s.Host("support_desk", nil)
	s.contradicted = support.Propose(`"kind":"close_account"`, `"idempotency_key":"close-account-88"`, `"display":{"title":"Close the account of 林雅婷"}`)
	s.WaitForStatus(s.contradicted, client.StatusDelivered)
	contradict(s.Env, support, s.contradicted)

	billing := s.Host("billing", func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "no healthy upstream for "+r.Header.Get("Authorization"), http.StatusServiceUnavailable)
	})
	for invoice := 2051; invoice < 2057; invoice++ {
		id := billing.Propose(`"kind":"credit_invoice"`, fmt.Sprintf(`"idempotency_key":"credit-%d","display":{"title":"Credit invoice %[1]d"}`, invoice))
		if s.waiting == "" {
			s.waiting = id
			governtest.Eventually(t, "a failed attempt", func() bool { return s.Proposal(id).Delivery.Attempts > 0 })
		}
	}
	governtest.Eventually(t, "the outage and the deliveries to be on record", func() bool {
		return s.Count(`SELECT count(*) FROM host_health WHERE down_since IS NOT NULL AND last_error <> '' OR last_success_at IS NOT NULL`) == 3
	})
	s.Exec(`UPDATE host_health SET down_since = down_since - interval '150 minutes', last_success_at = down_since - interval '150 minutes'
		WHERE down_since IS NOT NULL`)
	s.Exec(`INSERT INTO host_activity (host_id, hour, delivered, failed)
		SELECT id, date_trunc('hour', now()) - ago * interval '1 hour',
			CASE WHEN name = 'billing' AND ago < 3 THEN 0 ELSE (150 + 95 * sin(ago / 3.6 + 1.2) + ago * id * 37 % 45) * 4 / (id + 2) END,
			CASE WHEN name = 'billing' AND ago < 3 THEN 130 WHEN id = 1 AND ago = 14 THEN 21 ELSE 0 END
		FROM hosts, generate_series(1, 23) ago WHERE name <> 'warehouse' ON CONFLICT DO NOTHING`)

	toolKey := s.Key(govern.KeyRequest{Role: govern.RoleAgent, Tools: []string{"advisor"}})
	s.Post(toolKey, "/api/bot-profiles/ticket_shop/tools/advisor", `{"input":{}}`).Want(http.StatusOK)
	s.Post(toolKey, "/api/bot-profiles/billing/tools/advisor", `{"input":{}}`).Want(http.StatusBadGateway)

	signingSecret, err := s.App.Registry.SigningSecret(t.Context(), s.Operator, "ticket_shop", false)
	s.Must(err)
	s.Exec(`UPDATE bindings SET url = url || '?token=in-the-query' WHERE name = 'advisor'`)
	s.secrets = append(s.secrets, s.AdminKey, s.AgentKey, toolKey, shop.Key, billing.Key, support.Key, signingSecret, "in-the-query")
	return s
}

func (s *scene) refundThroughPermit(shop *governtest.Host) {
	_, err := s.App.Registry.RequirePermits(s.T.Context(), s.Operator, shop.Name, true, nil)
	s.Must(err)
	s.Post(s.AdminKey, "/api/authority-grants", `{"host":"ticket_shop","kinds":["refund_order"],"max_permits":5}`).Want(http.StatusCreated)
	shop.Answer(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Govern-Attempt") == "1" {
			http.Error(w, `{"error":"deploy in progress"}`, http.StatusInternalServerError)
			return
		}
		fmt.Fprint(w, `{"host_ref":"review-418"}`)
	})
	s.executed = s.Deliver([]byte(strings.Replace(string(examples.Proposal(7731)), "operations_assistant", shop.Name, 1)))
	shop.Report(s.executed, "accepted", `"actor":"陳怡君","reason":"Neither ticket was scanned."`).Want(http.StatusOK)
	s.secrets = append(s.secrets, execute(s.Env, shop, s.executed))
}

// pages names every page that the scene has.
func (s *scene) pages() map[string]string {
	pages := map[string]string{
		"executed":     "/console/proposals/" + s.executed,
		"waiting":      "/console/proposals/" + s.waiting,
		"contradicted": "/console/proposals/" + s.contradicted,
		"overview":     listPages[0],
	}
	for _, path := range listPages[1:] {
		pages[strings.TrimPrefix(path, "/console/")] = path
	}
	return pages
}
