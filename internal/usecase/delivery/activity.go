package delivery

import (
	"context"

	"github.com/tonetify/govern/internal/platform/postgres"
)

// reportActivity stores what each host's gate has counted since the last report.
func (w *Worker) reportActivity(ctx context.Context) error {
	byHost := map[int64]postgres.Activity{}
	for hostID, gate := range w.gates.all() {
		if activity := gate.takeActivity(); activity != (postgres.Activity{}) {
			byHost[hostID] = activity
		}
	}
	if len(byHost) == 0 {
		return nil
	}
	return w.DB.Hot.AddActivity(ctx, byHost)
}
