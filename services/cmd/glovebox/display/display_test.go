package display

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const hostile = "a\x1b[2J\tb\r\nc\u009b\u202e\x7f é\U000e0041"

func TestATableShowsControlCharactersAsText(t *testing.T) {
	var shown strings.Builder
	require.NoError(t, Table(&shown, []string{"A", "B", "C"}, [][]any{
		{(*time.Time)(nil), Bytes(1536), hostile + "\xff"},
		{[]string{"x", "y"}, "", map[string]string{"k\n": "v", "a": "b"}},
	}))
	assert.Equal(t, `A    B        C
-    1.5 KiB  a\x1b[2J\tb\r\nc\u009b\u202e\x7f é\U000e0041\xff
x,y  -        a=b,k\n=v
`, shown.String())
	assert.Equal(t, "a\\x1b[2J\tb\nc", Text("a\x1b[2J\tb\r\nc"))
}

func TestJSONIsExactAndSafeToShow(t *testing.T) {
	var shown strings.Builder
	require.NoError(t, JSONLine(&shown, hostile))
	assert.Equal(t, `"a\u001b[2J\tb\r\nc\u009b\u202e\u007f é\udb40\udc41"`+"\n", shown.String())
	var read string
	require.NoError(t, json.Unmarshal([]byte(shown.String()), &read))
	assert.Equal(t, hostile, read)
}
