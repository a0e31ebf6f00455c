package volume

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/volumelink"
)

// Mount is a running sandbox's use of a volume. Which volume, and whether it may be changed, is never the guest's to say.
type Mount struct {
	volume   *volume
	holder   holder
	readOnly bool

	share      *share
	leaveShare func()
	// openFiles is how many files it holds, and mostOpen how many its map of them has had. The turn guards both.
	openFiles, mostOpen int
	// linux belongs to the one connection that is being served.
	linux bool
}

// Mount keeps the volume on the host until Close. With an error it still returns a mount, on which every request fails,
// though if the copy could not be read only until it has been.
func (s *Store) Mount(volumeID, sandboxID, path string, readOnly bool) (*Mount, error) {
	m := &Mount{volume: s.find(volumeID), holder: holder{sandboxID, path}, readOnly: readOnly}
	m.share, m.leaveShare = s.shares.join(sandboxID, &share{turn: make(chan struct{}, 1)})
	var err error = errGone
	attached := false
	if v := m.volume; v != nil {
		v.mutex.Lock()
		err = v.inUse()
		if attached = err == nil || v.unread; attached {
			v.mounts++
		}
		v.mutex.Unlock()
	}
	if !attached {
		m.volume = &volume{unusable: err, holds: map[holder]map[uint64]uint64{}}
	}
	if problem.Is(err, problem.NotFound) || problem.Is(err, problem.StaleEpoch) {
		err = problem.New(problem.WrongState, "volume %s is not on the sandbox's host; try again", volumeID)
	}
	return m, err
}

// Close is for when the sandbox's machine has ended. The removed files that it had open stay, until it is forgotten.
func (m *Mount) Close() {
	defer m.leaveShare()
	m.share.takeTurn()
	defer m.share.endTurn()
	m.countOpen(0)
	m.volume.mutex.Lock()
	defer m.volume.mutex.Unlock()
	m.volume.mounts--
	m.volume.rest(m.holder)
}

// Forget closes the files of a sandbox that will not run here again.
func (s *Store) Forget(volumeID, sandboxID string) {
	if v := s.find(volumeID); v != nil {
		v.mutex.Lock()
		defer v.mutex.Unlock()
		maps.DeleteFunc(v.holds, func(who holder, _ map[uint64]uint64) bool { return who.sandboxID == sandboxID })
	}
}

// Serve answers a guest, as package volumelink describes, until the connection fails or the guest breaks the protocol.
func (m *Mount) Serve(conn io.ReadWriter) error {
	from := bufio.NewReaderSize(conn, 8<<10)
	if err := m.greet(from); err != nil {
		return err
	}
	in, out := make([]byte, volumelink.MaxMessageBytes), make([]byte, volumelink.MaxMessageBytes)
	for {
		r := &request{reply: out[:volumelink.ReplyHeaderBytes]}
		if err := binary.Read(from, binary.LittleEndian, &r.Prefix); err != nil {
			return err
		}
		message, err := volumelink.ReadMessage(from, in, volumelink.RequestHeaderBytes)
		if err != nil {
			return err
		}
		if r.body = message; !r.take(&r.RequestHeader) {
			return volumelink.ErrMalformed
		}
		if err := m.serveOne(r, conn); err != nil {
			return err
		}
	}
}

func (m *Mount) serveOne(r *request, to io.Writer) error {
	m.share.takeTurn()
	header := volumelink.ReplyHeader{Unique: r.Unique}
	if err := m.answer(r); err != nil {
		header.Error, r.reply = -int32(errnoOf(err)), r.reply[:volumelink.ReplyHeaderBytes]
	}
	header.Length = uint32(len(r.reply))
	return m.share.endTurnAfter(func() error {
		_, err := binary.Encode(r.reply, binary.LittleEndian, header)
		if err == nil {
			_, err = to.Write(r.reply)
		}
		return err
	})
}

func (m *Mount) greet(from io.Reader) error {
	var hello volumelink.Hello
	if err := binary.Read(from, binary.LittleEndian, &hello); err != nil {
		return err
	} else if hello.Holds > volumelink.MaxHolds {
		return volumelink.ErrMalformed
	}
	encoded := make([]byte, int(hello.Holds)*binary.Size(volumelink.Hold{}))
	if _, err := io.ReadFull(from, encoded); err != nil {
		return err
	}
	m.share.takeTurn()
	defer m.share.endTurn()
	// A guest that claims more than it can have opened goes without the rest.
	holds := make([]volumelink.Hold, min(int(hello.Holds), volumelink.MaxHolds-m.share.openFiles+m.openFiles))
	if _, err := binary.Decode(encoded, binary.LittleEndian, holds); err != nil {
		return err
	}
	held := map[uint64]uint64{}
	for _, hold := range holds {
		held[hold.Node] = hold.Count
	}
	m.linux, m.mostOpen, m.share.listedBy = hello.Linux, 0, nil
	m.countOpen(len(held))
	m.volume.mutex.Lock()
	defer m.volume.mutex.Unlock()
	m.volume.holds[m.holder] = held
	return nil
}

// countOpen needs the turn.
func (m *Mount) countOpen(files int) {
	m.share.openFiles += files - m.openFiles
	m.openFiles, m.mostOpen = files, max(m.mostOpen, files)
}

// errnoOf passes on only what a program can act on, and nothing that tells of the host.
func errnoOf(err error) unix.Errno {
	switch errno, _ := errors.AsType[unix.Errno](err); errno {
	case unix.ENOENT, unix.EEXIST, unix.ENOTDIR, unix.EISDIR, unix.ENOTEMPTY, unix.ENAMETOOLONG, unix.EINVAL, unix.ESTALE, unix.EPERM,
		unix.EACCES, unix.EROFS, unix.ENOSPC, unix.EFBIG, unix.ENFILE, unix.ENOSYS, unix.EOPNOTSUPP:
		return errno
	case unix.EDQUOT:
		return unix.ENOSPC
	}
	return unix.EIO
}

// request is one of a guest's, and the reply so far.
type request struct {
	volumelink.Prefix
	volumelink.RequestHeader
	// body is what has not been taken yet.
	body  []byte
	reply []byte
}

func (r *request) take(fixed any) bool {
	length, err := binary.Decode(r.body, binary.LittleEndian, fixed)
	r.body = r.body[length:]
	return err == nil
}

// takeText returns an empty text, which is no name and no target, if there is none.
func (r *request) takeText() string {
	text, rest, ended := bytes.Cut(r.body, []byte{0})
	if r.body = rest; !ended {
		return ""
	}
	return string(text)
}

// takeEntry reads a name in the request's folder.
func (r *request) takeEntry() entry { return entry{r.Node, r.takeText()} }

func (r *request) give(fixed any) (err error) {
	r.reply, err = binary.Append(r.reply, binary.LittleEndian, fixed)
	return err
}
