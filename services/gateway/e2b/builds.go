package e2b

import (
	"cmp"
	"errors"
	"net/http"
	"regexp"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/localapi"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/gateway/origin"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/policy"
	"github.com/glovebox/glovebox/services/internal/problem"
)

const (
	uploadPurpose  = "e2b.upload"
	uploadLifetime = time.Hour

	// These are what E2B's templates get.
	defaultBuildCPUs      = 2
	defaultBuildMemoryMiB = 1024
	// usedDiskMiB is what is added to the free space that a build asks for.
	usedDiskMiB = 4096
	maxSize     = 1 << 24
)

var hashPattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

var buildRoutes = []route{
	{patterns: "POST /v3/templates, POST /v2/templates", serve: (*call).requestBuild,
		scope: auth.TemplatesWrite, action: "build.prepare", recorded: asChange, status: http.StatusAccepted},
	{patterns: "GET /templates/{template}/files/{hash}", serve: (*call).offerUpload,
		scope: auth.TemplatesWrite, action: "upload.prepare", recorded: asChange, status: http.StatusCreated},
	{patterns: "PUT /templates/{template}/files/{hash}", serve: (*call).upload, query: "ticket", ticket: uploadTicket,
		scope: auth.TemplatesWrite, action: "upload.create", status: http.StatusOK},
	{patterns: "POST /v2/templates/{template}/builds/{build}", serve: (*call).startBuild,
		scope: auth.TemplatesWrite, action: "build.create", status: http.StatusAccepted},
	{patterns: "GET /templates/{template}/builds/{build}/status", serve: (*call).getBuildStatus, query: "logsOffset limit",
		scope: auth.TemplatesRead, action: "build.get", recorded: asRead, status: http.StatusOK},
}

func (c *call) requestBuild() (any, error) {
	asked := struct {
		Name        string   `json:"name"`
		Alias       string   `json:"alias"`
		Tags        []string `json:"tags"`
		CPUCount    int32    `json:"cpuCount"`
		MemoryMB    int32    `json:"memoryMB"`
		MaxCPUCount int32    `json:"maxCpuCount"`
		MaxMemoryMB int32    `json:"maxMemoryMB"`
		FreeDiskMB  int32    `json:"minFreeDiskMb"`
	}{CPUCount: defaultBuildCPUs, MemoryMB: defaultBuildMemoryMiB}
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	named := parseReference(cmp.Or(asked.Name, asked.Alias))
	if named.tag != "" {
		asked.Tags = append([]string{named.tag}, asked.Tags...)
	} else if len(asked.Tags) == 0 {
		asked.Tags = []string{defaultTag}
	}
	tags, err := checkTags(asked.Tags)
	switch {
	case err != nil:
		return nil, err
	case !templatePattern.MatchString(named.templateName()):
		return nil, invalid("the name %.100q is not valid; use up to 63 letters, digits, _, . and -", named.name)
	case min(asked.CPUCount, asked.MemoryMB) < 1 || asked.FreeDiskMB < 0 || max(asked.CPUCount, asked.MemoryMB, asked.FreeDiskMB) > maxSize:
		return nil, invalid("cpuCount, memoryMB or minFreeDiskMb is out of range")
	case cmp.Or(asked.MaxCPUCount, asked.CPUCount) < asked.CPUCount || cmp.Or(asked.MaxMemoryMB, asked.MemoryMB) < asked.MemoryMB:
		return nil, invalid("maxCpuCount and maxMemoryMB must be at least cpuCount (%d) and memoryMB (%d)", asked.CPUCount, asked.MemoryMB)
	}
	if snapshots, err := c.findSnapshots(reference{name: named.name}, true, false); err != nil || len(snapshots) > 0 {
		return nil, cmp.Or[error](err, problem.New(problem.AlreadyExists, "a snapshot is named %s; give the template another name", named.name))
	}
	row := db.InsertE2BBuildParams{
		ID: uuid.NewString(), TenantID: c.Who.TenantID, Template: named.templateName(), Tags: swapTags(tags),
		Vcpus: asked.CPUCount, MemoryMib: asked.MemoryMB, MaxVcpus: asked.MaxCPUCount, MaxMemoryMib: asked.MaxMemoryMB,
	}
	if asked.FreeDiskMB > 0 {
		row.DiskMib = asked.FreeDiskMB + usedDiskMiB
	}
	c.details["template"] = row.Template
	names := []string{aliasOf(row.Template)}
	return object{"templateID": row.Template, "buildID": row.ID, "public": false, "names": names, "aliases": names, "tags": tags},
		c.queries.InsertE2BBuild(c.ctx(), row)
}

