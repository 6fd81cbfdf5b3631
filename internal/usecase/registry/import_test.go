package registry_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/tonetify/govern/client"
	"github.com/tonetify/govern/examples"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/testkit/governtest"
	"github.com/tonetify/govern/internal/usecase/registry"
)

func TestImportKeepsTheHostsDataAsWritten(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	const data = `"id":"營運/助理 1","persona":"a\u0000","runtime_mode":"tool_agent_bot","model":{"z":9007199254740993,"a":1.10,"api_key":""}`
	const unbound = `"search":{"url":"","api_key_env":"UNSET"},"notes":{"version":[]},"streaming":true`

	plan := mustImport(env, `{"kind":"host_runtime_registration","contract_version":"v1","host":"shop",
		"bot_profile":{`+data+`,"rules":null,"knowledge":[],"host":"its own"},
		"demo":{"greeting":"你好"},"rules":["top"],"knowledge":["top"],"owner":"ops","capabilities":{`+unbound+`}}`, registry.ImportOptions{})

	if plan.Outcome != govern.ImportCreated || env.Count(`SELECT count(*) FROM bindings`) != 0 {
		t.Errorf("the profile is %s; want it created, with no binding", plan.Outcome)
	}
	wantText(t, shown(env, url.PathEscape("營運/助理 1")), data, `"rules":["top"],"knowledge":[]`, `"demo":{"greeting":"你好"}`,
		`"proposal_policy":{"expiry_writer":"either","expires_in":604800,"require_host_tenant":false,"kinds":null}`,
		`"capabilities":{`+unbound+`}`, `"registration":{"knowledge":["top"],"owner":"ops","bot_profile":{"host":"its own"}}`)
}

func TestImportEncryptsKeysAndDoesNothingElse(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	host := env.Host("shop", nil)

	profile := shown(env, "shop")
	if strings.Count(profile, `"credential_id"`) != 2 || strings.Contains(profile, "api_key_env") {
		t.Errorf("want a credential_id in place of each api_key_env: %s", profile)
	}
	for _, key := range []string{host.Key, env.AgentKey, env.AdminKey} {
		if strings.Contains(profile+env.Log(), key) || len(env.TablesHolding(key)) > 0 {
			t.Errorf("the key %.10s… is stored, shown or logged", key)
		}
	}
	made := env.Count(`SELECT (SELECT count(*) FROM proposals) + (SELECT count(*) FROM grants) + (SELECT count(*) FROM tool_calls)`)
	if made != 0 || len(host.Requests()) != 0 {
		t.Errorf("the import made %d records and %d requests", made, len(host.Requests()))
	}
}

func TestFilesSavedOnWindowsMeanTheSame(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	file := string(examples.Registration("https://shop.example"))
	options := registry.ImportOptions{Env: map[string]string{"HOST_TONETIFY_API_KEY": newKey()}}
	mustImport(env, file, options)
	before := configuration(env)

	crlf := strings.ReplaceAll(file, "\n", "\r\n")
	utf16 := func(order unicode.Endianness) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(crlf)
		env.Must(err)
		return encoded
	}
	for name, saved := range map[string]string{
		"the same": file, "CRLF": crlf, "UTF-8 with a mark": "\ufeff" + crlf,
		"UTF-16LE": utf16(unicode.LittleEndian), "UTF-16BE": utf16(unicode.BigEndian),
		"escaped": strings.ReplaceAll(file, "每", `\u6bcf`),
	} {
		if plan := mustImport(env, saved, options); plan.Outcome != govern.ImportUnchanged {
			t.Errorf("%s: %v", name, plan.Changes)
		}
	}
	if configuration(env) != before {
		t.Error("an unchanged import changed a row")
	}
	for _, mark := range []string{"", "\ufeff"} {
		big5 := mark + strings.ReplaceAll(file, "每", "\xa8\x43")
		wantText(t, wantRefusal(t, "Big5", tryImport(env, big5, options), govern.CodeInvalidJSON, ""), "UTF-8", "line 10")
	}
}

