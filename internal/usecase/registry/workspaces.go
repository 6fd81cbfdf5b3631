package registry

import (
	"cmp"
	"context"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
)

// CreateWorkspace makes a workspace.
func (r *Registry) CreateWorkspace(ctx context.Context, by govern.Key, slug string) (workspace govern.Workspace, err error) {
	if err := cmp.Or(by.May(govern.ManageGovern), govern.CheckName("slug", slug)); err != nil {
		return workspace, err
	}
	err = r.change(ctx, func(tx postgres.Tx) error {
		if workspace, err = tx.InsertWorkspace(ctx, slug); err != nil {
			return err
		}
		return tx.Audit(ctx, govern.Operator(workspace, by.Name).Did("workspace.create", slug, ""))
	})
	return workspace, err
}

// Workspaces lists every workspace.
func (r *Registry) Workspaces(ctx context.Context, by govern.Key) ([]govern.Workspace, error) {
	if err := by.May(govern.ManageGovern); err != nil {
		return nil, err
	}
	return r.db.Workspaces(ctx)
}

// Operator returns the caller for someone who holds the database itself.
func (r *Registry) Operator(ctx context.Context, slug, name string) (govern.Key, error) {
	if err := govern.CheckName("workspace", slug); err != nil {
		return govern.Key{}, err
	}
	workspace, err := r.db.Workspace(ctx, slug)
	if govern.CodeOf(err) == govern.CodeNotFound {
		err = govern.Errorf(govern.CodeNotFound, "no workspace %q; see `govern workspace list`", slug)
	}
	return govern.Operator(workspace, name), err
}
