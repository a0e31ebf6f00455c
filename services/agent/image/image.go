// Package image stores saved machines. An image is a folder of files that never change, with a manifest.
//
// Whatever needs an image holds hard links to its files. So relatives share one copy in the page cache, deleting one
// holder cannot break another, and the filesystem frees the data when the last is gone.
package image

import (
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/glovebox/glovebox/services/agent/versioned"
	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// FormatVersion is the version of the manifest and of the files that it lists.
const FormatVersion = 1

const (
	manifestFile = "manifest.json"
	// MemoryPrefix begins the names of the files that hold the memory.
	MemoryPrefix = "memory"
	// RootFile is a link to the read-only root filesystem that saved memory refers to, of which no two hosts make the
	// same bytes. It is the template's data, so the manifest does not list it.
	RootFile = "root.erofs"
)

func onlyForMemory(name string) bool {
	return strings.HasPrefix(name, MemoryPrefix) || name == RootFile
}

// Shape is what a machine is made of, and cannot change once it has booted.
type Shape struct {
	Runtime   string `json:"runtime"`
	Template  string `json:"template"`
	VCPUs     int    `json:"vcpus"`
	MemoryMiB int64  `json:"memory_mib"`
	DiskMiB   int64  `json:"disk_mib"`
}

// Manifest describes an image.
type Manifest struct {
	Version int   `json:"version"`
	Shape   Shape `json:"shape"`
	// Build names the runtime build that wrote the memory. It is empty in an image of the disk alone.
	Build string `json:"build,omitempty"`
	// Platform is what else the memory depends on, such as the accelerator.
	Platform string `json:"platform,omitempty"`
	// Generation is the sandbox's when it was saved.
	Generation    uint64 `json:"generation"`
	StoppedMicros int64  `json:"stopped_micros"`
	// Files is empty until the image is sealed. Only a sealed image is known to survive a crash of the host.
	Files map[string]File `json:"files,omitempty"`
}

// Image is a stored machine.
type Image struct {
	Dir string
	Manifest
}

// Path returns the path of one of the image's files.
func (i *Image) Path(name string) string { return filepath.Join(i.Dir, name) }

// HasMemory reports whether processes were saved as well as the disk.
func (i *Image) HasMemory() bool { return i.Build != "" }

// HasDisk reports whether the image can start without its memory.
func (i *Image) HasDisk() bool {
	names, _ := i.names() // A sealed image also lists those that it has lost.
	return slices.ContainsFunc(slices.AppendSeq(names, maps.Keys(i.Files)), func(name string) bool { return !onlyForMemory(name) })
}

// Sealed reports whether the image is durable and has checksums.
func (i *Image) Sealed() bool { return len(i.Files) > 0 }

// DataBytes returns the size of a sealed image without its holes.
func (i *Image) DataBytes() (total int64) {
	for _, file := range i.Files {
		total += file.DataBytes
	}
	return total
}

// Open reads the image in dir. It returns fs.ErrNotExist if there is no such folder.
func Open(dir string) (*Image, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	image := &Image{Dir: dir}
	encoded, err := os.ReadFile(image.Path(manifestFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := decode(encoded, &image.Manifest, errBadManifest); err != nil {
		return nil, err
	}
	return image, nil
}

var errBadManifest = problem.New(problem.SnapshotDamaged, "the saved state's manifest is missing or cannot be read")

// decode reads a manifest or an index.
func decode(encoded []byte, into any, ifDamaged error) error {
	err := versioned.Decode(encoded, FormatVersion, into)
	if newer, ok := errors.AsType[versioned.NewerError](err); ok {
		return problem.New(problem.SnapshotIncompatible,
			"the saved state has format %d, and this host reads up to %d; upgrade the host", newer.Version, FormatVersion)
	} else if err != nil {
		return ifDamaged
	}
	return nil
}

// Describe writes the manifest, after which Open can read the image.
func (i *Image) Describe() error { return i.writeManifest(durable.ReplaceFile) }

func (i *Image) writeManifest(write func(string, []byte) error) error {
	i.Version = FormatVersion
	encoded, err := json.Marshal(i.Manifest)
	if err != nil {
		return err
	}
	return write(i.Path(manifestFile), encoded)
}

var errDiskInMemory = problem.New(problem.SnapshotIncompatible,
	`the state was saved for a transaction, and has its disk only inside its memory; leave out "memory": false`)

// Link makes another holder of the image in dir, which must not exist. With diskOnly it leaves the memory out.
// The copy is not durable until it is sealed.
func (i *Image) Link(dir string, diskOnly bool) (*Image, error) {
	names, err := i.names()
	if err != nil {
		return nil, err
	}
	needed := func(name string) bool { return !diskOnly || !onlyForMemory(name) }
	if diskOnly && !i.HasDisk() {
		return nil, errDiskInMemory
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	linked := &Image{Dir: dir, Manifest: i.Manifest}
	linked.Files = map[string]File{}
	if diskOnly {
		linked.Build, linked.Platform = "", ""
	}
	for name, file := range i.Files {
		if needed(name) {
			linked.Files[name] = file
		}
	}
	for _, name := range names {
		if needed(name) {
			err = errors.Join(err, os.Link(i.Path(name), linked.Path(name)))
		}
	}
	if err = errors.Join(err, linked.Describe()); err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return linked, nil
}

// names lists the files that are there, besides the manifest.
func (i *Image) names() ([]string, error) {
	entries, err := os.ReadDir(i.Dir)
	var names []string
	for _, entry := range entries {
		if entry.Name() != manifestFile && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, err
}
