package console

import (
	"slices"

	"github.com/tonetify/govern/internal/govern"
)

const (
	profilesPerPage = 20
	bindingsInList  = 8 // a profile may have a thousand, and shows them all only when it is asked for by name
)

type profileList struct {
	listing[profileCard]
	Narrowed bool
}

type profileCard struct {
	govern.Profile
	Sink      *govern.Binding
	Tools     []govern.Binding
	MoreTools int
}

func listProfiles(v *visit) error {
	profiles, err := v.Registry.Profiles(v.ctx, v.key)
	if err != nil {
		return err
	}
	host, name := v.param("host"), v.param("bot_profile_id")
	var cards []profileCard
	for _, profile := range profiles {
		if (host == "" || host == profile.Host.Name) && (name == "" || name == profile.Name) {
			cards = append(cards, profileCard{Profile: profile})
		}
	}
	list := profileList{Narrowed: host != "" || name != ""}
	if list.listing, err = partOf(v, cards, profilesPerPage); err != nil {
		return err
	}
	for i := range list.Items {
		card := &list.Items[i]
		if card.Tools, err = v.Registry.Bindings(v.ctx, v.key, card.Profile); err != nil {
			return err
		}
		if at := slices.IndexFunc(card.Tools, func(b govern.Binding) bool { return b.Name == govern.SinkBinding }); at >= 0 {
			card.Sink = new(card.Tools[at])
			card.Tools = slices.Delete(card.Tools, at, at+1)
		}
		if name == "" && len(card.Tools) > bindingsInList {
			card.Tools, card.MoreTools = card.Tools[:bindingsInList], len(card.Tools)-bindingsInList
		}
	}
	return v.show("profiles", "Profiles", list)
}
