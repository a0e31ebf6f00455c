// Package hostmemory reads the host's figures for memory.
package hostmemory

import (
	"fmt"
	"os"
	"strings"
)

// TotalMiB returns how much the host has.
func TotalMiB() (int64, error) { return readMiB("MemTotal") }

// AvailableMiB returns how much programs could still get, cache that can be dropped included.
func AvailableMiB() (int64, error) { return readMiB("MemAvailable") }

func readMiB(field string) (int64, error) {
	info, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(info), field+":")
	var kibibytes int64
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return 0, fmt.Errorf("read %s in /proc/meminfo: %w", field, err)
	}
	return kibibytes >> 10, nil
}
