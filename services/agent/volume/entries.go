package volume

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/agentv1"
)

// maxListed and maxListedBytes bound one page of a listing.
const maxListed, maxListedBytes = 10_000, 8 << 20

// StatEntry implements agentv1.VolumeFileServiceHandler.
func (s *Store) StatEntry(_ context.Context, request *agentv1.StatEntryRequest) (described *agentv1.VolumeEntry, err error) {
	t, err := s.target(request.GetAt())
	if err != nil {
		return nil, err
	}
	err = t.look(func() error {
		n, err := t.node()
		if err == nil {
			described, err = t.describe(t.path, n)
		}
		return err
	})
	return described, err
}

// ListEntries implements agentv1.VolumeFileServiceHandler.
func (s *Store) ListEntries(_ context.Context, request *agentv1.ListEntriesRequest) (*agentv1.ListEntriesResponse, error) {
	t, err := s.target(request.GetAt())
	if err != nil {
		return nil, err
	}
	p := page{volume: t.volume, entriesLeft: int(min(cmp.Or(request.GetLimit(), maxListed), maxListed)), bytesLeft: maxListedBytes}
	err = t.look(func() error {
		folder, err := t.resolve(t.path, nil)
		if err != nil {
			return err
		}
		after := strings.FieldsFunc(string(request.GetAfter()), func(r rune) bool { return r == '/' })
		return p.add(folder.id, t.path, max(request.GetDepth(), 1), after)
	})
	return &agentv1.ListEntriesResponse{Entries: p.entries, More: p.more}, err
}

type page struct {
	*volume
	entriesLeft, bytesLeft int
	entries                []*agentv1.VolumeEntry
	more                   bool
}

// add lists a folder from after the path with these parts. It does not enter one whose path could not be asked for.
func (p *page) add(folder uint64, folderPath string, depth uint32, after []string) error {
	names, err := p.nodes.names(folder)
	if err != nil {
		return err
	}
	for _, name := range names {
		if len(after) > 0 && name < after[0] {
			continue
		}
		n, err := p.lookUp(entry{folder, name})
		if err != nil {
			return err
		}
		entryPath, within := path.Join(folderPath, name), []string(nil)
		if len(after) > 0 && name == after[0] {
			within = after[1:]
		} else if p.more = p.entriesLeft == 0 || p.bytesLeft <= 0; !p.more {
			described, err := p.describe(entryPath, n)
			if err != nil {
				return err
			}
			p.entries = append(p.entries, described)
			p.entriesLeft, p.bytesLeft = p.entriesLeft-1, p.bytesLeft-len(entryPath)-len(described.GetSymlinkTarget())
		}
		if !p.more && n.isFolder() && depth > 1 && len(entryPath) < maxPathBytes {
			err = p.add(n.id, entryPath, depth-1, within)
		}
		if err != nil || p.more {
			return err
		}
	}
	return nil
}

// changeEntry answers with the node that work returns, once that and the others are durable.
func (t target) changeEntry(work func() (n node, others []uint64, err error)) (described *agentv1.VolumeEntry, err error) {
	err = t.change(func() ([]uint64, error) {
		n, others, err := work()
		if err == nil {
			described, err = t.describe(t.path, n)
		}
		return append(others, n.id), err
	})
	return described, err
}

func (s *Store) ownedTarget(at *agentv1.VolumePath, given *agentv1.Ownership) (target, *agentv1.Ownership, error) {
	t, err := s.target(at)
	if err == nil {
		given, err = checkOwnership(given)
	}
	return t, given, err
}

// MakeFolder implements agentv1.VolumeFileServiceHandler.
func (s *Store) MakeFolder(_ context.Context, request *agentv1.MakeFolderRequest) (*agentv1.VolumeEntry, error) {
	t, given, err := s.ownedTarget(request.GetAt(), request.GetOwnership())
	if err != nil {
		return nil, err
	}
	var parents *agentv1.Ownership
	if request.GetParents() {
		parents = given
	}
	return t.changeEntry(func() (node, []uint64, error) {
		if n, err := t.node(); err == nil && n.isFolder() && request.GetParents() {
			return n, nil, nil
		} else if err == nil {
			return n, nil, unix.EEXIST
		}
		e, err := t.entry(parents)
		if err != nil {
			return node{}, nil, err
		}
		n, err := t.create(e, randomID(), fresh(unix.S_IFDIR|0o755, given), nil)
		return n, t.lineage(e.folder), err
	})
}

// ChangeEntry implements agentv1.VolumeFileServiceHandler.
func (s *Store) ChangeEntry(_ context.Context, request *agentv1.ChangeEntryRequest) (*agentv1.VolumeEntry, error) {
	t, given, err := s.ownedTarget(request.GetAt(), request.GetOwnership())
	if err != nil {
		return nil, err
	}
	return t.changeEntry(func() (node, []uint64, error) {
		n, err := t.node()
		if err == nil {
			n, err = t.nodes.change(n.id, func(a *attributes) { a.assign(given.Uid, given.Gid, given.Mode) })
		}
		return n, nil, err
	})
}

// MoveEntry implements agentv1.VolumeFileServiceHandler.
func (s *Store) MoveEntry(_ context.Context, request *agentv1.MoveEntryRequest) (*agentv1.VolumeEntry, error) {
	source, err := s.target(request.GetAt())
	if err != nil {
		return nil, err
	}
	destination, err := source.beside(request.GetDestination())
	if err != nil {
		return nil, err
	}
	return destination.changeEntry(func() (n node, _ []uint64, err error) {
		from, err := source.entry(nil)
		if err == nil {
			n, err = source.lookUp(from)
		}
		if err != nil {
			return n, nil, source.explain(err)
		}
		if strings.HasPrefix(destination.path, source.path+"/") {
			return n, nil, problem.New(problem.InvalidRequest, "%q cannot be moved into itself", source.path)
		}
		to, err := destination.entry(&agentv1.Ownership{})
		if err == nil {
			err = source.rename(from, to, request.GetOverwrite())
		}
		return n, append(source.lineage(to.folder), from.folder), err
	})
}

// RemoveEntry implements agentv1.VolumeFileServiceHandler.
func (s *Store) RemoveEntry(_ context.Context, request *agentv1.RemoveEntryRequest) (*agentv1.RemoveEntryResponse, error) {
	t, err := s.target(request.GetAt())
	if err != nil {
		return nil, err
	}
	return &agentv1.RemoveEntryResponse{}, t.change(func() ([]uint64, error) {
		top, err := t.entry(nil)
		if err != nil {
			return nil, err
		}
		n, err := t.lookUp(top)
		doomed := []entry{top}
		if err == nil && n.isFolder() && request.GetRecursive() {
			err = t.nodes.walk(n.id, func(e entry, _ uint64) (bool, error) {
				doomed = append(doomed, e)
				return true, nil
			})
		}
		for _, e := range slices.Backward(doomed) {
			if err == nil {
				if err = t.remove(e, false); errors.Is(err, unix.EISDIR) {
					err = t.remove(e, true)
				}
			}
		}
		return []uint64{top.folder}, err
	})
}
