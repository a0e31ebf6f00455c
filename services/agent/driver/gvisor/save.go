package gvisor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/glovebox/glovebox/services/agent/driver"
	"github.com/glovebox/glovebox/services/agent/image"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	// diskFile is the overlay's upper layer as a plain tar, which any later gVisor can read.
	diskFile = "disk.tar"
	// checkpointPrefix goes before the names of the checkpoint's files, which hold the disk a second time.
	checkpointPrefix = image.MemoryPrefix + "-"
)

// Save implements driver.Driver. The machine runs again as soon as gVisor has written it.
func (d *Driver) Save(ctx context.Context, machine driver.Machine, dir string, options driver.SaveOptions, stopping func() error) (driver.Saved, error) {
	if err := stopping(); err != nil {
		return driver.Saved{}, err
	}
	if options.Disk {
		if err := d.saveDisk(ctx, machine, filepath.Join(dir, diskFile)); err != nil {
			return driver.Saved{}, err
		}
	}
	if options.Memory {
		return driver.Saved{}, d.checkpoint(ctx, machine, dir)
	}
	return driver.Saved{}, nil
}

// Continue implements driver.Driver.
func (*Driver) Continue(context.Context, driver.Machine) error { return nil }

func (d *Driver) checkpoint(ctx context.Context, machine driver.Machine, dir string) error {
	output, err := d.runsc(ctx, machine, "checkpoint", "--leave-running", "--compression=none", "--image-path", dir).CombinedOutput()
	if bytes.Contains(output, []byte(syscall.ENOSPC.Error())) {
		err = syscall.ENOSPC
	}
	if err != nil {
		return fmt.Errorf("runsc checkpoint: %w: %.2000s", err, output)
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if name := entry.Name(); name != diskFile {
			err = errors.Join(err, os.Rename(filepath.Join(dir, name), filepath.Join(dir, checkpointPrefix+name)))
		}
	}
	return errors.Join(err, os.Link(filepath.Join(machine.Dir, image.RootFile), filepath.Join(dir, image.RootFile)))
}

// linkCheckpoint lays out an image's checkpoint in dir under runsc's own names.
func linkCheckpoint(from *image.Image, dir string) error {
	entries, err := os.ReadDir(from.Dir)
	err = errors.Join(err, os.Mkdir(dir, 0o700))
	for _, entry := range entries {
		if name, found := strings.CutPrefix(entry.Name(), checkpointPrefix); found {
			err = errors.Join(err, os.Link(from.Path(entry.Name()), filepath.Join(dir, name)))
		}
	}
	return err
}

// saveDisk takes the tar through a pipe, since a sparse file of any length would otherwise fill the host's disk.
func (d *Driver) saveDisk(ctx context.Context, machine driver.Machine, path string) error {
	reader, writer, err := os.Pipe()
	if err != nil {
		return err
	}
	defer reader.Close()
	var output bytes.Buffer
	command := d.runsc(ctx, machine, "tar", "rootfs-upper", "--file", "/proc/self/fd/3")
	command.ExtraFiles, command.Stdout, command.Stderr = []*os.File{writer}, &output, &output
	if err := errors.Join(command.Start(), writer.Close()); err != nil {
		return err
	}
	defer context.AfterFunc(ctx, func() { _ = reader.Close() })()
	limit := (2*machine.DiskMiB + 1024) << 20
	written, copyErr := copySparse(path, io.LimitReader(reader, limit))
	_ = reader.Close()
	waitErr := command.Wait()
	switch {
	case copyErr != nil:
		return copyErr
	case written == limit:
		return problem.New(problem.SandboxLimit,
			"the sandbox's files are longer than %d MiB with their holes counted; shorten or remove the sparse ones", limit>>20)
	case waitErr != nil:
		return fmt.Errorf("runsc tar: %w: %.2000s", waitErr, output.String())
	}
	return nil
}

// copySparse writes from to a new file, with holes for the long runs of zeros.
func copySparse(path string, from io.Reader) (int64, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	buffer := make([]byte, 256<<10)
	for size := int64(0); ; {
		read, err := io.ReadFull(from, buffer)
		if bytes.Count(buffer[:read], []byte{0}) < read {
			if _, err := file.WriteAt(buffer[:read], size); err != nil {
				return 0, err
			}
		}
		size += int64(read)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return size, file.Truncate(size)
		} else if err != nil {
			return 0, err
		}
	}
}
