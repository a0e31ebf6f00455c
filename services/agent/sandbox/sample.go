package sandbox

import (
	"context"
	"time"

	"github.com/glovebox/glovebox/services/agent/meter"
	"github.com/glovebox/glovebox/services/agent/network"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	firstSampleAfter = time.Second
	// measureTimeout is all that a guest can delay its own samples. It delays no other's.
	measureTimeout = 2 * time.Second
	// A guest is woken to be measured once a request or measureAfterCPU may have changed it, or else seldom.
	measureAfterCPU = 250 * time.Millisecond
	measureIdleEach = time.Minute
)

// sampler follows one run of a sandbox. It goes around the gate, so it never counts as activity.
type sampler struct {
	*sandbox
	vm *machine
	// counted is how many of the bytes that have left through the proxy are in the spool.
	counted int64

	sampledAt time.Time
	cpu       time.Duration
	traffic   network.Traffic

	measuredAt  time.Time
	measuredCPU time.Duration
	inside      *meter.Inside
}

// startSampling samples s.machine until it is detached.
func (s *sandbox) startSampling() {
	ctx, stop := context.WithCancel(s.life)
	s.machine.stopSampling = stop
	p := &sampler{sandbox: s, vm: s.machine}
	s.manager.background.Go(func() {
		for pause := firstSampleAfter / 10; ; {
			select {
			case <-ctx.Done():
				return
			case <-time.After(pause):
			}
			// The first reading is only a baseline, which leaves out the runtime's start.
			if pause = meter.Interval; p.sampledAt.IsZero() {
				pause = firstSampleAfter
			}
			p.sample(ctx)
		}
	})
}

func (p *sampler) sample(ctx context.Context) {
	now := time.Now()
	traffic, err := p.vm.Link.Traffic()
	if err != nil {
		return // The machine is going.
	}
	cpu, err := p.vm.Cgroup.CPUTime()
	if err != nil {
		cpu = p.cpu
	}
	if !p.sampledAt.IsZero() {
		if sent := p.egress.SentBytes(); sent != p.counted {
			p.manager.spool.Count(p.id, p.usageRun, sent)
			p.counted = sent
		}
		p.measure(ctx, cpu)
		// The cgroup also holds the runtime's own work, and its limit applies only on average.
		share := float64(cpu-p.cpu) / float64(now.Sub(p.sampledAt)) / float64(p.vm.VCPUs)
		p.samples.Add(meter.Sample{
			Time: now, CPUPercent: 100 * min(max(share, 0), 1), Inside: p.inside,
			SentBytes: traffic.Sent - p.traffic.Sent, ReceivedBytes: traffic.Received - p.traffic.Received,
		})
	}
	p.sampledAt, p.cpu, p.traffic = now, cpu, traffic
}

// measure keeps the last figures if the guest gives no new ones.
func (p *sampler) measure(ctx context.Context, cpu time.Duration) {
	since := time.Since(p.measuredAt)
	due := since >= measureIdleEach || cpu-p.measuredCPU >= measureAfterCPU || p.gate.idle() < since
	if !due || p.changing() {
		return
	}
	p.measuredAt, p.measuredCPU = time.Now(), cpu
	ctx, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	figures, err := p.vm.guest.measures.Measure(ctx, &guestv1.MeasureRequest{})
	if err != nil {
		return
	}
	memory, disk := min(figures.GetMemoryTotalBytes(), uint64(p.vm.MemoryMiB)<<20), min(figures.GetDiskTotalBytes(), uint64(p.vm.DiskMiB)<<20)
	p.inside = &meter.Inside{
		MemoryTotal: int64(memory), MemoryUsed: int64(min(figures.GetMemoryUsedBytes(), memory)),
		MemoryCache: int64(min(figures.GetMemoryCacheBytes(), memory)),
		DiskTotal:   int64(disk), DiskUsed: int64(min(figures.GetDiskUsedBytes(), disk)),
	}
}

func (s *sandbox) changing() bool {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.holder == aChange
}

// Samples returns a sandbox's figures from one moment to another, oldest first.
func (m *Manager) Samples(id string, from, to time.Time) []meter.Sample {
	s, err := m.find(id)
	if err != nil {
		return nil
	}
	return s.samples.Between(from, to)
}
