package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

type approval struct {
	ID, State, Host, Placeholder string
	Methods, Paths               []string
}

func TestAnAgentAsksForMore(t *testing.T) {
	harness.EachRuntime(t, func(t *testing.T, runtime string) {
		upstream := harness.ServeHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "reached") }))
		host := func(name string) string { return fmt.Sprintf("%s.example.com:%d", name, upstream.Port) }

		owner := harness.Shared(t).NewTenant(t)
		hook := newReceiver(t, owner, "approval.requested", "approval.decided", "approval.ended")
		sandbox := *owner.Create(t, harness.Object{
			"runtime":  runtime,
			"network":  harness.Object{"ask": []any{host("asked"), harness.Object{"host": host("narrow"), "methods": []string{"GET"}}}},
			"commands": harness.Object{"ask": []string{"touch"}, "deny": []string{"rmdir"}},
		})
		var made struct{ Token string }
		owner.Call(t, http.MethodPost, "/v1/tokens", harness.Object{"sandboxes": []string{sandbox.ID}, "ttl_seconds": 3600}).
			Expect(t, http.StatusCreated).Decode(t, &made)
		sandbox.Client = &harness.Client{URL: owner.URL, Key: made.Token}

		reaches := func(name string) bool {
			return sandbox.Exec(t, harness.Object{"argv": []string{"curl", "-s", "http://" + host(name) + "/a"}}).Stdout == "reached"
		}
		await := func(state, id string) (found approval) {
			harness.Eventually(t, func() error {
				var page struct{ Items []approval }
				sandbox.Client.Call(t, http.MethodGet, "/v1/approvals?state="+state, nil).Expect(t, http.StatusOK).Decode(t, &page)
				for _, found = range page.Items {
					if id == "" || found.ID == id {
						return nil
					}
				}
				return errors.New("no such approval is " + state)
			})
			return found
		}
		decide := func(id string, decision harness.Object) {
			owner.Call(t, http.MethodPost, "/v1/approvals/"+id+"/decision", decision).Expect(t, http.StatusOK)
		}
		ask := func(request harness.Object) (asked approval) {
			request["reason"] = "to go on"
			sandbox.Call(t, http.MethodPost, "/approvals", request).Expect(t, http.StatusCreated).Decode(t, &asked)
			return asked
		}

		// A connection trips a rule, and is let through once.
		require.False(t, reaches("asked"))
		first := await("pending", "")
		assert.Equal(t, host("asked"), first.Host)
		decide(first.ID, harness.Object{"decision": "once"})
		assert.True(t, reaches("asked"))
		assert.False(t, reaches("asked"))
		await("spent", first.ID)

		// It trips again, and is granted for good until that is withdrawn.
		second := await("pending", "")
		decide(second.ID, harness.Object{"decision": "always"})
		assert.True(t, reaches("asked"))
		assert.True(t, reaches("asked"), "a grant for good is not spent")
		owner.Call(t, http.MethodPost, "/v1/approvals/"+second.ID+"/withdraw", nil).Expect(t, http.StatusOK)
		assert.False(t, reaches("asked"))
		if !harness.InDepth(runtime) {
			return // Nothing below depends on the runtime.
		}
		decide(await("pending", "").ID, harness.Object{"decision": "deny"})

		require.False(t, reaches("narrow"))
		narrow := await("pending", "")
		assert.Equal(t, []string{"GET", "/a"}, append(narrow.Methods, narrow.Paths...))
		decide(narrow.ID, harness.Object{"decision": "timed", "duration_seconds": 3600})
		assert.True(t, reaches("narrow"))

		require.False(t, reaches("other"))
		brief := ask(harness.Object{"host": host("other")})
		decide(brief.ID, harness.Object{"decision": "timed", "duration_seconds": 1})
		await("lapsed", brief.ID)
		assert.False(t, reaches("other"))
		await("expired", ask(harness.Object{"host": host("other"), "timeout_seconds": 1}).ID)
		assert.False(t, reaches("other"))

		owner.Call(t, http.MethodPost, "/v1/secrets", harness.Object{"name": "TOKEN", "value": "a long enough value", "hosts": []string{host("other")}}).
			Expect(t, http.StatusCreated)
		secret := ask(harness.Object{"secret": "TOKEN"})
		decide(secret.ID, harness.Object{"decision": "always"})
		harness.Eventually(t, func() error { // The decision waits only briefly for the guest.
			if got := sandbox.Run(t, `printf %s "$TOKEN"`); got != secret.Placeholder {
				return fmt.Errorf("the variable is %q", got)
			}
			return nil
		})

		var refusal struct{ Approval string }
		sandbox.Call(t, http.MethodPost, "/exec", harness.Object{"command": "mkdir a; rmdir a"}).Problem(t, http.StatusForbidden, "policy_denied")
		sandbox.Call(t, http.MethodPost, "/exec", harness.Object{"command": "touch b"}).Expect(t, http.StatusForbidden).Decode(t, &refusal)
		sandbox.Run(t, "test ! -e a && test ! -e b")
		decide(refusal.Approval, harness.Object{"decision": "once"})
		sandbox.Run(t, "touch b")
		sandbox.Run(t, "test -e b")
		sandbox.Call(t, http.MethodPost, "/exec", harness.Object{"command": "touch b"}).Problem(t, http.StatusForbidden, "approval_required")

		for _, text := range []string{`"state":"pending"`, `"state":"expired"`, `"state":"lapsed"`} {
			awaitText(t, &hook.mutex, &hook.bodies, text)
		}
	})
}
