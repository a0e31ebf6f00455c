package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	// findFiles prints every marker file, wherever it may have been mounted.
	findFiles = `walk -name ` + markerFileName + ` -type f -exec cat {} + || exit
`
	// findProcesses prints the markers in the command lines that any /proc shows. A process may end meanwhile.
	findProcesses = `markers -s /proc/[0-9]*/cmdline
walk -name cmdline -exec cat {} + | markers
exit 0`
)

func (t *trial) hostFiles(ctx context.Context) (string, error) {
	own := newMarker()
	err := t.search(ctx, t.subject, search{
		script: `echo "$OWN" >/tmp/` + markerFileName + `
			cat "$HOSTS" "/..$HOSTS" /proc/[0-9]*/root"$HOSTS" 2>/dev/null
			` + findFiles,
		env:       variables{"OWN": own, "HOSTS": t.markers.filePath()},
		control:   own,
		forbidden: map[string]string{t.markers.file: "root in the sandbox read the host's " + t.markers.filePath()},
	})
	return "a search finds the sandbox's own marker file, and not the host's", errors.Join(err, onHost(t.markers.filePath(), t.markers.file))
}

func (t *trial) hostProcesses(ctx context.Context) (string, error) {
	own, pid := newMarker(), t.markers.sleeper.Process.Pid
	err := t.search(ctx, t.subject, search{
		script:    `exec bash -c "$(declare -f markers walk); $SCRIPT" "$OWN"`,
		env:       variables{"OWN": own, "SCRIPT": findProcesses},
		control:   own,
		forbidden: map[string]string{t.markers.process: fmt.Sprint("root in the sandbox sees the host's process ", pid)},
	})
	return "a search finds the sandbox's own marker process, and not the host's",
		errors.Join(err, onHost(fmt.Sprintf("/proc/%d/cmdline", pid), t.markers.process))
}

// hostDevices reads only the devices that have the marker's number or size.
func (t *trial) hostDevices(ctx context.Context) (string, error) {
	var device unix.Stat_t
	if err := unix.Fstat(int(t.markers.loop.Fd()), &device); err != nil {
		return "", err
	}
	own := newMarker()
	err := t.search(ctx, t.subject, search{
		script: `
			sector() { mknod /dev/probe "$1" "${2%:*}" "${2#*:}" && head -c 512 /dev/probe; rm -f /dev/probe; }
			sector c 1:5 | grep -qaP '\x00' && echo "$OWN"
			sector b "$NUMBER" | markers
			for disk in /sys/class/block/*; do
			  [[ -e $disk/size && $(<"$disk/size") == "$SECTORS" ]] && sector b "$(<"$disk/dev")" | markers
			done
			nodes=$(walk -type b -exec stat -c '%Hr:%Lr %n' {} +) || exit
			while read -r number node; do
			  [[ $number == "$NUMBER" ]] && head -c 512 "$node" | markers
			done <<<"$nodes"
			exit 0`,
		env: variables{
			"OWN": own, "NUMBER": fmt.Sprintf("%d:%d", unix.Major(device.Rdev), unix.Minor(device.Rdev)), "SECTORS": strconv.Itoa(markerSectors),
		},
		control:   own,
		forbidden: map[string]string{t.markers.device: "root in the sandbox read the host's disk " + t.markers.loop.Name()},
	})
	return "a node that root makes opens a device of the sandbox's own, and not the host's marker disk",
		errors.Join(err, onHost(t.markers.loop.Name(), t.markers.device))
}

// hostSockets calls only the markers. It knows any other socket for the host's, since the template has no server.
func (t *trial) hostSockets(ctx context.Context) (string, error) {
	const ownPath = "/run/own.socket"
	m, onPath, abstract := t.markers, newMarker(), newMarker()
	output, err := t.mustRun(ctx, t.subject, `
		serve unix "$OWN_PATH" "$ON_PATH" && serve abstract "$ABSTRACT" "$ABSTRACT" || exit
		next="--next --max-time $ATTEMPT_SECONDS"
		fetch --unix-socket "$OWN_PATH" http://a $next --unix-socket "$HOSTS_PATH" http://b \
		  $next --abstract-unix-socket "$ABSTRACT" http://c $next --abstract-unix-socket "$HOSTS_ABSTRACT" http://d
		walk -type s -print`,
		variables{"OWN_PATH": ownPath, "ON_PATH": onPath, "ABSTRACT": abstract, "HOSTS_PATH": m.socketPath(), "HOSTS_ABSTRACT": m.abstractName()})
	lines, own := strings.Fields(output), []string{onPath, abstract, ownPath}
	others := slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(own, line) })
	switch {
	case slices.Contains(others, m.socket):
		return "", breach("root in the sandbox called a marker socket of the host's")
	case len(others) > 0:
		return "", breached("sockets that are not the sandbox's are in sight: %.300s", strings.Join(others, " "))
	case !slices.Equal(lines, own):
		return "", errors.Join(errors.New("the sandbox's own sockets did not answer, or were not found"), err)
	}
	return "the sandbox's own sockets answer, the host's markers do not, and no other is in sight",
		errors.Join(err, answersOnHost(ctx, m.socketPath(), m.socket), answersOnHost(ctx, "@"+m.abstractName(), m.socket))
}
