// Package queue is the only one that knows River. Each host has a queue of its
// own, so that a slow host fills only its own slots.
//
// The proposal, not the job, is the truth: a job only says "look at this
// proposal", and does nothing unless the proposal still names it.
package queue

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/tonetify/govern/internal/batch"
	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/postgres"
)

const (
	queuePrefix = "host_"

	// River has no call that wakes a queue, so Wake sends what River itself sends on an insert.
	insertChannel = "river_insert"
	insertPayload = `{"queue":"%s"}`

	// Wake is for busy moments. Each queue woken costs every worker a fetch, so
	// jobs gather between wakes, and the longer the more queues there are.
	minWakePause = 10 * time.Millisecond
	pausePerWake = time.Millisecond
	maxWakePause = 100 * time.Millisecond

	// River notifies inside the inserting transaction, which makes commits take
	// turns, and at most once per cooldown. This cooldown all but turns that off.
	neverNotify = 24 * time.Hour
)

type deliverArgs struct {
	ProposalID uuid.UUID `json:"id"`
}

func (deliverArgs) Kind() string { return "deliver" }

// Queue adds jobs, and wakes the workers for them.
type Queue struct {
	client *river.Client[pgx.Tx]
	wakes  batch.Coalescer[int64]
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
func New(db *postgres.DB, log *slog.Logger) (*Queue, error) {
	client, err := river.NewClient(riverpgxv5.New(db.Hot.Pgx), &river.Config{
		FetchCooldown: neverNotify, FetchPollInterval: neverNotify, Logger: log,
	})
	q := &Queue{client: client}
	q.wakes.Send = func(ctx context.Context, hostIDs []int64) time.Duration {
		if err := notify(ctx, db.Hot.Store, hostIDs); err != nil {
			log.WarnContext(ctx, "could not wake the workers; they will find the work by polling", "error", err)
		}
		return min(minWakePause+time.Duration(len(hostIDs))*pausePerWake, maxWakePause)
	}
	return q, err
}

// Enqueue gives a new job to each record whose change asks for one, in the
// transaction that stores the change. It returns the hosts to Wake after the commit.
func (q *Queue) Enqueue(ctx context.Context, tx postgres.Tx, records []*govern.Record) (hostIDs []int64, _ error) {
	var wanting []*govern.Record
	var jobs []river.InsertManyParams
	for _, r := range records {
		if r.Change.Requeue {
			wanting, hostIDs = append(wanting, r), append(hostIDs, r.HostID)
			jobs = append(jobs, river.InsertManyParams{Args: deliverArgs{r.ID}, InsertOpts: &river.InsertOpts{Queue: queueName(r.HostID)}})
		}
	}
	if jobs == nil {
		return nil, nil
	}
	inserted, err := q.client.InsertManyTx(ctx, tx.Pgx, jobs)
	if err != nil {
		return nil, fmt.Errorf("insert %d jobs: %w", len(jobs), err)
	}
	for i, r := range wanting {
		r.Delivery.JobID = inserted[i].Job.ID
	}
	if len(jobs) == 1 {
		// A lone job means a quiet moment, when the round trip saved matters and commits taking turns does not.
		return nil, notify(ctx, tx.Store, hostIDs)
	}
	return hostIDs, nil
}

// Wake tells the workers that these hosts have jobs. It does not wait.
func (q *Queue) Wake(hostIDs ...int64) { q.wakes.Add(hostIDs...) }

// Flush waits until every Wake has been sent.
func (q *Queue) Flush() { q.wakes.Flush() }

func notify(ctx context.Context, store postgres.Store, hostIDs []int64) error {
	payloads := make([]string, len(hostIDs))
	for i, hostID := range hostIDs {
		payloads[i] = fmt.Sprintf(insertPayload, queueName(hostID))
	}
	return store.Notify(ctx, insertChannel, payloads)
}

func queueName(hostID int64) string { return queuePrefix + strconv.FormatInt(hostID, 10) }

func hostOf(queue string) (hostID int64, ok bool) {
	digits, ours := strings.CutPrefix(queue, queuePrefix)
	hostID, err := strconv.ParseInt(digits, 10, 64)
	return hostID, ours && err == nil
}
