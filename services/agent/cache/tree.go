package cache

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	confined "github.com/containerd/continuity/fs"
	"github.com/moby/go-archive"
	"github.com/moby/go-archive/chrootarchive"

	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const attributePrefix = "SCHILY.xattr."

// TemplateFault is a problem that a start of the template would meet on any host.
type TemplateFault struct{ Problem *problem.Error }

func (f TemplateFault) Error() string { return f.Problem.Error() }
func (f TemplateFault) Unwrap() error { return f.Problem }

// mountPoints are covered in every sandbox, so whatever else an image has there is of no use.
var mountPoints = []string{"proc", "sys", "dev", "run"}

// withTree unpacks the template below dir for as long as use runs. Only root can enter dir, since the tree holds a
// tenant's setuid programs.
func (t *Templates) withTree(ctx context.Context, digest, dir string, use func(tree string) error) error {
	image, err := t.image(digest)
	if err != nil {
		return err
	}
	release, err := t.claimRoom(ctx, image)
	if err != nil {
		return err
	}
	defer release()
	tree := filepath.Join(dir, "root")
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700), os.Mkdir(tree, 0o755), os.Chmod(tree, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	for _, layer := range image.Layers {
		if err := t.apply(ctx, layer, tree); err != nil {
			return fmt.Errorf("unpack the template %s: %w", digest, err)
		}
	}
	if err := prepare(tree); err != nil {
		return err
	}
	return use(tree)
}

// apply unpacks a layer inside a chroot, so that no link in it can lead out of the tree.
func (t *Templates) apply(ctx context.Context, layer imagestore.Blob, tree string) error {
	reader, writer := io.Pipe()
	rewritten := make(chan error, 1)
	go func() {
		err := t.rewrite(ctx, layer, writer)
		writer.CloseWithError(err)
		rewritten <- err
	}()
	_, err := chrootarchive.ApplyUncompressedLayer(tree, reader, &archive.TarOptions{BestEffortXattrs: true})
	_ = reader.Close() // It never fails.
	if unread := <-rewritten; unread != nil && !errors.Is(unread, io.ErrClosedPipe) {
		return unread
	}
	if err == nil {
		return nil
	}
	if strings.Contains(err.Error(), syscall.ENOSPC.Error()) { // The library's errors come from another process, as text.
		return errors.Join(err, syscall.ENOSPC)
	}
	return TemplateFault{problem.New(problem.RuntimeFailed, "the image's layer %s cannot be unpacked: %.500s", layer.Digest, strings.ReplaceAll(err.Error(), tree, ""))}
}

// rewrite writes a layer as it is safe to unpack. Whiteouts go first, wherever they stood, since they hide only what
// lower layers have. Folders go with them, since one may replace a link that a whiteout would follow.
func (t *Templates) rewrite(ctx context.Context, layer imagestore.Blob, to io.Writer) error {
	buffered := bufio.NewWriterSize(to, 256<<10)
	out := tar.NewWriter(buffered)
	pass := func(from io.Reader, wanted func(*tar.Header) bool) error {
		devices := map[string]bool{}
		for in := tar.NewReader(from); ctx.Err() == nil; {
			header, err := in.Next()
			if errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			if header.Typeflag == tar.TypeXGlobalHeader {
				continue
			}
			// The library would copy a file in AUFS's folder of links once for each link to it.
			if header = harmless(header, devices); !wanted(header) || strings.HasPrefix(header.Name, archive.WhiteoutLinkDir) {
				continue
			}
			if err := out.WriteHeader(header); err != nil {
				return err
			}
			if _, err := io.CopyN(out, in, header.Size); err != nil {
				return err
			}
		}
		return context.Cause(ctx)
	}
	hides := func(header *tar.Header) bool {
		return strings.HasPrefix(path.Base(header.Name), archive.WhiteoutPrefix)
	}

	headers, err := t.Store.Open(layer.Digest)
	if err != nil {
		return err
	}
	defer headers.Close()
	if err := pass(headers, func(header *tar.Header) bool { return hides(header) || header.Typeflag == tar.TypeDir }); err != nil {
		return err
	}
	err = t.Store.Read(layer.Digest, func(blob io.Reader) error {
		return pass(bufio.NewReaderSize(blob, 256<<10), func(header *tar.Header) bool { return !hides(header) })
	})
	if err != nil {
		return err
	}
	return errors.Join(out.Close(), buffered.Flush())
}

// harmless turns a device, and any hard link to one, into a whiteout, and drops the attributes that would mean something
// to the host.
func harmless(header *tar.Header, devices map[string]bool) *tar.Header {
	name := imagestore.EntryPath(header.Name)
	made := &tar.Header{
		Format: tar.FormatPAX, Typeflag: header.Typeflag, Name: name, Linkname: header.Linkname,
		Mode: header.Mode & 0o7777, Uid: header.Uid, Gid: header.Gid, ModTime: header.ModTime, PAXRecords: map[string]string{},
	}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse:
		made.Typeflag, made.Size = tar.TypeReg, header.Size
	case tar.TypeLink:
		made.Linkname = imagestore.EntryPath(header.Linkname)
	}
	if made.Typeflag == tar.TypeChar || made.Typeflag == tar.TypeBlock || made.Typeflag == tar.TypeLink && devices[made.Linkname] {
		devices[name] = true
		return &tar.Header{Typeflag: tar.TypeReg, Name: path.Join(path.Dir(name), archive.WhiteoutPrefix+path.Base(name))}
	}
	delete(devices, name)
	for key, value := range header.PAXRecords {
		attribute, found := strings.CutPrefix(key, attributePrefix)
		if found && (attribute == "security.capability" || strings.HasPrefix(attribute, "user.") || strings.HasPrefix(attribute, "system.posix_acl_")) {
			made.PAXRecords[key] = value
		}
	}
	return made
}

// prepare gives a tree the folders that a sandbox needs, whatever the image has in their places.
func prepare(tree string) error {
	err := os.RemoveAll(filepath.Join(tree, ".glovebox"))
	for name, mode := range map[string]fs.FileMode{"proc": 0o555, "sys": 0o555, "dev": 0o755, "run": 0o755} {
		err = errors.Join(err, makeFolder(filepath.Join(tree, name), mode))
	}
	for name, mode := range map[string]fs.FileMode{"etc": 0o755, "tmp": 0o777 | fs.ModeSticky} {
		if !leadsToFolder(tree, name) {
			err = errors.Join(err, makeFolder(filepath.Join(tree, name), mode))
		}
	}
	return err
}

// leadsToFolder reports whether a path in the tree is, or links to, a folder that the sandbox will see.
func leadsToFolder(tree, name string) bool {
	target, err := confined.RootPath(tree, name)
	if err != nil || target == tree {
		return false
	}
	top, _, _ := strings.Cut(strings.TrimPrefix(target, tree+"/"), "/")
	info, err := os.Lstat(target)
	return err == nil && info.IsDir() && !slices.Contains(mountPoints, top)
}

func makeFolder(path string, mode fs.FileMode) error {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return nil
	}
	if err := errors.Join(os.RemoveAll(path), os.Mkdir(path, 0o700)); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}

// occupyTmp keeps runsc from putting an empty /tmp in memory, outside the disk's limit and its snapshots.
func occupyTmp(tree string) error {
	tmp, err := confined.RootPath(tree, "tmp")
	if err != nil {
		return err
	}
	file, err := os.OpenFile(filepath.Join(tmp, ".glovebox"), os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}
