package gateway_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/tunnel"
)

func init() {
	maps.Copy(walked, map[string]trial{
		"listPorts": {}, "getPort": {}, "sharePort": {}, "unsharePort": {},
		"createPortLink": {}, "listPortLinks": {}, "revokePortLink": {}, "openTunnel": {refusal: guest},
	})
	objects["port"] = func(*scene) string { return "65432" }
	objects["link"] = func(s *scene) string { return s.make(s.owner, "/v1/sandboxes/{sandbox}/ports/{port}/links", "") }
}

// closedPort is one on which the fake guest has nothing.
const closedPort = "1"

// serveTunnel is the fake guest's end of a tunnel. Its ports are those of the tests' own servers.
func serveTunnel(w http.ResponseWriter, r *http.Request) {
	port := r.URL.Query().Get("port")
	if port == closedPort {
		problem.Write(w, r, problem.New(problem.PortClosed, "nothing listens"))
		return
	}
	program, err := net.Dial("tcp", "127.0.0.1:"+port)
	if err != nil {
		problem.Write(w, r, err)
		return
	}
	defer program.Close()
	if gateway, err := tunnel.Accept(w); err == nil {
		tunnel.Join(context.Background(), gateway, &tunnel.Conn{Conn: program})
	}
}

// service is a server in a fake sandbox.
type service struct {
	f *fixture
	// path is the port's in the API, and origin its own.
	id, port, path, origin string
}

// seen is what the server saw of a request.
type seen struct {
	Host, URI string
	Header    http.Header
}

func application(w http.ResponseWriter, r *http.Request) {
	controller := http.NewResponseController(w)
	switch r.URL.Path {
	case "/events":
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, "data: first\n")
		_ = controller.Flush()
		<-r.Context().Done()
	case "/lines":
		_ = controller.EnableFullDuplex()
		for lines := bufio.NewScanner(r.Body); lines.Scan(); _ = controller.Flush() {
			_, _ = fmt.Fprintln(w, strings.ToUpper(lines.Text()))
		}
	case "/socket":
		if socket, err := websocket.Accept(w, r, nil); err == nil {
			conn := websocket.NetConn(context.Background(), socket, websocket.MessageText)
			_, _ = io.Copy(conn, conn)
			_ = socket.CloseNow()
		}
	case "/hints":
		w.Header().Set("Set-Cookie", "early=1; Domain=example.net")
		w.WriteHeader(http.StatusEarlyHints)
	case "/crash":
		panic(http.ErrAbortHandler)
	case "/headers":
		maps.Copy(w.Header(), http.Header(r.URL.Query()))
	default:
		_ = json.NewEncoder(w).Encode(seen{r.Host, r.RequestURI, r.Header})
	}
}

func (f *fixture) service(sandbox string) service {
	server := httptest.NewServer(http.HandlerFunc(application))
	f.t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	id, _ := f.sandbox(sandbox)
	return f.port(id, strconv.Itoa(server.Listener.Addr().(*net.TCPAddr).Port))
}

func (f *fixture) port(id, port string) service {
	s := service{f: f, id: id, port: port, path: "/v1/sandboxes/" + id + "/ports/" + port}
	s.origin = f.do("GET", s.path, "").expect(200).text("url")
	return s
}

func (s service) host() string {
	_, host, _ := strings.Cut(s.origin, "://")
	return host
}

// request goes to the gateway, as wildcard DNS would lead it. headers are pairs of name and value.
func (s service) request(method, target string, body io.Reader, headers ...string) *http.Request {
	request, err := http.NewRequest(method, s.f.url+target, body)
	require.NoError(s.f.t, err)
	request.Host = s.host()
	for i := 0; i < len(headers); i += 2 {
		request.Header.Add(headers[i], headers[i+1])
	}
	return request
}

func (s service) open(method, target string, body io.Reader, headers ...string) *http.Response {
	response, err := httpClient.Do(s.request(method, target, body, headers...))
	require.NoError(s.f.t, err)
	s.f.t.Cleanup(func() { _ = response.Body.Close() })
	return response
}

func (s service) get(target string, headers ...string) answer {
	response := s.open("GET", target, nil, headers...)
	body, err := io.ReadAll(response.Body)
	require.NoError(s.f.t, err)
	return answer{t: s.f.t, status: response.StatusCode, header: response.Header, body: string(body)}
}

func (s service) socket(target string, headers ...string) *websocket.Conn {
	request := s.request("GET", target, nil, headers...)
	socket, _, err := websocket.Dial(s.f.t.Context(), request.URL.String(), &websocket.DialOptions{Host: request.Host, HTTPHeader: request.Header})
	require.NoError(s.f.t, err)
	s.f.t.Cleanup(func() { _ = socket.CloseNow() })
	return socket
}

// link makes a link, and returns its path in the API and its query.
func (s service) link(maker client, body string) (path, query string) {
	made := maker.do("POST", s.path+"/links", body).expect(201)
	parsed, err := url.Parse(made.text("url"))
	require.NoError(s.f.t, err)
	require.Equal(s.f.t, s.host(), parsed.Host)
	return s.path + "/links/" + made.text("id"), "?" + parsed.RawQuery
}

func (a answer) seen() (request seen) {
	a.t.Helper()
	require.NoError(a.t, json.Unmarshal([]byte(a.expect(200).body), &request))
	return request
}

func (c client) bearer() []string { return []string{"Authorization", "Bearer " + c.key} }
