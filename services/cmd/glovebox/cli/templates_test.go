package cli

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestABuildsLogIsTheOutputOfLogs(t *testing.T) {
	serve := func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, `{"type": "output", "data": "step 1\n"}`)
		fmt.Fprintln(w, `{"type": "end", "build": {"state": "succeeded", "template": "app", "version": 2}}`)
	}
	stdout, stderr, code := runAgainst(t, serve, "templates", "logs", "b")
	assert.Equal(t, []any{"step 1\napp@2\n", "", 0}, []any{stdout, stderr, code})

	stdout, stderr, code = runAgainst(t, serve, "templates", "logs", "b", "--json")
	assert.Equal(t, []any{true, "step 1\n", 0}, []any{json.Valid([]byte(stdout)), stderr, code})
}