func TestImportRefusesABadEnvelopeAndStoresNothing(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t, "GOVERN_ALLOW_NETWORKS=")
	const (
		invalid, plaintext = govern.CodeInvalidRequest, govern.CodePlaintextKey
		leak               = "sk-live-do-not-print"
		id, policy         = `"id":"assistant"`, "bot_profile.proposal_policy."
		toolURL, toolKey   = "https://shop.example/advisor", `"version":"1","api_key_env":"KEY"`
		urlField           = "capabilities.advisor.url"
	)
	before := configuration(env)
	for _, c := range []struct {
		old, new string
		code     govern.Code
		field    string
	}{
		{`"host_runtime_registration"`, `"bot"`, invalid, "kind"},
		{`"kind":"host_runtime_registration",`, ``, invalid, "kind"},
		{`"host":`, `"contract_version":"v2","host":`, govern.CodeUnsupportedContractVersion, "contract_version"},
		{`"host":"shop",`, ``, invalid, "host"},
		{`"host":"shop"`, `"host":"shop "`, invalid, "host"},
		{`"host":"shop"`, `"host":"shop","host":"bank"`, govern.CodeInvalidJSON, ""},
		{id, ``, invalid, "bot_profile.id"},
		{id, `"id":7.5`, invalid, "bot_profile.id"},
		{`{` + id + `}`, `[1]`, invalid, "bot_profile"},
		{id, id + `,"proposal_policy":{"expire_in":1}`, invalid, policy + "expire_in"},
		{id, id + `,"proposal_policy":{"expires_in":0}`, invalid, policy + "expires_in"},
		{id, id + `,"proposal_policy":{"expiry_writer":"surface"}`, invalid, policy + "expiry_writer"},
		{id, id + `,"proposal_policy":{"kinds":[]}`, invalid, policy + "kinds"},

		{toolKey, `"version":"1"`, invalid, "capabilities.advisor"},
		{toolKey, toolKey + `,"credential_id":"c"`, invalid, "capabilities.advisor"},
		{toolKey, `"credential_id":"` + leak + `"`, govern.CodeCredentialRefused, "capabilities.advisor.credential_id"},
		{toolKey, `"credential_id":"01a2b7c0-11aa-7c02-8d15-3be07f4a9c10"`, govern.CodeCredentialRefused, "capabilities.advisor.credential_id"},
		{toolKey, `"api_key_env":"` + leak + `"`, govern.CodeCredentialRefused, "capabilities.advisor.api_key_env"},

		{toolKey, `"api_key":"` + leak + `"`, plaintext, "capabilities.advisor.api_key"},
		{id, id + `,"model":{"apiKey":"` + leak + `"}`, plaintext, "bot_profile.model.apiKey"},
		{id, id + `,"a":[1,{"API-KEY":"` + leak + `"}]`, plaintext, "bot_profile.a.1.API-KEY"},
		{id, id + `,"api\u005fkey":["","` + leak + `"]`, plaintext, "bot_profile.api_key.1"},
		{id, id + `,"db":"postgres://me:` + leak + `@db/x"`, plaintext, "bot_profile.db"},
		{toolURL, "https://" + leak + "@shop.example/", plaintext, urlField},

		{toolURL, "/advisor", invalid, urlField},
		{toolURL, "ftp://shop.example/", invalid, urlField},
		{toolURL, "https://me:" + leak + "/x@shop.example/", invalid, urlField},
		{toolURL, toolURL + `#\u0000`, invalid, urlField},
		{toolURL, toolURL + " ", invalid, urlField},
		{toolURL, "https://shop.example:80443/", invalid, urlField},
		{toolURL, "http://shop.example/", govern.CodeAddressRefused, urlField},
		{toolURL, "https://localhost/", govern.CodeAddressRefused, urlField},
		{toolURL, "https://127.0.0.1/", govern.CodeAddressRefused, urlField},
		{toolURL, "https://[::1]/", govern.CodeAddressRefused, urlField},
		{toolURL, "https://[::ffff:127.0.0.1]/", govern.CodeAddressRefused, urlField},
	} {
		detail := wantRefusal(t, c.new, tryImport(env, strings.Replace(shop, c.old, c.new, 1), withKey(newKey(), "")), c.code, c.field)
		if strings.Contains(detail, leak) {
			t.Errorf("%s: the refusal quotes the secret: %s", c.new, detail)
		}
		if c.code == govern.CodeAddressRefused {
			wantText(t, detail, "GOVERN_ALLOW_NETWORKS")
		}
	}
	if configuration(env) != before {
		t.Error("a refused import changed a row")
	}
}

