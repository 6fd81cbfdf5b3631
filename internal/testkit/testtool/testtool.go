// Package testtool finds the programs that some tests need beyond Go and PostgreSQL's server.
package testtool

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tonetify/govern/internal/platform/localpg"
)

// Need returns the path of the first of the programs that is installed. Without any, it calls Missing.
// Run the program by that path, since it may not be on the PATH.
func Need(t testing.TB, programs ...string) string {
	t.Helper()
	for _, program := range programs {
		for _, place := range places(t, program) {
			if path, err := exec.LookPath(place); err == nil {
				return path
			}
		}
	}
	Missing(t, programs[0])
	return ""
}

// places lists where a program may be, best first.
func places(t testing.TB, program string) []string {
	t.Helper()
	if strings.HasPrefix(program, "pg_") || program == "psql" {
		// The one on the PATH may be older than the server, and pg_dump then refuses to work.
		if folder, err := localpg.ProgramFolder(t.Context()); err == nil {
			return []string{filepath.Join(folder, program), program}
		}
	}
	// Debian puts daemons, such as PgBouncer, in a folder that only root has on the PATH.
	return []string{program, filepath.Join("/usr/sbin", program)}
}

// Missing skips a test that lacks something. In CI, where nothing may be skipped, it fails the test.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("this test needs %s, which CI must have", what)
	}
	t.Skipf("needs %s", what)
}
