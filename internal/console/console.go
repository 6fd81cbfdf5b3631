// Package console is the way in for people: pages rendered on the server, with
// no script. Each handler calls the use-cases that the API and the CLI call.
package console

import (
	"log/slog"
	"net/http"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/operations"
	"github.com/tonetify/govern/internal/permits"
	"github.com/tonetify/govern/internal/proposals"
	"github.com/tonetify/govern/internal/registry"
	"github.com/tonetify/govern/internal/secret"
	"github.com/tonetify/govern/internal/share"
	"github.com/tonetify/govern/internal/tools"
)

// Path is where the console must be mounted.
const Path = "/console"

// contentPolicy allows the console's own stylesheet, icon and forms, and nothing else.
const contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Services are what the console calls.
type Services struct {
	Registry   *registry.Registry
	Proposals  *proposals.Service
	Permits    *permits.Service
	Tools      *tools.Service
	Operations *operations.Service
	Keyring    *secret.Keyring
	Log        *slog.Logger
}

type console struct {
	Services
	origins http.CrossOriginProtection
	seats   *share.Budget
}

// New returns the handler for Path and everything below it.
func New(services Services) http.Handler {
	c := &console{Services: services, seats: share.NewBudget(maxVisits)}
	mux := http.NewServeMux()
	for pattern, handle := range map[string]func(*visit) error{
		"GET /console":                             admin(showOverview),
		"GET /console/{$}":                         admin(showOverview),
		"GET /console/proposals":                   admin(listProposals),
		"GET /console/proposals/{id}":              admin(showProposal),
		"GET /console/proposals/{id}/trace.json":   admin(downloadTrace),
		"POST /console/proposals/{id}/redeliver":   admin(redeliver),
		"POST /console/proposals/{id}/withdraw":    admin(withdraw),
		"GET /console/discrepancies":               admin(listDiscrepancies),
		"POST /console/discrepancies/{id}/resolve": admin(resolve),
		"GET /console/profiles":                    admin(listProfiles),
		"GET /console/grants":                      admin(listGrants),
		"GET /console/tool-calls":                  admin(listToolCalls),
		"GET /console/audit":                       admin(listAudit),
		"GET /console/sign-in":                     showSignIn,
		"POST /console/sign-in":                    signIn,
		"POST /console/sign-out":                   signOut,
		"/console/":                                admin(func(*visit) error { return govern.NotFound("page") }),
	} {
		mux.Handle(pattern, c.handler(handle))
	}
	mux.Handle("GET /console/style.css", asset("style.css"))
	mux.Handle("GET /console/icon.svg", asset("icon.svg"))
	return withSafeHeaders(mux)
}

func withSafeHeaders(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Cache-Control", "no-store")
		// Under no-referrer a browser would hide the Origin of the console's own forms too.
		header.Set("Referrer-Policy", "same-origin")
		next.ServeHTTP(w, r)
	})
}
