package imageimport_test

import (
	"context"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/addresses"
	"github.com/glovebox/glovebox/services/internal/imageimport"
	"github.com/glovebox/glovebox/services/internal/problem"
	image "github.com/glovebox/glovebox/services/internal/testimage"
)

// loopback opens 127.0.0.1 alone. Two names resolve, to it and to the closed 127.0.0.2.
func loopback(plainHTTP ...string) imageimport.Registries {
	return imageimport.Registries{PlainHTTP: plainHTTP, Dialer: addresses.Dialer{
		Rules: func(context.Context) (addresses.Rules, error) {
			return addresses.Rules{Open: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}, nil
		},
		Resolve: func(_ context.Context, _, host string) ([]netip.Addr, error) {
			if address, known := map[string]string{"open.example.com": "127.0.0.1", "closed.example.com": "127.0.0.2"}[host]; known {
				return []netip.Addr{netip.MustParseAddr(address)}, nil
			}
			return nil, errors.New("no such host")
		},
	}}
}

func TestPullFromARealRegistry(t *testing.T) {
	registry := image.StartRegistry(t, "")
	registries := loopback(registry.Host)
	both := index(t, "arm64", "amd64")
	digest, err := both.Digest()
	require.NoError(t, err)
	registries.Default = registry.Host
	for _, reference := range []string{
		registry.Push(t, "team/single:1", sample(t, "amd64")), registry.Push(t, "team/both", both), "team/both@" + digest.String(),
	} {
		found, err := newImporter(t).Pull(t.Context(), registries, reference, nil)
		require.NoError(t, err)
		assertSample(t, found)
	}
	for complaint, reference := range map[string]string{
		`is for "linux/arm64"`: registry.Push(t, "team/arm", index(t, "arm64")),
		"no such image":        "team/single:2",
		"is not the name":      "Not A Name",
	} {
		_, err := newImporter(t).Pull(t.Context(), registries, reference, nil)
		assert.ErrorContains(t, err, complaint)
	}
	_, err = newImporter(t).Pull(t.Context(), loopback(), registry.Host+"/team/both", nil)
	assert.ErrorContains(t, err, "plain HTTP needs")
}

func TestPullWithAPassword(t *testing.T) {
	registry := image.StartRegistry(t, "sesame")
	reference := registry.Push(t, "private", sample(t, "amd64"))
	dir := t.TempDir()
	hostsOwn := fmt.Sprintf(`{"auths": {%q: {"username": %q, "password": "sesame"}}}`, registry.Host, image.Username)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config.json"), []byte(hostsOwn), 0o600))
	t.Setenv("DOCKER_CONFIG", dir)

	for _, wrong := range []imageimport.Credential{
		{}, {Registry: registry.Host, Username: image.Username, Password: "wrong"}, {Registry: "example.com", Username: image.Username, Password: "sesame"},
	} {
		_, err := newImporter(t).Pull(t.Context(), loopback(registry.Host), reference, []imageimport.Credential{wrong})
		assert.True(t, problem.Is(err, problem.Forbidden), "%v", err)
	}
	found, err := newImporter(t).Pull(t.Context(), loopback(registry.Host), reference,
		[]imageimport.Credential{{Registry: registry.Host, Username: image.Username, Password: "sesame"}})
	require.NoError(t, err)
	assertSample(t, found)
}

// TestEveryConnectionOfAPullIsJudged puts a front with TLS before a real registry, which sends the client elsewhere.
func TestEveryConnectionOfAPullIsJudged(t *testing.T) {
	registry := image.StartRegistry(t, "")
	registry.Push(t, "app", sample(t, "amd64"))
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: registry.Host})
	var reached atomic.Int64
	serve := func(address string, handler http.HandlerFunc) (*httptest.Server, string) {
		listener, err := net.Listen("tcp", address+":0")
		require.NoError(t, err)
		server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
		server.StartTLS()
		t.Cleanup(server.Close)
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		return server, port
	}
	elsewhere := func(w http.ResponseWriter, r *http.Request) {
		reached.Add(1)
		if r.URL.Path == "/token" {
			_, _ = w.Write([]byte(`{"token": "granted"}`))
			return
		}
		assert.Empty(t, r.Header.Get("Authorization"))
		proxy.ServeHTTP(w, r)
	}
	open, openPort := serve("127.0.0.1", elsewhere)
	_, closedPort := serve("127.0.0.2", elsewhere)

	fronts := map[string]func(w http.ResponseWriter, r *http.Request, target string) bool{
		"redirect": func(w http.ResponseWriter, r *http.Request, target string) bool {
			if strings.Contains(r.URL.Path, "/blobs/") {
				http.Redirect(w, r, target+r.URL.Path, http.StatusTemporaryRedirect)
			}
			return strings.Contains(r.URL.Path, "/blobs/")
		},
		"token server": func(w http.ResponseWriter, r *http.Request, target string) bool {
			if r.Header.Get("Authorization") == "Bearer granted" {
				return false
			}
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/token",service="test"`, target))
			w.WriteHeader(http.StatusUnauthorized)
			return true
		},
		"foreign layer": func(w http.ResponseWriter, r *http.Request, target string) bool {
			manifest, err := sample(t, "amd64").Manifest()
			require.NoError(t, err)
			layer := &manifest.Layers[0]
			layer.URLs = []string{target + "/v2/app/blobs/" + layer.Digest.String()}
			switch {
			case strings.Contains(r.URL.Path, "/manifests/"):
				_ = json.NewEncoder(w).Encode(manifest)
			case strings.HasSuffix(r.URL.Path, layer.Digest.String()):
				w.WriteHeader(http.StatusNotFound)
			default:
				return false
			}
			return true
		},
	}
	registries := loopback()
	registries.Roots = x509.NewCertPool()
	registries.Roots.AddCert(open.Certificate())
	for name, front := range fronts {
		t.Run(name, func(t *testing.T) {
			pull := func(target string) error {
				server, _ := serve("127.0.0.1", func(w http.ResponseWriter, r *http.Request) {
					if !front(w, r, target) {
						proxy.ServeHTTP(w, r)
					}
				})
				host := server.Listener.Addr().String()
				reached.Store(0)
				_, err := newImporter(t).Pull(t.Context(), registries, host+"/app", []imageimport.Credential{{Registry: host, Username: "a", Password: "b"}})
				return err
			}
			require.NoError(t, pull("https://open.example.com:"+openPort))
			assert.NotZero(t, reached.Load())
			err := pull("https://closed.example.com:" + closedPort)
			assert.True(t, problem.Is(err, problem.PolicyDenied), "%v", err)
			assert.NotContains(t, err.Error(), "127.0.0.2")
			assert.Zero(t, reached.Load())
			_, port, _ := net.SplitHostPort(registry.Host)
			assert.Regexp(t, "plain HTTP needs|use https", pull("http://open.example.com:"+port))
		})
	}

	_, err := newImporter(t).Pull(t.Context(), registries, "127.0.0.2:"+closedPort+"/app", nil)
	assert.True(t, problem.Is(err, problem.PolicyDenied), "%v", err)
	_, err = newImporter(t).Pull(t.Context(), loopback(), "open.example.com:"+openPort+"/app", nil)
	assert.ErrorContains(t, err, "certificate")

	lying, _ := serve("127.0.0.1", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write([]byte("{}")) })
	pinned := v1.Hash{Algorithm: "sha256", Hex: strings.Repeat("0", 64)}
	_, err = newImporter(t).Pull(t.Context(), registries, lying.Listener.Addr().String()+"/app@"+pinned.String(), nil)
	assert.ErrorContains(t, err, "do not match")
}
