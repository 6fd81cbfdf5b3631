package registry

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/platform/postgres"
)

// AddCredential encrypts a host's key, and returns the id by which a
// registration can name it. The host need not have registered yet.
func (r *Registry) AddCredential(ctx context.Context, by govern.Key, hostName, apiKey string) (id uuid.UUID, err error) {
	if err := cmp.Or(by.May(govern.ManageHosts), govern.CheckName("host", hostName)); err != nil {
		return id, err
	}
	err = r.change(ctx, func(tx postgres.Tx) error {
		host, err := r.ensureHost(ctx, tx, by, hostName)
		if err != nil {
			return err
		}
		credential, err := r.credentialFor(ctx, tx, host, "api_key", apiKey)
		if err != nil {
			return err
		}
		id = credential.ID
		// A new version makes every process withhold the key from now on.
		if err := tx.UpdateHost(ctx, host); err != nil {
			return err
		}
		return tx.Audit(ctx, by.Did("credential.add", id.String(), "host %s", host.Name))
	})
	return id, err
}

// RotateSinkKey gives a new key to every binding that uses the key of one of the
// host's sinks, and counts them. The old keys authenticate callbacks for the overlap.
func (r *Registry) RotateSinkKey(ctx context.Context, by govern.Key, hostName, field, apiKey string, overlap time.Duration) (rebound int64, err error) {
	if err := checkOverlap(overlap); err != nil {
		return 0, err
	}
	err = r.changeHost(ctx, by, hostName, func(tx postgres.Tx, host *govern.Host) error {
		current, err := tx.SinkCredentials(ctx, host.ID)
		if err != nil {
			return err
		}
		if len(current) == 0 {
			return govern.Errorf(govern.CodeSinkNotConfigured, "host %q has no sink, so no key to rotate; import a registration with one", host.Name)
		}
		next, err := r.credentialFor(ctx, tx, *host, field, apiKey)
		if err != nil {
			return err
		}
		var old []uuid.UUID
		for _, credential := range current {
			if credential.ID != next.ID {
				old = append(old, credential.ID)
				if err := retireCallbackKey(ctx, tx, credential, overlap); err != nil {
					return err
				}
			}
		}
		if old == nil {
			return govern.FieldErrorf(govern.CodeCredentialRefused, field, "is the key that the host's sinks already use; nothing was rotated")
		}
		if rebound, err = tx.Rebind(ctx, old, next.ID); err != nil {
			return err
		}
		if err := r.adoptSinkKey(ctx, tx, by, *host, next); err != nil {
			return err
		}
		return tx.Audit(ctx, by.Did("host.rotate_key", host.Name, "%d bindings, overlap %s", rebound, overlap))
	})
	return rebound, err
}

// credentialFor returns the host's credential with this key, which it stores if it is new.
func (r *Registry) credentialFor(ctx context.Context, tx postgres.Tx, host govern.Host, field, text string) (postgres.Credential, error) {
	apiKey, err := govern.ReadHostKey(field, text)
	if err != nil {
		return postgres.Credential{}, err
	}
	credential, err := tx.CredentialByHash(ctx, secret.Hash(apiKey))
	if govern.CodeOf(err) == govern.CodeNotFound {
		credential, err = r.storeSecret(ctx, tx, host.ID, postgres.Bearer, apiKey)
	}
	if err != nil {
		return credential, err
	}
	return credential, checkCredential(ctx, tx, host, field, credential)
}

// checkCredential keeps one party's secret from being sent to, or standing for, another.
func checkCredential(ctx context.Context, tx postgres.Tx, host govern.Host, field string, credential postgres.Credential) error {
	key, isKey, err := tx.KeyByHash(ctx, credential.Hash)
	refuse := func(problem string) error {
		return govern.FieldErrorf(govern.CodeCredentialRefused, field, "%s; give this host a new key of its own", problem)
	}
	switch {
	case err != nil:
		return err
	case credential.Purpose != postgres.Bearer:
		return refuse("is a signing secret")
	case credential.HostID != host.ID, isKey && key.Role == govern.RoleHost && key.Reach.HostID != host.ID:
		return refuse("belongs to another host or workspace")
	case isKey && (key.Role != govern.RoleHost || slices.ContainsFunc(govern.HostWriters, func(w govern.Writer) bool { return key.MayWriteAs(w) != nil })):
		return refuse("is a key of Govern's with another role")
	case isKey && !key.Works:
		return refuse("was revoked, or its overlap has ended")
	case isKey && (key.Replaced || key.ExpiresAt != nil || key.Reach.ProfileID != 0 || key.HostTenant != ""):
		return refuse("is a key of Govern's that will end, or that has only part of the host")
	}
	return nil
}

// adoptSinkKey makes a sink's key its host's callback key too, and lets the waiting deliveries try it now.
func (r *Registry) adoptSinkKey(ctx context.Context, tx postgres.Tx, by govern.Key, host govern.Host, credential postgres.Credential) error {
	if err := tx.MarkHostUp(ctx, host.ID, r.db.Clock.Now()); err != nil {
		return err
	}
	key, exists, err := tx.KeyByHash(ctx, credential.Hash)
	if err != nil {
		return err
	}
	if exists {
		return tx.KeepKey(ctx, key.ID)
	}
	reach := govern.Scope{WorkspaceID: host.WorkspaceID, HostID: host.ID}
	return tx.InsertKey(ctx, govern.KeyRequest{Name: "sink key", Role: govern.RoleHost}.Key(by.Workspace, reach, r.db.Clock.ServerNow()), credential.Hash)
}

func retireCallbackKey(ctx context.Context, tx postgres.Tx, credential postgres.Credential, overlap time.Duration) error {
	key, exists, err := tx.KeyByHash(ctx, credential.Hash)
	if !exists {
		return err
	}
	return tx.EndKey(ctx, key.Reach.WorkspaceID, key.ID, overlap)
}

func checkOverlap(overlap time.Duration) error {
	if overlap < 0 {
		return govern.Invalid("overlap", "must be 0 or a duration such as 24h")
	}
	return nil
}
