package qemu

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
)

const maxMonitorBytes = 1 << 20

// monitor is one conversation in QEMU's machine protocol.
type monitor struct {
	answers *json.Decoder
	conn    net.Conn
	close   func()
}

// withSocketPath names the socket through a descriptor, since the machine's path may be too long for an address.
func withSocketPath(dir string, use func(path string) error) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/monitor.sock", folder.Fd()))
}

// listenMonitor returns the listening socket that QEMU inherits.
func listenMonitor(dir string) (socket *os.File, err error) {
	err = withSocketPath(dir, func(path string) error {
		listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
		if err != nil {
			return err
		}
		defer listener.Close()
		listener.SetUnlinkOnClose(false)
		socket, err = listener.File()
		return err
	})
	return socket, err
}

// dialMonitor returns a monitor whose calls fail once ctx has ended.
func dialMonitor(ctx context.Context, dir string) (*monitor, error) {
	var conn net.Conn
	err := withSocketPath(dir, func(path string) (err error) {
		conn, err = (&net.Dialer{}).DialContext(ctx, "unix", path)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("reach QEMU's monitor: %w", err)
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.Close() })
	m := &monitor{answers: json.NewDecoder(io.LimitReader(conn, maxMonitorBytes)), conn: conn, close: func() {
		stop()
		_ = conn.Close()
	}}
	if err := m.call("qmp_capabilities", nil, nil); err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

func (m *monitor) call(command string, arguments map[string]any, result any) error {
	request := struct {
		Execute   string         `json:"execute"`
		ID        string         `json:"id"`
		Arguments map[string]any `json:"arguments,omitempty"`
	}{command, command, arguments}
	err := json.NewEncoder(m.conn).Encode(request)
	for err == nil {
		var answer struct {
			ID     string
			Return json.RawMessage
			Error  *struct{ Desc string }
		}
		switch err = m.answers.Decode(&answer); {
		case err != nil || answer.ID != command: // The greeting, an event, or the answer to an agent that died.
		case answer.Error != nil:
			err = fmt.Errorf("%.1000s", answer.Error.Desc)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(answer.Return, result)
		}
	}
	return fmt.Errorf("QEMU's %s: %w", command, err)
}
