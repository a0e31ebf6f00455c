package e2b

import (
	"cmp"
	"math"
	"net/http"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
)

var snapshotRoutes = []route{
	{patterns: "POST /sandboxes/{sandbox}/snapshots", serve: (*call).createSnapshot,
		scope: auth.SnapshotsWrite, action: "snapshot.create", status: http.StatusCreated},
	{patterns: "GET /snapshots", serve: (*call).listSnapshots, query: "sandboxID name limit nextToken",
		scope: auth.SnapshotsRead, action: "snapshot.list", recorded: asRead, status: http.StatusOK},
}

type snapshot struct {
	SnapshotID string   `json:"snapshotID"`
	Names      []string `json:"names"`
}

// snapshotOf shows a snapshot by its id if a newer one has taken its name.
func snapshotOf(row db.ListE2BSnapshotsRow) snapshot {
	named := parseReference(row.Name)
	if !row.Named || named.name == "" || named.snapshotName() != row.Name {
		return snapshot{SnapshotID: row.ID + ":" + defaultTag, Names: []string{}}
	}
	full := named.name + ":" + cmp.Or(named.tag, defaultTag)
	return snapshot{SnapshotID: full, Names: []string{full}}
}

func (c *call) createSnapshot() (any, error) {
	var asked struct {
		Name   string `json:"name"`
		Memory *bool  `json:"memory"`
	}
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	row, err := c.sandbox()
	if err != nil {
		return nil, err
	}
	body := object{"memory": !isFalse(asked.Memory)}
	if named := parseReference(asked.Name); asked.Name != "" {
		if named.name == "" || !storable(asked.Name) || strings.Contains(asked.Name, "@") {
			return nil, invalid("name is %.100q; write it like my-snapshot or my-snapshot:v2", asked.Name)
		}
		// Clients start sandboxes from both by one kind of name.
		if taken, err := c.queries.IsTemplate(c.ctx(), db.IsTemplateParams{TenantID: c.Who.TenantID, Name: named.templateName()}); err != nil || taken {
			return nil, cmp.Or[error](err, problem.New(problem.AlreadyExists, "a template is named %.100q; give the snapshot another name", named.name))
		}
		body["name"] = named.snapshotName()
	}
	var made api.Snapshot
	if err := c.api.Call(http.MethodPost, sandboxPath(row.ID, "/snapshots"), body, &made); err != nil {
		return nil, c.ifEnded(err)
	}
	return snapshotOf(db.ListE2BSnapshotsRow{ID: made.ID, Name: made.Name, Named: true}), nil
}

func (c *call) snapshotFilter(named reference, anyTag bool) db.ListE2BSnapshotsParams {
	return db.ListE2BSnapshotsParams{
		TenantID: c.Who.TenantID, Within: c.Who.Sandboxes, Name: named.snapshotName(), AnyTag: anyTag && named.tag == "", RowLimit: math.MaxInt32,
	}
}

// findSnapshots returns those with an id or a name, newest first. With anyTag, a name that has no tag stands for all.
func (c *call) findSnapshots(named reference, anyTag, supersededToo bool) ([]db.ListE2BSnapshotsRow, error) {
	if named.name == "" {
		return nil, nil
	}
	filter := c.snapshotFilter(named, anyTag)
	filter.SupersededToo = supersededToo
	return c.queries.ListE2BSnapshots(c.ctx(), filter)
}

func (c *call) listSnapshots() (any, error) {
	request, err := c.page()
	if err != nil {
		return nil, err
	}
	filter := c.snapshotFilter(parseReference(c.query.Get("name")), true)
	filter.SandboxID = c.query.Get("sandboxID")
	page, err := ops.ReadPage(c.ctx(), request, func(cursorTime time.Time, cursorID string, limit int32) ([]db.ListE2BSnapshotsRow, error) {
		filter.CursorTime, filter.CursorID, filter.RowLimit = cursorTime, cursorID, limit
		return c.queries.ListE2BSnapshots(c.ctx(), filter)
	}, func(row db.ListE2BSnapshotsRow) (time.Time, string) { return row.CreatedAt, row.ID })
	return paged(c, page, snapshotOf), err
}

// deleteSnapshots deletes all that ever had a name, or an older one would take it back.
func (c *call) deleteSnapshots(named reference) error {
	snapshots, err := c.findSnapshots(named, true, true)
	if len(snapshots) == 0 {
		return cmp.Or(err, notFound("template", named.name))
	}
	for i := len(snapshots) - 1; i >= 0 && err == nil; i-- {
		if err = c.api.Call(http.MethodDelete, "/v1/snapshots/"+snapshots[i].ID, nil, nil); problem.Is(err, problem.NotFound) {
			err = nil
		}
	}
	return err
}
