package harness

import (
	"context"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// change posts to a route that answers with the sandbox, which must then be in that state.
func (s *Sandbox) change(t testing.TB, suffix string, request Object, state string) {
	t.Helper()
	var changed Sandbox
	s.Call(t, http.MethodPost, suffix, orEmpty(request)).Expect(t, http.StatusOK).Decode(t, &changed)
	require.Equal(t, []string{s.ID, state}, []string{changed.ID, changed.State})
}

// Pause pauses the sandbox. Here and below, request may be nil.
func (s *Sandbox) Pause(t testing.TB, request Object) {
	t.Helper()
	s.change(t, "/pause", request, "paused")
}

// Resume resumes the sandbox.
func (s *Sandbox) Resume(t testing.TB, request Object) {
	t.Helper()
	s.change(t, "/resume", request, "running")
}

// Rollback rolls the sandbox back to the snapshot that request names.
func (s *Sandbox) Rollback(t testing.TB, request Object) {
	t.Helper()
	s.change(t, "/rollback", request, "running")
}

// Snapshot takes a snapshot that is deleted at the test's end, if it is still there.
func (s *Sandbox) Snapshot(t testing.TB, request Object) Snapshot {
	t.Helper()
	var snapshot Snapshot
	s.Call(t, http.MethodPost, "/snapshots", orEmpty(request)).Expect(t, http.StatusCreated).Decode(t, &snapshot)
	t.Cleanup(func() {
		if s.Client.deleted {
			return
		}
		response, err := s.Client.Do(context.Background(), http.MethodDelete, snapshot.Path(), nil)
		if assert.NoError(t, err) {
			assert.Contains(t, []int{http.StatusNoContent, http.StatusNotFound}, response.Status)
		}
	})
	return snapshot
}

// Path is the snapshot's route.
func (s Snapshot) Path() string { return "/v1/snapshots/" + s.ID }

// Fork makes children that are deleted at the test's end.
func (s *Sandbox) Fork(t testing.TB, count int) []*Sandbox {
	t.Helper()
	var forks struct {
		Items []*Sandbox `json:"items"`
	}
	s.Call(t, http.MethodPost, "/forks", Object{"count": count}).Expect(t, http.StatusCreated).Decode(t, &forks)
	for _, child := range forks.Items {
		s.Client.Adopt(t, child)
	}
	require.Len(t, forks.Items, count)
	return forks.Items
}

func orEmpty(request Object) Object {
	if request == nil {
		return Object{}
	}
	return request
}
