package e2b

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/e2b/edge"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/templates"
)

var templateRoutes = []route{
	{patterns: "GET /v2/templates, GET /templates", serve: (*call).listTemplates, query: "limit nextToken",
		scope: auth.TemplatesRead, action: "template.list", recorded: asRead, status: http.StatusOK},
	{patterns: "GET /v2/templates/{template}", serve: (*call).getTemplate,
		scope: auth.TemplatesRead, action: "template.get", recorded: asRead, status: http.StatusOK},
	{patterns: "GET /templates/{template}/{part}", serve: (*call).getTemplatePart, query: "statuses tags limit nextToken",
		scope: auth.TemplatesRead, action: "template.get", recorded: asRead, status: http.StatusOK},
	// The native API asks for the scope of whichever kind the name stands for.
	{patterns: "DELETE /templates/{template}", serve: (*call).deleteTemplate,
		scope: auth.InTenant, action: "template.delete", status: http.StatusNoContent},
	{patterns: "POST /templates/tags", serve: (*call).assignTags,
		scope: auth.TemplatesWrite, action: "template.tag", status: http.StatusCreated},
	{patterns: "DELETE /templates/tags", serve: (*call).removeTags,
		scope: auth.TemplatesWrite, action: "template.untag", status: http.StatusNoContent},
}

// The statuses of a build.
const (
	waiting  = "waiting"
	building = "building"
	ready    = "ready"
	failed   = "error"
)

var statuses = map[string]string{"queued": building, "running": building, "succeeded": ready, "failed": failed, "cancelled": failed}

type build struct {
	BuildID     string     `json:"buildID"`
	Status      string     `json:"status"`
	CreatedAt   time.Time  `json:"createdAt"`
	UpdatedAt   time.Time  `json:"updatedAt"`
	FinishedAt  *time.Time `json:"finishedAt,omitempty"`
	CPUCount    int32      `json:"cpuCount"`
	MemoryMB    int32      `json:"memoryMB"`
	DiskSizeMB  int32      `json:"diskSizeMB"`
	MaxCPUCount int32      `json:"maxCpuCount,omitempty"`
	MaxMemoryMB int32      `json:"maxMemoryMB,omitempty"`
	EnvdVersion string     `json:"envdVersion"`
	// Tags are those that point at it.
	Tags []string `json:"tags"`

	row db.ListE2BBuildsRow
}

// buildsOf returns a template's builds, newest first. A template that has none does not exist.
func (c *call) buildsOf(named reference) (builds []build, err error) {
	rows, err := c.queries.ListE2BBuilds(c.ctx(), db.ListE2BBuildsParams{TenantID: c.Who.TenantID, Template: named.templateName()})
	if len(rows) == 0 {
		return nil, cmp.Or(err, notFound("template", named.name))
	}
	for _, row := range rows {
		shown := build{
			BuildID: row.ID, Status: statuses[row.State], CreatedAt: row.CreatedAt.UTC(), UpdatedAt: row.UpdatedAt.UTC(),
			CPUCount: row.Vcpus, MemoryMB: row.MemoryMib, DiskSizeMB: row.DiskMib, MaxCPUCount: row.MaxVcpus, MaxMemoryMB: row.MaxMemoryMib,
			EnvdVersion: edge.DaemonVersion, Tags: []string{}, row: row,
		}
		if shown.Status != building {
			shown.FinishedAt = &shown.UpdatedAt
		}
		if shown.Status == ready {
			shown.Tags = swapTags(row.Tags)
		}
		builds = append(builds, shown)
	}
	return builds, nil
}

// tagged returns the build that a tag points at, or nil.
func tagged(builds []build, tag string) *build {
	if i := slices.IndexFunc(builds, func(b build) bool { return slices.Contains(b.Tags, cmp.Or(tag, defaultTag)) }); i >= 0 {
		return &builds[i]
	}
	return nil
}

