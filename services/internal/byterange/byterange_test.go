package byterange

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/problem"
)

func TestParse(t *testing.T) {
	for header, want := range map[string][2]int64{
		"bytes=0-0":                   {0, 1},
		"bytes=2-5":                   {2, 4},
		"bytes=9-":                    {9, 1},
		"bytes=-3":                    {7, 3},
		"bytes=-30":                   {0, 10},
		"bytes=4-9223372036854775807": {4, 6},
	} {
		start, length, err := parse(header, 10)
		require.NoError(t, err, header)
		assert.Equal(t, want, [2]int64{start, length}, header)
	}
	for _, header := range []string{
		"bytes=10-", "bytes=10-20", "bytes=5-2", "bytes=-0", "bytes=-", "bytes=", "bytes=3", "bytes=0-1,4-5", "bytes=--1", "lines=0-1", "0-1",
	} {
		_, _, err := parse(header, 10)
		assert.True(t, problem.Is(err, problem.InvalidRange), header)
	}
}

func TestAFileThatShrankBreaksTheAnswer(t *testing.T) {
	assert.PanicsWithValue(t, http.ErrAbortHandler, func() {
		_ = Serve(httptest.NewRecorder(), &http.Request{}, strings.NewReader("short"), 10)
	})
}

func FuzzParse(f *testing.F) {
	fuzzseed.Add(f, "bytes=0-99", "bytes=100-", "bytes=-100", "bytes=999-9223372036854775807")
	f.Fuzz(func(t *testing.T, header string) {
		for _, size := range []int64{0, 1, 1000} {
			start, length, err := parse(header, size)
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
