package cli

import (
	"github.com/tonetify/govern/internal/govern"
)

type hostList struct{}

func (hostList) Help() string { return "Example:\n\n\tgovern host list" }

type listedHost struct {
	govern.Host
	Profiles []listedProfile `json:"profiles"`
}

type listedProfile struct {
	ID       string           `json:"bot_profile_id"`
	Policy   govern.Policy    `json:"proposal_policy"`
	Bindings []govern.Binding `json:"bindings"`
}

func (hostList) Run(s *session) error {
	a, operator, err := s.open()
	if err != nil {
		return err
	}
	profiles, err := a.Registry.Profiles(s.ctx, operator)
	if err != nil {
		return err
	}
	var hosts []*listedHost
	for _, profile := range profiles { // in order of host
		bindings, err := a.Registry.Bindings(s.ctx, operator, profile)
		if err != nil {
			return err
		}
		if len(hosts) == 0 || hosts[len(hosts)-1].ID != profile.Host.ID {
			hosts = append(hosts, &listedHost{Host: profile.Host})
		}
		host := hosts[len(hosts)-1]
		host.Profiles = append(host.Profiles, listedProfile{profile.Name, profile.Policy, bindings})
	}
	return s.show(hosts, func() {
		s.table([]string{"HOST", "PROFILE", "BINDING", "VERSION", "URL", "NEW PROPOSALS"}, bindingRows(hosts), "No hosts. Register one with `govern import`.")
	})
}

func bindingRows(hosts []*listedHost) (rows [][]string) {
	for _, host := range hosts {
		for _, profile := range host.Profiles {
			bindings := profile.Bindings
			if len(bindings) == 0 {
				bindings = []govern.Binding{{}} // the profile still gets its line
			}
			for _, b := range bindings {
				rows = append(rows, []string{host.Name, profile.ID, b.Name, b.Version, b.URL, permitRule(host.Host)})
			}
		}
	}
	return rows
}
