package telemetry

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAProfileTakesOneOption(t *testing.T) {
	for query, status := range map[string]int{"": 200, "gc=1": 200, "debug=2": 400, "seconds=600": 400, "gc=1&debug=2": 400} {
		answer := httptest.NewRecorder()
		profile("goroutine")(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/?"+query, nil))
		assert.Equal(t, status, answer.Code, query)
	}
}
