// Package pgtest gives each test a PostgreSQL database of its own.
//
// The server is the one at TEST_DATABASE_URL, which any number of test binaries
// may share, or else a private one that starts when a test first needs it.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/tonetify/govern/internal/platform/localpg"
)

// shared is the test binary's server; it is nil outside Main.
var shared *server

// Main runs a package's tests and then removes what they needed. Call it from
// TestMain.
func Main(m *testing.M) {
	shared = &server{templates: map[uintptr]func() (string, error){}}
	m.Run()
	if err := shared.close(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, "pgtest:", err)
		os.Exit(1)
	}
}

// NewDatabase returns the URL of a new database, which is dropped when the test
// ends. It is a copy of a template that prepare fills once per test binary, or
// empty if prepare is nil.
//
// Templates are told apart by prepare's code, not by what it captures, and
// prepare must close its connections before it returns.
func NewDatabase(t testing.TB, prepare func(ctx context.Context, url string) error) string {
	t.Helper()
	if shared == nil {
		t.Fatal("pgtest: this package's TestMain must call pgtest.Main")
	}
	ctx := context.WithoutCancel(t.Context())
	template, err := shared.template(ctx, prepare)
	if err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	name, err := shared.create(ctx, template)
	if err != nil {
		t.Fatalf("pgtest: %v", err)
	}
	t.Cleanup(func() {
		if err := shared.drop(ctx, name); err != nil {
			t.Errorf("pgtest: %v", err)
		}
	})
	return shared.urlOf(name)
}

type server struct {
	connectOnce sync.Once
	connectErr  error
	private     *localpg.Server // nil with TEST_DATABASE_URL
	url         *url.URL
	admin       *pgxpool.Pool

	mu        sync.Mutex
	templates map[uintptr]func() (string, error)
	leftovers []string
}

func (s *server) connect(ctx context.Context) (err error) {
	address := os.Getenv("TEST_DATABASE_URL")
	if address == "" {
		s.private, err = localpg.Start(ctx, localpg.Options{Parameters: map[string]string{
			"max_connections": "500",
			// Commits stay synchronous and logged; only a power cut could tell.
			"fsync": "off",
		}})
		if err != nil {
			return err
		}
		address = s.private.URL()
	}
	if s.url, err = url.Parse(address); err != nil || !strings.HasPrefix(s.url.Scheme, "postgres") {
		return errors.New("TEST_DATABASE_URL must be a postgres:// URL")
	}
	s.admin, err = pgxpool.New(ctx, address)
	return err
}

// template names the database to copy, and makes it on first use.
func (s *server) template(ctx context.Context, prepare func(context.Context, string) error) (string, error) {
	const empty = "template0"
	s.connectOnce.Do(func() { s.connectErr = s.connect(ctx) })
	if s.connectErr != nil || prepare == nil {
		return empty, s.connectErr
	}

	key := reflect.ValueOf(prepare).Pointer()
	s.mu.Lock()
	once, ok := s.templates[key]
	if !ok {
		once = sync.OnceValues(func() (string, error) {
			name, err := s.create(ctx, empty)
			if err != nil {
				return "", err
			}
			s.mu.Lock()
			s.leftovers = append(s.leftovers, name)
			s.mu.Unlock()
			if err := prepare(ctx, s.urlOf(name)); err != nil {
				return "", fmt.Errorf("prepare the template: %w", err)
			}
			return name, nil
		})
		s.templates[key] = once
	}
	s.mu.Unlock()
	return once()
}

func (s *server) create(ctx context.Context, template string) (string, error) {
	name := "govern_test_" + strings.ToLower(rand.Text())
	if _, err := s.admin.Exec(ctx, "CREATE DATABASE "+name+" TEMPLATE "+template); err != nil {
		return "", fmt.Errorf("create a database: %w", err)
	}
	return name, nil
}

func (s *server) drop(ctx context.Context, name string) error {
	if _, err := s.admin.Exec(ctx, "DROP DATABASE "+name+" WITH (FORCE)"); err != nil {
		return fmt.Errorf("drop database %s: %w", name, err)
	}
	return nil
}

func (s *server) urlOf(database string) string {
	u := *s.url
	u.Path = "/" + database
	return u.String()
}

func (s *server) close(ctx context.Context) (err error) {
	for _, name := range s.leftovers {
		err = errors.Join(err, s.drop(ctx, name))
	}
	if s.admin != nil {
		s.admin.Close()
	}
	if s.private != nil {
		err = errors.Join(err, s.private.Stop())
	}
	return err
}
