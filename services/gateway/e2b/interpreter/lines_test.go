package interpreter

import (
	"encoding/json"
	"net/http/httptest"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

func TestLinesAreASCIIAndKeepTheirOrder(t *testing.T) {
	recorder := httptest.NewRecorder()
	answer := beginLines(recorder)
	for _, piece := range [][2]string{{"stdout", "é"}, {"stdout", "😀\n"}, {"stderr", "b"}} {
		require.NoError(t, answer.gather(piece[0], piece[1]))
	}
	require.NoError(t, answer.send(resultOf(&ops.CodeResult{Main: true, Text: "'a'", JSON: json.RawMessage("[\n\"ü\"]")})))
	require.NoError(t, answer.end(&guestv1.CellOutcome{Restarted: true, Error: &guestv1.CellError{Name: "E"}}))
	assert.Equal(t, `{"type":"stdout","text":"\u00e9\ud83d\ude00\n"}
{"type":"stderr","text":"b"}
{"type":"result","is_main_result":true,"text":"a","json":["\u00fc"]}
{"type":"stderr","text":"`+restartNotice[:len(restartNotice)-1]+`\n"}
{"type":"error","name":"E","value":"","traceback":""}
{"type":"end_of_execution"}
`, regexp.MustCompile(`,"timestamp":\d{19}`).ReplaceAllString(recorder.Body.String(), ""))
}

func TestOnlyAPairOfQuotesIsStripped(t *testing.T) {
	for text, want := range map[string]string{`"a"`: "a", `''a''`: "'a'", `'`: `'`, `'a"`: `'a"`, "aba": "aba"} {
		assert.Equal(t, want, unquoted(text))
	}
}

func TestARaggedTableHasNoData(t *testing.T) {
	assert.Nil(t, byColumn(&ops.CodeTable{Columns: []string{"a", "b"}, Rows: [][]json.RawMessage{{json.RawMessage("1")}}}))
}
