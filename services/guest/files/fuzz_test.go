package files

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/testroot"
	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/problem"
)

func FuzzUnpack(f *testing.F) {
	fuzzseed.Add(f, fuzzseed.Listings...)
	f.Fuzz(func(t *testing.T, listing string) {
		archive, entries := fuzzseed.Tar(listing)
		var err error
		inside, confined := testroot.Run(t, func() { err = unpack(target{path: testroot.Inside}, bytes.NewReader(archive)) })
		require.True(t, confined)
		if err != nil {
			require.ErrorAs(t, err, new(*problem.Error))
			return
		}
		for _, entry := range entries {
			require.True(t, filepath.IsLocal(entry.Name) && len(entry.Name) < unix.PathMax, entry.Name)
		}
		names, err := os.ReadDir(inside)
		require.NoError(t, err)
		for _, left := range names {
			require.True(t, !strings.HasPrefix(left.Name(), draftPrefix) || strings.Contains(listing, draftPrefix), "a draft is left")
		}
	})
}

func FuzzParseRange(f *testing.F) {
	fuzzseed.Add(f, "bytes=0-99", "bytes=100-", "bytes=-100", "bytes=999-9223372036854775807")
	f.Fuzz(func(t *testing.T, header string) {
		for _, size := range []int64{0, 1, 1000} {
			start, length, err := parseRange(header, size)
			if err != nil {
				require.True(t, problem.Is(err, problem.InvalidRange), err)
				continue
			}
			request, answer := &http.Request{Header: http.Header{"Range": {header}}}, httptest.NewRecorder()
			http.ServeContent(answer, request, "", time.Time{}, bytes.NewReader(make([]byte, size)))
			require.True(t, start >= 0 && length > 0 && start+length <= size)
			if answer.Code == http.StatusPartialContent {
				require.Equal(t, answer.Header().Get("Content-Range"), fmt.Sprintf("bytes %d-%d/%d", start, start+length-1, size))
			}
		}
	})
}
