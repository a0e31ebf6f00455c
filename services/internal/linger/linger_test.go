package linger_test

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/linger"
)

func TestClientThatSendsAllBeforeReadingGetsTheRefusal(t *testing.T) {
	server := httptest.NewServer(linger.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = r.Body.Read(make([]byte, 1))
		r.Body.Close()
		w.WriteHeader(http.StatusRequestEntityTooLarge)
	})))
	defer server.Close()
	connection, err := net.Dial("tcp", server.Listener.Addr().String())
	require.NoError(t, err)
	defer connection.Close()

	body := make([]byte, 32<<20)
	_, err = fmt.Fprintf(connection, "PUT / HTTP/1.1\r\nHost: example.com\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n%s", len(body), body)
	require.NoError(t, err)
	answers := bufio.NewReader(connection)
	for _, status := range []int{http.StatusContinue, http.StatusRequestEntityTooLarge} {
		response, err := http.ReadResponse(answers, nil)
		require.NoError(t, err)
		require.Equal(t, status, response.StatusCode)
	}
}
