package e2e

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// None of these tests is parallel, since they kill the shared stack's services and count what is on the host.

var killableServices = []harness.Service{harness.Gateway, harness.Scheduler, harness.Agent}

func TestKilledServiceKillsNoSandbox(t *testing.T) {
	stack := harness.Shared(t)
	tenant := tidyTenant(t, stack)
	var witnesses []witness
	for _, runtime := range harness.Runtimes {
		witnesses = append(witnesses, plantWitness(t, tenant.Create(t, harness.Object{"runtime": runtime})))
	}

	for _, service := range killableServices {
		t.Run(string(service), func(t *testing.T) {
			stack.Kill(t, service)
			for _, witness := range witnesses {
				witness.check(t)
			}
			assert.Equal(t, "new\n", tenant.Create(t, harness.Object{"runtime": "gvisor"}).Run(t, "echo new"))
		})
	}
	for _, database := range []harness.Service{harness.Postgres, harness.Redis} {
		t.Run(string(database), func(t *testing.T) {
			stack.Kill(t, database)
			// Each service learns of its dead connections only by using them.
			var created harness.Sandbox
			harness.Eventually(t, func() error {
				return tenant.JSON(t.Context(), http.MethodPost, "/v1/sandboxes", harness.Object{"runtime": "gvisor"}, &created,
					"Idempotency-Key", string(database))
			})
			assert.Equal(t, "new\n", tenant.Adopt(t, &created).Run(t, "echo new"))
			for _, witness := range witnesses {
				witness.check(t)
			}
		})
	}
}

func TestServiceKilledDuringCreates(t *testing.T) {
	for i, service := range killableServices {
		t.Run(string(service), func(t *testing.T) {
			stack := harness.Shared(t)
			tenant := tidyTenant(t, stack)
			var creates []<-chan *harness.Response
			for _, runtime := range harness.Runtimes {
				// A size that no other test uses has to boot from cold, which leaves time for the kill.
				for _, memoryMiB := range []int{512, 302 + 2*i} {
					request := harness.Object{"runtime": runtime, "memory_mib": memoryMiB}
					creates = append(creates, sendUnawaited(tenant, http.MethodPost, "/v1/sandboxes", request))
				}
			}
			harness.Eventually(t, func() error {
				sandboxes, err := tenant.ListSandboxes(t.Context(), "")
				if err == nil && len(sandboxes) < len(creates) {
					return fmt.Errorf("only %d creates have begun", len(sandboxes))
				}
				return err
			})
			stack.Kill(t, service)

			var acknowledged []string
			for _, create := range creates {
				if response := <-create; response != nil && response.Status == http.StatusCreated {
					var sandbox harness.Sandbox
					response.Decode(t, &sandbox)
					acknowledged = append(acknowledged, sandbox.ID)
				}
			}
			var running []string
			for _, sandbox := range awaitSettled(t, tenant) {
				if sandbox.State == "running" {
					running = append(running, sandbox.ID)
					assert.Equal(t, "alive\n", sandbox.Run(t, "echo alive"))
					sandbox.Delete(t)
				} else {
					// It is not deleted, so that tidyTenant shows a failed create to leave nothing by itself.
					assert.Equal(t, "failed", sandbox.State)
					assert.NotEmpty(t, sandbox.Reason)
				}
			}
			assert.Subset(t, running, acknowledged)
		})
	}
}

