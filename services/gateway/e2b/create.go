package e2b

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox/glovebox/services/gateway/api"
	"github.com/glovebox/glovebox/services/gateway/db"
	"github.com/glovebox/glovebox/services/gateway/e2b/edge"
	"github.com/glovebox/glovebox/services/gateway/localapi"
	"github.com/glovebox/glovebox/services/gateway/ops"
	"github.com/glovebox/glovebox/services/internal/auth"
	"github.com/glovebox/glovebox/services/internal/problem"
	"github.com/glovebox/glovebox/services/internal/quota"
)

const (
	defaultTimeoutSeconds = 300
	undoTimeout           = time.Minute
)

type newSandbox struct {
	TemplateID      string `json:"templateID"`
	Timeout         *int   `json:"timeout"`
	CPUCount        int32  `json:"cpuCount"`
	MemoryMB        int32  `json:"memoryMB"`
	AutoPause       bool   `json:"autoPause"`
	AutoPauseMemory *bool  `json:"autoPauseMemory"`
	AutoResume      struct {
		Enabled bool `json:"enabled"`
	} `json:"autoResume"`
	Retention *int64 `json:"pausedRetentionSeconds"`
	// Secure changes nothing, as in E2B: the daemon always demands its token.
	Secure   bool              `json:"secure"`
	Internet *bool             `json:"allow_internet_access"`
	Network  network           `json:"network"`
	Metadata map[string]string `json:"metadata"`
	EnvVars  map[string]string `json:"envVars"`
	MCP      map[string]any    `json:"mcp"`
	IAM      struct {
		Tokens map[string]any `json:"tokens"`
	} `json:"iam"`
	VolumeMounts []volumeMount `json:"volumeMounts"`
}

func (n newSandbox) check() error {
	switch {
	case n.MCP != nil:
		return unsupported("the option mcp")
	case len(n.IAM.Tokens) > 0:
		return unsupported("workload identity tokens (iam)")
	case n.TemplateID == "" || !storable(n.TemplateID):
		return invalid("templateID must name a template or a snapshot")
	case n.AutoResume.Enabled && isFalse(n.AutoPauseMemory):
		return invalid("autoResume needs the sandbox's memory; leave autoPauseMemory out")
	}
	return cmp.Or(checkRetention(n.Retention), n.Network.check())
}

func isFalse(option *bool) bool { return option != nil && !*option }

func (c *call) createSandbox() (any, error) {
	var asked newSandbox
	if err := c.decode(&asked); err != nil {
		return nil, err
	} else if err := asked.check(); err != nil {
		return nil, err
	}
	kept := record{retention: asked.Retention, settings: settings{
		exposure: asked.Network.exposure, Egress: asked.Network.egress, InternetAsked: asked.Internet,
		RebootAfterTimeout: asked.AutoPause && isFalse(asked.AutoPauseMemory),
	}}
	body := object{"auto_resume": asked.AutoResume.Enabled, "volumes": nativeMounts(asked.VolumeMounts)}
	if asked.AutoPause {
		body["on_timeout"] = api.OnTimeoutPause
	}
	body["labels"], kept.overflow = splitMetadata(asked.Metadata)
	templateID, err := c.addOrigin(body, asked)
	if err != nil {
		return nil, err
	}
	if kept.Applied, err = c.translateEgress(kept.Egress, asked.Internet); err != nil {
		return nil, err
	}
	body["network"] = kept.Applied
	if err := c.addEnvironment(body, asked.EnvVars, templateID, kept.Applied); err != nil {
		return nil, err
	}
	var made api.Sandbox
	once := c.api.With(idempotencyHeader, c.r.Header.Get(idempotencyHeader))
	if err := withTimeout(body, asked.Timeout, func() error { return once.Call(http.MethodPost, "/v1/sandboxes", body, &made) }); err != nil {
		return nil, err
	}
	var repeated bool
	if once.Header != nil {
		kept.Request = asked.digest()
		if repeated, err = c.isRepeat(made.ID, kept.Request); err != nil {
			return nil, err
		}
	}
	shown, err := c.adopt(made, kept, asked.Network.AllowPublicTraffic)
	if err != nil && !repeated && (once.Header == nil || isRefusal(err)) {
		c.undo(made) // With an idempotency key, a repeat would find it and finish.
	}
	return shown, err
}

