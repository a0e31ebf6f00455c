package daemon

import (
	"cmp"
	"io/fs"
	"math"
	"path"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

// metadataPrefix begins the names of the extended attributes that hold a file's metadata.
const metadataPrefix = "user.e2b."

// fileOptions are elevated since E2B's daemon acts as root, and only gives what it makes to the user.
var fileOptions = &guestv1.FileOptions{Elevated: true, AttributePrefix: metadataPrefix, ResolveLinks: true}

// fromHome makes a relative path start at the user's home. An empty one still means the working directory.
func fromHome(name string) string {
	if name == "" || name == "~" || path.IsAbs(name) || strings.HasPrefix(name, "~/") {
		return name
	}
	return "~/" + name
}

func (q request) file(name string) ops.FileRef {
	return ops.FileRef{SandboxID: q.SandboxID, Path: fromHome(name), User: q.user, Options: fileOptions}
}

type entry struct {
	Name          string            `json:"name"`
	Type          string            `json:"type,omitempty"`
	Path          string            `json:"path"`
	Size          int64             `json:"size,string"`
	Mode          uint32            `json:"mode"`
	Permissions   string            `json:"permissions"`
	Owner         string            `json:"owner"`
	Group         string            `json:"group"`
	ModifiedTime  time.Time         `json:"modifiedTime"`
	SymlinkTarget string            `json:"symlinkTarget,omitempty"`
	IsSymlink     bool              `json:"isSymlink,omitempty"`
	Metadata      map[string]string `json:"metadata,omitempty"`
}

var (
	typeNames = map[guestv1.FileInfo_Type]string{
		guestv1.FileInfo_TYPE_FILE:      "FILE_TYPE_FILE",
		guestv1.FileInfo_TYPE_DIRECTORY: "FILE_TYPE_DIRECTORY",
		guestv1.FileInfo_TYPE_SYMLINK:   "FILE_TYPE_SYMLINK",
	}
	typeBits = map[guestv1.FileInfo_Type]fs.FileMode{
		guestv1.FileInfo_TYPE_DIRECTORY: fs.ModeDir,
		guestv1.FileInfo_TYPE_SYMLINK:   fs.ModeSymlink,
		guestv1.FileInfo_TYPE_OTHER:     fs.ModeIrregular,
	}
)

// entryOf gives a link the type, mode and absolute path of what it leads to, if anything. It returns nil for nil.
func entryOf(file *guestv1.FileInfo) *entry {
	if file == nil {
		return nil
	}
	mode := fs.FileMode(file.Mode).Perm()
	shown := &entry{
		Name: path.Base(string(file.Path)), Type: typeNames[file.Type], Path: string(file.Path),
		Size: int64(min(file.SizeBytes, math.MaxInt64)), Mode: uint32(mode), Permissions: (mode | typeBits[file.Type]).String(),
		Owner: file.Owner, Group: file.Group, ModifiedTime: time.Unix(0, 0).UTC(),
		SymlinkTarget: string(file.SymlinkTarget), IsSymlink: file.Type == guestv1.FileInfo_TYPE_SYMLINK,
	}
	if file.ModifiedAt.IsValid() {
		shown.ModifiedTime = file.ModifiedAt.AsTime()
	}
	if target := file.Resolved; target != nil {
		shown.Type = cmp.Or(typeNames[target.Type], shown.Type)
		shown.Mode, shown.SymlinkTarget = uint32(fs.FileMode(target.Mode).Perm()), string(target.Path)
	}
	for name, value := range file.Attributes {
		if shown.Metadata == nil {
			shown.Metadata = map[string]string{}
		}
		shown.Metadata[strings.TrimPrefix(name, metadataPrefix)] = value
	}
	return shown
}
