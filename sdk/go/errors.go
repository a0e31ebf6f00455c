package glovebox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"time"
)

const maxProblemBytes = 1 << 20

// ErrorCode is a kind of refusal, for errors.Is. A code that is newer than this package is ErrorCode("its_name").
type ErrorCode string

func (c ErrorCode) Error() string { return string(c) }

// The codes of the API.
const (
	ErrAlreadyExists         ErrorCode = "already_exists"
	ErrApprovalRequired      ErrorCode = "approval_required"
	ErrContextNotFound       ErrorCode = "context_not_found"
	ErrDiskFull              ErrorCode = "disk_full"
	ErrFileNotFound          ErrorCode = "file_not_found"
	ErrForbidden             ErrorCode = "forbidden"
	ErrIdempotencyMismatch   ErrorCode = "idempotency_mismatch"
	ErrInternal              ErrorCode = "internal"
	ErrInterrupted           ErrorCode = "interrupted"
	ErrInvalidRange          ErrorCode = "invalid_range"
	ErrInvalidRequest        ErrorCode = "invalid_request"
	ErrMethodNotAllowed      ErrorCode = "method_not_allowed"
	ErrNoCapacity            ErrorCode = "no_capacity"
	ErrNotFound              ErrorCode = "not_found" // Also matches a missing file, process or context.
	ErrPermissionDenied      ErrorCode = "permission_denied"
	ErrPolicyDenied          ErrorCode = "policy_denied"
	ErrPortClosed            ErrorCode = "port_closed"
	ErrProcessNotFound       ErrorCode = "process_not_found"
	ErrQuotaExceeded         ErrorCode = "quota_exceeded"
	ErrRateLimited           ErrorCode = "rate_limited"
	ErrRuntimeFailed         ErrorCode = "runtime_failed"
	ErrTakenOver             ErrorCode = "taken_over"
	ErrSandboxBusy           ErrorCode = "sandbox_busy"
	ErrSandboxLimit          ErrorCode = "sandbox_limit"
	ErrSandboxPaused         ErrorCode = "sandbox_paused"
	ErrSnapshotDamaged       ErrorCode = "snapshot_damaged"
	ErrSnapshotIncompatible  ErrorCode = "snapshot_incompatible"
	ErrTenantLimit           ErrorCode = "tenant_limit"
	ErrTenantSuspended       ErrorCode = "tenant_suspended"
	ErrTooLarge              ErrorCode = "too_large"
	ErrTooManyAttempts       ErrorCode = "too_many_attempts"
	ErrTransactionInProgress ErrorCode = "transaction_in_progress"
	ErrUnauthenticated       ErrorCode = "unauthenticated"
	ErrUnavailable           ErrorCode = "unavailable"
	ErrUnsatisfiable         ErrorCode = "unsatisfiable"
	ErrWrongState            ErrorCode = "wrong_state"
)

// Errors that arise in the client.
var (
	// ErrConnection means that no whole answer came, so the request may or may not have taken effect.
	ErrConnection = errors.New("the connection to Glovebox failed")
	// ErrOutputLost means that a process outran its reader, which StartProcessRequest.WaitForReader prevents.
	ErrOutputLost = errors.New("output was lost")
	// ErrRewound means that the sandbox was rolled back under a process whose output was being copied.
	ErrRewound = errors.New("the sandbox was rolled back, so the output so far no longer holds")
	// ErrFileChanged means that a download broke, and that the rest of the same file was no longer to be had.
	ErrFileChanged = errors.New("the file changed while it was being read")
	// ErrSkipped means that an archive was unpacked but for entries that were not safe.
	ErrSkipped = errors.New("not everything was copied")
)

// Error is a refusal. Its Code is empty if it came from a proxy on the way.
type Error struct {
	Problem
	// RetryAfter is how long the server asked the client to wait, if it did.
	RetryAfter time.Duration
}

func (e *Error) Error() string {
	switch {
	case e.Code == "":
		return e.Detail
	case e.Status >= http.StatusInternalServerError:
		return fmt.Sprintf("%s (%s, trace_id %s)", e.Detail, e.Code, e.TraceID)
	default:
		return fmt.Sprintf("%s (%s)", e.Detail, e.Code)
	}
}

// Is matches the error's code, and the errors of package fs that mean the same.
func (e *Error) Is(target error) bool {
	code := ErrorCode(e.Code)
	switch target {
	case ErrNotFound:
		return code != "" && e.Status == http.StatusNotFound
	case fs.ErrNotExist:
		return code == ErrFileNotFound
	case fs.ErrExist:
		return code == ErrAlreadyExists
	case fs.ErrPermission:
		return code == ErrPermissionDenied
	default:
		return target == code
	}
}

// refusalOf reads and closes an answer that is no success.
func refusalOf(response *http.Response) *Error {
	defer response.Body.Close()
	refusal := &Error{RetryAfter: retryAfter(response.Header.Get("Retry-After"))}
	if err := json.NewDecoder(io.LimitReader(response.Body, maxProblemBytes)).Decode(&refusal.Problem); err != nil || refusal.Code == "" {
		refusal.Problem = Problem{
			Title:  http.StatusText(response.StatusCode),
			Detail: fmt.Sprintf("the answer %q is not Glovebox's; check GLOVEBOX_URL, and any proxy on the way", response.Status),
		}
		if location := response.Header.Get("Location"); location != "" {
			refusal.Detail = fmt.Sprintf("the request was redirected to %q; set GLOVEBOX_URL to the installation's own address", location)
		}
	}
	refusal.Status = response.StatusCode
	return refusal
}

func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return max(time.Until(date), 0)
	}
	return 0
}

func broken(cause error) error { return fmt.Errorf("%w: %w", ErrConnection, cause) }
