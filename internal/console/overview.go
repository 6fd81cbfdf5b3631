package console

import (
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/operations"
)

const hostsPerPage = 25

type overview struct {
	operations.Status
	Rows listing[hostRow]

	Troubled               int
	Backlog, Discrepancies int64
	BacklogCapped          bool

	Chart chart
	Hours []chartHour
}

type hostRow struct {
	operations.HostStatus
	Chart  chart
	Advice *operations.Advice
}

func showOverview(v *visit) error {
	if !v.may(govern.ReadHosts) { // this is the front door, so it leads on rather than refuse
		v.redirect(Path + "/proposals")
		return nil
	}
	status, err := v.Operations.Status(v.ctx, v.key)
	if err != nil {
		return err
	}
	activity, err := v.Operations.Activity(v.ctx, v.key)
	if err != nil {
		return err
	}
	page := overview{Status: status, Chart: chartOf(activity.Total), Hours: hoursOf(activity)}
	rows := make([]hostRow, len(status.Hosts))
	for i, host := range status.Hosts {
		rows[i].HostStatus = host
		page.Backlog += host.Backlog
		page.BacklogCapped = page.BacklogCapped || host.BacklogCapped
		page.Discrepancies += host.OpenDiscrepancies
		if host.Health.Troubled() {
			page.Troubled++
		}
	}
	if page.Rows, err = partOf(v, rows, hostsPerPage); err != nil {
		return err
	}
	for i := range page.Rows.Items {
		row := &page.Rows.Items[i]
		row.Chart, row.Advice = chartOf(activity.ByHost[row.Name]), row.HostStatus.Advice(v.key.Workspace)
	}
	return v.show("overview", "Overview", page)
}
