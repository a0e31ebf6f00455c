package conformance

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/driver/gvisor"
	"github.com/glovebox/glovebox/services/agent/driver/kata"
	"github.com/glovebox/glovebox/services/agent/driver/qemu"
	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
	"github.com/glovebox/glovebox/services/internal/thread"
)

// atLinksEnd runs work in the sandbox's own network namespace on the host.
func (b *box) atLinksEnd(t *testing.T, work func() error) {
	t.Helper()
	namespace, err := os.Open(filepath.Join(b.dir(), "network"))
	require.NoError(t, err)
	defer namespace.Close()
	require.NoError(t, thread.Disposable(func() error {
		if err := unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err != nil {
			return err
		}
		return work()
	}))
}

func TestASilentGuestCanStillBePaused(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		b.startMemo(t, "unsaid", 0)
		restartHost(t, func() {
			b.atLinksEnd(t, func() error {
				guest := &net.IPNet{IP: net.ParseIP(guestlink.GuestIP), Mask: net.CIDRMask(32, 32)}
				return netlink.RouteAdd(&netlink.Route{Dst: guest, Type: unix.RTN_PROHIBIT})
			})
		})
		status, err := b.tryPause(t, false)
		require.NoError(t, err)
		if !slices.Contains(runtime.Capabilities, driver.MemorySnapshot) {
			require.Equal(t, agentv1.State_STATE_RUNNING, status.GetState(), "its disk alone would have lost writes")
			return
		}
		requireState(t, agentv1.State_STATE_PAUSED, status, nil)
		b.resume(t)
		require.Equal(t, "unsaid", b.memo(t, ""))
	})
}

func TestTheLinkLeadsNowhere(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		var (
			devices []netlink.Link
			routes  []netlink.Route
		)
		b.atLinksEnd(t, func() (err error) {
			if devices, err = netlink.LinkList(); err == nil {
				routes, err = netlink.RouteList(nil, netlink.FAMILY_ALL)
			}
			return err
		})
		var up []string
		for _, device := range devices {
			if device.Attrs().Flags&net.FlagUp != 0 {
				up = append(up, device.Attrs().Name)
			}
		}
		require.ElementsMatch(t, []string{"lo", "sandbox"}, up)
		for _, route := range routes {
			require.Nil(t, route.Gw)
		}

		// The far end is not the host: a port that the host has open is refused there at once.
		port := strings.TrimPrefix(host.server.URL, "http://127.0.0.1:")
		require.Contains(t, string(b.exec(t, "echo >/dev/tcp/"+guestlink.HostIP+"/"+port).GetStderr()), "refused")
	})
}

func TestOnlyTheAgentReachesTheGuestDaemon(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		for _, address := range []string{"127.0.0.1", guestlink.GuestIP} {
			result := b.exec(t, fmt.Sprintf("curl -sf 'http://%s:%s/file?path=/etc/shadow&user=root'", address, guestlink.Port))
			require.NotZero(t, result.GetExit().GetCode())
			require.Empty(t, result.GetStdout())
		}
		_, err := guestv1.NewControlServiceClient(b.client, guestURL, rpc.Options()).Quiesce(t.Context(), &guestv1.QuiesceRequest{})
		requireProblem(t, problem.NotFound, err)
	})
}

func TestTheHostLimitsTheWholeSandbox(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		b := start(t, runtime)
		limit := func(names ...string) int {
			for _, dir := range b.cgroups(t) {
				for _, name := range names {
					if text, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
						require.NotEmpty(t, processesBelow(t, dir), dir)
						value, err := strconv.Atoi(strings.Fields(string(text))[0])
						require.NoError(t, err)
						return value
					}
				}
			}
			require.FailNow(t, "no such limit", names)
			return 0
		}
		require.Equal(t, 100_000, limit("cpu.max", "cpu.cfs_quota_us"))
		require.InDelta(t, 512<<20, limit("memory.max", "memory.limit_in_bytes"), 256<<20)
		require.Less(t, limit("pids.max"), 4096)

		hostKernel, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
		require.NoError(t, err)
		guestKernel := strings.TrimSpace(string(b.exec(t, "cat /proc/sys/kernel/random/boot_id").GetStdout()))
		require.Equal(t, runtime.Runtime == kata.RuncRuntime, guestKernel == strings.TrimSpace(string(hostKernel)), "only runc shares the host's kernel")
		require.NotContains(t, b.hostProcesses(t), os.Getpid())
	})
}

