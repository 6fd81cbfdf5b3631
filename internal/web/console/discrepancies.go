package console

import (
	"golang.org/x/sync/errgroup"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/strictjson"
)

// inboxItem is a discrepancy, with enough of its proposal to tell it from the others.
type inboxItem struct {
	*govern.Discrepancy
	Status      govern.Status
	Title, Host string
}

func listDiscrepancies(v *visit) error {
	open, err := v.Proposals.Discrepancies(v.ctx, v.key, v.paging())
	if err != nil {
		return err
	}
	items := make([]inboxItem, len(open.Data))
	var reads errgroup.Group // reads made together share a query
	for i, discrepancy := range open.Data {
		reads.Go(func() (err error) {
			items[i], err = v.inboxItem(discrepancy)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	return v.show("discrepancies", "Discrepancies", listingOf(v, govern.Page[inboxItem]{Data: items, NextCursor: open.NextCursor}))
}

func (v *visit) inboxItem(discrepancy *govern.Discrepancy) (inboxItem, error) {
	proposal, err := v.Proposals.Get(v.ctx, v.key, discrepancy.ProposalID)
	item := inboxItem{Discrepancy: discrepancy, Status: proposal.Status, Title: proposal.Kind}
	if err != nil || proposal.Body == nil { // large content is not worth loading for a title
		return item, err
	}
	message, err := proposal.Message()
	if err != nil {
		return item, err
	}
	var display strictjson.Object
	err = strictjson.Unmarshal(message.Display, &display)
	item.Title, item.Host = titleOf(display, proposal.Kind), message.Host
	return item, err
}
