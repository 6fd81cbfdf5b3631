package console

import (
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/usecase/status"
)

const hostsPerPage = 25

type overview struct {
	status.Report
	Rows listing[hostRow]

	Troubled               int
	Backlog, Discrepancies int64
	BacklogCapped          bool

	Chart chart
	Hours []chartHour
}

type hostRow struct {
	status.Host
	Chart  chart
	Advice *status.Advice
}

func showOverview(v *visit) error {
	if !v.may(govern.ReadHosts) { // this is the front door, so it leads on rather than refuse
		v.redirect(Path + "/proposals")
		return nil
	}
	report, err := v.Status.Report(v.ctx, v.key)
	if err != nil {
		return err
	}
	activity, err := v.Status.Activity(v.ctx, v.key)
	if err != nil {
		return err
	}
	page := overview{Report: report, Chart: chartOf(activity.Total), Hours: hoursOf(activity)}
	rows := make([]hostRow, len(report.Hosts))
	for i, host := range report.Hosts {
		rows[i].Host = host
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
		row.Chart, row.Advice = chartOf(activity.ByHost[row.Name]), row.Host.Advice(v.key.Workspace)
	}
	return v.show("overview", "Overview", page)
}
