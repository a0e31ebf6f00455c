package fleet

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

func hostCutOff(s scene) {
	e := s.plantOnVictim(1)[0]
	reconnect := s.victim.cutOff(s.T)

	// The gateway sends this down a connection that is already open, and must not wait for TCP to give up.
	response := s.once(http.MethodPost, e.path()+"/exec", harness.Object{"command": "echo late >>data"})
	require.Contains(s, []int{http.StatusConflict, http.StatusServiceUnavailable}, response.Status, "%s", response.Body)
	s.await(e, inState("unreachable"))
	s.requireElsewhere(s.plant(nil))
	require.Equal(s, []string{s.victim.name}, s.runsOn(e.id))

	reconnect()
	s.await(e, inState("running"))
	require.NoError(s, s.aimed.write(e))
	require.Equal(s, []string{s.victim.name}, s.runsOn(e.id))
}

func schedulerCutOff(s scene) {
	defer s.schedulers[s.random.IntN(2)].cutOff(s.T)()
	for _, step := range s.stepsOfALife() {
		require.NoError(s, step.take(), step.name)
	}
}

func postgresCutOff(s scene) {
	e := s.plant(nil)
	reconnect := s.postgres.cutOff(s.T)
	s.once(http.MethodGet, e.path(), nil).Problem(s, http.StatusServiceUnavailable, "unavailable")
	reconnect()
	require.NoError(s, s.aimed.write(e))
}

// atStake is what a host holds as it is lost.
type atStake struct {
	running, stored, snapshot *entry
	// unstored was paused while the object store was out of reach.
	unstored *entry
}

// stake fills the victim, and then calls silence.
func (s scene) stake(silence func()) (held atStake) {
	held.stored, held.snapshot = s.saveOnVictim()
	planted := s.plantOnVictim(2)
	held.running, held.unstored = planted[0], planted[1]
	reconnect := s.store.cutOff(s.T)
	defer reconnect()
	require.NoError(s, s.aimed.pause(held.unstored))
	s.lost.Store(s.victim)
	silence()
	return held
}

// requireLoss checks that each request about a lost host's sandboxes has a final answer.
func (s scene) requireLoss(held atStake) {
	require.Contains(s, s.await(held.running, inState("failed")).Reason, "lost")
	harness.Eventually(s, func() error {
		answer := s.once(http.MethodPost, held.running.path()+"/exec", harness.Object{"command": "true"}).Expect(s, http.StatusConflict)
		// While a gateway remembers the route, it sends on a connection that it had, and cannot know what came of that.
		if strings.Contains(string(answer.Body), `"code":"interrupted"`) {
			return errors.New("the gateway still tries the lost host")
		}
		answer.Problem(s, http.StatusConflict, "wrong_state")
		return nil
	})
	s.aimed.drop(held.running)
	s.startElsewhere(held.stored, held.snapshot)
	refusal := s.once(http.MethodPost, held.unstored.path()+"/resume", harness.Object{}).Problem(s, http.StatusUnprocessableEntity, "unsatisfiable")
	require.Contains(s, refusal.Detail, "lost")
}

func lostHostReturns(s scene) {
	var reconnect func()
	held := s.stake(func() { reconnect = s.victim.cutOff(s.T) })
	s.order(s.T, s.victim, "lost")
	defer s.order(s.T, s.victim, "uncordon")
	s.requireLoss(held)
	require.Equal(s, []string{s.victim.name}, s.runsOn(held.running.id), "nothing can have told the host")

	reconnect()
	harness.Eventually(s, func() error {
		for _, e := range []*entry{held.running, held.stored} {
			if len(s.victim.sandboxes.child(e.id).processes()) > 0 || exists(s.victim.path(dataDir, "sandboxes", e.id)) {
				return fmt.Errorf("the host still has sandbox %s", e.id)
			}
		}
		return nil
	})
	s.await(held.running, inState("failed"))
	s.requireElsewhere(held.stored)
	s.order(s.T, s.victim, "uncordon")
	s.awaitHost(s.T, s.victim, "ready")
	require.NoError(s, s.aimed.resume(held.unstored))
}

func (s scene) restartSchedulers(lostAfter time.Duration) {
	s.loseHostsAfter(lostAfter)
	down(s.T, syscall.SIGTERM, s.schedulers...)
	up(s.T, s.schedulers...)
}

func hostGone(s scene) {
	s.restartSchedulers(4 * time.Second)
	held := s.stake(func() { s.victim.powerOff(s.T) })
	s.requireLoss(held)
	s.restartSchedulers(neverLost)

	s.admin(s.T, http.MethodDelete, "/hosts/"+s.victim.id, nil, nil)
	require.NotEmpty(s, s.await(held.unstored, inState("failed")).Reason)
	s.aimed.drop(held.unstored)

	// Its successor has its address, and must not be taken for it.
	successor := s.addHost(s.T, s.victim.number)
	s.hosts[slices.Index(s.hosts, s.victim)] = successor
	s.awaitJoined(s.T, successor)
	s.plant(successor.pin())
}
