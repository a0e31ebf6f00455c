package qemu

import (
	"os"
	"strings"
	"sync"
	"time"
)

// processorModel names the host's processor as far as saved memory depends on it.
func processorModel() string {
	info, _ := os.ReadFile("/proc/cpuinfo")
	first, _, _ := strings.Cut(string(info), "\n\n")
	var parts []string
	for line := range strings.Lines(first) {
		key, value, _ := strings.Cut(line, ":")
		switch key = strings.TrimSpace(key); key {
		case "vendor_id":
			parts = append(parts, strings.TrimSpace(value))
		case "cpu family", "model":
			parts = append(parts, key+" "+strings.TrimSpace(value))
		}
	}
	return strings.Join(parts, ", ")
}

func readTimestampCounter() uint64

// timestampKHz measures the host's timestamp counter, which an emulated guest reads as its own.
var timestampKHz = sync.OnceValue(func() int64 {
	startTicks, start := sampleClocks()
	time.Sleep(50 * time.Millisecond)
	endTicks, end := sampleClocks()
	return int64(float64(endTicks-startTicks) / end.Sub(start).Seconds() / 1000)
})

// sampleClocks reads both clocks at one instant, taking the try that was least interrupted.
func sampleClocks() (ticks uint64, at time.Time) {
	narrowest := ^uint64(0)
	for range 32 {
		before, now, after := readTimestampCounter(), time.Now(), readTimestampCounter()
		if after-before < narrowest {
			narrowest, ticks, at = after-before, before+(after-before)/2, now
		}
	}
	return ticks, at
}
