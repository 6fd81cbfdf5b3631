package ledger

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/batch"
	"github.com/tonetify/govern/internal/platform/postgres"
)

const (
	changeChannel    = "govern_change"
	announcePause    = 40 * time.Millisecond
	topicsPerPayload = 200 // a payload may have 8000 bytes
	slowPoll         = 5 * time.Second
)

// Topic is something that can be waited for.
type Topic string

// ProposalTopic is signalled when the proposal gains an event.
func ProposalTopic(id uuid.UUID) Topic { return Topic(id.String()) }

// FeedTopic is signalled when any proposal that may be within the reach gains an event.
func FeedTopic(reach govern.Scope) Topic {
	if reach.HostID != 0 {
		return Topic("h" + strconv.FormatInt(reach.HostID, 10))
	}
	return Topic("w" + strconv.FormatInt(reach.WorkspaceID, 10))
}

// watchers wakes requests that wait for a change, whichever process makes it.
// They share one LISTEN connection, which is opened for the first of them.
type watchers struct {
	announcements batch.Coalescer[string]
	listen        func()
	listening     sync.WaitGroup
	ended         context.Context
	end           context.CancelFunc

	mu      sync.Mutex
	byTopic map[Topic]map[*Watch]struct{}
}

// Watch is one caller's interest in a topic. It holds no connection.
type Watch struct {
	watchers *watchers
	topic    Topic
	signal   chan struct{}
}

func newWatchers(db *postgres.DB, log *slog.Logger) *watchers {
	w := &watchers{byTopic: map[Topic]map[*Watch]struct{}{}}
	w.ended, w.end = context.WithCancel(context.Background())
	w.listen = sync.OnceFunc(func() {
		w.listening.Go(func() { db.Listen(w.ended, log, []string{changeChannel}, w.signalAll, w.heard) })
	})
	w.announcements.Send = func(ctx context.Context, topics []string) time.Duration {
		var payloads []string
		for chunk := range slices.Chunk(topics, topicsPerPayload) {
			payloads = append(payloads, strings.Join(chunk, " "))
		}
		if err := db.Hot.Notify(ctx, changeChannel, payloads); err != nil {
			log.WarnContext(ctx, "could not announce changes; waiters will find them by polling", "error", err)
		}
		return announcePause
	}
	return w
}

// Watch starts to note changes. Call it before reading what is waited for, and Stop afterwards.
func (w *watchers) Watch(topic Topic) *Watch {
	w.listen()
	watch := &Watch{watchers: w, topic: topic, signal: make(chan struct{}, 1)}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byTopic[topic] == nil {
		w.byTopic[topic] = map[*Watch]struct{}{}
	}
	w.byTopic[topic][watch] = struct{}{}
	return watch
}

// EndWaits ends every wait, now and from now on, so that none delays a shutdown.
func (w *watchers) EndWaits() { w.end() }

// Wait blocks until a signal comes, poll passes or the deadline arrives, and then returns
// again = true: the caller should read again. A zero poll means a slow default. If the
// deadline had already passed, ctx ends or the process is stopping, again is false.
func (w *Watch) Wait(ctx context.Context, deadline time.Time, poll time.Duration) (again, signalled bool) {
	left := time.Until(deadline)
	if left <= 0 {
		return false, false
	}
	if poll == 0 {
		poll = slowPoll + rand.N(slowPoll) //nolint:gosec // jitter
	}
	timer := time.NewTimer(min(left, poll))
	defer timer.Stop()
	select {
	case <-w.signal:
		return true, true
	case <-timer.C:
		return true, false
	case <-w.watchers.ended.Done():
	case <-ctx.Done():
	}
	return false, false
}

// Stop ends the watch.
func (w *Watch) Stop() {
	w.watchers.mu.Lock()
	defer w.watchers.mu.Unlock()
	watches := w.watchers.byTopic[w.topic]
	if delete(watches, w); len(watches) == 0 {
		delete(w.watchers.byTopic, w.topic)
	}
}

func (w *watchers) announce(records []*govern.Record) {
	var topics []string
	places := map[govern.Scope]bool{}
	for _, r := range records {
		if len(r.Change.Events) == 0 {
			continue
		}
		// Nobody can be waiting for a proposal that has only just been given its id.
		if r.Change.Events[0].Status != govern.StatusProposed {
			topics = append(topics, string(ProposalTopic(r.ID)))
		}
		if place := r.For(""); !places[place] {
			places[place] = true
			topics = append(topics, string(FeedTopic(r.Scope)), string(FeedTopic(govern.Scope{WorkspaceID: r.WorkspaceID})))
		}
	}
	w.announcements.Add(topics...)
}

func (w *watchers) heard(_, payload string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for topic := range strings.FieldsSeq(payload) {
		signal(w.byTopic[Topic(topic)])
	}
}

// signalAll wakes every watcher after a reconnection, since notifications sent in the meantime were lost.
func (w *watchers) signalAll() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, watches := range w.byTopic {
		signal(watches)
	}
}

func signal(watches map[*Watch]struct{}) {
	for watch := range watches {
		select {
		case watch.signal <- struct{}{}:
		default:
		}
	}
}

func (w *watchers) stopWatching() {
	w.end()
	w.listening.Wait()
	w.announcements.Flush()
}
