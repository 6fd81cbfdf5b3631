package sinkcheck

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/govern/secret"
	"github.com/tonetify/govern/internal/govern/strictjson"
	"github.com/tonetify/govern/internal/platform/hostcall"
)

// A race is not certain to show in one round.
const raceRounds, raceWidth = 3, 8

type check struct {
	name   Name
	needs  Name // a check that must have passed
	signed bool // it needs a signing secret
	run    func(*session, context.Context) error
	mend   string
}

// mendFor advises on a request that the sink's own code never answered, where advice about keys would mislead.
func (c check) mendFor(cause hostcall.Failure) string {
	switch mend := cause.Mend(); {
	case mend != "":
		return strings.ToUpper(mend[:1]) + mend[1:] + "."
	case cause == notSent:
		return "Use https, or an address on a private network."
	case cause == hostcall.TimedOut:
		return "Store the proposal and answer at once. If the request never arrived, look for a firewall that drops it."
	case cause == hostcall.Broken && c.name != TakesDelivery:
		return c.mend // the sink can be reached, so it crashed on what this check sent
	}
	return "Check that the sink is running, and the URL's scheme, name and port."
}

var checks = []check{{
	name: TakesDelivery, run: (*session).takesDelivery,
	mend: "Answer a POST to this very URL with 2xx. After a 401, compare the key and the signing secret with the sink's. " +
		"If the sink takes only tenants that it knows, name two of them.",
}, {
	name: NamesRecord, needs: TakesDelivery, run: (*session).namesRecord,
	mend: `Answer {"host_ref": "your record's id"}. Govern delivers without it, but then nobody can see whether a repeat made a second record.`,
}, {
	name: RefusesMissingKey, needs: TakesDelivery, run: (*session).refusesMissingKey,
	mend: "Answer 401 to a request with no Authorization header, before you store anything.",
}, {
	name: RefusesWrongKey, needs: TakesDelivery, run: (*session).refusesWrongKey,
	mend: `Compare the whole Authorization header with "Bearer " and your key, in constant time, and answer 401 if they differ.`,
}, {
	name: RefusesUnsigned, needs: TakesDelivery, signed: true, run: (*session).refusesUnsigned,
	mend: "Answer 401 to a request with no webhook-signature header. Use a Standard Webhooks library.",
}, {
	name: RefusesForged, needs: TakesDelivery, signed: true, run: (*session).refusesForged,
	mend: "Verify webhook-signature against the raw bytes of the body, and answer 401 if it does not match.",
}, {
	name: RefusesStale, needs: TakesDelivery, signed: true, run: (*session).refusesStale,
	mend: "Answer 401 when webhook-timestamp is more than five minutes from now.",
}, {
	name: TakesTwoSignatures, needs: TakesDelivery, signed: true, run: (*session).takesTwoSignatures,
	mend: "Split webhook-signature at its spaces and accept any that matches. Govern sends two for a day after a rotation.",
}, {
	name: KeepsOneForRepeat, needs: NamesRecord, run: (*session).keepsOneForRepeat,
	mend: "Look the proposal up by its id, and answer a repeat with 2xx and the host_ref of the record that you have.",
}, {
	name: KeepsOneForRace, needs: KeepsOneForRepeat, run: (*session).keepsOneForRace,
	mend: "A look-up followed by an insert is a race. Put a unique index on the proposal's id, and on a conflict return the record that won.",
}, {
	name: KeepsProposalsApart, needs: NamesRecord, run: (*session).keepsProposalsApart,
	mend: "Make a record for each proposal id, even when two proposals say the same, and return that record's own host_ref.",
}, {
	name: KeepsTenantsApart, needs: KeepsProposalsApart, run: (*session).keepsTenantsApart,
	mend: "An idempotency key is unique only within a tenant. Find records by the proposal's id, or by tenant and key together, " +
		"and give each a host_ref that no other tenant's has.",
}, {
	name: TakesUnknownFields, needs: TakesDelivery, run: (*session).takesUnknownFields,
	mend: "Ignore fields that you do not know, at any depth. Govern adds fields without changing contract_version.",
}, {
	name: TakesCJK, needs: TakesDelivery, run: (*session).takesCJK,
	mend: "Read and store the body as UTF-8, four-byte characters included. The Idempotency-Key header can hold them too.",
}, {
	name: TakesLargeBody, needs: TakesDelivery, run: (*session).takesLargeBody,
	mend: "Allow bodies of 2 MiB, in the sink and in every proxy before it. A delivery can be a little over 1 MiB.",
}, {
	name: AnswersInTime, needs: TakesDelivery, run: (*session).answersInTime,
	mend: "Store the proposal and answer at once. Review and execution come after the answer, and report by callback.",
}}

func (s *session) takesDelivery(ctx context.Context) (err error) {
	s.firstRef, err = s.deliver(ctx, s.request(s.proposal(0)))
	return err
}

