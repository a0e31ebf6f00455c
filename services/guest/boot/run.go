package boot

import (
	"os"

	"golang.org/x/sys/unix"
)

const (
	maxRunEntries = 256
	maxRunDepth   = 4
)

// restoreRunFolders copies the folders of the image's /run into the tmpfs that hides them. Container engines mount
// nothing there, so servers such as Postgres and sshd count on finding theirs. It does what it can.
func restoreRunFolders() {
	// A view of the root without the mounts on it.
	root, err := unix.OpenTree(unix.AT_FDCWD, "/", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return
	}
	defer unix.Close(root)
	room := maxRunEntries
	copyFolders(root, "run", "/run", maxRunDepth, &room)
}

func copyFolders(parent int, name, target string, depth int, room *int) {
	fd, err := unix.Openat(parent, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return
	}
	folder := os.NewFile(uintptr(fd), name)
	defer folder.Close()
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) == nil && unix.Mkdir(target, 0o700) == nil {
		_, _ = unix.Chown(target, int(stat.Uid), int(stat.Gid)), unix.Chmod(target, stat.Mode&0o7777)
	}
	if depth == 0 || *room <= 0 {
		return
	}
	names, _ := folder.Readdirnames(*room)
	*room -= len(names)
	for _, entry := range names {
		copyFolders(fd, entry, target+"/"+entry, depth-1, room)
	}
}
