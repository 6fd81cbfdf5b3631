package registry

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/postgres"
)

// A name is quoted only if it looks like one, in case a key was pasted in its place.
var variableName = regexp.MustCompile(`^[A-Z][A-Z0-9]{0,15}(_[A-Z0-9]{1,15})*$`)

// ImportOptions are what the operator, not the file, has agreed to.
type ImportOptions struct {
	Env     map[string]string // the variables that the file may name; nil over HTTP
	Host    string            // agrees to changes to this existing host
	Overlap *time.Duration    // how long a replaced sink key still authenticates callbacks
	DryRun  bool
}

// Import creates or replaces a profile from a registration envelope, in one transaction.
func (r *Registry) Import(ctx context.Context, by govern.Key, file []byte, options ImportOptions) (plan govern.ImportPlan, err error) {
	if err := by.May(govern.ManageHosts); err != nil {
		return plan, err
	}
	registration, err := govern.ReadRegistration(file)
	if err != nil {
		return plan, err
	}
	if err := checkOverlap(*cmp.Or(options.Overlap, new(time.Duration))); err != nil {
		return plan, err
	}
	if options.Host != "" && options.Host != registration.Host {
		return plan, govern.FieldErrorf(govern.CodeConfirmationRequired, "host",
			"is %q in the registration, but you agreed to change %q", registration.Host, options.Host)
	}
	for _, b := range registration.Bindings {
		if err := r.guard.CheckURL(b.URL); err != nil {
			return plan, govern.FieldErrorf(govern.CodeAddressRefused, b.Field("url"), "%v", err)
		}
	}
	err = r.change(ctx, func(tx postgres.Tx) error {
		job := importJob{Registry: r, tx: tx, by: by, registration: registration, options: options}
		if plan, err = job.plan(ctx); err != nil {
			return err
		}
		if plan.DryRun = options.DryRun; plan.DryRun || plan.Outcome == govern.ImportUnchanged {
			return postgres.ErrRollBack
		}
		if err := plan.CheckAgreed(options.Host != "", options.Overlap != nil); err != nil {
			return err
		}
		return job.apply(ctx, &plan)
	})
	return plan, err
}

// importJob is one import on its way through its transaction.
type importJob struct {
	*Registry
	tx           postgres.Tx
	by           govern.Key
	registration *govern.Registration
	options      ImportOptions

	host     govern.Host
	bindings []govern.Binding
	before   govern.StoredProfile
}

// plan stores the host and its credentials, to learn their ids, and says what else would change.
func (j *importJob) plan(ctx context.Context) (plan govern.ImportPlan, err error) {
	if j.host, err = j.ensureHost(ctx, j.tx, j.by, j.registration.Host); err != nil {
		return plan, err
	}
	if err := j.loadBefore(ctx); err != nil {
		return plan, err
	}
	for _, request := range j.registration.Bindings {
		credential, err := j.credential(ctx, request)
		if err != nil {
			return plan, err
		}
		request.CredentialID = credential.ID
		j.bindings = append(j.bindings, request.Binding)
	}
	return govern.PlanImport(j.before, j.registration, j.bindings), nil
}

func (j *importJob) loadBefore(ctx context.Context) error {
	siblings, err := j.tx.Profiles(ctx, govern.Scope{WorkspaceID: j.host.WorkspaceID, HostID: j.host.ID})
	if err != nil {
		return err
	}
	j.before.HostRegistered = len(siblings) > 0
	profile, err := j.tx.Profile(ctx, j.host.WorkspaceID, j.registration.Profile)
	switch {
	case govern.CodeOf(err) == govern.CodeNotFound:
		return nil
	case err != nil:
		return err
	case profile.Host.ID != j.host.ID:
		return govern.FieldErrorf(govern.CodeProfileTaken, "bot_profile.id",
			"%q belongs to the host %q for good; choose another id", profile.Name, profile.Host.Name)
	}
	if j.before.Document, err = j.tx.ProfileDocument(ctx, profile.ID); err != nil {
		return err
	}
	if j.before.Bindings, err = j.tx.Bindings(ctx, profile.ID); err != nil {
		return err
	}
	j.before.Waiting, err = j.tx.CountBacklog(ctx, profile.Scope())
	return err
}

