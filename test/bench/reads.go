package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"slices"
	"strings"
	"time"
)

// repeats is how often a read is timed; its figure is the median.
const repeats = 15

func (r *rig) timeRead(ctx context.Context, measure string, t target, read func(context.Context) error) error {
	took, err := oneByOne(ctx, repeats, func(ctx context.Context, _ int) error { return read(ctx) })
	if err == nil {
		r.record(measure, took.p50(), t)
	}
	return err
}

// filters select, in turn, many proposals, one, and none. The last kind is the
// hardest, since no page fills to end the search.
func filters(old proposal) (matching, empty []string) {
	middle := time.Now().Add(-storedPeriod / 2).UTC().Format(time.RFC3339)
	matching = []string{
		"",
		"status=rejected",
		"kind=kind-3",
		"host=host-3",
		"bot_profile_id=host-3",
		"host_tenant=tenant-3",
		"created_after=" + middle,
		"created_before=" + middle,
		"host=host-3&status=rejected",
		"host_ref=ref-" + old.key,
		"idempotency_key=" + old.key,
	}
	return matching, []string{"status=failed", "kind=unheard-of"}
}

// filterNames is a filter without its values.
func filterNames(filter string) string {
	var names []string
	for condition := range strings.SplitSeq(filter, "&") {
		name, _, _ := strings.Cut(condition, "=")
		names = append(names, name)
	}
	return cmp.Or(strings.Join(names, " and "), "no filter")
}

func (r *rig) timeReads(ctx context.Context, old proposal) error {
	timeGet := func(measure, path string) error {
		return r.timeRead(ctx, measure, atMost(20), func(ctx context.Context) error { return r.get(ctx, r.agentKey, path, nil) })
	}
	err := errors.Join(timeGet("one proposal", old.path()), timeGet("its trace", old.path()+"/trace"))
	matching, empty := filters(old)
	for _, filter := range slices.Concat(matching, empty) {
		var found page
		path := proposalsPath + "?" + filter
		if err := r.get(ctx, r.agentKey, path, &found); err != nil {
			return err
		}
		if (len(found.Data) == 0) != slices.Contains(empty, filter) {
			return fmt.Errorf("the filter %q found %d proposals, so it does not measure what it should", filter, len(found.Data))
		}
		err = errors.Join(err, timeGet(fmt.Sprintf("list of %d, %s", len(found.Data), filterNames(filter)), path))
	}
	return err
}

func (r *rig) timeConsole(ctx context.Context, old proposal) error {
	browser, err := r.signIn(ctx)
	if err != nil {
		return err
	}
	for _, p := range []struct{ name, path string }{
		{"overview", ""},
		{"proposals", "/proposals"},
		{"proposals by host and status", "/proposals?host=host-3&status=rejected"},
		{"search", "/proposals?q=ref-" + old.key},
		{"one proposal", "/proposals/" + old.ID},
		{"discrepancies", "/discrepancies"},
		{"profiles", "/profiles"},
	} {
		err = errors.Join(err, r.timeRead(ctx, "console, "+p.name, atMost(100), func(ctx context.Context) error {
			return r.send(ctx, request{method: http.MethodGet, url: r.api.url + "/console" + p.path, client: browser})
		}))
	}
	return err
}

// signIn returns a client with a console session. It refuses to be sent to the
// sign-in page, which would be timed in place of the one asked for.
func (r *rig) signIn(ctx context.Context) (*http.Client, error) {
	const signInPath = "/console/sign-in"
	jar, err := cookiejar.New(nil)
	if err != nil {
		return nil, err
	}
	browser := &http.Client{Jar: jar, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.URL.Path == signInPath || len(via) > 1 {
			return errors.New("the console did not accept the session")
		}
		return nil
	}}
	return browser, r.send(ctx, request{
		method: http.MethodPost, url: r.api.url + signInPath, client: browser,
		body: url.Values{"key": {r.adminKey}}.Encode(), contentType: "application/x-www-form-urlencoded",
	})
}

// timeCommands includes starting the program and connecting.
func (r *rig) timeCommands(ctx context.Context, old proposal) (err error) {
	for _, command := range []string{
		"status",
		"doctor",
		"proposals list",
		"proposals show ID",
		"discrepancies list",
		"redeliver --host host-3 --status delivered --dry-run",
	} {
		err = errors.Join(err, r.timeRead(ctx, "govern "+command, noTarget, func(ctx context.Context) error {
			_, err := r.govern(ctx, strings.Fields(strings.Replace(command, "ID", old.ID, 1))...)
			return err
		}))
	}
	return err
}
