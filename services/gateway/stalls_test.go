package gateway_test

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/guestlink"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const upgrade = "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\n"

// floodingGuest has one terminal, whose output never ends.
type floodingGuest struct {
	guestv1.UnimplementedProcessServiceHandler
}

var floodingTerminal = &guestv1.Process{Id: "p", Pid: 1, Terminal: &guestv1.TerminalSize{Cols: 1, Rows: 1}}

func (floodingGuest) Get(context.Context, *guestv1.GetRequest) (*guestv1.GetResponse, error) {
	return &guestv1.GetResponse{Process: floodingTerminal}, nil
}

func (floodingGuest) List(context.Context, *guestv1.ListRequest) (*guestv1.ListResponse, error) {
	return &guestv1.ListResponse{Processes: []*guestv1.Process{floodingTerminal}}, nil
}

func (floodingGuest) Output(_ context.Context, _ *guestv1.OutputRequest, stream *connect.ServerStream[guestv1.OutputResponse]) (err error) {
	for block := []byte(strings.Repeat(rand.Text(), 1000)); err == nil; {
		err = stream.Send(&guestv1.OutputResponse{Event: &guestv1.OutputResponse_Stdout{Stdout: block}})
	}
	return err
}

func flood(w io.Writer) {
	for block := make([]byte, 64<<10); ; {
		if _, err := w.Write(block); err != nil {
			return
		}
	}
}

// program serves the first connection to a port, which it returns.
func program(t *testing.T, serve func(net.Conn)) (port string) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close()
			serve(conn)
		}
	}()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// sendRaw writes text to a new connection, and reads nothing.
func sendRaw(t *testing.T, address, text string) net.Conn {
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, text)
	require.NoError(t, err)
	return conn
}

// awaitClose returns what came before the gateway closed the connection.
func awaitClose(t *testing.T, conn net.Conn) string {
	require.NoError(t, conn.SetReadDeadline(time.Now().Add(patience)))
	got, err := io.ReadAll(conn)
	require.NotErrorIs(t, err, os.ErrDeadlineExceeded, "the connection is still open")
	return string(got)
}

// together runs the cases at once, since each mostly waits.
func together[Case any](t *testing.T, cases map[string]Case, run func(*testing.T, Case)) {
	var group sync.WaitGroup
	for name, each := range cases {
		group.Go(func() { t.Run(name, func(t *testing.T) { run(t, each) }) })
	}
	group.Wait()
}

func (f *fixture) e2bToken(id string) string {
	return f.do("POST", "/sandboxes/"+id+"/connect", `{"timeout": 0}`).expect(200).text("envdAccessToken")
}

// e2bHeaders are those with which E2B's clients reach a sandbox.
func (f *fixture) e2bHeaders(id string) string {
	return "E2b-Sandbox-Id: " + id + "\r\nX-Access-Token: " + f.e2bToken(id) + "\r\n"
}

func (f *fixture) rawHead(line, headers string) string {
	return line + " HTTP/1.1\r\nHost: gateway\r\nAuthorization: Bearer " + f.key + "\r\n" + headers + "\r\n"
}

func toPort(id, port string) string {
	return "Glovebox-Sandbox: " + id + "\r\nGlovebox-Port: " + port + "\r\n"
}

func (f *fixture) serveImpatientOfClients() (address string) {
	config := f.config
	config.REST.IdleTimeout, config.REST.SocketTimeout = time.Second, time.Second
	address, _ = f.serveWith(config)
	return address
}

