package testenv

import (
	"context"
	"crypto/rand"
	"fmt"
	"log"
	"os"
	"sync/atomic"
	"testing"
	"time"

	"github.com/testcontainers/testcontainers-go"
	"github.com/testcontainers/testcontainers-go/wait"

	"github.com/glovebox/glovebox/services/internal/localdb"
)

const (
	postgresImage = "postgres:17-alpine"
	redisImage    = "redis:7-alpine"
	dockerTimeout = 3 * time.Minute
)

// dockerFailed spares later tests the wait for a Docker that cannot serve.
var dockerFailed atomic.Bool

func fromDockerOrHost(docker, host func() (string, error)) (string, error) {
	switch choice := os.Getenv("GLOVEBOX_TEST_SERVERS"); choice {
	case "docker":
		return docker()
	case "host":
		return host()
	case "":
	default:
		return "", fmt.Errorf("GLOVEBOX_TEST_SERVERS is %q, but can only be docker or host", choice)
	}
	if !dockerFailed.Load() {
		address, err := docker()
		if err == nil {
			return address, nil
		}
		dockerFailed.Store(true)
		log.Printf("testenv: using the host's servers, since Docker cannot serve: %.120s", err)
	}
	return host()
}

// dockerPostgres leaves its container to testcontainers' reaper, which removes it once the tests have ended.
func dockerPostgres() (string, error) {
	password := rand.Text()
	_, address, err := runContainer(postgresImage, "5432/tcp",
		testcontainers.WithEnv(map[string]string{"POSTGRES_PASSWORD": password, "POSTGRES_INITDB_ARGS": "--locale=C --encoding=UTF8"}),
		testcontainers.WithCmd("postgres", "--fsync=off", "--max_connections=300"),
		// The image starts the server twice, the first time only to set it up.
		testcontainers.WithAdditionalWaitStrategy(wait.ForLog("ready to accept connections").WithOccurrence(2)),
	)
	return localdb.Postgres{Address: address, Password: password}.SuperuserURL("postgres"), err
}

func dockerRedis(t testing.TB) (string, error) {
	password := rand.Text()
	container, address, err := runContainer(redisImage, "6379/tcp",
		testcontainers.WithCmd("redis-server", "--save", "", "--requirepass", password),
	)
	testcontainers.CleanupContainer(t, container)
	return localdb.Redis{Address: address, Password: password}.SuperuserURL(), err
}

func runContainer(image, port string, options ...testcontainers.ContainerCustomizer) (container testcontainers.Container, address string, err error) {
	// The library panics when it finds no Docker at all.
	defer func() {
		if reason := recover(); reason != nil {
			err = fmt.Errorf("%v", reason)
		}
	}()
	ctx, cancel := context.WithTimeout(context.Background(), dockerTimeout)
	defer cancel()
	options = append(options, testcontainers.WithExposedPorts(port), testcontainers.WithAdditionalWaitStrategy(wait.ForListeningPort(port)))
	if container, err = testcontainers.Run(ctx, image, options...); err != nil {
		return container, "", err
	}
	address, err = container.PortEndpoint(ctx, port, "")
	return container, address, err
}
