// Package problem holds the errors that may be shown to a tenant. Any other error is logged and shown as Internal.
package problem

import (
	"errors"
	"fmt"
	"net/http"
)

// Code is a stable name for a kind of error. Clients match on it, so a code is never renamed.
type Code string

// The codes of the API.
const (
	InvalidRequest       Code = "invalid_request"
	Unauthenticated      Code = "unauthenticated"
	Forbidden            Code = "forbidden"
	PolicyDenied         Code = "policy_denied"
	ApprovalRequired     Code = "approval_required"
	PortClosed           Code = "port_closed"
	TenantSuspended      Code = "tenant_suspended"
	TooManyAttempts      Code = "too_many_attempts"
	NotFound             Code = "not_found"
	MethodNotAllowed     Code = "method_not_allowed"
	AlreadyExists        Code = "already_exists"
	WrongState           Code = "wrong_state"
	SandboxPaused        Code = "sandbox_paused"
	InTransaction        Code = "transaction_in_progress"
	SandboxBusy          Code = "sandbox_busy"
	TakenOver            Code = "taken_over"
	Interrupted          Code = "interrupted"
	SnapshotDamaged      Code = "snapshot_damaged"
	SnapshotIncompatible Code = "snapshot_incompatible"
	TooLarge             Code = "too_large"
	InvalidRange         Code = "invalid_range"
	Unsatisfiable        Code = "unsatisfiable"
	IdempotencyMismatch  Code = "idempotency_mismatch"
	FileNotFound         Code = "file_not_found"
	PermissionDenied     Code = "permission_denied"
	ProcessNotFound      Code = "process_not_found"
	ContextNotFound      Code = "context_not_found"
	SandboxLimit         Code = "sandbox_limit"
	TenantLimit          Code = "tenant_limit"
	DiskFull             Code = "disk_full"
	QuotaExceeded        Code = "quota_exceeded"
	RateLimited          Code = "rate_limited"
	NoCapacity           Code = "no_capacity"
	Unavailable          Code = "unavailable"
	RuntimeFailed        Code = "runtime_failed"
	Internal             Code = "internal"
)

// StaleEpoch tells a service that its view of a sandbox is out of date. It never reaches a tenant.
const StaleEpoch Code = "stale_epoch"

var statuses = map[Code]int{
	InvalidRequest:       http.StatusBadRequest,
	Unauthenticated:      http.StatusUnauthorized,
	Forbidden:            http.StatusForbidden,
	PolicyDenied:         http.StatusForbidden,
	ApprovalRequired:     http.StatusForbidden,
	PortClosed:           http.StatusBadGateway,
	TenantSuspended:      http.StatusForbidden,
	TooManyAttempts:      http.StatusTooManyRequests,
	PermissionDenied:     http.StatusForbidden,
	NotFound:             http.StatusNotFound,
	FileNotFound:         http.StatusNotFound,
	ProcessNotFound:      http.StatusNotFound,
	ContextNotFound:      http.StatusNotFound,
	MethodNotAllowed:     http.StatusMethodNotAllowed,
	AlreadyExists:        http.StatusConflict,
	WrongState:           http.StatusConflict,
	SandboxPaused:        http.StatusConflict,
	InTransaction:        http.StatusConflict,
	SandboxBusy:          http.StatusConflict,
	TakenOver:            http.StatusConflict,
	Interrupted:          http.StatusConflict,
	SnapshotDamaged:      http.StatusConflict,
	SnapshotIncompatible: http.StatusConflict,
	SandboxLimit:         http.StatusConflict,
	TenantLimit:          http.StatusConflict,
	StaleEpoch:           http.StatusConflict,
	TooLarge:             http.StatusRequestEntityTooLarge,
	DiskFull:             http.StatusRequestEntityTooLarge,
	InvalidRange:         http.StatusRequestedRangeNotSatisfiable,
	Unsatisfiable:        http.StatusUnprocessableEntity,
	IdempotencyMismatch:  http.StatusUnprocessableEntity,
	QuotaExceeded:        http.StatusTooManyRequests,
	RateLimited:          http.StatusTooManyRequests,
	Internal:             http.StatusInternalServerError,
	RuntimeFailed:        http.StatusBadGateway,
	NoCapacity:           http.StatusServiceUnavailable,
	Unavailable:          http.StatusServiceUnavailable,
}

// Status returns the HTTP status that goes with the code.
func (c Code) Status() int {
	if status, known := statuses[c]; known {
		return status
	}
	return http.StatusInternalServerError
}

// Error is a problem. Its detail names the cause and the remedy, and holds nothing about the host or another tenant.
type Error struct {
	Code   Code   `json:"code"`
	Detail string `json:"detail"`
	// Quota is set when one of a tenant's quotas refuses.
	Quota *Quota `json:"quota,omitempty"`
	// Approval is the id of the approval that the request waits for, or was denied in.
	Approval string `json:"approval,omitempty"`
}

// Quota says which quota refused a request, in that quota's unit.
type Quota struct {
	Name      string `json:"name"`
	Limit     int64  `json:"limit"`
	Used      int64  `json:"used"`
	Requested int64  `json:"requested"`
}

func (e *Error) Error() string { return e.Detail }

// New returns a problem with a formatted detail.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Detail: fmt.Sprintf(format, args...)}
}

// As returns the problem in err's chain, if there is one.
func As(err error) (*Error, bool) {
	return errors.AsType[*Error](err)
}

// Is reports whether err's chain holds a problem with the code.
func Is(err error, code Code) bool {
	found, ok := As(err)
	return ok && found.Code == code
}
