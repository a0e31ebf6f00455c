package qemu

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	pageBytes = 4096
	// batchPages is how much of the page map is read at a time, and the most pages in one copy.
	batchPages = 1024
)

// The bits of an entry in /proc/PID/pagemap.
const (
	pagePresent    = 1 << 63
	pageSwapped    = 1 << 62
	pageFileBacked = 1 << 61
)

// mapping is a range of a process's addresses that shows a file from an offset on.
type mapping struct {
	start, end, offset int64
}

// writePrivatePages writes the pages that a stopped process has changed in its private mapping of base over target,
// a clone of base. It returns how many bytes that was.
func writePrivatePages(ctx context.Context, pid int, base, target string) (int64, error) {
	mappings, err := findMappings(pid, base)
	if err != nil {
		return 0, err
	}
	pageMap, err := os.Open(fmt.Sprintf("/proc/%d/pagemap", pid))
	if err != nil {
		return 0, err
	}
	defer pageMap.Close()
	output, err := os.OpenFile(target, os.O_WRONLY, 0)
	if err != nil {
		return 0, err
	}
	defer output.Close()

	var written int64
	entries, pages := make([]byte, batchPages*8), make([]byte, batchPages*pageBytes)
	for _, mapped := range mappings {
		for address := mapped.start; address < mapped.end; address += batchPages * pageBytes {
			batch := entries[:min(batchPages, (mapped.end-address)/pageBytes)*8]
			if _, err := pageMap.ReadAt(batch, address/pageBytes*8); err != nil || ctx.Err() != nil {
				return 0, errors.Join(err, context.Cause(ctx))
			}
			for _, run := range privateRuns(batch) {
				from, data := address+run.first*pageBytes, pages[:run.count*pageBytes]
				if err := readMemory(pid, from, data); err != nil {
					return 0, err
				}
				if _, err := output.WriteAt(data, mapped.offset+from-mapped.start); err != nil {
					return 0, err
				}
				written += int64(len(data))
			}
		}
	}
	return written, nil
}

type pageRun struct {
	first, count int64
}

// privateRuns finds the pages that no longer come from the file.
func privateRuns(entries []byte) (runs []pageRun) {
	for page := range int64(len(entries) / 8) {
		entry := binary.LittleEndian.Uint64(entries[page*8:])
		// A page that the kernel is moving shows as swapped, whichever kind it is.
		if entry&(pagePresent|pageSwapped) == 0 || entry&pageFileBacked != 0 {
			continue
		}
		if last := len(runs) - 1; last >= 0 && runs[last].first+runs[last].count == page {
			runs[last].count++
		} else {
			runs = append(runs, pageRun{first: page, count: 1})
		}
	}
	return runs
}

func readMemory(pid int, address int64, into []byte) error {
	local := []unix.Iovec{{Base: &into[0], Len: uint64(len(into))}}
	read, err := unix.ProcessVMReadv(pid, local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(into)}}, 0)
	if err != nil || read != len(into) {
		return errors.Join(fmt.Errorf("read %d of %d bytes of QEMU's memory", read, len(into)), err)
	}
	return nil
}

// findMappings fails unless the process maps the file exactly once, in order and in full.
func findMappings(pid int, path string) ([]mapping, error) {
	var file syscall.Stat_t
	if err := syscall.Stat(path, &file); err != nil {
		return nil, err
	}
	listing, err := os.ReadFile(fmt.Sprintf("/proc/%d/maps", pid))
	if err != nil {
		return nil, err
	}
	var (
		mappings []mapping
		covered  int64
	)
	for line := range strings.Lines(string(listing)) {
		var (
			mapped              mapping
			permissions, device string
			inode               uint64
		)
		if !strings.Contains(line, memoryFile) {
			continue
		}
		_, err := fmt.Sscanf(line, "%x-%x %s %x %s %d", &mapped.start, &mapped.end, &permissions, &mapped.offset, &device, &inode)
		if err == nil && inode == file.Ino && mapped.offset == covered {
			mappings = append(mappings, mapped)
			covered += mapped.end - mapped.start
		}
	}
	if covered != file.Size {
		return nil, fmt.Errorf("QEMU maps %d of its memory's %d bytes", covered, file.Size)
	}
	return mappings, nil
}
