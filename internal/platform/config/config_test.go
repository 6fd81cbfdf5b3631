package config_test

import (
	"log/slog"
	"net/netip"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/platform/config"
)

// load reads NAME=value pairs on top of the two required settings.
func load(settings ...string) (config.Config, error) {
	values := map[string]string{"DATABASE_URL": "postgres://db", "GOVERN_ENCRYPTION_KEYS": secret.NewKey()}
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	return config.Load(func(name string) string { return values[name] })
}

func wantConfig(t *testing.T, want config.Config, settings ...string) {
	t.Helper()
	got, err := load(settings...)
	if want.Keyring = got.Keyring; err != nil || got.Keyring == nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %v, want %+v", got, err, want)
	}
}

func TestDefaults(t *testing.T) {
	t.Parallel()
	defaults := config.Config{
		Database: config.Database{URL: "postgres://db", Schema: "govern", Connections: 16},
		APIAddr:  "127.0.0.1:8080", SinkConcurrency: 32, DeliveryTimeout: 15 * time.Second,
		RetryBase: time.Second, RetryMaxDelay: time.Hour, RetryWindow: 72 * time.Hour, LogLevel: slog.LevelInfo,
	}
	wantConfig(t, defaults)
	wantConfig(t, defaults, "GOVERN_RETENTION=off", "GOVERN_METRICS_ADDR=off", "GOVERN_RETRY_BASE= ")

	defaults.RetryBase, defaults.RetryMaxDelay = 200*time.Millisecond, 200*time.Millisecond
	wantConfig(t, defaults, "GOVERN_RETRY_MAX_DELAY=200ms")
}

func TestEverySettingIsRead(t *testing.T) {
	t.Parallel()
	wantConfig(t, config.Config{
		Database:    config.Database{URL: "postgres://other", Schema: "approvals", Connections: 5},
		EgressProxy: &url.URL{Scheme: "http", Host: "proxy:3128"}, APIAddr: ":80", MetricsAddr: "[::1]:9090",
		AllowNetworks:   []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8"), netip.MustParsePrefix("::1/128")},
		SinkConcurrency: 4, DeliveryTimeout: time.Minute, RetryBase: 2 * time.Minute, RetryMaxDelay: 3 * time.Minute,
		RetryWindow: 4 * time.Minute, Retention: 720 * time.Hour, LogLevel: slog.LevelDebug,
	}, "DATABASE_URL=postgres://other\n", "GOVERN_API_ADDR=:80", "GOVERN_METRICS_ADDR=[::1]:9090",
		"GOVERN_SCHEMA=approvals", "GOVERN_DATABASE_CONNECTIONS=5", "GOVERN_EGRESS_PROXY=http://proxy:3128",
		"GOVERN_ALLOW_NETWORKS=10.1.2.3/8, ::1/128", "GOVERN_SINK_CONCURRENCY=4", "GOVERN_DELIVERY_TIMEOUT=1m",
		"GOVERN_RETRY_BASE=2m", "GOVERN_RETRY_MAX_DELAY=3m", "GOVERN_RETRY_WINDOW=4m", "GOVERN_RETENTION=720h", "GOVERN_LOG_LEVEL=debug")
}

func TestWrongSettingIsRefusedByName(t *testing.T) {
	t.Parallel()
	for name, values := range map[string][]string{
		"DATABASE_URL":                {"", " "},
		"GOVERN_ENCRYPTION_KEYS":      {"", "off"},
		"GOVERN_SCHEMA":               {"Govern", "a.b", "1st", "pg_govern", strings.Repeat("g", 41)},
		"GOVERN_DATABASE_CONNECTIONS": {"4", "many"},
		"GOVERN_EGRESS_PROXY":         {"proxy:3128", "socks5://proxy", "http://"},
		"GOVERN_API_ADDR":             {"8080", "localhost:http", ":65536", "off"},
		"GOVERN_METRICS_ADDR":         {"on"},
		"GOVERN_ALLOW_NETWORKS":       {"10.0.0.1", "10.0.0.0/8,", "10.0.0.0/33"},
		"GOVERN_SINK_CONCURRENCY":     {"0", "-1", "1.5", "5000"},
		"GOVERN_DELIVERY_TIMEOUT":     {"15", "0s", "11m"},
		"GOVERN_RETRY_BASE":           {"-1s", "2h"},
		"GOVERN_RETRY_MAX_DELAY":      {"0s", "1"},
		"GOVERN_RETRY_WINDOW":         {"3d", "off"},
		"GOVERN_RETENTION":            {"0", "1000000h"},
		"GOVERN_LOG_LEVEL":            {"loud"},
	} {
		for _, value := range values {
			if _, err := load(name + "=" + value); err == nil || !strings.Contains(err.Error(), name) {
				t.Errorf("%s=%s gives %v", name, value, err)
			}
		}
	}
}

func TestAllWrongSettingsAreNamedAndNoneIsQuoted(t *testing.T) {
	t.Parallel()
	names := []string{"GOVERN_ENCRYPTION_KEYS", "GOVERN_API_ADDR", "GOVERN_ALLOW_NETWORKS", "GOVERN_SINK_CONCURRENCY", "GOVERN_RETENTION", "GOVERN_LOG_LEVEL"}
	var settings []string
	for _, name := range names {
		settings = append(settings, name+"=hunter2")
	}
	_, err := load(settings...)
	for _, name := range names {
		if err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "hunter2") {
			t.Fatalf("got %v, want %s named and no value", err, name)
		}
	}
}
