package harness

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/net/dns/dnsmessage"
)

// internet is what the sandboxes of every stack get in place of the real one: a DNS server by which each name below
// example.com means OpenAddress, and an authority that vouches for those names.
var internet = sync.OnceValues(func() (*fakeInternet, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Test authority"}, NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 0, 7),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign, SubjectKeyId: []byte("test"),
	}
	server := &x509.Certificate{Subject: pkix.Name{CommonName: "Test server"}, DNSNames: []string{"*.example.com"}, NotBefore: authority.NotBefore, NotAfter: authority.NotAfter}
	root, rootErr := x509.CreateCertificate(rand.Reader, authority, authority, key.Public(), key)
	leaf, leafErr := x509.CreateCertificate(rand.Reader, server, authority, key.Public(), key)
	queries, listenErr := net.ListenPacket("udp4", "127.0.0.1:0")
	if err := errors.Join(rootErr, leafErr, listenErr); err != nil {
		return nil, err
	}
	go resolve(queries)
	return &fakeInternet{
		resolver:    queries.LocalAddr().String(),
		authority:   pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root}),
		certificate: tls.Certificate{Certificate: [][]byte{leaf}, PrivateKey: key},
	}, nil
})

type fakeInternet struct {
	resolver    string
	authority   []byte
	certificate tls.Certificate
}

func resolve(queries net.PacketConn) {
	for packet := make([]byte, 1500); ; {
		n, client, err := queries.ReadFrom(packet)
		if err != nil {
			return
		}
		var message dnsmessage.Message
		if message.Unpack(packet[:n]) != nil || len(message.Questions) != 1 {
			continue
		}
		message.Response, message.RecursionAvailable = true, true
		if question := message.Questions[0]; !strings.HasSuffix(question.Name.String(), ".example.com.") {
			message.RCode = dnsmessage.RCodeNameError
		} else if question.Type == dnsmessage.TypeA {
			message.Answers = []dnsmessage.Resource{{
				Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class},
				Body:   &dnsmessage.AResource{A: netip.MustParseAddr(OpenAddress).As4()},
			}}
		}
		if answer, err := message.Pack(); err == nil {
			_, _ = queries.WriteTo(answer, client) // The client asks again.
		}
	}
}

// internetEnv returns the variables that give a stack the fake internet. Only one that opens OpenAddress can reach it.
func internetEnv(dir string) ([]string, error) {
	fake, err := internet()
	if err != nil {
		return nil, err
	}
	file := filepath.Join(dir, "authority.pem")
	return []string{"GLOVEBOX_EGRESS_RESOLVER=" + fake.resolver, "GLOVEBOX_EGRESS_CA_FILE=" + file}, os.WriteFile(file, fake.authority, 0o600)
}

// Upstream is a server that sandboxes reach under any name of one label below example.com.
type Upstream struct {
	Port int
	// Authority is what a client needs to verify an HTTPS server itself, in PEM. A guest does not trust it unless told to.
	Authority string
	scheme    string
}

// ServeHTTP starts a plain upstream for the length of a test.
func ServeHTTP(t testing.TB, handler http.Handler) Upstream { return serve(t, "http", handler) }

// ServeHTTPS starts an upstream whose certificate the egress proxy trusts.
func ServeHTTPS(t testing.TB, handler http.Handler) Upstream { return serve(t, "https", handler) }

func serve(t testing.TB, scheme string, handler http.Handler) Upstream {
	t.Helper()
	fake, err := internet()
	require.NoError(t, err)
	listener, err := net.Listen("tcp4", OpenAddress+":0")
	require.NoError(t, err)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}}
	if scheme == "https" {
		server.TLS = &tls.Config{Certificates: []tls.Certificate{fake.certificate}, NextProtos: []string{"h2", "http/1.1"}}
		server.StartTLS()
	} else {
		server.Start()
	}
	t.Cleanup(server.Close)
	t.Cleanup(server.CloseClientConnections)
	return Upstream{Port: listener.Addr().(*net.TCPAddr).Port, Authority: string(fake.authority), scheme: scheme}
}

// URL returns the upstream's under a name such as "api.example.com".
func (u Upstream) URL(name string) string {
	return u.scheme + "://" + name + ":" + strconv.Itoa(u.Port)
}
