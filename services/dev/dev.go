// Package dev runs a whole installation on one machine, with everything that it stores in one folder.
//
// Every step of a start makes only what is missing, so a first start, a later one and one after a crash are the same.
package dev

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"github.com/glovebox/glovebox/services/internal/child"
	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/keyring"
	"github.com/glovebox/glovebox/services/internal/localdb"
	"github.com/glovebox/glovebox/services/internal/membership"
	"github.com/glovebox/glovebox/services/internal/reflinkfs"
	"github.com/glovebox/glovebox/services/internal/restart"
	"github.com/glovebox/glovebox/services/internal/rpc"
	"github.com/glovebox/glovebox/services/internal/setup"
)

// baseRootfs is found beside the binary.
const baseRootfs = "base/rootfs.tar"

// Config says where an installation lives.
type Config struct {
	DataDir string
	// Listen is the API's address.
	Listen string
	// MoreTemplates are the shipped ones to import beside base.
	MoreTemplates []string
	// AllowEmulation offers qemu on a host without KVM.
	AllowEmulation bool
	Out            io.Writer
}

type stack struct {
	executable string
	listen     string
	emulation  bool
	console    *console
	folder     *folder
	supervisor supervisor

	secrets      *secrets
	host         *membership.Host
	authority    *rpc.Authority
	postgres     localdb.Postgres
	redis        localdb.Redis
	pool         *pgxpool.Pool
	metrics      map[rpc.Role]string
	agentStarted time.Time

	// stops undo the start, and run last to first.
	stops []func() error
	// restarting makes them leave the sandboxes running, for the next start to take over.
	restarting bool
}

// Run starts an installation, and stops it once ctx ends or restart.Signal comes.
func Run(ctx context.Context, config Config) error {
	if os.Geteuid() != 0 {
		return errors.New("`dev` needs root, to make the namespaces, cgroups and mounts of sandboxes: run it with sudo, or use `make run`")
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(filepath.Dir(executable), baseRootfs)); err != nil {
		return fmt.Errorf("the base template is missing, so start the gloveboxd that is in an installation, or in bin/ after `make build`: %w", err)
	}
	folder, err := openFolder(config.DataDir)
	if err != nil {
		return err
	}
	listen, err := resolveListen(config.Listen)
	if err != nil {
		return errors.Join(err, folder.close())
	}

	ctx, stopListening := restart.Notify(ctx)
	defer stopListening()
	starting, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	s := &stack{executable: executable, listen: listen, emulation: config.AllowEmulation, console: &console{out: config.Out}, folder: folder}
	s.supervisor = supervisor{folder: folder, console: s.console, crashing: abandon}

	switch err = s.start(starting, config.MoreTemplates); {
	case err == nil:
		<-ctx.Done()
	case ctx.Err() != nil:
		err = nil
	case starting.Err() != nil:
		err = context.Cause(starting)
	}
	s.restarting = restart.Asked(ctx)
	return errors.Join(err, s.stop())
}

// resolveListen fails early for an address that the gateway could not listen on, and picks a port in place of 0.
func resolveListen(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return "", fmt.Errorf("--listen takes an address such as 127.0.0.1:8080: %w", err)
	}
	if port == "0" || port == "" {
		free, err := child.FreeAddress()
		if err != nil {
			return "", err
		}
		_, port, _ = net.SplitHostPort(free)
		address = net.JoinHostPort(host, port)
	}
	if err := child.CheckFree(address); errors.Is(err, syscall.EADDRINUSE) {
		return "", fmt.Errorf("%s is already in use: stop what listens there, or choose another port with --listen", address)
	} else if err != nil {
		return "", fmt.Errorf("--listen takes an address of this machine, such as 127.0.0.1:8080: %w", err)
	}
	return address, nil
}

func (s *stack) api() apiClient {
	host, port, _ := net.SplitHostPort(s.listen)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return apiClient{url: "http://" + net.JoinHostPort(host, port), key: s.secrets.APIKey.Key}
}

