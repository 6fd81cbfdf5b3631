//go:build system

// Package system_test runs Govern's shipped image in containers and breaks things around it.
// docs/guarantees.md says what it shows; `make test-system` and `make soak` run it.
package system_test

import (
	"bytes"
	"cmp"
	"context"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/testcontainers/testcontainers-go"
	tclog "github.com/testcontainers/testcontainers-go/log"
)

const (
	repository  = "../.."
	governImage = "govern:system-suite"
	// patience bounds every wait. It is generous because the tests assert outcomes, not times.
	patience = 3 * time.Minute
)

var (
	seed           = flag.Uint64("seed", rand.Uint64(), "decides the faults, the verdicts and the host's mishaps")
	composeCommand = flag.String("compose", "docker compose", "the command that runs Compose")

	postgresImage = cmp.Or(os.Getenv("POSTGRES_IMAGE"), "postgres:17")

	// programs is the folder that holds the host and the neighbour.
	programs string
	engine   *testcontainers.DockerClient
)

func TestMain(m *testing.M) {
	flag.Parse()
	tclog.SetDefault(tclog.NewNoopLogger())
	var err error
	if programs, err = os.MkdirTemp("", "govern-system"); err != nil {
		log.Fatal(err)
	}
	code := 1
	if err := prepare(context.Background()); err != nil {
		log.Print(err)
	} else {
		log.Printf("seed %d", *seed)
		code = m.Run()
	}
	_ = os.RemoveAll(programs)
	os.Exit(code)
}

func prepare(ctx context.Context) (err error) {
	if engine, err = testcontainers.NewDockerClientWithOpts(ctx); err != nil {
		return err
	}
	build := exec.CommandContext(ctx, "go", "build", "-o", programs+"/", "./host", "./neighbour/serve")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux")
	if _, err := output(build); err != nil {
		return err
	}
	// A build argument with no value is taken from the environment, if it is set there.
	_, err = output(exec.CommandContext(ctx, "docker", "build", "--force-rm", "--build-arg", "GO_IMAGE", "--build-arg", "BASE_IMAGE",
		"--tag", governImage, "--file", repository+"/deploy/Dockerfile", repository))
	return err
}

// output runs a command and returns its standard output, or an error that quotes all it said.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}

// await polls until check returns nil, and otherwise returns its last complaint.
func await(ctx context.Context, check func(context.Context) error) error {
	return awaitWithin(ctx, patience, check)
}

func awaitWithin(ctx context.Context, limit time.Duration, check func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var complaint error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		if complaint == nil || ctx.Err() == nil {
			complaint = err
		}
		if sleep(ctx, 100*time.Millisecond) != nil {
			return fmt.Errorf("gave up waiting: %w", complaint)
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
