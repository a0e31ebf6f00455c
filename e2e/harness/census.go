package harness

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/pprof/profile"
)

// The kinds that only a Census has.
const (
	Goroutine TraceKind = "goroutine"
	Namespace TraceKind = "namespace"
	FileBlock TraceKind = "4 KiB of files"
	HeapByte  TraceKind = "byte of heap"
)

var services = []Service{Gateway, Scheduler, Agent}

// Sort is things that differ only in their ids and numbers.
type Sort struct {
	Kind TraceKind
	// Owner is a service or one of the stack's folders, or empty for the host.
	Owner string
	Name  string
}

func (s Sort) String() string { return strings.TrimSpace(s.Owner+" "+string(s.Kind)) + ": " + s.Name }

// Census counts what a stack holds.
type Census map[Sort]int64

// Beyond returns by how much each count exceeds that of level.
func (c Census) Beyond(level Census) Census {
	excess := Census{}
	for sort, count := range c {
		if count > level[sort] {
			excess[sort] = count - level[sort]
		}
	}
	return excess
}

// Totals adds up the sorts of each kind and owner.
func (c Census) Totals() Census {
	totals := Census{}
	for sort, count := range c {
		totals[Sort{sort.Kind, sort.Owner, "all"}] += count
	}
	return totals
}

// Sorts returns the sorts in a fixed order.
func (c Census) Sorts() []Sort {
	return slices.SortedFunc(maps.Keys(c), func(a, b Sort) int { return strings.Compare(a.String(), b.String()) })
}

func (c Census) String() string {
	var text strings.Builder
	for _, sort := range c.Sorts() {
		fmt.Fprintf(&text, "\n%10d %s", c[sort], sort)
	}
	return text.String()
}

var idsAndNumbers = regexp.MustCompile(`[0-9a-f]{32,}|\b[a-z2-7]{20}\b|[0-9]+`)

// Census counts all but the heap. It passes over Postgres's processes, and the pools of connections within the stack.
func (s *Stack) Census(ctx context.Context) (Census, error) {
	census, namespaces := Census{}, map[string]bool{}
	add := func(kind TraceKind, owner, name string, count int64) {
		census[Sort{kind, owner, idsAndNumbers.ReplaceAllString(strings.ReplaceAll(name, s.Dir, ""), "#")}] += count
	}
	for _, trace := range s.Residue() {
		if trace.Kind == Process && strings.HasPrefix(trace.Name, string(Postgres)) {
			continue
		}
		add(trace.Kind, "", trace.Name, 1)
		for _, namespace := range links(fmt.Sprintf("/proc/%d/task/*/ns/*", trace.PID)) {
			namespaces[namespace] = true
		}
	}
	pooled := s.innerSockets()
	for _, service := range services {
		goroutines, profileErr := s.profile(ctx, service, "goroutine")
		pid, pidErr := s.PID(service)
		if err := errors.Join(profileErr, pidErr); err != nil {
			return nil, err
		}
		for _, sample := range goroutines.Sample {
			if name, counts := goroutineName(functionsOf(sample)); counts {
				add(Goroutine, string(service), name, sample.Value[0])
			}
		}
		for _, target := range links(fmt.Sprintf("/proc/%d/fd/*", pid)) {
			if strings.HasPrefix(target, "net:") {
				namespaces[target] = true
			}
			if !pooled[target] {
				add(OpenFile, string(service), target, 1)
			}
		}
		// Residue misses a child that has ended and was never waited for.
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
		for _, list := range lists {
			add(Process, string(service), "child", int64(len(strings.Fields(contents(list)))))
		}
	}
	for namespace := range namespaces {
		add(Namespace, "", namespace, 1)
	}
	for _, folder := range []string{"host", "objects"} {
		for _, path := range walk(filepath.Join(s.Dir, folder), false) {
			add(File, folder, path, 1)
			if info, err := os.Lstat(path); err == nil && info.Mode().IsRegular() {
				add(FileBlock, folder, path, (info.Size()+4095)/4096)
			}
		}
	}
	return census, nil
}

const ownCode = "github.com/glovebox/glovebox/services/"

