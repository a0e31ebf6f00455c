package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// None of these tests is parallel, since they count what is taken from the shared stack's pools.

func awaitFull(t *testing.T, pool harness.Pool, taken int) harness.Pool {
	t.Helper()
	pool, err := harness.Shared(t).AwaitFull(t.Context(), pool, taken)
	require.NoError(t, err)
	return pool
}

// newPool returns a full pool that is deleted at the test's end.
func newPool(t *testing.T, request harness.Object) (pool harness.Pool) {
	t.Helper()
	admin := harness.Shared(t).Admin
	admin.Call(t, http.MethodPost, "/v1/admin/pools", request).Expect(t, http.StatusCreated).Decode(t, &pool)
	t.Cleanup(func() { admin.Call(t, http.MethodDelete, pool.Path(), nil) })
	return awaitFull(t, pool, 0)
}

// createFromPool fails unless the sandbox's machine was waiting before it was asked for.
func createFromPool(t *testing.T, tenant *harness.Client, request harness.Object) *harness.Sandbox {
	t.Helper()
	stack := harness.Shared(t)
	waiting := stack.Standbys()
	sandbox := tenant.Create(t, request)
	require.Contains(t, waiting, stack.MachineOf(sandbox.ID))
	return sandbox
}

func TestAPoolServesEachTenantOnceAndBillsFromThen(t *testing.T) {
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		stack := harness.Shared(t)
		one, other := tidyTenant(t, stack), stack.NewTenant(t)
		pool := newPool(t, harness.Object{"template": "base", "runtime": runtime, "memory_mib": 310, "minimum": 1})
		request := harness.Object{"runtime": runtime, "memory_mib": 310, "env": harness.Object{"OWN": "mine"}}

		asked := time.Now()
		first := createFromPool(t, one, request)
		assert.Equal(t, "mine\n", first.Run(t, "echo private >file; echo $OWN"))
		awaitFull(t, pool, 1)
		second := createFromPool(t, other, request)
		second.Run(t, "[ ! -e file ]")
		requireDistinctGuests(t, first, second)
		first.Delete(t)
		assert.LessOrEqual(t, usageOf(t, one).VCPUSeconds, time.Since(asked).Seconds())

		assert.Equal(t, 2, awaitFull(t, pool, 2).Taken)
		waiting := stack.Standbys()
		stack.Admin.Call(t, http.MethodDelete, pool.Path(), nil).Expect(t, http.StatusNoContent)
		harness.Eventually(t, func() error {
			if left := stack.Standbys(); len(left) >= len(waiting) {
				return fmt.Errorf("the machines %v still wait", left)
			}
			return nil
		})
		second.Run(t, "true")
	})
}

func TestAKilledAgentLeaksNoPooledMachine(t *testing.T) {
	stack := harness.Shared(t)
	tenant := tidyTenant(t, stack)
	pool, err := stack.BasePool(t.Context())
	require.NoError(t, err)
	require.Positive(t, pool.Minimum, "dev keeps a pool")
	awaitFull(t, pool, 0)
	witness := plantWitness(t, createFromPool(t, tenant, nil))

	before := stack.Standbys()
	require.NotEmpty(t, before)
	stack.Kill(t, harness.Agent)
	requireReclaimed(t, before...)
	witness.check(t)
	harness.Eventually(t, func() error {
		if now := stack.Standbys(); len(now) != pool.Minimum || slices.ContainsFunc(now, func(name string) bool { return slices.Contains(before, name) }) {
			return fmt.Errorf("the machines %v wait", now)
		}
		return nil
	})
}

func TestAPoolSaysWhyNoHostHasIt(t *testing.T) {
	admin := harness.Shared(t).Admin
	var pool harness.Pool
	admin.Call(t, http.MethodPost, "/v1/admin/pools", harness.Object{"template": "base", "vcpus": 1024, "minimum": 1}).
		Expect(t, http.StatusCreated).Decode(t, &pool)
	defer admin.Call(t, http.MethodDelete, pool.Path(), nil)
	harness.Eventually(t, func() error {
		if admin.Call(t, http.MethodGet, pool.Path(), nil).Decode(t, &pool); pool.Problem == "" {
			return fmt.Errorf("it has no problem: %+v", pool)
		}
		return nil
	})
	assert.Contains(t, pool.Problem, "vcpus 1024")
}

func TestAPoolFollowsItsTemplateToEachVersion(t *testing.T) {
	harness.AnyRuntime(t, func(t *testing.T, runtime string) {
		tenant := harness.Shared(t).NewTenant(t)
		build := func(word string) {
			archive := imageLayout(t, nil, busyboxLayer(t), imageTar(t, imageFile("www/index.html", word)))
			tenant.Build(t, harness.Object{
				"template": "site", "runtime": runtime, "upload": tenant.Upload(t, archive),
				"start_command": "echo serving; busybox httpd -f -p 127.0.0.1:8000 -h /www", "ready_command": fetchSite,
			})
		}
		request := harness.Object{"template": "site", "runtime": runtime}
		build("first")
		pool := newPool(t, harness.Object{"tenant": tenant.TenantID, "template": "site", "runtime": runtime, "minimum": 1})
		sandbox := createFromPool(t, tenant, request)
		assert.Equal(t, "first", sandbox.Run(t, fetchSite))
		assert.Contains(t, string(sandbox.Call(t, http.MethodGet, "/processes", nil).Expect(t, http.StatusOK).Body), `"id":"start"`)
		assert.Contains(t, string(sandbox.Call(t, http.MethodGet, "/processes/start/output?follow=false", nil).Expect(t, http.StatusOK).Body), "serving")
		awaitFull(t, pool, 1)

		taken := 1
		requireSite := func(word string) {
			early := tenant.Create(t, request)
			assert.Equal(t, word, early.Run(t, fetchSite), "whether or not the pool has heard")
			if harness.Shared(t).MachineOf(early.ID) != early.ID {
				taken++
			}
			awaitFull(t, pool, taken)
			assert.Equal(t, word, createFromPool(t, tenant, request).Run(t, fetchSite))
			taken++
		}
		build("second")
		requireSite("second")

		if runtime == harness.Runtimes[0] {
			tenant.Call(t, http.MethodPut, "/v1/templates/site/tags/latest", harness.Object{"version": 1}).Expect(t, http.StatusOK)
			requireSite("first")
		}
	})
}

const fetchSite = "busybox wget -qO- http://127.0.0.1:8000/"
