// Package httpapi is the way in for agents, hosts and admins. Each handler
// decodes a request, calls one use-case, and encodes the reply.
package httpapi

import (
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v4"
	"go.opentelemetry.io/otel/trace"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/permits"
	"github.com/tonetify/govern/internal/proposals"
	"github.com/tonetify/govern/internal/registry"
	"github.com/tonetify/govern/internal/telemetry"
	"github.com/tonetify/govern/internal/tools"
)

// Services are what the API calls.
type Services struct {
	Registry  *registry.Registry
	Proposals *proposals.Service
	Permits   *permits.Service
	Tools     *tools.Service
	Log       *slog.Logger
	Metrics   *telemetry.Metrics
	Tracer    trace.Tracer
}

// Route is one operation under /api. Every one needs a key with one of its roles.
type Route struct {
	Method, Path string
	Roles        []govern.Role

	handle  func(*call) error
	maxBody int  // zero ignores any body
	slow    bool // the handler may rightly take long, and bounds its own steps
	bulky   bool // the reply can be very large, and its size is known only once it is loaded
}

// Routes lists every operation under /api.
func Routes() []Route {
	var (
		anyone     = govern.Roles
		agent      = []govern.Role{govern.RoleAgent}
		host       = []govern.Role{govern.RoleHost}
		admin      = []govern.Role{govern.RoleAdmin}
		agentAdmin = []govern.Role{govern.RoleAgent, govern.RoleAdmin}
	)
	const get, post, body = http.MethodGet, http.MethodPost, govern.MaxBodyBytes
	return []Route{
		{Method: post, Path: "/api/action-proposals", Roles: agent, handle: createProposal, maxBody: body},
		{Method: get, Path: "/api/action-proposals", Roles: anyone, handle: listProposals, bulky: true},
		{Method: get, Path: "/api/action-proposals/:id", Roles: anyone, handle: getProposal, slow: true},
		{Method: get, Path: "/api/action-proposals/:id/trace", Roles: anyone, handle: getTrace, bulky: true},
		{Method: post, Path: "/api/action-proposals/:id/withdraw", Roles: agentAdmin, handle: withdraw},
		{Method: post, Path: "/api/action-proposals/:id/redeliver", Roles: admin, handle: redeliver},
		{Method: post, Path: "/api/action-proposals/:id/lifecycle", Roles: host, handle: reportFact, maxBody: body},
		{Method: post, Path: "/api/action-proposals/:id/receipts", Roles: host, handle: addReceipt, maxBody: body},
		{Method: post, Path: "/api/action-proposals/:id/permits", Roles: host, handle: issuePermit},
		{Method: post, Path: "/api/execution-permits/redeem", Roles: host, handle: redeemPermit, maxBody: body},
		{Method: get, Path: "/api/lifecycle-events", Roles: anyone, handle: readFeed, slow: true},
		{Method: get, Path: "/api/discrepancies", Roles: anyone, handle: listDiscrepancies, bulky: true},
		{Method: post, Path: "/api/discrepancies/:id/resolve", Roles: admin, handle: resolveDiscrepancy, maxBody: body},
		{Method: post, Path: "/api/authority-grants", Roles: admin, handle: createGrant, maxBody: body},
		{Method: get, Path: "/api/authority-grants", Roles: admin, handle: listGrants, bulky: true},
		{Method: post, Path: "/api/authority-grants/:id/revoke", Roles: admin, handle: revokeGrant},
		{Method: get, Path: "/api/bot-profiles/:id", Roles: agentAdmin, handle: getProfile, bulky: true},
		{Method: post, Path: "/api/bot-profiles/:id/tools/:name", Roles: agent, handle: callTool, maxBody: body, slow: true},
		{Method: post, Path: "/api/host-credentials", Roles: admin, handle: addCredential, maxBody: body},
		{Method: post, Path: "/api/host-runtime-registrations", Roles: admin, handle: register, maxBody: govern.MaxRegistrationBytes},
	}
}

type api struct {
	Services
	budgets budgets
}

// New returns a router with every Route. The caller may mount more on it.
func New(services Services) *echo.Echo {
	a := &api{Services: services, budgets: newBudgets()}
	router := echo.New()
	router.HTTPErrorHandler = a.unrouted
	for _, route := range Routes() {
		router.Add(route.Method, route.Path, a.handler(route))
	}
	return router
}
