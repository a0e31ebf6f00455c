package ops

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// Each kind of cursor is refused as bad input, or else means the same once it is written again.
func FuzzCursors(f *testing.F) {
	fuzzseed.Add(f, "1 1700000000000000 abc", "1/name", `{"Version":1,"Day":"2026-01-31T00:00:00Z","TenantID":"abc","Label":"x"}`,
		"\x01"+strings.Repeat("\x00\x00\x00\x00\x00\x00\x00\x07", 2)+"\x02\xe2\x82\xf0")
	f.Fuzz(func(t *testing.T, decoded string) {
		accepted := func(err error) bool {
			require.True(t, err == nil || problem.Is(err, problem.InvalidRequest), err)
			return err == nil && decoded != ""
		}
		page := PageRequest{Cursor: base64.RawURLEncoding.EncodeToString([]byte(decoded))}
		if output, err := parseOutputCursor(page.Cursor); accepted(err) {
			assert.Equal(t, page.Cursor, output.String())
			assert.Less(t, max(len(output.held[stdout]), len(output.held[stderr])), utf8.UTFMax)
		}
		if name, err := page.name(); accepted(err) {
			assert.Equal(t, page.Cursor, nameCursor(name))
		}
		if at, err := page.position(time.Time{}); accepted(err) {
			again, err := PageRequest{Cursor: at.cursor()}.position(time.Time{})
			require.NoError(t, err)
			assert.Equal(t, at, again)
			assert.WithinRange(t, at.time, time.Unix(0, 0), endOfTime)
		}
		if key, err := usageKeyOf(page.Cursor); accepted(err) {
			label := valueOf(key.Label)
			assert.True(t, utf8.ValidString(label) && !strings.ContainsRune(label, 0), "Postgres would refuse %q", label)
		}
	})
}

// nestedFile encodes a StatResponse whose file leads to another, so many times over.
func nestedFile(depth int) []byte {
	var backwards []byte
	for level := range depth + 1 {
		field := protowire.Number(10)
		if level == depth {
			field = 1
		}
		head := protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.BytesType), uint64(len(backwards)))
		slices.Reverse(head)
		backwards = append(backwards, head...)
	}
	slices.Reverse(backwards)
	return backwards
}

func TestAGuestCannotNestAMessageDeeply(t *testing.T) {
	require.NoError(t, boundedCodec{}.Unmarshal(nestedFile(3), &guestv1.StatResponse{}))
	for _, depth := range []int{maxNesting, maxAnswerBytes / 5} {
		assert.ErrorContains(t, boundedCodec{}.Unmarshal(nestedFile(depth), &guestv1.StatResponse{}), "too deep")
	}
}

// The count of fields is never below what decoding makes, and what is accepted is what Protobuf itself reads.
func FuzzGuestMessage(f *testing.F) {
	listing, err := proto.Marshal(&guestv1.ListDirResponse{More: true, Entries: []*guestv1.FileInfo{
		{Path: []byte("/a"), Attributes: map[string]string{"k": "v"}}, {Resolved: &guestv1.FileInfo{Owner: "root"}}, {},
	}})
	require.NoError(f, err)
	fuzzseed.Add(f, listing, nestedFile(5), nestedFile(maxNesting))
	f.Fuzz(func(t *testing.T, data []byte) {
		var got, want guestv1.ListDirResponse
		if (boundedCodec{}).Unmarshal(data, &got) != nil {
			return
		}
		require.NoError(t, proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, &want))
		assert.True(t, proto.Equal(&want, &got))
		made := 0
		for _, file := range got.Entries {
			for depth := 0; file != nil; file, depth = file.Resolved, depth+1 {
				made += 1 + len(file.Attributes)
				require.Less(t, depth, maxNesting)
			}
		}
		assert.GreaterOrEqual(t, countFields(data, got.ProtoReflect().Descriptor(), maxNesting), made)
	})
}

// Wherever a guest splits its output, and though each part is read from the cursor of the last, no byte is lost and no
// character is split.
func FuzzOutputAsText(f *testing.F) {
	fuzzseed.Add(f, []byte("\x01é€😀 plain"), []byte("\x02\xf0\x9f\x98\xff\xe2\x82"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) == 0 {
			return
		}
		var messages []*guestv1.OutputResponse
		for part := range slices.Chunk(data, int(data[0])%5+1) {
			messages = append(messages, &guestv1.OutputResponse{Event: &guestv1.OutputResponse_Stderr{Stderr: part}})
		}
		var got []byte
		var cursor outputCursor
		for _, message := range append(messages, &guestv1.OutputResponse{Event: &guestv1.OutputResponse_Exit{}}) {
			output := Output{request: OutputRequest{Text: true}, cursor: cursor}
			output.take(message)
			for _, event := range output.ready {
				require.True(t, utf8.Valid(event.Data) || !utf8.Valid(data))
				got = append(got, event.Data...)
			}
			var err error
			cursor, err = parseOutputCursor(output.Cursor())
			require.NoError(t, err)
		}
		assert.Equal(t, data, got)
	})
}

// Whatever a cell displays, under any type, is kept in one form or reported as dropped, and can be sent as JSON.
func FuzzCellResult(f *testing.F) {
	const axis = `{"label":"t (s)","scale":"linear","ticks":[1,"a"],"tick_labels":["1","a"]}`
	fuzzseed.Add(f, `"aGk="`, `{"columns":["a","b"],"index_columns":1,"rows":[[1,null]],"total_rows":9}`,
		`{"plots":[{"kind":"line","x":`+axis+`,"y":`+axis+`,"series":[{"points":[[1,2]]}],"boxes":[{"outliers":[1e308]}]}]}`)
	f.Fuzz(func(t *testing.T, value string) {
		for _, kind := range []string{"text/html", "image/png", "application/json", tableType, chartType, "made/up"} {
			filter := newCellFilter(0)
			result := filter.resultOf(&guestv1.CellResult{Forms: map[string]string{kind: value}})
			assert.Equal(t, !json.Valid([]byte(value)), filter.truncated, kind)
			_, err := json.Marshal(result)
			require.NoError(t, err, kind)
			if table := result.Table; table != nil {
				assert.True(t, 0 <= table.IndexColumns && table.IndexColumns <= len(table.Columns))
			}
		}
	})
}

// A guest's range reaches the client only in HTTP's own form, and only if it fits the body.
func FuzzContentRange(f *testing.F) {
	fuzzseed.Add(f, "bytes 0-1/9", "bytes 7-8/9\r\nSet-Cookie: a", "bytes */9")
	f.Fuzz(func(t *testing.T, claimed string) {
		download, err := checkDownload(&http.Response{
			StatusCode: http.StatusPartialContent, ContentLength: 2, Header: http.Header{"Content-Range": {claimed}}, Body: http.NoBody,
		}, true)
		if err != nil {
			return
		}
		require.Regexp(t, `^bytes \d+-\d+/\d+$`, download.ContentRange)
		var first, last, size uint64
		_, err = fmt.Sscanf(download.ContentRange, contentRangeFormat, &first, &last, &size)
		require.NoError(t, err)
		assert.True(t, last == first+1 && last < size)
	})
}
