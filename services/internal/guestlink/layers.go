package guestlink

import (
	"slices"
	"strings"
)

// The routes with which a template is built. They act as root, so a guest with a filesystem policy refuses them.
const (
	// LayerMarkPath, with POST, notes the state of the root filesystem.
	LayerMarkPath = "/layer/mark"
	// LayerChangesPath, with POST, kills every command, undoes the mounts, answers with what changed since the mark as
	// an uncompressed OCI layer, and moves the mark.
	LayerChangesPath = "/layer/changes"
	// LayerRootPath, with POST, kills every command and answers with the whole root filesystem as a layer.
	LayerRootPath = "/layer/root"
	// LayerFilesPath, with PUT, unpacks a tar at "path", which "as" describes. The entries keep their owners unless
	// "owner" names one. Missing folders get that owner too, and the last of them gets "mode", in octal.
	LayerFilesPath = "/layer/files"
	// LayerMountPath, with POST, shows "source" at "path" until the next layer is taken, read-only if "read_only" is set.
	LayerMountPath = "/layer/mount"
)

// Destination says what the path of LayerFilesPath is.
type Destination string

// The kinds of destination.
const (
	// Folder is made if it is missing.
	Folder Destination = "folder"
	// ExistingFolder must be there.
	ExistingFolder Destination = "existing-folder"
	// FolderOrFile is the new name of the tar's only entry, unless it is a folder.
	FolderOrFile Destination = "folder-or-file"
)

// ScratchDir is on the sandbox's disk, and holds what a build step mounts.
const ScratchDir = "/.glovebox-build"

// outsideLayers are the kernel's, the runtime's and the daemon's own.
var outsideLayers = []string{
	"/proc", "/sys", "/dev", "/run", "/.glovebox", "/tmp/.glovebox", "/lost+found", ScratchDir,
	"/etc/hostname", "/etc/hosts", "/etc/machine-id", "/etc/resolv.conf",
}

// InLayers reports whether layers can hold a clean, absolute path.
func InLayers(name string) bool {
	return !slices.ContainsFunc(outsideLayers, func(outside string) bool {
		rest, found := strings.CutPrefix(name, outside)
		return found && (rest == "" || rest[0] == '/')
	})
}