func TestDeleteInAnyState(t *testing.T) {
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		stack := harness.Shared(t)
		request := harness.Object{"runtime": runtime}
		// Each brings a sandbox to a state, or sets it on its way there.
		states := map[string]func(t *testing.T, tenant *harness.Client) *harness.Sandbox{
			"creating": func(t *testing.T, tenant *harness.Client) (sandbox *harness.Sandbox) {
				create := sendUnawaited(tenant, http.MethodPost, "/v1/sandboxes", harness.Object{"runtime": runtime, "memory_mib": 310})
				t.Cleanup(func() { <-create })
				harness.Eventually(t, func() error {
					sandboxes, err := tenant.ListSandboxes(t.Context(), "")
					if len(sandboxes) == 0 {
						return fmt.Errorf("the create has not begun: %w", err)
					}
					sandbox = sandboxes[0]
					return nil
				})
				return sandbox
			},
			"running a command": func(t *testing.T, tenant *harness.Client) *harness.Sandbox {
				sandbox := tenant.Create(t, request)
				exec := sendUnawaited(tenant, http.MethodPost, sandbox.Path("/exec"), harness.Object{"command": "touch began; sleep 9999", "timeout_seconds": 9999})
				t.Cleanup(func() { assert.NotNil(t, <-exec, "the command's caller got no answer") })
				sandbox.Run(t, "until [ -e began ]; do sleep 0.05; done")

				var kinds []harness.TraceKind
				for _, trace := range stack.Traces(sandbox.ID) {
					kinds = append(kinds, trace.Kind)
				}
				require.Subset(t, kinds, []harness.TraceKind{harness.Process, harness.Cgroup, harness.Mount, harness.File},
					"the search for leftovers must be able to see a sandbox")
				return sandbox
			},
			"pausing": func(t *testing.T, tenant *harness.Client) *harness.Sandbox {
				return beginChange(t, tenant.Create(t, request), "/pause")
			},
			"paused": func(t *testing.T, tenant *harness.Client) *harness.Sandbox {
				sandbox := tenant.Create(t, request)
				sandbox.Call(t, http.MethodPost, "/pause", nil).Expect(t, http.StatusOK)
				return sandbox
			},
			"resuming": func(t *testing.T, tenant *harness.Client) *harness.Sandbox {
				sandbox := tenant.Create(t, request)
				sandbox.Call(t, http.MethodPost, "/pause", nil).Expect(t, http.StatusOK)
				return beginChange(t, sandbox, "/resume")
			},
			"failed": func(t *testing.T, tenant *harness.Client) *harness.Sandbox {
				sandbox := tenant.Create(t, request)
				for _, trace := range stack.Traces(sandbox.ID) {
					if trace.Kind == harness.Process {
						_ = syscall.Kill(trace.PID, syscall.SIGKILL) // It may have died with another of them.
					}
				}
				assert.NotEmpty(t, sandbox.AwaitState(t, "failed").Reason)
				return sandbox
			},
			"deleted": func(t *testing.T, tenant *harness.Client) *harness.Sandbox {
				sandbox := tenant.Create(t, request)
				sandbox.Delete(t)
				return sandbox
			},
		}
		for state, reach := range states {
			t.Run(state, func(t *testing.T) {
				sandbox := reach(t, tidyTenant(t, stack))
				sandbox.Delete(t)
				assert.Equal(t, "deleted", sandbox.Get(t).State)
			})
		}
	})
}

// On gVisor a program of its own writes the save, and outlives the agent that started it.
func TestAgentKilledDuringASave(t *testing.T) {
	stack := harness.Shared(t)
	sandbox := tidyTenant(t, stack).Create(t, harness.Object{"runtime": "gvisor"})
	witness := plantWitness(t, sandbox)
	sandbox.Run(t, "yes | head -c 200M >/dev/shm/ballast")

	beginChange(t, sandbox, "/pause")
	harness.Eventually(t, func() error {
		// The checkpoint's files, under either their first names or their last.
		if begun, _ := filepath.Glob(filepath.Join(stack.Dir, "host/sandboxes", sandbox.ID, "image-*/*pages*")); len(begun) == 0 {
			return errors.New("the checkpoint has not begun")
		}
		return nil
	})
	stack.Kill(t, harness.Agent)

	sandbox.AwaitState(t, "paused")
	sandbox.Resume(t, nil)
	witness.check(t)
	assert.Equal(t, "209715200\n", sandbox.Run(t, "wc -c </dev/shm/ballast"))
}

func TestAgentKilledDuringDeletes(t *testing.T) {
	stack := harness.Shared(t)
	tenant := tidyTenant(t, stack)
	var sandboxes []*harness.Sandbox
	for _, runtime := range harness.Runtimes {
		sandboxes = append(sandboxes, tenant.Create(t, harness.Object{"runtime": runtime}))
	}

	// A stopped agent holds the deletes until it is killed.
	agent, err := stack.PID(harness.Agent)
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(agent, syscall.SIGSTOP))
	defer func() { _ = syscall.Kill(agent, syscall.SIGCONT) }() // It is still there only if the test has failed.
	for _, sandbox := range sandboxes {
		answer := sendUnawaited(tenant, http.MethodDelete, sandbox.Path(""), nil)
		t.Cleanup(func() { <-answer })
		harness.Eventually(t, func() error {
			if state := sandbox.Get(t).State; !strings.HasPrefix(state, "delet") {
				return fmt.Errorf("the sandbox is %s", state)
			}
			return nil
		})
	}
	stack.Kill(t, harness.Agent)

	for _, sandbox := range sandboxes {
		sandbox.AwaitState(t, "deleted")
	}
}

