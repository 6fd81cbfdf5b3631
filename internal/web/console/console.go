// Package console is the way in for people: pages rendered on the server, with
// no script. Each handler calls the use-cases that the API and the CLI call.
package console

import (
	"log/slog"
	"net/http"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/share"
	"github.com/tonetify/govern/internal/usecase/permits"
	"github.com/tonetify/govern/internal/usecase/proposals"
	"github.com/tonetify/govern/internal/usecase/registry"
	"github.com/tonetify/govern/internal/usecase/status"
	"github.com/tonetify/govern/internal/usecase/tools"
)

// Path is where the console must be mounted.
const Path = "/console"

// contentPolicy allows the console's own stylesheet, icon and forms, and nothing else.
const contentPolicy = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// Services are what the console calls.
type Services struct {
	Registry  *registry.Registry
	Proposals *proposals.Service
	Permits   *permits.Service
	Tools     *tools.Service
	Status    *status.Service
	Log       *slog.Logger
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
		"GET /console":                             signedIn(showOverview),
		"GET /console/{$}":                         signedIn(showOverview),
		"GET /console/proposals":                   signedIn(listProposals),
		"GET /console/proposals/{id}":              signedIn(showProposal),
		"GET /console/proposals/{id}/trace.json":   signedIn(downloadTrace),
		"POST /console/proposals/{id}/redeliver":   signedIn(redeliver),
		"POST /console/proposals/{id}/withdraw":    signedIn(withdraw),
		"GET /console/discrepancies":               signedIn(listDiscrepancies),
		"POST /console/discrepancies/{id}/resolve": signedIn(resolve),
		"GET /console/profiles":                    signedIn(listProfiles),
		"GET /console/grants":                      signedIn(listGrants),
		"GET /console/tool-calls":                  signedIn(listToolCalls),
		"GET /console/audit":                       signedIn(listAudit),
		"GET /console/keys":                        signedIn(listKeys),
		"POST /console/keys":                       signedIn(once(createKey)),
		"POST /console/keys/{id}/rotate":           signedIn(once(rotateKey)),
		"POST /console/keys/{id}/revoke":           signedIn(revokeKey),
		"GET /console/sign-in":                     showSignIn,
		"POST /console/sign-in":                    signIn,
		"POST /console/sign-out":                   signOut,
		"/console/":                                signedIn(func(*visit) error { return govern.NotFound("page") }),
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
