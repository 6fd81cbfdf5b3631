package cli

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"os/user"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/config"
	"github.com/tonetify/govern/internal/program/app"
)

// session is what every command runs with.
type session struct {
	Terminal
	ctx       context.Context
	workspace string
	json      bool
	app       *app.App
	dateShown string // the last that a timeline printed
}

// open connects, and returns the use-cases with the operator as their caller.
func (s *session) open() (*app.App, govern.Key, error) {
	cfg, err := config.Load(s.Getenv)
	if err != nil {
		return nil, govern.Key{}, err
	}
	log := slog.New(slog.NewTextHandler(s.Err, &slog.HandlerOptions{Level: slog.LevelWarn}))
	if s.app, err = app.Open(s.ctx, "govern cli", cfg, log); err != nil {
		return nil, govern.Key{}, err
	}
	operator, err := s.app.Registry.Operator(s.ctx, s.workspace, s.operatorName())
	return s.app, operator, err
}

// openInstallation is open for a command that spans workspaces, which must work before the chosen one exists.
func (s *session) openInstallation() (*app.App, govern.Key, error) {
	s.workspace = govern.DefaultWorkspace
	return s.open()
}

func (s *session) close() {
	if s.app != nil {
		s.app.Close()
	}
}

// operatorName says, for the audit log, who seems to be at the keyboard.
func (s *session) operatorName() string {
	name := "unknown"
	if account, err := user.Current(); err == nil {
		name = account.Username
	}
	machine, _ := os.Hostname()
	return "cli " + printable(cmp.Or(s.Getenv("SUDO_USER"), name)+"@"+machine)
}