func (j *importJob) credential(ctx context.Context, b govern.BindingRequest) (postgres.Credential, error) {
	if b.APIKeyEnv == "" {
		credential, err := j.tx.CredentialByID(ctx, b.CredentialID)
		if govern.CodeOf(err) == govern.CodeNotFound {
			err = govern.FieldErrorf(govern.CodeCredentialRefused, b.Field("credential_id"), "is not a credential of this host; add one first")
		}
		if err != nil {
			return credential, err
		}
		return credential, checkCredential(ctx, j.tx, j.host, b.Field("credential_id"), credential)
	}
	name := "NAME"
	if variableName.MatchString(b.APIKeyEnv) {
		name = b.APIKeyEnv
	}
	field := b.Field("api_key_env")
	switch value, listed := j.options.Env[b.APIKeyEnv]; {
	case j.options.Env == nil:
		return postgres.Credential{}, govern.FieldErrorf(govern.CodeCredentialRefused, field,
			"cannot be used over HTTP; POST the key to /api/host-credentials, and give its id as credential_id")
	case !listed:
		return postgres.Credential{}, govern.FieldErrorf(govern.CodeCredentialRefused, field,
			"names a variable that you have not listed; if its value is meant for this host, add --env %s", name)
	case strings.TrimSpace(value) == "":
		return postgres.Credential{}, govern.FieldErrorf(govern.CodeCredentialRefused, field, "names the variable %s, which is empty or not exported", name)
	default:
		return j.credentialFor(ctx, j.tx, j.host, field, value)
	}
}

func (j *importJob) apply(ctx context.Context, plan *govern.ImportPlan) error {
	if err := j.tx.StoreProfile(ctx, j.host, j.registration, j.bindings); err != nil {
		return fmt.Errorf("store the profile: %w", err)
	}
	if err := j.tx.UpdateHost(ctx, j.host); err != nil {
		return err
	}
	sink, oldSink := govern.FindBinding(j.bindings, govern.SinkBinding), govern.FindBinding(j.before.Bindings, govern.SinkBinding)
	if sink != nil && (oldSink == nil || *oldSink != *sink) {
		credential, err := j.tx.CredentialByID(ctx, sink.CredentialID)
		if err != nil {
			return err
		}
		if err := j.adoptSinkKey(ctx, j.tx, j.by, j.host, credential); err != nil {
			return err
		}
	}
	if plan.NeedsOverlap {
		if err := j.retireOldSinkKey(ctx, plan); err != nil {
			return err
		}
	}
	return j.tx.Audit(ctx, j.by.Did("registration.import", plan.Profile, "host %s: %s", plan.Host, strings.Join(plan.Changes, "; ")))
}

func (j *importJob) retireOldSinkKey(ctx context.Context, plan *govern.ImportPlan) error {
	old, err := j.tx.CredentialByID(ctx, govern.FindBinding(j.before.Bindings, govern.SinkBinding).CredentialID)
	if err != nil {
		return err
	}
	inUse, err := j.tx.SinkCredentials(ctx, j.host.ID)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(inUse, func(c postgres.Credential) bool { return c.ID == old.ID }) {
		return retireCallbackKey(ctx, j.tx, old, *j.options.Overlap)
	}
	if *j.options.Overlap == 0 {
		// Zero means that the key has leaked, and it must not seem dead while it lives.
		return govern.FieldErrorf(govern.CodeOverlapRequired, "overlap",
			"of 0 cannot end the old key, since another sink of this host uses it; run `govern host rotate-key` instead")
	}
	plan.Changes = append(plan.Changes, "the old key stays valid, since another sink of this host uses it")
	return nil
}
