package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox/glovebox/sdk/go"
	"github.com/glovebox/glovebox/services/cmd/glovebox/display"
)

func forwardCommand() *cobra.Command {
	address := "127.0.0.1"
	forward := command("port-forward SANDBOX PORT...", "Reach a sandbox's ports on this machine", func(s *session, args []string) error {
		sandbox := s.client.Sandbox(args[0])
		failed := make(chan error, len(args))
		for _, ports := range args[1:] {
			local, remote, err := parsePorts(ports)
			if err != nil {
				return err
			}
			// So that a wrong id or key shows now, and not at the first connection. A token may lack this one scope.
			if _, err := s.api.GetPort(s.ctx, sandbox.ID, remote); err != nil && !errors.Is(err, glovebox.ErrForbidden) {
				return err
			}
			listener, err := net.Listen("tcp", net.JoinHostPort(address, strconv.Itoa(local)))
			if err != nil {
				return err
			}
			defer listener.Close()
			if s.json {
				err = display.JSONLine(os.Stdout, map[string]any{"address": listener.Addr().String(), "port": remote})
			} else {
				_, err = fmt.Printf("%s -> %d\n", listener.Addr(), remote)
			}
			if err != nil {
				return err
			}
			go func() { failed <- serveForward(s.ctx, listener, sandbox, remote) }()
		}
		select {
		case <-s.ctx.Done():
			return nil
		case err := <-failed:
			return err
		}
	})
	forward.Long = forward.Short + ", until Ctrl-C.\n\nA PORT is 8000 for the same on both sides, 9000:8000 for a local 9000, or :8000 for any free one."
	forward.Flags().Var(word(&address), "address", "the local address to listen on (127.0.0.1); whoever reaches it needs no key")
	return forward
}

func parsePorts(text string) (local, remote int, err error) {
	before, after, both := strings.Cut(text, ":")
	if !both {
		after = before
	}
	here, hereErr := strconv.ParseUint("0"+before, 10, 16)
	there, thereErr := strconv.ParseUint(after, 10, 16)
	if hereErr != nil || thereErr != nil || there == 0 {
		return 0, 0, fmt.Errorf("%q is no port; write it like 8000, 9000:8000 or :8000", text)
	}
	return int(here), int(there), nil
}

func serveForward(ctx context.Context, listener net.Listener, sandbox *glovebox.Sandbox, port int) error {
	for {
		connection, err := listener.Accept()
		if err != nil {
			return err
		}
		go func() {
			defer connection.Close()
			local := connection.(*net.TCPConn)
			if err := join(ctx, local, sandbox, port); err != nil && ctx.Err() == nil {
				_ = local.SetLinger(0) // A reset, so that a cut does not pass for the end.
				warn("port %d: %v", port, err)
			}
		}()
	}
}

func join(ctx context.Context, local *net.TCPConn, sandbox *glovebox.Sandbox, port int) error {
	tunnel, err := sandbox.Dial(ctx, port)
	if err != nil {
		return err
	}
	defer tunnel.Close()
	ended := make(chan error, 2)
	pass := func(to io.Writer, from io.Reader, closeWrite func() error) {
		_, err := io.Copy(to, from)
		if err == nil {
			_ = closeWrite() // The other direction finds out if it is gone.
		}
		ended <- err
	}
	go pass(tunnel, local, tunnel.CloseWrite)
	go pass(local, tunnel, local.CloseWrite)
	if err := <-ended; err != nil {
		return err
	}
	return <-ended
}
