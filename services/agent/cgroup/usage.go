package cgroup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// CPUTime returns the processor time that the group, and those below it, have used.
func (g Group) CPUTime() (time.Duration, error) {
	controller, file, prefix, unit := accounting, "cpuacct.usage", "", time.Nanosecond
	if g.parent.Unified {
		controller, file, prefix, unit = "cpu", "cpu.stat", "usage_usec", time.Microsecond
	}
	if g.parent.Dirs[controller] == "" {
		return 0, errors.New("the cpuacct controller is not in use")
	}
	figures, err := os.ReadFile(filepath.Join(g.dir(controller), file))
	if err != nil {
		return 0, err
	}
	_, figure, _ := strings.Cut(string(figures), prefix)
	var count int64
	_, err = fmt.Sscan(figure, &count)
	return time.Duration(count) * unit, err
}
