package templates

import (
	"context"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/internal/runes"
)

const (
	// KeptLogBytes is how much of a log's end is kept.
	KeptLogBytes   = 4 << 20
	chunksAtOnce   = 16
	maxDetailBytes = 8 << 10
)

// LogChunk is a part of a build's log.
type LogChunk struct {
	// Lost is how many bytes before Data were not kept.
	Lost int64
	Data []byte
	// Until is where in the log Data ends. A writer leaves it out.
	Until int64
}

func appendLog(ctx context.Context, tx pgx.Tx, buildID string, chunk LogChunk) error {
	if len(chunk.Data) == 0 {
		return nil
	}
	_, err := tx.Exec(ctx, `WITH grown AS (
			UPDATE builds SET log_bytes = log_bytes + $2 + length($3::bytea) WHERE id = $1 RETURNING log_bytes
		), forgotten AS (
			DELETE FROM build_logs WHERE build_id = $1 AND until - length(data) < (SELECT log_bytes - $4 FROM grown)
		)
		INSERT INTO build_logs SELECT $1, log_bytes, $3 FROM grown`, buildID, chunk.Lost, chunk.Data, KeptLogBytes)
	return err
}

// ReadLog returns some of a log after an offset. It reads the build first, so one that has ended and has no chunk has
// no more.
func (c Catalog) ReadLog(ctx context.Context, id string, after int64) (Build, []LogChunk, error) {
	build, err := c.Build(ctx, id)
	if err != nil {
		return build, nil, err
	}
	chunks, err := all[LogChunk](ctx, c.Pool, `SELECT 0, data, until FROM build_logs WHERE build_id = $1 AND until > $2 ORDER BY until LIMIT $3`,
		id, after, chunksAtOnce)
	for i := range chunks {
		chunk := &chunks[i]
		start := chunk.Until - int64(len(chunk.Data))
		chunk.Lost, chunk.Data, after = max(0, start-after), chunk.Data[max(0, after-start):], chunk.Until
	}
	return build, chunks, err
}

// storable bounds a text, which may quote a guest, and leaves in it nothing that Postgres refuses.
func storable(text string) string {
	return runes.Storable(text[:min(len(text), maxDetailBytes)])
}