func (s *stack) start(ctx context.Context, moreTemplates []string) error {
	var runtimes []offeredRuntime
	load := func(names ...string) error {
		return setup.Templates(ctx, s.pool, imagestore.Store{Dir: s.folder.path(objectsDir)}, filepath.Dir(s.executable), names)
	}
	var loading errgroup.Group
	defer func() { _ = loading.Wait() }() // An earlier error is the one to show.
	steps := []struct {
		title string
		run   func(context.Context) error
	}{
		{"Preparing " + s.folder.dir, s.prepareFolder},
		{"Starting Postgres and Redis", s.startDatabases},
		{"Loading the templates", func(context.Context) error {
			err := load("base")
			if err == nil {
				loading.Go(func() error { return load(moreTemplates...) }) // No step needs these.
			}
			return err
		}},
		{"Starting the scheduler, the agent and the gateway", s.startServices},
		{"Finding out which runtimes this host can run", func(ctx context.Context) (err error) {
			runtimes, err = s.awaitRuntimes(ctx)
			return err
		}},
	}
	for _, step := range steps {
		if err := s.console.step(step.title, func() error { return step.run(ctx) }); err != nil {
			return err
		}
	}
	runtimes, err := s.tryRuntimes(ctx, runtimes)
	if err != nil {
		return err
	}

	if err := errors.Join(loading.Wait(), seedPool(ctx, s.pool)); err != nil {
		return err
	}
	return s.announce(ctx, runtimes)
}

func (s *stack) prepareFolder(ctx context.Context) (err error) {
	if err := writePID(s.folder.path(runDir, "dev.pid"), os.Getpid()); err != nil {
		return err
	}
	if s.secrets, err = loadSecrets(s.folder); err != nil {
		return err
	}
	if err := s.openHost(); err != nil {
		return err
	}
	host, volume := s.folder.path(hostDir), s.folder.path(volumeFile)
	s.onStop(func() error {
		if s.restarting {
			return nil
		}
		return reflinkfs.Release(host, volume)
	})
	return reflinkfs.Ensure(ctx, host, volume)
}

func (s *stack) startDatabases(ctx context.Context) (err error) {
	postgresAddress, postgresErr := child.FreeAddress()
	redisAddress, redisErr := child.FreeAddress()
	if err := errors.Join(postgresErr, redisErr); err != nil {
		return err
	}
	s.postgres = localdb.Postgres{Dir: s.folder.path(postgresDir), Address: postgresAddress, Password: s.secrets.PostgresPassword}
	s.redis = localdb.Redis{
		Dir: s.folder.path(redisDir), Address: redisAddress, Password: rand.Text(),
		Users: []localdb.RedisUser{gatewayRedisUser(rand.Text())},
	}
	if err := s.keep(ctx, program{name: "postgres", start: s.postgres.Start}, syscall.SIGINT); err != nil {
		return err
	}
	if err := s.keep(ctx, program{name: "redis", start: s.redis.Start}, syscall.SIGTERM); err != nil {
		return err
	}
	if s.pool, err = prepareDatabase(ctx, s.postgres, s.secrets); err != nil {
		return err
	}
	s.onStop(func() error {
		s.pool.Close()
		return nil
	})
	s.authority, err = setup.Database(ctx, s.pool, func() (*keyring.Keyring, error) {
		return setup.EncryptionKeys(ctx, s.pool, s.folder.path(encryptionKeysFile))
	})
	if err != nil {
		return err
	}
	return seedKeys(ctx, s.pool, s.folder, s.secrets)
}

func (s *stack) keep(ctx context.Context, p program, stopSignal syscall.Signal) error {
	stop, err := s.supervisor.keep(ctx, p)
	if err == nil {
		s.onStop(func() error { return stop(stopSignal, stopPatience) })
	}
	return err
}

func (s *stack) onStop(stop func() error) { s.stops = append(s.stops, stop) }

func (s *stack) stop() error {
	s.console.say("Stopping")
	var problems error
	for _, stop := range slices.Backward(s.stops) {
		problems = errors.Join(problems, stop())
	}
	if problems = errors.Join(problems, s.folder.close()); problems == nil {
		s.console.say("Stopped. Everything is kept in %s", s.folder.dir)
	}
	return problems
}
