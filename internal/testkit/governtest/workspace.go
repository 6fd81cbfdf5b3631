package governtest

import "github.com/tonetify/govern/internal/govern"

// Workspace creates another workspace, and returns the installation as seen
// from it: with that workspace's operator and keys.
func (e *Env) Workspace(slug string) *Env {
	e.T.Helper()
	workspace, err := e.App.Registry.CreateWorkspace(e.T.Context(), e.Operator, slug)
	e.Must(err)
	other := *e
	other.Operator = govern.Operator(workspace, "test")
	other.AgentKey = other.Key(govern.KeyRequest{Role: govern.RoleAgent})
	other.AdminKey = other.Key(govern.KeyRequest{Role: govern.RoleAdmin})
	return &other
}
