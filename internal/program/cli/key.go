package cli

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/tonetify/govern/internal/govern"

	"github.com/google/uuid"
)

type keyCommand struct {
	Create keyCreate `cmd:"" help:"Create a key, and print it. It is shown only this once."`
	List   keyList   `cmd:"" help:"List the keys, without their secrets."`
	Rotate keyRotate `cmd:"" help:"Give a key a new secret, and print it. It stays the same key."`
	Revoke keyRevoke `cmd:"" help:"End a key, everywhere within two seconds."`
}

type keyCreate struct {
	Role      govern.Role     `required:"" help:"agent, host, viewer or admin."`
	Name      string          `help:"Who or what it is. Proposals, timelines and the audit log show it."`
	Email     string          `help:"The address of the person whose key it is."`
	ExpiresIn *time.Duration  `help:"When it ends, such as 720h. If left out, never." placeholder:"DURATION"`
	Tenant    *string         `help:"For any role but admin: the only host tenant whose records it has."`
	Host      *string         `help:"For a host key: its host. For a viewer: the only host that it sees."`
	Profile   *string         `help:"For an agent or a host key: the only profile that it has."`
	Tools     []string        `help:"For an agent: the host tools that it may call." placeholder:"NAME"`
	Writers   []govern.Writer `help:"For a host key: surface, host, or by default both." placeholder:"WRITER"`
}

func (keyCreate) Help() string {
	return "Examples:\n\n\tgovern key create --role agent --name refund-bot --profile operations_assistant --tenant acme\n" +
		"\tgovern key create --role viewer --name 'Mei Lin' --expires-in 2160h\n" +
		"\tgovern key create --role host --host example_host --writers surface"
}

func (c keyCreate) Run(s *session) error {
	request, err := govern.SentKeyRequest{
		Role: c.Role, Name: c.Name, Email: c.Email, Host: c.Host, Profile: c.Profile, HostTenant: c.Tenant,
		Writers: c.Writers, Tools: c.Tools, ExpiresIn: c.ExpiresIn,
	}.Request()
	if refusal, refused := errors.AsType[*govern.Error](err); refused {
		return govern.Invalid("--"+strings.ReplaceAll(refusal.Field, "_", "-"), "%s", strings.TrimPrefix(refusal.Detail, refusal.Field+" "))
	}
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	issued, err := a.Registry.CreateKey(s.ctx, operator, request)
	if err != nil {
		return err
	}
	return s.show(issued, func() {
		s.say("%s", issued.Token)
		s.remark("Created the %s key %s, %s. Store it now: it is not shown again.", issued.Role, issued.ID, issued.DescribeReach())
	})
}

type keyList struct{}

func (keyList) Help() string { return "Example:\n\n\tgovern key list" }

func (keyList) Run(s *session) error {
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	var keys []govern.Key
	for cursor := new(""); cursor != nil; {
		page, err := a.Registry.Keys(s.ctx, operator, govern.Paging{Limit: govern.MaxPageSize, Cursor: *cursor})
		if err != nil {
			return err
		}
		keys, cursor = append(keys, page.Data...), page.NextCursor
	}
	slices.Reverse(keys) // the newest last, next to the prompt
	return s.show(keys, func() {
		var rows [][]string
		for _, k := range keys {
			state := k.State(a.DB.Clock.ServerNow())
			if k.EndsAt != nil {
				state = strings.Replace(state, "live", "until", 1) + " " + stamp(k.EndsAt)
			}
			may := strings.Join(append(govern.Recast[string](k.Writers), k.Tools...), ",")
			rows = append(rows, []string{k.ID.String(), string(k.Role), k.Name, k.HostTenant, k.Host, k.Profile, may, stamp(&k.CreatedAt), state})
		}
		s.table([]string{"ID", "ROLE", "NAME", "TENANT", "HOST", "PROFILE", "WRITERS OR TOOLS", "CREATED", "STATE"}, rows,
			"No keys. Make one with `govern key create --role agent`.")
	})
}

type keyArgument struct {
	ID string `arg:"" help:"The key's id, from the list."`
}

func (c keyArgument) id() (uuid.UUID, error) {
	return govern.ParseID("key; give its id from `govern key list`, not the key itself", c.ID)
}

type keyRotate struct {
	keyArgument

	Overlap time.Duration `required:"" help:"How long the old secret still works, such as 24h; 0 if it has leaked." placeholder:"DURATION"`
}

func (keyRotate) Help() string {
	return "Example:\n\n\tgovern key rotate 01a2b7c4-5d10-7e3a-9c41-6f0d2b8e7a55 --overlap 24h"
}

func (c keyRotate) Run(s *session) error {
	id, err := c.id()
	if err != nil {
		return err
	}
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	issued, err := a.Registry.RotateKey(s.ctx, operator, id, c.Overlap)
	if err != nil {
		return err
	}
	return s.show(issued, func() {
		s.say("%s", issued.Token)
		s.remark("This is the new secret of the key %s. Store it now: it is not shown again. The old one ends within %s.", id, c.Overlap)
	})
}

type keyRevoke struct{ keyArgument }

func (keyRevoke) Help() string {
	return "Example:\n\n\tgovern key revoke 01a2b7c4-5d10-7e3a-9c41-6f0d2b8e7a55"
}

func (c keyRevoke) Run(s *session) error {
	id, err := c.id()
	if err != nil {
		return err
	}
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	if _, err := a.Registry.RevokeKey(s.ctx, operator, id); err != nil {
		return err
	}
	return s.show(struct {
		Revoked string `json:"revoked"`
	}{id.String()}, func() { s.say("Revoked the key %s.", id) })
}
