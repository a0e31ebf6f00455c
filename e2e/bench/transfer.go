package main

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/glovebox/glovebox/e2e/harness"
)

const transferBytes = 1 << 30

func (b *bench) transfer(rounds int) (results []result, err error) {
	sandbox, err := b.newSandbox(onGvisor)
	if err != nil {
		return nil, err
	}
	guest := b.directGuest(sandbox)
	defer guest.client.CloseIdleConnections()
	file := make([]byte, transferBytes)
	_, _ = rand.Read(file) // It never fails.

	type opener func(method string, body io.Reader) (*http.Response, error)
	throughAPI := func(method string, body io.Reader) (*http.Response, error) {
		return b.stack.Open(b.ctx, method, sandbox.Path("/files?path=large"), body)
	}
	direct := func(method string, body io.Reader) (*http.Response, error) {
		return guest.open(method, "/file?path=large", body, "application/octet-stream")
	}
	upload := func(name string, open opener) contender {
		return contender{name, func() (time.Duration, error) {
			if err := b.succeed(sandbox, harness.Object{"command": "rm -f large"}); err != nil {
				return 0, err
			}
			time.Sleep(settleTime)
			return timed(func() error {
				_, err := drain(open(http.MethodPut, bytes.NewReader(file)))
				return err
			})
		}}
	}
	download := func(name string, open opener) contender {
		return timing(name, func() error {
			size, err := drain(open(http.MethodGet, nil))
			if err == nil && size != transferBytes {
				err = fmt.Errorf("the file came back with %d bytes", size)
			}
			return err
		})
	}
	for _, sides := range [][2]contender{
		{upload("gvisor: upload of 1 GiB", throughAPI), upload("straight to the guest daemon", direct)},
		{download("gvisor: download of 1 GiB", throughAPI), download("straight from the guest daemon", direct)},
	} {
		taken, err := compare(rounds, ratioAtLeast(0.6), sides[0], sides[1])
		if err != nil {
			return nil, err
		}
		taken.unit = "MiB/s"
		for _, samples := range [][]float64{taken.subject.samples, taken.baseline.samples} {
			for i, milliseconds := range samples {
				samples[i] = transferBytes >> 20 * 1000 / milliseconds
			}
		}
		results = append(results, taken)
	}
	return results, nil
}
