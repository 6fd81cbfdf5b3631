package app

import (
	"context"
	"net"
	"net/http"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/errgroup"

	"github.com/tonetify/govern/internal/web/console"
	"github.com/tonetify/govern/internal/web/httpapi"
	"github.com/tonetify/govern/internal/web/openapi"
)

// RunAPI serves the API on GOVERN_API_ADDR. Until the database is there, it answers as it would in any outage.
func (a *App) RunAPI(ctx context.Context) error {
	listener, err := listen(ctx, "GOVERN_API_ADDR", a.Config.APIAddr)
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return a.awaitDatabase(ctx) })
	group.Go(func() error { return a.ServeAPI(ctx, listener) })
	return group.Wait()
}

// ServeAPI serves until ctx ends, and then until the requests in hand are answered.
func (a *App) ServeAPI(ctx context.Context, listener net.Listener) error {
	defer context.AfterFunc(ctx, a.Ledger.EndWaits)()
	return a.serve(ctx, listener, a.apiHandler())
}

func (a *App) apiHandler() http.Handler {
	router := httpapi.New(httpapi.Services{
		Registry: a.Registry, Proposals: a.Proposals, Permits: a.Permits, Tools: a.Tools,
		Log: a.Log, Metrics: a.Metrics, Tracer: a.Tracer,
	})
	probes := []string{http.MethodGet, http.MethodHead} // some load balancers ask with HEAD
	router.Match(probes, "/healthz", echo.WrapHandler(http.HandlerFunc(alive)))
	router.Match(probes, "/readyz", echo.WrapHandler(http.HandlerFunc(a.ready)))
	openapi.Mount(router)
	pages := echo.WrapHandler(console.New(console.Services{
		Registry: a.Registry, Proposals: a.Proposals, Permits: a.Permits, Tools: a.Tools, Status: a.Status,
		Log: a.Log,
	}))
	router.Any(console.Path, pages)
	router.Any(console.Path+"/*", pages)
	return router
}