func TestLifetimeEndsEvenIfTheSchedulerIsKilled(t *testing.T) {
	stack := harness.Shared(t)
	tenant := tidyTenant(t, stack)
	lasting := tenant.Create(t, harness.Object{"runtime": "gvisor"})
	var brief []*harness.Sandbox
	for _, runtime := range harness.Runtimes {
		brief = append(brief, tenant.Create(t, harness.Object{"runtime": runtime, "timeout_seconds": 2}))
	}
	stack.Kill(t, harness.Scheduler)

	for _, sandbox := range brief {
		assert.NotEmpty(t, sandbox.AwaitState(t, "deleted").Reason)
		sandbox.Call(t, http.MethodPost, "/exec", harness.Object{"command": "true"}).Problem(t, http.StatusConflict, "wrong_state")
	}
	assert.Equal(t, "alive\n", lasting.Run(t, "echo alive"))
}

// witness is a file and a process in a sandbox, which show later that it has lived on.
type witness struct {
	sandbox *harness.Sandbox
	pid     string
}

func plantWitness(t *testing.T, sandbox *harness.Sandbox) witness {
	t.Helper()
	pid := sandbox.Run(t, "echo "+sandbox.ID+" >witness; sleep 9999 >/dev/null 2>&1 & echo $!")
	return witness{sandbox: sandbox, pid: strings.TrimSpace(pid)}
}

func (w witness) check(t *testing.T) {
	t.Helper()
	assert.Equal(t, w.sandbox.ID+"\nsleep 9999\n", w.sandbox.Run(t, "cat witness; ps -o args= "+w.pid), w.sandbox.Runtime)
}

// tidyTenant returns a new tenant. At the test's end, none of its sandboxes may hold anything on the host.
func tidyTenant(t *testing.T, stack *harness.Stack) *harness.Client {
	t.Helper()
	before := stack.ResidueOutsidePools()
	tenant := stack.NewTenant(t)
	t.Cleanup(func() {
		ctx, database := context.Background(), stack.Database(t)
		rows, err := database.Query(ctx, "SELECT id FROM sandboxes WHERE tenant_id = $1", tenant.TenantID)
		require.NoError(t, err)
		ids, err := pgx.CollectRows(rows, pgx.RowTo[string])
		require.NoError(t, err)
		require.NotEmpty(t, ids)

		harness.Eventually(t, func() error {
			left := slices.DeleteFunc(stack.ResidueOutsidePools(), func(trace harness.Trace) bool {
				return slices.ContainsFunc(before, func(old harness.Trace) bool { return old.Kind == trace.Kind && old.Name == trace.Name })
			})
			for _, id := range ids {
				left = append(left, stack.Traces(id)...)
			}
			var vcpus, memoryMiB int
			require.NoError(t, database.QueryRow(ctx, `
				SELECT reserved_vcpus - others.vcpus, reserved_memory_mib - others.memory_mib
				FROM hosts, (SELECT coalesce(sum(vcpus), 0) AS vcpus, coalesce(sum(memory_mib), 0) AS memory_mib
				             FROM sandboxes WHERE reserved AND tenant_id <> $1) AS others`, tenant.TenantID).Scan(&vcpus, &memoryMiB))
			if len(left) > 0 || vcpus != 0 || memoryMiB != 0 {
				return fmt.Errorf("left behind: a reservation of %d vCPUs and %d MiB, and %v", vcpus, memoryMiB, left)
			}
			return nil
		})
	})
	return tenant
}

func awaitSettled(t *testing.T, tenant *harness.Client) (sandboxes []*harness.Sandbox) {
	t.Helper()
	harness.Eventually(t, func() (err error) {
		sandboxes, err = tenant.ListSandboxes(t.Context(), "")
		for _, sandbox := range sandboxes {
			if sandbox.State != "running" && sandbox.State != "failed" {
				return fmt.Errorf("%s is still %s", sandbox.ID, sandbox.State)
			}
		}
		return err
	})
	return sandboxes
}

// beginChange posts to a route of the sandbox, and returns as soon as its state shows that the change has begun.
func beginChange(t *testing.T, sandbox *harness.Sandbox, suffix string) *harness.Sandbox {
	t.Helper()
	before := sandbox.Get(t).State
	answer := sendUnawaited(sandbox.Client, http.MethodPost, sandbox.Path(suffix), nil)
	t.Cleanup(func() { <-answer })
	harness.Eventually(t, func() error {
		if sandbox.Get(t).State == before {
			return fmt.Errorf("the sandbox is still %s", before)
		}
		return nil
	})
	return sandbox
}

// sendUnawaited yields a request's answer, or nil if none came.
func sendUnawaited(client *harness.Client, method, path string, body any) <-chan *harness.Response {
	answer := make(chan *harness.Response, 1)
	go func() {
		response, _ := client.Do(context.Background(), method, path, body)
		answer <- response
	}()
	return answer
}
