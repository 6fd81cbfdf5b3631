// Package queue is the only one that knows River. Each host has a queue of its
// own, so that a slow host fills only its own slots.
//
// The proposal, not the job, is the truth: a job only says "look at this
// proposal", and does nothing unless the proposal still names it.
package queue

import (
	"context"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/tonetify/govern/internal/batch"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/postgres"
)

const (
	// Where River's manual says to announce jobs that were inserted with SQL.
	insertChannel = "river_insert"

	// Wake is for busy moments. Each queue woken costs every worker a fetch, so
	// jobs gather between wakes, and the longer the more queues there are.
	minWakePause = 10 * time.Millisecond
	pausePerWake = time.Millisecond
	maxWakePause = 100 * time.Millisecond
)

type deliverArgs struct {
	ProposalID uuid.UUID `json:"id"`
}

func (deliverArgs) Kind() string { return postgres.JobKind }

// insertNotice is the payload that River expects, and one field that it ignores.
type insertNotice struct {
	Queue      string    `json:"queue"`
	ProposalID uuid.UUID `json:"proposal_id,omitzero"` // of a lone job
}

// Queue wakes the workers for the jobs that [postgres.Pool.Write] adds.
type Queue struct {
	wakes batch.Coalescer[int64]
}

// Migrate applies River's migrations, and counts them. Callers must take turns.
func Migrate(ctx context.Context, pool *pgxpool.Pool) (int, error) {
	migrator, err := rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		return 0, err
	}
	result, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	if err != nil {
		return 0, err
	}
	return len(result.Versions), nil
}

// New returns a queue on a migrated database.
func New(db *postgres.DB, log *slog.Logger) *Queue {
	q := &Queue{}
	q.wakes.Send = func(ctx context.Context, hostIDs []int64) time.Duration {
		notices := make([]insertNotice, len(hostIDs))
		for i, hostID := range hostIDs {
			notices[i].Queue = queueName(hostID)
		}
		if err := notify(ctx, db.Hot.Store, notices...); err != nil {
			log.WarnContext(ctx, "could not wake the workers; they will find the work by polling", "error", err)
		}
		return min(minWakePause+time.Duration(len(hostIDs))*pausePerWake, maxWakePause)
	}
	return q
}

// PlanWakes returns the hosts to Wake once tx has committed the records.
//
// A transaction that notifies makes commits take turns. But a lone job means a quiet
// moment, when that matters less than the round trip saved, so its commit wakes the workers.
func PlanWakes(ctx context.Context, tx postgres.Tx, records []*govern.Record) (hostIDs []int64, _ error) {
	var last *govern.Record
	for _, r := range records {
		if r.Change.Requeue {
			hostIDs, last = append(hostIDs, r.HostID), r
		}
	}
	if len(hostIDs) == 1 {
		return nil, notify(ctx, tx.Store, insertNotice{queueName(last.HostID), last.ID})
	}
	return hostIDs, nil
}

// Wake tells the workers that these hosts have jobs. It does not wait.
func (q *Queue) Wake(hostIDs ...int64) { q.wakes.Add(hostIDs...) }

// Flush waits until every Wake has been sent.
func (q *Queue) Flush() { q.wakes.Flush() }

func notify(ctx context.Context, store postgres.Store, notices ...insertNotice) error {
	payloads := make([]string, len(notices))
	for i, notice := range notices {
		payload, err := json.Marshal(notice)
		if err != nil {
			return err
		}
		payloads[i] = string(payload)
	}
	return store.Notify(ctx, insertChannel, payloads)
}

func queueName(hostID int64) string { return postgres.QueuePrefix + strconv.FormatInt(hostID, 10) }

func hostOf(queue string) (hostID int64, ok bool) {
	digits, ours := strings.CutPrefix(queue, postgres.QueuePrefix)
	hostID, err := strconv.ParseInt(digits, 10, 64)
	return hostID, ours && err == nil
}
