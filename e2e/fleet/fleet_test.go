package fleet

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

const (
	pollInterval   = 100 * time.Millisecond
	gloveboxd      = repository + "/bin/gloveboxd"
	memoryMiB      = 128
	sandboxRuntime = "gvisor"
	// neverLost is longer than any test waits, so that a slow machine cannot make a short cut a loss.
	neverLost = time.Hour
)

// fleet is the installation, with its load.
type fleet struct {
	dir, repository, logDir string

	// operator is where an admin runs commands.
	operator               *machine
	postgres, redis, store *service
	gateways, schedulers   []*service
	// env has the settings that gateways, schedulers and the operator share.
	env      []string
	adminKey string

	hosts  []*host
	joined int
	// lost is the host that a fault has given up since the last verification, if any.
	lost atomic.Pointer[host]

	// steady is the load in the background, and aimed makes the steps that a fault needs.
	steady *ledger
	aimed  *client
	// stepTimes has how long each of stepsOfALife takes with no fault.
	stepTimes []time.Duration
}

func startFleet(t *testing.T) *fleet {
	bin, err := harness.Bin("")
	require.NoError(t, err)
	f := &fleet{dir: os.Getenv(dirVariable), repository: filepath.Dir(bin)}
	f.logDir = cmp.Or(*logDir, f.dir)
	require.NoError(t, os.MkdirAll(f.logDir, 0o755))
	defer f.showLogsOnFailure(t)()
	shell(t, "ip link add fleet type bridge\n"+configure("fleet", testNumber))

	f.operator = f.newMachine(t, "operator", 2, "")
	f.startStores(t)
	f.install(t)
	for i := range 2 {
		scheduler := f.newService(f.newMachine(t, fmt.Sprint("scheduler", i+1), 6+i, ""), 7071, f.env)
		scheduler.arguments = []string{
			gloveboxd, "scheduler", "--listen", scheduler.address, "--host-grace", "2s", "--host-patience", "3s", "--runtime-order", sandboxRuntime,
			"--default-memory-mib", fmt.Sprint(memoryMiB), "--default-disk-mib", "64", "--default-timeout", "24h",
		}
		f.schedulers = append(f.schedulers, scheduler)
	}
	f.loseHostsAfter(neverLost)
	for i := range 2 {
		gateway := f.newService(f.newMachine(t, fmt.Sprint("gateway", i+1), 8+i, ""), 8080, f.env)
		gateway.arguments = []string{gloveboxd, "gateway", "--listen", gateway.address, "--scheduler", f.schedulerList(i), "--cache-dir", home + "/cache"}
		f.gateways = append(f.gateways, gateway)
	}
	up(t, slices.Concat(f.schedulers, f.gateways)...)
	for i := range 3 {
		f.hosts = append(f.hosts, f.addHost(t, 10+i))
	}
	for _, h := range f.hosts {
		f.awaitJoined(t, h)
	}
	return f
}

// loseHostsAfter takes effect as the schedulers next start.
func (f *fleet) loseHostsAfter(silence time.Duration) {
	for _, scheduler := range f.schedulers {
		scheduler.env = slices.Concat(f.env, []string{"GLOVEBOX_HOST_LOST_AFTER=" + silence.String()})
	}
}

// schedulerList begins with either scheduler, so that both have callers.
func (f *fleet) schedulerList(first int) string {
	return f.schedulers[first%2].address + "," + f.schedulers[(first+1)%2].address
}

