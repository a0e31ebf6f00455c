package layer

import (
	"archive/tar"
	"bufio"
	"bytes"
	"io"
	"iter"
	"os"
	"path"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/changes"
	"github.com/glovebox/glovebox/services/guest/etc"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const (
	whiteoutPrefix  = ".wh."
	attributePrefix = "SCHILY.xattr."
	certificateDir  = "/etc/ssl/certs"
	blockBytes      = 256 << 10
	// maxBundleBytes is more than any bundle of certificates has.
	maxBundleBytes = 16 << 20
)

var entryTypes = map[uint32]byte{
	unix.S_IFREG: tar.TypeReg, unix.S_IFDIR: tar.TypeDir, unix.S_IFLNK: tar.TypeSymlink,
	unix.S_IFIFO: tar.TypeFifo, unix.S_IFCHR: tar.TypeChar, unix.S_IFBLK: tar.TypeBlock,
}

// checkNames refuses, while an error can still be sent, what a layer has no way to say.
func checkNames(changed iter.Seq[changes.Change]) error {
	for change := range changed {
		switch {
		case strings.HasPrefix(path.Base(change.Path), whiteoutPrefix):
			return problem.New(problem.InvalidRequest,
				"an image cannot hold %.500q, since a name that begins with %s marks a deletion; rename or remove it", change.Path, whiteoutPrefix)
		case len(change.Path) >= unix.PathMax:
			return problem.New(problem.InvalidRequest, "the path that begins with %.200q is too long for an image", change.Path)
		}
	}
	return nil
}

type inode struct{ device, number uint64 }

type packer struct {
	archive *tar.Writer
	root    string
	block   []byte
	// dir is the last directory written. Changes come in the order of a walk, so none is left and then entered again.
	dir    string
	linked map[inode]string // The first name of each file that has several.
}

// pack writes the changes below root as a layer, with the directories that lead to them.
func pack(w io.Writer, root string, changed iter.Seq[changes.Change]) error {
	buffered := bufio.NewWriterSize(w, blockBytes)
	p := packer{
		archive: tar.NewWriter(buffered), root: root,
		block: make([]byte, blockBytes), dir: "/", linked: map[inode]string{},
	}
	for change := range changed {
		if change.Implied {
			continue
		}
		err := p.enter(path.Dir(change.Path))
		if err == nil && change.Kind == guestv1.FileChange_KIND_DELETED {
			err = p.whiteout(change.Path)
		} else if err == nil {
			err = p.entry(change.Path)
		}
		if err != nil {
			return err
		}
	}
	if err := p.archive.Close(); err != nil {
		return err
	}
	return buffered.Flush()
}

func (p *packer) enter(dir string) error {
	if dir == "/" || strings.HasPrefix(p.dir+"/", dir+"/") {
		return nil
	}
	if err := p.enter(path.Dir(dir)); err != nil {
		return err
	}
	return p.entry(dir)
}

func (p *packer) whiteout(name string) error {
	dir, base := path.Split(name)
	return p.archive.WriteHeader(&tar.Header{Typeflag: tar.TypeReg, Name: dir[1:] + whiteoutPrefix + base, ModTime: time.Unix(0, 0)})
}

func (p *packer) entry(name string) error {
	file := path.Join(p.root, name)
	var stat unix.Stat_t
	if err := unix.Lstat(file, &stat); err != nil {
		return err
	}
	kind, storable := entryTypes[stat.Mode&unix.S_IFMT]
	if !storable {
		return p.whiteout(name) // A socket, which may have taken the place of something else.
	}
	header := &tar.Header{
		Typeflag: kind, Name: name[1:], Mode: int64(stat.Mode &^ unix.S_IFMT), Uid: int(stat.Uid), Gid: int(stat.Gid),
		ModTime: time.Unix(stat.Mtim.Sec, 0), PAXRecords: map[string]string{},
	}
	attributes, err := changes.ExtendedAttributes(file)
	if err != nil {
		return err
	}
	for key, value := range attributes {
		header.PAXRecords[attributePrefix+key] = value
	}
	switch kind {
	case tar.TypeDir:
		header.Name, p.dir = header.Name+"/", name
	case tar.TypeSymlink:
		if header.Linkname, err = os.Readlink(file); err != nil {
			return err
		}
		// Tools link to each certificate there by a hash of its name.
		if path.Dir(name) == certificateDir && etc.Owned(path.Join(certificateDir, header.Linkname)) {
			return nil
		}
	case tar.TypeChar, tar.TypeBlock:
		header.Devmajor, header.Devminor = int64(unix.Major(stat.Rdev)), int64(unix.Minor(stat.Rdev))
	case tar.TypeReg:
		return p.regular(name, header, &stat)
	}
	return p.archive.WriteHeader(header)
}

func (p *packer) regular(name string, header *tar.Header, stat *unix.Stat_t) error {
	if id := (inode{stat.Dev, stat.Ino}); stat.Nlink > 1 {
		if first, seen := p.linked[id]; seen {
			header.Typeflag, header.Linkname = tar.TypeLink, first
			return p.archive.WriteHeader(header)
		}
		p.linked[id] = header.Name
	}
	file, err := os.Open(path.Join(p.root, name))
	if err != nil {
		return err
	}
	defer file.Close()
	header.Size = stat.Size
	content := io.LimitReader(file, stat.Size)
	if etc.IsBundle(name) && stat.Size <= maxBundleBytes {
		shared, err := io.ReadAll(content)
		if err != nil {
			return err
		}
		own := etc.WithoutCA(shared)
		if len(own) == 0 && len(shared) > 0 {
			return nil
		}
		header.Size, content = int64(len(own)), bytes.NewReader(own)
	}
	if err := p.archive.WriteHeader(header); err != nil {
		return err
	}
	_, err = io.CopyBuffer(p.archive, content, p.block)
	return err
}