func TestAClientThatStopsSendingIsCut(t *testing.T) {
	f := newFixture(t)
	id, sandbox := f.sandbox("")
	address, e2b := f.serveImpatientOfClients(), f.e2bHeaders(id)
	const long, asJSON = "Content-Length: 1000\r\n", "Content-Type: application/json\r\nAccept: application/json, text/event-stream\r\n"
	reader := program(t, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	together(t, map[string]string{
		"nothing":     "",
		"headers":     "GET /v1/me HTTP/1.1\r\nHost:",
		"JSON":        f.rawHead("POST "+sandbox+"/exec", long) + "{",
		"sign-in":     f.rawHead("POST /v1/sign-in", long) + "{",
		"file":        f.rawHead("PUT "+sandbox+"/files?path=a", long) + "a",
		"build":       f.rawHead("POST /v1/uploads", long) + "a",
		"MCP":         f.rawHead("POST /mcp", long+asJSON) + "{",
		"port":        f.rawHead("POST /", long+toPort(id, reader)) + "a",
		"E2B control": f.rawHead("POST /sandboxes", long) + "{",
		"E2B file":    f.rawHead("POST /files?path=a", long+e2b+"Content-Type: application/octet-stream\r\n") + "a",
		"E2B input":   f.rawHead("POST /process.Process/StreamInput", long+e2b+"Content-Type: application/connect+json\r\n") + "\x00",
		"E2B cell":    f.rawHead("POST /execute", long+e2b+"E2b-Sandbox-Port: 49999\r\n") + "{",
	}, func(t *testing.T, start string) {
		conn := sendRaw(t, address, start)
		require.NoError(t, conn.SetReadDeadline(time.Now().Add(patience)))
		// The gateway answers or hangs up. It may then linger over the body for a fixed time.
		_, err := conn.Read(make([]byte, 1))
		assert.NotErrorIs(t, err, os.ErrDeadlineExceeded)
	})
	assert.Zero(t, f.agent.commandsRun())
}

func TestAClientThatStopsReadingIsCut(t *testing.T) {
	f := newFixture(t)
	address := f.serveImpatientOfClients()
	var floods sync.Map
	_, processes := guestv1.NewProcessServiceHandler(floodingGuest{})
	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		ended, _ := floods.Load(r.Header.Get(guestlink.SandboxHeader))
		switch r.URL.Path {
		case guestlink.TunnelPath:
			fake.ServeHTTP(w, r)
		case guestlink.FilePath:
			flood(w)
			ended.(func())()
		default:
			r.Header.Del("Connect-Accept-Encoding")
			if processes.ServeHTTP(w, r); r.URL.Path == guestv1.ProcessServiceOutputProcedure {
				ended.(func())()
			}
		}
	})
	const selection = "\x00\x00\x00\x00\x15" + `{"process":{"pid":1}}`
	type stall struct{ line, headers, body, programSays string }
	together(t, map[string]stall{
		"download":     {line: "GET /v1/sandboxes/{id}/files?path=a"},
		"output":       {line: "GET /v1/sandboxes/{id}/processes/p/output?follow=true"},
		"terminal":     {line: "GET /v1/sandboxes/{id}/terminals/p", headers: upgrade},
		"tunnel":       {line: "GET /v1/sandboxes/{id}/ports/{port}/tunnel", headers: upgrade},
		"port":         {line: "GET /", headers: toPort("{id}", "{port}"), programSays: "HTTP/1.1 200 OK\r\n\r\n"},
		"port, socket": {line: "GET /", headers: toPort("{id}", "{port}") + upgrade, programSays: "HTTP/1.1 101 Go\r\n" + upgrade + "\r\n"},
		"E2B download": {line: "GET /files?path=a", headers: "{e2b}"},
		"E2B output": {
			line: "POST /process.Process/Connect", body: selection,
			headers: fmt.Sprintf("{e2b}Content-Type: application/connect+json\r\nContent-Length: %d\r\n", len(selection)),
		},
	}, func(t *testing.T, c stall) {
		id, _ := f.sandbox("")
		flooding, end := context.WithTimeout(t.Context(), patience)
		defer end()
		floods.Store(id, func() { end() })
		port := program(t, func(conn net.Conn) {
			if c.programSays != "" {
				_, _ = conn.Read(make([]byte, 4096))
				_, _ = io.WriteString(conn, c.programSays)
			}
			flood(conn)
			end()
		})
		fill := strings.NewReplacer("{id}", id, "{port}", port, "{e2b}", f.e2bHeaders(id))
		conn := sendRaw(t, address, fill.Replace(f.rawHead(c.line, c.headers))+c.body)
		<-flooding.Done()
		require.ErrorIs(t, flooding.Err(), context.Canceled, "the guest is still held")
		assert.Regexp(t, `^HTTP/1.1 (200|101) `, fmt.Sprintf("%.20s", awaitClose(t, conn)))
	})
}

func TestASocketEndsWithItsProgramThoughTheClientStays(t *testing.T) {
	f := newFixture(t)
	id, _ := f.sandbox("")
	port := program(t, func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 4096))
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Go\r\n"+upgrade+"\r\nlast")
	})
	conn := sendRaw(t, strings.TrimPrefix(f.url, "http://"), f.rawHead("GET /", toPort(id, port)+upgrade))
	assert.Regexp(t, `last$`, awaitClose(t, conn))
}