// describeTemplate returns the fields that E2B's two views of a template share, and its default build if it has one.
func (c *call) describeTemplate(named reference) (object, *build, error) {
	builds, err := c.buildsOf(named)
	if err != nil {
		return nil, nil, err
	}
	// A template that has no version yet is not in the catalogue.
	row, err := c.Ops.GetTemplate(c.ctx(), c.Who, named.templateName())
	if err != nil && !problem.Is(err, problem.NotFound) {
		return nil, nil, err
	}
	latest := builds[max(0, slices.IndexFunc(builds, func(b build) bool { return slices.Contains(b.row.Tags, latestTag) }))]
	return object{
		"templateID": named.templateName(), "names": []string{aliasOf(named.templateName())}, "public": row.Shared,
		"isDefault": row.Shared && !row.Owned, "buildStatus": latest.Status, "buildCount": len(builds),
		"createdAt": builds[len(builds)-1].CreatedAt, "updatedAt": builds[0].UpdatedAt,
		"createdBy": nil, "lastSpawnedAt": nil, "spawnCount": 0,
	}, tagged(builds, defaultTag), nil
}

func (c *call) getTemplate() (any, error) {
	shown, current, err := c.describeTemplate(parseReference(c.r.PathValue("template")))
	if current != nil {
		shown["defaultBuild"] = current
	}
	return shown, err
}

func (c *call) listTemplates() (any, error) {
	request, err := c.page()
	if err != nil {
		return nil, err
	}
	page, err := c.Ops.ListTemplates(c.ctx(), c.Who, request)
	page.Items = slices.DeleteFunc(page.Items, func(row templates.Template) bool { return !row.Owned })
	items := paged(c, page, func(row templates.Template) object {
		shown, current, failure := c.describeTemplate(reference{name: row.Name})
		if failure != nil {
			if !problem.Is(failure, problem.NotFound) {
				err = failure
			}
			return nil
		}
		current = cmp.Or(current, &build{})
		shown["buildID"], shown["aliases"], shown["envdVersion"] = current.BuildID, shown["names"], edge.DaemonVersion
		shown["cpuCount"], shown["memoryMB"], shown["diskSizeMB"] = current.CPUCount, current.MemoryMB, current.DiskSizeMB
		return shown
	})
	return slices.DeleteFunc(items, func(shown object) bool { return shown == nil }), err
}

// getTemplatePart tells apart three routes that overlap.
func (c *call) getTemplatePart() (any, error) {
	name, part := c.r.PathValue("template"), c.r.PathValue("part")
	switch {
	case name == "aliases":
		return c.findAlias(parseReference(part))
	case part == "tags":
		return c.listTags(parseReference(name))
	case part == "builds":
		return c.listBuilds(parseReference(name))
	default:
		return nil, unsupported("GET %.200s", c.r.URL.EscapedPath())
	}
}

func (c *call) findAlias(named reference) (any, error) {
	shown, _, err := c.describeTemplate(named)
	if problem.Is(err, problem.NotFound) && c.Who.Require(auth.SnapshotsRead) == nil {
		if snapshots, err := c.findSnapshots(named, true, false); err != nil {
			return nil, err
		} else if len(snapshots) > 0 {
			return object{"templateID": snapshots[0].ID, "public": false}, nil
		}
	}
	if err == nil && named.tag != "" {
		_, err = c.taggedBuild(named)
	}
	return object{"templateID": shown["templateID"], "public": shown["public"]}, err
}

func (c *call) listBuilds(named reference) (any, error) {
	request, pageErr := c.page()
	builds, err := c.buildsOf(named)
	if err := cmp.Or(pageErr, err); err != nil {
		return nil, err
	}
	wanted, tags := c.list("statuses"), c.list("tags")
	for _, status := range wanted {
		if !slices.Contains([]string{waiting, building, ready, failed}, status) {
			return nil, invalid("statuses has %.40q; give waiting, building, ready or error", status)
		}
	}
	page, err := ops.ReadPage(c.ctx(), request, func(_ time.Time, cursorID string, _ int32) ([]build, error) {
		last, _ := strconv.Atoi(cursorID) // The first page has none.
		return slices.DeleteFunc(builds, func(b build) bool {
			return last != 0 && int(b.row.Number) >= last || len(wanted) > 0 && !slices.Contains(wanted, b.Status) ||
				len(tags) > 0 && !slices.ContainsFunc(tags, func(tag string) bool { return slices.Contains(b.Tags, tag) })
		}), nil
	}, func(b build) (time.Time, string) { return b.CreatedAt, strconv.Itoa(int(b.row.Number)) })
	return paged(c, page, func(b build) build { return b }), err
}

