package config

import (
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

func text(given string) (string, error) { return given, nil }

func address(given string) (string, error) {
	_, port, err := net.SplitHostPort(given)
	if _, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil {
		return "", errors.New("must be a host and port, such as 127.0.0.1:8080 or :8080")
	}
	return given, nil
}

func networks(given string) (prefixes []netip.Prefix, _ error) {
	for i, entry := range strings.Split(given, ",") {
		prefix, err := netip.ParsePrefix(strings.TrimSpace(entry))
		if err != nil {
			return nil, fmt.Errorf("entry %d is not a CIDR, such as 10.0.0.0/8 or 127.0.0.1/32", i+1)
		}
		prefixes = append(prefixes, prefix.Masked())
	}
	return prefixes, nil
}

func count(least, most int) func(string) (int, error) {
	return func(given string) (int, error) {
		n, err := strconv.Atoi(given)
		if err != nil || n < least || n > most {
			return 0, fmt.Errorf("must be a whole number from %d to %d", least, most)
		}
		return n, nil
	}
}

// The length leaves room for what River adds to the name, within PostgreSQL's 63 bytes.
var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]{0,39}$`)

func schemaName(given string) (string, error) {
	if !plainName.MatchString(given) || strings.HasPrefix(given, "pg_") {
		return "", errors.New("must be up to 40 lower-case letters, digits and underscores, and start with neither a digit nor pg_")
	}
	return given, nil
}

func proxy(given string) (*url.URL, error) {
	u, err := url.Parse(given)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("must be a URL such as http://proxy.internal:3128, with special characters in a password escaped")
	}
	return u, nil
}

func duration(limit time.Duration) func(string) (time.Duration, error) {
	return func(given string) (time.Duration, error) {
		d, err := time.ParseDuration(given)
		if err != nil || d < time.Millisecond {
			return 0, errors.New("must be a duration of 1ms or more with a unit (ms, s, m or h), such as 15s or 720h")
		}
		if d > limit {
			return 0, fmt.Errorf("must be at most %s", limit)
		}
		return d, nil
	}
}

func level(given string) (l slog.Level, _ error) {
	if l.UnmarshalText([]byte(given)) != nil {
		return l, errors.New("must be debug, info, warn or error")
	}
	return l, nil
}
