package localpg

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
)

const (
	// oldestMajor is the oldest PostgreSQL that Govern runs on.
	oldestMajor = 15
	// anyMajor is what a folder with no data yet needs.
	anyMajor = 0

	// rootCache holds root's download, because the server's account cannot read
	// root's home.
	rootCache = "/var/cache/govern-postgres"
)

// downloads has the release to fetch for each major version.
var downloads = map[int]embeddedpostgres.PostgresVersion{
	anyMajor: embeddedpostgres.V18,
	15:       embeddedpostgres.V15,
	16:       embeddedpostgres.V16,
	17:       embeddedpostgres.V17,
	18:       embeddedpostgres.V18,
}

var printedMajor = regexp.MustCompile(`\(PostgreSQL\) (\d+)`)

// binaries is a folder that holds postgres and initdb.
type binaries string

func (b binaries) path(program string) string { return filepath.Join(string(b), program) }

// ProgramFolder returns the folder of the PostgreSQL that a new server would
// run. Client programs of the same version, such as pg_dump, are often there.
func ProgramFolder(ctx context.Context) (string, error) {
	account, err := serverAccount()
	if err != nil {
		return "", err
	}
	b, err := (&cluster{account: account}).choose(ctx, anyMajor, installed(), download)
	return string(b), err
}

// findBinaries returns a PostgreSQL that can open the cluster's data. Only the
// major version that made the data can.
func (c *cluster) findBinaries(ctx context.Context) (binaries, error) {
	stamp, err := os.ReadFile(filepath.Join(c.path(dataFolder), "PG_VERSION"))
	if errors.Is(err, fs.ErrNotExist) {
		return c.choose(ctx, anyMajor, installed(), download)
	}
	if err != nil {
		return "", err
	}
	version := strings.TrimSpace(string(stamp))
	major, err := strconv.Atoi(version)
	if err != nil || major < oldestMajor {
		return "", fmt.Errorf("%s was made by PostgreSQL %s, and Govern needs %d or later; remove that folder to start afresh",
			c.folder.Name(), version, oldestMajor)
	}
	b, err := c.choose(ctx, major, installed(), download)
	if err != nil {
		return "", fmt.Errorf("%s holds data of PostgreSQL %d (remove that folder to start afresh): %w", c.folder.Name(), major, err)
	}
	return b, nil
}

// choose returns the first usable candidate, or else what fetch downloads. Its
// error says why each was passed over, and what to install.
func (c *cluster) choose(
	ctx context.Context, major int, candidates []binaries, fetch func(context.Context, int) (binaries, error),
) (binaries, error) {
	var passedOver strings.Builder
	for _, b := range candidates {
		err := c.check(ctx, b, major)
		if err == nil {
			return b, nil
		}
		fmt.Fprintf(&passedOver, "\n  %s: %v", b, err)
	}
	b, err := fetch(ctx, major)
	if err == nil {
		// The download is linked against a recent glibc, which this machine may lack.
		err = c.check(ctx, b, major)
	}
	if err == nil {
		return b, nil
	}
	wanted := fmt.Sprintf("%d or later", oldestMajor)
	if major != anyMajor {
		wanted = strconv.Itoa(major)
	}
	return "", fmt.Errorf("found no usable PostgreSQL; install the server of PostgreSQL %s (https://www.postgresql.org/download/), "+
		"or name a running one in DATABASE_URL, or for the tests in TEST_DATABASE_URL%s\n  the download: %w", wanted, &passedOver, err)
}

// check runs both programs as the server's account, so a missing library or a
// folder that the account cannot enter shows here.
func (c *cluster) check(ctx context.Context, b binaries, major int) error {
	for _, program := range []string{"postgres", "initdb"} {
		out, err := c.command(ctx, b.path(program), "--version").CombinedOutput()
		printed := printedMajor.FindSubmatch(out)
		if err != nil {
			return fmt.Errorf("%s does not run: %w %s", program, err, strings.TrimSpace(string(out)))
		}
		if printed == nil {
			return fmt.Errorf("%s does not tell its version", program)
		}
		if found, _ := strconv.Atoi(string(printed[1])); found < oldestMajor || major != anyMajor && found != major {
			return fmt.Errorf("is version %d", found)
		}
	}
	return nil
}

// installed lists the machine's servers: those on the PATH, in its order, and
// then those that package managers keep off it, newest first.
func installed() (found []binaries) {
	var servers []string
	for _, folder := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.IsAbs(folder) {
			servers = append(servers, filepath.Join(folder, "postgres"))
		}
	}
	for _, pattern := range []string{
		"/usr/lib/postgresql/[1-9][0-9]/bin/postgres",
		"/usr/pgsql-[1-9][0-9]/bin/postgres",
		"/opt/homebrew/opt/postgresql@[1-9][0-9]/bin/postgres",
		"/usr/local/opt/postgresql@[1-9][0-9]/bin/postgres",
	} {
		matches, _ := filepath.Glob(pattern) // the patterns are well formed
		slices.Reverse(matches)
		servers = append(servers, matches...)
	}
	for _, server := range servers {
		if _, err := exec.LookPath(server); err != nil {
			continue
		}
		server, err := filepath.EvalSymlinks(server)
		if b := binaries(filepath.Dir(server)); err == nil && !slices.Contains(found, b) {
			found = append(found, b)
		}
	}
	return found
}

// download fetches a checksummed PostgreSQL once, and afterwards finds it in
// the cache.
func download(ctx context.Context, major int) (binaries, error) {
	version, offered := downloads[major]
	if !offered {
		return "", fmt.Errorf("there is none of version %d", major)
	}
	var provider embeddedpostgres.DownloadProvider
	root := os.Geteuid() == 0
	if root {
		provider.CacheDir = rootCache
	}
	installation, err := provider.Acquire(ctx, embeddedpostgres.BinaryRequest{
		Version: version, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH,
	})
	if err != nil {
		return "", err
	}
	// The lease only holds off pruning, which nothing here does.
	err = installation.Release()
	if root {
		//nolint:gosec // The cache and its entry are made private, and the server's account must get in.
		err = errors.Join(err, os.Chmod(rootCache, 0o755), os.Chmod(filepath.Dir(installation.Dir), 0o755))
	}
	return binaries(filepath.Join(installation.Dir, "bin")), err
}
