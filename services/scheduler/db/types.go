// Package db holds the scheduler's SQL.
//
// Locks are always taken in one order: sandboxes (several by id), then a snapshot, then a host, then a tenant's quota.
// Triggers lock the host and the quota, as the last steps of any statement that changes what is reserved or stored, so
// such a statement keeps to one host and one tenant.
package db

//go:generate sqlc generate

// State is the state of a sandbox or a snapshot.
type State string

// The settled states.
const (
	Running     State = "running"
	Paused      State = "paused"
	Unreachable State = "unreachable"
	Failed      State = "failed"
	Deleted     State = "deleted"
	Ready       State = "ready"
)

// The states in which a change has been asked of the host.
const (
	Creating    State = "creating"
	Pausing     State = "pausing"
	Resuming    State = "resuming"
	RollingBack State = "rolling_back"
	Deleting    State = "deleting"
)

// Transitional reports whether a change is under way.
func (s State) Transitional() bool {
	return s == Creating || s == Pausing || s == Resuming || s == RollingBack || s == Deleting
}

// Strings is a JSON object of strings. A nil one is SQL's NULL.
type Strings map[string]string
