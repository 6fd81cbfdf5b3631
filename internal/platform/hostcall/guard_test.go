package hostcall

import (
	"errors"
	"net/netip"
	"testing"
)

// Nothing here is dialled: the guard is a function of an address.

var office = Guard{netip.MustParsePrefix("10.1.0.0/16"), netip.MustParsePrefix("127.0.0.1/32")}

func TestGuardRefusesAddressesThatAreNotPublic(t *testing.T) {
	t.Parallel()
	for _, address := range []string{
		"0.0.0.0", "127.0.0.2", "10.2.0.1", "172.16.0.1", "192.168.1.1", "100.64.0.1", "169.254.1.1", "192.0.2.1", "224.0.0.1", "255.255.255.255",
		"::", "::1", "fd00::1", "fe80::1%eth0", "ff02::1", "::ffff:10.2.0.1", "64:ff9b::a02:1", "2002:a02:1::", "2001:db8::1",
	} {
		if err := office.Check(netip.MustParseAddr(address), true); !errors.Is(err, errNotPublic) {
			t.Errorf("%s gives %v", address, err)
		}
	}
}

func TestGuardJudgesURLs(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		guard Guard
		url   string
		want  error
	}{
		{nil, "https://shop.example/sink", nil},
		{nil, "https://93.184.216.34:8443", nil},
		{nil, "https://[2606:2800::1]", nil},
		{nil, "http://shop.example", errNotHTTPS},
		{nil, "https://127.0.0.1", errNotPublic},
		{nil, "https://LOCALHOST.", errNotPublic},
		{nil, "https://app.localhost:3000", errNotPublic},
		{nil, "https://[::ffff:127.0.0.1]", errNotPublic},
		{office, "http://10.1.2.3", nil},
		{office, "http://[::ffff:10.1.2.3]", nil},
		{office, "http://localhost:3000", nil},
		{office, "http://shop.internal", nil}, // judged when it is dialled
		{office, "http://93.184.216.34", errNotHTTPS},
		{office, "https://10.2.0.1", errNotPublic},
	} {
		if err := c.guard.CheckURL(c.url); !errors.Is(err, c.want) {
			t.Errorf("%s under %v gives %v, want %v", c.url, c.guard, err, c.want)
		}
	}
}
