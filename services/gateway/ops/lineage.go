package ops

import (
	"context"
	"slices"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/internal/auth"
)

const maxRelatives = 1000

// Lineage is a sandbox's family, oldest first. A relative's Parent is among them, or empty.
type Lineage struct {
	Relatives []db.ListRelativesRow
	Truncated bool
}

// GetLineage returns the forks and snapshots that a sandbox is related to, within the caller's reach.
func (s *Service) GetLineage(ctx context.Context, who auth.Principal, sandboxID string) (Lineage, error) {
	if err := who.Require(auth.SnapshotsRead); err != nil {
		return Lineage{}, err
	}
	if err := s.requireSandbox(ctx, who, auth.SandboxesRead, sandboxID); err != nil {
		return Lineage{}, err
	}
	rows, err := s.queries.ListRelatives(ctx, db.ListRelativesParams{
		TenantID: who.TenantID, SandboxID: sandboxID, Within: who.Sandboxes, RowLimit: maxRelatives + 1,
	})
	if err != nil {
		return Lineage{}, databaseError(ctx, err)
	}
	parents := map[string]string{}
	for _, row := range rows {
		parents[row.ID] = row.Parent
	}
	shown := map[string]bool{}
	for i, row := range rows {
		if _, known := parents[row.Parent]; !known {
			rows[i].Parent = ""
		}
		for id := row.ID; id != "" && !shown[id] && (row.State != "deleted" || row.ID == sandboxID); id = parents[id] {
			shown[id] = true
		}
	}
	truncated := len(rows) > maxRelatives
	return Lineage{slices.DeleteFunc(rows, func(row db.ListRelativesRow) bool { return !shown[row.ID] }), truncated}, nil
}
