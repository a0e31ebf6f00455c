package filetree

import (
	"archive/tar"
	"context"
	"crypto/sha256"
	"io"
	"maps"
	"path"
	"time"
)

// WriteDifference writes the layer that turns the root before into the root after. Of the paths that after lacks, it
// deletes those that deletes picks.
func WriteDifference(ctx context.Context, w io.Writer, before, after *Node, deletes func(name string) bool) error {
	d := differ{out: NewWriter(w, func(*tar.Header) {}), deletes: deletes, changed: map[*stored]bool{}}
	if err := d.compare(ctx, before, after); err != nil {
		return err
	}
	if err := d.write("", before, after); err != nil {
		return err
	}
	return d.out.Close()
}

type differ struct {
	out     *Writer
	deletes func(string) bool
	// changed is by file, so that all the names of one stay together.
	changed map[*stored]bool
	// unwritten is the current entry and the folders above it, as far as nothing has needed them yet.
	unwritten []Entry
}

func (d *differ) compare(ctx context.Context, before, after *Node) error {
	for name, is := range after.children {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		was, same := before.children[name], false
		var err error
		if was == nil {
			was = &Node{}
		} else if same, err = equal(was, is); err != nil {
			return err
		}
		if !same {
			d.changed[is.stored] = true
		}
		if err := d.compare(ctx, was, is); err != nil {
			return err
		}
	}
	return nil
}

func equal(before, after *Node) (bool, error) {
	was, oldContent, err := before.Open()
	if err != nil {
		return false, err
	}
	is, newContent, err := after.Open()
	if err != nil {
		return false, err
	}
	// A runtime may hide the extended attributes of a template's files, which is no reason to lose them.
	if len(is.PAXRecords) > 0 && !maps.Equal(was.PAXRecords, is.PAXRecords) ||
		was.Typeflag != is.Typeflag || was.Mode != is.Mode || was.Uid != is.Uid || was.Gid != is.Gid || was.Size != is.Size ||
		was.Linkname != is.Linkname || was.Devmajor != is.Devmajor || was.Devminor != is.Devminor ||
		was.Typeflag == tar.TypeReg && !was.ModTime.Equal(is.ModTime) {
		return false, nil
	}
	oldSum, err := sumOf(oldContent)
	if err != nil {
		return false, err
	}
	newSum, err := sumOf(newContent)
	return oldSum == newSum, err
}

func sumOf(content io.Reader) (string, error) {
	sum := sha256.New()
	_, err := io.Copy(sum, content)
	return string(sum.Sum(nil)), err
}

func (d *differ) write(dir string, before, after *Node) error {
	for _, name := range before.names() {
		if after.children[name] == nil && d.deletes(path.Join("/", dir, name)) {
			if err := d.flush(); err != nil {
				return err
			}
			whiteout := &tar.Header{Typeflag: tar.TypeReg, Name: path.Join(dir, whiteoutPrefix+name), ModTime: time.Unix(0, 0)}
			if err := d.out.archive.WriteHeader(whiteout); err != nil {
				return err
			}
		}
	}
	for _, name := range after.names() {
		entry := Entry{path.Join(dir, name), after.children[name]}
		d.unwritten = append(d.unwritten, entry)
		var err error
		if d.changed[entry.Node.stored] {
			err = d.flush()
		}
		if was := before.children[name]; err == nil && entry.Node.IsDir() {
			if was == nil {
				was = &Node{}
			}
			err = d.write(entry.Name, was, entry.Node)
		}
		if err != nil {
			return err
		}
		d.unwritten = d.unwritten[:max(len(d.unwritten)-1, 0)]
	}
	return nil
}

func (d *differ) flush() error {
	for _, entry := range d.unwritten {
		if err := d.out.Write(entry); err != nil {
			return err
		}
	}
	d.unwritten = nil
	return nil
}
