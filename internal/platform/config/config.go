// Package config reads the settings, and refuses any that are wrong by name.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/govern/secret"
)

// DefaultSchema is where Govern stores everything, unless GOVERN_SCHEMA names another.
const DefaultSchema = "govern"

// MinConnections is what a worker needs: two sessions of its own, two connections for deliveries and one for the rest.
const MinConnections = 5

const (
	maxConnections     = 1000
	maxSinkConcurrency = 4096
	maxDeliveryTimeout = 10 * time.Minute
	maxDuration        = 100 * 365 * 24 * time.Hour
)

// Config holds the settings of all three programs.
type Config struct {
	Database        Database
	Keyring         *secret.Keyring
	APIAddr         string
	MetricsAddr     string // empty is off
	AllowNetworks   []netip.Prefix
	EgressProxy     *url.URL // nil is none
	SinkConcurrency int
	DeliveryTimeout time.Duration
	RetryBase       time.Duration
	RetryMaxDelay   time.Duration
	RetryWindow     time.Duration
	Retention       time.Duration // zero is off
	LogLevel        slog.Level
}

// Database says where Govern stores things.
type Database struct {
	URL         string
	Schema      string
	Connections int // the most that one process opens
}

// Load reads the settings through getenv, and reports every one that is wrong.
// An empty variable counts as unset. No error quotes a value, which may be a secret.
func Load(getenv func(string) string) (Config, error) {
	env := &reader{getenv: getenv}
	c := Config{
		Database:        env.database(),
		Keyring:         read(env, "GOVERN_ENCRYPTION_KEYS", required, secret.ParseKeyring),
		AllowNetworks:   read(env, "GOVERN_ALLOW_NETWORKS", off, networks),
		EgressProxy:     env.egressProxy(),
		SinkConcurrency: read(env, "GOVERN_SINK_CONCURRENCY", "32", count(1, maxSinkConcurrency)),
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

// LoadDatabase reads only where Govern stores things, for a caller that needs no encryption key.
func LoadDatabase(getenv func(string) string) (Database, error) {
	env := &reader{getenv: getenv}
	database := env.database()
	return database, env.err
}

// EgressProxy reads only the proxy for calls to hosts, for a caller that needs no database.
func EgressProxy(getenv func(string) string) (*url.URL, error) {
	env := &reader{getenv: getenv}
	u := env.egressProxy()
	return u, env.err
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

func (r *reader) database() Database {
	return Database{
		URL:         read(r, "DATABASE_URL", required, text),
		Schema:      read(r, "GOVERN_SCHEMA", DefaultSchema, schemaName),
		Connections: read(r, "GOVERN_DATABASE_CONNECTIONS", "16", count(MinConnections, maxConnections)),
	}
}

func (r *reader) addresses() (api, metrics string) {
	return read(r, "GOVERN_API_ADDR", "127.0.0.1:8080", address), read(r, "GOVERN_METRICS_ADDR", off, address)
}

func (r *reader) egressProxy() *url.URL { return read(r, "GOVERN_EGRESS_PROXY", off, proxy) }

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
