package sandbox

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// slowDaemon passes on each command, and takes a second over every other call.
func slowDaemon(commands chan<- *guestv1.ExecRequest) daemon {
	return func(conn net.Conn) {
		request, err := http.ReadRequest(bufio.NewReader(conn))
		if err != nil {
			return
		}
		body, _ := io.ReadAll(request.Body)
		if exec := new(guestv1.ExecRequest); request.URL.Path == guestv1.ProcessServiceExecProcedure && proto.Unmarshal(body, exec) == nil {
			commands <- exec
		} else {
			time.Sleep(time.Second)
		}
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\nContent-Type: application/proto\r\nContent-Length: 0\r\nConnection: close\r\n\r\n")
	}
}

func TestARepeatThatWaitedIsSentBackForItsTrueAge(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		commands := make(chan *guestv1.ExecRequest, 3)
		g := newFakeGuest(t, slowDaemon(commands))
		defer g.remove()
		send := func(repeat string, wait time.Duration) error {
			g.gate.hold()
			time.AfterFunc(wait, func() { g.gate.open(g.machine.guest) })
			request, answer := httptest.NewRequest(http.MethodPost, guestv1.ProcessServiceExecProcedure, nil), httptest.NewRecorder()
			request.Header.Set(guestlink.RepeatHeader, repeat)
			g.manager.Relay(answer, request, g.id, 1)
			return problem.FromResponse(answer.Result()) //nolint:bodyclose // A recorder's needs no closing.
		}
		err := send("true", time.Second)
		assert.True(t, problem.Is(err, problem.Unavailable), err)
		assert.Empty(t, commands)
		assert.NoError(t, send("true", 0))
		assert.NoError(t, send("", time.Second))
		assert.Len(t, commands, 2)
	})
}

func TestARepeatAgesWhileItsTransactionSaves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		commands := make(chan *guestv1.ExecRequest, 1)
		g := newFakeGuest(t, slowDaemon(commands))
		defer g.remove()
		age := func(given uint64) uint64 {
			_, err := g.manager.Transact(t.Context(), g.id, 1, &agentv1.TransactRequest{Exec: &guestv1.ExecRequest{Id: "a", FirstSentMsAgo: given}})
			require.NoError(t, err)
			return (<-commands).GetFirstSentMsAgo()
		}
		assert.GreaterOrEqual(t, age(5), uint64(1005))
		assert.Zero(t, age(0), "a first try")
	})
}
