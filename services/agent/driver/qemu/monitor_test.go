package qemu

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/agent/driver"
)

// fakeMonitor returns a machine whose QEMU sends text and then nothing, and a channel that is closed when its caller hangs up.
func fakeMonitor(t *testing.T, text string, giveUp func()) (driver.Machine, <-chan struct{}) {
	machine := driver.Machine{Dir: t.TempDir()}
	socket, err := listenMonitor(machine.Dir)
	require.NoError(t, err)
	defer socket.Close()
	listener, err := net.FileListener(socket)
	require.NoError(t, err)
	hungUp := make(chan struct{})
	go func() {
		defer close(hungUp)
		defer listener.Close()
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			_, _ = io.WriteString(conn, text)
			time.AfterFunc(20*time.Millisecond, giveUp)
			_, _ = io.Copy(io.Discard, conn)
		}
	}()
	return machine, hungUp
}

func TestNoCallOutlastsAMonitorThatStallsOrBabbles(t *testing.T) {
	const greeted = `{"QMP":{}} {"id":"qmp_capabilities","return":{}}`
	for fault, text := range map[string]string{
		"is silent":           "",
		"stops after hello":   greeted,
		"stops in an answer":  greeted + `{"id":"cont","ret`,
		"sends garbage":       greeted + "\x00\xff",
		"has only events":     greeted + strings.Repeat(`{"event":"RTC_CHANGE"}`, maxMonitorBytes/10),
		"has endless reasons": `{"id":"qmp_capabilities","error":{"desc":"` + strings.Repeat("x", maxMonitorBytes/2) + `"}}`,
	} {
		for name, call := range map[string]func(context.Context, driver.Machine) error{"continue": new(Driver).Continue, "restore": awaitRestore} {
			t.Run(name+" "+fault, func(t *testing.T) {
				ctx, cancel := context.WithCancel(t.Context())
				defer cancel()
				machine, hungUp := fakeMonitor(t, text, cancel)
				err := call(ctx, machine)
				require.Error(t, err)
				require.Less(t, len(err.Error()), 2000)
				<-hungUp
			})
		}
	}
}
