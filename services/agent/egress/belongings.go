package egress

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/glovebox/glovebox/services/internal/durable"
)

// Belongings are the files that go with a sandbox to another host, as they are. Each has a version of its own.
type Belongings struct {
	// Spent is nil if no grant has been used.
	Spent *[]byte `json:"spent,omitempty"`
	// Names tells what the addresses in the guest's memory stand for.
	Names []byte `json:"names,omitempty"`
}

// Belongings returns the files as they are now.
func (s *Sandbox) Belongings() (b Belongings, err error) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	b.Names, _ = os.ReadFile(s.names.path) // Most addresses can be told without it.
	spent, err := os.ReadFile(s.spent.path)
	if errors.Is(err, fs.ErrNotExist) {
		return b, nil
	}
	b.Spent = &spent
	return b, err
}

// Receive gives a sandbox that has yet to run on this host its belongings.
func (s *Sandbox) Receive(b Belongings) error {
	if b.Names != nil {
		if err := durable.WriteFile(s.names.path, b.Names); err != nil {
			return err
		}
		s.names.unload()
	}
	if b.Spent == nil {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.spent = newSpentGrants(filepath.Dir(s.spent.path))
	return durable.WriteFile(s.spent.path, *b.Spent)
}

// Inherit gives a fork, before it is attached, the addresses that its memory may hold and the grants that are spent.
func (s *Sandbox) Inherit(parent *Sandbox) error {
	b, err := parent.Belongings()
	if err != nil {
		return err
	}
	if b.Names != nil {
		_ = durable.ReplaceFile(s.names.path, b.Names) // Most addresses can be told without it.
	}
	return s.Receive(Belongings{Spent: b.Spent})
}
