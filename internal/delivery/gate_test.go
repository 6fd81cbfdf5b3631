package delivery

import (
	"testing"
	"time"

	"github.com/tonetify/govern/internal/govern"
)

var (
	noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)

	failure      = govern.AttemptResult{Attempt: govern.Attempt{Error: "it failed"}}
	success      = made{first: true}
	refusal      = made{AttemptResult: failure, first: true}
	outage       = made{AttemptResult: failure, first: true, hostDown: true}
	outageAgain  = made{AttemptResult: failure, hostDown: true}
	askedToPause = made{AttemptResult: failure, first: true, hostDown: true, retryAfter: time.Minute}
)

// ending is a run of attempts that end alike, some time after noon.
type ending struct {
	count int
	made  made
	after time.Duration
}

// gateAfter returns a gate whose attempts all started before the first of them ended.
func gateAfter(endings ...ending) *gate { return new(gate).after(endings...) }

func (g *gate) after(endings ...ending) *gate {
	for _, e := range endings {
		for range e.count {
			g.enter()
		}
	}
	for _, e := range endings {
		for range e.count {
			g.leave(&e.made, noon.Add(e.after))
		}
	}
	return g
}

func TestGateTellsAnOutageFromBadProposals(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		endings []ending
		down    bool
	}{
		"too few failures":                {[]ending{{downAfter - 1, outage, 0}}, false},
		"enough failures":                 {[]ending{{downAfter, outage, 0}}, true},
		"refusals":                        {[]ending{{1000, refusal, 0}}, false},
		"an answer between failures":      {[]ending{{downAfter - 1, outage, 0}, {1, refusal, 0}, {downAfter - 1, outage, time.Minute}}, false},
		"a short run at a busy host":      {[]ending{{1, success, 0}, {busyDownAfter - 1, outage, moment}}, false},
		"a long run at a busy host":       {[]ending{{1, success, 0}, {busyDownAfter, outage, 0}}, true},
		"a short run after a lull":        {[]ending{{1, success, 0}, {downAfter, outage, 2 * moment}}, true},
		"retries while others succeed":    {[]ending{{1, success, 0}, {1000, outageAgain, recently / 2}}, false},
		"retries while nothing succeeds":  {[]ending{{1, success, 0}, {downAfter, outageAgain, recently}}, true},
		"a slower success":                {[]ending{{downAfter, outage, 0}, {1, success, time.Millisecond}}, false},
		"a slower success, asked to wait": {[]ending{{downAfter, askedToPause, 0}, {1, success, time.Millisecond}}, true},
	} {
		g := gateAfter(c.endings...)
		if _, reported := g.takeReport(); reported != c.down || g.enter() == c.down {
			t.Errorf("%s: reported %t and down %t, want %t", name, reported, g.isDown(), c.down)
		}
	}
}

func TestGateTrustsAHostThatAnotherWorkerSawComeBack(t *testing.T) {
	t.Parallel()
	for ending, down := range map[ending]bool{
		{1000, outageAgain, recently / 2}:         false,
		{busyDownAfter - 1, outage, recently / 2}: false,
		{busyDownAfter, outage, recently / 2}:     true,
		{downAfter, askedToPause, recently / 2}:   true,
		{downAfter, outage, recently}:             true,
	} {
		g := new(gate)
		g.learn(true, noon)
		if g.learn(false, noon); g.after(ending).isDown() != down {
			t.Errorf("%d failures after %s: down is %t", ending.count, ending.after, !down)
		}
	}
}

func TestGateHoldsProbesUntilRetryAfter(t *testing.T) {
	t.Parallel()
	g := gateAfter(ending{1, askedToPause, 0}, ending{downAfter, outage, time.Second})
	until, _ := g.takeReport()
	if !until.Equal(noon.Add(time.Minute)) || g.mayProbe(until.Add(-time.Nanosecond)) || !g.mayProbe(until) {
		t.Fatalf("held until %s, want a minute past noon and no probe before it", until)
	}
	if g.probed(&askedToPause, until); g.mayProbe(until.Add(time.Second)) {
		t.Error("a probe's own Retry-After does not hold the next")
	}

	g.learn(false, noon)
	if g.learn(true, noon); !g.mayProbe(noon) {
		t.Error("a Retry-After outlived its outage")
	}
}

func TestGateKeepsAnOutageUntilItIsReported(t *testing.T) {
	t.Parallel()
	g := gateAfter(ending{downAfter, outage, 0})
	if g.learn(false, noon); !g.isDown() {
		t.Fatal("the database's older word ended the outage")
	}
	g.takeReport()
	if _, again := g.takeReport(); again {
		t.Error("one outage was reported twice")
	}
	if g.learn(false, noon); g.isDown() {
		t.Error("the database's newer word did not end the outage")
	}
}

func TestQueueIsParkedOnlyOnceItsAttemptsEnd(t *testing.T) {
	t.Parallel()
	var gs gates
	g := gs.of(1)
	g.enter()
	if g.learn(true, noon); gs.parked(1) {
		t.Error("parked with an attempt in flight")
	}
	if g.leave(nil, noon); !gs.parked(1) || gs.parked(2) {
		t.Error("want the host that is down parked, and no other")
	}
}

func TestGateSuspectsAHostThatFailsAndThenIsSilent(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		endings []ending
		after   time.Duration
		due     bool
	}{
		"one failure":             {[]ending{{1, outage, 0}}, silence, true},
		"too soon":                {[]ending{{1, outage, 0}}, silence - 1, false},
		"a run at a busy host":    {[]ending{{1, success, 0}, {20, outage, 0}}, silence, true},
		"an answer since":         {[]ending{{1, outage, 0}, {1, refusal, 0}}, silence, false},
		"asked to wait":           {[]ending{{1, askedToPause, 0}}, time.Minute, false},
		"a retry among successes": {[]ending{{1, success, 0}, {1, outageAgain, 0}}, silence, false},
	} {
		g := gateAfter(c.endings...)
		_, due := g.takeSuspicion(noon.Add(c.after))
		if _, again := g.takeSuspicion(noon.Add(c.after)); due != c.due || again {
			t.Errorf("%s: due %t and again %t, want %t, once", name, due, again, c.due)
		}
	}
}
