package dev_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/tonetify/govern/internal/testkit/testtool"
)

const checkout = "../../.."

var (
	shellBlock   = regexp.MustCompile("(?s)```sh\n(.*?)```")
	markdownLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor  = regexp.MustCompile(`[^\pL\pN _-]`)
)

func readPage(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// TestDocumentedCommandsRun follows the README and both guides against one govern dev.
func TestDocumentedCommandsRun(t *testing.T) {
	for _, program := range []string{"curl", "jq", "python3", "bash", "make"} {
		testtool.Need(t, program)
	}
	d := newDesk(t)
	examples, err := filepath.Abs(filepath.Join(checkout, "examples"))
	if err := errors.Join(err, os.Symlink(examples, filepath.Join(d.dir, "examples")), os.Symlink(".", filepath.Join(d.dir, "bin"))); err != nil {
		t.Fatal(err)
	}
	dev := d.start(runDev)
	defer dev.interrupt()
	d.env = append(d.env, "HOST_ADDR="+freeAddress(t), "EXAMPLE_HOST_URL="+dev.find(`Review it +(\S+)/`))

	for _, page := range []string{"README.md", "docs/agents.md", "docs/hosts.md"} {
		var script strings.Builder
		for _, block := range shellBlock.FindAllStringSubmatch(readPage(t, filepath.Join(checkout, page)), -1) {
			if strings.HasPrefix(block[1], "make ") {
				wantMakeTargets(t, block[1])
			} else {
				script.WriteString(block[1])
			}
		}
		if script.Len() == 0 {
			t.Fatalf("%s has no commands", page)
		}
		if out, err := d.bash(script.String()); err != nil {
			t.Errorf("%s: %v\n%s", page, err, out)
		}
	}
}

// bash stops at the first failure, and leaves nothing running in the background.
func (d *desk) bash(script string) (string, error) {
	log := filepath.Join(d.dir, "script.log")
	cmd := d.shell(`exec bash -euo pipefail -c "$SCRIPT" >` + log + ` 2>&1`)
	cmd.Env = append(cmd.Env, "SCRIPT="+script)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return "", err
	}
	err := cmd.Wait()
	_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // usually nothing is left
	return readPage(d.t, log), err
}

// wantMakeTargets only plans them: one runs this test, and CI runs each for real.
func wantMakeTargets(t *testing.T, commands string) {
	t.Helper()
	for line := range strings.Lines(commands) {
		if out, err := exec.CommandContext(t.Context(), "make", "-n", "-C", checkout, strings.Fields(line)[1]).CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", line, err, out)
		}
	}
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func TestManualHasNoBrokenLink(t *testing.T) {
	t.Parallel()
	pages, err := filepath.Glob(filepath.Join(checkout, "docs", "*.md"))
	if err != nil || len(pages) == 0 {
		t.Fatalf("found no pages: %v", err)
	}
	for _, page := range append(pages, filepath.Join(checkout, "README.md")) {
		for _, link := range markdownLink.FindAllStringSubmatch(readPage(t, page), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !hasAnchor(readPage(t, target), anchor) {
				t.Errorf("%s: the link %s leads nowhere", page, link[0][1:])
			}
		}
	}
}

func hasAnchor(page, anchor string) bool {
	for _, match := range heading.FindAllStringSubmatch(page, -1) {
		if strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}
