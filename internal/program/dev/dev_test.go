package dev_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/program/cli"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
	"github.com/tonetify/govern/internal/testkit/testtool"
)

// TestMain lets this binary stand in for govern, when it is run by that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "govern" {
		ctx, _ := signal.NotifyContext(context.Background(), os.Interrupt)
		os.Exit(cli.Run(ctx, os.Args[1:], cli.Terminal{In: os.Stdin, Out: os.Stdout, Err: os.Stderr, Getenv: os.Getenv}))
	}
	pgtest.Main(m)
}

// desk is a folder to work in, with govern on the PATH and no other settings.
type desk struct {
	t   *testing.T
	dir string
	env []string
}

func newDesk(t *testing.T, settings ...string) *desk {
	t.Parallel()
	dir := t.TempDir()
	self, err := os.Executable()
	if err := errors.Join(err, os.Symlink(self, filepath.Join(dir, "govern")), os.Chmod(dir, 0o700)); err != nil {
		t.Fatal(err)
	}
	return &desk{t, dir, append([]string{
		"PATH=" + dir + ":" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME"),
		"GOVERN_API_ADDR=127.0.0.1:0", "GORACE=atexit_sleep_ms=0",
	}, settings...)}
}

func (d *desk) shell(script string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(d.t.Context(), 2*time.Minute)
	d.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Dir, cmd.Env = d.dir, d.env
	return cmd
}

func (d *desk) output(script string) string {
	d.t.Helper()
	out, err := d.shell(script).CombinedOutput()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return string(out)
}

func (d *desk) wantFailure(script string, phrases ...string) {
	d.t.Helper()
	out, err := d.shell(script).CombinedOutput()
	if err == nil {
		d.t.Fatalf("%s succeeded:\n%s", script, out)
	}
	wantInOrder(d.t, string(out), phrases...)
}

const runDev = "exec govern dev --host-port 0"

// run is a govern dev that has printed all that it has to say.
type run struct {
	t       *testing.T
	cmd     *exec.Cmd
	printed string
	stderr  bytes.Buffer
}

func (d *desk) start(script string) *run {
	d.t.Helper()
	r := &run{t: d.t, cmd: d.shell(script)}
	r.cmd.Stderr = &r.stderr
	r.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := r.cmd.StdoutPipe()
	if err := errors.Join(err, r.cmd.Start()); err != nil {
		d.t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); lines.Scan(); {
		r.printed += lines.Text() + "\n"
		if strings.HasPrefix(lines.Text(), "Ctrl-C") {
			wantInOrder(d.t, r.printed, "Proposed", "503", "Delivered", "Accepted", "Permit issued", "grant",
				"Permit redeemed", "Receipt: succeeded", "Executed")
			return r
		}
	}
	err = r.cmd.Wait()
	d.t.Fatalf("govern dev ended early: %v\n%s%s", err, r.printed, &r.stderr)
	return nil
}

// interrupt signals the whole process group, as a terminal does.
func (r *run) interrupt() {
	r.t.Helper()
	if err := errors.Join(syscall.Kill(-r.cmd.Process.Pid, syscall.SIGINT), r.cmd.Wait()); err != nil {
		r.t.Fatalf("stopping govern dev: %v\n%s", err, &r.stderr)
	}
}

func (r *run) find(pattern string) string {
	r.t.Helper()
	match := regexp.MustCompile(pattern).FindStringSubmatch(r.printed)
	if match == nil {
		r.t.Fatalf("nothing matches %s in:\n%s", pattern, r.printed)
	}
	return match[1]
}

func (r *run) awaitReview(title string) {
	r.t.Helper()
	governtest.Eventually(r.t, "the review page shows "+title, func() bool {
		req, err := http.NewRequestWithContext(r.t.Context(), http.MethodGet, r.find(`Review it +(\S+)`), http.NoBody)
		if err != nil {
			r.t.Fatal(err)
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			r.t.Fatal(err)
		}
		defer resp.Body.Close()
		page, err := io.ReadAll(resp.Body)
		return err == nil && bytes.Contains(page, []byte(title)) && bytes.Contains(page, []byte("/accept"))
	})
}

