package main

import (
	"archive/tar"
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glovebox/glovebox/services/internal/child"
	"github.com/glovebox/glovebox/services/internal/ids"
	"github.com/glovebox/glovebox/services/internal/membership"
	"github.com/glovebox/glovebox/services/internal/testenv"
)

const (
	nobody   = 65534
	patience = 3 * time.Minute
	tick     = 100 * time.Millisecond
)

func TestMain(m *testing.M) {
	if os.Args[0] == "gloveboxd" {
		main()
		return
	}
	m.Run()
}

// operator has an empty database and a folder, and is no superuser of Postgres or of the machine.
type operator struct {
	t         *testing.T
	dir, role string
	env       []string
	superuser *pgxpool.Pool
	pool      *pgxpool.Pool
}

func newOperator(t *testing.T) *operator {
	o := &operator{t: t, role: "owner_" + ids.New(), superuser: testenv.Postgres(t)}
	o.sql(o.superuser, "CREATE ROLE "+o.role+" LOGIN PASSWORD 'secret'")
	o.sql(o.superuser, "CREATE DATABASE "+o.role+" OWNER "+o.role)
	address, err := url.Parse(o.superuser.Config().ConnString())
	require.NoError(t, err)
	address.User, address.Path = url.UserPassword(o.role, "secret"), o.role
	o.pool, err = pgxpool.New(t.Context(), address.String())
	require.NoError(t, err)
	t.Cleanup(o.pool.Close)

	o.dir, err = os.MkdirTemp("", "glovebox-init-")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(o.dir)) })
	require.NoError(t, os.Chown(o.dir, nobody, nobody))
	var rootfs bytes.Buffer
	archive := tar.NewWriter(&rootfs)
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: "empty"}))
	require.NoError(t, archive.Close())
	require.NoError(t, os.Mkdir(filepath.Join(o.dir, "base"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(o.dir, "base", "rootfs.tar"), rootfs.Bytes(), 0o644))

	redis := testenv.Redis(t).Options()
	o.env = []string{
		"GLOVEBOX_DATABASE_URL=" + address.String(), "GLOVEBOX_REDIS_URL=redis://:" + redis.Password + "@" + redis.Addr,
		"GLOVEBOX_ENCRYPTION_KEYS_FILE=keys", "GLOVEBOX_OBJECT_STORE=" + filepath.Join(o.dir, "objects"), "GLOVEBOX_RUNTIME_DIR=.", "GLOVEBOX_TEMPLATES=base",
	}
	return o
}

func (o *operator) sql(pool *pgxpool.Pool, statement string) {
	_, err := pool.Exec(o.t.Context(), statement)
	require.NoError(o.t, err)
}

func (o *operator) count(from string) (count int) {
	require.NoError(o.t, o.pool.QueryRow(o.t.Context(), "SELECT count(*) FROM "+from).Scan(&count))
	return count
}

func (o *operator) read(name string) string {
	text, err := os.ReadFile(filepath.Join(o.dir, name))
	require.NoError(o.t, err)
	return strings.TrimSpace(string(text))
}

func (o *operator) command(line string) *exec.Cmd {
	return &exec.Cmd{
		Path: "/proc/self/exe", Args: strings.Fields("gloveboxd " + line), Dir: o.dir, Env: o.env,
		SysProcAttr: &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}},
	}
}

func (o *operator) run(line string) string {
	output, err := o.command(line).CombinedOutput()
	assert.NoError(o.t, err, "%s", output)
	return string(output)
}

func (o *operator) refused(line string) string {
	output, err := o.command(line).CombinedOutput()
	assert.Error(o.t, err, "%s", output)
	return string(output)
}

func (o *operator) serve(line string) (address string) {
	address, err := child.FreeAddress()
	require.NoError(o.t, err)
	command := o.command(line + " --listen " + address)
	command.Stderr = o.t.Output()
	process, err := child.Start(command, syscall.SIGKILL)
	require.NoError(o.t, err)
	o.t.Cleanup(func() { assert.NoError(o.t, process.Stop(syscall.SIGTERM, patience)) })
	return address
}

