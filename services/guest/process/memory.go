package process

import (
	"os"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/settings"
)

const (
	// daemonRoom is kept from commands for the daemon and the kernel, together with a share of all memory.
	daemonRoom      = 24 << 20
	daemonRoomShare = 32

	// The guard acts when less than lowMemory is free. It counts on the host to allow hostSlack beyond the sandbox's
	// size, and on no CPU filling memory faster than fillRate.
	lowMemory = 4 << 20
	hostSlack = 48 << 20
	fillRate  = 3 << 30 // Bytes a second.

	minPollPause    = 2 * time.Millisecond
	releasePatience = time.Second
)

// commandMemory returns how much memory all commands together may use. Beyond it the kernel kills one of them; it
// never picks the daemon, which is outside their cgroup.
func commandMemory(sandboxBytes uint64) uint64 {
	total := usableMemory(sandboxBytes)
	return total - min(total/2, daemonRoom+total/daemonRoomShare)
}

// usableMemory is the sandbox's size, if known, less what the kernel took at boot.
func usableMemory(sandboxBytes uint64) uint64 {
	total, _ := systemMemory()
	if sandboxBytes == 0 {
		return total
	}
	return min(total, sandboxBytes)
}

func systemMemory() (total, free uint64) {
	var info unix.Sysinfo_t
	_ = unix.Sysinfo(&info) // Fails only for a bad pointer.
	return info.Totalram * uint64(info.Unit), info.Freeram * uint64(info.Unit)
}

// guardMemory stands in for the OOM killer that gVisor lacks. Without it the host would kill the whole sandbox.
func guardMemory(families *families, current *settings.Store) {
	for range families.founded {
		for len(families.all()) > 0 {
			_, free := systemMemory()
			if free < lowMemory && killLargest(families.all()) {
				continue
			}
			time.Sleep(pollPause(free, current.Load().Size.VCPUs))
		}
	}
}

// pollPause is the least time in which commands could use up all headroom.
func pollPause(free uint64, vcpus int) time.Duration {
	seconds := float64(free+hostSlack) / fillRate / float64(max(vcpus, 1))
	return max(minPollPause, time.Duration(seconds*float64(time.Second)))
}

func killLargest(candidates []*family) bool {
	var victim, victimPages int
	var bereaved *family
	for _, candidate := range candidates {
		for _, pid := range candidate.group.Processes() {
			if pages := residentPages(pid); pages > victimPages {
				victim, victimPages, bereaved = pid, pages, candidate
			}
		}
	}
	if bereaved == nil {
		return false
	}
	bereaved.oomKilled.Store(true)
	_ = unix.Kill(victim, unix.SIGKILL) // It may have ended by itself.

	// Memory comes back some time after the kill. Looking again too soon would cost an innocent process its life.
	for deadline := time.Now().Add(releasePatience); time.Now().Before(deadline); time.Sleep(minPollPause) {
		if _, free := systemMemory(); free >= lowMemory {
			break
		}
	}
	return true
}

// residentPages returns zero for a process that is gone.
func residentPages(pid int) int {
	statm, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/statm")
	fields := strings.Fields(string(statm))
	if len(fields) < 2 {
		return 0
	}
	pages, _ := strconv.Atoi(fields[1])
	return pages
}
