package fleet

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// scene is one fault, or one duty of a fleet, on its way. It leaves the fleet whole again.
type scene struct {
	*testing.T
	*fleet
	random *rand.Rand
	// victim is the host that it is about, if it is about one.
	victim *host
}

type scenario struct {
	name string
	play func(scene)
}

var scenarios = []scenario{
	{"labels choose the host", labelsChooseTheHost},
	{"a template serves every host", templateServesEveryHost},
	{"saved state starts on another host", savedStateStartsElsewhere},
	{"a failed start lands on another host", failedStartLandsElsewhere},
	{"a drain keeps ids and processes", drainKeepsProcesses},
	{"gateways killed at each step", gatewaysKilled},
	{"schedulers killed at each step", schedulersKilled},
	{"an agent killed at each step", agentKilled},
	{"one gateway and one scheduler stay down", replicasStayDown},
	{"an agent's container replaced", containerReplaced},
	{"a host cut off and back", hostCutOff},
	{"a host back after it was declared lost", lostHostReturns},
	{"a host gone for good", hostGone},
	{"Redis flushed", redisFlushed},
	{"Redis down", redisDown},
	{"Postgres restarted", postgresRestarted},
	{"a full disk", diskFull},
	{"the object store down", storeDown},
}

// slowScenarios mostly wait, so only a run with -length has them.
var slowScenarios = []scenario{
	{"a scheduler cut off", schedulerCutOff},
	{"Redis hanging", redisHanging},
	{"Postgres cut off", postgresCutOff},
}

// TestFleet plays each scenario once, or with -length draws them for that long, all on one fleet under load.
func TestFleet(t *testing.T) {
	fmt.Println("seed", *seed)
	random := rand.New(rand.NewPCG(*seed, 1<<32))
	f := startFleet(t)
	f.startLoad(t)
	play := func(next scenario) {
		// Its own generator keeps a scenario the same when -run leaves others out.
		own := rand.New(rand.NewPCG(random.Uint64(), 0))
		t.Run(next.name, func(t *testing.T) {
			defer f.showLogsOnFailure(t)()
			defer f.clearAimed(t)
			next.play(scene{T: t, fleet: f, random: own, victim: f.hosts[own.IntN(len(f.hosts))]})
			f.verify(t)
		})
	}
	if *length == 0 {
		for _, next := range scenarios {
			play(next)
		}
	}
	// Dealing from a shuffled deck leaves no scenario out for long.
	var deck []scenario
	for end := time.Now().Add(*length); time.Now().Before(end) && !t.Failed(); deck = deck[1:] {
		if len(deck) == 0 {
			deck = slices.Concat(scenarios, slowScenarios)
			random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		play(deck[0])
	}
	t.Run("all that was saved can still be read", func(t *testing.T) {
		defer f.showLogsOnFailure(t)()
		f.steady.doubt()
		f.verify(t)
	})
}

func (f *fleet) clearAimed(t *testing.T) {
	for _, e := range slices.Clone(f.aimed.entries) {
		f.aimed.drop(e)
		require.NoError(t, f.aimed.delete(e))
	}
}

func (s scene) must(e *entry, err error) *entry {
	s.Helper()
	require.NoError(s, err)
	return e
}

// plant makes a sandbox with data and a process.
func (s scene) plant(fields harness.Object) *entry {
	s.Helper()
	e := s.must(s.aimed.create(nil, fields))
	require.NoError(s, s.aimed.write(e))
	return e
}

// plantOnVictim makes sandboxes there that may also run elsewhere.
func (s scene) plantOnVictim(count int) (planted []*entry) {
	s.Helper()
	s.onto(s.T, s.victim, func() {
		for range count {
			planted = append(planted, s.plant(nil))
		}
	})
	return planted
}

// await returns what the API shows of a sandbox or a snapshot, once that passes.
func (s scene) await(e *entry, passes func(shown) bool) (now shown) {
	s.Helper()
	harness.Eventually(s, func() (err error) {
		if now, err = s.aimed.look(e); err == nil && !passes(now) {
			return fmt.Errorf("it is still %+v", now)
		}
		return err
	})
	return now
}

func inState(state string) func(shown) bool {
	return func(now shown) bool { return now.State == state }
}

func isShared(now shown) bool { return now.Storage == "shared" }

// requireElsewhere checks that a sandbox runs, with its data and its process, on one host that is not the victim.
func (s scene) requireElsewhere(e *entry) {
	s.Helper()
	require.NoError(s, s.aimed.write(e))
	require.Len(s, s.runsOn(e.id), 1)
	require.NotContains(s, s.runsOn(e.id), s.victim.name)
}

// once sends a request of the aimed client's a single time.
func (s scene) once(method, path string, body any) *harness.Response {
	s.Helper()
	return s.through(s.random.IntN(2), s.aimed.key).Call(s, method, path, body)
}
