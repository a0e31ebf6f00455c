package daemon

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"io"
	"mime/multipart"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"connectrpc.com/connect"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/problem"
)

func framed(messages ...string) (stream []byte) {
	for _, message := range messages {
		stream = append(binary.BigEndian.AppendUint32(append(stream, 0), uint32(len(message))), message...)
	}
	return stream
}

// Only a frame that holds one whole JSON value becomes a message, and the answer is well framed whatever was sent.
func FuzzFrames(f *testing.F) {
	fuzzseed.Add(f, framed(`{"start":{"process":{"pid":7}}}`, `{"data":{"input":{"stdin":"aGk="}}}`, `{"keepalive":{}}`),
		framed(`{} {"data":{}}`), framed("{\"start\":{\"process\":{\"tag\":\"\xff\"}}}"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		unread := bytes.NewReader(sent)
		handler := clientStream(func(_ request, _ context.Context, stream *connect.ClientStream[inputEvent]) error {
			for stream.Receive() {
				_, message := readFrame(t, unread)
				assert.True(t, message == "" || json.Valid([]byte(message)) && utf8.ValidString(message), "%q", message)
			}
			return stream.Err()
		})
		call, answer := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", bytes.NewReader(sent)), httptest.NewRecorder()
		call.Header.Set("Content-Type", "application/connect+json")
		handler.ServeHTTP(answer, call)
		for flag := byte(0); flag != 2; {
			var message string
			flag, message = readFrame(t, answer.Body)
			require.True(t, json.Valid([]byte(message)), message)
		}
		assert.Zero(t, answer.Body.Len())
	})
}

// A signature fits its own query, and only one query has it.
func FuzzSignature(f *testing.F) {
	const path, user, expiry = "/a:write:root", "user", "100"
	sign := func(parts ...string) string {
		sum := sha256.Sum256([]byte(strings.Join(parts, ":")))
		return "v1_" + base64.RawStdEncoding.EncodeToString(sum[:])
	}
	fuzzseed.Add(f, "path="+path+"&username="+user+"&signature_expiration="+expiry,
		"path=/a&username=root:read:user&signature_expiration=100", "path=%2Fa%00&username=")
	f.Fuzz(func(t *testing.T, text string) {
		query, _ := url.ParseQuery(text)
		query.Set("signature", sign(path, "read", user, "token", expiry))
		same := query.Get("path") == path && query.Get("username") == user && query.Get(expiryParameter) == expiry
		assert.Equal(t, same, signatureCheck(http.MethodGet, query)("token"))
		assert.False(t, signatureCheck(http.MethodPost, query)("token"))

		query.Del(expiryParameter)
		query.Set("signature", sign(query.Get("path"), "write", query.Get("username"), "token"))
		assert.Equal(t, !strings.Contains(query.Get("username"), ":"), signatureCheck(http.MethodPost, query)("token"))
		assert.False(t, signatureCheck(http.MethodPost, query)("other"))
	})
}

// A form is refused as bad input, or gives named files that come out the same when they are sent again.
func FuzzForm(f *testing.F) {
	const head = "--b\r\nContent-Disposition: form-data; "
	fuzzseed.Add(f, head+"name=\"file\"; filename=\"/a/%22b%22\"\r\n\r\nx\r\n"+head+"name=note\r\n\r\n\r\n"+head+"name=file; filename*=utf-8''c%0a\r\n\r\n--\r\n--b--\r\n")
	read := func(form io.Reader, boundary string) (files [][2]string, _ error) {
		err := eachPart(multipart.NewReader(form, boundary), "", func(name string, content ops.Upload) error {
			data, err := io.ReadAll(content.Body)
			if files = append(files, [2]string{name, string(data)}); err != nil {
				return invalid("cut short")
			}
			return nil
		})
		return files, err
	}
	f.Fuzz(func(t *testing.T, form string) {
		files, err := read(strings.NewReader(form), "b")
		if err != nil {
			require.True(t, problem.Is(err, problem.InvalidRequest), err)
			return
		}
		require.NotEmpty(t, files)
		var packed bytes.Buffer
		again := multipart.NewWriter(&packed)
		for _, file := range files {
			require.True(t, file[0] != "" && len(file[0]) <= maxPathBytes)
			require.Contains(t, form, file[1])
			part, _ := again.CreateFormFile("file", file[0])
			_, _ = io.WriteString(part, file[1])
		}
		require.NoError(t, again.Close())
		repeated, err := read(&packed, again.Boundary())
		require.NoError(t, err)
		assert.Equal(t, files, repeated)
	})
}