func uploadTicket(r *http.Request) ops.Ticket {
	return ops.Ticket{Purpose: uploadPurpose, Object: r.PathValue("hash"), Secret: r.URL.Query().Get("ticket")}
}

func (c *call) findFiles(hash string) (db.FindE2BFilesRow, error) {
	if !hashPattern.MatchString(hash) {
		return db.FindE2BFilesRow{}, invalid("the files' hash %.100q is not 64 hex digits in lower case", hash)
	}
	row, err := c.queries.FindE2BFiles(c.ctx(), db.FindE2BFilesParams{TenantID: c.Who.TenantID, Hash: hash})
	if errors.Is(err, pgx.ErrNoRows) {
		err = nil
	}
	return row, err
}

// offerUpload gives a URL that needs no key, since clients send it none.
func (c *call) offerUpload() (any, error) {
	hash := c.r.PathValue("hash")
	known, err := c.findFiles(hash)
	if err != nil {
		return nil, err
	}
	ticket, err := c.Ops.IssueTicket(c.ctx(), c.Pass, ops.Ticket{Purpose: uploadPurpose, Object: hash}, ops.TicketTerms{Lifetime: uploadLifetime})
	return object{"present": known.Lasting, "url": origin.URL(c.r, c.PublicURL) + c.r.URL.EscapedPath() + "?ticket=" + ticket}, err
}

func (c *call) upload() (any, error) {
	answer, err := c.api.With("Content-Type", "application/octet-stream").Send(http.MethodPost, "/v1/uploads", c.r.Body, localapi.MaxJSONBytes)
	var made api.Upload
	if err == nil {
		err = answer.Decode(&made)
	}
	if err != nil {
		return nil, err
	}
	return object{}, c.queries.PutE2BFiles(c.ctx(), db.PutE2BFilesParams{TenantID: c.Who.TenantID, Hash: c.r.PathValue("hash"), UploadID: made.ID})
}

func (c *call) requestedBuild() (db.E2bBuild, error) {
	id := c.r.PathValue("build")
	row, err := c.queries.GetE2BBuild(c.ctx(), db.GetE2BBuildParams{
		TenantID: c.Who.TenantID, Template: parseReference(c.r.PathValue("template")).templateName(), ID: id,
	})
	if errors.Is(err, pgx.ErrNoRows) {
		err = notFound("build", id)
	}
	return row, err
}

func (c *call) startBuild() (any, error) {
	var asked recipe
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	row, err := c.requestedBuild()
	if err != nil {
		return nil, err
	}
	body := object{"template": row.Template, "tags": row.Tags, "vcpus": row.Vcpus, "memory_mib": row.MemoryMib}
	setUnlessZero(body, "disk_mib", row.DiskMib)
	lineSteps, err := c.addRecipe(body, asked, row.ID)
	if err != nil {
		return nil, err
	}
	internet, err := c.Ops.WidestRules(c.ctx(), c.Who)
	if err != nil {
		return nil, err
	}
	body["network"] = policy.Network{Allow: internet}
	var started api.Build
	if err := c.api.With(idempotencyHeader, "e2b-build-"+row.ID).Call(http.MethodPost, "/v1/builds", body, &started); err != nil {
		return nil, err
	}
	return object{}, c.queries.StartE2BBuild(c.ctx(), db.StartE2BBuildParams{ID: row.ID, BuildID: &started.ID, LineSteps: lineSteps})
}