func (c *call) listTags(named reference) (any, error) {
	builds, err := c.buildsOf(named)
	shown := []object{}
	for _, b := range builds {
		for _, tag := range b.Tags {
			shown = append(shown, object{"tag": tag, "buildID": b.BuildID, "createdAt": b.UpdatedAt})
		}
	}
	return shown, err
}

// taggedBuild also takes a build's id for a tag.
func (c *call) taggedBuild(named reference) (build, error) {
	if !storable(named.name) {
		return build{}, notFound("template", named.name)
	}
	builds, err := c.buildsOf(named)
	if found := tagged(builds, named.tag); found != nil {
		return *found, nil
	} else if i := slices.IndexFunc(builds, func(b build) bool { return b.BuildID == named.tag && b.Status == ready }); i >= 0 {
		return builds[i], nil
	}
	return build{}, cmp.Or(err, notFound("template", named.name+":"+cmp.Or(named.tag, defaultTag)))
}

func (c *call) assignTags() (any, error) {
	var asked struct {
		Target string   `json:"target"`
		Tags   []string `json:"tags"`
	}
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	named := parseReference(asked.Target)
	tags, tagsErr := checkTags(asked.Tags)
	target, err := c.taggedBuild(named)
	err = cmp.Or(tagsErr, err)
	for i := 0; i < len(tags) && err == nil; i++ {
		err = c.api.Call(http.MethodPut, tagPath(named, tags[i]), object{"version": target.row.Number}, nil)
	}
	return object{"buildID": target.BuildID, "tags": tags}, err
}

func (c *call) removeTags() (any, error) {
	var asked struct {
		Name string   `json:"name"`
		Tags []string `json:"tags"`
	}
	if err := c.decode(&asked); err != nil {
		return nil, err
	} else if !storable(asked.Name) {
		return nil, notFound("template", asked.Name)
	}
	named := parseReference(asked.Name)
	tags, tagsErr := checkTags(asked.Tags)
	builds, err := c.buildsOf(named)
	err = cmp.Or(tagsErr, err)
	for i := 0; i < len(tags) && err == nil; i++ {
		if tagged(builds, tags[i]) != nil {
			err = c.api.Call(http.MethodDelete, tagPath(named, tags[i]), nil, nil)
		}
	}
	return nil, err
}

// tagPath takes the name of a template that exists, and a checked tag.
func tagPath(named reference, tag string) string {
	return "/v1/templates/" + named.templateName() + "/tags/" + swapTag(tag)
}

// checkTags returns the tags without repeats. One may be written as "name:tag".
func checkTags(given []string) (tags []string, err error) {
	for _, tag := range given {
		if tag = tag[strings.LastIndexByte(tag, ':')+1:]; !tagPattern.MatchString(tag) {
			return nil, invalid("the tag %.100q is not valid; use up to 63 letters, digits, _, . and -", tag)
		} else if !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
		if len(tags) > maxTags {
			return nil, invalid("there are more than %d tags", maxTags)
		}
	}
	if len(tags) == 0 {
		return nil, invalid("tags is empty; give one at least")
	}
	return tags, nil
}

// deleteTemplate deletes what the name would start. If it starts nothing, a template still comes before snapshots.
func (c *call) deleteTemplate() (any, error) {
	named := parseReference(c.r.PathValue("template"))
	_, snapshotID, err := c.resolve(named)
	if snapshotID != "" {
		return nil, c.deleteSnapshots(named)
	} else if err != nil && !problem.Is(err, problem.NotFound) {
		return nil, err
	}
	switch _, err := c.buildsOf(named); {
	case problem.Is(err, problem.NotFound):
		return nil, c.deleteSnapshots(named)
	case err != nil:
		return nil, err
	case named.tag != "":
		return nil, invalid("%s is a template, which is deleted whole; leave the tag out, or remove only the tag", named.name)
	}
	return nil, c.api.Call(http.MethodDelete, "/v1/templates/"+named.templateName(), nil, nil)
}
