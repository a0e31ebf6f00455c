package files

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/guest/account"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/guestv1"
)

const watchedEvents = unix.IN_CREATE | unix.IN_MODIFY | unix.IN_ATTRIB | unix.IN_DELETE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO |
	unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_ONLYDIR | unix.IN_EXCL_UNLINK

var remoteFilesystems = []uint32{unix.NFS_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.FUSE_SUPER_MAGIC}

// watcher follows a directory, or a file through its directory, so that the watch outlasts the file's replacement.
type watcher struct {
	target
	request    *guestv1.WatchRequest
	recursive  bool
	singleFile bool
	deliver    func(*guestv1.WatchResponse) error
	// lastDraft is the draft that was last renamed, and lastCookie pairs that with the news of its new name.
	lastDraft  string
	lastCookie uint32

	inotify int
	top     int32
	dirs    map[int32]string
}

// Watch implements FileService. The stream ends when the watched directory is removed or moved.
func (s *Service) Watch(ctx context.Context, request *guestv1.WatchRequest, stream *connect.ServerStream[guestv1.WatchResponse]) error {
	at, err := s.target(request.GetUser(), request.GetPath(), request.GetOptions())
	if err != nil {
		return err
	}
	return at.explain(watch(ctx, at, request, stream.Send))
}

func watch(ctx context.Context, at target, request *guestv1.WatchRequest, deliver func(*guestv1.WatchResponse) error) error {
	inotify, err := unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC)
	if err != nil {
		return err
	}
	events := os.NewFile(uintptr(inotify), "inotify")
	defer events.Close()
	defer context.AfterFunc(ctx, func() { _ = events.SetReadDeadline(time.Now()) })()

	w := &watcher{target: at, request: request, recursive: request.GetRecursive(), deliver: deliver, inotify: inotify, dirs: map[int32]string{}}
	if err := at.who.Do(w.begin); err != nil {
		return err
	}
	pending := startBacklog(events)
	if err := w.send(guestv1.WatchResponse_KIND_READY, at.path); err != nil {
		return err
	}
	for {
		batch, err := pending.take()
		if err != nil {
			return cmp.Or(ctx.Err(), err)
		}
		if err := w.handleAll(batch); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func (w *watcher) send(kind guestv1.WatchResponse_Kind, name string) error {
	return w.deliver(&guestv1.WatchResponse{Kind: kind, Path: []byte(name)})
}

// addDescription needs the account's permissions. A file that has gone again gets none.
func (w *watcher) addDescription(change *guestv1.WatchResponse) {
	if w.request.GetDescribe() {
		change.File, _ = w.describe(string(change.Path), account.Load())
	}
}

func (w *watcher) begin() error {
	info, err := os.Stat(w.path)
	if err != nil {
		return err
	}
	if w.request.GetDirectoryOnly() && !info.IsDir() {
		return problem.New(problem.InvalidRequest, "%q is not a directory; watch the one that holds it", w.path)
	}
	var filesystem unix.Statfs_t
	if w.request.GetLocalOnly() && unix.Statfs(w.path, &filesystem) == nil && slices.Contains(remoteFilesystems, uint32(filesystem.Type)) {
		return problem.New(problem.InvalidRequest,
			"%q is on a network mount, where changes can go unseen; allow network mounts to watch it all the same", w.path)
	}
	dir := w.path
	if !info.IsDir() {
		dir, w.singleFile, w.recursive = path.Dir(w.path), true, false
	}
	if w.top, err = w.add(dir, 0); err != nil || !w.recursive {
		return err
	}
	return w.descend(dir, false)
}

func (w *watcher) add(dir string, flags uint32) (int32, error) {
	id, err := unix.InotifyAddWatch(w.inotify, dir, watchedEvents|flags)
	if errors.Is(err, unix.ENOSPC) {
		return 0, problem.New(problem.SandboxLimit, "there are too many directories to watch under %q; watch a smaller tree", w.path)
	} else if err != nil {
		return 0, err
	}
	w.dirs[int32(id)] = dir
	return int32(id), nil
}

// follow watches a directory below the top, unless it is gone or closed to the account.
func (w *watcher) follow(dir string, announce bool) error {
	if slices.Contains(kernelDirs, dir) {
		return nil
	}
	_, err := w.add(dir, unix.IN_DONT_FOLLOW)
	if err == nil {
		err = w.descend(dir, announce)
	}
	if errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES) {
		return nil
	}
	return err
}

