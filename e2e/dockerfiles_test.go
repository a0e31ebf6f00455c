package e2e

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/e2e/harness"
)

// buildContext uploads a Dockerfile with what a script adds to its folder, and with busybox as root.tar.
func buildContext(t *testing.T, client *harness.Client, dockerfile, script string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "Dockerfile"), []byte(dockerfile), 0o644))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "root.tar"), []byte(busyboxLayer(t)), 0o644))
	command := exec.CommandContext(t.Context(), "sh", "-ec", "umask 022\n"+script+"\ntar -c --owner=77 .")
	command.Dir = dir
	archive, err := command.Output()
	require.NoError(t, err)
	return client.Upload(t, archive)
}

// stepsRun returns the lines of the steps that a build did not take from the cache.
func stepsRun(t *testing.T, client *harness.Client, build harness.Build) string {
	t.Helper()
	var lines []string
	for _, match := range regexp.MustCompile(`(?m)^Step \d+/\d+, line (\d+):`).FindAllStringSubmatch(client.BuildLog(t, build.ID), -1) {
		lines = append(lines, match[1])
	}
	return strings.Join(lines, " ")
}

// sandboxesOf counts all the sandboxes that the tenant ever had.
func sandboxesOf(t *testing.T, client *harness.Client) (live, deleted int) {
	t.Helper()
	require.NoError(t, harness.Shared(t).Database(t).QueryRow(t.Context(),
		`SELECT count(*) FILTER (WHERE state <> 'deleted'), count(*) FILTER (WHERE state = 'deleted') FROM sandboxes WHERE tenant_id = $1`,
		client.TenantID).Scan(&live, &deleted))
	return live, deleted
}

const stagedDockerfile = `FROM scratch AS small
ADD root.tar /
RUN mkdir -p /etc /old/deep && echo app:x:1234:99::/:/bin/sh > /etc/passwd
FROM small AS builder
ARG GREETING=hello
RUN --mount=type=cache,target=/cache --mount=source=src,target=/src <<END
mkdir /out; cat /src/main > /out/tool; chown 5:6 /out/tool; chmod 4755 /out/tool; ln /out/tool /out/again
echo $GREETING > /cache/kept; echo built with $GREETING; sleep 9999 &
END
RUN --mount=type=cache,target=/cache ["busybox", "cp", "/cache/kept", "/out/greeting"]
FROM small AS unused
RUN false
FROM small
RUN rm -r /old && echo file > /old
COPY --from=builder /out /opt/
ENV MODE=production
USER app
WORKDIR /srv
COPY --chown=app --chmod=600 src/* ./
COPY <<END note
mode $MODE
END
RUN <<END
#!/bin/sh
id -u > made-by
END
`

const stagedContext = "mkdir src; echo main > src/main; echo secret > src/key.pem; echo '**/*.pem' > .dockerignore"

func TestDockerfile(t *testing.T) {
	harness.EachRuntime(t, func(t *testing.T, runtime string) {
		client := harness.Shared(t).NewTenant(t)
		build := client.Build(t, harness.Object{
			"template": "app", "runtime": runtime, "args": harness.Object{"GREETING": "hi"},
			"upload": buildContext(t, client, stagedDockerfile, stagedContext),
		})
		assert.Equal(t, "2 3 6 10 14 15 18 19 20 23", stepsRun(t, client, build))
		assert.Contains(t, client.BuildLog(t, build.ID), "\nbuilt with hi\n")
		live, deleted := sandboxesOf(t, client)
		assert.Equal(t, []int{0, 3}, []int{live, deleted}, "one for each run of steps, and one to try the result")

		sandbox := client.Create(t, harness.Object{"template": "app", "runtime": runtime})
		assert.Equal(t, "1234 /srv production .\n", sandbox.Run(t, "echo $(id -u) $PWD $MODE .$GREETING"))
		assert.Equal(t, "file\nmain\nhi\nmode production\n1234\n", sandbox.Run(t, "cat /old /opt/again /opt/greeting note made-by"))
		assert.Equal(t, "/opt/tool 5:6 4755 2\n. 1234:99 755\nmain 1234:99 600\nnote 0:0 644\n",
			sandbox.Run(t, "stat -c '%n %u:%g %a %h' /opt/tool; stat -c '%n %u:%g %a' . main note"))
		assert.Empty(t, sandbox.Run(t, "ls -d key.pem /cache /src /out /.glovebox-build 2>/dev/null; true"))
	})
}

