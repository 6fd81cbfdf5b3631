package registry

import (
	"cmp"
	"context"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/platform/postgres"
)

// CreateKey makes a key. Its secret is shown only now.
func (r *Registry) CreateKey(ctx context.Context, by govern.Key, request govern.KeyRequest) (issued govern.IssuedKey, err error) {
	if err := cmp.Or(mayIssue(by, request.Role), request.Check()); err != nil {
		return issued, err
	}
	err = r.change(ctx, func(tx postgres.Tx) error {
		reach, err := Narrow(ctx, tx.Store, by.Reach, request.Host, request.Profile)
		if err != nil {
			return err
		}
		// The database's clock is the one that ends a key.
		issued = withNewSecret(request.Key(by.Workspace, reach, r.db.Clock.ServerNow()))
		if err := tx.InsertKey(ctx, issued.Key, secret.Hash(issued.Token)); err != nil {
			return err
		}
		if issued.Key, err = tx.Key(ctx, by.Reach.WorkspaceID, issued.ID); err != nil { // as every later read will show it
			return err
		}
		return tx.Audit(ctx, by.Did("key.create", issued.ID.String(), "role %s, name %q, %s", issued.Role, issued.Name, issued.DescribeReach()))
	})
	if err != nil {
		return govern.IssuedKey{}, err
	}
	return issued, nil
}

// RotateKey gives a key a new secret, which is shown only now. Its earlier ones work for the overlap, at most.
func (r *Registry) RotateKey(ctx context.Context, by govern.Key, id uuid.UUID, overlap time.Duration) (issued govern.IssuedKey, err error) {
	if err := cmp.Or(by.May(govern.ManageKeys), checkOverlap(overlap)); err != nil {
		return issued, err
	}
	err = r.change(ctx, func(tx postgres.Tx) error {
		key, err := tx.Key(ctx, by.Reach.WorkspaceID, id)
		if err != nil {
			return err
		}
		if err := cmp.Or(mayIssue(by, key.Role), key.CheckRotatable(r.db.Clock.ServerNow())); err != nil {
			return err
		}
		issued = withNewSecret(key)
		if err := tx.ReplaceSecret(ctx, id, secret.Hash(issued.Token), overlap); err != nil {
			return err
		}
		return tx.Audit(ctx, by.Did("key.rotate", id.String(), "name %q, overlap %s", key.Name, overlap))
	})
	if err != nil {
		return govern.IssuedKey{}, err
	}
	return issued, nil
}

// RevokeKey ends a key for good, with all its secrets and sessions. A repeat is safe.
func (r *Registry) RevokeKey(ctx context.Context, by govern.Key, id uuid.UUID) (key govern.Key, err error) {
	if err := by.May(govern.ManageKeys); err != nil {
		return key, err
	}
	err = r.change(ctx, func(tx postgres.Tx) error {
		if err := tx.EndKey(ctx, by.Reach.WorkspaceID, id, 0); err != nil {
			return err
		}
		if key, err = tx.Key(ctx, by.Reach.WorkspaceID, id); err != nil {
			return err
		}
		return tx.Audit(ctx, by.Did("key.revoke", id.String(), "name %q", key.Name))
	})
	return key, err
}

// Keys lists the workspace's keys, ended ones too, newest first.
func (r *Registry) Keys(ctx context.Context, by govern.Key, paging govern.Paging) (page govern.Page[govern.Key], _ error) {
	size, below, err := paging.Bounds()
	if err = cmp.Or(by.May(govern.ManageKeys), err); err != nil {
		return page, err
	}
	keys, err := r.db.Keys(ctx, by.Reach.WorkspaceID, below, size+1)
	return postgres.Confirmed(ctx, r.db, govern.PageOf(keys, size, func(k govern.Key) uuid.UUID { return k.ID }), err)
}

// mayIssue keeps an admin's leaked key from making another that outlives its revocation.
func mayIssue(by govern.Key, role govern.Role) error {
	if role == govern.RoleAdmin {
		return by.May(govern.MakeAdminKeys)
	}
	return by.May(govern.ManageKeys)
}

func withNewSecret(key govern.Key) govern.IssuedKey {
	return govern.IssuedKey{Key: key, Token: secret.NewToken("gov_" + string(key.Role) + "_")}
}
