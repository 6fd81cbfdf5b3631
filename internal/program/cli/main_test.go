package cli_test

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/tonetify/govern/internal/program/cli"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
)

const unknownID = "01a2b7c4-5d10-7e3a-9c41-6f0d2b8e7a55"

func TestMain(m *testing.M) { pgtest.Main(m) }

// want ends the test unless the command exited with the code and printed each text, in order.
// Runs of white space count as one space. It returns the standard output.
func want(t *testing.T, out governtest.Output, code int, texts ...string) string {
	t.Helper()
	if out.Code != code {
		t.Fatalf("exit code %d, want %d:\n%s%s", out.Code, code, out.Stdout, out.Stderr)
	}
	rest := strings.Join(strings.Fields(out.Stdout+out.Stderr), " ")
	for _, text := range texts {
		var found bool
		if _, rest, found = strings.Cut(rest, text); !found {
			t.Fatalf("%q is missing, or out of order:\n%s%s", text, out.Stdout, out.Stderr)
		}
	}
	return strings.TrimSpace(out.Stdout)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("decode %q: %v", text, err)
	}
	return value
}

// wantAPIShape checks that a command's JSON is what the API gives an admin.
func wantAPIShape(t *testing.T, env *governtest.Env, path string, args ...string) {
	t.Helper()
	printed, served := want(t, env.CLI(append(args, "--json")...), 0), env.Get(env.AdminKey, path).Body
	if !reflect.DeepEqual(decode[any](t, printed), decode[any](t, served)) {
		t.Errorf("govern %v printed\n%s\nbut %s gives\n%s", args, printed, path, served)
	}
}

// running is a command in the background.
type running struct {
	t              *testing.T
	stdout, stderr syncBuffer
	interrupt      context.CancelFunc
	exited         chan int
}

func start(t *testing.T, terminal cli.Terminal, args ...string) *running {
	ctx, interrupt := context.WithCancel(t.Context())
	r := &running{t: t, interrupt: interrupt, exited: make(chan int, 1)}
	terminal.Out, terminal.Err = &r.stdout, &r.stderr
	go func() { r.exited <- cli.Run(ctx, args, terminal) }()
	return r
}

func (r *running) waitFor(text string) {
	r.t.Helper()
	governtest.Eventually(r.t, text, func() bool { return strings.Contains(r.stdout.String()+r.stderr.String(), text) })
}

func (r *running) wait() governtest.Output {
	r.t.Helper()
	governtest.Eventually(r.t, "the command's end", func() bool { return len(r.exited) > 0 })
	return governtest.Output{Code: <-r.exited, Stdout: r.stdout.String(), Stderr: r.stderr.String()}
}

type syncBuffer struct {
	mu   sync.Mutex
	text strings.Builder
}

func (b *syncBuffer) Write(text []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(text)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}
