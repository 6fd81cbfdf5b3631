// Package httpapi is the way in for agents, hosts and admins. Each handler
// decodes a request, calls one use-case, and encodes the reply.
package httpapi

import (
	"log/slog"
	"net/http"

	"github.com/labstack/echo/v4"
	"go.opentelemetry.io/otel/trace"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/telemetry"
	"github.com/tonetify/govern/internal/usecase/permits"
	"github.com/tonetify/govern/internal/usecase/proposals"
	"github.com/tonetify/govern/internal/usecase/registry"
	"github.com/tonetify/govern/internal/usecase/tools"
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

// Route is one operation under /api. Every one needs a key with its right. The use-case decides that;
// the route names the right only so that a refusal need not wait for the body.
type Route struct {
	Method, Path string
	Right        govern.Right

	handle     func(*call) error
	maxBody    int  // zero ignores any body
	slow       bool // the handler may rightly take long, and bounds its own steps
	largeReply bool // the reply can be very large, and its size is known only once it is loaded
}

// Routes lists every operation under /api.
func Routes() []Route {
	const get, post, body = http.MethodGet, http.MethodPost, govern.MaxBodyBytes
	return []Route{
		{Method: post, Path: "/api/action-proposals", Right: govern.Propose, handle: createProposal, maxBody: body},
		{Method: get, Path: "/api/action-proposals", Right: govern.ReadProposals, handle: listProposals, largeReply: true},
		{Method: get, Path: "/api/action-proposals/:id", Right: govern.ReadProposals, handle: getProposal, slow: true},
		{Method: get, Path: "/api/action-proposals/:id/trace", Right: govern.ReadProposals, handle: getTrace, largeReply: true},
		{Method: post, Path: "/api/action-proposals/:id/withdraw", Right: govern.Withdraw, handle: withdraw},
		{Method: post, Path: "/api/action-proposals/:id/redeliver", Right: govern.RepairProposals, handle: redeliver},
		{Method: post, Path: "/api/action-proposals/:id/lifecycle", Right: govern.ReportFacts, handle: reportFact, maxBody: body},
		{Method: post, Path: "/api/action-proposals/:id/receipts", Right: govern.Execute, handle: addReceipt, maxBody: body},
		{Method: post, Path: "/api/action-proposals/:id/permits", Right: govern.Execute, handle: issuePermit},
		{Method: post, Path: "/api/execution-permits/redeem", Right: govern.Execute, handle: redeemPermit, maxBody: body},
		{Method: get, Path: "/api/lifecycle-events", Right: govern.ReadProposals, handle: readFeed, slow: true},
		{Method: get, Path: "/api/discrepancies", Right: govern.ReadProposals, handle: listDiscrepancies, largeReply: true},
		{Method: post, Path: "/api/discrepancies/:id/resolve", Right: govern.RepairProposals, handle: resolveDiscrepancy, maxBody: body},
		{Method: post, Path: "/api/authority-grants", Right: govern.ManageGrants, handle: createGrant, maxBody: body},
		{Method: get, Path: "/api/authority-grants", Right: govern.ReadGrants, handle: listGrants, largeReply: true},
		{Method: post, Path: "/api/authority-grants/:id/revoke", Right: govern.ManageGrants, handle: revokeGrant},
		{Method: get, Path: "/api/bot-profiles/:id", Right: govern.ReadProfile, handle: getProfile, largeReply: true},
		{Method: post, Path: "/api/bot-profiles/:id/tools/:name", Right: govern.CallTools, handle: callTool, maxBody: body, slow: true},
		{Method: post, Path: "/api/host-credentials", Right: govern.ManageHosts, handle: addCredential, maxBody: body},
		{Method: post, Path: "/api/host-runtime-registrations", Right: govern.ManageHosts, handle: register, maxBody: govern.MaxRegistrationBytes},

		{Method: post, Path: "/api/keys", Right: govern.ManageKeys, handle: createKey, maxBody: body},
		{Method: get, Path: "/api/keys", Right: govern.ManageKeys, handle: listKeys, largeReply: true},
		{Method: post, Path: "/api/keys/:id/rotate", Right: govern.ManageKeys, handle: rotateKey, maxBody: body},
		{Method: post, Path: "/api/keys/:id/revoke", Right: govern.ManageKeys, handle: revokeKey},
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
