package ops

import (
	"context"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func TestAnAnswerToAHangUpIsNoSuccess(t *testing.T) {
	ctx, hangUp := context.WithCancel(t.Context())
	lateAnswer := roundTripper(func(*http.Request) (*http.Response, error) {
		hangUp()
		return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
	})
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, "https://agent.invalid/file", nil)
	require.NoError(t, err)
	_, err = (&link{client: &http.Client{Transport: lateAnswer}}).Do(request) //nolint:bodyclose // There is none.
	require.ErrorIs(t, err, context.Canceled)
}

func TestADownloadThatEndsOnAHangUpIsNotWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		silentUntilLeft := roundTripper(func(request *http.Request) (*http.Response, error) {
			body, sender := io.Pipe()
			context.AfterFunc(request.Context(), func() { sender.Close() })
			return &http.Response{StatusCode: http.StatusOK, ContentLength: -1, Body: body}, nil
		})
		via := &link{client: &http.Client{Transport: silentUntilLeft}, silence: time.Minute}
		download, err := via.download(t.Context(), "https://agent.invalid/archive", "")
		require.NoError(t, err)
		defer download.Body.Close()
		_, err = io.ReadAll(download.Body)
		require.ErrorIs(t, err, errNoAnswer)
	})
}