func TestASocketEndsWithItsClientThoughTheProgramStays(t *testing.T) {
	f := newFixture(t)
	id, _ := f.sandbox("")
	config := f.config
	config.Ops.SlowAnswerTimeout = time.Second
	address, _ := f.serveWith(config)
	port := program(t, func(conn net.Conn) {
		_, _ = conn.Read(make([]byte, 4096))
		_, _ = io.WriteString(conn, "HTTP/1.1 101 Go\r\n"+upgrade+"\r\n")
		<-t.Context().Done()
	})
	conn := sendRaw(t, address, f.rawHead("GET /", toPort(id, port)+upgrade))
	status, err := bufio.NewReader(conn).ReadString('\n')
	require.NoError(t, err)
	require.Contains(t, status, " 101 ")
	require.NoError(t, conn.(*net.TCPConn).CloseWrite())
	awaitClose(t, conn)
}

// zeros never ends.
type zeros struct{}

func (zeros) Read(buffer []byte) (int, error) { clear(buffer); return len(buffer), nil }

func TestAGuestThatStallsIsGivenUp(t *testing.T) {
	f := newFixture(t)
	id, sandbox := f.sandbox("")
	config := f.config
	config.Ops.AnswerTimeout, config.Ops.SlowAnswerTimeout = 300*time.Millisecond, 300*time.Millisecond
	address, _ := f.serveWith(config)
	f.agent.intercept(func(w http.ResponseWriter, r *http.Request, fake http.Handler) {
		switch r.URL.Query().Get("path") {
		case "begun":
			_, _ = r.Body.Read(make([]byte, 1))
			if r.Method == http.MethodGet {
				_ = http.NewResponseController(w).Flush()
			}
		case "taken":
			_, _ = io.Copy(io.Discard, r.Body)
		}
		switch r.URL.Path {
		case guestv1.ProcessServiceOutputProcedure:
			w.Header().Set("Content-Type", "application/connect+proto")
			_, _ = w.Write(make([]byte, 5)) // One empty message.
			_ = http.NewResponseController(w).Flush()
		case guestlink.TunnelPath:
			fake.ServeHTTP(w, r)
		}
		<-t.Context().Done()
	})
	deaf := func() string { return program(t, func(net.Conn) { <-t.Context().Done() }) }
	type stall struct {
		method, target string
		body           io.Reader
		headers        []string
	}
	together(t, map[string]stall{
		"call":            {method: "GET", target: sandbox + "/files/stat?path=a"},
		"watch":           {method: "GET", target: sandbox + "/files/watch?path=a"},
		"output":          {method: "GET", target: sandbox + "/processes/p/output?follow=false"},
		"download":        {method: "GET", target: sandbox + "/files?path=a"},
		"download, begun": {method: "GET", target: sandbox + "/files/archive?path=begun"},
		"upload":          {method: "PUT", target: sandbox + "/files?path=a", body: strings.NewReader("a")},
		"upload, begun":   {method: "PUT", target: sandbox + "/files?path=begun", body: zeros{}},
		"upload, taken":   {method: "PUT", target: sandbox + "/files?path=taken", body: strings.NewReader("a")},
		"port":            {method: "POST", target: "/", body: zeros{}, headers: []string{"Glovebox-Sandbox", id, "Glovebox-Port", deaf()}},
	}, func(t *testing.T, c stall) {
		response, err := client{url: "http://" + address, key: f.key}.open(c.method, c.target, c.body, c.headers...)
		var body []byte
		if err == nil {
			defer response.Body.Close()
			body, err = io.ReadAll(response.Body)
		}
		if cut := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF); !cut || c.method != "GET" {
			require.NoError(t, err)
			assert.Contains(t, string(body), `"code":"runtime_failed"`)
		}
	})

	config.Ops.AnswerTimeout = patience // The tunnel must open before it can stall.
	address, _ = f.serveWith(config)
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	socket, _, err := websocket.Dial(ctx, "http://"+address+sandbox+"/ports/"+deaf()+"/tunnel",
		&websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + f.key}}})
	require.NoError(t, err)
	defer func() { _ = socket.CloseNow() }()
	go flood(websocket.NetConn(ctx, socket, websocket.MessageBinary))
	_, _, err = socket.Read(ctx)
	assert.Equal(t, websocket.StatusGoingAway, websocket.CloseStatus(err), err)
}
