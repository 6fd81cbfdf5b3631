package status

import (
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/hostcall"
)

// Advice is what to do about a troubled host.
type Advice struct{ Text, Command string }

// Advice returns nil for a host that is well.
func (host Host) Advice(workspace string) *Advice {
	command := "govern "
	if workspace != govern.DefaultWorkspace {
		command += "--workspace=" + shellWord(workspace) + " "
	}
	name := shellWord(host.Name)
	switch {
	case host.Health == HealthDown:
		return &Advice{
			"Govern keeps probing, and sends the whole backlog once the host answers. If it has moved, import its new address:",
			command + "import FILE --env NAME --host=" + name,
		}
	case host.Health == HealthFailing && refusedKey(host.LastError):
		return &Advice{
			"The host refuses Govern's key. Put the one that it expects in NEW_KEY, and the backlog goes out at once:",
			command + "host rotate-key --env NEW_KEY --overlap 24h -- " + name,
		}
	case host.Health == HealthFailing && slices.ContainsFunc(host.Troubles, func(t Trouble) bool { return t.Held }):
		return &Advice{
			"Govern holds and probes only what fails, and sends it all once a probe gets through. See what waits:",
			command + "proposals list --status proposed --host=" + name,
		}
	case host.Health == HealthFailing:
		return &Advice{
			"Each waiting proposal shows the host's reply. Once the host is mended, retry them without delay:",
			command + "redeliver --host=" + name,
		}
	case host.Health == HealthBehind:
		return &Advice{"The workers are too few or held up, or the host is slow. Check the installation:", command + "doctor"}
	case host.Health == HealthAttention:
		return &Advice{"Deliveries are well. Compare each discrepancy with the host's records, and resolve it:", command + "discrepancies list"}
	}
	return nil
}

func refusedKey(lastError string) bool {
	return lastError == hostcall.Reply{StatusCode: http.StatusUnauthorized}.Problem() ||
		lastError == hostcall.Reply{StatusCode: http.StatusForbidden}.Problem()
}

var plainWord = regexp.MustCompile(`^[\w.-]+$`)

// shellWord quotes a name. A host chooses its own, and an operator will paste the command into a shell.
func shellWord(name string) string {
	if plainWord.MatchString(name) {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}
