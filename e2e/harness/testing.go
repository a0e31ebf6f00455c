package harness

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// OpenAddress is the one loopback address that the shared stack lets tenants reach.
const OpenAddress = "127.0.0.77"

var shared struct {
	once  sync.Once
	stack *Stack
	err   error
}

// Main is the body of a TestMain. It removes the shared stack after the tests.
func Main(m *testing.M) {
	status := m.Run()
	if shared.stack != nil {
		if err := shared.stack.Destroy(); err != nil {
			fmt.Fprintln(os.Stderr, "FAIL: the shared stack:", err)
			status = 1
		}
	}
	os.Exit(status)
}

// Shared returns the stack that the package's tests share, starting it at first use. A test that kills one of its
// services must not be parallel.
func Shared(t testing.TB) *Stack {
	t.Helper()
	shared.once.Do(func() {
		env := []string{"GLOVEBOX_OPEN_RANGES=" + OpenAddress, "GLOVEBOX_PLAIN_HTTP_REGISTRIES=" + OpenAddress, "GLOVEBOX_VOLUME_IDLE=1s"}
		if shared.stack, shared.err = Prepare(Options{Env: env}); shared.err == nil {
			shared.err = shared.stack.Start()
		}
	})
	require.NoError(t, shared.err)
	shared.stack.showLogsOnFailure(t)
	return shared.stack
}

// Private returns a stack of the test's own, not yet started and with no template but base. A start is slow, so prefer Shared.
func Private(t testing.TB, options Options) *Stack {
	t.Helper()
	options.Env = append([]string{"GLOVEBOX_TEMPLATES=base"}, options.Env...)
	stack, err := Prepare(options)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, stack.Destroy()) })
	stack.showLogsOnFailure(t)
	return stack
}

// Eventually polls check on the test's goroutine, and fails with its last error once Patience has run out.
func Eventually(t testing.TB, check func() error) {
	t.Helper()
	deadline := time.Now().Add(Patience)
	for interval := pollInterval; ; interval = min(2*interval, 10*pollInterval) {
		err := check()
		if err == nil {
			return
		}
		if time.Now().After(deadline) {
			require.NoError(t, err, "still so after %s", Patience)
		}
		time.Sleep(interval)
	}
}

// AddTenant has an admin make a tenant, and returns a client whose key has all of its scopes.
func (c *Client) AddTenant(t testing.TB) *Client {
	t.Helper()
	var tenant, key struct {
		ID  string `json:"id"`
		Key string `json:"key"`
	}
	c.Call(t, http.MethodPost, "/v1/admin/tenants", Object{"name": "test-" + rand.Text()}).
		Expect(t, http.StatusCreated).Decode(t, &tenant)
	c.Call(t, http.MethodPost, "/v1/admin/tenants/"+tenant.ID+"/keys", Object{"name": "test"}).
		Expect(t, http.StatusCreated).Decode(t, &key)
	return &Client{URL: c.URL, Key: key.Key, TenantID: tenant.ID}
}

// NewTenant is AddTenant for a tenant whose sandboxes go when the stack does.
func (s *Stack) NewTenant(t testing.TB) *Client {
	t.Helper()
	client := s.Admin.AddTenant(t)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.tenants = append(s.tenants, client)
	return client
}

// DeleteTenant deletes a tenant of NewTenant, and waits until it is gone.
func (s *Stack) DeleteTenant(t testing.TB, tenant *Client) {
	t.Helper()
	path := "/v1/admin/tenants/" + tenant.TenantID
	s.Admin.Call(t, http.MethodDelete, path, nil).Expect(t, http.StatusAccepted)
	s.mutex.Lock()
	s.tenants, tenant.deleted = slices.DeleteFunc(s.tenants, func(c *Client) bool { return c == tenant }), true
	s.mutex.Unlock()
	Eventually(t, func() error {
		if status := s.Admin.Call(t, http.MethodGet, path, nil).Status; status != http.StatusNotFound {
			return fmt.Errorf("the tenant still answers %d", status)
		}
		return nil
	})
}

// Kill kills a service with SIGKILL, and returns once its successor accepts connections.
func (s *Stack) Kill(t testing.TB, service Service) {
	t.Helper()
	var victim int
	Eventually(t, func() (err error) {
		victim, err = s.PID(service)
		return err
	})
	require.NoError(t, syscall.Kill(victim, syscall.SIGKILL))
	Eventually(t, func() error {
		successor, err := s.PID(service)
		if err != nil || successor == victim {
			return errors.Join(fmt.Errorf("the %s has not been restarted", service), err)
		}
		// The pid file of a database appears only once it answers.
		arguments := strings.Split(contents(fmt.Sprintf("/proc/%d/cmdline", successor)), "\x00")
		if service == Postgres || service == Redis {
			return nil
		}
		at := slices.Index(arguments, "--listen")
		if at < 0 {
			return fmt.Errorf("the %s has no address among its arguments %q", service, arguments)
		}
		connection, err := net.Dial("tcp", arguments[at+1])
		if err != nil {
			return err
		}
		return connection.Close()
	})
	if service == Gateway {
		HTTP.CloseIdleConnections()
	}
	Eventually(t, func() error { return s.JSON(context.Background(), http.MethodGet, "/readyz", nil, nil) })
}

// showLogsOnFailure prints the end of what the services log during a test, if it fails.
func (s *Stack) showLogsOnFailure(t testing.TB) {
	const maxBytes = 6 << 10
	offsets := map[string]int{}
	for _, service := range services {
		path := filepath.Join(s.Dir, "logs", string(service)+".log")
		offsets[path] = len(contents(path))
	}
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		for path, offset := range offsets {
			if log := contents(path); len(log) > offset {
				t.Logf("%s:\n%s", filepath.Base(path), log[max(offset, len(log)-maxBytes):])
			}
		}
	})
}
