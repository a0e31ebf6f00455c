package dev

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/child"
	"github.com/glovebox/glovebox/services/internal/restart"
	"github.com/glovebox/glovebox/services/internal/rpc"
)

const (
	pollInterval = 50 * time.Millisecond
	startTimeout = 10 * time.Minute
	stopPatience = 2 * time.Minute
	// pausePatience covers saving the memory of every sandbox on a full host.
	pausePatience = 30 * time.Minute
)

// withheld begins each variable that is no business of a service. The user's shell may hold the keys of a stack.
var withheld = []string{"GLOVEBOX_API_KEY=", "GLOVEBOX_ADMIN_KEY=", "GLOVEBOX_ENCRYPTION_KEYS", "E2B_API_KEY=", notifyVariable + "="}

// service describes a child that runs this same binary. Its secrets travel in its environment.
func (s *stack) service(role rpc.Role, listen string, environment []string, flags ...string) program {
	name := string(role)
	arguments := append([]string{name, "--listen", listen, "--metrics-listen", s.metrics[role]}, flags...)
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc(withheld, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	if role != rpc.Agent {
		arguments = append(arguments, "--encryption-keys-file", s.folder.path(encryptionKeysFile))
	}
	return program{
		name: name,
		start: func(_ context.Context, log io.Writer) (*child.Process, error) {
			command := exec.Command(s.executable, arguments...)
			command.Env = slices.Concat(inherited, environment)
			command.Stdout, command.Stderr = log, log
			return child.Start(command, syscall.SIGKILL)
		},
	}
}

func (s *stack) startServices(ctx context.Context) error {
	schedulerAddress, schedulerErr := child.FreeAddress()
	agentAddress, agentErr := child.FreeAddress()
	if err := errors.Join(schedulerErr, agentErr); err != nil {
		return err
	}
	if err := errors.Join(s.chooseMetricsAddresses(), s.readmitHost(ctx)); err != nil {
		return err
	}
	database := "GLOVEBOX_DATABASE_URL=" + s.postgres.URL(servicesRole, s.secrets.ServicesPassword, databaseName)

	scheduler := s.service(rpc.Scheduler, schedulerAddress, []string{database, "GLOVEBOX_REDIS_URL=" + s.redis.SuperuserURL()},
		"--object-store", s.folder.path(objectsDir))
	if err := s.keep(ctx, scheduler, syscall.SIGTERM); err != nil {
		return err
	}
	err := s.await(ctx, scheduler.name, func() error {
		connection, err := new(net.Dialer).DialContext(ctx, "tcp", schedulerAddress)
		if err != nil {
			return err
		}
		return connection.Close()
	})
	if err != nil {
		return err
	}

	if err := s.pool.QueryRow(ctx, "SELECT now()").Scan(&s.agentStarted); err != nil {
		return err
	}
	token, err := s.joinToken(ctx)
	if err != nil {
		return err
	}
	agent := s.service(rpc.Agent, agentAddress,
		[]string{
			"GLOVEBOX_JOIN_TOKEN=" + token,
			"GLOVEBOX_DATABASE_URL=" + withoutUser(s.postgres.SuperuserURL(databaseName)),
			"GLOVEBOX_REDIS_URL=" + withoutUser(s.redis.SuperuserURL()),
		},
		"--identity-dir", s.folder.path(identityDir), "--scheduler", schedulerAddress, "--data-dir", s.folder.path(hostDir), "--object-store", s.folder.path(objectsDir),
		"--runtime-dir", filepath.Dir(s.executable), fmt.Sprint("--allow-emulation=", s.emulation), "--pause-on-exit")
	stopAgent, err := s.supervisor.keep(ctx, agent)
	if err != nil {
		return err
	}
	s.onStop(func() error {
		if s.restarting {
			return stopAgent(restart.Signal, stopPatience)
		}
		return s.console.stepWithStatus("Pausing sandboxes", s.pauseStatus, func() error { return stopAgent(syscall.SIGTERM, pausePatience) })
	})

	redisUser := s.redis.Users[0]
	gateway := s.service(rpc.Gateway, s.listen, []string{database, "GLOVEBOX_REDIS_URL=" + s.redis.URL(redisUser.Name, redisUser.Password)}, "--scheduler", schedulerAddress,
		"--object-store", s.folder.path(objectsDir), "--shutdown-grace", "2s")
	if err := s.keep(ctx, gateway, syscall.SIGTERM); err != nil {
		return err
	}
	return s.await(ctx, gateway.name, func() error { return s.api().call(ctx, http.MethodGet, "/readyz", nil, nil) })
}

// chooseMetricsAddresses also lists them in a file, in the form of Prometheus's file_sd_configs.
func (s *stack) chooseMetricsAddresses() (err error) {
	s.metrics = map[rpc.Role]string{}
	var groups []map[string]any
	for _, role := range []rpc.Role{rpc.Gateway, rpc.Scheduler, rpc.Agent} {
		if s.metrics[role], err = child.FreeAddress(); err != nil {
			return err
		}
		groups = append(groups, map[string]any{"targets": []string{s.metrics[role]}, "labels": map[string]rpc.Role{"service": role}})
	}
	encoded, err := json.Marshal(groups)
	if err != nil {
		return err
	}
	return os.WriteFile(s.folder.path(runDir, "metrics.json"), encoded, 0o644)
}

func (s *stack) pauseStatus() string {
	ctx, cancel := context.WithTimeout(context.Background(), progressInterval)
	defer cancel()
	var left int
	if err := s.pool.QueryRow(ctx, "SELECT count(*) FROM sandboxes WHERE reserved").Scan(&left); err != nil {
		return "still working"
	}
	return fmt.Sprintf("%d to go", left)
}

type offeredRuntime struct {
	Name, Isolation string
}

// awaitRuntimes returns what the agent offers, once it has registered anew.
func (s *stack) awaitRuntimes(ctx context.Context) ([]offeredRuntime, error) {
	err := s.await(ctx, string(rpc.Agent), func() error {
		return s.pool.QueryRow(ctx, "SELECT FROM hosts WHERE id = $1 AND registered_at > $2", s.secrets.HostID, s.agentStarted).Scan()
	})
	if err != nil {
		return nil, err
	}
	rows, err := s.pool.Query(ctx, "SELECT runtime, isolation FROM host_runtimes WHERE host_id = $1 ORDER BY runtime", s.secrets.HostID)
	if err != nil {
		return nil, err
	}
	return pgx.CollectRows(rows, pgx.RowToStructByPos[offeredRuntime])
}

// await polls until the named service passes a check.
func (s *stack) await(ctx context.Context, name string, check func() error) error {
	timeout := time.After(startTimeout)
	for {
		err := check()
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-timeout:
			return s.folder.withLog(fmt.Errorf("the %s is not ready after %s: %w", name, startTimeout, err), name)
		case <-time.After(pollInterval):
		}
	}
}
