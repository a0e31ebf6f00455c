package localdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/child"
	"github.com/glovebox/glovebox/services/internal/durable"
)

// PostgresSuperuser is the role that Postgres.Password belongs to.
const PostgresSuperuser = "postgres"

// Postgres describes a private server.
type Postgres struct {
	Dir      string
	Address  string
	Password string
	// Disposable trades durability for speed.
	Disposable bool
}

// URL is the address of a database for a role.
func (p Postgres) URL(role, password, database string) string {
	address := url.URL{Scheme: "postgres", User: url.UserPassword(role, password), Host: p.Address, Path: database, RawQuery: "sslmode=disable"}
	return address.String()
}

// SuperuserURL is the address of a database for the superuser.
func (p Postgres) SuperuserURL(database string) string {
	return p.URL(PostgresSuperuser, p.Password, database)
}

// Start returns once the server answers, making its cluster first if Dir has none. SIGINT stops it cleanly.
func (p Postgres) Start(ctx context.Context, log io.Writer) (*child.Process, error) {
	home, err := openHome(ctx, p.Dir, "postgres")
	if err != nil {
		return nil, err
	}
	defer home.dir.Close()

	version, err := os.ReadFile(filepath.Join(p.Dir, "data", "PG_VERSION"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	programs, err := postgresPrograms(strings.TrimSpace(string(version)))
	if err != nil {
		return nil, err
	}
	if len(version) == 0 {
		if err := p.initialize(home, programs, log); err != nil {
			return nil, fmt.Errorf("make a Postgres cluster in %s: %w", p.Dir, err)
		}
	}
	// No server runs here, but after a crash this file may name a process id that has been reused.
	if err := os.RemoveAll(filepath.Join(p.Dir, "data", "postmaster.pid")); err != nil {
		return nil, err
	}

	host, port, err := net.SplitHostPort(p.Address)
	if err != nil {
		return nil, err
	}
	arguments := []string{"-D", inheritedDir + "/data", "-h", host, "-p", port,
		"--unix_socket_directories=", "--max_connections=300", "--dynamic_shared_memory_type=mmap", "--jit=off"}
	if p.Disposable {
		arguments = append(arguments, "--fsync=off", "--full_page_writes=off")
	}
	command := home.command(log, filepath.Join(programs, "postgres"), arguments...)
	process, err := serve(ctx, command, syscall.SIGQUIT, func(ctx context.Context) error {
		connection, err := pgx.Connect(ctx, p.SuperuserURL("postgres"))
		if err != nil {
			return err
		}
		return connection.Close(ctx)
	})
	if err != nil {
		return nil, fmt.Errorf("start Postgres: %w", err)
	}
	return process, nil
}

// initialize makes the cluster under another name, so that an interrupted attempt is never taken for a whole one.
func (p Postgres) initialize(home *home, programs string, log io.Writer) error {
	unfinished, passwordFile := filepath.Join(p.Dir, "unfinished"), filepath.Join(p.Dir, "password")
	defer os.Remove(passwordFile)
	err := errors.Join(
		os.RemoveAll(unfinished), os.Mkdir(unfinished, 0o700), home.give(unfinished),
		durable.ReplaceFile(passwordFile, []byte(p.Password)), home.give(passwordFile),
	)
	if err != nil {
		return err
	}
	arguments := []string{"--pgdata", inheritedDir + "/unfinished", "--pwfile", inheritedDir + "/password",
		"--username", PostgresSuperuser, "--auth", "scram-sha-256", "--encoding", "UTF8", "--locale", "C"}
	if p.Disposable {
		arguments = append(arguments, "--no-sync")
	}
	process, err := child.Start(home.command(log, filepath.Join(programs, "initdb"), arguments...), syscall.SIGKILL)
	if err != nil {
		return err
	}
	if err := process.Wait(); err != nil {
		return fmt.Errorf("initdb: %w", err)
	}
	if err := os.Rename(unfinished, filepath.Join(p.Dir, "data")); err != nil {
		return err
	}
	return durable.Sync(p.Dir)
}

// postgresPrograms finds the folder of a major version's programs, or of the newest if version is empty.
func postgresPrograms(version string) (string, error) {
	const debianRoot = "/usr/lib/postgresql"
	servers, err := filepath.Glob(filepath.Join(debianRoot, cmp.Or(version, "*"), "bin", "postgres"))
	if err != nil {
		return "", err
	}
	if len(servers) > 0 {
		major := func(server string) int {
			number, _ := strconv.Atoi(filepath.Base(filepath.Dir(filepath.Dir(server))))
			return number
		}
		return filepath.Dir(slices.MaxFunc(servers, func(a, b string) int { return major(a) - major(b) })), nil
	}
	if server, err := exec.LookPath("postgres"); err == nil {
		return filepath.Dir(server), nil
	}
	if version != "" {
		return "", fmt.Errorf("the data was written by Postgres %s, which is not installed: install the package postgresql-%[1]s", version)
	}
	return "", errors.New("no Postgres server is installed: run `make build`, or install the package postgresql")
}