// goroutineName returns the outermost function that is Glovebox's own, or else the outermost. A goroutine that is just
// ending does not count, nor one that only waits on an idle connection.
func goroutineName(stack []string) (name string, counts bool) {
	if len(stack) == 0 {
		return "", false
	}
	slices.Reverse(stack)
	switch stack[0] {
	case "net/http.(*conn).serve", "net/http.(*persistConn).readLoop":
		if len(stack) > 1 && stack[1] == "bufio.(*Reader).Peek" {
			return "", false
		}
	case "net/http.(*persistConn).writeLoop", "net/http.(*connReader).backgroundRead",
		"github.com/jackc/pgx/v5/pgconn/internal/bgreader.(*BGReader).bgRead":
		return "", false
	}
	own := slices.IndexFunc(stack, func(function string) bool { return strings.HasPrefix(function, ownCode) })
	return strings.TrimPrefix(stack[max(own, 0)], ownCode), true
}

// FineHeap is the variable with which a stack's services sample their allocations finely enough for HeapCensus.
const FineHeap = "GODEBUG=memprofilerate=2048"

// Libraries is the name under which HeapCensus counts what none of Glovebox's own functions allocated itself.
const Libraries = "libraries"

// HeapCensus estimates each service's live heap, by the function that allocated it.
func (s *Stack) HeapCensus(ctx context.Context) (Census, error) {
	const inUseBytes = 3
	census := Census{}
	for _, service := range services {
		// What a sync.Pool holds outlives one collection.
		_, firstErr := s.profile(ctx, service, "heap?gc=1")
		heap, err := s.profile(ctx, service, "heap?gc=1")
		if err := errors.Join(firstErr, err); err != nil {
			return nil, err
		}
		for _, sample := range heap.Sample {
			name := Libraries
			if stack := functionsOf(sample); len(stack) > 0 && strings.HasPrefix(stack[0], ownCode) {
				name = strings.TrimPrefix(stack[0], ownCode)
			}
			census[Sort{HeapByte, string(service), name}] += sample.Value[inUseBytes]
		}
	}
	return census, nil
}

// MetricsURL returns where a service has its metrics and profiles.
func (s *Stack) MetricsURL(service Service) (string, error) {
	var groups []struct {
		Targets []string
		Labels  struct{ Service Service }
	}
	err := json.Unmarshal([]byte(contents(filepath.Join(s.Dir, "run", "metrics.json"))), &groups)
	for _, group := range groups {
		if group.Labels.Service == service {
			return "http://" + group.Targets[0], nil
		}
	}
	return "", errors.Join(fmt.Errorf("the stack lists no metrics of its %s", service), err)
}

func (s *Stack) profile(ctx context.Context, service Service, name string) (*profile.Profile, error) {
	address, err := s.MetricsURL(service)
	if err != nil {
		return nil, err
	}
	response, err := (&Client{URL: address}).Do(ctx, http.MethodGet, "/debug/pprof/"+name, nil)
	if err != nil {
		return nil, err
	}
	return profile.Parse(bytes.NewReader(response.Body))
}

// functionsOf returns a sample's stack, innermost first.
func functionsOf(sample *profile.Sample) (names []string) {
	for _, location := range sample.Location {
		for _, line := range location.Line {
			names = append(names, line.Function.Name)
		}
	}
	return names
}

// innerSockets returns those that lead to a service, Postgres or Redis, named as in /proc/PID/fd.
func (s *Stack) innerSockets() map[string]bool {
	const local, remote, inode = 1, 2, 9
	theirs := map[string]bool{}
	for _, service := range append([]Service{Postgres, Redis}, services...) {
		pid, _ := s.PID(service)
		for _, target := range links("/proc/" + strconv.Itoa(pid) + "/fd/*") {
			theirs[target] = true
		}
	}
	addresses, peers := map[string]bool{}, map[string]string{}
	for line := range strings.Lines(contents("/proc/net/tcp")) {
		fields := strings.Fields(line)
		socket := "socket:[" + fields[inode] + "]"
		if peers[socket] = fields[remote]; theirs[socket] {
			addresses[fields[local]] = true
		}
	}
	sockets := map[string]bool{}
	for socket, peer := range peers {
		sockets[socket] = addresses[peer]
	}
	return sockets
}