// descend follows the directories in dir. In a new directory, entries may have come before the watch, so they are
// announced here, at the risk of a repeat.
func (w *watcher) descend(dir string, announce bool) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name())
		if announce && !strings.HasPrefix(entry.Name(), draftPrefix) {
			change := &guestv1.WatchResponse{Kind: guestv1.WatchResponse_KIND_CREATED, Path: []byte(name), Written: entry.Type().IsRegular()}
			w.addDescription(change)
			if err := w.deliver(change); err != nil {
				return err
			}
		}
		if entry.IsDir() {
			if err := w.follow(name, announce); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *watcher) abandon(tree string) {
	for id, dir := range w.dirs {
		if dir == tree || strings.HasPrefix(dir, tree+"/") {
			_, _ = unix.InotifyRmWatch(w.inotify, uint32(id)) // The kernel may have dropped it already.
			delete(w.dirs, id)
		}
	}
}

// handleAll takes a run of struct inotify_event. It returns io.EOF when there is nothing left to watch.
func (w *watcher) handleAll(events []byte) error {
	for len(events) >= unix.SizeofInotifyEvent {
		id, mask := int32(binary.NativeEndian.Uint32(events)), binary.NativeEndian.Uint32(events[4:])
		cookie := binary.NativeEndian.Uint32(events[8:])
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[12:]))
		if err := w.handle(id, mask, cookie, string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))); err != nil {
			return err
		}
		events = events[end:]
	}
	return nil
}

func (w *watcher) handle(id int32, mask, cookie uint32, name string) error {
	if mask&unix.IN_Q_OVERFLOW != 0 {
		if w.recursive { // The news of a directory may be among what was dropped.
			if err := w.who.Do(func() error { return w.descend(w.path, false) }); err != nil {
				return err
			}
		}
		return w.send(guestv1.WatchResponse_KIND_OVERFLOW, w.path)
	}
	if mask&unix.IN_MOVED_FROM != 0 && strings.HasPrefix(name, draftPrefix) {
		w.lastDraft, w.lastCookie = name, cookie
	}
	dir, known := w.dirs[id]
	if !known || strings.HasPrefix(name, draftPrefix) {
		return nil
	}
	if name == "" {
		return w.handleSelf(id, mask)
	}
	changed := path.Join(dir, name)
	if w.singleFile && changed != w.path {
		return nil
	}
	kind := kindOf(mask)
	change := &guestv1.WatchResponse{Kind: kind, Path: []byte(changed)}
	if mask&unix.IN_MOVED_TO != 0 && w.lastDraft != "" && cookie == w.lastCookie {
		change.Written, change.Replaced = true, strings.HasSuffix(w.lastDraft, replacementSuffix)
	}
	if w.request.GetDescribe() && mask&(unix.IN_DELETE|unix.IN_MOVED_FROM) == 0 {
		_ = w.who.Do(func() error { w.addDescription(change); return nil }) // The change is news even so.
	}
	if err := w.deliver(change); err != nil || !w.recursive || mask&unix.IN_ISDIR == 0 {
		return err
	}
	switch kind {
	case guestv1.WatchResponse_KIND_CREATED:
		return w.who.Do(func() error { return w.follow(changed, true) })
	case guestv1.WatchResponse_KIND_MOVED:
		w.abandon(changed)
	}
	return nil
}

// handleSelf takes an event about a watched directory itself. Below the top, its parent reports the same.
func (w *watcher) handleSelf(id int32, mask uint32) error {
	switch {
	case id != w.top:
		if mask&unix.IN_IGNORED != 0 {
			delete(w.dirs, id)
		}
		return nil
	case mask&(unix.IN_DELETE_SELF|unix.IN_MOVE_SELF|unix.IN_UNMOUNT|unix.IN_IGNORED) != 0:
		return cmp.Or(w.send(kindOf(mask), w.path), io.EOF)
	case mask&unix.IN_ATTRIB != 0 && !w.singleFile:
		return w.send(guestv1.WatchResponse_KIND_ATTRIBUTES, w.path)
	default:
		return nil
	}
}

func kindOf(mask uint32) guestv1.WatchResponse_Kind {
	switch {
	case mask&(unix.IN_CREATE|unix.IN_MOVED_TO) != 0:
		return guestv1.WatchResponse_KIND_CREATED
	case mask&unix.IN_MODIFY != 0:
		return guestv1.WatchResponse_KIND_MODIFIED
	case mask&unix.IN_ATTRIB != 0:
		return guestv1.WatchResponse_KIND_ATTRIBUTES
	case mask&(unix.IN_MOVED_FROM|unix.IN_MOVE_SELF) != 0:
		return guestv1.WatchResponse_KIND_MOVED
	default:
		return guestv1.WatchResponse_KIND_DELETED
	}
}
