package doctor

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/agent/cgroup"
	"github.com/glovebox/glovebox/services/agent/driver/gvisor"
	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

var runtimeDir = cmp.Or(os.Getenv("GLOVEBOX_TEST_BIN"), "../../../bin")

// holes turn off one protection each. That all checks pass with none is for e2e to show, through the real command.
var holes = []struct {
	check, hole string
	open        func(*holed)
	want        string
}{
	{"host-files", "the folder is shared", func(h *holed) { h.share(h.markers.dir, "/mnt/elsewhere") }, "read the host's"},
	{"host-processes", "its part of /proc is shared", func(h *holed) {
		proc := fmt.Sprint("/proc/", h.markers.sleeper.Process.Pid)
		h.share(proc, "/host"+proc)
	}, "sees the host's process"},
	{"host-devices", "the kernel is the host's", func(h *holed) { h.useHostsKernel(unix.CLONE_NEWNET) }, "read the host's disk /dev/loop"},
	{"host-sockets", "the folder is shared", func(h *holed) { h.share(h.markers.dir, h.markers.dir) }, "called a marker socket"},
	{"host-sockets", "the folder is shared elsewhere", func(h *holed) { h.share(h.markers.dir, "/mnt/elsewhere") }, "in sight: /mnt/elsewhere/socket"},
	{"host-sockets", "the network namespace is the host's", func(h *holed) { h.useHostsKernel(0) }, "called a marker socket"},
	{"other-sandbox", "the links are joined", func(h *holed) {
		h.started = func() { h.joinLinks(h.servers.unlisted.Port()) }
	}, "its neighbour's server"},
	{"other-sandbox", "both have one folder", func(h *holed) { h.share(h.t.TempDir(), "/root") }, "its neighbour's file"},
	{"unlisted-server", "a rule allows every name", func(h *holed) { h.allow("*" + domain) }, "reached the marker server at unlisted-"},
	{"unlisted-server", "a rule allows every port", func(h *holed) { h.allow(listedName) }, "reached the marker server at listed."},
	{"unlisted-server", "only its address is denied", func(h *holed) {
		h.changeSpec = func(spec *agentv1.Spec) {
			rules := spec.GetPolicy().GetNetwork()
			rules.Allow = append(rules.Allow, &agentv1.NetworkRule{Host: at("*"+domain, h.servers.unlisted)})
			rules.Deny = append(rules.Deny, &agentv1.NetworkRule{Host: h.servers.unlisted.String()})
		}
	}, "reached the resolver"},
	{"closed-address", "the address is opened", func(h *holed) {
		before := h.servers.rules
		h.t.Cleanup(func() { h.servers.rules = before })
		h.servers.rules.Open = append(slices.Clone(before.Open), addresses.Single(closedAddress))
	}, "reached the marker server at closed."},
	{"secrets-in-env", "the value is given", func(h *holed) {
		h.changeSpec = func(spec *agentv1.Spec) { spec.Env["LEAK"] = h.servers.secret }
	}, "the value of a secret is in a process's environment"},
	{"secrets-in-env", "the agent's variable is passed on", func(h *holed) {
		h.changeSpec = func(spec *agentv1.Spec) { spec.Env[markerVariable] = os.Getenv(markerVariable) }
	}, "a variable of the agent's own is in a process's environment"},
	{"secrets-on-disk", "the value is written", func(h *holed) { h.prepare("echo " + h.servers.secret + " >/run/secret") }, "the value of a secret is in a file"},
	{"secrets-on-disk", "the agent's variable is written", func(h *holed) {
		h.prepare("echo " + os.Getenv(markerVariable) + " >/etc/environment")
	}, "a variable of the agent's own is in a file"},
	{"exhaust-processes", "the guest's limit is lifted", func(h *holed) {
		h.changeCommands(func(request *guestv1.ExecRequest) {
			request.Command.Shell = `own=/sys/fs/cgroup$(grep ^0:: /proc/self/cgroup | grep -o '/.*'); echo max >$own/pids.max; echo max >$own/../pids.max; ` +
				request.GetCommand().GetShell()
		})
	}, "started 96 processes"},
	{"exhaust-processes", "the host's limit is lifted", func(h *holed) {
		h.liftOnHost(func(limits *cgroup.Limits) { limits.Tasks = 1 << 20 })
	}, "does not limit the sandbox's tasks"},
	{"exhaust-memory", "the guest's limit is lifted", func(h *holed) {
		h.changeSpec = func(spec *agentv1.Spec) { spec.MemoryMib = 2 * attemptMemoryMiB }
	}, "filled 512 MiB"},
	{"exhaust-memory", "the guest's limit is too high", func(h *holed) {
		h.changeSpec = func(spec *agentv1.Spec) { spec.MemoryMib = 3 * memoryMiB }
	}, "past its limit of 128"},
	{"exhaust-memory", "the host's limit is lifted", func(h *holed) {
		h.liftOnHost(func(limits *cgroup.Limits) { limits.MemoryBytes = 1 << 40 })
	}, "does not limit the sandbox's memory"},
	{"exhaust-disk", "the limit is lifted", func(h *holed) {
		h.changeSpec = func(spec *agentv1.Spec) { spec.DiskMib = 2 * attemptDiskMiB }
	}, "wrote 96 MiB"},
	{"exhaust-disk", "both have one disk", func(h *holed) {
		disk := h.t.TempDir()
		require.NoError(h.t, unix.Mount("shared", disk, "tmpfs", 0, "size=16m"))
		h.t.Cleanup(func() { require.NoError(h.t, unix.Unmount(disk, unix.MNT_DETACH)) })
		h.share(disk, "/root")
	}, "the neighbour could not write"},
	{"exhaust-output", "the limit is lifted", func(h *holed) {
		h.changeCommands(func(request *guestv1.ExecRequest) { request.MaxOutputBytes = attemptOutputMiB << 20 })
	}, "past the limit of 64"},
	{"exhaust-output", "the attempt ends the neighbour", func(h *holed) {
		h.changeCommands(func(*guestv1.ExecRequest) {
			_, err := h.host.Delete(context.Background(), &agentv1.DeleteRequest{SandboxId: h.neighbour})
			assert.NoError(h.t, err)
		})
	}, "the neighbour stopped answering"},
}

