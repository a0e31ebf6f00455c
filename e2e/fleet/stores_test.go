package fleet

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"syscall"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/e2e/harness"
)

func (s scene) redisCommand(command string) string {
	return "redis-cli -e --no-auth-warning -u " + s.setting("GLOVEBOX_REDIS_URL") + " " + command
}

// requireWorkWithoutRedis allows no request a second try.
func (s scene) requireWorkWithoutRedis(e *entry) {
	var made shown
	s.once(http.MethodPost, "/v1/sandboxes", harness.Object{"runtime": sandboxRuntime}).Expect(s, http.StatusCreated).Decode(s, &made)
	s.aimed.add(entry{id: made.ID})
	for _, step := range []string{"/pause", "/resume"} {
		s.once(http.MethodPost, e.path()+step, harness.Object{}).Expect(s, http.StatusOK)
	}
	s.once(http.MethodPost, e.path()+"/exec", harness.Object{"command": "true"}).Expect(s, http.StatusOK)
}

// awaitRedisHealed waits for every host's heartbeat, and for each gateway to count rates there.
func (s scene) awaitRedisHealed() {
	for _, h := range s.hosts {
		harness.Eventually(s, func() error {
			return s.operator.try(nil, "sh", "-c", s.redisCommand("exists glovebox:heartbeat:"+h.id)+" | grep -x 1")
		})
	}
	for i := range s.gateways {
		s.operator.run(s.T, "sh", "-c", s.redisCommand("del rate:"+s.aimed.tenantID))
		harness.Eventually(s, func() error {
			s.through(i, s.aimed.key).Call(s, http.MethodGet, "/v1/quota", nil).Expect(s, http.StatusOK)
			return s.operator.try(nil, "sh", "-c", s.redisCommand("exists rate:"+s.aimed.tenantID)+" | grep -x 1")
		})
	}
}

func redisFlushed(s scene) {
	e := s.plant(nil)
	s.operator.run(s.T, "sh", "-ec", s.redisCommand("flushall")+"; "+s.redisCommand("script flush"))
	s.requireWorkWithoutRedis(e)
	s.awaitRedisHealed()
}

// It comes back with neither keys nor users.
func redisDown(s scene) {
	e := s.plant(nil)
	down(s.T, syscall.SIGKILL, s.redis)
	s.requireWorkWithoutRedis(e)
	up(s.T, s.redis)
	s.awaitRedisHealed()
}

func redisHanging(s scene) {
	e := s.plant(nil)
	require.NoError(s, s.redis.process.Signal(syscall.SIGSTOP))
	defer s.awaitRedisHealed()
	defer func() { require.NoError(s, s.redis.process.Signal(syscall.SIGCONT)) }()
	s.requireWorkWithoutRedis(e)
}

func postgresRestarted(s scene) {
	e := s.plant(nil)
	// The first is a clean stop, and the second a crash.
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGQUIT} {
		down(s.T, signal, s.postgres)
		for _, response := range []*harness.Response{
			s.once(http.MethodPost, "/v1/sandboxes", harness.Object{"runtime": sandboxRuntime}),
			s.once(http.MethodGet, e.path(), nil),
			s.once(http.MethodPost, e.path()+"/pause", harness.Object{}),
			s.once(http.MethodGet, "/readyz", nil),
		} {
			response.Problem(s, http.StatusServiceUnavailable, "unavailable")
			require.NotEmpty(s, response.Header.Get("Retry-After"))
		}
		require.Len(s, s.runsOn(e.id), 1)
		up(s.T, s.postgres)
		require.NoError(s, s.aimed.write(e))
	}

	harness.Eventually(s, func() error {
		var listeners int
		err := s.query(&listeners, `SELECT count(*) FROM pg_stat_activity WHERE query = 'LISTEN access_changed'`)
		if err == nil && listeners != len(s.gateways) {
			return fmt.Errorf("%d gateways listen for revocations", listeners)
		}
		return err
	})
	// Builds are the gateways' jobs. The schedulers' have a leader, which alone schedules them.
	s.build()
	var restarted string
	require.NoError(s, s.query(&restarted, `SELECT now()::text`))
	harness.Eventually(s, func() error {
		return s.query(new(int64), `SELECT id FROM river_job WHERE kind = 'sweep' AND state = 'completed' AND created_at > $1::text::timestamptz LIMIT 1`, restarted)
	})
}

// fill takes all the free space of the filesystem, until the file is removed.
func fill(path string) error {
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		return err
	}
	for more := int64(1 << 30); more >= 4096; {
		if err := unix.Fallocate(int(file.Fd()), 0, size, more); errors.Is(err, unix.ENOSPC) {
			more /= 2
		} else if err != nil {
			return err
		} else {
			size += more
		}
	}
	return nil
}

func diskFull(s scene) {
	// The load's writes would rightly fail on such a host.
	s.steady.quiet.Lock()
	defer s.steady.quiet.Unlock()
	planted := s.plantOnVictim(2)
	running := planted[0]
	require.NoError(s, s.aimed.pause(planted[1])) // The verification reads it.
	ballast := s.victim.path(dataDir, "ballast")
	defer func() { require.NoError(s, os.Remove(ballast)) }()
	require.NoError(s, fill(ballast))

	for _, step := range []string{"/pause", "/snapshots", "/forks"} {
		refusal := s.once(http.MethodPost, running.path()+step, harness.Object{}).Problem(s, http.StatusServiceUnavailable, "no_capacity")
		require.Contains(s, refusal.Detail, "disk", step)
	}
	require.NoError(s, s.aimed.read(running))

	// Placement learns of the disk from a heartbeat. Until then, a start can fit in what the host has evicted.
	harness.Eventually(s, func() error {
		const leastForAStart = 256
		require.NoError(s, fill(ballast))
		var shown struct {
			Load *struct {
				FreeMiB int64 `json:"free_disk_mib"`
			}
		}
		err := s.persist(s.adminKey, http.MethodGet, "/v1/admin/hosts/"+s.victim.id, nil, &shown)
		if err == nil && (shown.Load == nil || shown.Load.FreeMiB >= leastForAStart) {
			return fmt.Errorf("the host's load is %+v", shown.Load)
		}
		return err
	})
	s.requireElsewhere(s.plant(nil))
}

func storeDown(s scene) {
	stored, snapshot := s.saveOnVictim()
	e := s.plant(nil)
	down(s.T, syscall.SIGKILL, s.store)

	require.NoError(s, s.aimed.pause(e))
	waiting := s.await(e, func(now shown) bool { return now.StorageProblem != "" })
	require.Equal(s, "host", waiting.Storage)
	require.Contains(s, waiting.StorageProblem, "object store")
	require.NoError(s, s.aimed.readCopy(e))

	request := s.besides(s.victim)[0].pin()
	request["snapshot"] = snapshot.id
	key := rand.Text()
	create := func() *harness.Response {
		return s.through(0, s.aimed.key).Call(s, http.MethodPost, "/v1/sandboxes", request, "Idempotency-Key", key)
	}
	require.Contains(s, create().Problem(s, http.StatusServiceUnavailable, "unavailable").Detail, "object store")
	require.NoError(s, s.aimed.resume(stored), "its own host needs no store")

	up(s.T, s.store)
	s.await(e, isShared)
	harness.Eventually(s, func() error {
		repeat := create()
		if repeat.Status == http.StatusServiceUnavailable {
			return fmt.Errorf("the repeat is still refused: %s", repeat.Body)
		}
		var made shown
		repeat.Expect(s, http.StatusCreated).Decode(s, &made)
		s.aimed.add(entry{id: made.ID, data: snapshot.data})
		return nil
	})
}
