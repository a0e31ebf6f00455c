package localdb

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os/exec"
	"strings"
	"syscall"

	"github.com/redis/go-redis/v9"

	"github.com/glovebox/glovebox/services/internal/child"
)

// Redis describes a private server. It saves nothing, since Redis holds only what can be rebuilt.
type Redis struct {
	Dir     string
	Address string
	// Password is that of the user "default", who may do anything.
	Password string
	Users    []RedisUser
}

// RedisUser is a further user, who may do only what Rules, in the syntax of Redis's ACLs, allow.
type RedisUser struct {
	Name, Password, Rules string
}

// URL is the server's address for a user.
func (r Redis) URL(user, password string) string {
	address := url.URL{Scheme: "redis", User: url.UserPassword(user, password), Host: r.Address}
	return address.String()
}

// SuperuserURL is the server's address for the user who may do anything.
func (r Redis) SuperuserURL() string { return r.URL("default", r.Password) }

// Start returns once the server answers. SIGTERM stops it.
func (r Redis) Start(ctx context.Context, log io.Writer) (*child.Process, error) {
	program, err := exec.LookPath("redis-server")
	if err != nil {
		return nil, errors.New("no Redis server is installed: run `make build`, or install the package redis-server")
	}
	host, port, err := net.SplitHostPort(r.Address)
	if err != nil {
		return nil, err
	}
	home, err := openHome(ctx, r.Dir, "redis")
	if err != nil {
		return nil, err
	}
	defer home.dir.Close()

	config := fmt.Sprintf("bind %s\nport %s\ndir %s\nsave \"\"\n", host, port, inheritedDir)
	for _, user := range append([]RedisUser{{"default", r.Password, "~* &* +@all"}}, r.Users...) {
		config += fmt.Sprintf("user %s on #%x resetchannels %s\n", user.Name, sha256.Sum256([]byte(user.Password)), user.Rules)
	}
	command := home.command(log, program, "-")
	command.Stdin = strings.NewReader(config)
	process, err := serve(ctx, command, syscall.SIGKILL, r.ping)
	if err != nil {
		return nil, fmt.Errorf("start Redis: %w", err)
	}
	return process, nil
}

func (r Redis) ping(ctx context.Context) error {
	// The client logs and backs off when it cannot connect, so it is tried only once the port is open.
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", r.Address)
	if err != nil {
		return err
	}
	connection.Close()
	client := redis.NewClient(&redis.Options{Addr: r.Address, Password: r.Password})
	defer client.Close()
	return client.Ping(ctx).Err()
}
