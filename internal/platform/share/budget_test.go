package share_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/uuid"

	"github.com/tonetify/govern/internal/govern"
	"github.com/tonetify/govern/internal/platform/share"
)

func caller(workspace int64, key byte) share.Caller {
	return share.Caller{Workspace: workspace, Key: uuid.UUID{byte(workspace), key}}
}

// grab takes single units until it is refused, and counts them.
func grab(budget *share.Budget, by share.Caller) (units int) {
	for ; ; units++ {
		if claim := budget.Claim(by); !claim.TryRaise(1, 1) {
			return units
		}
	}
}

func TestAKeyAndAWorkspaceLeaveRoomForTheNext(t *testing.T) {
	t.Parallel()
	budget := share.NewBudget(1200)
	got := []int{grab(budget, caller(1, 1)), grab(budget, caller(1, 2)), grab(budget, caller(1, 3)), grab(budget, caller(2, 1))}
	if want := []int{900, 100, 0, 150}; !slices.Equal(got, want) {
		t.Errorf("three keys of one workspace and one of another took %v, want %v", got, want)
	}
	for size := 1; size <= 16; size++ {
		budget := share.NewBudget(size)
		first := grab(budget, caller(1, 1)) + grab(budget, caller(1, 2))
		if next := grab(budget, caller(2, 1)); first == 0 || next == 0 && size > 1 || first+next > size {
			t.Errorf("of %d, one workspace took %d and the next %d", size, first, next)
		}
	}
}

func TestAWorkspacesOwnBudgetIsAllForItsKeys(t *testing.T) {
	t.Parallel()
	for size := 1; size <= 300; size++ {
		budget := share.NewWorkspaceBudget(size)
		first := grab(budget, caller(1, 1))
		if second := grab(budget, caller(1, 2)); first+second != size || second == 0 && size > 6 {
			t.Errorf("of %d, one key took %d and the next %d", size, first, second)
		}
	}
}

func TestKeysTakeTurnsHoweverManyClaimsEachHas(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		budget := share.NewBudget(1)
		var order []byte
		var claims sync.WaitGroup
		for _, key := range []byte("aaaaabbc") {
			claims.Go(func() {
				release, err := budget.Turn(t.Context(), caller(1, key))
				if err != nil {
					t.Error(err)
				}
				order = append(order, key)
				time.Sleep(time.Second)
				release()
			})
			synctest.Wait()
		}
		if claims.Wait(); string(order) != "aabcabaa" {
			t.Errorf("they were served in the order %s", order)
		}
	})
}

func TestAnOverdraftIsPaidBackBeforeAnyoneGetsMore(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		budget := share.NewBudget(4)
		over := budget.Claim(caller(1, 1))
		over.Set(5)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := budget.Turn(ctx, caller(2, 1)); govern.CodeOf(err) != govern.CodeOverloaded {
			t.Errorf("got %v, want a refusal", err)
		}
		if over.Release(); grab(budget, caller(2, 1)) != 3 {
			t.Error("the budget is not whole again")
		}
	})
}

// A deadlock fails this test, since synctest notices when every goroutine is blocked.
func TestClaimsThatGrowInStepsAllFinishWithinTheBudget(t *testing.T) {
	t.Parallel()
	const size = 480
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) {
			budget := share.NewBudget(size)
			var held atomic.Int64
			var claims sync.WaitGroup
			for i := range uint64(100) {
				claims.Go(func() {
					random := rand.New(rand.NewPCG(seed, i))
					claim := budget.Claim(caller(random.Int64N(int64(1+seed%3)), byte(random.Uint64N(1+seed%4))))
					ctx, cancel := context.WithCancel(t.Context())
					defer cancel()
					if random.IntN(5) == 0 {
						time.AfterFunc(time.Duration(random.IntN(50)), cancel)
					}
					for goal := 1 + random.IntN(80); claim.Held() < goal; time.Sleep(time.Duration(random.IntN(10))) {
						before := claim.Held()
						if claim.Raise(ctx, min(2*before+1, goal), goal) != nil {
							break
						}
						if total := held.Add(int64(claim.Held() - before)); total > size {
							t.Errorf("seed %d: %d are held", seed, total)
						}
					}
					held.Add(-int64(claim.Held()))
					claim.Release()
				})
			}
			if claims.Wait(); grab(budget, caller(0, 0)) != size*3/4 {
				t.Errorf("seed %d: the budget is not whole again", seed)
			}
		})
	}
}
