package harness

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// StartGateway starts one more gateway, set up as the stack's own is, and returns its URL once it is ready.
func (s *Stack) StartGateway(ctx context.Context) (url string, stop func() error, err error) {
	pid, err := s.PID(Gateway)
	if err != nil {
		return "", nil, err
	}
	program, err := Bin("gloveboxd")
	if err != nil {
		return "", nil, err
	}
	var addresses [2]string
	for i := range addresses {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return "", nil, err
		}
		addresses[i] = listener.Addr().String()
		listener.Close()
	}
	read := func(file string) []string {
		return strings.Split(strings.TrimSuffix(contents(fmt.Sprintf("/proc/%d/%s", pid, file)), "\x00"), "\x00")
	}
	// The last of a repeated flag counts.
	gateway := exec.Command(program, slices.Concat(read("cmdline")[1:], []string{"--listen", addresses[0], "--metrics-listen", addresses[1]})...)
	var output strings.Builder
	gateway.Env, gateway.Stderr = read("environ"), &output
	if err := gateway.Start(); err != nil {
		return "", nil, err
	}
	exited := make(chan error, 1)
	go func() { exited <- gateway.Wait() }()
	stop = func() error { return errors.Join(gateway.Process.Signal(syscall.SIGTERM), <-exited) }

	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	client := &Client{URL: "http://" + addresses[0]}
	for ; client.JSON(ctx, http.MethodGet, "/readyz", nil, nil) != nil; time.Sleep(pollInterval) {
		if ctx.Err() != nil || len(exited) > 0 {
			err := stop()
			return "", nil, errors.Join(fmt.Errorf("a second gateway did not come up:\n%s", &output), err)
		}
	}
	return client.URL, stop, nil
}
