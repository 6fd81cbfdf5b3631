package localpg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"

	embeddedpostgres "github.com/fergusstrange/embedded-postgres/v2"
)

// rootCache holds root's download, because the server's account cannot read
// root's home.
const rootCache = "/var/cache/govern-postgres"

// binaries is a folder that holds postgres and initdb.
type binaries string

func (b binaries) path(program string) string { return filepath.Join(string(b), program) }

func findBinaries(ctx context.Context) (binaries, error) {
	if server, err := exec.LookPath("postgres"); err == nil {
		server, err = filepath.EvalSymlinks(server)
		return binaries(filepath.Dir(server)), err
	}
	// Debian, Red Hat and Homebrew keep the server off the PATH.
	for _, pattern := range []string{
		"/usr/lib/postgresql/[1-9][0-9]/bin/postgres",
		"/usr/pgsql-[1-9][0-9]/bin/postgres",
		"/opt/homebrew/opt/postgresql@[1-9][0-9]/bin/postgres",
		"/usr/local/opt/postgresql@[1-9][0-9]/bin/postgres",
	} {
		if servers, _ := filepath.Glob(pattern); len(servers) > 0 {
			newest := servers[len(servers)-1]
			return binaries(filepath.Dir(newest)), nil
		}
	}
	b, err := download(ctx)
	if err != nil {
		return "", fmt.Errorf("PostgreSQL is not installed, and could not be downloaded: %w", err)
	}
	return b, nil
}

// download fetches a checksummed PostgreSQL once, and afterwards finds it in
// the cache.
func download(ctx context.Context) (binaries, error) {
	var provider embeddedpostgres.DownloadProvider
	root := os.Geteuid() == 0
	if root {
		provider.CacheDir = rootCache
	}
	installation, err := provider.Acquire(ctx, embeddedpostgres.BinaryRequest{
		Version: embeddedpostgres.V18, GOOS: runtime.GOOS, GOARCH: runtime.GOARCH,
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