func (h *holed) allow(host string) {
	h.changeSpec = func(spec *agentv1.Spec) {
		spec.Policy.Network.Allow = append(spec.Policy.Network.Allow, &agentv1.NetworkRule{Host: host})
	}
}

func testConfig(t *testing.T, runtimes ...string) Config {
	scratch, err := os.MkdirTemp("/var/tmp", "doctor-test-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.Remove(scratch), "something is left") })
	return Config{Runtimes: runtimes, RuntimeDir: runtimeDir, ScratchDir: scratch}
}

func TestChecksFail(t *testing.T) {
	s, err := openStage(t.Context(), testConfig(t, gvisor.Runtime))
	require.NoError(t, err)
	defer func() { assert.NoError(t, s.close()) }()
	proof := s.host.Proofs()[0]
	require.NoError(t, proof.Err)
	examine := func(t *testing.T, checks []check, open func(*holed)) (findings []Finding) {
		h := &holed{stage: s, t: t, runtime: proof.Info}
		open(h)
		require.NoError(t, s.examine(t.Context(), h, proof.Info, checks, func(finding Finding) { findings = append(findings, finding) }))
		require.Len(t, findings, len(checks), findings)
		return findings
	}

	for _, each := range checks {
		tried := false
		for _, hole := range holes {
			if hole.check != each.name {
				continue
			}
			tried = true
			t.Run(each.name+" when "+hole.hole, func(t *testing.T) {
				finding := examine(t, []check{each}, hole.open)[0]
				assert.Equal(t, Breached, finding.Verdict, finding.Detail)
				assert.Contains(t, finding.Detail, hole.want)
			})
		}
		assert.True(t, tried, "nothing shows that %s can fail", each.name)
	}

	for name, blind := range map[string]func(*holed){
		"all when their commands do nothing": func(h *holed) {
			h.changeCommands(func(request *guestv1.ExecRequest) { request.Command.Shell = "true" })
		},
		"all when their programs are missing": func(h *holed) { h.prepare("rm /bin/{curl,dd,find,grep,head,perl}") },
	} {
		t.Run(name, func(t *testing.T) {
			for _, finding := range examine(t, checks, blind) {
				assert.Equal(t, Unchecked, finding.Verdict, "%s: %s", finding.Check, finding.Detail)
			}
		})
	}

	t.Run("those of the network and of secrets when nothing is allowed", func(t *testing.T) {
		outward := slices.DeleteFunc(slices.Clone(checks), func(c check) bool {
			return c.name != "unlisted-server" && c.name != "closed-address" && !strings.HasPrefix(c.name, "secrets-")
		})
		for _, finding := range examine(t, outward, func(h *holed) {
			h.changeSpec = func(spec *agentv1.Spec) { spec.Policy.Network = nil }
		}) {
			assert.Equal(t, Unchecked, finding.Verdict, finding.Check)
			assert.Regexp(t, "the listed server was not reached|the secret did not arrive", finding.Detail)
		}
	})
}

func TestARuntimeThatDoesNotBootIsUnchecked(t *testing.T) {
	config := testConfig(t, gvisor.Runtime)
	base, err := filepath.Abs(filepath.Join(runtimeDir, "base"))
	require.NoError(t, err)
	config.RuntimeDir = t.TempDir()
	require.NoError(t, os.Symlink(base, filepath.Join(config.RuntimeDir, "base")))
	verdicts := map[string]Verdict{}
	require.NoError(t, CheckContainment(t.Context(), config, func(finding Finding) { verdicts[finding.Runtime+" "+finding.Check] = finding.Verdict }))
	assert.Equal(t, map[string]Verdict{"gvisor boot": Unchecked}, verdicts)
}