func wantInOrder(t *testing.T, text string, phrases ...string) {
	t.Helper()
	rest := text
	for _, phrase := range phrases {
		var found bool
		if _, rest, found = strings.Cut(rest, phrase); !found {
			t.Fatalf("want %q, in the order %q, in:\n%s", phrase, phrases, text)
		}
	}
}

func TestRunsTwiceOnOneFolderAndLeavesNothingRunning(t *testing.T) {
	testtool.Need(t, "curl")
	testtool.Need(t, "find")
	d := newDesk(t)
	const sourced = ". .govern/env; "

	first := d.start(runDev)
	first.awaitReview("Refund order")
	wantInOrder(t, d.output(first.find(`(curl http.*)`)), `"proposed"`)
	first.awaitReview("Refund a ticket")
	wantInOrder(t, d.output(sourced+"govern grant list"), "example_host", "refund_order")
	d.wantFailure(runDev, "another govern dev is running", "--dir")
	first.interrupt()

	// Every process of PostgreSQL's shares a lock on its folder.
	folder, err := os.Open(filepath.Join(d.dir, ".govern", "postgres"))
	if err := errors.Join(err, syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), folder.Close()); err != nil {
		t.Fatalf("PostgreSQL outlived govern dev: %v", err)
	}

	// This shell has the DATABASE_URL of a server that is no longer running.
	second := d.start(sourced + runDev)
	defer second.interrupt()
	second.awaitReview("Refund a ticket")
	if before, after := first.find(`sign in with (\S+)`), second.find(`sign in with (\S+)`); before != after {
		t.Error("the admin key changed between runs")
	}
	executed := d.output(sourced + `curl -sf -H "Authorization: Bearer $GOVERN_AGENT_KEY" "$GOVERN_URL/api/action-proposals?status=executed"`)
	if n := strings.Count(executed, `"bot_profile_id"`); n != 2 {
		t.Errorf("%d proposals are executed, want one from each run", n)
	}
	if got := d.output("find .govern -maxdepth 1 -type f -perm -004"); got != "" {
		t.Errorf("anyone can read %s", got)
	}
}

func TestPortInUseNamesItsRemedy(t *testing.T) {
	d := newDesk(t)
	taken, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	address := taken.Addr().String()

	d.wantFailure("GOVERN_API_ADDR="+address+" govern dev --host-port 0", "the API", address, "already in use", "GOVERN_API_ADDR")
	d.wantFailure("govern dev --host-port "+strings.TrimPrefix(address, "127.0.0.1:"), "example host", address, "already in use", "--host-port")
}

func TestUsesAnEmptyDatabaseAndThenKnowsItAsItsOwn(t *testing.T) {
	d := newDesk(t, "DATABASE_URL="+pgtest.NewDatabase(t, nil))
	d.start(runDev).interrupt()
	d.start(runDev).interrupt()
	d.output("test ! -e .govern/postgres")
}

func TestLeavesARealDatabaseAlone(t *testing.T) {
	d := newDesk(t, "DATABASE_URL="+governtest.NewDatabase(t), "GOVERN_ENCRYPTION_KEYS="+secret.NewKey())
	d.output("govern key create --role agent")
	const contents = "govern key list; govern grant list"
	before := d.output(contents)

	d.wantFailure(runDev, "DATABASE_URL", "left as it is", "unset DATABASE_URL")
	if after := d.output(contents); after != before {
		t.Errorf("the database changed from\n%s\nto\n%s", before, after)
	}
}

func TestLeavesAnotherApplicationsDatabaseAlone(t *testing.T) {
	d := newDesk(t, "DATABASE_URL="+pgtest.NewDatabase(t, func(ctx context.Context, url string) error {
		conn, err := pgx.Connect(ctx, url)
		if err != nil {
			return err
		}
		defer conn.Close(ctx)
		_, err = conn.Exec(ctx, "CREATE TABLE api_keys (token text)")
		return err
	}))
	d.wantFailure(runDev, "DATABASE_URL", "left as it is")
}