func TestDockerfileCache(t *testing.T) {
	const dockerfile = "FROM scratch\nADD root.tar /\nCOPY input /\nARG SALT\nRUN cat /proc/sys/kernel/hostname > /where\nCOPY <<END /text\nline\nEND\n"
	stack := harness.Shared(t)
	client := stack.NewTenant(t)
	build := func(client *harness.Client, dockerfile, script string, more harness.Object) string {
		request := harness.Object{
			"template": "cached", "runtime": "gvisor", "upload": buildContext(t, client, dockerfile, script),
		}
		maps.Copy(request, more)
		return stepsRun(t, client, client.Build(t, request))
	}
	require.Equal(t, "2 3 5 6", build(client, dockerfile, "echo 1 > input", nil))

	_, before := sandboxesOf(t, client)
	windows := "\uFEFF" + strings.NewReplacer("\n", "\r\n", "FROM", "from", "RUN", "run").Replace(dockerfile)
	assert.Empty(t, build(client, windows, "echo 1 > input; touch -d 2001-01-01 input other", nil))
	_, after := sandboxesOf(t, client)
	assert.Equal(t, before+1, after, "only the result is started")

	assert.Equal(t, "3 5 6", build(client, dockerfile, "echo 2 > input", nil))
	assert.Equal(t, "5 6", build(client, dockerfile, "echo 1 > input", harness.Object{"args": harness.Object{"SALT": "x"}}))
	assert.Equal(t, "2 3 5 6", build(client, dockerfile, "echo 1 > input", harness.Object{"no_cache": true}))
	client.Call(t, http.MethodPost, "/v1/profiles", harness.Object{"name": "more", "policy": harness.Object{}}).Expect(t, http.StatusCreated)
	assert.Equal(t, "2 3 5 6", build(client, dockerfile, "echo 1 > input", harness.Object{"profiles": []string{"more"}}))
	assert.Equal(t, "2 3 5 6", build(stack.NewTenant(t), dockerfile, "echo 1 > input", nil), "another tenant")
}

func TestDockerfileFailures(t *testing.T) {
	client := harness.Shared(t).NewTenant(t)
	refusal := client.Call(t, http.MethodPost, "/v1/builds", harness.Object{"template": "bad", "dockerfile": "FROM base\n\nONBUILD RUN true"})
	assert.Contains(t, refusal.Problem(t, http.StatusBadRequest, "invalid_request").Detail, "line 3 of the Dockerfile: ONBUILD")

	failure := func(dockerfile string) (detail, log string) {
		build := client.TryBuild(t, harness.Object{"template": "bad", "runtime": "gvisor", "dockerfile": dockerfile})
		require.Equal(t, "failed", build.State)
		return build.Error.Detail, client.BuildLog(t, build.ID)
	}
	detail, _ := failure("FROM base\nRUN true\nCOPY missing .")
	assert.Contains(t, detail, `line 3 of the Dockerfile: there is no "missing" in the context`)
	_, deleted := sandboxesOf(t, client)
	assert.Zero(t, deleted, "nothing ran")

	detail, log := failure("FROM base\nRUN echo $(whoami) in $PWD\nRUN echo going >&2; exit 7\nRUN echo too far")
	assert.Contains(t, detail, "line 3 of the Dockerfile: RUN ended with exit code 7")
	assert.Contains(t, log, "\nuser in /home/user\n")
	assert.Contains(t, log, "\ngoing\n")
	assert.NotContains(t, log, "too far")

	live, _ := sandboxesOf(t, client)
	assert.Zero(t, live)
}

