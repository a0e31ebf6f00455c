package egress

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/glovebox/glovebox/services/internal/durable"
	"github.com/glovebox/glovebox/services/internal/netrules"
)

const (
	maxNames    = 4096
	namesHeader = "glovebox names 1\n"
)

// standIns is the range of made-up addresses. It is reserved for benchmarks, so no real destination shares it.
var standIns = netip.MustParsePrefix("198.18.0.0/15")

// nameTable remembers which address stands for which of the names that a guest has used last. Losing it is safe: an
// address only tells the proxy which name to decide on.
type nameTable struct {
	path string

	mutex sync.Mutex
	// names is nil until it is needed.
	names     *simplelru.LRU[netip.Addr, string]
	addresses map[string]netip.Addr
	// appendable is how many more lines the file takes before it is written afresh.
	appendable int
}

func newNameTable(dir string) *nameTable { return &nameTable{path: filepath.Join(dir, "names")} }

// standIn returns the address that a name gets unless another has it, which is the same in every sandbox.
func standIn(name string, try int) netip.Addr {
	sum, base := sha256.Sum256(fmt.Appendf(nil, "%d %s", try, name)), standIns.Addr().As4()
	address := binary.BigEndian.Uint32(base[:]) | binary.BigEndian.Uint32(sum[:])>>standIns.Bits()
	return netip.AddrFrom4([4]byte(binary.BigEndian.AppendUint32(nil, address)))
}

func (t *nameTable) addressOf(name string) netip.Addr {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.load()
	if address, known := t.addresses[name]; known {
		t.names.Get(address)
		return address
	}
	address := standIn(name, 0)
	for try := 1; t.names.Contains(address); try++ {
		address = standIn(name, try)
	}
	t.put(address, name)
	if t.appendable--; t.appendable < 0 {
		t.save()
	} else {
		t.append(address, name)
	}
	return address
}

// nameAt returns "" for an address that it does not know.
func (t *nameTable) nameAt(address netip.Addr) string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.load()
	name, _ := t.names.Get(address)
	return name
}

func (t *nameTable) put(address netip.Addr, name string) {
	t.names.Remove(address)
	t.names.Remove(t.addresses[name])
	t.names.Add(address, name)
	t.addresses[name] = address
}

func (t *nameTable) load() {
	if t.names != nil {
		return
	}
	t.addresses, t.appendable = map[string]netip.Addr{}, 0
	t.names, _ = simplelru.NewLRU(maxNames, func(_ netip.Addr, name string) { delete(t.addresses, name) }) // The size is positive.
	contents, _ := os.ReadFile(t.path)
	lines, known := strings.CutPrefix(string(contents), namesHeader)
	for line := range strings.Lines(lines) {
		line, whole := strings.CutSuffix(line, "\n")
		addressText, name, _ := strings.Cut(line, " ")
		address, _ := netip.ParseAddr(addressText) // What is none is in no range.
		if name, err := netrules.ParseName(name); known && whole && err == nil && standIns.Contains(address) {
			t.put(address, strings.Clone(name))
		}
	}
}

func (t *nameTable) unload() {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.names, t.addresses = nil, nil
}

// append and save pass over a failing disk, since the table in memory still serves.
func (t *nameTable) append(address netip.Addr, name string) {
	if file, err := os.OpenFile(t.path, os.O_WRONLY|os.O_APPEND, 0); err == nil {
		_, _ = fmt.Fprintln(file, address, name)
		_ = file.Close()
	}
}

func (t *nameTable) save() {
	contents := []byte(namesHeader)
	for _, address := range t.names.Keys() {
		name, _ := t.names.Peek(address)
		contents = fmt.Appendln(contents, address, name)
	}
	_ = durable.ReplaceFile(t.path, contents)
	t.appendable = maxNames
}

// nameInRules finds the name of an address that was handed out to the sandbox from which this one's snapshot was made.
func (r *rules) nameInRules(address netip.Addr) string {
	for _, rule := range r.policy.GetNetwork().GetAllow() {
		host, _, _ := strings.Cut(rule.GetHost(), ":")
		if name, err := netrules.ParseName(host); err == nil && standIn(name, 0) == address {
			return name
		}
	}
	return ""
}
