package governtest

import (
	"context"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/tonetify/govern/internal/program/app"
)

// ServeMetrics serves an app's metrics until the test ends. Scrape returns each
// value by its series as Prometheus writes it, such as govern_backlog{host_state="up"}.
func (e *Env) ServeMetrics(a *app.App) (scrape func() map[string]float64) {
	e.T.Helper()
	listener, err := new(net.ListenConfig).Listen(e.T.Context(), "tcp", "127.0.0.1:0")
	e.Must(err)
	e.Go(func(ctx context.Context) error { return a.ServeMetrics(ctx, listener) })
	return func() map[string]float64 {
		e.T.Helper()
		values := map[string]float64{}
		for line := range strings.Lines(e.Get("", "http://"+listener.Addr().String()+"/metrics").Want(http.StatusOK).Body) {
			if !strings.HasPrefix(line, "#") {
				space := strings.LastIndex(line, " ")
				value, err := strconv.ParseFloat(strings.TrimSpace(line[space:]), 64)
				e.Must(err)
				values[line[:space]] = value
			}
		}
		return values
	}
}