func (n newSandbox) digest() string {
	encoded, _ := json.Marshal(n) // It was JSON before.
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:])
}

// isRepeat reports whether an earlier request made the sandbox. The native API has compared only what it was sent, which
// leaves out whether the ports are public.
func (c *call) isRepeat(sandboxID, request string) (bool, error) {
	records, err := c.records(c.ctx(), sandboxID)
	earlier := records[sandboxID].Request
	if earlier != "" && earlier != request {
		err = problem.New(problem.IdempotencyMismatch, "the idempotency key was used with other options; repeat those, or give a new key")
	}
	return earlier != "", err
}

// withTimeout makes a call with a lifetime in its body. E2B's default gives way to a tenant's shorter limit.
func withTimeout(body object, timeout *int, send func() error) error {
	body["timeout_seconds"] = defaultTimeoutSeconds
	if timeout != nil {
		if *timeout < 0 {
			return invalid("timeout is %d, but cannot be negative", *timeout)
		}
		body["timeout_seconds"] = max(*timeout, 1)
	}
	err := send()
	if refusal, ok := problem.As(err); ok && timeout == nil && refusal.Quota != nil && refusal.Quota.Name == quota.Lifetime {
		delete(body, "timeout_seconds")
		return send()
	}
	return err
}

// resolve finds what a name starts: a template's version, or else the snapshot whose id it returns.
func (c *call) resolve(named reference) (version db.ResolveE2BTemplateRow, snapshotID string, err error) {
	version, err = c.queries.ResolveE2BTemplate(c.ctx(), db.ResolveE2BTemplateParams{TenantID: c.Who.TenantID, Reference: named.template()})
	if !errors.Is(err, pgx.ErrNoRows) {
		return version, "", err
	}
	snapshots, err := c.findSnapshots(named, false, false)
	if err != nil || len(snapshots) == 0 {
		return version, "", cmp.Or(err, notFound("template", named.String()))
	}
	return version, snapshots[0].ID, nil
}

// addOrigin says what a sandbox starts from, and in which size. It returns the id by which E2B's clients know that.
func (c *call) addOrigin(body object, asked newSandbox) (templateID string, err error) {
	reference := parseReference(asked.TemplateID)
	version, snapshotID, err := c.resolve(reference)
	if err != nil {
		return "", err
	}
	if snapshotID != "" {
		// The native API takes only an id, which cannot be guessed as a name can.
		if err := c.Who.Require(auth.SnapshotsRead); err != nil && snapshotID != reference.name {
			return "", err
		}
		body["snapshot"], templateID = snapshotID, snapshotID
	} else {
		body["template"], body["requires"] = reference.template(), []api.Capability{api.CapabilityMemorySnapshot}
		templateID = reference.templateName()
	}
	switch {
	case version.MaxVcpus != 0 && asked.CPUCount > version.MaxVcpus:
		return "", invalid("cpuCount is %d, but the template's maxCpuCount is %d", asked.CPUCount, version.MaxVcpus)
	case version.MaxMemoryMib != 0 && asked.MemoryMB > version.MaxMemoryMib:
		return "", invalid("memoryMB is %d, but the template's maxMemoryMB is %d", asked.MemoryMB, version.MaxMemoryMib)
	}
	setUnlessZero(body, "vcpus", cmp.Or(asked.CPUCount, version.Vcpus))
	setUnlessZero(body, "memory_mib", cmp.Or(asked.MemoryMB, version.MemoryMib))
	setUnlessZero(body, "disk_mib", version.DiskMib)
	return templateID, nil
}

