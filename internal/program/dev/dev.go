// Package dev runs all of Govern in one process, with a private PostgreSQL and
// the example host, for trying it and for developing against it.
package dev

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/tonetify/govern/examples/host"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/config"
	"github.com/tonetify/govern/internal/program/app"
	"github.com/tonetify/govern/internal/usecase/registry"
)

// Options says where a stack lives.
type Options struct {
	Dir      string // for the data, the generated keys, the settings and the log
	HostPort uint16 // the example host's, on loopback; 0 is any free one
	Getenv   func(string) string
}

// Stack is a running API, worker and example host.
type Stack struct {
	APIURL   string `json:"api_url"`
	HostURL  string `json:"host_url"`
	AdminKey string `json:"admin_key"`
	AgentKey string `json:"agent_key"`
	EnvFile  string `json:"env_file"`
	LogFile  string `json:"log_file"`

	api      *app.App
	operator govern.Key
	host     *host.Host
	failed   chan error
	cleanups []func() error
}

// Start brings a stack up. The context bounds only the start; call Close to stop it.
func Start(ctx context.Context, opts Options) (*Stack, error) {
	s := &Stack{failed: make(chan error, 1)}
	if err := s.start(ctx, opts); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Stack) start(ctx context.Context, opts Options) error {
	// The ports come first, so that one in use costs no wait.
	apiListener, hostListener, err := s.listen(ctx, opts)
	if err != nil {
		return err
	}
	home, err := openFolder(opts.Dir)
	if err != nil {
		return err
	}
	s.onClose(home.close)
	s.EnvFile, s.LogFile = home.path(envFile), home.log.Name()

	settings, err := s.prepareDatabase(ctx, home, opts.Getenv)
	if err != nil {
		return err
	}
	settings.add("GOVERN_API_ADDR", opts.Getenv("GOVERN_API_ADDR"))
	settings.add("GOVERN_ALLOW_NETWORKS", withLoopback(opts.Getenv("GOVERN_ALLOW_NETWORKS")))
	cfg, err := config.Load(settings.over(opts.Getenv))
	if err != nil {
		return err
	}
	log := slog.New(slog.NewJSONHandler(home.log, &slog.HandlerOptions{Level: cfg.LogLevel}))

	if s.api, err = s.open(ctx, "api", cfg, log); err != nil {
		return err
	}
	signingSecret, err := s.register(ctx, home)
	if err != nil {
		return err
	}
	settings.add("GOVERN_URL", s.APIURL)
	settings.add("GOVERN_ADMIN_KEY", s.AdminKey)
	settings.add("GOVERN_AGENT_KEY", s.AgentKey)
	settings.add(hostKeyVariable, home.keys.Host)
	settings.add("HOST_SIGNING_SECRET", signingSecret)
	if err := home.write(envFile, settings.script()); err != nil {
		return err
	}

	worker, err := s.open(ctx, "worker", cfg, log)
	if err != nil {
		return err
	}
	s.run(ctx, "API", func(ctx context.Context) error { return s.api.ServeAPI(ctx, apiListener) })
	if err := s.serveHost(ctx, hostListener, host.Config{
		GovernURL: s.APIURL, Key: home.keys.Host, SigningSecret: signingSecret, Logger: log.With("program", "host"),
	}); err != nil {
		return err
	}
	s.run(ctx, "worker", worker.RunWorker)
	return nil
}

// Wait returns when ctx ends, or with an error when a part stops by itself.
func (s *Stack) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case err := <-s.failed:
		return err
	}
}

// Close stops the parts in the reverse of their order of starting, so that each
// finishes its work while those that it needs still run.
func (s *Stack) Close() (err error) {
	for _, cleanup := range slices.Backward(s.cleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

func (s *Stack) onClose(cleanup func() error) { s.cleanups = append(s.cleanups, cleanup) }

// run keeps a part going until Close reaches it.
func (s *Stack) run(ctx context.Context, name string, part func(context.Context) error) {
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan error, 1)
	go func() {
		defer close(stopped)
		err := part(ctx)
		if ctx.Err() != nil {
			stopped <- err
			return
		}
		select {
		case s.failed <- fmt.Errorf("the %s stopped: %w", name, err):
		default: // another part failed first
		}
	}()
	s.onClose(func() error {
		stop()
		return <-stopped
	})
}

func (s *Stack) open(ctx context.Context, program string, cfg config.Config, log *slog.Logger) (*app.App, error) {
	a, err := app.Open(ctx, "govern dev "+program, cfg, log.With("program", program))
	if err != nil {
		return nil, err
	}
	s.onClose(func() error {
		a.Close()
		return nil
	})
	return a, registry.CheckEncryptionKeys(ctx, a.DB.Store, cfg.Keyring)
}

func (s *Stack) serveHost(ctx context.Context, listener net.Listener, cfg host.Config) (err error) {
	if s.host, err = host.New(cfg); err != nil {
		return err
	}
	server := &http.Server{Handler: s.host, ReadHeaderTimeout: 10 * time.Second}
	s.run(ctx, "example host", func(ctx context.Context) error {
		defer s.host.Close()
		context.AfterFunc(ctx, func() { _ = server.Close() })
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	return nil
}

func (s *Stack) listen(ctx context.Context, opts Options) (api, exampleHost net.Listener, err error) {
	address, _, err := config.Addresses(opts.Getenv)
	if err != nil {
		return nil, nil, err
	}
	if api, s.APIURL, err = s.listenOn(ctx, address, "the API", "GOVERN_API_ADDR=127.0.0.1:PORT"); err != nil {
		return nil, nil, err
	}
	// The review page has no login, so it stays on loopback.
	address = net.JoinHostPort("127.0.0.1", strconv.Itoa(int(opts.HostPort)))
	exampleHost, s.HostURL, err = s.listenOn(ctx, address, "the example host", "--host-port PORT")
	return api, exampleHost, err
}

func (s *Stack) listenOn(ctx context.Context, address, who, remedy string) (_ net.Listener, url string, _ error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, "", fmt.Errorf("%s needs %s, which is already in use; stop what has it, or choose another port with %s", who, address, remedy)
	}
	if err != nil {
		return nil, "", fmt.Errorf("%s: %w", who, err)
	}
	s.onClose(func() error {
		_ = listener.Close() // its server has closed it, if one got to start
		return nil
	})
	bound, err := netip.ParseAddrPort(listener.Addr().String())
	if bound.Addr().IsUnspecified() {
		return listener, fmt.Sprint("http://127.0.0.1:", bound.Port()), err
	}
	return listener, "http://" + bound.String(), err
}
