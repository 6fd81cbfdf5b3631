package testtool_test

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"testing"

	"github.com/tonetify/govern/internal/testkit/testtool"
)

// outcome stands in for a test, and notes how it was ended.
type outcome struct {
	testing.TB
	text string
}

func (o *outcome) Skipf(format string, args ...any)  { o.end("skipped: "+format, args) }
func (o *outcome) Fatalf(format string, args ...any) { o.end("failed: "+format, args) }

func (o *outcome) end(format string, args []any) {
	o.text = fmt.Sprintf(format, args...)
	runtime.Goexit()
}

func TestMissingProgramSkipsButFailsInCI(t *testing.T) {
	for _, c := range []struct {
		ci       string
		programs []string
		want     string
	}{
		{"", []string{"absent", "also-absent"}, "skipped: needs absent"},
		{"true", []string{"absent"}, "failed: this test needs absent, which CI must have"},
		{"true", []string{"absent", os.Args[0]}, os.Args[0]},
	} {
		t.Setenv("CI", c.ci)
		got := &outcome{TB: t}
		var test sync.WaitGroup
		test.Go(func() { got.text = testtool.Need(got, c.programs...) })
		if test.Wait(); got.text != c.want {
			t.Errorf("CI=%s, %q: got %q, want %q", c.ci, c.programs, got.text, c.want)
		}
	}
}
