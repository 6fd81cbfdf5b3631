package audit

import (
	"cmp"
	"slices"
	"time"
)

// The promises to another application that uses River in Govern's database.
const (
	NeighbourWorks  Rule = "every job that the neighbour queued was run by it, and is kept as completed"
	NeighbourAlone  Rule = "the neighbour's queue has only its own jobs and its own workers"
	NeighbourOnTime Rule = "the neighbour's periodic job still runs"
	NeighbourIntact Rule = "the neighbour's schema is as it made it"
)

// NeighbourID is the name under which the neighbour's River client claims jobs.
const NeighbourID = "neighbour"

// maxSincePeriodic allows a busy machine to run a job late that is due every second.
const maxSincePeriodic = 5 * time.Second

var neighbourKinds = []string{"invoice", "report"}

// NeighbourLog is the neighbour's own account.
type NeighbourLog struct {
	// Queued are the ordinary jobs whose commit it saw, and Worked those that it ran.
	Queued, Worked []int64
	// Jobs are the rows of its river_job.
	Jobs []Job

	PeriodicRuns  int
	SincePeriodic time.Duration

	// Each has a line for everything that is defined in the schema public.
	SchemaAtStart, Schema []string
}

// Job is a row of River's.
type Job struct {
	ID          int64
	Kind, State string
	AttemptedBy []string
}

// Check returns every way in which a neighbour that has come to rest was disturbed.
func (l *NeighbourLog) Check() []Violation {
	var d dossier
	states, worked := map[int64]string{}, map[int64]bool{}
	for _, id := range l.Worked {
		worked[id] = true
	}
	for _, job := range l.Jobs {
		states[job.ID] = job.State
		strangers := count(job.AttemptedBy, func(client string) bool { return client != NeighbourID })
		d.require(slices.Contains(neighbourKinds, job.Kind) && strangers == 0, NeighbourAlone, "it holds %+v", job)
	}
	for _, id := range l.Queued {
		d.require(worked[id], NeighbourWorks, "it never ran job %d", id)
		d.require(states[id] == "completed", NeighbourWorks, "job %d is %s", id, cmp.Or(states[id], "gone"))
	}
	d.require(l.SincePeriodic <= maxSincePeriodic, NeighbourOnTime, "the last of %d runs was %s ago", l.PeriodicRuns, l.SincePeriodic)
	for _, change := range Changes(l.SchemaAtStart, l.Schema) {
		d.require(false, NeighbourIntact, "it %s", change)
	}
	return d.violations
}

// Changes says how one description of a schema differs from another.
func Changes(want, got []string) (changes []string) {
	for _, line := range want {
		if !slices.Contains(got, line) {
			changes = append(changes, "lacks "+line)
		}
	}
	for _, line := range got {
		if !slices.Contains(want, line) {
			changes = append(changes, "has gained "+line)
		}
	}
	return changes
}