// adopt makes a new native sandbox one of E2B's. Unless the client says, its ports are public if they may be.
func (c *call) adopt(made api.Sandbox, kept record, public *bool) (connection, error) {
	if err := c.keep(c.ctx(), made.ID, kept); err != nil {
		return connection{}, err
	}
	mayShare, err := c.Ops.MaySharePorts(c.ctx(), c.Who)
	if err == nil && !isFalse(public) && (mayShare || public != nil) {
		err = c.api.Call(http.MethodPut, sandboxPath(made.ID, "/ports/0/share"), nil, nil)
	}
	if err != nil {
		return connection{}, err
	}
	return c.connectionTo(made.ID, made.Template, int32(made.Vcpus), int32(made.MemoryMib))
}

// undo deletes sandboxes of which the client will never learn. If that fails, their timeouts end them.
func (c *call) undo(made ...api.Sandbox) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx()), undoTimeout)
	defer cancel()
	for _, sandbox := range made {
		_ = localapi.Client{API: c.API, Outer: c.r.WithContext(ctx)}.Call(http.MethodDelete, sandboxPath(sandbox.ID, ""), nil, nil)
	}
}

// identity is the part that all of E2B's views of a sandbox share.
type identity struct {
	SandboxID   string `json:"sandboxID"`
	TemplateID  string `json:"templateID"`
	Alias       string `json:"alias"`
	ClientID    string `json:"clientID"`
	EnvdVersion string `json:"envdVersion"`
	CPUCount    int32  `json:"cpuCount"`
	MemoryMB    int32  `json:"memoryMB"`
}

func identityOf(id, template string, vcpus, memoryMiB int32) identity {
	name, _, _ := strings.Cut(strings.ReplaceAll(template, "@", ":"), ":")
	return identity{
		SandboxID: id, TemplateID: name, Alias: aliasOf(name), ClientID: "glovebox", EnvdVersion: edge.DaemonVersion,
		CPUCount: vcpus, MemoryMB: memoryMiB,
	}
}

// connection is what a client needs to reach a sandbox.
type connection struct {
	identity
	Domain       string `json:"domain"`
	AccessToken  string `json:"envdAccessToken"`
	TrafficToken string `json:"trafficAccessToken"`
}

func (c *call) connectionTo(id, template string, vcpus, memoryMiB int32) (shown connection, err error) {
	shown = connection{identity: identityOf(id, template, vcpus, memoryMiB), Domain: c.domain()}
	shown.AccessToken, err = c.Ops.IssueTicket(c.ctx(), c.Pass,
		ops.Ticket{Purpose: edge.AccessPurpose, Object: id}, ops.TicketTerms{OfSandbox: true, Signs: true})
	if err == nil {
		shown.TrafficToken, err = c.Ops.IssueTicket(c.ctx(), c.Pass,
			ops.Ticket{Purpose: edge.TrafficPurpose, Object: id}, ops.TicketTerms{OfSandbox: true})
	}
	return shown, err
}

// domain is never empty, since a client would then send a sandbox's traffic, with its tokens, to E2B's own.
func (c *call) domain() string { return cmp.Or(c.Services.Suffix(), "no-service-domain.invalid") }

func (c *call) forkSandbox() (any, error) {
	asked := struct {
		Timeout *int `json:"timeout"`
		Count   int  `json:"count"`
	}{Count: 1}
	if err := c.decode(&asked); err != nil {
		return nil, err
	}
	parent, kept, err := c.recordedSandbox()
	if err != nil {
		return nil, err
	}
	public, err := c.isPublic()
	if err != nil {
		return nil, err
	}
	var children api.Forks
	body := object{"count": asked.Count}
	err = withTimeout(body, asked.Timeout, func() error { return c.api.Call(http.MethodPost, sandboxPath(parent.ID, "/forks"), body, &children) })
	if err != nil {
		return nil, c.ifEnded(err)
	}
	var private *bool
	if !public {
		private = &public
	}
	results := make([]map[string]connection, len(children.Items))
	for i, child := range children.Items {
		shown, err := c.adopt(child, kept, private)
		if err != nil {
			c.undo(children.Items...)
			return nil, err
		}
		results[i] = map[string]connection{"sandbox": shown}
	}
	return results, nil
}

// isRefusal reports whether a repeat would fail in the same way.
func isRefusal(err error) bool {
	refusal, shown := problem.As(err)
	return shown && refusal.Code.Status() < http.StatusInternalServerError
}