func (s *session) namesRecord(context.Context) error {
	if s.firstRef == "" {
		return errors.New("the answer has no host_ref that Govern would keep")
	}
	return nil
}

func (s *session) refusesMissingKey(ctx context.Context) error {
	r := s.request(s.proposal(0))
	r.to.Key = ""
	return s.expectRefusal(ctx, r)
}

func (s *session) refusesWrongKey(ctx context.Context) error {
	r := s.request(s.proposal(0))
	r.to.Key = secret.NewToken("wrong_")
	return s.expectRefusal(ctx, r)
}

func (s *session) refusesUnsigned(ctx context.Context) error {
	r := s.request(s.proposal(0))
	r.to.SigningSecrets = nil
	return s.expectRefusal(ctx, r)
}

func (s *session) refusesForged(ctx context.Context) error {
	r := s.request(s.proposal(0))
	r.to.SigningSecrets = strangersSecret()
	return s.expectRefusal(ctx, r)
}

func (s *session) refusesStale(ctx context.Context) error {
	r := s.request(s.proposal(0))
	r.age = time.Hour
	return s.expectRefusal(ctx, r)
}

func (s *session) takesTwoSignatures(ctx context.Context) error {
	own, other := s.target.SigningSecrets, strangersSecret()
	for _, secrets := range [][]hostcall.SigningSecret{slices.Concat(own, other), slices.Concat(other, own)} {
		r := s.request(s.proposal(0))
		r.to.SigningSecrets = secrets
		if _, err := s.deliver(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

func strangersSecret() []hostcall.SigningSecret {
	return []hostcall.SigningSecret{{Secret: hostcall.SigningSecretPrefix + secret.NewKey()}}
}

func (s *session) keepsOneForRepeat(ctx context.Context) error {
	first := s.request(s.proposal(0))
	repeat := first
	repeat.attempt++
	refs, err := s.deliverInTurn(ctx, first, repeat)
	if err == nil && refs[0] != refs[1] {
		return fmt.Errorf("one proposal got the host_ref %q, and then %q", refs[0], refs[1])
	}
	return err
}

func (s *session) keepsOneForRace(ctx context.Context) error {
	for range raceRounds {
		r := s.request(s.proposal(0))
		refs := make([]string, raceWidth)
		var racers errgroup.Group
		for i := range refs {
			racers.Go(func() (err error) {
				refs[i], err = s.deliver(ctx, r)
				return err
			})
		}
		if err := racers.Wait(); err != nil {
			return err
		}
		slices.Sort(refs)
		if distinct := len(slices.Compact(refs)); distinct > 1 {
			return fmt.Errorf("%d copies of one proposal, sent together, got %d different host_refs", raceWidth, distinct)
		}
	}
	return nil
}

func (s *session) keepsProposalsApart(ctx context.Context) error {
	ref, err := s.deliver(ctx, s.request(s.proposal(0)))
	if err == nil && ref == s.firstRef {
		return fmt.Errorf("two proposals both got the host_ref %q", ref)
	}
	return err
}

func (s *session) keepsTenantsApart(ctx context.Context) error {
	ours, theirs := s.proposal(0), s.proposal(1)
	theirs.IdempotencyKey = ours.IdempotencyKey
	refs, err := s.deliverInTurn(ctx, s.request(ours), s.request(theirs))
	if err == nil && refs[0] == refs[1] {
		return fmt.Errorf("two tenants' proposals with one idempotency key both got the host_ref %q", refs[0])
	}
	return err
}

func (s *session) takesUnknownFields(ctx context.Context) error {
	const unknown = `{"added_later":{"list":[1,null]},`
	m := s.proposal(0)
	m.Display = append([]byte(unknown), m.Display[len("{"):]...)
	r := s.request(m)
	body := unknown + string(r.body[len("{"):])
	r.body = []byte(strings.Replace(body, `"runtime_context":{`, `"runtime_context":`+unknown, 1))
	_, err := s.deliver(ctx, r)
	return err
}

func (s *session) takesCJK(ctx context.Context) error {
	m := s.proposal(0)
	m.IdempotencyKey += "-測試"
	m.Display = display("這是連線測試，請勿處理。これはテストです。시험입니다. 𠮷🎫")
	_, err := s.deliver(ctx, s.request(m))
	return err
}

func (s *session) takesLargeBody(ctx context.Context) error {
	m := s.proposal(0)
	m.ContextSnapshot = strictjson.Object{{Name: "padding", Value: strictjson.Quote(strings.Repeat("x", govern.MaxBodyBytes))}}.JSON()
	_, err := s.deliver(ctx, s.request(m))
	return err
}

func (s *session) answersInTime(context.Context) error {
	if late := s.late.Load(); late > 0 {
		return fmt.Errorf("%d of the requests had no whole answer within %s", late, s.options.Timeout)
	}
	return nil
}
