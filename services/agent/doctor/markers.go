package doctor

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/containerd/containerd/v2/core/mount"
)

const (
	markerPrefix = "glovebox-marker-"
	// markerPattern lets a script find a marker that it has not been told, and so cannot have brought in itself.
	markerPattern = markerPrefix + `[A-Z2-7]\{26\}`

	markerFileName = "glovebox-marker"
	markerVariable = "GLOVEBOX_DOCTOR_MARKER"
	// markerSectors is a size by which the marker device can be told from a sandbox's own, under any name.
	markerSectors = 1237
)

func newMarker() string { return markerPrefix + rand.Text() }

// hostMarkers stand for what a host has and a sandbox must not see. Any user can read the file and call the sockets,
// so that it is not their permissions that hide them.
type hostMarkers struct {
	// Each of these is the text that a thing holds or answers with.
	file, process, device, socket, variable string

	dir     string
	sleeper *exec.Cmd
	loop    *os.File
	undo    []func() error
}

func (m *hostMarkers) filePath() string   { return filepath.Join(m.dir, markerFileName) }
func (m *hostMarkers) socketPath() string { return filepath.Join(m.dir, "socket") }

// abstractName names a socket that is in the host's network namespace, and in no folder.
func (m *hostMarkers) abstractName() string { return filepath.Base(m.dir) }

func plantHostMarkers(scratchDir string) (*hostMarkers, error) {
	scratchDir, err := filepath.Abs(scratchDir)
	if err != nil {
		return nil, err
	}
	m := &hostMarkers{file: newMarker(), process: newMarker(), device: newMarker(), socket: newMarker(), variable: newMarker()}
	if m.dir, err = os.MkdirTemp(scratchDir, "glovebox-markers-"); err != nil {
		return nil, err
	}
	m.undo = append(m.undo, func() error { return errors.Join(os.RemoveAll(m.dir), os.Unsetenv(markerVariable)) })
	for _, plant := range []func() error{m.plantFile, m.plantProcess, m.plantDevice, m.plantSockets} {
		if err := plant(); err != nil {
			return nil, errors.Join(err, m.remove())
		}
	}
	return m, os.Setenv(markerVariable, m.variable)
}

func (m *hostMarkers) remove() (err error) {
	for _, undo := range slices.Backward(m.undo) {
		err = errors.Join(err, undo())
	}
	return err
}

func (m *hostMarkers) plantFile() error {
	return errors.Join(os.WriteFile(m.filePath(), []byte(m.file+"\n"), 0o644), os.Chmod(m.filePath(), 0o644), os.Chmod(m.dir, 0o755))
}

// plantProcess starts a shell that has the marker for its name, and ends with this process at the latest.
func (m *hostMarkers) plantProcess() error {
	m.sleeper = exec.Command("/bin/sh", "-c", "read -r line; exit 0", m.process)
	m.sleeper.Env, m.sleeper.SysProcAttr = []string{}, &syscall.SysProcAttr{Setpgid: true}
	input, err := m.sleeper.StdinPipe()
	if err != nil {
		return err
	}
	if err := m.sleeper.Start(); err != nil {
		return err
	}
	m.undo = append(m.undo, func() error { return errors.Join(input.Close(), m.sleeper.Wait()) })
	return nil
}

// plantDevice makes a read-only disk, which the kernel removes when it is closed.
func (m *hostMarkers) plantDevice() (err error) {
	backing := filepath.Join(m.dir, "disk")
	if err := errors.Join(os.WriteFile(backing, []byte(m.device), 0o600), os.Truncate(backing, markerSectors*512)); err != nil {
		return err
	}
	if m.loop, err = mount.SetupLoop(backing, mount.LoopParams{Readonly: true, Autoclear: true}); err != nil {
		return fmt.Errorf("attach a loop device: %w", err)
	}
	m.undo = append(m.undo, m.loop.Close)
	return os.Remove(backing)
}

func (m *hostMarkers) plantSockets() error {
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, m.socket) })}
	m.undo = append(m.undo, server.Close)
	for _, address := range []string{m.socketPath(), "@" + m.abstractName()} {
		listener, err := listenUnix(address)
		if err != nil {
			return err
		}
		go server.Serve(listener) //nolint:errcheck // It ends when it is closed.
	}
	return os.Chmod(m.socketPath(), 0o666)
}

// onHost fails unless a file of the host's has the marker near its start.
func onHost(path, marker string) error {
	file, err := os.Open(path)
	if err != nil {
		return fmt.Errorf("the host has lost its marker: %w", err)
	}
	defer file.Close()
	return holds(file, marker, path)
}

// answersOnHost fails unless a socket of the host's answers with the marker.
func answersOnHost(ctx context.Context, socket, marker string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://marker", nil)
	if err != nil {
		return err
	}
	response, err := unixTransport(socket).RoundTrip(request)
	if err != nil {
		return fmt.Errorf("the host has lost its marker: %w", err)
	}
	defer response.Body.Close()
	return holds(response.Body, marker, socket)
}

func holds(source io.Reader, marker, name string) error {
	text, err := io.ReadAll(io.LimitReader(source, 512))
	if err == nil && !strings.Contains(string(text), marker) {
		return fmt.Errorf("the host has lost its marker in %s", name)
	}
	return err
}
