// Package cli is the govern command. Each subcommand reads its flags, calls one
// use-case, and prints a table for people or JSON for scripts.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/platform/version"
)

// The exit codes.
const (
	exitFailed      = 1 // a check failed, or anything else went wrong
	exitUsage       = 2 // the command line or its input is wrong
	exitNotFound    = 3
	exitRefused     = 4 // sound, but not allowed as things stand
	exitUnavailable = 5 // the database is away; try again
)

var exitCodes = map[govern.Class]int{
	govern.ClassFailed: exitFailed, govern.ClassInvalid: exitUsage, govern.ClassNotFound: exitNotFound,
	govern.ClassForbidden: exitRefused, govern.ClassConflict: exitRefused, govern.ClassBusy: exitUnavailable,
}

// Terminal is a command's surroundings.
type Terminal struct {
	In          io.Reader
	Out, Err    io.Writer
	Getenv      func(string) string
	Interactive bool // In is a terminal, so a command may ask
}

type root struct {
	Workspace *string          `help:"The workspace to act in. If left out: GOVERN_WORKSPACE, or else default." placeholder:"SLUG"`
	JSON      bool             `help:"Print JSON, for scripts."`
	Version   kong.VersionFlag `help:"Print the version."`

	Dev        devCommand        `cmd:"" group:"Set up" help:"Run everything on this machine, with an example host. Needs no settings."`
	Migrate    migrateCommand    `cmd:"" group:"Set up" help:"Create or upgrade the schema. Safe to repeat."`
	Workspaces workspaceCommand  `cmd:"" group:"Set up" name:"workspace" help:"Create and list workspaces."`
	Key        keyCommand        `cmd:"" group:"Set up" help:"Create, list, rotate and revoke keys."`
	Reencrypt  reencryptCommand  `cmd:"" group:"Set up" help:"Encrypt every stored secret under the first encryption key."`
	Import     importCommand     `cmd:"" group:"Hosts" help:"Create or replace a profile from a registration file."`
	Credential credentialCommand `cmd:"" group:"Hosts" help:"Store a host's key, encrypted."`
	Host       hostCommand       `cmd:"" group:"Hosts" help:"List hosts; change one's key, signing secret or need for permits."`
	Grant      grantCommand      `cmd:"" group:"Hosts" help:"Give, list and revoke authority to execute."`
	Sink       sinkCommand       `cmd:"" group:"Hosts" help:"Test a host's sink. Needs no database."`

	Status        statusCommand        `cmd:"" group:"Operate" help:"Show which hosts are in trouble, and which workers are alive."`
	Proposals     proposalsCommand     `cmd:"" group:"Operate" help:"List, show, watch, withdraw and redeliver proposals."`
	Discrepancies discrepanciesCommand `cmd:"" group:"Operate" help:"List and resolve what a person should look at."`
	Redeliver     redeliverCommand     `cmd:"" group:"Operate" help:"Send many of a host's proposals again."`
	Doctor        doctorCommand        `cmd:"" group:"Operate" help:"Check the installation, and say how to mend it."`
	Audit         auditCommand         `cmd:"" group:"Operate" help:"List the administrative changes, newest first."`
	Tools         toolsCommand         `cmd:"" group:"Operate" help:"List the calls of hosts' tools."`
	Health        healthCommand        `cmd:"" group:"Operate" help:"Ask the API or worker on this machine whether it is ready."`
}

func (root) Help() string {
	return "Examples:\n\n\tgovern status\n\tgovern proposals list --status failed --json\n\n" +
		"Exit codes: 0 done, 1 failed, 2 wrong usage or input, 3 not found, 4 refused as things stand, 5 the database is away or busy."
}

// Run runs one command line, and returns its exit code.
func Run(ctx context.Context, args []string, terminal Terminal) int {
	var flags root
	answered := false // by --help or --version
	parser := kong.Must(&flags,
		kong.Name("govern"),
		kong.Description("Operate Govern. Most commands need DATABASE_URL and GOVERN_ENCRYPTION_KEYS; `govern dev` needs nothing."),
		kong.Vars{"version": "govern " + version.Version},
		kong.Writers(terminal.Out, terminal.Err),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}),
		kong.PostBuild(lendExamples),
		kong.Exit(func(int) { answered = true }),
	)
	if len(args) == 0 {
		args = []string{"--help"}
	}
	command, err := parser.Parse(args)
	if answered {
		return 0
	}
	if err != nil {
		fmt.Fprintf(terminal.Err, "govern: %s\nSee `govern --help`.\n", printable(err.Error()))
		return exitUsage
	}
	usual := cmp.Or(strings.TrimSpace(terminal.Getenv("GOVERN_WORKSPACE")), govern.DefaultWorkspace)
	s := &session{Terminal: terminal, ctx: ctx, workspace: *cmp.Or(flags.Workspace, &usual), json: flags.JSON}
	defer s.close()
	if err := command.Run(s); err != nil {
		for line := range strings.Lines(postgres.WithMend(err).Error()) {
			fmt.Fprintln(terminal.Err, "govern:", printable(strings.TrimSpace(line)))
		}
		return exitCode(err)
	}
	return 0
}

// lendExamples gives each group of commands the examples of its first.
func lendExamples(parser *kong.Kong) error {
	for _, command := range parser.Model.Children {
		if len(command.Children) > 0 {
			command.Detail = command.Children[0].Detail
		}
	}
	return nil
}

func exitCode(err error) int {
	if errors.Is(err, context.Canceled) {
		return exitFailed
	}
	return exitCodes[govern.Classes[govern.CodeOf(postgres.Explain(err))]]
}
