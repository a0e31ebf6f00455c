package auth

import "slices"

// Scope is a kind of thing that a caller may do.
type Scope string

// The scopes that a tenant's credential can hold.
const (
	SandboxesRead   Scope = "sandboxes:read"
	SandboxesWrite  Scope = "sandboxes:write"
	SandboxesWiden  Scope = "sandboxes:widen"
	SnapshotsRead   Scope = "snapshots:read"
	SnapshotsWrite  Scope = "snapshots:write"
	CommandsRead    Scope = "commands:read"
	CommandsWrite   Scope = "commands:write"
	FilesRead       Scope = "files:read"
	FilesWrite      Scope = "files:write"
	KeysRead        Scope = "keys:read"
	KeysWrite       Scope = "keys:write"
	MembersRead     Scope = "members:read"
	MembersWrite    Scope = "members:write"
	UsageRead       Scope = "usage:read"
	ApprovalsDecide Scope = "approvals:decide"
	AuditRead       Scope = "audit:read"
	WebhooksRead    Scope = "webhooks:read"
	WebhooksWrite   Scope = "webhooks:write"
	PoliciesRead    Scope = "policies:read"
	PoliciesWrite   Scope = "policies:write"
	SecretsRead     Scope = "secrets:read"
	SecretsWrite    Scope = "secrets:write"
	SecretsUse      Scope = "secrets:use"
	ApprovalsRead   Scope = "approvals:read"
	ApprovalsAsk    Scope = "approvals:ask"
	PortsConnect    Scope = "ports:connect"
	PortsShare      Scope = "ports:share"
	TemplatesRead   Scope = "templates:read"
	TemplatesWrite  Scope = "templates:write"
	VolumesRead     Scope = "volumes:read"
	VolumesWrite    Scope = "volumes:write"

	// All stands for every tenant scope that the kind of credential can hold, those added later included.
	All Scope = "*"
)

// What an operation can require in place of a scope. These follow from who the caller is, and are never granted.
const (
	// Admin is a platform admin who acts in no tenant.
	Admin Scope = "admin"
	// Anyone is any caller with a credential.
	Anyone Scope = "anyone"
	// InTenant is any credential of a tenant.
	InTenant Scope = "tenant"
	// SignedIn is a user's session.
	SignedIn Scope = "session"
)

// TenantScopes are the scopes that a tenant's key can hold.
var TenantScopes = []Scope{
	SandboxesRead, SandboxesWrite, SnapshotsRead, SnapshotsWrite, CommandsRead, CommandsWrite, FilesRead, FilesWrite,
	KeysRead, KeysWrite, MembersRead, MembersWrite, UsageRead, ApprovalsDecide,
	AuditRead, WebhooksRead, WebhooksWrite, PoliciesRead, PoliciesWrite, SecretsRead, SecretsWrite, SecretsUse,
	ApprovalsRead, ApprovalsAsk, PortsConnect, PortsShare, TemplatesRead, TemplatesWrite, SandboxesWiden,
	VolumesRead, VolumesWrite,
}

// sandboxScopes are all that a token limited to sandboxes can hold. A scope belongs here only if each of its
// operations heeds Principal.Sandboxes.
var sandboxScopes = []Scope{
	SandboxesRead, SandboxesWrite, SnapshotsRead, SnapshotsWrite, CommandsRead, CommandsWrite, FilesRead, FilesWrite,
	ApprovalsRead, ApprovalsAsk, PortsConnect, PortsShare,
}

// volumeScopes are all that a token limited to volumes can hold.
var volumeScopes = []Scope{VolumesRead, VolumesWrite}

// lastingScopes grant access that would outlive a token, so no token holds them.
var lastingScopes = []Scope{KeysWrite, MembersWrite, WebhooksWrite, PoliciesWrite, SecretsWrite}

// Role is what a user is in a tenant.
type Role string

// The roles.
const (
	Owner    Role = "owner"
	Member   Role = "member"
	Approver Role = "approver"
	Viewer   Role = "viewer"
)

var viewerScopes = []Scope{
	SandboxesRead, SnapshotsRead, CommandsRead, FilesRead, MembersRead, AuditRead, UsageRead,
	PoliciesRead, SecretsRead, ApprovalsRead, TemplatesRead, VolumesRead,
}

// Scopes returns what the role may do.
func (r Role) Scopes() []Scope {
	switch r {
	case Owner:
		return []Scope{All}
	case Member:
		return slices.Concat(viewerScopes, []Scope{
			SandboxesWrite, SandboxesWiden, SnapshotsWrite, CommandsWrite, FilesWrite,
			SecretsUse, ApprovalsAsk, PortsConnect, PortsShare, TemplatesWrite, VolumesWrite,
		})
	case Approver:
		return slices.Concat(viewerScopes, []Scope{ApprovalsDecide})
	case Viewer:
		return slices.Clone(viewerScopes)
	default:
		return nil
	}
}
