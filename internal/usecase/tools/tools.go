// Package tools lets an agent call a host's tool, once, and keeps a record of it.
package tools

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/batch"
	"github.com/tonetify/govern/internal/platform/deadline"
	"github.com/tonetify/govern/internal/platform/hostcall"
	"github.com/tonetify/govern/internal/platform/postgres"
	"github.com/tonetify/govern/internal/platform/share"
	"github.com/tonetify/govern/internal/platform/telemetry"
	"github.com/tonetify/govern/internal/usecase/registry"
)

// Service calls tools.
type Service struct {
	db       *postgres.DB
	registry *registry.Registry
	client   *hostcall.Client
	metrics  *telemetry.Metrics
	log      *slog.Logger
	records  batch.Batcher[govern.ToolCall, struct{}]

	maxInFlight int // for one host
	mu          sync.Mutex
	slots       map[int64]*share.Budget
}

// New returns a service that has at most maxInFlight calls open to any one host.
func New(db *postgres.DB, r *registry.Registry, client *hostcall.Client, maxInFlight int, log *slog.Logger, metrics *telemetry.Metrics) *Service {
	s := &Service{db: db, registry: r, client: client, log: log, metrics: metrics, maxInFlight: maxInFlight, slots: map[int64]*share.Budget{}}
	s.records.Run = func(ctx context.Context, calls []govern.ToolCall) ([]struct{}, error) {
		return make([]struct{}, len(calls)), db.Hot.StoreToolCalls(ctx, calls)
	}
	return s
}

// Call makes one POST to a profile's tool. It holds no connection to the database meanwhile.
func (s *Service) Call(ctx context.Context, key govern.Key, profileName, tool string, request govern.ToolRequest) (Result, error) {
	if err := cmp.Or(key.May(govern.CallTools), key.MayActFor(request.RuntimeContext.HostTenant)); err != nil {
		return Result{}, err
	}
	place, endpoint, err := s.find(ctx, key, profileName, tool)
	if err != nil {
		return Result{}, err
	}
	call := govern.ToolCall{
		ID: govern.NewID(), Scope: place, HostTenant: request.RuntimeContext.HostTenant,
		Tool: tool, Version: endpoint.Binding.Version, KeyID: key.ID, Outcome: govern.ToolUnfinished,
	}
	body, err := request.Render(call.ID, endpoint.Binding)
	if err != nil {
		return Result{}, err
	}
	slot := s.slotsOf(place.HostID).Claim(share.CallerOf(key))
	if !slot.TryRaise(1, 1) {
		return Result{}, govern.Errorf(govern.CodeOverloaded,
			"this key can have no more of the %d calls that may be open to this host's tools; this one was not made, so retry shortly", s.maxInFlight)
	}
	defer slot.Release()
	// Recorded first, so that no crash can hide a call that was made.
	if err := s.record(ctx, call); err != nil {
		return Result{}, err
	}

	// An agent that hangs up does not cut the call short: its true outcome belongs on record.
	ctx = context.WithoutCancel(ctx)
	header, started := http.Header{}, time.Now()
	telemetry.Propagate(ctx, header)
	reply := s.client.PostOnce(ctx, endpoint.Target, header, body, govern.MaxBodyBytes)
	call.DurationMS, call.StatusCode = int(time.Since(started).Milliseconds()), reply.StatusCode
	call.Outcome, call.Error = judge(reply, s.latestRedactor(ctx, place, endpoint))
	s.metrics.ToolCalls.WithLabelValues(string(call.Outcome)).Inc()
	if err := s.record(ctx, call); err != nil {
		// The tool has run, so its answer matters more; a 503 would invite a second call.
		s.log.WarnContext(ctx, "could not record how a tool call ended", "invocation_id", call.ID, "error", err)
	}
	return result(call, reply)
}

// Calls lists the tool calls in the key's reach, newest first.
func (s *Service) Calls(ctx context.Context, by govern.Key, paging govern.Paging) (page govern.Page[govern.ToolCall], _ error) {
	size, below, err := paging.Bounds()
	if err = cmp.Or(by.May(govern.ReadToolCalls), err); err != nil {
		return page, err
	}
	calls, err := s.db.ToolCalls(ctx, by.Reach, below, size+1)
	return postgres.Confirmed(ctx, s.db, govern.PageOf(calls, size, func(c govern.ToolCall) uuid.UUID { return c.ID }), err)
}

func (s *Service) find(ctx context.Context, key govern.Key, profileName, tool string) (govern.Scope, *registry.Endpoint, error) {
	ctx, cancel := context.WithTimeout(ctx, deadline.Short)
	defer cancel()
	profile, err := s.registry.CachedProfile(ctx, key.Reach, profileName)
	if err != nil {
		return govern.Scope{}, nil, err
	}
	// No key can name the sink.
	if !slices.Contains(key.Tools, tool) {
		return govern.Scope{}, nil, govern.Errorf(govern.CodeForbidden, "this key does not name that tool; create one with --tools")
	}
	version, err := s.db.Hot.HostVersion(ctx, profile.Host.ID)
	if err != nil {
		return govern.Scope{}, nil, err
	}
	endpoint, err := s.registry.Endpoint(ctx, profile.Scope(), version, tool)
	if err == nil && endpoint == nil {
		err = govern.NotFound("tool on this profile")
	}
	return profile.Scope(), endpoint, err
}

// latestRedactor knows the keys that the host gained while a call was open, unless the database is away.
func (s *Service) latestRedactor(ctx context.Context, place govern.Scope, called *registry.Endpoint) hostcall.Redactor {
	redactor, err := s.registry.Redactor(ctx, place.HostID)
	if err != nil {
		return called.Redactor
	}
	return redactor
}

func (s *Service) record(ctx context.Context, call govern.ToolCall) error {
	_, err := deadline.Promptly(ctx, func(ctx context.Context) (struct{}, error) { return s.records.Do(ctx, call) })
	return err
}

func (s *Service) slotsOf(hostID int64) *share.Budget {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.slots[hostID] == nil {
		s.slots[hostID] = share.NewWorkspaceBudget(s.maxInFlight)
	}
	return s.slots[hostID]
}
