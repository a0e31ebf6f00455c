package fleet

import (
	"encoding/json"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

const (
	dataDir      = home + "/data"
	cgroupParent = "glovebox"
)

// host is a machine with an agent, a volume and cgroups of its own.
type host struct {
	*service
	id     string
	number int
	// unit is the agent's cgroup, and sandboxes is above each sandbox's.
	unit, sandboxes cgroup
}

// addHost launches an agent, with a token that is good for one host.
func (f *fleet) addHost(t *testing.T, number int) *host {
	t.Helper()
	f.joined++
	name := fmt.Sprint("host", f.joined)
	root := ownCgroup().child(filepath.Base(f.dir)).child(name)
	h := &host{number: number, unit: root.child("agent.service"), sandboxes: root.child(cgroupParent)}
	require.NoError(t, root.create())
	require.NoError(t, h.unit.create())
	volume := filepath.Join(home, filepath.Base(f.dir)+".xfs") // By this name awaitNoLoopDevice knows it.
	on := f.newMachine(t, name, number, root.asRoot()+fmt.Sprintf(`
		truncate -s 6G %[2]s; mkfs.xfs -q -m reflink=1 %[2]s
		mkdir %[1]s; mount -o loop,noatime,discard %[2]s %[1]s`, dataDir, volume))

	var token struct{ Token string }
	f.admin(t, http.MethodPost, "/join-tokens", harness.Object{}, &token)
	const enterUnit = `for unit in $(find /sys/fs/cgroup -maxdepth 2 -name agent.service); do echo 0 >$unit/cgroup.procs; done; exec "$@"`
	h.service = f.newService(on, 7402, []string{"GLOVEBOX_JOIN_TOKEN=" + token.Token},
		"sh", "-ec", enterUnit, "sh", gloveboxd, "agent", "--listen", on.ip+":7402", "--scheduler", f.schedulerList(number),
		"--data-dir", dataDir, "--cgroup-parent", "/"+cgroupParent, "--runtimes", sandboxRuntime, "--labels", "name="+name)
	h.launch(t)
	return h
}

func (f *fleet) awaitJoined(t *testing.T, h *host) {
	t.Helper()
	up(t, h.service)
	var identity struct {
		HostID string `json:"host_id"`
	}
	require.NoError(t, json.Unmarshal([]byte(contents(h.path(dataDir, "identity/host.json"))), &identity))
	h.id = identity.HostID
	f.awaitHost(t, h, "ready")
}

// awaitHost waits for the API to show the host in a state.
func (f *fleet) awaitHost(t *testing.T, h *host, state string) {
	t.Helper()
	harness.Eventually(t, func() error {
		var shown struct{ State string }
		err := f.persist(f.adminKey, http.MethodGet, "/v1/admin/hosts/"+h.id, nil, &shown)
		if err == nil && shown.State != state {
			return fmt.Errorf("%s is %s, not %s", h.name, shown.State, state)
		}
		return err
	})
}

// order cordons, uncordons or drains a host, or declares it lost.
func (f *fleet) order(t *testing.T, h *host, verb string) {
	t.Helper()
	f.admin(t, http.MethodPost, "/hosts/"+h.id+"/"+verb, nil, nil)
}

// pin returns the fields of a create that only this host can take.
func (h *host) pin() harness.Object {
	return harness.Object{"host_labels": harness.Object{"name": h.name}}
}

// onto runs place while only one host takes sandboxes. Unlike pinned ones, they can then leave it.
func (f *fleet) onto(t *testing.T, h *host, place func()) {
	t.Helper()
	for _, other := range f.besides(h) {
		f.order(t, other, "cordon")
		defer f.order(t, other, "uncordon")
	}
	place()
}

func (f *fleet) besides(h *host) []*host {
	return slices.DeleteFunc(slices.Clone(f.hosts), func(other *host) bool { return other == h })
}

// runsOn names the hosts that really have processes of a sandbox, whatever the services believe.
func (f *fleet) runsOn(id string) (names []string) {
	for _, h := range f.hosts {
		if len(h.sandboxes.child(id).processes()) > 0 {
			names = append(names, h.name)
		}
	}
	return names
}

// stopUnit does what systemd and container runtimes do: it signals the agent, and kills all that is left in its cgroup.
func (h *host) stopUnit(t *testing.T, signal syscall.Signal) {
	t.Helper()
	down(t, signal, h.service)
	harness.Eventually(t, func() error {
		left := h.unit.processes()
		for _, pid := range left {
			_ = syscall.Kill(pid, syscall.SIGKILL) // It may have ended since.
		}
		if len(left) > 0 {
			return fmt.Errorf("the unit still has the processes %v", left)
		}
		return nil
	})
}
