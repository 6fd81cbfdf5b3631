package status

import (
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/outage"
)

// troublesShown is how many of a host's troubles a person is shown.
const troublesShown = 5

// Trouble is a part of a host that takes no proposals. Of its sink, kind and tenant, one that is nil stands for all.
type Trouble struct {
	Sink       *string `json:"sink"`
	Kind       *string `json:"kind"`
	HostTenant *string `json:"host_tenant"` // empty for proposals that have none

	Held      bool       `json:"held"` // or else the host rejects its proposals, which keep their own backoff
	Since     time.Time  `json:"since"`
	NotBefore *time.Time `json:"not_before"` // the host's Retry-After
	LastError string     `json:"last_error"`
}

func troublesOf(host *outage.Host) []Trouble {
	troubles := []Trouble{}
	for _, s := range host.Troubles() {
		t := Trouble{Held: s.State.Held(), Since: s.Since, NotBefore: govern.OrNil(s.NotBefore), LastError: s.LastError}
		if s.Fixed.Has(outage.Sink) {
			t.Sink = new(withoutSecrets(s.Sink))
		}
		if s.Fixed.Has(outage.Kind) {
			t.Kind = &s.Kind
		}
		if s.Fixed.Has(outage.Tenant) {
			t.HostTenant = &s.Tenant
		}
		troubles = append(troubles, t)
	}
	slices.SortStableFunc(troubles, func(a, b Trouble) int { return a.Since.Compare(b.Since) })
	return troubles
}

// withoutSecrets leaves out the parts of a URL in which a host may have put a token.
func withoutSecrets(sink string) string {
	parsed, err := url.Parse(sink)
	if err != nil {
		return ""
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}

// State is "held" or "rejecting".
func (t Trouble) State() string {
	if t.Held {
		return "held"
	}
	return "rejecting"
}

// What names the part of the host, for people. Names are quoted, so that none can pass for more than one.
func (t Trouble) What() string {
	var names []string
	for _, part := range []struct {
		label string
		name  *string
	}{{"tenant", t.HostTenant}, {"kind", t.Kind}, {"sink", t.Sink}} {
		switch {
		case part.name == nil:
		case *part.name == "":
			names = append(names, "no "+part.label)
		default:
			names = append(names, fmt.Sprintf("%s %q", part.label, *part.name))
		}
	}
	if len(names) == 0 {
		return "the whole host"
	}
	return strings.Join(names, ", ")
}

// FirstTroubles returns as many of the host's troubles as a person is shown.
func (host Host) FirstTroubles() []Trouble {
	return host.Troubles[:min(len(host.Troubles), troublesShown)]
}

// MoreTroubles counts those that FirstTroubles leaves out.
func (host Host) MoreTroubles() int { return max(0, len(host.Troubles)-troublesShown) }
