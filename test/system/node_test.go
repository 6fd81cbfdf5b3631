//go:build system

package system_test

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"
	"github.com/testcontainers/testcontainers-go"
	tcnetwork "github.com/testcontainers/testcontainers-go/network"

	"github.com/tonetify/govern/test/system/caller"
)

const (
	httpPort    = "8080/tcp"
	metricsPort = "9090/tcp"
)

var loopback = netip.MustParseAddr("127.0.0.1")

// node is one container, and the ways to hurt it.
type node struct {
	name, id, network string
	// ready returns nil once the program in the container can do its job.
	ready func(*node, context.Context) error
	// place is empty while the node is off the network. Docker assigns a new one each time.
	place atomic.Pointer[place]
}

type place struct {
	ip        string
	published map[string]string
}

// startNode runs a container that others on the network reach by its name. Its ports are
// published on loopback alone. Its log is shown if the test fails.
func startNode(t *testing.T, n *node, image string, ports []string, options ...testcontainers.ContainerCustomizer) *node {
	t.Helper()
	c, err := testcontainers.Run(t.Context(), image, append(options,
		tcnetwork.WithNetworkName([]string{n.name}, n.network),
		testcontainers.WithExposedPorts(ports...),
		testcontainers.WithConfigModifier(func(c *container.Config) {
			c.Hostname = n.name
			// The Compose test covers the health check; here it would only add load.
			c.Healthcheck = &container.HealthConfig{Test: []string{"NONE"}}
		}),
		testcontainers.WithHostConfigModifier(func(c *container.HostConfig) {
			// Docker would otherwise ask the machine's resolver about a node that is down.
			c.DNS = []netip.Addr{loopback}
			c.PortBindings = network.PortMap{}
			for _, port := range ports {
				c.PortBindings[network.MustParsePort(port)] = []network.PortBinding{{HostIP: loopback}}
			}
		}),
	)...)
	testcontainers.CleanupContainer(t, c, testcontainers.StopTimeout(0))
	must(t, err)
	n.id = c.GetContainerID()
	t.Cleanup(func() {
		if t.Failed() {
			tail, _ := exec.CommandContext(context.Background(), "docker", "logs", "--tail", "40", n.id).CombinedOutput()
			t.Logf("the end of %s's log:\n%s", n.name, tail)
		}
	})
	must(t, n.locate(t.Context()))
	return n
}

// startProgram runs one of the suite's own programs. Govern's image serves only as a file system that is sure to be there.
func startProgram(t *testing.T, n *node, program string, args ...string) *node {
	t.Helper()
	file := testcontainers.ContainerFile{HostFilePath: filepath.Join(programs, program), ContainerFilePath: "/" + program, FileMode: 0o755}
	return startNode(t, n, governImage, []string{httpPort},
		testcontainers.WithFiles(file), testcontainers.WithCmd(append([]string{file.ContainerFilePath}, args...)...))
}

func (n *node) inspect(ctx context.Context) (container.InspectResponse, error) {
	result, err := engine.ContainerInspect(ctx, n.id, client.ContainerInspectOptions{})
	return result.Container, err
}

func (n *node) locate(ctx context.Context) error {
	c, err := n.inspect(ctx)
	if err != nil {
		return err
	}
	p := place{ip: c.NetworkSettings.Networks[n.network].IPAddress.String(), published: map[string]string{}}
	for port, bindings := range c.NetworkSettings.Ports {
		for _, b := range bindings {
			p.published[port.String()] = net.JoinHostPort(b.HostIP.String(), b.HostPort)
		}
	}
	n.place.Store(&p)
	return nil
}

// addresses gives the port's published address on each of the nodes that has one now.
func addresses(port string, nodes ...*node) (up []string) {
	for _, n := range nodes {
		if p := n.place.Load(); p != nil && p.published[port] != "" {
			up = append(up, p.published[port])
		}
	}
	return up
}

func (n *node) send(ctx context.Context, port string, r caller.Request) (caller.Reply, error) {
	up := addresses(port, n)
	if len(up) == 0 {
		return caller.Reply{}, fmt.Errorf("%s is not listening on %s", n.name, port)
	}
	return r.Send(ctx, up[0])
}

// ask decodes the answer of the host or the neighbour.
func (n *node) ask(ctx context.Context, r caller.Request, answer any) error {
	reply, err := n.send(ctx, httpPort, r)
	if err != nil {
		return err
	}
	return reply.Decode(answer)
}

