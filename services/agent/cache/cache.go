// Package cache keeps what a host derives and shares between sandboxes: pinned runtime builds, and the root
// filesystems made from templates. An entry appears whole or not at all, and never changes.
package cache

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
	"golang.org/x/sys/unix"
)

const fillTimeout = 15 * time.Minute

var (
	filling   singleflight.Group
	abandoned sync.WaitGroup
)

// Fill makes sure that path exists. If it does not, one caller's produce writes a file or folder at the temporary
// path that it is given, and the others wait. The work goes on if they give up.
func Fill(ctx context.Context, path string, produce func(ctx context.Context, temporary string) error) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	result := filling.DoChan(path, func() (any, error) {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), fillTimeout)
		defer cancel()
		return nil, fill(ctx, path, produce)
	})
	select {
	case <-ctx.Done():
		abandoned.Go(func() { <-result })
		return context.Cause(ctx)
	case done := <-result:
		return done.Err
	}
}

// AwaitAbandoned waits for the work that callers of Fill have given up on, so that its folder can be removed.
func AwaitAbandoned() { abandoned.Wait() }

// PartialSuffix marks what is being made or removed. A new agent removes all such.
const PartialSuffix = ".partial"

func fill(ctx context.Context, path string, produce func(ctx context.Context, temporary string) error) error {
	temporary := path + PartialSuffix
	if err := errors.Join(os.RemoveAll(temporary), os.MkdirAll(filepath.Dir(path), 0o700)); err != nil {
		return err
	}
	defer os.RemoveAll(temporary)
	if err := produce(ctx, temporary); err != nil {
		return err
	}
	// Snapshots depend on entries, so an entry is on the disk before it has its name.
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := unix.Syncfs(int(dir.Fd())); err != nil {
		return err
	}
	return errors.Join(os.Rename(temporary, path), dir.Sync())
}

// keep removes the entries of dir that are not wanted.
func keep(dir string, wanted func(name string) bool) error {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		if !wanted(entry.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, entry.Name())))
		}
	}
	return err
}
