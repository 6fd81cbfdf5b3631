package cli

import (
	"time"

	"github.com/tonetify/govern/internal/platform/config"
	"github.com/tonetify/govern/internal/program/app"
)

type migrateCommand struct{}

func (migrateCommand) Help() string {
	return "Example:\n\n\tDATABASE_URL=postgres://… govern migrate"
}

// Run needs no encryption key, so a migration job need not be given one.
func (migrateCommand) Run(s *session) error {
	database, err := config.LoadDatabase(s.Getenv)
	if err != nil {
		return err
	}
	steps, shown := make(chan string), make(chan struct{})
	go func() {
		defer close(shown)
		s.showSteps(steps)
	}()
	applied, err := app.Migrate(s.ctx, database, func(step string) { steps <- step })
	close(steps)
	<-shown
	if err != nil {
		return err
	}
	return s.show(struct {
		Applied int `json:"applied"`
	}{applied}, func() { s.say("The schema is current; %d migrations applied.", applied) })
}

// showSteps prints each step as it starts, and every few seconds how long it has taken, until the channel closes.
func (s *session) showSteps(steps <-chan string) {
	for began := time.Now(); ; {
		select {
		case step, more := <-steps:
			if !more {
				return
			}
			s.remark("%s…", step)
			began = time.Now()
		case <-time.After(5 * time.Second):
			s.remark("  still at it after %s", time.Since(began).Round(time.Second))
		}
	}
}

type workspaceCommand struct {
	Create workspaceCreate `cmd:"" help:"Create a workspace."`
	List   workspaceList   `cmd:"" help:"List the workspaces."`
}

type workspaceCreate struct {
	Slug string `arg:"" help:"Its name."`
}

func (workspaceCreate) Help() string { return "Example:\n\n\tgovern workspace create staging" }

func (c workspaceCreate) Run(s *session) error {
	a, operator, err := s.openInstallation()
	if err != nil {
		return err
	}
	workspace, err := a.Registry.CreateWorkspace(s.ctx, operator, c.Slug)
	if err != nil {
		return err
	}
	return s.show(workspace, func() { s.say("Created the workspace %s.", workspace.Slug) })
}

type workspaceList struct{}

func (workspaceList) Help() string { return "Example:\n\n\tgovern workspace list" }

func (workspaceList) Run(s *session) error {
	a, operator, err := s.openInstallation()
	if err != nil {
		return err
	}
	workspaces, err := a.Registry.Workspaces(s.ctx, operator)
	if err != nil {
		return err
	}
	return s.show(workspaces, func() {
		var rows [][]string
		for _, w := range workspaces {
			rows = append(rows, []string{w.Slug, stamp(&w.CreatedAt)})
		}
		s.table([]string{"SLUG", "CREATED"}, rows, "No workspaces.")
	})
}

type reencryptCommand struct{}

func (reencryptCommand) Help() string {
	return "Run it once every process has the new key first in its list. Then remove the old key.\n\n" +
		"Example:\n\n\tGOVERN_ENCRYPTION_KEYS=$NEW,$OLD govern reencrypt"
}

func (reencryptCommand) Run(s *session) error {
	a, operator, err := s.openInstallation()
	if err != nil {
		return err
	}
	changed, err := a.Registry.Reencrypt(s.ctx, operator)
	if err != nil {
		return err
	}
	return s.show(struct {
		Reencrypted int `json:"reencrypted"`
	}{changed}, func() { s.say("Re-encrypted %d secrets. Only the first key is needed now.", changed) })
}
