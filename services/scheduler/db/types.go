// Package db holds the scheduler's SQL.
//
// Locks are always taken in one order: sandboxes (several by id), then a snapshot, then hosts (two by id), then volumes (by id), then a tenant's quota.
// Triggers lock the host, the volumes and the quota, as the last steps of any statement that changes what is reserved or stored, so
// such a statement keeps to one tenant, and to one host unless it already holds both.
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
	Moving      State = "moving"
	Deleting    State = "deleting"
)

// Transitional reports whether a change is under way.
func (s State) Transitional() bool {
	return s == Creating || s == Pausing || s == Resuming || s == RollingBack || s == Moving || s == Deleting
}

// FirstEpoch returns the epoch at which the change under way began, by which its outcome is kept.
func (s Sandbox) FirstEpoch() int64 { return s.Epoch - s.PendingEpochs }

// Strings is a JSON object of strings. A nil one is SQL's NULL.
type Strings map[string]string
