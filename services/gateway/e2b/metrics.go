package e2b

import (
	"cmp"
	"time"
)

// maxUnixSeconds is in the year 9892.
const maxUnixSeconds = 250_000_000_000

type metric struct {
	Timestamp     time.Time `json:"timestamp"`
	TimestampUnix int64     `json:"timestampUnix"`
	CPUCount      int32     `json:"cpuCount"`
	CPUUsedPct    float64   `json:"cpuUsedPct"`
	MemUsed       int64     `json:"memUsed"`
	MemTotal      int64     `json:"memTotal"`
	MemCache      int64     `json:"memCache"`
	DiskUsed      int64     `json:"diskUsed"`
	DiskTotal     int64     `json:"diskTotal"`
}

func (c *call) getMetrics() (any, error) {
	start, startErr := c.number("start", 0, maxUnixSeconds, 0)
	end, endErr := c.number("end", start, maxUnixSeconds, maxUnixSeconds)
	row, err := c.sandbox()
	if err := cmp.Or(startErr, endErr, err); err != nil {
		return nil, err
	}
	// Clients drop the fraction of a second, so the last one counts whole.
	found, err := c.Ops.GetMetrics(c.ctx(), c.Who, row.ID, time.Unix(start, 0), time.Unix(end+1, -1))
	shown := []metric{}
	for _, sample := range found.Samples {
		if at := sample.GetTime().AsTime(); sample.MemoryTotalBytes != nil {
			shown = append(shown, metric{
				Timestamp: at, TimestampUnix: at.Unix(), CPUCount: row.Vcpus, CPUUsedPct: sample.GetCpuPercent(),
				MemUsed: sample.GetMemoryUsedBytes(), MemTotal: sample.GetMemoryTotalBytes(), MemCache: sample.GetMemoryCacheBytes(),
				DiskUsed: sample.GetDiskUsedBytes(), DiskTotal: sample.GetDiskTotalBytes(),
			})
		}
	}
	return shown, err
}