func call(method, url, key string) (status int, body map[string]any) {
	request, _ := http.NewRequest(method, url, nil)
	request.Header.Set("Authorization", "Bearer "+key)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, nil
	}
	defer response.Body.Close()
	_ = json.NewDecoder(response.Body).Decode(&body)
	return response.StatusCode, body
}

func TestAnOrdinaryUserSetsUpAnInstallation(t *testing.T) {
	o := newOperator(t)
	const setUp = "init --admin-key-file admin --join-token-file token"
	assert.Contains(t, o.refused("scheduler"), "run `gloveboxd init`")

	t.Log("Two run at once, first with too few rights.")
	twice := func(run func()) {
		var group sync.WaitGroup
		group.Go(run)
		group.Go(run)
		group.Wait()
	}
	twice(func() { assert.Contains(t, o.refused(setUp), "CREATEROLE") })
	o.sql(o.superuser, "ALTER ROLE "+o.role+" CREATEROLE")
	twice(func() { o.run(setUp) })
	for _, table := range []string{"authority", "api_keys", "join_tokens", "template_versions"} {
		assert.Equal(t, 1, o.count(table), table)
	}

	t.Log("The services start, on a schema that is one step ahead, and hosts join.")
	o.sql(o.pool, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (99998, true)")
	scheduler := o.serve("scheduler")
	api, key := "http://"+o.serve("gateway --scheduler "+scheduler)+"/v1/admin", o.read("admin")
	var made map[string]any
	require.Eventually(t, func() bool {
		_, made = call("POST", api+"/join-tokens", key)
		return made["token"] != nil
	}, patience, tick)
	for _, token := range []string{o.read("token"), made["token"].(string)} {
		host, err := membership.OpenHost(t.TempDir())
		require.NoError(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		require.NoError(t, host.Enter(ctx, membership.Contact{Schedulers: []string{scheduler}, Token: func() (string, error) { return token, nil }}))
		_, shown := call("GET", api+"/hosts/"+host.ID, key)
		assert.Equal(t, "joining", shown["state"])
		assert.Equal(t, host.Expiry().UTC().Format(time.RFC3339), shown["certificate_expires_at"])
		status, _ := call("DELETE", api+"/hosts/"+host.ID, key)
		assert.Equal(t, http.StatusNoContent, status)
	}
	assert.Equal(t, 2, o.count("removed_hosts"))

	t.Log("The check fails for a host that does not answer, and for a fault.")
	assert.JSONEq(t, `{"ok": true, "faults": [], "in_flight": [], "unreachable": [], "hosts": 0, "sandboxes": 0, "snapshots": 0, "volumes": 0}`, o.run("check --json"))
	o.sql(o.pool, `INSERT INTO hosts (id, address, vcpus, memory_mib, disk_mib, vcpu_capacity, memory_capacity_mib) VALUES ('h', '`+scheduler+`', 1, 1, 1, 1, 1)`)
	assert.Contains(t, o.refused("check"), "UNREACHABLE host h")
	o.run("check --allow-unreachable")
	o.sql(o.pool, "UPDATE hosts SET reserved_vcpus = 1")
	assert.Contains(t, o.refused("check --allow-unreachable"), "FAULT reservation host h: it counts 1 vcpus")

	t.Log("A repeat brings back nothing that was spent or revoked, unless it is asked to.")
	o.sql(o.pool, "UPDATE api_keys SET revoked_at = now()")
	assert.NotContains(t, o.run(setUp), "gb_")
	assert.Zero(t, o.count("api_keys WHERE revoked_at IS NULL")+o.count("join_tokens WHERE used < uses"))
	output := o.run("init --new-admin-key")
	require.Contains(t, output, "gb_")
	status, _ := call("GET", api+"/hosts", output[strings.Index(output, "gb_"):][:len(key)])
	assert.Equal(t, http.StatusOK, status)

	o.sql(o.pool, "INSERT INTO goose_db_version (version_id, is_applied) VALUES (99999, true)")
	assert.Contains(t, o.refused("gateway --scheduler "+scheduler), "2 migrations ahead")
	o.sql(o.pool, "DELETE FROM goose_db_version WHERE version_id = 14")
	assert.Contains(t, o.refused("scheduler"), "lacks the migration 00014")
}
