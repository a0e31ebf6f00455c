package templates

import (
	"context"
	"strconv"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/imagestore"
	"github.com/glovebox/glovebox/services/internal/problem"
)

// notePlacement copies to an image's versions what the scheduler must know of its labels.
func notePlacement(ctx context.Context, tx pgx.Tx, image imagestore.Image) (err error) {
	var memoryMiB uint64
	if text := image.Config.Labels[imagestore.MemoryLabel]; text != "" {
		if memoryMiB, err = strconv.ParseUint(text, 10, 31); err != nil {
			return problem.New(problem.InvalidRequest, "the label %s is %.40q; give a whole number of MiB", imagestore.MemoryLabel, text)
		}
	}
	implies := []string{}
	if image.Config.Labels[imagestore.KernelLabel] != "" {
		implies = append(implies, "memory_snapshot") // Variables are to last across pauses and forks.
	}
	_, err = tx.Exec(ctx, `UPDATE template_versions SET memory_mib = $2, implies = $3
		WHERE digest = $1 AND (memory_mib <> $2 OR implies <> $3)`, image.Digest, int32(memoryMiB), implies)
	return err
}
