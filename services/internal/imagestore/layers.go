package imagestore

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"hash/maphash"
	"io"
	"math"
	"path"
	"strings"

	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	// MaxLayers is the most that an image may have.
	MaxLayers    = 256
	maxPathBytes = 4095
	maxNameBytes = 255
	whiteout     = ".wh."
	aufsLinks    = ".wh..wh.plnk"
	// A host keeps names and attributes in memory while it unpacks. They may take so much for each file of the limit.
	headerBytesPerFile, leastHeaderBytes = 256, 1 << 20
)

// Limits bound what an image may unpack to, over all its layers.
type Limits struct {
	// Bytes bounds the tars, and also the files in them, where a sparse one counts in full.
	Bytes int64
	// Files includes folders and links.
	Files int64
}

// DefaultLimits are those of an operator who sets none.
var DefaultLimits = Limits{Bytes: 16 << 30, Files: 1_000_000}

// Budget is what one image has used of its limits.
type Budget struct {
	Limits
	// RefuseAbsolute is for an archive that is no layer, where a name that begins with a slash is never innocent.
	RefuseAbsolute bool

	layers, files, tarBytes, fileBytes, headerBytes int64
}

// Budget returns a budget of which nothing is used.
func (l Limits) Budget() *Budget { return &Budget{Limits: l} }

// PutLayer stores an uncompressed tar, unless it is malformed, points outside its root or passes the budget. An error
// of the reader is returned as it is.
func (s Store) PutLayer(ctx context.Context, layer io.Reader, budget *Budget) (Blob, error) {
	return s.write(ctx, func(file io.Writer) error {
		buffered := bufio.NewWriterSize(file, 256<<10)
		source := &meteredReader{from: io.TeeReader(layer, buffered), budget: budget}
		last, err := budget.scan(ctx, source)
		if err == nil {
			_, err = io.Copy(io.Discard, source) // The padding is part of the digest.
		}
		if budget.tarBytes > budget.Bytes {
			return budget.tooManyBytes(last)
		}
		if source.failure != nil {
			return source.failure
		}
		if err != nil {
			return err
		}
		return buffered.Flush()
	})
}

// Check refuses stored layers that pass the budget together.
func (s Store) Check(ctx context.Context, budget *Budget, layers ...Blob) error {
	for _, layer := range layers {
		if budget.tarBytes += layer.Size; budget.tarBytes > budget.Bytes {
			return budget.tooManyBytes("")
		}
		file, err := s.Open(layer.Digest)
		if err != nil {
			return err
		}
		_, err = budget.scan(ctx, file)
		_ = file.Close() // It was only read.
		if err != nil {
			return err
		}
	}
	return nil
}

type meteredReader struct {
	from   io.Reader
	budget *Budget
	// failure is no fault of the tar's form.
	failure error
}

func (r *meteredReader) Read(buffer []byte) (int, error) {
	n, err := r.from.Read(buffer)
	if r.budget.tarBytes += int64(n); r.budget.tarBytes > r.budget.Bytes {
		n, err = 0, r.budget.tooManyBytes("")
	}
	if err != nil && err != io.EOF { //nolint:errorlint // A reader's end is never wrapped.
		r.failure = err
	}
	return n, err
}

// scan returns the last entry that it met.
func (b *Budget) scan(ctx context.Context, layer io.Reader) (last string, err error) {
	if b.layers++; b.layers > MaxLayers {
		return "", tooLarge("the image has more than %d layers; merge some of its steps", MaxLayers)
	}
	seen := paths{seed: maphash.MakeSeed(), leadsOut: map[uint64]bool{}}
	entries := tar.NewReader(layer)
	for ctx.Err() == nil {
		header, err := entries.Next()
		switch {
		case errors.Is(err, io.EOF):
			return last, nil
		case err != nil && last == "":
			return last, problem.New(problem.InvalidRequest, "the archive is not a tar (%s); make it again", err)
		case err != nil:
			return last, problem.New(problem.InvalidRequest, "the archive is damaged or cut short at the entry %.200q (%s); make it again", last, err)
		case header.Typeflag == tar.TypeXGlobalHeader:
			continue
		}
		last = header.Name
		if err := b.admit(header, seen); err != nil {
			return last, err
		}
	}
	return last, context.Cause(ctx)
}

func (b *Budget) admit(header *tar.Header, seen paths) error {
	if b.RefuseAbsolute && (path.IsAbs(header.Name) || header.Typeflag == tar.TypeLink && path.IsAbs(header.Linkname)) {
		return refuseEntry(header, "points outside the archive's root")
	}
	if err := checkEntry(header); err != nil {
		return err
	}
	added, err := seen.add(header)
	if err != nil {
		return err
	}
	if b.files += added; b.files > b.Files {
		return tooLarge("the entry %.200q passes the limit of %d files; remove what the template does not need", header.Name, b.Files)
	}
	b.headerBytes += int64(len(header.Name) + len(header.Linkname))
	for key, value := range header.PAXRecords {
		if strings.HasPrefix(key, "SCHILY.xattr.") {
			b.headerBytes += int64(len(key) + len(value))
		}
	}
	if limit := max(b.Files*headerBytesPerFile, leastHeaderBytes); b.headerBytes > limit {
		return tooLarge("the entry %.200q passes the limit of %d MiB on all names and attributes; remove what the template does not need", header.Name, limit>>20)
	}
	if header.Size > b.Bytes-b.fileBytes {
		return b.tooManyBytes(header.Name)
	}
	b.fileBytes += max(header.Size, 0)
	return nil
}

