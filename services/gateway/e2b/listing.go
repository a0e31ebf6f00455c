package e2b

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/ops"
)

type listedSandbox struct {
	identity
	State        string            `json:"state"`
	StartedAt    time.Time         `json:"startedAt"`
	EndAt        time.Time         `json:"endAt"`
	DiskSizeMB   int32             `json:"diskSizeMB"`
	Metadata     map[string]string `json:"metadata"`
	VolumeMounts []volumeMount     `json:"volumeMounts"`
	Retention    *int64            `json:"pausedRetentionSeconds"`
	ExpiresAt    *time.Time        `json:"expiresAt"`
}

func startOf(row db.Sandbox) time.Time { return *cmp.Or(row.StartedAt, &row.CreatedAt) }

func listedOf(row db.Sandbox, kept record) listedSandbox {
	shown := listedSandbox{
		identity: identityOf(row.ID, row.Template, row.Vcpus, row.MemoryMib), State: stateOf(row),
		StartedAt: startOf(row).UTC(), EndAt: cmp.Or(row.ExpiresAt, row.PausedAt, new(time.Now())).UTC(), DiskSizeMB: row.DiskMib,
		Metadata: map[string]string{}, VolumeMounts: mountsOf(row), Retention: kept.retention,
	}
	maps.Copy(shown.Metadata, kept.overflow)
	maps.Copy(shown.Metadata, row.Labels)
	if row.State == "paused" && kept.retention != nil {
		shown.ExpiresAt = new(shown.EndAt.Add(time.Duration(*kept.retention) * time.Second))
	}
	return shown
}

func (c *call) getSandbox() (any, error) {
	row, kept, err := c.recordedSandbox()
	if err != nil {
		return nil, err
	}
	public, err := c.isPublic()
	shown := struct {
		listedSandbox
		Domain    string  `json:"domain"`
		Internet  *bool   `json:"allowInternetAccess"`
		Network   network `json:"network"`
		Lifecycle object  `json:"lifecycle"`
		PauseMode string  `json:"pauseMode,omitempty"`
	}{
		listedSandbox: listedOf(row, kept), Domain: c.domain(),
		Network:   network{exposure: kept.exposure, AllowPublicTraffic: &public},
		Lifecycle: object{"onTimeout": strings.Replace(row.OnTimeout, "delete", "kill", 1), "autoResume": row.AutoResume},
	}
	shown.Network.egress, shown.Internet = kept.egressOf(row)
	if row.State == "paused" {
		if shown.PauseMode = "full"; row.MemoryBuild == "" || kept.reboots(row) {
			shown.PauseMode = "filesystem"
		}
	}
	return shown, err
}

func (c *call) listSandboxes() (any, error) {
	filter, filterErr := c.sandboxFilter()
	request, pageErr := c.page()
	if err := cmp.Or(filterErr, pageErr); err != nil {
		return nil, err
	}
	page, err := ops.ReadPage(c.ctx(), request, func(cursorTime time.Time, cursorID string, limit int32) ([]db.Sandbox, error) {
		filter.CursorTime, filter.CursorID, filter.RowLimit = cursorTime, cursorID, limit
		return c.queries.ListE2BSandboxes(c.ctx(), filter)
	}, func(row db.Sandbox) (time.Time, string) { return startOf(row), row.ID })
	if err != nil {
		return nil, err
	}
	var sandboxIDs []string
	for _, row := range page.Items {
		sandboxIDs = append(sandboxIDs, row.ID)
	}
	records, err := c.records(c.ctx(), sandboxIDs...)
	return paged(c, page, func(row db.Sandbox) listedSandbox { return listedOf(row, records[row.ID]) }), err
}

func (c *call) sandboxFilter() (filter db.ListE2BSandboxesParams, err error) {
	filter.TenantID, filter.Within = c.Who.TenantID, c.Who.Sandboxes
	states := c.list("state")
	if len(states) == 0 {
		if states = []string{running}; strings.HasPrefix(c.r.URL.Path, "/v2/") {
			states = append(states, paused)
		}
	}
	for _, state := range states {
		if nativeStates[state] == nil {
			return filter, invalid("state has %.40q; give running or paused", state)
		}
		filter.States = append(filter.States, nativeStates[state]...)
	}
	order := c.query.Get("order")
	if filter.Ascending = order == "asc"; !slices.Contains([]string{"", "asc", "desc"}, order) {
		return filter, invalid("order is %.40q; give asc or desc", order)
	}
	if c.query.Has("startedAfter") {
		if filter.StartedAfter, err = time.Parse(time.RFC3339, c.query.Get("startedAfter")); err != nil {
			return filter, invalid("startedAfter must be a time such as 2026-01-31T12:00:00Z")
		}
	}
	if origin := parseReference(c.query.Get("template")); origin.name != "" {
		snapshots, err := c.findSnapshots(origin, false, false)
		if err != nil {
			return filter, err
		}
		if filter.Template = origin.templateName(); len(snapshots) > 0 {
			filter.SnapshotID = snapshots[0].ID
		}
	}
	metadata, err := parseMetadata(c.query.Get("metadata"))
	filter.Metadata, filter.Labels = toBase64(metadata), map[string]string{}
	for key, value := range metadata {
		if isLabel(key, value) {
			label, _ := json.Marshal(map[string]string{key: value}) // Strings can always be encoded.
			filter.Labels[base64Of(key)] = string(label)
		}
	}
	return filter, err
}

// parseMetadata reads a query string whose keys and values are escaped once more.
func parseMetadata(text string) (map[string]string, error) {
	pairs, err := url.ParseQuery(text)
	metadata := map[string]string{}
	for escaped, values := range pairs {
		key, keyErr := url.PathUnescape(escaped)
		value, valueErr := url.PathUnescape(values[0])
		metadata[key], err = value, errors.Join(err, keyErr, valueErr)
	}
	if err != nil {
		return nil, invalid("metadata is not a query string of escaped keys and values")
	}
	return metadata, nil
}
