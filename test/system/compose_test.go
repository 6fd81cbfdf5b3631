//go:build system

package system_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/moby/moby/api/types/container"
)

// project is the shipped Compose file under a name of its own.
type project struct {
	name     string
	settings map[string]string
}

func newProject() project {
	return project{"govern" + strings.ToLower(rand.Text()), map[string]string{
		// With characters that a URL would need escaped.
		"POSTGRES_PASSWORD":      "p@ss/" + rand.Text(),
		"GOVERN_ENCRYPTION_KEYS": newEncryptionKey(),
		"GOVERN_ALLOW_NETWORKS":  dockerNetworks,
		"GOVERN_PORT":            "0",
	}}
}

func (p project) run(ctx context.Context, args ...string) (string, error) {
	command := slices.Concat(strings.Fields(*composeCommand), []string{"--project-name", p.name, "--file", repository + "/deploy/compose.yaml"}, args)
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = os.Environ()
	for name, value := range p.settings {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return output(cmd)
}

func TestComposeHasNoDefaultSecret(t *testing.T) {
	t.Parallel()
	for _, secret := range []string{"POSTGRES_PASSWORD", "GOVERN_ENCRYPTION_KEYS"} {
		p := newProject()
		p.settings[secret] = ""
		if _, err := p.run(t.Context(), "config"); err == nil || !strings.Contains(err.Error(), secret) {
			t.Errorf("without %s, want an error that names it, got %v", secret, err)
		}
	}
}

func TestComposeScalesToFourWorkers(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	p := newProject()
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(p.run(context.Background(), "logs", "--no-color", "--tail=40"))
		}
		if _, err := p.run(context.Background(), "down", "--volumes", "--rmi=local"); err != nil {
			t.Error(err)
		}
	})
	_, err := p.run(ctx, "up", "--detach", "--build", "--scale", "worker=4")
	must(t, err)
	apis, workers := p.awaitHealthy(t, "api"), p.awaitHealthy(t, "worker")
	if len(workers) != 4 {
		t.Fatalf("%d workers are running", len(workers))
	}

	c := startClients(t, apis)
	c.underLoad(t, 50, c.mixedDrafts(), func() {
		for _, worker := range workers {
			c.awaitAttemptsFrom(t, worker, time.Now())
		}
	})
	c.requirePromisesKept(t)
}

// awaitHealthy returns a service's containers once the image's health check passes in each.
func (p project) awaitHealthy(t *testing.T, service string) (nodes []*node) {
	t.Helper()
	ids, err := p.run(t.Context(), "ps", "--quiet", service)
	must(t, err)
	for id := range strings.FieldsSeq(ids) {
		n := &node{name: service, id: id, network: p.name + "_default"}
		var c container.InspectResponse
		must(t, await(t.Context(), func(ctx context.Context) error {
			if c, err = n.inspect(ctx); err != nil || c.State.Health.Status == container.Healthy {
				return err
			}
			return fmt.Errorf("%s is %s", c.Name, c.State.Health.Status)
		}))
		if user, _, _ := strings.Cut(c.Config.User, ":"); slices.Contains([]string{"", "0", "root"}, user) {
			t.Errorf("%s runs as root", c.Name)
		}
		if c.RestartCount > 0 {
			t.Errorf("%s restarted %d times", c.Name, c.RestartCount)
		}
		must(t, n.locate(t.Context()))
		nodes = append(nodes, n)
	}
	return nodes
}
