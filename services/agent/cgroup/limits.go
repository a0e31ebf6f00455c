package cgroup

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// Limits returns the bounds on memory and tasks that the kernel holds for the group. One that is lifted is very large.
func (g Group) Limits() (Limits, error) {
	memoryFile := "memory.limit_in_bytes"
	if g.parent.Unified {
		memoryFile = "memory.max"
	}
	memory, memoryErr := readLimit(filepath.Join(g.dir("memory"), memoryFile))
	tasks, tasksErr := readLimit(filepath.Join(g.dir("pids"), "pids.max"))
	return Limits{MemoryBytes: memory, Tasks: int(tasks)}, errors.Join(memoryErr, tasksErr)
}

func readLimit(path string) (int64, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	if text := strings.TrimSpace(string(content)); text != "max" {
		return strconv.ParseInt(text, 10, 64)
	}
	return math.MaxInt64, nil
}
