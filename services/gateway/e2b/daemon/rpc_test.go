package daemon

import (
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func readFrame(t *testing.T, from io.Reader) (flag byte, payload string) {
	t.Helper()
	head := make([]byte, 5)
	_, err := io.ReadFull(from, head)
	require.NoError(t, err)
	body := make([]byte, binary.BigEndian.Uint32(head[1:]))
	_, err = io.ReadFull(from, body)
	require.NoError(t, err)
	return head[0], string(body)
}

func TestAStreamIsFramedKeptAliveAndEnded(t *testing.T) {
	finish := make(chan struct{})
	handler := serverStream(func(_ request, _ context.Context, in *selection, send func(processEvent) error) error {
		err := send(processEvent{processEventKinds{Start: &processStart{in.Process.Pid}}})
		<-finish
		assert.NoError(t, err)
		return errDeadline
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		handler.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), requestKey{}, request{rpc: rpcOptions{silence: time.Millisecond}})))
	}))
	defer server.Close()
	const message = `{"process":{"pid":7}}`
	body := append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
	sent, err := http.NewRequestWithContext(t.Context(), http.MethodPost, server.URL, bytes.NewReader(body))
	require.NoError(t, err)
	sent.Header = http.Header{"Content-Type": {"application/connect+json"}, "Connect-Accept-Encoding": {"gzip"}}
	answer, err := server.Client().Do(sent)
	require.NoError(t, err)
	defer answer.Body.Close()

	flag, payload := readFrame(t, answer.Body)
	assert.Equal(t, []any{byte(0), `{"event":{"start":{"pid":7}}}`}, []any{flag, payload})
	flag, payload = readFrame(t, answer.Body)
	assert.JSONEq(t, `{"event":{"keepalive":{}}}`, payload)
	close(finish)
	for flag == 0 {
		flag, payload = readFrame(t, answer.Body)
	}
	assert.Equal(t, byte(2), flag)
	assert.Contains(t, payload, `"code":"deadline_exceeded"`)
}

func TestRPCOptions(t *testing.T) {
	options, err := parseRPCOptions(http.Header{timeoutHeader: {"1500"}, keepAliveHeader: {"2"}})
	require.NoError(t, err)
	assert.Equal(t, rpcOptions{1500 * time.Millisecond, 2 * time.Second}, options)
	options, err = parseRPCOptions(http.Header{keepAliveHeader: {"0"}})
	require.NoError(t, err)
	assert.Equal(t, rpcOptions{silence: maxSilence}, options)
	for _, bad := range []string{"-1", "1s", "99999999999999999999"} {
		_, err = parseRPCOptions(http.Header{timeoutHeader: {bad}})
		assert.ErrorContains(t, err, "whole number", bad)
	}
}

func TestACommandIsListedAsItWasGiven(t *testing.T) {
	for _, given := range []processConfig{
		{Cmd: bash, Args: []string{"-l", "-c", "ls"}}, {Cmd: bash, Args: []string{"-l", "-c", ""}},
		{Cmd: bash, Args: []string{"-i", "-l"}}, {Cmd: bash, Args: []string{}}, {Cmd: "sh", Args: []string{"-l", "-c", "ls"}, Cwd: "/tmp"},
	} {
		for _, inTerminal := range []bool{false, true} {
			command, err := commandOf(given, inTerminal)
			require.NoError(t, err)
			assert.Equal(t, given, configOf(command))
		}
	}
}
