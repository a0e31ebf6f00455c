package harness

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Build is the API's object.
type Build struct {
	ID      string  `json:"id"`
	State   string  `json:"state"`
	Version int     `json:"version"`
	Error   Problem `json:"error"`
}

// Upload stores an archive for builds, and returns its id.
func (c *Client) Upload(t testing.TB, archive []byte) string {
	t.Helper()
	var upload struct {
		ID string `json:"id"`
	}
	c.Call(t, http.MethodPost, "/v1/uploads", archive).Expect(t, http.StatusCreated).Decode(t, &upload)
	return upload.ID
}

// TryBuild returns a build once it has ended, however that was.
func (c *Client) TryBuild(t testing.TB, request Object) (build Build) {
	t.Helper()
	c.Call(t, http.MethodPost, "/v1/builds?wait=true", request).Expect(t, http.StatusCreated).Decode(t, &build)
	return build
}

// Build is TryBuild for a build that must succeed.
func (c *Client) Build(t testing.TB, request Object) Build {
	t.Helper()
	build := c.TryBuild(t, request)
	require.Equal(t, "succeeded", build.State, c.BuildLog(t, build.ID))
	return build
}

// BuildLog follows a build's log to its end, and returns its text.
func (c *Client) BuildLog(t testing.TB, id string) string {
	t.Helper()
	var text strings.Builder
	for line := range strings.Lines(string(c.Call(t, http.MethodGet, "/v1/builds/"+id+"/logs", nil).Expect(t, http.StatusOK).Body)) {
		var event struct {
			Data string `json:"data"`
		}
		require.NoError(t, json.Unmarshal([]byte(line), &event))
		text.WriteString(event.Data)
	}
	return text.String()
}
