package process

import (
	"cmp"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// daemonRoom is kept from commands for the daemon and the kernel, together with a share of all memory.
	daemonRoom      = 24 << 20
	daemonRoomShare = 32

	// The guard acts when less than lowMemory is free. It counts on the host to allow hostSlack beyond the sandbox's
	// size, and on no CPU filling memory faster than fillRate. While nothing grows it counts on idleSlack, which the
	// host also allows unless gVisor's own needs are great, so that idle sandboxes cost less.
	lowMemory = 4 << 20
	hostSlack = 48 << 20
	idleSlack = 192 << 20
	fillRate  = 3 << 30 // Bytes a second.

	minPollPause       = 2 * time.Millisecond
	minReleasePatience = 50 * time.Millisecond
	maxReleasePatience = 3 * time.Second
	releaseTimePerMiB  = 10 * time.Millisecond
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
func (s *Service) guardMemory() {
	alarm := newAlarm()
	var freeBefore uint64
	for range s.families.founded {
		for len(s.families.all()) > 0 {
			_, free := systemMemory()
			if free < lowMemory {
				// Choosing and killing take time, in which the others must not grow.
				s.freezer.briefly(func() { killUntilRelieved(s.families.all()) })
			}
			slack := uint64(hostSlack)
			if free == freeBefore {
				slack = idleSlack
			}
			freeBefore = free
			alarm.sleep(pollPause(free+slack, s.settings.Load().Size.VCPUs))
		}
	}
}

// pollPause is the least time in which commands could use up all headroom.
func pollPause(headroom uint64, vcpus int) time.Duration {
	seconds := float64(headroom) / fillRate / float64(max(vcpus, 1))
	return max(minPollPause, time.Duration(seconds*float64(time.Second)))
}

type offender struct {
	family *family
	pid    int
	bytes  int
}

// killUntilRelieved kills processes, largest first, until memory is no longer low.
func killUntilRelieved(families []*family) {
	var offenders []offender
	for _, each := range families {
		for _, pid := range each.group.Processes() {
			offenders = append(offenders, offender{family: each, pid: pid, bytes: residentBytes(pid)})
		}
	}
	slices.SortFunc(offenders, func(a, b offender) int { return cmp.Compare(b.bytes, a.bytes) })

	// Memory comes back some time after its process has gone. Going on too soon would kill an innocent one.
	patience := minReleasePatience
	for _, victim := range offenders {
		if awaitRelief(patience) {
			return
		}
		victim.family.oomKilled.Store(true)
		_ = unix.Kill(victim.pid, unix.SIGKILL) // It may have ended by itself.
		patience = min(maxReleasePatience, minReleasePatience+time.Duration(victim.bytes>>20)*releaseTimePerMiB)
	}
	awaitRelief(patience)
}

func awaitRelief(patience time.Duration) bool {
	for deadline := time.Now().Add(patience); ; time.Sleep(minPollPause) {
		if _, free := systemMemory(); free >= lowMemory {
			return true
		}
		if time.Now().After(deadline) {
			return false
		}
	}
}

// residentBytes returns zero for a process that is gone.
func residentBytes(pid int) int {
	statm, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/statm")
	fields := strings.Fields(string(statm))
	if len(fields) < 2 {
		return 0
	}
	pages, _ := strconv.Atoi(fields[1])
	return pages * os.Getpagesize()
}