func TestASandboxLeavesTheHostsFilesAlone(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		if runtime.Runtime != qemu.Runtime && runtime.Runtime != gvisor.Runtime {
			return // A containerd shim shares containerd's own mounts.
		}
		other := t.TempDir()
		require.NoError(t, unix.Mount("unrelated", other, "tmpfs", 0, ""))
		defer func() { require.NoError(t, unix.Unmount(other, 0)) }()
		var before, after unix.Stat_t
		require.NoError(t, unix.Stat(os.DevNull, &before))
		b := start(t, runtime)
		require.NoError(t, unix.Stat(os.DevNull, &after))
		require.Equal(t, before.Ctim, after.Ctim, "the runtime changed the owner of %s", os.DevNull)
		for _, pid := range b.hostProcesses(t) {
			require.Eventually(t, func() bool {
				mounts, _ := os.ReadFile(fmt.Sprintf("/proc/%d/mountinfo", pid))
				return !strings.Contains(string(mounts), "unrelated")
			}, patience, 10*time.Millisecond)
		}
	})
}

func TestQEMUIsConfined(t *testing.T) {
	eachRuntime(t, func(t *testing.T, runtime driver.Info) {
		if runtime.Runtime != qemu.Runtime {
			return
		}
		users := map[string]bool{"0": true}
		for _, b := range []*box{start(t, runtime), start(t, runtime)} {
			pids := b.hostProcesses(t)
			require.Len(t, pids, 1)
			proc := "/proc/" + strconv.Itoa(pids[0])
			status, err := os.ReadFile(proc + "/status")
			require.NoError(t, err)
			for _, line := range []string{"CapEff:\t0000000000000000", "CapPrm:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2"} {
				require.Contains(t, string(status), line)
			}
			_, ids, _ := strings.Cut(string(status), "Uid:")
			user := strings.Fields(ids)[0]
			require.False(t, users[user], "user %s is root or another sandbox's", user)
			users[user] = true

			for _, kind := range []string{"mnt", "pid", "net", "ipc", "uts"} {
				own, _ := os.Readlink("/proc/self/ns/" + kind)
				its, err := os.Readlink(proc + "/ns/" + kind)
				require.NoError(t, err)
				require.NotEqual(t, own, its)
			}
			visible, err := filepath.Glob(proc + "/root/*")
			require.NoError(t, err)
			for _, path := range visible {
				require.Contains(t, []string{"dev", "firmware", "initramfs", "lib", "lib64", "qemu-system-x86_64", "vmlinux"}, filepath.Base(path))
			}

			// Its memory image is shared with other sandboxes, so it must not be able to write it.
			descriptors, err := filepath.Glob(proc + "/fd/*")
			require.NoError(t, err)
			images, usesKVM := 0, false
			for _, descriptor := range descriptors {
				target, _ := os.Readlink(descriptor)
				usesKVM = usesKVM || target == "anon_inode:kvm-vm"
				if strings.HasSuffix(target, "memory.raw") {
					info, err := os.Lstat(descriptor)
					require.NoError(t, err)
					require.Zero(t, info.Mode().Perm()&0o200, "the image is open for writing")
					images++
				}
			}
			require.Equal(t, 1, images)
			require.Equal(t, runtime.Isolation == driver.MicroVM, usesKVM, "the isolation is what it is said to be")
		}
	})
}
