package harness

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Pool is the API's object.
type Pool struct {
	ID      string `json:"id"`
	Minimum int    `json:"minimum"`
	Ready   int    `json:"ready"`
	Taken   int    `json:"taken"`
	Problem string `json:"problem"`
}

// Path is the pool's route.
func (p Pool) Path() string { return "/v1/admin/pools/" + p.ID }

// BasePool returns the pool that `gloveboxd dev` made.
func (s *Stack) BasePool(ctx context.Context) (Pool, error) {
	var page struct {
		Items []Pool `json:"items"`
	}
	if err := s.Admin.JSON(ctx, http.MethodGet, "/v1/admin/pools", nil, &page); err != nil || len(page.Items) == 0 {
		return Pool{}, errors.Join(errors.New("the stack shows no pool"), err)
	}
	return page.Items[len(page.Items)-1], nil
}

// AwaitFull returns the pool once it is at its minimum, and at least taken sandboxes have begun in it.
func (s *Stack) AwaitFull(ctx context.Context, pool Pool, taken int) (Pool, error) {
	for deadline := time.Now().Add(Patience); ; time.Sleep(2 * pollInterval) {
		var now Pool
		if err := s.Admin.JSON(ctx, http.MethodGet, pool.Path(), nil, &now); err != nil || now.Ready == now.Minimum && now.Taken >= taken {
			return now, err
		} else if time.Now().After(deadline) {
			return now, fmt.Errorf("the pool is not full with %d taken: %+v", taken, now)
		}
	}
}

// MachineOf returns the name under which the host keeps a sandbox's machine, which differs if it came from a pool.
func (s *Stack) MachineOf(id string) string {
	record := struct {
		Machine string `json:"machine"`
	}{id}
	_ = json.Unmarshal([]byte(contents(filepath.Join(s.Dir, "host", "sandboxes", id, "record.json"))), &record) // It may have none.
	return record.Machine
}

// Standbys returns the names of the machines that are in a pool.
func (s *Stack) Standbys() (names []string) {
	entries, _ := os.ReadDir(filepath.Join(s.Dir, "host", "machines"))
	for _, entry := range entries {
		if _, err := os.Stat(filepath.Join(s.Dir, "host", "sandboxes", entry.Name())); err == nil {
			names = append(names, entry.Name())
		}
	}
	return names
}

// ResidueOutsidePools is Residue without what the pools hold.
func (s *Stack) ResidueOutsidePools() []Trace {
	residue, standbys := s.Residue(), s.Standbys()
	return slices.DeleteFunc(residue, func(trace Trace) bool {
		return slices.ContainsFunc(standbys, func(name string) bool { return strings.Contains(trace.Name, name) })
	})
}
