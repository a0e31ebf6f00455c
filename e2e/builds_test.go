package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// heldStep returns the request for a build whose one step waits the first time that it runs, and a way to await that.
func heldStep(t *testing.T, client *harness.Client) (request harness.Object, awaitStep func()) {
	var runs atomic.Int32
	upstream := harness.ServeHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, runs.Add(1)) }))
	step := "RUN busybox wget -qO count " + upstream.URL("step.example.com") + " && if grep -x 1 count; then sleep 9999; fi"
	request = harness.Object{
		"template": "held", "runtime": "gvisor",
		"upload":  buildContext(t, client, "FROM scratch\nADD root.tar /\n"+step, ""),
		"network": harness.Object{"allow": []string{fmt.Sprint("step.example.com:", upstream.Port)}},
	}
	return request, func() {
		harness.Eventually(t, func() error {
			if runs.Load() == 0 {
				return errors.New("the step has not begun")
			}
			return nil
		})
	}
}

func TestABuildOutlivesItsGateway(t *testing.T) {
	stack := harness.Shared(t)
	client := stack.NewTenant(t)
	request, awaitStep := heldStep(t, client)
	var build harness.Build
	client.Call(t, http.MethodPost, "/v1/builds", request).Expect(t, http.StatusCreated).Decode(t, &build)
	awaitStep()

	stack.Kill(t, harness.Gateway)
	// This only saves waiting for the lease.
	_, err := stack.Database(t).Exec(t.Context(), `UPDATE builds SET leased_until = now() WHERE id = $1 AND attempt = 1`, build.ID)
	require.NoError(t, err)

	assert.Contains(t, client.BuildLog(t, build.ID), "so it starts again")
	client.Call(t, http.MethodGet, "/v1/builds/"+build.ID, nil).Expect(t, http.StatusOK).Decode(t, &build)
	require.Equal(t, "succeeded", build.State)
	assert.Equal(t, 1, build.Version)
	live, _ := sandboxesOf(t, client)
	assert.Zero(t, live, "the first attempt's sandbox")
	assert.Equal(t, "2", client.Create(t, harness.Object{"template": "held", "runtime": "gvisor"}).Run(t, "cat count"))
}

func TestWebhooksTellOfBuilds(t *testing.T) {
	client := harness.Shared(t).NewTenant(t)
	events := []string{"build.started", "build.succeeded", "build.failed", "build.cancelled"}
	hook := newReceiver(t, client, events...)

	client.Build(t, harness.Object{"template": "good", "runtime": "gvisor", "upload": client.Upload(t, imageLayout(t, nil, busyboxLayer(t)))})
	client.TryBuild(t, harness.Object{"template": "bad", "runtime": "gvisor", "dockerfile": "FROM base\nCOPY missing ."})
	request, awaitStep := heldStep(t, client)
	var held harness.Build
	client.Call(t, http.MethodPost, "/v1/builds", request).Expect(t, http.StatusCreated).Decode(t, &held)
	awaitStep()
	client.Call(t, http.MethodPost, "/v1/builds/"+held.ID+"/cancel", nil).Expect(t, http.StatusOK)

	for _, text := range append(events, held.ID) {
		awaitText(t, &hook.mutex, &hook.bodies, text)
	}
}