func TestImportReadsOnlyTheVariablesThatTheOperatorLists(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	run := func(file, key string) governtest.Output {
		return env.CLIWith(file, []string{"KEY=" + key}, "import", "-", "--env", "KEY")
	}
	for _, c := range []struct{ file, key, want string }{
		{strings.ReplaceAll(shop, `"KEY"`, `"DATABASE_URL"`), newKey(), "--env DATABASE_URL"},
		{shop, "", "KEY, which is empty"},
		{shop, " fifteen-letters\n", "16 to"},
		{shop, "sixteen-letters-\nand a second line", "one line"},
	} {
		if out := run(c.file, c.key); out.Code == 0 || !strings.Contains(out.Stderr, c.want) {
			t.Errorf("with the key %q: exit %d, %s; want %q", c.key, out.Code, out.Stderr, c.want)
		}
	}
	if out := run(shop, "sixteen-letters-"); out.Code != 0 {
		t.Errorf("with a sound key: %s", out.Stderr)
	}
}

func TestKeyFromAFileThatEndsInANewlineWorks(t *testing.T) {
	t.Parallel()
	env := governtest.New(t)
	host := env.Host("shop", nil)
	fromVariable, fromInput := newKey(), newKey()
	added := env.CLIWith("\ufeff"+fromInput+"\r\n", nil, "credential", "add", "--host", "shop")

	for key, source := range map[string]string{
		fromVariable: `"api_key_env":"KEY"`,
		fromInput:    `"credential_id":"` + strings.TrimSpace(added.Stdout) + `"`,
	} {
		mustImport(env, strings.ReplaceAll(host.Registration("null"), `"api_key_env":"HOST_KEY"`, source), withKey(fromVariable+"\n", "shop", 0))
		id := host.Propose()
		env.WaitForStatus(id, client.StatusDelivered)
		if sent := host.Requests(); sent[len(sent)-1].Header.Get("Authorization") != "Bearer "+key {
			t.Errorf("%s: the sink got another key", source)
		}
		host.Key = key
		host.Report(id, "accepted").Want(http.StatusOK)
	}
}

func TestChangingAnExistingHostNeedsItsName(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	key := newKey()
	mustImport(env, shop, withKey(key, ""))
	env.Post(env.AgentKey, "/api/action-proposals", `{"bot_profile_id":"assistant","kind":"k","idempotency_key":"k","display":{"title":"t"}}`).Want(http.StatusCreated)
	before := configuration(env)

	for change, file := range map[string]string{
		"add the profile second": envelope("shop", `"id":"second"`, ""),
		"remove advisor":         envelope("shop", `"id":"assistant"`, sink),
		"change the version of":  strings.Replace(shop, `"1"`, `"2"`, 1),
		"bind other":             strings.Replace(shop, `"advisor"`, `"other"`, 1),

		"to https://new.example/sink?…; replace the profile's data. 1 deliveries wait": strings.Replace(shop, "shop.example/sink", "new.example/sink?token=t", 1),
	} {
		wantText(t, wantRefusal(t, change, tryImport(env, file, withKey(key, "")), govern.CodeConfirmationRequired, "host"), change, "--host shop")
		wantRefusal(t, change, tryImport(env, file, withKey(key, "bank")), govern.CodeConfirmationRequired, "host")

		dryRun := withKey(key, "")
		dryRun.DryRun = true
		plan := mustImport(env, file, dryRun)
		wantText(t, fmt.Sprintf("%s. %d deliveries wait, %t", strings.Join(plan.Changes, "; "), plan.Waiting, plan.NeedsHost), change, "true")
	}
	wantRefusal(t, "another host's profile", tryImport(env, envelope("bank", `"id":"assistant"`, ""), withKey(key, "bank")), govern.CodeProfileTaken, "bot_profile.id")
	if configuration(env) != before {
		t.Error("a refusal or a dry run changed a row")
	}
}

