package guest

import (
	"context"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func (*control) Measure(context.Context, *guestv1.MeasureRequest) (*guestv1.MeasureResponse, error) {
	info, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return nil, err
	}
	memory := func(field string) (kibibytes uint64) {
		_, rest, _ := strings.Cut("\n"+string(info), "\n"+field+":")
		_, _ = fmt.Sscan(rest, &kibibytes) // A field that the kernel lacks is zero.
		return kibibytes << 10
	}
	var disk unix.Statfs_t
	if err := unix.Statfs("/", &disk); err != nil {
		return nil, err
	}
	total := memory("MemTotal")
	return &guestv1.MeasureResponse{
		MemoryTotalBytes: total, MemoryUsedBytes: total - min(total, memory("MemAvailable")), MemoryCacheBytes: memory("Cached"),
		DiskTotalBytes: disk.Blocks * uint64(disk.Bsize), DiskUsedBytes: (disk.Blocks - disk.Bfree) * uint64(disk.Bsize),
	}, nil
}
