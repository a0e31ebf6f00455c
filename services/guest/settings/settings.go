// Package settings holds what the last Configure call said, and applies its defaults to requests.
package settings

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync/atomic"
	"time"

	"github.com/glovebox/glovebox/services/guest/account"
	"github.com/glovebox/glovebox/services/guest/confine"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	maxPathBytes = 4095
	// standInUID is the default where root is forbidden, if the template has no other.
	standInUID = "1000"
)

// Size is a sandbox's share of its host. A zero field sets no limit.
type Size struct {
	VCPUs        int
	MemoryBytes  uint64
	MaxProcesses int
}

// Settings never change once stored.
type Settings struct {
	SandboxID  string
	Generation uint64
	// Since is when the daemon took on this id and generation. What was asked of the sandbox before may be forgotten.
	Since time.Time
	Env   map[string]string
	// TrustEnv leads tools to the sandbox's authority. Env overrides it.
	TrustEnv   map[string]string
	User       string
	Workdir    string
	Size       Size
	Filesystem confine.Policy
}

// Store holds the current settings, which are empty until the first Set.
type Store struct {
	current atomic.Pointer[Settings]
}

// Load returns the current settings.
func (s *Store) Load() *Settings {
	if current := s.current.Load(); current != nil {
		return current
	}
	return &Settings{}
}

// Set replaces the settings.
func (s *Store) Set(next *Settings) { s.current.Store(next) }

// Account resolves a request's user, which may be empty.
func (s *Settings) Account(user string) (account.Account, error) {
	accounts := account.Load()
	who, err := accounts.Lookup(cmp.Or(user, s.User))
	if err != nil || who.UID != 0 || !s.Filesystem.NoRoot {
		return who, err
	}
	if user == "" {
		for _, standIn := range []string{"", standInUID} {
			if who, err = accounts.Lookup(standIn); err == nil && who.UID != 0 {
				return who, nil
			}
		}
	}
	return account.Account{}, problem.New(problem.PermissionDenied,
		"the sandbox's filesystem policy lets nothing run as root; leave the user out, or give another")
}

// Resolve makes a request's path absolute and clean. An empty one is the default working directory.
func (s *Settings) Resolve(who account.Account, name string) (string, error) {
	if strings.ContainsRune(name, 0) {
		return "", problem.New(problem.InvalidRequest, "a path cannot hold a NUL byte")
	}
	if name = expandHome(who, name); !path.IsAbs(name) {
		name = path.Join(s.workdir(who), name)
	}
	if len(name) > maxPathBytes {
		return "", problem.New(problem.InvalidRequest, "the path has %d bytes, and the most is %d", len(name), maxPathBytes)
	}
	return path.Clean(name), nil
}

// MakeWorkdir makes the default working directory for the default user, since an image may name one that it lacks.
func (s *Settings) MakeWorkdir() error {
	if _, err := os.Stat(s.Workdir); s.Workdir == "" || path.IsAbs(s.Workdir) && !errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	who, err := s.Account("")
	if err != nil {
		return err
	}
	return confine.MakeFolder(s.workdir(who), confine.Owner{UID: who.UID, GID: who.GID})
}

func (s *Settings) workdir(who account.Account) string {
	if s.Workdir != "" {
		return path.Join("/", expandHome(who, s.Workdir))
	}
	// System accounts often name a home that does not exist.
	if info, err := os.Stat(who.Home); err != nil || !info.IsDir() {
		return "/"
	}
	return who.Home
}

func expandHome(who account.Account, name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		return who.Home + name[1:]
	}
	return name
}
