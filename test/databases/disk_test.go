package databases_test

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/tonetify/govern/internal/platform/localpg"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/testkit/pgtest"
	"github.com/tonetify/govern/internal/testkit/testtool"
)

func TestFullDiskIsNamed(t *testing.T) {
	t.Parallel()
	const size = 96 << 20
	disk := t.TempDir()
	mount, umount := testtool.Need(t, "mount"), testtool.Need(t, "umount")
	if exec.CommandContext(t.Context(), mount, "-t", "tmpfs", "-o", "size=96m", "tmpfs", disk).Run() != nil {
		testtool.Missing(t, "the right to mount a small disk")
	}
	t.Cleanup(func() { _ = exec.Command(umount, "-l", disk).Run() }) //nolint:noctx // the test's context has ended by now
	env := governtest.Install(t, pgtest.NewServer(t, localpg.Options{Dir: disk}).URL)
	awaitReadiness(env, "", ready)

	filler := filepath.Join(disk, "filler")
	if err := os.WriteFile(filler, make([]byte, size), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk gave %v", err)
	}
	awaitReadiness(env, "", "disk is full")
	wantSaid(t, env.CLI("doctor"), 1, "FAIL writes the database's disk is full", "ok encryption keys")

	env.Must(os.Remove(filler))
	awaitReadiness(env, "", ready)
}
