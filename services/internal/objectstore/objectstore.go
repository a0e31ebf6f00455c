// Package objectstore keeps named objects in a folder or in any S3 service.
package objectstore

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// Store is a set of objects, whose names are paths with slashes. An object appears whole or not at all. The error for
// a missing one is fs.ErrNotExist, and every failure of the store itself holds a problem.
type Store interface {
	// Put replaces an object, and returns once it is durable.
	Put(ctx context.Context, name string, contents io.Reader, size int64) error
	Get(ctx context.Context, name string) (io.ReadCloser, error)
	Has(ctx context.Context, name string) (bool, error)
	// Delete succeeds for a missing object.
	Delete(ctx context.Context, name string) error
	// Sign lets a Guest either GET or PUT one object for a while. It does not ask the store.
	Sign(ctx context.Context, method, name string, lifetime time.Duration) (Link, error)
}

// Config says where the store is.
type Config struct {
	// Location is a folder, or s3://bucket with an optional prefix.
	Location string
	// Endpoint is the URL of the S3 service.
	Endpoint, Region     string
	AccessKey, SecretKey string
}

// S3 reports whether the store is an S3 service.
func (c Config) S3() bool { return strings.HasPrefix(c.Location, "s3://") }

// Open checks the settings, and does not yet reach for the store.
func (c Config) Open() (Store, error) {
	switch {
	case c.S3():
		return openS3(c)
	case c.Location == "" || strings.Contains(c.Location, "://"):
		return nil, errors.New("--object-store must be a folder, or s3://bucket/prefix")
	case c.Endpoint != "":
		return nil, errors.New("an S3 endpoint is set, but the object store is a folder; name it as s3://bucket/prefix")
	}
	dir, err := filepath.Abs(c.Location)
	return Folder(dir), err
}

// failure is a fault of the store. The operator reads all of it, and a tenant only its problem.
type failure struct{ cause error }

// failed marks an error as the store's, unless it is nil.
func failed(err error) error {
	if err == nil {
		return nil
	}
	return failure{err}
}

func (f failure) Error() string { return "the object store failed: " + f.cause.Error() }

func (f failure) Unwrap() error {
	if errors.Is(f.cause, syscall.ENOSPC) || errors.Is(f.cause, syscall.EDQUOT) {
		return problem.New(problem.NoCapacity, "the object store is full; delete snapshots or templates, or tell the operator")
	}
	return problem.New(problem.Unavailable, "the object store cannot be reached, or refuses to serve; try again, or tell the operator")
}

// body tells a transfer that broke off from an object that is cut short.
type body struct{ io.ReadCloser }

func (b body) Read(buffer []byte) (int, error) {
	n, err := b.ReadCloser.Read(buffer)
	if err != io.EOF { //nolint:errorlint // A reader's end is never wrapped.
		err = failed(err)
	}
	return n, err
}

func checkName(name string) error {
	if !fs.ValidPath(name) || name == "." {
		return &fs.PathError{Op: "name an object", Path: name, Err: fs.ErrInvalid}
	}
	return nil
}

func missing(name string) error {
	return &fs.PathError{Op: "get the object", Path: name, Err: fs.ErrNotExist}
}
