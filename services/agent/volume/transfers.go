package volume

import (
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"

	"golang.org/x/sys/unix"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox/glovebox/services/internal/byterange"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
	"github.com/glovebox/glovebox/services/internal/volumelink"
)

// Route adds the plain HTTP routes of package volumelink.
func (s *Store) Route(mux *http.ServeMux) {
	mux.Handle("GET "+volumelink.FilePath, s.transfer(download))
	mux.Handle("PUT "+volumelink.FilePath, s.transfer(upload))
}

// transfer adapts a handler that returns an error only before it has begun to answer.
func (s *Store) transfer(handle func(http.ResponseWriter, *http.Request, target) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		query := r.URL.Query()
		epoch, _ := strconv.ParseUint(query.Get("epoch"), 10, 63) // None is stale.
		t, err := s.target(&agentv1.VolumePath{VolumeId: query.Get("volume"), Epoch: epoch, Path: []byte(query.Get("path"))})
		if err == nil {
			err = t.explain(handle(w, r, t))
		}
		if err != nil {
			problem.Write(w, r, err)
		}
	}
}

// download needs only its open file, so a slow reader does not keep the volume on the host. The file counts meanwhile,
// even if it is removed.
func download(w http.ResponseWriter, r *http.Request, t target) error {
	var n *openNode
	self := holder{path: nodeName(randomID())}
	defer func() {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		delete(t.holds, self)
	}()
	err := t.alone(func() error {
		found, err := t.resolve(t.path, nil)
		switch {
		case err != nil:
		case found.isFolder():
			err = unix.EISDIR
		case found.kind() != unix.S_IFREG:
			err = problem.New(problem.InvalidRequest, "%q is a pipe or a socket, and has no contents", t.path)
		default:
			t.holds[self] = map[uint64]uint64{found.id: 1}
			n, err = t.nodes.open(found.id, unix.O_RDONLY)
		}
		return err
	})
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(n.fd), t.path)
	defer file.Close()
	return byterange.Serve(w, r, io.NewSectionReader(file, 0, n.size()), n.size())
}

func ownershipIn(query url.Values) (_ *agentv1.Ownership, err error) {
	read := func(name string, base int) *uint32 {
		if !query.Has(name) {
			return nil
		}
		value, parseErr := strconv.ParseUint(query.Get(name), base, 32)
		if parseErr != nil {
			err = problem.New(problem.InvalidRequest, "%.20q is not a %s", query.Get(name), name)
		}
		return new(uint32(value))
	}
	given := &agentv1.Ownership{Uid: read("uid", 10), Gid: read("gid", 10), Mode: read("mode", 8)}
	if err != nil {
		return nil, err
	}
	return checkOwnership(given)
}

// upload fills a file that has no name, and names it once it is whole and durable. The volume stays meanwhile.
func upload(w http.ResponseWriter, r *http.Request, t target) error {
	given, err := ownershipIn(r.URL.Query())
	if err != nil {
		return err
	}
	id, exclusive := randomID(), r.URL.Query().Get("exclusive") == "true"
	self := holder{path: nodeName(id)}
	err = t.alone(func() error {
		if err := t.checkEpoch(); err != nil {
			return err
		}
		t.uploads++
		return nil
	})
	if err != nil {
		return err
	}
	defer func() {
		t.mutex.Lock()
		defer t.mutex.Unlock()
		t.uploads--
		delete(t.holds, self)
	}()
	err = t.changing(func() error {
		if _, err := t.replaced(exclusive); err != nil {
			return err
		}
		t.holds[self] = map[uint64]uint64{id: 1}
		if _, err := t.makeUnnamed(id, fresh(unix.S_IFREG|0o644, given), nil); err != nil {
			return err
		}
		return t.extend(id, max(r.ContentLength, 0)) // What cannot fit is refused before it is sent.
	})
	if err == nil {
		err = t.fill(id, r.Body)
	}
	if err != nil {
		return err
	}
	described, err := t.changeEntry(func() (node, []uint64, error) { return t.publish(id, given, exclusive) })
	if err != nil {
		return err
	}
	encoded, err := proto.Marshal(described)
	if err == nil {
		_, _ = w.Write(encoded) // The caller may have left.
	}
	return err
}

// replaced returns what an upload would replace, if anything.
func (t target) replaced(exclusive bool) (*node, error) {
	switch n, err := t.node(); {
	case errors.Is(err, unix.ENOENT):
		return nil, nil
	case err != nil:
		return nil, err
	case n.isFolder():
		return nil, unix.EISDIR
	case exclusive:
		return nil, unix.EEXIST
	default:
		return &n, nil
	}
}

func (t target) fill(id uint64, from io.Reader) error {
	buffer := make([]byte, volumelink.MaxDataBytes)
	for offset := int64(0); ; {
		// Not io.ReadFull, whose short read looks like a body that was cut.
		length, readErr := from.Read(buffer)
		if err := t.changing(func() error { return t.write(id, buffer[:length], offset) }); err != nil {
			return err
		}
		if offset += int64(length); errors.Is(readErr, io.EOF) {
			return t.sync(id)
		} else if readErr != nil {
			return problem.New(problem.Interrupted, "the upload to %q ended early, and nothing was changed", t.path)
		}
	}
}

// publish gives the file the owner and mode of the one that it replaces, unless it was given others.
func (t target) publish(id uint64, given *agentv1.Ownership, exclusive bool) (n node, folders []uint64, err error) {
	old, err := t.replaced(exclusive)
	if err != nil {
		return n, nil, err
	}
	e, err := t.entry(given)
	if err != nil {
		return n, nil, err
	}
	if old == nil {
		n, err = t.name(e, id, unix.S_IFREG)
		return n, t.lineage(e.folder), err
	}
	if old.kind() == unix.S_IFREG {
		_, err = t.nodes.change(id, func(a *attributes) {
			a.assign(&old.UID, &old.GID, &old.Mode)
			a.assign(given.Uid, given.Gid, given.Mode)
		})
	}
	if err == nil {
		n, err = t.nameBy(t.nodes.replaceEntry, e, id, unix.S_IFREG)
	}
	if err == nil {
		err = t.unnamed(old.id)
	}
	return n, []uint64{e.folder}, err
}
