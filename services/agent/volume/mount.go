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

	// These belong to the one connection that is being served.
	linux   bool
	listing listing
}

// Mount keeps the volume on the host until Close. With an error it still returns a mount, on which every request fails.
func (s *Store) Mount(volumeID, sandboxID, path string, readOnly bool) (*Mount, error) {
	m := &Mount{volume: s.find(volumeID), holder: holder{sandboxID, path}, readOnly: readOnly}
	var err error = errGone
	if v := m.volume; v != nil {
		err = v.alone(func() error {
			if err := v.inUse(); err != nil {
				return err
			}
			v.mounts++
			return nil
		})
	}
	if err != nil {
		m.volume = &volume{unusable: err}
	}
	if problem.Is(err, problem.NotFound) || problem.Is(err, problem.StaleEpoch) {
		err = problem.New(problem.WrongState, "volume %s is not on the sandbox's host; try again", volumeID)
	}
	return m, err
}

// Close is for when the sandbox's machine has ended. The removed files that it had open stay, until it is forgotten.
func (m *Mount) Close() {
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
		header := volumelink.ReplyHeader{Unique: r.Unique}
		if err := m.answer(r); err != nil {
			header.Error, r.reply = -int32(errnoOf(err)), r.reply[:volumelink.ReplyHeaderBytes]
		}
		header.Length = uint32(len(r.reply))
		if _, err := binary.Encode(r.reply, binary.LittleEndian, header); err != nil {
			return err
		}
		if _, err := conn.Write(r.reply); err != nil {
			return err
		}
	}
}

func (m *Mount) greet(from io.Reader) error {
	var hello volumelink.Hello
	if err := binary.Read(from, binary.LittleEndian, &hello); err != nil {
		return err
	} else if hello.Holds > volumelink.MaxHolds {
		return volumelink.ErrMalformed
	}
	holds := make([]volumelink.Hold, hello.Holds)
	if err := binary.Read(from, binary.LittleEndian, holds); err != nil {
		return err
	}
	held := map[uint64]uint64{}
	for _, hold := range holds {
		held[hold.Node] = hold.Count
	}
	m.linux, m.listing = hello.Linux, listing{}
	_ = m.volume.alone(func() error { // Each request tells of a volume that is unusable.
		m.volume.holds[m.holder] = held
		return nil
	})
	return nil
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
