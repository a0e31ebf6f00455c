package scheduler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/rpc/schedulerv1"
	"github.com/glovebox/glovebox/services/scheduler/db"
)

// fromTemplate fills in the size and the image. The row's template ends in @ and the version, which forks and
// snapshots thereby inherit.
func (s *Scheduler) fromTemplate(
	ctx context.Context, request *schedulerv1.CreateRequest, row *db.PlaceSandboxParams,
) error {
	if request.GetDiskOnly() {
		return problem.New(problem.InvalidRequest, "memory: false applies only to a snapshot; name one or leave it out")
	}
	vcpus := cmp.Or(request.GetVcpus(), s.config.VCPUs)
	memory := cmp.Or(request.GetMemoryMib(), s.config.MemoryMiB)
	disk := cmp.Or(request.GetDiskMib(), s.config.DiskMiB)
	if max(vcpus, memory, disk) > math.MaxInt32 {
		return problem.New(problem.Unsatisfiable, "no host has vcpus %d, memory_mib %d and disk_mib %d; ask for less",
			vcpus, memory, disk)
	}
	row.Vcpus, row.MemoryMiB, row.DiskMiB = int32(vcpus), int32(memory), int32(disk)

	if digest := request.GetTemplateDigest(); digest != "" {
		row.Template, row.TemplateDigest = request.GetTemplate(), digest
		return nil
	}
	reference := cmp.Or(request.GetTemplate(), s.config.Template)
	if err := checkText("template", reference); err != nil {
		return err
	}
	version, err := s.queries.ResolveTemplate(ctx, row.TenantID, reference)
	if errors.Is(err, pgx.ErrNoRows) {
		return problem.New(problem.NotFound, "there is no template %q; check its name, or leave it out", reference)
	} else if err != nil {
		return err
	}
	named, _, _ := strings.Cut(reference, "@")
	row.Template, row.TemplateDigest = fmt.Sprintf("%s@%d", named, version.Number), version.Digest
	if request.GetMemoryMib() == 0 {
		row.MemoryMiB = cmp.Or(version.MemoryMiB, row.MemoryMiB)
	}
	if row.Runtime == "" {
		version.Requires = append(version.Requires, version.Implies...)
	}
	for _, capability := range version.Requires {
		if !slices.Contains(row.Requires, capability) {
			row.Requires = append(row.Requires, capability)
		}
	}
	return nil
}
