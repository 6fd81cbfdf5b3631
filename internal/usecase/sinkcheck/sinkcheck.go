// Package sinkcheck tests whether a host's sink keeps the duties that can be
// seen from outside. It needs no database: it makes up proposals, and sends them
// as a worker would.
package sinkcheck

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/hostcall"
)

// The operator types the URL, so a sink on the operator's own networks needs no
// setting. Anywhere else the key still travels only over https.
var ownNetworks = hostcall.Guard{
	netip.MustParsePrefix("127.0.0.0/8"), netip.MustParsePrefix("::1/128"),
	netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("172.16.0.0/12"), netip.MustParsePrefix("192.168.0.0/16"),
	netip.MustParsePrefix("100.64.0.0/10"), netip.MustParsePrefix("fc00::/7"),
}

// Options say which sink to check.
type Options struct {
	URL string
	Key string
	// SigningSecret, if set, signs the deliveries and adds the signature checks.
	SigningSecret string
	// Tenants are two different host tenants that the sink will take proposals for.
	Tenants [2]string
	// Timeout is how long the sink has for each whole answer.
	Timeout time.Duration
	// Proxy, if set, carries every request, as it would a worker's.
	Proxy *url.URL
}

func (o Options) check() error {
	u, err := url.Parse(o.URL)
	switch {
	case err != nil || u.Hostname() == "" || u.User != nil || u.Scheme != "http" && u.Scheme != "https":
		return govern.Invalid("the sink's URL", "must be http or https, with no user or password")
	case o.Tenants[0] == o.Tenants[1]:
		return govern.Invalid("the two tenants", "must differ")
	case o.Timeout <= 0:
		return govern.Invalid("the timeout", "must be above zero")
	}
	return cmp.Or(govern.CheckName("the first tenant", o.Tenants[0]), govern.CheckName("the second tenant", o.Tenants[1]))
}

// Run sends a few dozen test proposals to the sink. What the sink gets wrong is
// in the report; an error means that the check itself could not be made.
func Run(ctx context.Context, options Options) (Report, error) {
	if err := options.check(); err != nil {
		return Report{}, err
	}
	s, err := newSession(options)
	if err != nil {
		return Report{}, err
	}
	defer s.client.Close()

	var report Report
	for _, c := range checks {
		result := Result{Check: c.name, Verdict: Skipped}
		if c.needs != "" && !slices.Contains(report.With(Passed), c.needs) {
			result.Detail = fmt.Sprintf("needs %s to pass", c.needs)
		} else if c.signed && options.SigningSecret == "" {
			result.Detail = "needs a signing secret"
		} else if err := c.run(s, ctx); err != nil {
			result.Verdict, result.Detail, result.Mend = Failed, err.Error(), c.mend
			if cause, found := errors.AsType[hostcall.FailureError](err); found {
				result.Detail, result.Mend = string(cause.Failure), c.mendFor(cause.Failure)
			}
		} else {
			result.Verdict = Passed
		}
		if err := ctx.Err(); err != nil {
			return Report{}, err
		}
		report.Results = append(report.Results, result)
	}
	return report, nil
}
