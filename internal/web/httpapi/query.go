package httpapi

import (
	"cmp"
	"maps"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
)

// query reads a request's parameters. It keeps the first error, and done
// refuses any parameter that was not asked for, so that a misspelt filter cannot pass for none.
type query struct {
	raw    string
	values url.Values
	known  []string
	err    error
}

func (c *call) query() *query {
	raw := c.echo.Request().URL.RawQuery
	values, err := url.ParseQuery(raw)
	q := &query{raw: raw, values: values}
	if err != nil {
		q.err = govern.Invalid("the query", "is not percent-encoded correctly")
	}
	return q
}

func (q *query) done() error {
	for _, name := range slices.Sorted(maps.Keys(q.values)) {
		if !slices.Contains(q.known, name) {
			return govern.Invalid(strictjson.Clip(name, 64), "is not a parameter here; use %s", strings.Join(q.known, ", "))
		}
	}
	return q.err
}

func (q *query) fail(err error) { q.err = cmp.Or(q.err, err) }

func (q *query) text(name string) string {
	q.known = append(q.known, name)
	if len(q.values[name]) > 1 {
		q.fail(govern.Invalid(name, "may be given only once"))
	}
	return q.values.Get(name)
}

// filter refuses an empty value, which would otherwise select everything.
func (q *query) filter(name string) string {
	value := q.text(name)
	if value == "" && q.values.Has(name) {
		q.fail(govern.Invalid(name, "must not be empty; leave it out to select all"))
	}
	return value
}

func (q *query) time(name string) (t time.Time) {
	if text := q.filter(name); text != "" {
		var err error
		t, err = govern.ParseQueryTime(name, text)
		q.fail(err)
	}
	return t
}

func (q *query) paging() govern.Paging {
	paging := govern.Paging{Cursor: q.text("cursor")}
	if text := q.text("limit"); text != "" {
		var err error
		if paging.Limit, err = strconv.Atoi(text); err != nil || paging.Limit < 1 {
			q.fail(govern.Invalid("limit", "must be from 1 to %d", govern.MaxPageSize))
		}
	}
	return paging
}

func (q *query) wait() time.Duration {
	seconds, err := strconv.ParseFloat(cmp.Or(q.text("wait"), "0"), 64)
	if err != nil || seconds < 0 || math.IsNaN(seconds) {
		q.fail(govern.Invalid("wait", "must be a number of seconds, up to %.0f", govern.MaxWait.Seconds()))
		return 0
	}
	return time.Duration(min(seconds, govern.MaxWait.Seconds()) * float64(time.Second))
}

// statuses reads a list, which clients write with commas or by repeating the parameter.
func (q *query) statuses(name, fallback string) (statuses []govern.Status) {
	q.known = append(q.known, name)
	for text := range strings.SplitSeq(cmp.Or(strings.Join(q.values[name], ","), fallback), ",") {
		status, err := govern.ParseStatus(name, text)
		q.fail(err)
		statuses = append(statuses, status)
	}
	return statuses
}

func (q *query) flag(name string) bool {
	// An empty ?dry_run= is absent like any other option, but a bare ?dry_run must not be taken for its opposite.
	text := q.text(name)
	on, err := strconv.ParseBool(text)
	if err != nil && text != "" || slices.Contains(strings.Split(q.raw, "&"), name) {
		q.fail(govern.Invalid(name, "must be true or false"))
	}
	return on
}

func (q *query) duration(name string) *time.Duration {
	text := q.text(name)
	if text == "" {
		return nil
	}
	d, err := time.ParseDuration(text)
	if err != nil {
		q.fail(govern.Invalid(name, "must be 0 or a duration such as 24h"))
	}
	return &d
}
