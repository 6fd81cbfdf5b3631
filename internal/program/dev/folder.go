package dev

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/tonetify/govern/internal/govern/secret"
)

const (
	envFile        = "env"
	keysFile       = "keys.json"
	logFile        = "govern.log"
	postgresFolder = "postgres"
)

// folder is what lasts from one run to the next. One run at a time holds it.
type folder struct {
	dir  string
	log  *os.File
	keys keys
}

// keys are generated once. Govern keeps only hashes of the last two.
type keys struct {
	Encryption string `json:"encryption"`
	Host       string `json:"host"`
	Admin      string `json:"admin"`
	Agent      string `json:"agent"`
}

func openFolder(dir string) (f *folder, err error) {
	f = &folder{dir: dir}
	if err := f.create(); err != nil {
		return nil, err
	}
	if f.log, err = os.OpenFile(f.path(logFile), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600); err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(f.log.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		err = fmt.Errorf("another govern dev is running in %s; stop it, or choose another folder with --dir", dir)
	}
	if err == nil {
		err = errors.Join(f.log.Truncate(0), f.loadKeys())
	}
	if err != nil {
		return nil, errors.Join(err, f.close())
	}
	return f, nil
}

// create makes a new folder ignore itself, since it holds keys and may be in any repository.
func (f *folder) create() error {
	if _, err := os.Stat(f.dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.MkdirAll(f.dir, 0o700); err != nil {
		return err
	}
	return f.write(".gitignore", []byte("*\n"))
}

func (f *folder) loadKeys() error {
	saved, err := os.ReadFile(f.path(keysFile))
	if errors.Is(err, fs.ErrNotExist) {
		f.keys = keys{Encryption: secret.NewKey(), Host: secret.NewToken("example_host_")}
		return f.saveKeys()
	}
	if err == nil {
		err = json.Unmarshal(saved, &f.keys)
	}
	if err != nil {
		return fmt.Errorf("read %s: %w; remove %s to start afresh", keysFile, err, f.dir)
	}
	return nil
}

func (f *folder) saveKeys() error {
	encoded, err := json.MarshalIndent(f.keys, "", "  ")
	if err != nil {
		return err
	}
	return f.write(keysFile, encoded)
}

// write replaces a file whole, for its owner's eyes only.
func (f *folder) write(name string, content []byte) error {
	draft := f.path(name + ".new")
	if err := os.WriteFile(draft, content, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, f.path(name))
}

func (f *folder) path(name string) string { return filepath.Join(f.dir, name) }

func (f *folder) close() error { return f.log.Close() }
