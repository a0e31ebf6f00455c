// Package reflinkfstest gives tests an XFS volume of their own, whose room they can fill or count.
package reflinkfstest

import (
	"context"
	"fmt"
	"os/exec"

	"github.com/glovebox/glovebox/services/internal/reflinkfs"
)

// MountNew makes a volume of a size such as "16G", even where dir has reflinks. reflinkfs.Release unmounts it.
func MountNew(ctx context.Context, dir, volumeFile, size string) error {
	command := exec.CommandContext(ctx, "sh", "-c", `truncate -s "$1" "$0" && mkfs.xfs -q "$0"`, volumeFile, size)
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("make a volume: %w: %s", err, output)
	}
	return reflinkfs.Ensure(ctx, dir, volumeFile)
}
