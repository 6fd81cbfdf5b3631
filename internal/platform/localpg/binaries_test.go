package localpg

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The tests here are not parallel: a program cannot be run while a process that
// was forked meanwhile still has it open for writing.

// installation makes a folder in which each of the programs is the script.
func installation(t *testing.T, script string, programs ...string) binaries {
	t.Helper()
	folder, err := filepath.EvalSymlinks(t.TempDir())
	for _, program := range programs {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, program), []byte("#!/bin/sh\n"+script), 0o700))
	}
	if err != nil {
		t.Fatal(err)
	}
	return binaries(folder)
}

func ofVersion(t *testing.T, version string) binaries {
	t.Helper()
	return installation(t, "echo 'postgres (PostgreSQL) "+version+"'", "postgres", "initdb")
}

func wantMentions(t *testing.T, err error, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if err == nil || !strings.Contains(err.Error(), phrase) {
			t.Errorf("want %q in: %v", phrase, err)
		}
	}
}

func TestUnusablePostgreSQLIsPassedOver(t *testing.T) {
	old, v16, v18 := ofVersion(t, "14.19 (Ubuntu 14.19-0)"), ofVersion(t, "16.4"), ofVersion(t, "18beta1")
	broken := installation(t, "echo 'version GLIBC_2.36 not found' >&2; exit 1", "postgres", "initdb")
	partial := installation(t, "echo 'postgres (PostgreSQL) 17.2'", "postgres")
	unusable := []binaries{old, broken, partial}
	downloading := func(b binaries) func(context.Context, int) (binaries, error) {
		return func(context.Context, int) (binaries, error) { return b, nil }
	}

	for name, c := range map[string]struct {
		major            int
		candidates       []binaries
		downloaded, want binaries
	}{
		"the first that is usable": {anyMajor, slices.Concat(unusable, []binaries{v18, v16}), broken, v18},
		"the version of the data":  {16, []binaries{v18, v16}, broken, v16},
		"the download":             {anyMajor, unusable, v18, v18},
	} {
		if got, err := new(cluster).choose(t.Context(), c.major, c.candidates, downloading(c.downloaded)); got != c.want {
			t.Errorf("%s: got %q (%v), want %q", name, got, err, c.want)
		}
	}

	_, err := new(cluster).choose(t.Context(), anyMajor, []binaries{old, partial}, downloading(broken))
	wantMentions(t, err, "install the server of PostgreSQL 15 or later", string(old)+": is version 14",
		string(partial)+": initdb does not run", "the download: postgres does not run", "GLIBC_2.36")
	_, err = new(cluster).choose(t.Context(), 16, []binaries{v18}, downloading(broken))
	wantMentions(t, err, "install the server of PostgreSQL 16 (", "is version 18")
}

func TestEveryServerOnThePathIsACandidate(t *testing.T) {
	first, second := ofVersion(t, "14.1"), ofVersion(t, "17.1")
	t.Setenv("PATH", strings.Join([]string{string(first), t.TempDir(), string(first), string(second)}, ":"))
	if found := installed(); len(found) < 2 || found[0] != first || found[1] != second {
		t.Errorf("found %q, want %q and %q first", found, first, second)
	}
}

func TestDataNeedsItsOwnMajorVersion(t *testing.T) {
	for made, want := range map[string]string{
		"14": "made by PostgreSQL 14, and Govern needs 15 or later",
		"99": "install the server of PostgreSQL 99",
	} {
		dir := t.TempDir()
		data := filepath.Join(dir, dataFolder)
		if err := errors.Join(os.Mkdir(data, 0o700), os.WriteFile(filepath.Join(data, "PG_VERSION"), []byte(made+"\n"), 0o600)); err != nil {
			t.Fatal(err)
		}
		_, err := Start(t.Context(), Options{Dir: dir})
		wantMentions(t, err, want, dir, "remove that folder")
	}
}
