package egress

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/miekg/dns"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/fuzzseed"
	"github.com/glovebox/glovebox/services/internal/netrules"
)

// spoken is a guest that has said all that it will.
type spoken struct {
	net.Conn
	from io.Reader
}

func (s spoken) Read(buffer []byte) (int, error) { return s.from.Read(buffer) }

type recorded struct {
	spoken
	to *bytes.Buffer
}

func (r recorded) Write(data []byte) (int, error) { return r.to.Write(data) }

func clientHello(name string) []byte {
	var hello bytes.Buffer
	_ = tls.Client(recorded{spoken{from: strings.NewReader("")}, &hello}, &tls.Config{
		ServerName: name, NextProtos: []string{"h2"}, CurvePreferences: []tls.CurveID{tls.X25519}, Rand: rand.NewChaCha8([32]byte{}),
	}).Handshake() // It gets no answer.
	return hello.Bytes()
}

// serversView tells whether Go's servers would act on the bytes, and for which name.
func serversView(sent []byte) (kind protocol, serverName string) {
	if _, err := http.ReadRequest(bufio.NewReader(bytes.NewReader(sent))); err == nil {
		return plainHTTP, ""
	}
	_ = tls.Server(mute{spoken{from: bytes.NewReader(sent)}}, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		kind, serverName = tlsStream, hello.ServerName
		return nil, io.EOF
	}}).Handshake()
	return kind, serverName
}

func FuzzGreeting(f *testing.F) {
	hello := clientHello("one.example.com")
	fuzzseed.Add(f, hello, append([]byte{21, 3, 1, 0, 2, 1, 90}, hello...), []byte("SSH-2.0-client\r\n"), []byte("PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"),
		[]byte("GET /a HTTP/1.1\r\nHost: one.example.com\r\n\r\n"), []byte("\r\nGET http://two.example.com/\r\n"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		if len(sent) > maxHeaderBytes {
			return // What has been passed on is then no longer kept.
		}
		read := func(cut func(io.Reader) io.Reader) greeting {
			var early bytes.Buffer
			rest := bytes.NewReader(sent)
			g := readGreeting(spoken{from: cut(rest)}, &early)
			require.Equal(t, string(sent), string(g.bytes)+string(sent[len(sent)-rest.Len():]), "bytes are lost")
			require.Equal(t, string(g.bytes[:g.passed]), early.String())
			unchecked, _ := serversView(early.Bytes())
			require.Equal(t, undecided, unchecked, "a server has got a greeting that was not checked")
			return g
		}
		whole, trickled := read(func(r io.Reader) io.Reader { return r }), read(iotest.OneByteReader)
		require.Equal(t, []any{whole.protocol, whole.serverName, whole.alpn}, []any{trickled.protocol, trickled.serverName, trickled.alpn})
		if kind, name := serversView(sent); kind != undecided && whole.protocol != unreadable {
			require.Equal(t, []any{kind, name}, []any{whole.protocol, whole.serverName})
		}
	})
}

func FuzzQuery(f *testing.F) {
	var seeds [][]byte
	for _, name := range []string{"One.Example.com.", "app.localhost.", "1.0.0.127.in-addr.arpa.", `a\ b\010.example.com.`} {
		for _, kind := range []uint16{dns.TypeA, dns.TypeHTTPS} {
			query := new(dns.Msg).SetQuestion(name, kind).SetEdns0(maxQueryBytes, false)
			query.Id = 7
			packed, err := query.Pack()
			require.NoError(f, err)
			seeds = append(seeds, packed)
		}
	}
	fuzzseed.Add(f, seeds...)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, packet []byte) {
		require.NoError(t, os.RemoveAll(newNameTable(dir).path))
		answer := (&Sandbox{names: newNameTable(dir)}).answer(packet)
		if answer == nil {
			return
		}
		var reply dns.Msg
		require.NoError(t, reply.Unpack(answer))
		require.True(t, reply.Response && bytes.Equal(answer[:2], packet[:2]) && len(answer) <= dns.MinMsgSize, "%v", &reply)
		require.Empty(t, slices.Concat(reply.Ns, reply.Extra))
		for _, record := range reply.Answer {
			address, _ := netip.AddrFromSlice(record.(*dns.A).A.To4())
			name, err := netrules.ParseName(reply.Question[0].Name)
			require.NoError(t, err)
			if !address.IsLoopback() {
				require.True(t, standIns.Contains(address))
				require.Equal(t, name, newNameTable(dir).nameAt(address), "a new agent would decide on another name")
			}
		}
	})
}

// FuzzNames reads a table that another host has sent.
func FuzzNames(f *testing.F) {
	fuzzseed.Add(f, namesHeader+"198.18.0.1 one.example.com\n198.18.0.2 two.example.com\n198.18.0.1 two.example.com\n::1 three.example.com\n198.18.0.4 cut")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, contents string) {
		table := newNameTable(dir)
		require.NoError(t, os.WriteFile(table.path, []byte(contents), 0o600))
		table.load()
		require.Len(t, table.addresses, table.names.Len())
		for name, address := range table.addresses {
			require.True(t, standIns.Contains(address))
			require.Equal(t, name, table.nameAt(address))
		}
	})
}
