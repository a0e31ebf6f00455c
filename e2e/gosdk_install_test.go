package e2e

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

const goSDKModule = "github.com/glovebox/glovebox/sdk/go"

func runScript(t *testing.T, dir string, env []string, script string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), "bash", "-euc", script)
	var stderr bytes.Buffer
	command.Dir, command.Env, command.Stderr = dir, append(os.Environ(), env...), &stderr
	output, err := command.Output()
	require.NoError(t, err, "%s\n%s", script, stderr.String())
	return string(output)
}

// goSDKProxy returns a folder that serves the SDK as a module proxy does.
func goSDKProxy(t *testing.T) string {
	const version = "v0.1.0"
	var archive bytes.Buffer
	writer, source := zip.NewWriter(&archive), os.DirFS("../sdk/go")
	require.NoError(t, fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		contents, err := fs.ReadFile(source, name)
		require.NoError(t, err)
		file, err := writer.Create(goSDKModule + "@" + version + "/" + name)
		require.NoError(t, err)
		_, err = file.Write(contents)
		return err
	}))
	require.NoError(t, writer.Close())
	module, err := fs.ReadFile(source, "go.mod")
	require.NoError(t, err)

	proxy := t.TempDir()
	dir := filepath.Join(proxy, goSDKModule, "@v")
	require.NoError(t, os.MkdirAll(dir, 0o755))
	for name, contents := range map[string][]byte{
		"list": []byte(version + "\n"), version + ".info": []byte(`{"Version": "` + version + `"}`), version + ".mod": module, version + ".zip": archive.Bytes(),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), contents, 0o644))
	}
	return proxy
}

func TestGoSDKInstallsOutsideTheCheckout(t *testing.T) {
	t.Parallel()
	repository := t.TempDir()
	require.NoError(t, os.CopyFS(filepath.Join(repository, "sdk/go"), os.DirFS("../sdk/go")))
	runScript(t, repository, []string{"GIT_CONFIG_GLOBAL=/dev/null"},
		"git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm SDK")

	// The SDK's dependencies come from this machine's module cache, and nothing from a network.
	cache := "file://" + strings.TrimSpace(runScript(t, "../sdk/go", nil, "GOWORK=off go mod download && go env GOMODCACHE")) + "/cache/download"
	common := []string{
		"GOWORK=off", "GOSUMDB=off", "GOTOOLCHAIN=local", "GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw " + os.Getenv("GOFLAGS"),
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_GLOBAL=/dev/null",
	}
	// The front page's lines go into a function of the SDK's own example, so that one build runs both.
	frontPage := "package main\nimport (\"context\"; \"fmt\"; glovebox \"" + goSDKModule + "\")\n" +
		"func init() {\nctx := context.Background()\n" + exampleIn(t, "README.md", "go", "glovebox.NewClient") + "fmt.Print(result.Stdout)\n}\n"

	for _, way := range []struct {
		name, version, output string
		env                   []string
	}{
		{"from an archive", "v0.1.0", "42\n42\n", []string{"GOPRIVATE=", "GONOPROXY=none", "GOPROXY=file://" + goSDKProxy(t) + "," + cache}},
		{"from git", "v0.0.0-", "42\n", []string{
			"GONOPROXY=github.com/glovebox", "GOPROXY=" + cache, "GIT_CONFIG_COUNT=1",
			"GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://github.com/glovebox/glovebox",
		}},
	} {
		t.Run(way.name, func(t *testing.T) {
			tenant, dir := harness.Shared(t).NewTenant(t), t.TempDir()
			defer harness.Shared(t).DeleteTenant(t, tenant)
			env := append(append([]string{"GLOVEBOX_URL=" + tenant.URL, "GLOVEBOX_API_KEY=" + tenant.Key}, common...), way.env...)
			require.NoError(t, os.WriteFile(filepath.Join(dir, "main.go"), []byte(exampleIn(t, "sdk/go/README.md", "go", "package main")), 0o644))
			if way.version == "v0.1.0" {
				require.NoError(t, os.WriteFile(filepath.Join(dir, "front.go"), []byte(frontPage), 0o644))
			}
			runScript(t, dir, env, "go mod init example.com/try\n"+exampleIn(t, "sdk/go/README.md", "sh", "go get"))
			assert.Contains(t, runScript(t, dir, env, "cat go.mod"), goSDKModule+" "+way.version)
			assert.Equal(t, way.output, runScript(t, dir, env, "go run ."))
		})
	}
}
