package hostcall

import (
	"errors"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"time"

	"code.dny.dev/ssrf"
)

// What the guard refuses.
var (
	errNotPublic = errors.New("is not a public address; to reach it, add its network to GOVERN_ALLOW_NETWORKS")
	errNotHTTPS  = errors.New("must use https, unless its network is in GOVERN_ALLOW_NETWORKS")
)

var publicOnly = ssrf.New(ssrf.WithAnyPort())

// Guard decides which addresses Govern may call: public ones over https, and
// those in its networks over http too.
type Guard []netip.Prefix

// Check judges an address that is about to be dialled.
func (g Guard) Check(addr netip.Addr, secure bool) error {
	addr = addr.Unmap().WithZone("")
	network := "tcp6"
	if addr.Is4() {
		network = "tcp4"
	}
	switch {
	case slices.ContainsFunc(g, func(allowed netip.Prefix) bool { return allowed.Contains(addr) }):
		return nil
	case publicOnly.Safe(network, netip.AddrPortFrom(addr, 443).String(), nil) != nil:
		return errNotPublic
	case !secure:
		return errNotHTTPS
	}
	return nil
}

// dialer checks the address that it dials, after the lookup, so a name cannot be re-pointed past the guard.
func (g Guard) dialer(secure bool, timeout time.Duration) *net.Dialer {
	return &net.Dialer{Timeout: timeout, Control: func(_, address string, _ syscall.RawConn) error {
		dialled, err := netip.ParseAddrPort(address)
		if err != nil {
			return err
		}
		return g.Check(dialled.Addr(), secure)
	}}
}

// CheckURL refuses what can be seen to be wrong without a lookup.
func (g Guard) CheckURL(address string) error {
	u, err := url.Parse(address)
	if err != nil {
		return errors.New("is not a URL")
	}
	_, err = g.checkName(u.Hostname(), u.Scheme == "https")
	return err
}

// checkName also reports whether the name alone settles the matter, so that a lookup would add nothing.
func (g Guard) checkName(name string, secure bool) (settled bool, _ error) {
	name = strings.TrimSuffix(strings.ToLower(name), ".")
	if addr, err := netip.ParseAddr(name); err == nil {
		return true, g.Check(addr, secure)
	}
	if name == "localhost" || strings.HasSuffix(name, ".localhost") {
		if g.Check(netip.IPv6Loopback(), secure) == nil {
			return true, nil
		}
		return true, g.Check(netip.AddrFrom4([4]byte{127, 0, 0, 1}), secure)
	}
	if !secure && len(g) == 0 {
		return true, errNotHTTPS
	}
	return false, nil
}
