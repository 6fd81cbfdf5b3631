package postgres

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tonetify/govern/internal/platform/config"
)

const connectTimeout = 3 * time.Second

// parseURL returns how to connect. The name shows in pg_stat_activity.
func parseURL(settings config.Database, name string) (*pgxpool.Config, error) {
	parsed, err := pgxpool.ParseConfig(settings.URL)
	if err != nil {
		return nil, fmt.Errorf("DATABASE_URL: %w", whyUnparsed(err))
	}
	conn := &parsed.ConnConfig.Config
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = connectTimeout
	}
	if err := applyKeepalives(conn); err != nil {
		return nil, fmt.Errorf("DATABASE_URL: %w", err)
	}
	if settings.Schema != config.DefaultSchema {
		name += " in " + settings.Schema
	}
	conn.RuntimeParams["application_name"] = name
	conn.RuntimeParams["client_encoding"] = "UTF8"
	// Whatever target_session_attrs says, only a server that takes writes is of any use.
	conn.ValidateConnect = acceptOnlyPrimary
	conn.OnNotice = noteCancelledWait
	return parsed, nil
}

// whyUnparsed never passes on the start of pgx's message, which quotes the URL and cannot always find the password in it.
func whyUnparsed(err error) error {
	if file, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return fmt.Errorf("cannot read the file %s, which sslrootcert, sslcert, sslkey or servicefile names: %s", file.Path, file.Err.Error())
	}
	if _, cause, found := strings.Cut(err.Error(), "`: failed to configure TLS"); found {
		return errors.New("its TLS settings are wrong" + cause)
	}
	return errors.New("must be a URL such as postgres://user:password@host:5432/govern, with special characters escaped and valid parameters")
}

// applyKeepalives honours libpq's keepalive parameters, which pgx would send to the server as settings.
func applyKeepalives(conn *pgconn.Config) error {
	values := map[string]int{"keepalives": 1, "keepalives_idle": 0, "keepalives_interval": 0, "keepalives_count": 0}
	for name := range values {
		text, given := conn.RuntimeParams[name]
		if !given {
			continue
		}
		n, err := strconv.ParseUint(text, 10, 15)
		if err != nil {
			return fmt.Errorf("%s must be a whole number from 0 to 32767", name)
		}
		values[name] = int(n)
		delete(conn.RuntimeParams, name)
	}
	dialer := &net.Dialer{Timeout: conn.ConnectTimeout, KeepAlive: -1, KeepAliveConfig: net.KeepAliveConfig{
		Enable:   values["keepalives"] != 0,
		Idle:     time.Duration(values["keepalives_idle"]) * time.Second,
		Interval: time.Duration(values["keepalives_interval"]) * time.Second,
		Count:    values["keepalives_count"],
	}}
	conn.DialFunc = dialer.DialContext
	return nil
}
