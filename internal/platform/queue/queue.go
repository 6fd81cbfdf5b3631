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
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/batch"
	"github.com/tonetify/govern/internal/platform/postgres"
)

const (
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

func (n insertNotice) String() string {
	text, _ := json.Marshal(n) // a name and an id always encode
	return string(text)
}

// Queue wakes the workers for the jobs that [postgres.Pool.Write] adds.
type Queue struct {
	wakes batch.Coalescer[int64]
}

// Schema is River's part of Govern's schema.
func Schema() postgres.QueueSchema {
	// A migrator needs no database to list its migrations, and fails only for a line of them that does not exist.
	migrator, _ := newMigrator(nil, "")
	return postgres.QueueSchema{Version: len(migrator.AllVersions()), Migrate: migrate}
}

func newMigrator(pool *pgxpool.Pool, schema string) (*rivermigrate.Migrator[pgx.Tx], error) {
	return rivermigrate.New(riverpgxv5.New(pool), &rivermigrate.Config{Logger: slog.New(slog.DiscardHandler), Schema: schema})
}

func migrate(ctx context.Context, pool *pgxpool.Pool, schema string) (int, error) {
	migrator, err := newMigrator(pool, schema)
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
		notices := make([]string, len(hostIDs))
		for i, hostID := range hostIDs {
			notices[i] = insertNotice{Queue: queueName(hostID)}.String()
		}
		if err := db.Hot.Notify(ctx, postgres.JobChannel, notices); err != nil {
			log.WarnContext(ctx, "could not wake the workers; they will find the work by polling", "error", err)
		}
		return min(minWakePause+time.Duration(len(hostIDs))*pausePerWake, maxWakePause)
	}
	return q
}

// LoneNotice returns what the commit itself is to tell the workers, if just one of the records asks for a job.
// A transaction that notifies makes commits take turns, so for more there is none, and WakeFor must follow.
func LoneNotice(records []*govern.Record) string {
	var notice insertNotice
	for _, r := range records {
		if !r.Change.Requeue {
			continue
		}
		if notice.Queue != "" {
			return ""
		}
		notice = insertNotice{queueName(r.HostID), r.ID}
	}
	if notice.Queue == "" {
		return ""
	}
	return notice.String()
}

// WakeFor wakes the hosts of the stored records that asked for a job.
func (q *Queue) WakeFor(records []*govern.Record) {
	var hostIDs []int64
	for _, r := range records {
		if r.Change.Requeue {
			hostIDs = append(hostIDs, r.HostID)
		}
	}
	q.Wake(hostIDs...)
}

// Wake tells the workers that these hosts have jobs. It does not wait.
func (q *Queue) Wake(hostIDs ...int64) { q.wakes.Add(hostIDs...) }

// Flush waits until every Wake has been sent.
func (q *Queue) Flush() { q.wakes.Flush() }

func queueName(hostID int64) string { return postgres.QueuePrefix + strconv.FormatInt(hostID, 10) }

func hostOf(queue string) (hostID int64, ok bool) {
	digits, ours := strings.CutPrefix(queue, postgres.QueuePrefix)
	hostID, err := strconv.ParseInt(digits, 10, 64)
	return hostID, ours && err == nil
}
