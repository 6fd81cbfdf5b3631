package govern

import (
	"cmp"
	"slices"
	"strings"

	"github.com/google/uuid"
)

// Right is something that a key may be allowed to do. Its value completes the sentence "this key may not …".
type Right string

// The rights.
const (
	Propose         Right = "propose"
	CallTools       Right = "call tools"
	Withdraw        Right = "withdraw"
	ReportFacts     Right = "report facts"
	Execute         Right = "execute"
	ReadProposals   Right = "read proposals"
	ReadProfile     Right = "read a profile"
	UseConsole      Right = "use the console"
	ReadToolCalls   Right = "read tool calls"
	ReadHosts       Right = "read hosts"
	ReadGrants      Right = "read grants"
	ReadAuditLog    Right = "read the audit log"
	RepairProposals Right = "repair proposals"
	ManageGrants    Right = "manage grants"
	ManageHosts     Right = "manage hosts"
	ManageKeys      Right = "manage keys"
	MakeAdminKeys   Right = "make an admin's secret"
	ManageGovern    Right = "manage the installation"
)

// breadth is how wide a key's reach must be for it to have a right. Even then,
// the key sees only records within its reach.
type breadth int

const (
	anyReach       breadth = iota
	allTenants             // the right exposes data of several tenants
	wholeWorkspace         // the right exposes or changes data of several hosts
	databaseItself         // no key has the right; only the CLI, which connects to the database directly
)

// authority says who may do what. Every use-case calls Key.May first, so the
// API, the console and the CLI need no rules of their own.
var authority = map[Right]struct {
	roles []Role
	needs breadth
}{
	Propose:         {[]Role{RoleAgent}, anyReach},
	CallTools:       {[]Role{RoleAgent}, anyReach},
	Withdraw:        {[]Role{RoleAgent, RoleAdmin}, anyReach},
	ReportFacts:     {[]Role{RoleHost}, anyReach},
	Execute:         {[]Role{RoleHost}, anyReach},
	ReadProposals:   {[]Role{RoleAgent, RoleHost, RoleViewer, RoleAdmin}, anyReach},
	ReadProfile:     {[]Role{RoleAgent, RoleViewer, RoleAdmin}, anyReach},
	UseConsole:      {[]Role{RoleViewer, RoleAdmin}, anyReach},
	ReadToolCalls:   {[]Role{RoleViewer, RoleAdmin}, anyReach},
	ReadHosts:       {[]Role{RoleViewer, RoleAdmin}, allTenants},
	ReadGrants:      {[]Role{RoleViewer, RoleAdmin}, allTenants},
	ReadAuditLog:    {[]Role{RoleViewer, RoleAdmin}, wholeWorkspace},
	RepairProposals: {[]Role{RoleAdmin}, wholeWorkspace},
	ManageGrants:    {[]Role{RoleAdmin}, wholeWorkspace},
	ManageHosts:     {[]Role{RoleAdmin}, wholeWorkspace},
	ManageKeys:      {[]Role{RoleAdmin}, wholeWorkspace},
	MakeAdminKeys:   {[]Role{RoleAdmin}, databaseItself},
	ManageGovern:    {[]Role{RoleAdmin}, databaseItself},
}

// Roles returns the roles that can have the right.
func (r Right) Roles() []Role { return slices.Clone(authority[r].roles) }

// May refuses a right that the key does not have.
func (k Key) May(right Right) error {
	rule := authority[right]
	switch {
	case !slices.Contains(rule.roles, k.Role):
		code := CodeForbidden
		if slices.Equal(rule.roles, []Role{RoleHost}) {
			code = CodeWriterNotAllowed // no other role holds a writer
		}
		return Errorf(code, "this needs a key with the role %s; this key's is %s", strings.Join(Recast[string](rule.roles), " or "), k.Role)
	case rule.needs >= allTenants && k.Reach.HostTenant != "":
		return Errorf(CodeForbidden, "this key is for one host tenant, so it may not %s: that spans tenants", right)
	case rule.needs >= wholeWorkspace && k.Reach.HostID != 0:
		return Errorf(CodeForbidden, "this key is for one host, so it may not %s: that spans hosts", right)
	case rule.needs >= databaseItself && k.ID != uuid.Nil:
		return Errorf(CodeForbidden, "no key may %s; use the govern command", right)
	}
	return nil
}

// MayWriteAs refuses a writer that the key does not hold.
func (k Key) MayWriteAs(writer Writer) error {
	if !slices.Contains(k.Writers, writer) {
		return Errorf(CodeWriterNotAllowed, "this key does not hold the writer %s", writer)
	}
	return nil
}

// MayExecute refuses a key that may not ask for permits, redeem them and send receipts.
func (k Key) MayExecute() error { return cmp.Or(k.May(Execute), k.MayWriteAs(WriterHost)) }

// MayReport refuses a fact that is not this key's to write.
func (k Key) MayReport(fact Event) error {
	if err := k.May(ReportFacts); err != nil {
		return err
	}
	switch writer, reportable := reportedBy[fact.Status]; {
	case fact.Status == StatusFailed:
		return Errorf(CodeWriterNotAllowed,
			"failed means that Govern could not deliver; to report a failed execution, POST to /api/action-proposals/{id}/receipts")
	case !reportable:
		return Errorf(CodeWriterNotAllowed, "only Govern writes %s", fact.Status)
	case fact.Writer != writer:
		return Errorf(CodeWriterNotAllowed, "a host reports %s with the writer %s, not %s", fact.Status, writer, fact.Writer)
	}
	return k.MayWriteAs(fact.Writer)
}

// MayActFor refuses a host tenant other than the key's own, if it has one.
func (k Key) MayActFor(hostTenant string) error {
	if own := k.Reach.HostTenant; own != "" && own != hostTenant {
		return FieldErrorf(CodeTenantMismatch, tenantField, "is not this key's host tenant, %q; leave it out", own)
	}
	return nil
}