func TestDockerfileStepsFollowThePolicy(t *testing.T) {
	client := harness.Shared(t).NewTenant(t)
	upstream := harness.ServeHTTP(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "fetched") }))
	client.Call(t, http.MethodPost, "/v1/profiles", harness.Object{
		"name": "default", "policy": harness.Object{"commands": harness.Object{"deny": []string{"forbidden"}, "ask": []string{"expr"}}},
	}).Expect(t, http.StatusCreated)
	request := func(steps string) harness.Object {
		return harness.Object{
			"template": "held", "runtime": "gvisor", "dockerfile": "FROM base\n" + steps,
			"network": harness.Object{"allow": []string{fmt.Sprint("allowed.example.com:", upstream.Port)}},
		}
	}
	build := client.TryBuild(t, request("RUN curl -fsS "+upstream.URL("allowed.example.com")+"\nRUN curl -fsS "+upstream.URL("other.example.com")))
	assert.Contains(t, build.Error.Detail, "line 3 of the Dockerfile: RUN ended with exit code 22")
	assert.Contains(t, client.BuildLog(t, build.ID), "403")
	assert.Equal(t, 1, strings.Count(client.BuildLog(t, build.ID), "\nfetched\n"))

	client.Call(t, http.MethodPost, "/v1/builds", request("RUN expr 40 + 2\nRUN true && forbidden")).Expect(t, http.StatusCreated).Decode(t, &build)
	var pending struct{ Items []struct{ ID string } }
	harness.Eventually(t, func() error {
		if err := client.JSON(t.Context(), http.MethodGet, "/v1/approvals?state=pending", nil, &pending); err != nil || len(pending.Items) > 0 {
			return err
		}
		return errors.New("no approval is pending")
	})
	var approver struct{ Key string }
	harness.Shared(t).Admin.Call(t, http.MethodPost, "/v1/admin/tenants/"+client.TenantID+"/keys", harness.Object{"name": "approver"}).
		Expect(t, http.StatusCreated).Decode(t, &approver)
	(&harness.Client{URL: client.URL, Key: approver.Key}).
		Call(t, http.MethodPost, "/v1/approvals/"+pending.Items[0].ID+"/decision", harness.Object{"decision": "once"}).Expect(t, http.StatusOK)
	assert.Contains(t, client.BuildLog(t, build.ID), "\n42\n")
	client.Call(t, http.MethodGet, "/v1/builds/"+build.ID, nil).Expect(t, http.StatusOK).Decode(t, &build)
	assert.Equal(t, "policy_denied", build.Error.Code)
	assert.Contains(t, build.Error.Detail, "line 3 of the Dockerfile")
}

func TestTemplateFromASnapshot(t *testing.T) {
	harness.EachRuntime(t, func(t *testing.T, runtime string) {
		client := harness.Shared(t).NewTenant(t)
		client.Build(t, harness.Object{
			"template": "small", "runtime": runtime,
			"upload": buildContext(t, client, "FROM scratch\nADD root.tar /\nCOPY gone /\nENV OWN=kept", "touch gone"),
		})
		source := client.Create(t, harness.Object{
			"template": "small", "runtime": runtime, "env": harness.Object{"PRIVATE": "value"},
			"network": harness.Object{"deny": []string{"example.com"}},
		})
		source.Run(t, "rm /gone; echo work > /made; chown 3:4 /made; chmod 4711 /made; ln /made /twin")
		request := harness.Object{"template": "saved", "runtime": runtime, "snapshot": source.Snapshot(t, nil).ID}

		var token struct {
			Token string `json:"token"`
		}
		client.Call(t, http.MethodPost, "/v1/tokens", harness.Object{
			"scopes": []string{"templates:read", "templates:write", "snapshots:read", "sandboxes:read", "sandboxes:write"},
		}).Expect(t, http.StatusCreated).Decode(t, &token)
		refused := (&harness.Client{URL: client.URL, Key: token.Token}).TryBuild(t, request)
		assert.Contains(t, refused.Error.Detail, "sandboxes:widen")

		assert.Regexp(t, `differs from its template by \d\d? KiB`, client.BuildLog(t, client.Build(t, request).ID))
		sandbox := client.Create(t, harness.Object{"template": "saved", "runtime": runtime})
		assert.Equal(t, "work 3:4 4711 2 kept. "+sandbox.ID+"\n",
			sandbox.Run(t, "test ! -e /gone && echo $(cat /twin) $(stat -c '%u:%g %a %h' /made) $OWN.$PRIVATE $(cat /etc/hostname)"))
		assert.Equal(t, "no trace\n", sandbox.Run(t, "grep -rl "+source.ID+" /etc || echo no trace"))
	})
}
