package auth

import (
	"slices"

	"github.com/glovebox/glovebox/services/internal/problem"
)

// Scope is a kind of thing that a key may do.
type Scope string

// The scopes.
const (
	SandboxesRead  Scope = "sandboxes:read"
	SandboxesWrite Scope = "sandboxes:write"
	SnapshotsRead  Scope = "snapshots:read"
	SnapshotsWrite Scope = "snapshots:write"
	CommandsRead   Scope = "commands:read"
	CommandsWrite  Scope = "commands:write"
	FilesRead      Scope = "files:read"
	FilesWrite     Scope = "files:write"

	// All stands for every tenant scope, those added later included.
	All Scope = "*"
	// Admin is held by the keys that have no tenant, and by no others.
	Admin Scope = "admin"
)

// TenantScopes are the scopes that a tenant's key can hold.
var TenantScopes = []Scope{
	SandboxesRead, SandboxesWrite, SnapshotsRead, SnapshotsWrite, CommandsRead, CommandsWrite, FilesRead, FilesWrite,
}

// Principal is an authenticated caller. The zero value may do nothing.
type Principal struct {
	// TenantID is empty for a platform admin.
	TenantID string
	// Actor says who asks, such as "key:<id>".
	Actor string
	// Delegators are those for whom Actor acts, from the key or user at the root down to the maker of its token.
	Delegators []string
	Scopes     []Scope
}

// Require is the one place that decides whether a caller holds a scope.
func (p Principal) Require(scope Scope) error {
	switch {
	case scope == Admin && p.TenantID != "":
		return problem.New(problem.Forbidden, "this needs a platform admin's key, and yours is a tenant's")
	case scope != Admin && p.TenantID == "":
		return problem.New(problem.Forbidden, "a platform admin's key owns no sandboxes; use a tenant's key")
	case !slices.Contains(p.Scopes, scope) && !slices.Contains(p.Scopes, All):
		return problem.New(problem.Forbidden, "the key lacks the scope %q; use a key that has it", scope)
	}
	return nil
}
