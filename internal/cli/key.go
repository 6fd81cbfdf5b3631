package cli

import (
	"strings"

	"github.com/tonetify/govern/internal/govern"
)

type keyCommand struct {
	Create keyCreate `cmd:"" help:"Create a key, and print it. It is shown only this once."`
	List   keyList   `cmd:"" help:"List the keys, without their secrets."`
	Revoke keyRevoke `cmd:"" help:"End a key, everywhere within two seconds."`
}

type keyCreate struct {
	Role    govern.Role     `required:"" help:"agent, host or admin."`
	Name    string          `help:"A label for the list."`
	Profile *string         `help:"For an agent: the only profile that it may use."`
	Tools   []string        `help:"For an agent: the host tools that it may call." placeholder:"NAME"`
	Host    string          `help:"For a host key: its host."`
	Writers []govern.Writer `help:"For a host key: surface, host, or by default both." placeholder:"WRITER"`
}

func (keyCreate) Help() string {
	return "Examples:\n\n\tgovern key create --role agent --profile operations_assistant --tools event_advisor\n" +
		"\tgovern key create --role host --host example_host --writers surface"
}

func (c keyCreate) Run(s *session) error {
	request := govern.KeyRequest{Name: c.Name, Role: c.Role, Host: c.Host, Writers: c.Writers, Tools: c.Tools}
	// An unset shell variable must not turn a narrow key into a wide one.
	if c.Writers != nil && len(c.Writers) == 0 {
		return govern.Invalid("--writers", "must not be empty")
	}
	if c.Profile != nil {
		if request.Profile = *c.Profile; request.Profile == "" {
			return govern.Invalid("--profile", "must not be empty")
		}
	}
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	key, token, err := a.Registry.CreateKey(s.ctx, operator, request)
	if err != nil {
		return err
	}
	return s.show(struct {
		govern.Key
		Token string `json:"key"`
	}{key, token}, func() {
		s.say("%s", token)
		s.remark("Created the %s key %s. Store it now: it is not shown again.", key.Role, key.ID)
	})
}

type keyList struct{}

func (keyList) Help() string { return "Example:\n\n\tgovern key list" }

func (keyList) Run(s *session) error {
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	keys, err := a.Registry.Keys(s.ctx, operator)
	if err != nil {
		return err
	}
	return s.show(keys, func() {
		var rows [][]string
		for _, k := range keys {
			state := "live"
			if !k.Live(a.DB.Clock.Now()) {
				state = "revoked " + stamp(k.EndsAt)
			} else if k.EndsAt != nil {
				state = "until " + stamp(k.EndsAt)
			}
			may := strings.Join(append(govern.Recast[string](k.Writers), k.Tools...), ",")
			rows = append(rows, []string{k.ID.String(), string(k.Role), k.Name, k.Host, k.Profile, may, stamp(&k.CreatedAt), state})
		}
		s.table([]string{"ID", "ROLE", "NAME", "HOST", "PROFILE", "WRITERS OR TOOLS", "CREATED", "STATE"}, rows,
			"No keys. Make one with `govern key create --role agent`.")
	})
}

type keyRevoke struct {
	ID string `arg:"" help:"The key's id, from the list."`
}

func (keyRevoke) Help() string {
	return "Example:\n\n\tgovern key revoke 01a2b7c4-5d10-7e3a-9c41-6f0d2b8e7a55"
}

func (c keyRevoke) Run(s *session) error {
	id, err := govern.ParseID("key; give its id from `govern key list`, not the key itself", c.ID)
	if err != nil {
		return err
	}
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	if err := a.Registry.RevokeKey(s.ctx, operator, id); err != nil {
		return err
	}
	return s.show(struct {
		Revoked string `json:"revoked"`
	}{id.String()}, func() { s.say("Revoked the key %s.", id) })
}
