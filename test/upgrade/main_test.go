//go:build upgrade

// Package upgrade_test fills a database through each released version of Govern, and upgrades it
// with today's. It knows both only as programs. `make test-upgrade` runs it.
package upgrade_test

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// releases are the commits that an installation may be running. Add a line for each new release.
var releases = []version{
	"f8a990e",
}

const (
	today version = "today"

	repository = "../.."
	// patience bounds every wait. It is generous because the tests assert outcomes, not times.
	patience = time.Minute
)

// version names one build of the three programs.
type version string

// scratch holds a folder of programs for each version.
var scratch string

func (v version) path(program string) string { return filepath.Join(scratch, string(v), program) }

func TestMain(m *testing.M) {
	flag.Parse()
	var err error
	if scratch, err = os.MkdirTemp("", "govern-upgrade"); err != nil {
		log.Fatal(err)
	}
	code := 1
	if err := buildAll(context.Background()); err != nil {
		log.Print(err)
	} else {
		code = m.Run()
	}
	_ = os.RemoveAll(scratch)
	os.Exit(code)
}

func buildAll(ctx context.Context) error {
	for _, release := range releases {
		archive, source := release.path("source.tar"), release.path("source")
		if err := os.MkdirAll(source, 0o700); err != nil {
			return err
		}
		if _, _, err := output(exec.CommandContext(ctx, "git", "-C", repository, "archive", "--output", archive, string(release))); err != nil {
			return fmt.Errorf("these tests need the repository's whole history, which a shallow clone lacks: %w", err)
		}
		if _, _, err := output(exec.CommandContext(ctx, "tar", "-xf", archive, "-C", source)); err != nil {
			return err
		}
		if err := build(ctx, release, source); err != nil {
			return err
		}
	}
	return build(ctx, today, repository)
}

// build uses the flags of `make build`, and so shares its cache.
func build(ctx context.Context, v version, source string) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-C", source, "-trimpath", "-ldflags=-s -w", "-o", v.path("")+"/", "./cmd/...")
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	_, _, err := output(cmd)
	return err
}

// output runs a command. Its error quotes all that the command said.
func output(cmd *exec.Cmd) (stdout, stderr string, err error) {
	var remarks bytes.Buffer
	cmd.Stderr = &remarks
	results, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s%s", cmd, err, results, &remarks)
	}
	return strings.TrimSpace(string(results)), remarks.String(), err
}

// fromEachRelease runs a test once for each release, beside the other tests.
func fromEachRelease(t *testing.T, test func(*testing.T, version)) {
	t.Helper()
	for _, release := range releases {
		t.Run(string(release), func(t *testing.T) {
			t.Parallel()
			test(t, release)
		})
	}
}

// await polls until check returns nil, and otherwise fails with its last complaint.
func await(t *testing.T, check func() error) {
	t.Helper()
	deadline := time.Now().Add(patience)
	for err := check(); err != nil; err = check() {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting: %v", err)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
