package layer

import (
	"net/http"
	"os"
	"path"
	"slices"

	"golang.org/x/sys/unix"
)

// mounts are what the running step has mounted.
type mounts struct {
	targets []string
	// stubs were made only to be mounted on, outermost first.
	stubs []string
}

func (s *Service) mount(_ http.ResponseWriter, r *http.Request) error {
	query := r.URL.Query()
	target, err := resolve(query.Get("path"))
	if err != nil {
		return err
	}
	return aboutFile(target, s.mounts.add(query.Get("source"), target, query.Has("read_only")))
}

func (m *mounts) add(source, target string, readOnly bool) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if err := m.makeStub(target, info.IsDir()); err != nil {
		return err
	}
	if err := unix.Mount(source, target, "", unix.MS_BIND, ""); err != nil {
		return err
	}
	m.targets = append(m.targets, target)
	if readOnly {
		return unix.Mount("", target, "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_RDONLY, "")
	}
	return nil
}

func (m *mounts) makeStub(name string, isDir bool) error {
	if _, err := os.Lstat(name); err == nil {
		return nil
	}
	err := m.makeStub(path.Dir(name), true)
	if err == nil && isDir {
		err = os.Mkdir(name, newDirMode)
	} else if err == nil {
		err = os.WriteFile(name, nil, 0o644)
	}
	if err == nil {
		m.stubs = append(m.stubs, name)
	}
	return err
}

// undo leaves a stub that the step has put something into.
func (m *mounts) undo() error {
	defer func() { *m = mounts{} }()
	for _, target := range slices.Backward(m.targets) {
		if err := unix.Unmount(target, unix.MNT_DETACH); err != nil {
			return aboutFile(target, err)
		}
	}
	for _, stub := range slices.Backward(m.stubs) {
		_ = os.Remove(stub)
	}
	return nil
}