func TestImportReplacesTheProfileWhole(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	key := newKey()
	mustImport(env, envelope("shop", `"id":"assistant","persona":"old"`, sink+","+tool), withKey(key, ""))

	plan := mustImport(env, shop, withKey(key, ""))
	if profile := shown(env, "assistant"); plan.Outcome != govern.ImportReplaced || strings.Contains(profile, "persona") {
		t.Errorf("%s, leaving %s", plan.Outcome, profile)
	}
	mustImport(env, envelope("shop", `"id":"assistant"`, ""), withKey(key, "shop"))
	wantText(t, shown(env, "assistant"), `"capabilities":{}`)
	wantLifetimes(env, "with its sink removed", []string{key}, "for good")
}

func TestWaitingDeliveriesFollowANewURLAndKey(t *testing.T) {
	t.Parallel()
	env := governtest.New(t, "GOVERN_RETRY_BASE=1h")
	old, next := env.Host("shop", governtest.Answering(http.StatusUnauthorized)), env.Host("spare", nil)
	id := old.Propose()
	governtest.Eventually(t, "a failed attempt", func() bool { return env.Proposal(id).Delivery.Attempts > 0 })

	key := newKey()
	mustImport(env, strings.NewReplacer(old.URL, next.URL, "HOST_KEY", "KEY").Replace(old.Registration("null")), withKey(key, "shop", 0))

	env.WaitForStatus(id, client.StatusDelivered)
	if sent := next.Requests(); len(sent) != 1 || sent[0].Header.Get("Authorization") != "Bearer "+key {
		t.Errorf("the new sink got %d requests, want one with the new key", len(sent))
	}
}

func TestConcurrentImportsCreateOnce(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	options := withKey(newKey(), "")
	var importers sync.WaitGroup
	for range 8 {
		importers.Go(func() {
			if err := tryImport(env, shop, options); err != nil {
				t.Error(err)
			}
		})
	}
	importers.Wait()
	if n := env.Count(`SELECT count(*) FROM audit_log WHERE action = 'registration.import'`); n != 1 {
		t.Errorf("%d imports changed something, want 1", n)
	}
}

func TestRegistrationOverHTTP(t *testing.T) {
	t.Parallel()
	env := governtest.NewWithoutWorker(t)
	register := func(query, file string) governtest.Response {
		return env.Post(env.AdminKey, "/api/host-runtime-registrations"+query, file)
	}
	using := func(key string) string {
		added := env.Post(env.AdminKey, "/api/host-credentials", `{"host":"shop","api_key":"`+key+`"}`).Want(http.StatusCreated)
		return strings.ReplaceAll(shop, `"api_key_env":"KEY"`, `"credential_id":"`+governtest.Decode[struct{ ID string }](added).ID+`"`)
	}
	keys := []string{newKey(), newKey()}

	// PATH is set in this process, and is long enough to pass for a key.
	wantText(t, register("", strings.ReplaceAll(shop, `"KEY"`, `"PATH"`)).WantProblem(422, "credential_refused").Detail, "/api/host-credentials")
	env.Post(env.AdminKey, "/api/host-credentials", `{"host":"shop","api_key":"short"}`).WantProblem(422, "credential_refused")
	first := using(keys[0])
	wantText(t, register("?dry_run=true", first).Want(http.StatusOK).Body, `"outcome":"created"`, `"dry_run":true`)
	wantLifetimes(env, "before any sink uses them", keys, "ended", "ended")
	wantText(t, register("", first).Want(http.StatusCreated).Body, `"outcome":"created"`)
	wantText(t, register("", using(keys[0])).Want(http.StatusOK).Body, `"outcome":"unchanged"`)
	wantText(t, register("?host=&overlap=&dry_run=", first).Want(http.StatusOK).Body, `"dry_run":false`)

	second := using(keys[1])
	register("", second).WantProblem(http.StatusConflict, "confirmation_required")
	register("?host=shop", second).WantProblem(http.StatusConflict, "overlap_required")
	for _, query := range []string{"overlap=24", "overlap=-1h", "dry_run", "dry_run=maybe", "dryrun=true"} {
		name, _, _ := strings.Cut(query, "=")
		wantText(t, register("?host=shop&"+query, second).WantProblem(422, "invalid_request").Field, name)
	}
	wantText(t, register("?host=shop&overlap=24h", second).Want(http.StatusOK).Body, `"outcome":"replaced"`)
	wantLifetimes(env, "after the replacement", keys, "24h", "for good")
}
