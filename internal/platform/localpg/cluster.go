package localpg

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"syscall"
)

const (
	superuser = "postgres"

	dataFolder   = "data"
	draftFolder  = "data.new"
	passwordFile = "password"
	portFile     = "port"
	logFile      = "postgres.log"
)

// cluster is a locked folder with initialised data, and the means to run
// PostgreSQL's programs on it.
type cluster struct {
	folder    *os.File
	throwaway bool
	binaries  binaries
	account   *syscall.Credential // nil unless this process is root
	password  string
}

func openCluster(ctx context.Context, dir string) (_ *cluster, err error) {
	c := &cluster{throwaway: dir == ""}
	if c.account, err = serverAccount(); err != nil {
		return nil, err
	}
	if c.folder, err = lockFolder(dir); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, c.close())
		}
	}()
	if c.binaries, err = c.findBinaries(ctx); err != nil {
		return nil, err
	}
	if _, err := os.Stat(c.path(dataFolder)); errors.Is(err, fs.ErrNotExist) {
		if err := c.initialise(ctx); err != nil {
			return nil, fmt.Errorf("initialise PostgreSQL in %s: %w", c.folder.Name(), err)
		}
	}
	password, err := os.ReadFile(c.path(passwordFile))
	if err != nil {
		return nil, fmt.Errorf("read PostgreSQL's password: %w", err)
	}
	c.password = string(password)
	return c, nil
}

// lockFolder opens dir, or a new temporary folder, for this process and its
// children alone. The lock goes when the last of them does.
func lockFolder(dir string) (folder *os.File, err error) {
	if dir == "" {
		dir, err = os.MkdirTemp("", "govern-postgres-")
	} else {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, err
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if folder, err = os.Open(dir); err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = ErrInUse
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("lock %s: %w", dir, err), folder.Close())
	}
	return folder, nil
}

// initialise builds the data under another name, so that an interrupted first
// start leaves nothing that the next could mistake for a database.
func (c *cluster) initialise(ctx context.Context) error {
	draft, password := c.path(draftFolder), c.path(passwordFile)
	if err := errors.Join(
		os.RemoveAll(draft),
		os.Mkdir(draft, 0o700),
		os.WriteFile(password, []byte(rand.Text()), 0o600),
		c.handOver(draft, password),
	); err != nil {
		return err
	}
	args := []string{
		"--pgdata", c.serverPath(draftFolder), "--username", superuser, "--pwfile", c.serverPath(passwordFile),
		"--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C",
	}
	if c.throwaway {
		args = append(args, "--no-sync")
	}
	if out, err := c.command(ctx, c.binaries.path("initdb"), args...).CombinedOutput(); err != nil {
		return fmt.Errorf("initdb: %w: %s", err, out)
	}
	return os.Rename(draft, c.path(dataFolder))
}

// handOver gives paths in the folder to the server's account.
func (c *cluster) handOver(paths ...string) error {
	if c.account == nil {
		return nil
	}
	err := c.folder.Chmod(0o711)
	for _, path := range paths {
		err = errors.Join(err, os.Chown(path, int(c.account.Uid), int(c.account.Gid)))
	}
	return err
}

// command runs a program as the server's account, with the folder as
// descriptor 3. It has its own process group, so that Ctrl-C reaches only the
// parent, which stops the database after its clients.
func (c *cluster) command(ctx context.Context, program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program, args...) //nolint:gosec // Running PostgreSQL is this package's job.
	cmd.Dir = "/"
	cmd.Env = []string{"LC_ALL=C", "PATH=" + os.Getenv("PATH")}
	cmd.ExtraFiles = []*os.File{c.folder}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Credential: c.account}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	return cmd
}

func (c *cluster) path(name string) string { return filepath.Join(c.folder.Name(), name) }

// serverPath is path as a command sees it. The server's account may be unable
// to pass through the folder's parents, so it goes in by the open descriptor.
func (c *cluster) serverPath(name string) string {
	if c.account != nil && runtime.GOOS == "linux" {
		return "/proc/self/fd/3/" + name
	}
	return c.path(name)
}

func (c *cluster) close() error {
	err := c.folder.Close()
	if c.throwaway {
		err = errors.Join(err, os.RemoveAll(c.folder.Name()))
	}
	return err
}

// serverAccount is who runs PostgreSQL, which refuses to run as root. Nil means
// the current user.
func serverAccount() (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, fmt.Errorf("find an account for PostgreSQL, which does not run as root: %w", err)
	}
	uid, uidErr := strconv.Atoi(nobody.Uid)
	gid, gidErr := strconv.Atoi(nobody.Gid)
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr)
}
