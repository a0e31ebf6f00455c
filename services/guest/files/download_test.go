package files

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/problem"
)

func TestParseRange(t *testing.T) {
	for header, want := range map[string][2]int64{
		"bytes=0-0":                   {0, 1},
		"bytes=2-5":                   {2, 4},
		"bytes=9-":                    {9, 1},
		"bytes=-3":                    {7, 3},
		"bytes=-30":                   {0, 10},
		"bytes=4-9223372036854775807": {4, 6},
	} {
		start, length, err := parseRange(header, 10)
		require.NoError(t, err, header)
		assert.Equal(t, want, [2]int64{start, length}, header)
	}
	for _, header := range []string{
		"bytes=10-", "bytes=10-20", "bytes=5-2", "bytes=-0", "bytes=-", "bytes=", "bytes=3", "bytes=0-1,4-5", "bytes=--1", "lines=0-1", "0-1",
	} {
		_, _, err := parseRange(header, 10)
		assert.True(t, problem.Is(err, problem.InvalidRange), header)
	}
}
