package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// newMirror serves a Python package, a Node package and a git repository. As private.example.com it demands the secret.
func newMirror(t *testing.T, secret string) harness.Upstream {
	var wheel, tarball bytes.Buffer
	zipped := zip.NewWriter(&wheel)
	for name, content := range map[string]string{
		"greet.py":                   "print('hello from pip')\n",
		"greet-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: greet\nVersion: 1\n",
		"greet-1.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"greet-1.dist-info/RECORD":   "",
	} {
		file, err := zipped.Create(name)
		require.NoError(t, err)
		fmt.Fprint(file, content)
	}
	require.NoError(t, zipped.Close())
	compressed := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(compressed)
	for name, content := range map[string]string{"package.json": `{"name": "greet", "version": "1.0.0"}`, "README": "hello from npm\n"} {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(content))}))
		fmt.Fprint(archive, content)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, compressed.Close())

	repositories := t.TempDir()
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	require.NoError(t, exec.Command(git, "init", "--bare", "--initial-branch=main", filepath.Join(repositories, "greet.git")).Run())

	mux := http.NewServeMux()
	mux.HandleFunc("/simple/greet/{$}", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!DOCTYPE html><a href="/greet-1-py3-none-any.whl">greet-1-py3-none-any.whl</a>`)
	})
	mux.HandleFunc("/greet-1-py3-none-any.whl", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(wheel.Bytes()) })
	mux.HandleFunc("/greet", func(w http.ResponseWriter, r *http.Request) {
		version := harness.Object{"name": "greet", "version": "1.0.0", "dist": harness.Object{"tarball": "https://" + r.Host + "/greet.tgz"}}
		_ = json.NewEncoder(w).Encode(harness.Object{"name": "greet", "dist-tags": harness.Object{"latest": "1.0.0"}, "versions": harness.Object{"1.0.0": version}})
	})
	mux.HandleFunc("/greet.tgz", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(tarball.Bytes()) })
	mux.HandleFunc("/echo", func(w http.ResponseWriter, r *http.Request) { fmt.Fprintln(w, "got", r.Header.Get("Authorization")) })
	mux.Handle("/greet.git/", &cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + repositories, "GIT_HTTP_EXPORT_ALL=1", "REMOTE_USER=test"},
	})
	return harness.ServeHTTPS(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		if known := password == secret || r.Header.Get("Authorization") == "Bearer "+secret; known == strings.HasPrefix(r.Host, "private.") {
			mux.ServeHTTP(w, r)
			return
		}
		w.Header().Set("WWW-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
	}))
}

func newSecret(t *testing.T, tenant *harness.Client) (value string) {
	value = "sk-" + rand.Text()
	tenant.Call(t, http.MethodPost, "/v1/secrets", harness.Object{"name": "TOKEN", "value": value, "hosts": []string{"private.example.com"}}).
		Expect(t, http.StatusCreated)
	return value
}

// awaitEvents waits until a sandbox's log has each text in an event of the action before it.
func awaitEvents(t *testing.T, tenant *harness.Client, sandboxID string, actionsAndTexts ...string) {
	t.Helper()
	for i := 0; i < len(actionsAndTexts); i += 2 {
		harness.Eventually(t, func() error {
			var page struct{ Items []auditEvent }
			tenant.Call(t, http.MethodGet, "/v1/audit-events?sandbox="+sandboxID+"&action="+actionsAndTexts[i], nil).Expect(t, http.StatusOK).Decode(t, &page)
			if events := fmt.Sprint(page.Items); !strings.Contains(events, actionsAndTexts[i+1]) {
				return fmt.Errorf("no %s has %q: %s", actionsAndTexts[i], actionsAndTexts[i+1], events)
			}
			return nil
		})
	}
}

func TestToolsWorkThroughTheProxy(t *testing.T) {
	t.Parallel()
	tools := []struct {
		name, command, want string
		// slow ones take most of a minute under emulation, and do nothing with the link that the others do not.
		slow bool
	}{
		{name: "curl", command: `curl -fsS -H "Authorization: Bearer $TOKEN" https://$HOST/echo`, want: "got Bearer"},
		{name: "git", want: "hello from git", command: `git init -qb $NAME mine; cd mine
			git -c user.name=test -c user.email=test@example.com commit -q --allow-empty -m 'hello from git'
			git push -q https://user:$TOKEN@$HOST/greet.git $NAME; git clone -qb $NAME https://user:$TOKEN@$HOST/greet.git copy; git -C copy log`},
		{name: "pip", want: "hello from pip", slow: true,
			command: `pip install -q --no-compile --target . --index-url https://user:$TOKEN@$HOST/simple greet; cat greet.py`},
		{name: "npm", want: "hello from npm", slow: true,
			command: `npm install --no-audit --no-update-notifier --cache cache --registry https://$HOST --//$HOST/:_authToken=$TOKEN greet; cat node_modules/greet/README`},
	}
	harness.EachRuntime(t, func(t *testing.T, runtime string) {
		t.Parallel()
		stack := harness.Shared(t)
		tenant := stack.NewTenant(t)
		secret := newSecret(t, tenant)
		mirror := newMirror(t, secret)
		sandbox := tenant.Create(t, harness.Object{
			"runtime": runtime, "secrets": []string{"TOKEN"}, "network": harness.Object{"allow": []string{"private.example.com", "public.example.com"}},
		})
		sandbox.Run(t, "cat >/tmp/public.pem <<END\n"+mirror.Authority+"END")
		for _, name := range []string{"private", "public"} {
			env := harness.Object{"NAME": name, "HOST": fmt.Sprint(name, ".example.com:", mirror.Port)}
			if name == "public" {
				// Trusting the upstream's authority alone shows that this TLS is not opened.
				for _, variable := range []string{"CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "REQUESTS_CA_BUNDLE", "npm_config_cafile"} {
					env[variable] = "/tmp/public.pem"
				}
			}
			for _, tool := range tools {
				if tool.slow && !harness.InDepth(runtime) {
					continue
				}
				result := sandbox.Exec(t, harness.Object{"command": "set -e; cd $(mktemp -d); " + tool.command, "env": env, "timeout_seconds": harness.Patience.Seconds()})
				assert.Contains(t, result.Stdout, tool.want, "%s, %s: %s", tool.name, name, result.Stderr)
				assert.NotContains(t, result.Stdout+result.Stderr, secret)
			}
		}
		if harness.InDepth(runtime) {
			// Unlike pip, this verifies certificates strictly.
			require.Contains(t, sandbox.Run(t, `python3 -c 'import os, sys, urllib.request as u
print(u.urlopen(u.Request(sys.argv[1], headers={"Authorization": "Bearer " + os.environ["TOKEN"]})).read())' `+mirror.URL("private.example.com")+"/echo"), "got Bearer ***")
		}
		require.Contains(t, sandbox.Exec(t, harness.Object{"command": "git ls-remote https://other.example.com/greet.git"}).Stderr,
			"network policy does not allow other.example.com:443")
		awaitEvents(t, tenant, sandbox.ID, "network.blocked", "host:other.example.com", "network.allowed", "host:public.example.com", "secret.used", "secret:TOKEN")

		require.NotContains(t, string(tenant.Call(t, http.MethodGet, "/v1/audit-events?limit=200", nil).Expect(t, http.StatusOK).Body), secret)
		requireNowhere(t, secret, filepath.Join(stack.Dir, "logs"))
	})
}

