package registry

import (
	"cmp"
	"context"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/platform/hostcall"
	"github.com/tonetify/govern/internal/platform/postgres"
)

// RequirePermits says whether the host's new proposals, but for the excepted kinds, need a permit.
func (r *Registry) RequirePermits(ctx context.Context, by govern.Key, hostName string, on bool, except []string) (host govern.Host, err error) {
	for _, kind := range except {
		if err := govern.CheckName("except", kind); err != nil {
			return host, err
		}
	}
	err = r.changeHost(ctx, by, hostName, func(tx postgres.Tx, h *govern.Host) error {
		h.RequirePermits, h.PermitExceptions = on, except
		host = *h
		return tx.Audit(ctx, by.Did("host.require_permits", h.Name, "%t, except %q", on, except))
	})
	return host, err
}

// SigningSecret returns the secret that signs a host's deliveries. If it is
// rotated first, the one that it replaces signs too for another day.
func (r *Registry) SigningSecret(ctx context.Context, by govern.Key, hostName string, rotate bool) (current string, err error) {
	err = r.changeHost(ctx, by, hostName, func(tx postgres.Tx, host *govern.Host) error {
		action := "host.signing_secret.show"
		if rotate {
			action = "host.signing_secret.rotate"
			if err := tx.RetireSigningSecret(ctx, host.ID, r.db.Clock.Now().Add(govern.SigningSecretLap)); err != nil {
				return err
			}
			if err := r.addSigningSecret(ctx, tx, host.ID); err != nil {
				return err
			}
		}
		secrets, err := r.signingSecrets(ctx, tx.Store, host.ID)
		if err != nil {
			return err
		}
		current = secrets[0].Secret
		return tx.Audit(ctx, by.Did(action, host.Name, ""))
	})
	return current, err
}

// changeHost runs fn on an existing host, and then stores the host under a new version.
func (r *Registry) changeHost(ctx context.Context, by govern.Key, name string, fn func(postgres.Tx, *govern.Host) error) error {
	if err := cmp.Or(by.May(govern.ManageHosts), govern.CheckName("host", name)); err != nil {
		return err
	}
	return r.change(ctx, func(tx postgres.Tx) error {
		host, err := tx.Host(ctx, by.Reach.WorkspaceID, name)
		if err != nil {
			return err
		}
		if err := fn(tx, &host); err != nil {
			return err
		}
		return tx.UpdateHost(ctx, host)
	})
}

func (r *Registry) ensureHost(ctx context.Context, tx postgres.Tx, by govern.Key, name string) (govern.Host, error) {
	host, err := tx.Host(ctx, by.Reach.WorkspaceID, name)
	if govern.CodeOf(err) != govern.CodeNotFound {
		return host, err
	}
	if host, err = tx.InsertHost(ctx, by.Reach.WorkspaceID, name); err != nil {
		return host, err
	}
	return host, r.addSigningSecret(ctx, tx, host.ID)
}

func (r *Registry) addSigningSecret(ctx context.Context, tx postgres.Tx, hostID int64) error {
	_, err := r.storeSecret(ctx, tx, hostID, postgres.Signing, hostcall.SigningSecretPrefix+secret.NewKey())
	return err
}
