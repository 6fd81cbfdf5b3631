// Package queue runs delivery jobs on River, and is the only package that imports
// it. Each host has its own queue, so that a slow host fills only its own slots.
//
// A job holds only a proposal's id, and the proposal's row holds the id of its current job.
// Any other job for that proposal does nothing, so a job can always be replaced safely.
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
	// Waking a queue makes every worker fetch from it. So wakes are merged during a
	// pause, which grows with the number of queues that were just woken.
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
	ProposalID uuid.UUID `json:"proposal_id,omitzero"` // set if the transaction added just one job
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

// SingleJobNotice returns the notification to send with the commit if exactly one record asks for a job, and
// "" otherwise. PostgreSQL commits transactions that notify one at a time, which would slow a busy system.
// So a batch with several jobs commits without a notification, and its caller calls WakeFor afterwards.
func SingleJobNotice(records []*govern.Record) string {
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
