package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/glovebox/glovebox/e2e/harness"
)

// guestURL is the same on every sandbox's private link.
const guestURL = "http://192.0.2.2:1023"

// directGuest is a baseline: a sandbox's guest daemon, called from the host's end of its link as the agent calls it.
type directGuest struct {
	ctx    context.Context
	client *http.Client
}

func (b *bench) directGuest(sandbox *harness.Sandbox) directGuest {
	link := filepath.Join(b.stack.Dir, "host", "sandboxes", sandbox.ID, "network")
	dial := func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		done := make(chan struct{})
		go func() {
			defer close(done)
			runtime.LockOSThread() // For good, so that the thread ends here.
			var namespace *os.File
			if namespace, err = os.Open(link); err != nil {
				return
			}
			defer namespace.Close()
			if err = unix.Setns(int(namespace.Fd()), unix.CLONE_NEWNET); err == nil {
				conn, err = new(net.Dialer).DialContext(ctx, network, address)
			}
		}()
		<-done
		return conn, err
	}
	return directGuest{b.ctx, &http.Client{Transport: &http.Transport{DialContext: dial, DisableCompression: true}}}
}

func (g directGuest) open(method, path string, body io.Reader, contentType string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(g.ctx, method, guestURL+path, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", contentType)
	return g.client.Do(request)
}

// runTrue sends an ExecRequest in the binary form, since JSON would cost the guest more than the agent's call does.
func (g directGuest) runTrue() error {
	field := func(number protowire.Number, value string) string {
		return string(protowire.AppendString(protowire.AppendTag(nil, number, protowire.BytesType), value))
	}
	const id, command, argv = 1, 2, 2
	body := strings.NewReader(field(id, rand.Text()) + field(command, field(argv, "true")))
	_, err := drain(g.open(http.MethodPost, "/glovebox.guest.v1.ProcessService/Exec", body, "application/proto"))
	return err
}

// drain reads an answer that must be a success, and returns its length.
func drain(response *http.Response, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		text, err := io.ReadAll(io.LimitReader(response.Body, 2000))
		return 0, errors.Join(fmt.Errorf("%s: %s", response.Status, text), err)
	}
	// The wrapper hides Discard's own way of copying, whose buffer is tiny.
	return io.CopyBuffer(struct{ io.Writer }{io.Discard}, response.Body, make([]byte, max(1, min(uint64(response.ContentLength), 1<<20))))
}
