package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// process is a running api or worker.
type process struct {
	program string
	name    string // also its role in PostgreSQL
	url     string
	cmd     *exec.Cmd
	exited  chan struct{}
}

// start runs a program, and waits until it is ready on the address that it
// takes from addrSetting. Its log goes to a file, as it would in production.
func (r *rig) start(ctx context.Context, program, addrSetting string, settings ...string) (*process, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	addr := listener.Addr().String()
	listener.Close()

	p := &process{
		program: program,
		name:    program + "_" + strings.ToLower(rand.Text()),
		url:     "http://" + addr,
		exited:  make(chan struct{}),
	}
	databaseURL, err := r.newRole(ctx, p.name)
	if err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(r.logs, p.name))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p.cmd = r.command(ctx, program)
	p.cmd.Env = append(append(p.cmd.Env, addrSetting+"="+addr, "DATABASE_URL="+databaseURL), settings...)
	p.cmd.Stderr = log
	if err := p.cmd.Start(); err != nil {
		return nil, err
	}
	r.processes = append(r.processes, p)
	go func() {
		_ = p.cmd.Wait() // killing is how every process here ends
		close(p.exited)
	}()

	return p, until(ctx, func() (bool, error) {
		select {
		case <-p.exited:
			said, err := os.ReadFile(log.Name())
			return false, errors.Join(fmt.Errorf("%s exited: %s", program, said), err)
		default:
			return r.send(ctx, request{method: http.MethodGet, url: p.url + "/readyz"}) == nil, nil
		}
	})
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has already gone
	<-p.exited
}

func (p *process) pid() int { return p.cmd.Process.Pid }

func (p *process) memory() (quantity, error)     { return p.status("VmRSS:") }
func (p *process) peakMemory() (quantity, error) { return p.status("VmHWM:") }

func (p *process) status(field string) (quantity, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.pid()))
	if err != nil {
		return quantity{}, err
	}
	_, value, _ := strings.Cut(string(status), field)
	var kibibytes int64
	if _, err := fmt.Sscan(value, &kibibytes); err != nil {
		return quantity{}, fmt.Errorf("read %s of %s: %w", field, p.name, err)
	}
	return mebibytes(kibibytes << 10), nil
}

// coreShare is how much of one core some processes use over a period.
func coreShare(ctx context.Context, period time.Duration, pids ...int) (quantity, error) {
	before, err := threadTimes(pids)
	if err != nil {
		return quantity{}, err
	}
	if err := pause(ctx, period); err != nil {
		return quantity{}, err
	}
	after, err := threadTimes(pids)
	var used time.Duration
	for thread, total := range after {
		used += total - before[thread]
	}
	return quantity{100 * used.Seconds() / period.Seconds(), "% of a core"}, err
}

// threadTimes reads each thread's time on a core, in nanoseconds; a process's
// own total is kept in ticks, too coarse for one that is nearly idle.
func threadTimes(pids []int) (map[string]time.Duration, error) {
	times := map[string]time.Duration{}
	for _, pid := range pids {
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", pid))
		for _, thread := range threads {
			stat, err := os.ReadFile(thread)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			var total time.Duration
			if _, scanErr := fmt.Sscan(string(stat), &total); scanErr != nil {
				return nil, errors.Join(err, scanErr)
			}
			times[thread] = total
		}
	}
	if len(times) == 0 {
		return nil, fmt.Errorf("/proc has no CPU times for processes %v", pids)
	}
	return times, nil
}
