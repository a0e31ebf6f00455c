package fleet

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

func labelsChooseTheHost(s scene) {
	for _, h := range s.hosts {
		require.Equal(s, []string{h.name}, s.runsOn(s.plant(h.pin()).id))
	}
	request := harness.Object{"runtime": sandboxRuntime, "host_labels": harness.Object{"name": "nowhere"}}
	require.Contains(s, s.once(http.MethodPost, "/v1/sandboxes", request).Problem(s, http.StatusUnprocessableEntity, "unsatisfiable").Detail, "label")
}

// build makes a template whose file /built holds its name.
func (s scene) build() (name string) {
	name = fmt.Sprintf("app-%08x", s.random.Uint32())
	s.through(s.random.IntN(2), s.aimed.key).Build(s, harness.Object{
		"template": name, "runtime": sandboxRuntime, "dockerfile": "FROM base\nUSER root\nRUN echo " + name + " >/built\n",
	})
	return name
}

func templateServesEveryHost(s scene) {
	name := s.build()
	for _, h := range s.hosts {
		request := h.pin()
		request["template"] = name
		result, err := s.aimed.run(s.plant(request), "cat /built")
		require.NoError(s, err)
		require.Equal(s, name+"\n", result.Stdout)
	}
}

// saveOnVictim returns a paused sandbox and a snapshot that were made there, once they are safe off it.
func (s scene) saveOnVictim() (paused, snapshot *entry) {
	paused = s.plantOnVictim(1)[0]
	snapshot = s.must(s.aimed.snapshot(paused))
	require.NoError(s, s.aimed.write(paused))
	require.NoError(s, s.aimed.pause(paused))
	s.await(paused, isShared)
	s.await(snapshot, isShared)
	return paused, snapshot
}

func (s scene) startElsewhere(paused, snapshot *entry) {
	require.NoError(s, s.aimed.resume(paused))
	s.requireElsewhere(paused)
	s.requireElsewhere(s.must(s.aimed.create(snapshot, nil)))
}

func savedStateStartsElsewhere(s scene) {
	paused, snapshot := s.saveOnVictim()
	s.order(s.T, s.victim, "cordon")
	defer s.order(s.T, s.victim, "uncordon")
	s.startElsewhere(paused, snapshot)
}

func failedStartLandsElsewhere(s scene) {
	// A host whose runtime cannot be run cannot save the load's sandboxes either.
	s.steady.quiet.Lock()
	defer s.steady.quiet.Unlock()
	for range steadyQuota + 1 {
		s.must(s.aimed.create(nil, s.victim.pin())) // As the fullest host, it is the last choice.
	}
	for _, broken := range s.besides(s.victim) {
		programs, _ := filepath.Glob(broken.path(dataDir, "builds/*/runsc"))
		require.NotEmpty(s, programs)
		for _, program := range programs {
			require.NoError(s, os.Rename(program, program+".away"))
			defer func() { require.NoError(s, os.Rename(program+".away", program)) }()
		}
	}
	harness.Eventually(s, func() error {
		e := s.plant(nil)
		require.Equal(s, []string{s.victim.name}, s.runsOn(e.id))
		for _, broken := range s.besides(s.victim) {
			if strings.Contains(contents(broken.logFile), e.id) {
				return nil
			}
		}
		require.NoError(s, s.aimed.delete(e))
		return fmt.Errorf("sandbox %s was tried on no other host", e.id)
	})
}

func drainKeepsProcesses(s scene) {
	var volume shown
	name := fmt.Sprintf("data-%08x", s.random.Uint32())
	require.NoError(s, s.aimed.send(http.MethodPost, "/v1/volumes", harness.Object{"name": name, "size_mib": 1}, &volume))
	mounting := harness.Object{"volumes": []harness.Object{{"volume": name, "path": "/mnt/shared"}}}
	var running []*entry
	s.onto(s.T, s.victim, func() { running = []*entry{s.plant(nil), s.plant(mounting), s.plant(mounting)} })
	appendToVolume := func(e *entry, text string) string {
		result, err := s.aimed.run(e, "printf "+text+" >>/mnt/shared/log && cat /mnt/shared/log")
		require.NoError(s, err)
		return result.Stdout + result.Stderr
	}
	require.Equal(s, "a", appendToVolume(running[1], "a"))

	s.order(s.T, s.victim, "drain")
	defer s.order(s.T, s.victim, "uncordon")
	require.NoError(s, s.aimed.write(running[0]), "a command waits for the move")
	s.awaitHost(s.T, s.victim, "drained")
	for _, e := range running {
		s.requireElsewhere(e)
	}
	s.steady.quiet.Lock() // A sandbox that the load is deleting does not hold up "drained".
	left := s.victim.sandboxes.processes()
	s.steady.quiet.Unlock()
	require.Empty(s, left)
	require.Equal(s, s.runsOn(running[1].id), s.runsOn(running[2].id), "sandboxes that share a volume move together")
	require.Equal(s, "ab", appendToVolume(running[2], "b"))
	for _, e := range running[1:] {
		require.NoError(s, s.aimed.read(e))
		require.NoError(s, s.aimed.delete(e))
	}
	require.NoError(s, s.aimed.send(http.MethodDelete, "/v1/volumes/"+volume.ID, nil, nil))
}
