package registry

import (
	"cmp"
	"context"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
)

// Profile returns a profile within a reach, as it is now.
func (r *Registry) Profile(ctx context.Context, reach govern.Scope, name string) (govern.Profile, error) {
	r.profiles.entries.Remove(profileCacheKey(reach, name))
	r.profiles.loads.Forget(profileCacheKey(reach, name))
	return r.CachedProfile(ctx, reach, name)
}

// CachedProfile may return a profile as it once was. Its ids never change; for
// the rest, the caller must check the host's version.
func (r *Registry) CachedProfile(ctx context.Context, reach govern.Scope, name string) (govern.Profile, error) {
	if govern.CheckName("", name) != nil {
		return govern.Profile{}, govern.NotFound("profile")
	}
	profile, err := r.profiles.get(ctx, profileCacheKey(reach, name), func(govern.Profile) bool { return true },
		func(ctx context.Context) (govern.Profile, error) {
			return r.db.Hot.Profile(ctx, reach.WorkspaceID, name)
		})
	if err == nil && !reach.Includes(profile) {
		return govern.Profile{}, govern.NotFound("profile")
	}
	return profile, err
}

// Profiles lists the profiles in the key's reach, by host and name.
func (r *Registry) Profiles(ctx context.Context, by govern.Key) ([]govern.Profile, error) {
	if err := by.May(govern.ReadHosts); err != nil {
		return nil, err
	}
	profiles, err := r.db.Profiles(ctx, by.Reach)
	return postgres.Confirmed(ctx, r.db, profiles, err)
}

// Bindings lists a profile's bindings.
func (r *Registry) Bindings(ctx context.Context, by govern.Key, profile govern.Profile) ([]govern.Binding, error) {
	if err := by.May(govern.ReadHosts); err != nil {
		return nil, err
	}
	if !by.Reach.Includes(profile) {
		return nil, govern.NotFound("profile")
	}
	bindings, err := r.db.Bindings(ctx, profile.ID)
	return postgres.Confirmed(ctx, r.db, bindings, err)
}

// ShowProfile returns the host's data for a profile, with its policy and its capabilities.
func (r *Registry) ShowProfile(ctx context.Context, key govern.Key, name string) (shown jsontext.Value, _ error) {
	if err := key.May(govern.ReadProfile); err != nil {
		return nil, err
	}
	profile, err := r.CachedProfile(ctx, key.Reach, name)
	if err != nil {
		return nil, err
	}
	err = r.db.InSnapshot(ctx, func(tx postgres.Tx) error {
		document, err := tx.ProfileDocument(ctx, profile.ID)
		if err != nil {
			return err
		}
		bindings, err := tx.Bindings(ctx, profile.ID)
		if err != nil {
			return err
		}
		shown, err = govern.ShowProfile(document, bindings, key)
		return err
	})
	return postgres.Confirmed(ctx, r.db, shown, err)
}

// Narrow returns the part of a reach that lies within the named host and
// profile, either of which may be empty. If there is no such part, it is not found.
func Narrow(ctx context.Context, store postgres.Store, reach govern.Scope, hostName, profileName string) (govern.Scope, error) {
	if err := cmp.Or(govern.CheckOptionalName("host", hostName), govern.CheckOptionalName("bot_profile_id", profileName)); err != nil {
		return reach, err
	}
	if hostName != "" {
		host, err := store.Host(ctx, reach.WorkspaceID, hostName)
		if govern.CodeOf(err) == govern.CodeNotFound || err == nil && reach.HostID != 0 && reach.HostID != host.ID {
			return reach, govern.FieldErrorf(govern.CodeNotFound, "host", "%q is not registered in this workspace", hostName)
		}
		if err != nil {
			return reach, err
		}
		reach.HostID = host.ID
	}
	if profileName != "" {
		profile, err := store.Profile(ctx, reach.WorkspaceID, profileName)
		if govern.CodeOf(err) == govern.CodeNotFound || err == nil && !reach.Includes(profile) {
			return reach, govern.FieldErrorf(govern.CodeNotFound, "bot_profile_id", "%q is not a profile of this workspace and host", profileName)
		}
		return profile.Scope().For(reach.HostTenant), err
	}
	return reach, nil
}

func profileCacheKey(reach govern.Scope, name string) string {
	return strconv.FormatInt(reach.WorkspaceID, 10) + "/" + name
}
