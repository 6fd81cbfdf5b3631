package localpg_test

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/tonetify/govern/internal/platform/localpg"
)

func start(t *testing.T, opts localpg.Options) *localpg.Server {
	t.Helper()
	s, err := localpg.Start(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func stop(t *testing.T, s *localpg.Server) {
	t.Helper()
	if err := s.Stop(); err != nil {
		t.Error(err)
	}
}

func query(t *testing.T, address, sql string) (value string) {
	t.Helper()
	conn, err := pgx.Connect(t.Context(), address)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close(t.Context())
	results, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return string(results[len(results)-1].Rows[0][0])
}

func TestThrowawayServerIsPrivateDurableAndLeavesNothing(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	s := start(t, localpg.Options{Parameters: map[string]string{"max_connections": "23", "listen_addresses": "localhost"}})

	for setting, want := range map[string]string{
		"max_connections":         "23",
		"listen_addresses":        "127.0.0.1",
		"unix_socket_directories": "",
		"fsync":                   "on",
		"synchronous_commit":      "on",
	} {
		if got := query(t, s.URL(), "SHOW "+setting); got != want {
			t.Errorf("%s = %q, want %q", setting, got, want)
		}
	}

	guess, err := url.Parse(s.URL())
	if err != nil {
		t.Fatal(err)
	}
	guess.User = url.UserPassword("postgres", "postgres")
	_, err = pgx.Connect(t.Context(), guess.String())
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); !ok || pgErr.Code != "28P01" {
		t.Errorf("a wrong password gave %v, want it refused", err)
	}

	stop(t, s)
	if left, err := os.ReadDir(temp); err != nil || len(left) != 0 {
		t.Errorf("left %v behind (%v)", left, err)
	}
}

func TestDataLastsUnderAPrivateFolder(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	if err := os.Chmod(home, 0o700); err != nil {
		t.Fatal(err)
	}
	opts := localpg.Options{Dir: filepath.Join(home, "my checkout", "postgres")}

	s := start(t, opts)
	query(t, s.URL(), "CREATE TABLE notes AS SELECT 'kept' AS note; TABLE notes")
	if _, err := localpg.Start(t.Context(), opts); !errors.Is(err, localpg.ErrInUse) {
		t.Errorf("a second server on the folder gave %v, want ErrInUse", err)
	}
	stop(t, s)

	typo := localpg.Options{Dir: opts.Dir, Parameters: map[string]string{"max_conections": "5"}}
	if _, err := localpg.Start(t.Context(), typo); err == nil || !strings.Contains(err.Error(), "max_conections") {
		t.Errorf("an unknown parameter gave %v, want an error that names it", err)
	}

	s = start(t, opts)
	defer stop(t, s)
	if got := query(t, s.URL(), "TABLE notes"); got != "kept" {
		t.Errorf("read %q after a restart, want kept", got)
	}
}

func TestServerStopsWhenItsParentIsKilled(t *testing.T) {
	t.Parallel()
	const folderVariable = "LOCALPG_TEST_PARENT_OF"
	if dir := os.Getenv(folderVariable); dir != "" {
		s := start(t, localpg.Options{Dir: dir})
		defer stop(t, s)
		fmt.Println(s.URL())
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}

	dir := t.TempDir()
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), folderVariable+"="+dir)
	_, stdinErr := parent.StdinPipe()
	stdout, stdoutErr := parent.StdoutPipe()
	if err := errors.Join(stdinErr, stdoutErr, parent.Start()); err != nil {
		t.Fatal(err)
	}
	address, err := bufio.NewReader(stdout).ReadString('\n')
	if err != nil {
		t.Fatal(err)
	}
	query(t, strings.TrimSpace(address), "SELECT 1")

	if err := parent.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	_ = parent.Wait()

	// The folder is free only when every process of the old server has gone.
	deadline := time.Now().Add(time.Minute)
	for {
		s, err := localpg.Start(t.Context(), localpg.Options{Dir: dir})
		if err == nil {
			stop(t, s)
			return
		}
		if !errors.Is(err, localpg.ErrInUse) || time.Now().After(deadline) {
			t.Fatal(err)
		}
		time.Sleep(20 * time.Millisecond)
	}
}
