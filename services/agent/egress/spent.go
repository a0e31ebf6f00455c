package egress

import (
	"encoding/json"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"github.com/glovebox/glovebox/services/agent/versioned"
	"github.com/glovebox/glovebox/services/internal/durable"
)

const spentVersion = 1

// spentGrants remembers which of the grants that are good once have been used. The sandbox's mutex guards it.
type spentGrants struct {
	path   string
	loaded bool
	// damaged makes every grant count as spent.
	damaged bool
	file    struct {
		Version   int      `json:"version"`
		Approvals []string `json:"approvals"`
	}
}

func newSpentGrants(dir string) *spentGrants {
	return &spentGrants{path: filepath.Join(dir, "spent.json")}
}

func (g *spentGrants) list() []string {
	if !g.loaded {
		encoded, err := os.ReadFile(g.path)
		if err == nil {
			err = versioned.Decode(encoded, spentVersion, &g.file)
		}
		g.damaged = err != nil && !errors.Is(err, fs.ErrNotExist)
		if g.loaded = !g.damaged; g.damaged {
			slog.Error("cannot read which grants are spent", "path", g.path, "error", err)
		}
	}
	return g.file.Approvals
}

func (g *spentGrants) has(approvalID string) bool {
	return slices.Contains(g.list(), approvalID) || g.damaged
}

func (g *spentGrants) spend(approvalID string) error {
	next := g.file
	next.Version, next.Approvals = spentVersion, append(slices.Clone(g.list()), approvalID)
	encoded, _ := json.Marshal(next) // Strings always encode.
	if err := durable.WriteFile(g.path, encoded); err != nil {
		slog.Error("cannot note that a grant is spent", "path", g.path, "error", err)
		return err
	}
	g.file = next
	return nil
}
