package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"strconv"
	"strings"
	"time"
)

const (
	idleCount = 200
	// idleTime lets the host free what earlier measures left, and the sandboxes come to rest.
	idleTime = 10 * time.Second
)

// memoryKinds are the larger parts of the figure.
var memoryKinds = []string{"AnonPages", "Shmem", "Slab", "PageTables", "KernelStack", "Percpu"}

// idle counts all that the whole host uses more, so the kernel's memory and every service's share too. Nothing else
// may be at work on the host.
func (b *bench) idle(int) ([]result, error) {
	debug.FreeOSMemory() // Or what an earlier measure held would be given back meanwhile, and count as a saving.
	time.Sleep(idleTime)
	before, err := readMemory()
	for made := 0; made < idleCount && err == nil; made++ {
		err = b.firstCommand(onGvisor, trueCommand)
	}
	if err != nil {
		return nil, err
	}
	time.Sleep(idleTime)
	after, err := readMemory()
	each := func(field string) float64 { return (after[field] - before[field]) / 1024 / idleCount }
	// Cached files that the host dropped meanwhile are no saving.
	files := each("Active(file)") + each("Inactive(file)")
	lessFree, itemised := -each("MemFree")-min(files, 0), max(files, 0)
	note := fmt.Sprintf("in MiB, %.1f less free; cached files %.1f", lessFree, itemised)
	for _, kind := range memoryKinds {
		note += fmt.Sprintf(", %s %.1f", kind, each(kind))
		itemised += each(kind)
	}
	// Free memory alone can come out too low, since the kernel also keeps free pages in lists that it does not show.
	total := max(lessFree, itemised)
	subject := series{name: "gvisor: host memory for each of 200 idle sandboxes", samples: []float64{total}}
	return []result{{subject: subject, unit: "MiB", target: atMost(35), note: note}}, err
}

// readMemory returns the host's figures in KiB.
func readMemory() (map[string]float64, error) {
	text, err := os.ReadFile("/proc/meminfo")
	figures := map[string]float64{}
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 1 {
			figures[strings.TrimSuffix(words[0], ":")], _ = strconv.ParseFloat(words[1], 64)
		}
	}
	return figures, err
}
