package glovebox

import (
	"archive/tar"
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

const archiveBlockBytes = 256 << 10

// Archive returns a local directory's contents as a tar, which must be closed. Symbolic links are kept as links, and
// sockets, pipes and devices are left out. So is whatever keep, unless it is nil, refuses by its slash-separated name.
func Archive(dir string, keep func(name string, isDir bool) bool) io.ReadCloser {
	archive, sink := io.Pipe()
	go func() { sink.CloseWithError(pack(sink, dir, keep)) }()
	return archive
}

func pack(sink io.Writer, dir string, keep func(name string, isDir bool) bool) error {
	root, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(sink, archiveBlockBytes)
	archive := tar.NewWriter(buffered)
	err = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && path == root && !entry.IsDir() {
			err = fmt.Errorf("%s is not a directory", dir)
		}
		if err != nil || path == root {
			return err
		}
		name, _ := filepath.Rel(root, path) // The walk has joined the two.
		name = filepath.ToSlash(name)
		switch {
		case keep == nil || keep(name, entry.IsDir()):
			return packEntry(archive, path, name, entry)
		case entry.IsDir():
			return fs.SkipDir
		default:
			return nil
		}
	})
	if err == nil {
		err = archive.Close()
	}
	if err != nil {
		return err
	}
	return buffered.Flush()
}

func packEntry(archive *tar.Writer, path, name string, entry fs.DirEntry) error {
	info, err := entry.Info()
	if err != nil {
		return err
	}
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}
	if runtime.GOOS == "windows" {
		header.Mode &^= 0o022 // Windows shows everything as writable by all.
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag, header.Name = tar.TypeDir, name+"/"
		return archive.WriteHeader(header)
	case fs.ModeSymlink:
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		header.Typeflag, header.Linkname = tar.TypeSymlink, filepath.ToSlash(target)
		return archive.WriteHeader(header)
	case 0:
		header.Typeflag, header.Size = tar.TypeReg, info.Size()
		return packFile(archive, path, header)
	default:
		return nil
	}
}

func packFile(archive *tar.Writer, path string, header *tar.Header) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	copied, err := io.Copy(archive, io.LimitReader(file, header.Size))
	if err == nil && copied < header.Size {
		return fmt.Errorf("%s: %w", path, ErrFileChanged)
	}
	return err
}
