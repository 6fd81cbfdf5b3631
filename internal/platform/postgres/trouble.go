package postgres

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5/pgconn"
)

// Trouble says why the database cannot be used, and how to fix that. Its text
// has no address or user name, so it is safe to show to anyone.
type Trouble struct { //nolint:errname // it is an explanation first, which some functions also return as their error
	Reason  string
	Mend    string
	Passing bool // it may end with no change to Govern's settings, so it is worth waiting
}

func (t *Trouble) Error() string { return t.Reason + "; " + t.Mend }

// ErrSchemaBehind means that this program needs migrations which have not run.
var ErrSchemaBehind = &Trouble{Reason: "the database's schema is behind this program", Mend: "run `govern migrate`"}

const seeServerLog = "read PostgreSQL's log, and check its load, its disk and the network"

// The troubles that Govern finds for itself.
var (
	errTransactionPooler = &Trouble{
		Reason: "the connection goes through a pooler in transaction or statement mode, and Govern needs sessions of its own",
		Mend:   "use the database's direct URL, or the pooler's session-mode URL",
	}
	errStandby = &Trouble{
		Reason: "the database is a standby, which takes no writes",
		Mend:   "promote it, or name the primary in DATABASE_URL", Passing: true,
	}
	errReadOnly = &Trouble{
		Reason: "the database is read-only",
		Mend:   "turn default_transaction_read_only off, or name the primary in DATABASE_URL", Passing: true,
	}
	errStandbySilent = &Trouble{
		Reason: "the database's synchronous standby has not confirmed a commit",
		Mend:   "bring the standby back, or take it out of synchronous_standby_names", Passing: true,
	}
)

// The troubles that the server or the network reports.
var (
	errDiskFull = &Trouble{Reason: "the database's disk is full", Mend: "free or add space; GOVERN_RETENTION limits growth", Passing: true}
	errNoSlots  = &Trouble{
		Reason: "the database has reached its limit on connections",
		Mend:   "raise that limit, or lower GOVERN_DATABASE_CONNECTIONS: a process works with 5", Passing: true,
	}
	errStarting    = &Trouble{Reason: "the database is starting or stopping", Mend: "wait for it", Passing: true}
	errRefusing    = &Trouble{Reason: "the database refuses connections", Mend: "start PostgreSQL, or correct the host and port in DATABASE_URL", Passing: true}
	errUnresolved  = &Trouble{Reason: "the database's name cannot be resolved", Mend: "correct the host in DATABASE_URL, or its DNS record", Passing: true}
	errUnreachable = &Trouble{Reason: "the database cannot be reached", Mend: "check that PostgreSQL runs, and the network to it", Passing: true}
	errSilent      = &Trouble{Reason: "the database did not answer in time", Mend: seeServerLog, Passing: true}
	errBusy        = &Trouble{Reason: "the database is busy", Mend: seeServerLog, Passing: true}

	errLogin      = &Trouble{Reason: "the database refuses this login", Mend: "correct the user and password in DATABASE_URL, or the server's pg_hba.conf"}
	errNoDatabase = &Trouble{Reason: "the database does not exist", Mend: "create it, or correct its name in DATABASE_URL"}
	errPrivilege  = &Trouble{Reason: "the role lacks a privilege", Mend: "connect as the role that owns Govern's schema"}
	errParameter  = &Trouble{Reason: "DATABASE_URL has a parameter that neither Govern nor the server knows", Mend: "remove or correct it"}
	errTLS        = &Trouble{
		Reason: "the TLS handshake with the database failed",
		Mend:   "use the host that its certificate names, and give its CA as sslrootcert and any client certificate as sslcert",
	}
)

// The SQLSTATE codes that Govern tells apart.
const (
	undefinedTable          = "42P01"
	undefinedColumn         = "42703"
	undefinedObject         = "42704"
	lockNotAvailable        = "55P03"
	configuredLimitExceeded = "53400"
	protocolViolation       = "08P01"
)

var troubleByState = map[string]*Trouble{
	"25006": errReadOnly, "53100": errDiskFull, "53300": errNoSlots, "57P01": errStarting, "57P03": errStarting,
	"28000": errLogin, "28P01": errLogin, "3D000": errNoDatabase, "42501": errPrivilege,
}

// PgBouncer gives all its refusals one code, so only their words tell them apart.
var troubleByPoolerWords = map[string]*Trouble{
	"authentication failed": errLogin, "no such user": errLogin, "no such database": errNoDatabase,
	"unsupported startup parameter": errParameter, "no more connections": errNoSlots,
}

// busyClasses are the SQLSTATE classes that say nothing against the request:
// connection, timed-out transaction, deadlock, resources, lock, shutdown, I/O.
var busyClasses = []string{"08", "25", "40", "53", "55", "57", "58"}

// TroubleOf says what an error means for the database as a whole. It is nil for any other error.
func TroubleOf(err error) *Trouble {
	_, connecting := errors.AsType[*pgconn.ConnectError](err)
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	trouble, known := errors.AsType[*Trouble](err)
	switch {
	case refused:
		return troubleOfRefusal(refusal, connecting)
	case known:
		return trouble
	}
	return troubleOfNetwork(err)
}

func troubleOfRefusal(refusal *pgconn.PgError, connecting bool) *Trouble {
	for words, trouble := range troubleByPoolerWords {
		if refusal.Code == protocolViolation && strings.Contains(strings.ToLower(refusal.Message), words) {
			return trouble
		}
	}
	switch {
	case troubleByState[refusal.Code] != nil:
		return troubleByState[refusal.Code]
	case connecting && refusal.Code == undefinedObject:
		return errParameter
	case slices.Contains(busyClasses, refusal.Code[:2]):
		return errBusy
	}
	return nil
}

func troubleOfNetwork(err error) *Trouble {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, misnamed := errors.AsType[x509.HostnameError](err)
	_, unknownCA := errors.AsType[x509.UnknownAuthorityError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	operation, isOperation := errors.AsType[*net.OpError](err)
	network, isNetwork := errors.AsType[net.Error](err)
	switch {
	case isOperation && operation.Op == "listen":
		return nil
	case untrusted, misnamed, unknownCA, isOperation && operation.Op == "remote error":
		return errTLS
	case unresolved:
		return errUnresolved
	case errors.Is(err, syscall.ECONNREFUSED):
		return errRefusing
	case isNetwork && network.Timeout(), errors.Is(err, context.Canceled):
		return errSilent
	case isOperation, pgconn.SafeToRetry(err), errors.Is(err, pgconn.ErrConnClosed), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return errUnreachable
	}
	return nil
}

func sqlState(err error) string {
	if refusal, refused := errors.AsType[*pgconn.PgError](err); refused {
		return refusal.Code
	}
	return ""
}