// probe asks an API's or a worker's /healthz or /readyz, and returns the body if the status is the one wanted.
func (n *node) probe(ctx context.Context, path string, want int) (string, error) {
	reply, err := n.send(ctx, metricsPort, caller.Request{Method: http.MethodGet, Path: path})
	if err == nil && reply.Status != want {
		err = fmt.Errorf("%s answers %s with %s, want %d", n.name, path, reply, want)
	}
	return string(reply.Body), err
}

func (n *node) awaitReady(ctx context.Context) error {
	return await(ctx, func(ctx context.Context) error { return n.ready(n, ctx) })
}

func (n *node) exec(ctx context.Context, stdin string, env []string, command ...string) (string, error) {
	args := []string{"exec", "--interactive"}
	for _, setting := range env {
		args = append(args, "--env", setting)
	}
	cmd := exec.CommandContext(ctx, "docker", append(append(args, n.id), command...)...)
	cmd.Stdin = strings.NewReader(stdin)
	return output(cmd)
}

// fault is one way to hurt a node, with its cure.
type fault struct {
	name         string
	inject, heal func(*node, context.Context) error
}

var (
	killed     = fault{name: "killed", inject: (*node).kill, heal: (*node).start}
	stopped    = fault{name: "stopped", inject: (*node).stop, heal: (*node).start}
	frozen     = fault{name: "frozen", inject: (*node).freeze, heal: (*node).thaw}
	cutOff     = fault{name: "cut off", inject: (*node).disconnect, heal: (*node).reconnect}
	nodeFaults = []fault{killed, stopped, frozen, cutOff}
)

func (n *node) kill(ctx context.Context) error {
	if err := n.signal(ctx, "SIGKILL"); err != nil {
		return err
	}
	_, err := n.awaitExit(ctx)
	return err
}

// stop sends the image's stop signal, and wants a clean exit.
func (n *node) stop(ctx context.Context) error {
	c, err := n.inspect(ctx)
	if err != nil {
		return err
	}
	if err := n.signal(ctx, cmp.Or(c.Config.StopSignal, "SIGTERM")); err != nil {
		return err
	}
	return n.awaitCleanExit(ctx)
}

// signal fails if the process has already exited.
func (n *node) signal(ctx context.Context, signal string) error {
	_, err := engine.ContainerKill(ctx, n.id, client.ContainerKillOptions{Signal: signal})
	return err
}

func (n *node) awaitExit(ctx context.Context) (code int64, err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	defer n.place.Store(nil)
	wait := engine.ContainerWait(ctx, n.id, client.ContainerWaitOptions{})
	select {
	case result := <-wait.Result:
		return result.StatusCode, nil
	case err := <-wait.Error:
		return 0, fmt.Errorf("wait for %s to exit: %w", n.name, err)
	}
}

func (n *node) awaitCleanExit(ctx context.Context) error {
	code, err := n.awaitExit(ctx)
	if err == nil && code != 0 {
		return exitError{n.name, code}
	}
	return err
}

type exitError struct {
	name string
	code int64
}

func (e exitError) Error() string { return fmt.Sprintf("%s exited with code %d", e.name, e.code) }

func (n *node) start(ctx context.Context) error {
	if err := n.launch(ctx); err != nil {
		return err
	}
	return n.awaitReady(ctx)
}

// launch starts the node again, and does not wait for it to be ready.
func (n *node) launch(ctx context.Context) error {
	if _, err := engine.ContainerStart(ctx, n.id, client.ContainerStartOptions{}); err != nil {
		return err
	}
	return n.locate(ctx)
}

func (n *node) freeze(ctx context.Context) error {
	_, err := engine.ContainerPause(ctx, n.id, client.ContainerPauseOptions{})
	return err
}

func (n *node) thaw(ctx context.Context) error {
	_, err := engine.ContainerUnpause(ctx, n.id, client.ContainerUnpauseOptions{})
	return err
}

// disconnect takes the node's interface away: its connections go silent, and none is closed.
func (n *node) disconnect(ctx context.Context) error {
	n.place.Store(nil)
	_, err := engine.NetworkDisconnect(ctx, n.network, client.NetworkDisconnectOptions{Container: n.id})
	return err
}

func (n *node) reconnect(ctx context.Context) error {
	_, err := engine.NetworkConnect(ctx, n.network, client.NetworkConnectOptions{
		Container:      n.id,
		EndpointConfig: &network.EndpointSettings{Aliases: []string{n.name}},
	})
	if err != nil {
		return err
	}
	return n.locate(ctx)
}