func (b *Budget) tooManyBytes(entry string) error {
	if entry == "" {
		return tooLarge("the archive unpacks past the limit of %d MiB; remove what the template does not need", b.Bytes>>20)
	}
	return tooLarge("the entry %.200q unpacks past the limit of %d MiB; remove what the template does not need", entry, b.Bytes>>20)
}

// EntryPath returns where an entry lies below its archive's root. Some builders of images begin names with a slash.
func EntryPath(name string) string { return path.Clean(strings.TrimLeft(name, "/")) }

// Escapes reports whether a clean, relative path leaves its root.
func Escapes(clean string) bool { return clean == ".." || strings.HasPrefix(clean, "../") }

func checkEntry(header *tar.Header) error {
	name := EntryPath(header.Name)
	hidden, hides := strings.CutPrefix(path.Base(name), whiteout)
	switch {
	case Escapes(name), hides && (hidden == "" || hidden == "." || hidden == ".."):
		return refuseEntry(header, "points outside the archive's root")
	case header.Typeflag == tar.TypeLink && Escapes(EntryPath(header.Linkname)):
		return refuseEntry(header, "is a hard link to a file outside the archive's root")
	case header.Typeflag == tar.TypeLink && strings.HasPrefix(EntryPath(header.Linkname), aufsLinks):
		return refuseEntry(header, "is a hard link in the form of AUFS, which is not supported")
	case name == "." && header.Typeflag != tar.TypeDir:
		return refuseEntry(header, "would replace the archive's root")
	case len(name) > maxPathBytes || len(header.Linkname) > maxPathBytes:
		return refuseEntry(header, "has a path or a target of more than 4095 bytes")
	case min(header.Uid, header.Gid) < 0 || max(header.Uid, header.Gid) >= math.MaxUint32:
		return refuseEntry(header, "has an owner that Linux cannot hold")
	}
	for part := range strings.SplitSeq(name, "/") {
		if len(strings.TrimPrefix(part, whiteout)) > maxNameBytes {
			return refuseEntry(header, "has a name of more than 255 bytes")
		}
	}
	switch header.Typeflag {
	case tar.TypeReg, tar.TypeGNUSparse, tar.TypeDir, tar.TypeLink, tar.TypeSymlink, tar.TypeChar, tar.TypeBlock, tar.TypeFifo:
		return nil
	}
	return refuseEntry(header, "is of an unknown type")
}

// paths are those of one layer. Only their hashes are kept, since a million long ones would not fit in memory.
type paths struct {
	seed maphash.Seed
	// leadsOut is true for a symbolic link that is absolute or climbs above the root.
	leadsOut map[uint64]bool
}

// add notes an entry, and returns how many files it makes, the folders that it implies included.
func (p paths) add(header *tar.Header) (files int64, err error) {
	name := EntryPath(header.Name)
	if header.Typeflag == tar.TypeLink {
		if _, _, through := p.walk(EntryPath(header.Linkname)); through {
			return 0, refuseEntry(header, "is a hard link through a link that points outside the archive's root")
		}
	}
	key, implied, through := p.walk(name)
	if through {
		return 0, refuseEntry(header, "lies behind a link that points outside the archive's root")
	}
	p.leadsOut[key] = header.Typeflag == tar.TypeSymlink &&
		(path.IsAbs(header.Linkname) || Escapes(path.Join(path.Dir(name), header.Linkname)))
	return implied + 1, nil
}

// walk notes the folders above a path.
func (p paths) walk(name string) (key uint64, implied int64, through bool) {
	var hash maphash.Hash
	hash.SetSeed(p.seed)
	for {
		part, rest, deeper := strings.Cut(name, "/")
		_, _ = hash.WriteString(part)
		_ = hash.WriteByte('/')
		if key, name = hash.Sum64(), rest; !deeper {
			return key, implied, false
		}
		leadsOut, known := p.leadsOut[key]
		if leadsOut {
			return 0, 0, true
		}
		if !known {
			p.leadsOut[key] = false
			implied++
		}
	}
}

func refuseEntry(header *tar.Header, fault string) error {
	return problem.New(problem.InvalidRequest, "the entry %.200q %s; make the archive without it", header.Name, fault)
}

func tooLarge(format string, args ...any) error {
	return problem.New(problem.TooLarge, format, args...)
}
