// Package config reads the settings, and refuses any that are wrong by name.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/secret"
)

const (
	maxSinkConcurrency = 4096
	maxDeliveryTimeout = 10 * time.Minute
	maxDuration        = 100 * 365 * 24 * time.Hour
)

// Config holds the settings of all three programs.
type Config struct {
	DatabaseURL     string
	Keyring         *secret.Keyring
	APIAddr         string
	MetricsAddr     string // empty is off
	AllowNetworks   []netip.Prefix
	SinkConcurrency int
	DeliveryTimeout time.Duration
	RetryBase       time.Duration
	RetryMaxDelay   time.Duration
	RetryWindow     time.Duration
	Retention       time.Duration // zero is off
	LogLevel        slog.Level
}

// Load reads the settings through getenv, and reports every one that is wrong.
// An empty variable counts as unset. No error quotes a value, which may be a secret.
func Load(getenv func(string) string) (Config, error) {
	env := &reader{getenv: getenv}
	c := Config{
		DatabaseURL:     read(env, "DATABASE_URL", required, text),
		Keyring:         read(env, "GOVERN_ENCRYPTION_KEYS", required, secret.ParseKeyring),
		AllowNetworks:   read(env, "GOVERN_ALLOW_NETWORKS", off, networks),
		SinkConcurrency: read(env, "GOVERN_SINK_CONCURRENCY", "32", concurrency),
		DeliveryTimeout: read(env, "GOVERN_DELIVERY_TIMEOUT", "15s", duration(maxDeliveryTimeout)),
		RetryMaxDelay:   read(env, "GOVERN_RETRY_MAX_DELAY", "1h", duration(maxDuration)),
		RetryWindow:     read(env, "GOVERN_RETRY_WINDOW", "72h", duration(maxDuration)),
		Retention:       read(env, "GOVERN_RETENTION", off, duration(maxDuration)),
		LogLevel:        read(env, "GOVERN_LOG_LEVEL", "info", level),
	}
	// The default gives way to a shorter maximum, so that the maximum can be set alone.
	defaultBase := min(time.Second, cmp.Or(c.RetryMaxDelay, time.Second))
	c.RetryBase = read(env, "GOVERN_RETRY_BASE", defaultBase.String(), duration(maxDuration))
	c.APIAddr, c.MetricsAddr = env.addresses()
	if env.err == nil && c.RetryBase > c.RetryMaxDelay {
		return c, fmt.Errorf("GOVERN_RETRY_BASE (%s) must not exceed GOVERN_RETRY_MAX_DELAY (%s)", c.RetryBase, c.RetryMaxDelay)
	}
	return c, env.err
}

// Addresses reads only where the processes listen, for a caller that needs no database.
func Addresses(getenv func(string) string) (api, metrics string, err error) {
	env := &reader{getenv: getenv}
	api, metrics = env.addresses()
	return api, metrics, env.err
}

// Defaults that are not values.
const (
	required = ""
	off      = "off"
)

type reader struct {
	getenv func(string) string
	err    error
}

func (r *reader) addresses() (api, metrics string) {
	return read(r, "GOVERN_API_ADDR", "127.0.0.1:8080", address), read(r, "GOVERN_METRICS_ADDR", off, address)
}

func read[T any](r *reader, name, fallback string, parse func(string) (T, error)) (value T) {
	given := strings.TrimSpace(r.getenv(name))
	if given == "" {
		given = fallback
	}
	var err error
	switch {
	case given == required:
		err = errors.New("is required")
	case given == off && fallback == off:
	default:
		value, err = parse(given)
	}
	if err != nil {
		r.err = errors.Join(r.err, fmt.Errorf("%s: %w", name, err))
	}
	return value
}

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

func concurrency(given string) (int, error) {
	n, err := strconv.Atoi(given)
	if err != nil || n < 1 || n > maxSinkConcurrency {
		return 0, fmt.Errorf("must be a whole number from 1 to %d", maxSinkConcurrency)
	}
	return n, nil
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
