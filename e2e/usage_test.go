package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/url"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

type usage struct {
	Label       string  `json:"label"`
	VCPUSeconds float64 `json:"vcpu_seconds"`
	Memory      float64 `json:"memory_gib_seconds"`
	Storage     float64 `json:"storage_gib_seconds"`
	EgressBytes int64   `json:"egress_bytes"`
}

// usageOf adds up the days, since a test may run across midnight.
func usageOf(t *testing.T, tenant *harness.Client) (total usage) {
	t.Helper()
	var list struct{ Items []usage }
	tenant.Call(t, http.MethodGet, "/v1/usage?group_by=team", nil).Expect(t, http.StatusOK).Decode(t, &list)
	for _, day := range list.Items {
		total = usage{day.Label, total.VCPUSeconds + day.VCPUSeconds, total.Memory + day.Memory, total.Storage + day.Storage, total.EgressBytes + day.EgressBytes}
	}
	return total
}

type sample struct {
	Time        time.Time `json:"time"`
	CPUPercent  float64   `json:"cpu_percent"`
	MemoryUsed  int64     `json:"memory_used_bytes"`
	MemoryTotal int64     `json:"memory_total_bytes"`
	DiskUsed    int64     `json:"disk_used_bytes"`
	DiskTotal   int64     `json:"disk_total_bytes"`
	SentBytes   int64     `json:"sent_bytes"`
}

func samplesSince(t *testing.T, sandbox *harness.Sandbox, since time.Time) []sample {
	t.Helper()
	var list struct{ Items []sample }
	sandbox.Call(t, http.MethodGet, "/metrics?since="+url.QueryEscape(since.Format(time.RFC3339Nano)), nil).Expect(t, http.StatusOK).Decode(t, &list)
	return list.Items
}

var toSink = harness.Object{"allow": []string{"sink.example.com"}}

// uploader returns a function that sends the file "data" out of a sandbox.
func uploader(t *testing.T, sandbox *harness.Sandbox) func() {
	sink := harness.ServeHTTP(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	return func() { sandbox.Run(t, "curl -fsST data "+sink.URL("sink.example.com")) }
}

func TestFiguresAndUsageOfASandbox(t *testing.T) {
	t.Parallel()
	const mib = 1 << 20
	harness.EachRuntime(t, func(t *testing.T, runtime string) {
		t.Parallel()
		tenant, asked := harness.Shared(t).NewTenant(t), time.Now()
		sandbox := tenant.Create(t, harness.Object{"runtime": runtime, "auto_resume": true, "labels": harness.Object{"team": "a"}, "network": toSink})
		created := time.Now()
		sandbox.Run(t, `yes | head -c 8M > data; sync; mkfifo full
			python3 -S -c 'import time; held = b"x" * (64 << 20); open("full", "w"); time.sleep(999)' & cat full`)
		upload := uploader(t, sandbox)
		upload()
		sandbox.Call(t, http.MethodGet, "/files?path=data", nil).Expect(t, http.StatusOK) // This is not egress.
		sandbox.Run(t, "(while :; do :; done) & echo $! > spinner")

		var last sample
		loaded := time.Now()
		harness.Eventually(t, func() error {
			for _, last = range samplesSince(t, sandbox, loaded) {
				require.True(t, last.Time.After(loaded))
			}
			if last.CPUPercent < 2 || last.MemoryUsed < 64*mib || last.DiskUsed < 8*mib {
				return fmt.Errorf("the figures do not show the load: %+v", last)
			}
			return nil
		})
		t.Logf("%+v", last)
		assert.InDelta(t, 512*mib, last.MemoryTotal, 128*mib)
		assert.InDelta(t, 4096*mib, last.DiskTotal, 512*mib)
		assert.Less(t, last.MemoryUsed, int64(256*mib))
		assert.Less(t, last.DiskUsed, int64(1024*mib))

		sandbox.Run(t, "kill $(cat spinner)")
		upload()
		pausing := time.Now()
		sandbox.Pause(t, harness.Object{"memory": false})
		paused := usageOf(t, tenant)
		assert.Equal(t, "a", paused.Label)
		assert.Greater(t, paused.VCPUSeconds, pausing.Sub(created).Seconds())
		assert.Less(t, paused.VCPUSeconds, time.Since(asked).Seconds())
		assert.InDelta(t, paused.VCPUSeconds/2, paused.Memory, 0.001)
		assert.GreaterOrEqual(t, quotaUse(t, tenant)["storage_mib"], int64(8))
		assert.NotEmpty(t, samplesSince(t, sandbox, asked))
		assert.Equal(t, "paused", sandbox.Get(t).State, "reading figures resumes nothing")

		awaitEgress := func(uploads int64) (now usage) {
			harness.Eventually(t, func() error {
				if now = usageOf(t, tenant); now.EgressBytes < uploads*8*mib {
					return fmt.Errorf("only %d bytes are counted", now.EgressBytes)
				}
				return nil
			})
			assert.Less(t, now.EgressBytes, (uploads+1)*8*mib)
			return now
		}
		later := awaitEgress(2)
		assert.InDelta(t, paused.VCPUSeconds, later.VCPUSeconds, 0)
		assert.Greater(t, later.Storage, paused.Storage)

		upload()
		sandbox.Delete(t)
		awaitEgress(3)
		assert.Empty(t, samplesSince(t, sandbox, asked))
	})
}

func TestUsageAcrossACrashOfTheAgent(t *testing.T) {
	const outage, size = 4 * time.Second, 8 << 20
	stack := harness.Shared(t)
	unlucky, lucky := stack.NewTenant(t), stack.NewTenant(t)
	request := harness.Object{"runtime": "gvisor", "network": toSink}
	survivor, victim := lucky.Create(t, request), unlucky.Create(t, request)
	created := time.Now()
	survivor.Run(t, "yes | head -c 8M > data")
	upload := uploader(t, survivor)
	upload()
	harness.Eventually(t, func() error {
		if sent := usageOf(t, lucky).EgressBytes; sent < size {
			return fmt.Errorf("only %d bytes are counted", sent)
		}
		return nil
	})

	agent, err := stack.PID(harness.Agent)
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(agent, syscall.SIGSTOP))
	for _, trace := range stack.Traces(victim.ID) {
		if trace.Kind == harness.Process {
			_ = syscall.Kill(trace.PID, syscall.SIGKILL) // It may have died with another of them.
		}
	}
	time.Sleep(outage) // This is the time that must not be billed.
	untilRestart := time.Since(created).Seconds()
	stack.Kill(t, harness.Agent)

	victim.AwaitState(t, "failed")
	upload()
	survivor.Delete(t)
	harness.Eventually(t, func() error {
		billed, sent := usageOf(t, unlucky).VCPUSeconds, usageOf(t, lucky).EgressBytes
		if billed >= untilRestart || sent < 2*size || sent >= 3*size {
			return fmt.Errorf("the dead sandbox is billed for %.1f s of %.1f, and the other for %d bytes", billed, untilRestart, sent)
		}
		return nil
	})
}
