package volume

import (
	"cmp"
	"errors"
	"hash/fnv"
	"math"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/glovebox/glovebox/services/internal/volumelink"
)

// listingWindow bounds the names that are kept of the folder that a sandbox listed last.
const listingWindow = 8192

// The places of "." and "..". Any other name's is a hash of it, so a listing can go on after any change, on any host.
const selfPlace, parentPlace = 1, 2

type placed struct {
	place int64
	name  string
}

func byPlace(a, b placed) int { return cmp.Compare(a.place, b.place) }

// listing has the names in a folder whose places are after one and up to another, in order.
type listing struct {
	folder      uint64
	after, upTo int64
	names       []placed
}

func (ns nodes) list(folder uint64, after int64) (listing, error) {
	l := listing{folder: folder, after: after, upTo: math.MaxInt64}
	trim := func() {
		if slices.SortFunc(l.names, byPlace); len(l.names) > listingWindow {
			l.upTo = l.names[listingWindow-1].place
			l.names = slices.Delete(l.names, listingWindow, len(l.names))
		}
	}
	add := func(place int64, name string) {
		if place > after && place <= l.upTo {
			if l.names = append(l.names, placed{place, name}); len(l.names) == 2*listingWindow {
				trim()
			}
		}
	}
	add(selfPlace, ".")
	add(parentPlace, "..")
	err := ns.eachName(folder, func(name string) bool {
		hash := fnv.New64a()
		_, _ = hash.Write([]byte(name)) // It never fails.
		add(int64(hash.Sum64()>>2)+parentPlace+1, name)
		return true
	})
	trim()
	return l, err
}

func (m *Mount) readDir(r *request) error {
	var in transferIn
	if !r.take(&in) || in.Size > volumelink.MaxDataBytes {
		return unix.EINVAL
	}
	folder, err := m.volume.nodes.read(r.Node)
	if err != nil {
		return err
	}
	end := len(r.reply) + int(in.Size)
	for after, l := in.Offset, &m.share.listing; after < math.MaxInt64; after = l.upTo {
		if after == 0 || m.share.listedBy != m || l.folder != r.Node || after < l.after || after >= l.upTo {
			m.share.listedBy = m
			if *l, err = m.volume.nodes.list(r.Node, after); err != nil {
				*l = listing{}
				return err
			}
		}
		first, _ := slices.BinarySearchFunc(l.names, placed{place: after + 1}, byPlace)
		for _, each := range l.names[first:] {
			padded := (len(each.name) + 7) &^ 7
			if len(r.reply)+direntBaseSize+padded > end {
				return nil
			}
			id, kind := folder.id, uint32(unix.S_IFDIR)
			if each.place == parentPlace {
				id = folder.Parent
			} else if each.place != selfPlace {
				if id, kind, err = m.volume.nodes.find(entry{r.Node, each.name}); errors.Is(err, unix.ENOENT) {
					continue
				} else if err != nil {
					return err
				}
			}
			if err := r.give(dirent{Node: id, Next: each.place, NameBytes: uint32(len(each.name)), Kind: kind >> 12}); err != nil {
				return err
			}
			r.reply = append(append(r.reply, each.name...), make([]byte, padded-len(each.name))...)
		}
	}
	return nil
}
