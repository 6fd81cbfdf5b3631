// Package testtool finds the programs that some tests need beyond Go and PostgreSQL.
package testtool

import (
	"os"
	"os/exec"
	"testing"
)

// Need returns the path of the first of the programs that is installed. Without any, it calls Missing.
func Need(t testing.TB, programs ...string) string {
	t.Helper()
	for _, program := range programs {
		if path, err := exec.LookPath(program); err == nil {
			return path
		}
	}
	Missing(t, programs[0])
	return ""
}

// Missing skips a test that lacks something. In CI, where nothing may be skipped, it fails the test.
func Missing(t testing.TB, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("this test needs %s, which CI must have", what)
	}
	t.Skipf("needs %s", what)
}