// startStores starts the object store first, since it is slow to take its first writes.
func (f *fleet) startStores(t *testing.T) {
	password := rand.Text()
	storeKeys := []string{"GLOVEBOX_S3_ACCESS_KEY=glovebox", "GLOVEBOX_S3_SECRET_KEY=" + password}
	shell(t, quote(f.repository+"/scripts/install-conda.sh")+" seaweedfs")
	store := f.newMachine(t, "store", 3, "")
	store.run(t, "mount", "-t", "tmpfs", "tmpfs", "/tmp") // SeaweedFS leaves sockets there.
	f.store = f.newService(store, 8333, storeKeys, repository+"/scripts/run-s3.sh", home, store.ip+":8333")
	f.store.launch(t)

	f.redis = f.newService(f.newMachine(t, "redis", 4, ""), 6379, nil, "redis-server", "--dir", home, "--save", "", "--requirepass", password)
	f.redis.launch(t)

	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	require.NotEmpty(t, servers, "`make build` installs Postgres")
	server := servers[len(servers)-1]
	asPostgres := []string{"setpriv", "--reuid", "postgres", "--regid", "postgres", "--clear-groups"}
	postgres := f.newMachine(t, "postgres", 5, "")
	postgres.run(t, "chown", "postgres", home)
	postgres.run(t, append(asPostgres, "sh", "-ec", fmt.Sprintf(`cd %s
		%s/initdb --no-sync --encoding UTF8 --locale C data
		echo 'host all all 192.0.2.0/24 scram-sha-256' >data/pg_hba.conf
		printf '%%s\n' "CREATE ROLE glovebox LOGIN CREATEROLE PASSWORD '%s'" 'CREATE DATABASE glovebox OWNER glovebox' | %s --single -D data postgres`,
		home, filepath.Dir(server), password, server))...)
	// No fault here loses what is in the page cache.
	f.postgres = f.newService(postgres, 5432, nil,
		append(asPostgres, server, "-D", home+"/data", "-h", postgres.ip, "--unix_socket_directories=", "--fsync=off", "--jit=off")...)
	up(t, f.postgres, f.redis, f.store)

	f.env = append(storeKeys,
		"GLOVEBOX_OBJECT_STORE=s3://glovebox/fleet", "GLOVEBOX_S3_ENDPOINT=http://"+f.store.address,
		"GLOVEBOX_DATABASE_URL=postgres://glovebox:"+password+"@"+f.postgres.address+"/glovebox?sslmode=disable",
		"GLOVEBOX_REDIS_URL=redis://default:"+password+"@"+f.redis.address)
}

// setting returns one of env.
func (f *fleet) setting(name string) string {
	at := slices.IndexFunc(f.env, func(variable string) bool { return strings.HasPrefix(variable, name+"=") })
	return strings.TrimPrefix(f.env[at], name+"=")
}

// install ships BusyBox as the base template, since unpacking Debian on every host would take most of the run.
func (f *fleet) install(t *testing.T) {
	f.operator.run(t, "sh", "-ec", "cd "+home+`
		mkdir -p base root/bin root/etc root/home/user root/tmp
		cp /bin/busybox root/bin
		for name in sh cat sleep head; do ln -s busybox root/bin/$name; done
		printf 'root:x:0:0::/:/bin/sh\nuser:x:1000:1000::/home/user:/bin/sh\n' >root/etc/passwd
		chown 1000:1000 root/home/user
		tar -c -C root -f base/rootfs.tar .`)
	require.NoError(t, f.operator.try(f.env, gloveboxd, "init", "--runtime-dir", home, "--templates", "base",
		"--encryption-keys-file", home+"/keys", "--admin-key-file", home+"/admin-key"))
	f.env = append(f.env, "GLOVEBOX_ENCRYPTION_KEYS="+strings.TrimSpace(contents(f.operator.path(home, "keys"))))
	f.adminKey = strings.TrimSpace(contents(f.operator.path(home, "admin-key")))
}

// through returns a client of one gateway.
func (f *fleet) through(gateway int, key string) *harness.Client {
	return &harness.Client{URL: "http://" + f.gateways[gateway%len(f.gateways)].address, Key: key}
}

// admin makes a platform admin's request, which must succeed.
func (f *fleet) admin(t *testing.T, method, path string, body, answer any) {
	t.Helper()
	require.NoError(t, f.persist(f.adminKey, method, "/v1/admin"+path, body, answer))
}

// newKey returns the id and the text of a new key of the tenant.
func (f *fleet) newKey(t *testing.T, tenantID string) (id, key string) {
	t.Helper()
	var made struct{ ID, Key string }
	f.admin(t, http.MethodPost, "/tenants/"+tenantID+"/keys", harness.Object{"name": "test"}, &made)
	return made.ID, made.Key
}

// showLogsOnFailure returns a function that prints the end of what the services have logged since, if the test has failed.
func (f *fleet) showLogsOnFailure(t *testing.T) func() {
	const maxBytes = 3 << 10
	offsets := map[string]int{}
	logs := func() (paths []string) {
		for _, kind := range []string{"gateway", "scheduler", "host"} {
			found, _ := filepath.Glob(filepath.Join(f.logDir, kind+"*.log"))
			paths = append(paths, found...)
		}
		return paths
	}
	for _, path := range logs() {
		offsets[path] = len(contents(path))
	}
	return func() {
		for _, path := range logs() {
			if log := contents(path); t.Failed() && len(log) > offsets[path] {
				t.Logf("%s:\n%s", filepath.Base(path), log[max(offsets[path], len(log)-maxBytes):])
			}
		}
	}
}
