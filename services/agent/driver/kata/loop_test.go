package kata

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func newDisk(t *testing.T) string {
	t.Helper()
	disk := filepath.Join(folderWith(t, map[string]string{"sandbox/machine/" + diskFile: ""}), "sandbox/machine", diskFile)
	output, err := exec.CommandContext(t.Context(), "mkfs.ext4", "-q", disk, "8M").CombinedOutput()
	require.NoError(t, err, string(output))
	t.Cleanup(func() { require.NoError(t, detachLoops(disk)) })
	return disk
}

func backs(disk string, device *os.File) bool {
	backing, _ := os.ReadFile(filepath.Join("/sys/block", filepath.Base(device.Name()), "loop/backing_file"))
	return strings.TrimSpace(string(backing)) == disk
}

func TestTheHostCannotMountAClaimedDisk(t *testing.T) {
	device, err := attachLoop(newDisk(t), true)
	require.NoError(t, err)
	defer device.Close()
	target := t.TempDir()
	defer func() { _ = unix.Unmount(target, 0) }()
	require.ErrorIs(t, unix.Mount(device.Name(), target, "ext4", 0, ""), unix.EBUSY)

	asQEMUDoes, err := os.OpenFile(device.Name(), os.O_RDWR|unix.O_DIRECT, 0)
	require.NoError(t, err)
	require.NoError(t, asQEMUDoes.Close())
}

func TestAnUnfinishedStartKeepsItsDeviceUntilItIsReleased(t *testing.T) {
	// The two paths end alike, as those of two agents on one host could.
	disks, devices := []string{newDisk(t), newDisk(t)}, make([]*os.File, 2)
	for i, disk := range disks {
		var err error
		devices[i], err = attachLoop(disk, true)
		require.NoError(t, err)
		require.NoError(t, devices[i].Close())
	}
	require.True(t, backs(disks[0], devices[0]))
	require.NoError(t, detachLoops(disks[0]))
	require.Eventually(t, func() bool { return !backs(disks[0], devices[0]) }, time.Minute, 10*time.Millisecond)
	require.True(t, backs(disks[1], devices[1]))
}