func requireNowhere(t *testing.T, text, dir string) {
	t.Helper()
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			contents, _ := os.ReadFile(path) // A log may have been rotated.
			require.False(t, bytes.Contains(contents, []byte(text)), path)
		}
		return err
	}))
}

// useASecret sends a new secret out of a sandbox, and returns its value once that is in the audit log.
func useASecret(t *testing.T, tenant *harness.Client, sandbox *harness.Sandbox) string {
	secret := newSecret(t, tenant)
	sandbox.Call(t, http.MethodPatch, "", harness.Object{"secrets": []string{"TOKEN"}, "network": harness.Object{"allow": []string{"*.example.com"}}}).
		Expect(t, http.StatusOK)
	fetch := `curl -sS -H "Authorization: Bearer $TOKEN" ` + newMirror(t, secret).URL("private.example.com") + "/echo"
	harness.Eventually(t, func() error {
		if echoed := sandbox.Run(t, fetch); !strings.Contains(echoed, "got Bearer ***") {
			return fmt.Errorf("the variable has not arrived: %q", echoed)
		}
		return nil
	})
	awaitEvents(t, tenant, sandbox.ID, "secret.used", "secret:TOKEN")
	return secret
}

func TestAHostCatchesUpWithAPolicyThatItWasNotSent(t *testing.T) {
	stack := harness.Shared(t)
	tenant := stack.NewTenant(t)
	sandbox := tenant.Create(t, harness.Object{"runtime": "gvisor"})
	secret := useASecret(t, tenant, sandbox)
	fetch := `curl -sS -H "Authorization: Bearer $TOKEN" ` + newMirror(t, secret).URL("private.example.com") + "/echo"
	stack.Kill(t, harness.Agent)
	await := func(text string) {
		harness.Eventually(t, func() error {
			var result harness.ExecResult
			if err := tenant.JSON(t.Context(), http.MethodPost, sandbox.Path("/exec"), harness.Object{"command": fetch}, &result); err != nil || strings.Contains(result.Stdout, text) {
				return err
			}
			return fmt.Errorf("the answer is still %+v", result)
		})
	}
	await("got Bearer ***")
	_, err := stack.Database(t).Exec(t.Context(), `UPDATE sandboxes SET policy = '{}', policy_revision = policy_revision + 1 WHERE id = $1`, sandbox.ID)
	require.NoError(t, err)
	await("does not allow")
}
