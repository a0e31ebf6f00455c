"""What the SDK raises. The errors of the API are named after its codes."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from . import models

if TYPE_CHECKING:
    from ._results import CommandResult


class GloveboxError(Exception):
    """The base of the errors here."""


class ConfigurationError(GloveboxError):
    """The address or the key is missing or malformed."""


class ConnectionFailed(GloveboxError):
    """No whole answer came, so the request may or may not have taken effect."""


class Unreachable(ConnectionFailed):
    """No connection could be made."""


class FileChanged(GloveboxError):
    """A download broke, and cannot go on since the file is no longer the same."""


class WaitTimedOut(GloveboxError, TimeoutError):
    """The process was still running when the time to wait for it ran out."""


class CommandFailed(GloveboxError):
    """A command that was run with `check=True` did not succeed."""

    def __init__(self, result: CommandResult) -> None:
        super().__init__(result)
        self.result = result

    def __str__(self) -> str:
        result = self.result
        end = "timed out" if result.timed_out else f"exited with {result.exit_code}"
        end = "ran out of memory" if result.oom_killed else end
        # A repr, since a sandbox's output is not to steer the terminal that shows the error.
        output = (result.stderr or result.stdout).strip()[-1000:]
        return f"the command {end}: {output!r}" if output else f"the command {end}"


class BuildFailed(GloveboxError):
    """A template's build failed or was cancelled."""

    def __init__(self, build: models.Build) -> None:
        super().__init__(build)
        self.build = build

    def __str__(self) -> str:
        build = self.build
        return f"build {build.id} of {build.template}: {build.error.detail if build.error else build.state}"


class APIError(GloveboxError):
    """The API refused or failed. A code that has no class here gets the class of its status, or else this one."""

    _by_code: ClassVar[dict[str, type[APIError]]] = {}
    _by_status: ClassVar[dict[int, type[APIError]]] = {}

    def __init_subclass__(cls, code: str | None = None, status: int | None = None) -> None:
        if code:
            cls._by_code[code] = cls
        if status:
            cls._by_status[status] = cls

    def __init__(self, problem: models.Problem, retry_after: float | None = None) -> None:
        super().__init__(problem, retry_after)
        self.status = problem.status
        self.code = problem.code
        """Empty if the answer came from something other than Glovebox, such as a reverse proxy."""
        self.detail = problem.detail
        self.trace_id = problem.trace_id
        self.quota = problem.quota
        """The quota that refused, if one did."""
        self.approval = problem.approval
        """The id of the approval that the request waits for, or was denied in."""
        self.retry_after = retry_after
        """The seconds after which the server asked to be tried again."""

    @staticmethod
    def of(problem: models.Problem, retry_after: float | None = None) -> APIError:
        """Returns the error of the class that goes with the problem."""
        # Another server's 404 says nothing of what exists.
        by_status = APIError._by_status.get(problem.status, APIError) if problem.code else APIError
        return APIError._by_code.get(problem.code, by_status)(problem, retry_after)

    def __str__(self) -> str:
        return f"{self.detail} ({self.code}, trace {self.trace_id})" if self.code else self.detail


class InvalidRequest(APIError, code="invalid_request", status=400):
    """The request is malformed, or a value in it is unknown or out of bounds."""


class Unauthenticated(APIError, code="unauthenticated", status=401):
    """The key or token is unknown, expired or revoked."""


class Forbidden(APIError, code="forbidden", status=403):
    """The caller lacks the scope, or is refused as a subclass says."""


class PermissionDenied(Forbidden, code="permission_denied"):
    """The account in the sandbox lacks the permission."""


class PolicyDenied(Forbidden, code="policy_denied"):
    """A policy or the tenant's ceiling refuses."""


class ApprovalRequired(Forbidden, code="approval_required"):
    """A rule asks a person first. `approval` is the id to wait for."""

    approval: str


class TenantSuspended(Forbidden, code="tenant_suspended"):
    """The tenant is suspended, or being deleted."""


class NotFound(APIError, code="not_found", status=404):
    """There is no such thing, or the caller may not see it."""


class FileNotFound(NotFound, code="file_not_found"):
    """The sandbox has no such file."""


class ProcessNotFound(NotFound, code="process_not_found"):
    """The sandbox has no such process."""


class ContextNotFound(NotFound, code="context_not_found"):
    """The code interpreter has no such context."""


class Conflict(APIError, status=409):
    """The request does not fit the state of things."""


class WrongState(Conflict, code="wrong_state"):
    """The state does not allow it, as when the sandbox has ended."""


class SandboxPaused(Conflict, code="sandbox_paused"):
    """The sandbox must be resumed first."""


class SandboxBusy(Conflict, code="sandbox_busy"):
    """Other work is under way, and nothing was done."""


class TakenOver(Conflict, code="taken_over"):
    """A person has control of the sandbox, until they hand it back."""


class TransactionInProgress(Conflict, code="transaction_in_progress"):
    """A transactional command has the sandbox to itself."""


class Interrupted(Conflict, code="interrupted"):
    """A pause, rollback, delete or restart cut the request short. It may have taken effect."""


class AlreadyExists(Conflict, code="already_exists"):
    """The name is taken."""


class SandboxLimit(Conflict, code="sandbox_limit"):
    """The sandbox has as many processes, connections or the like as it may."""


class TenantLimit(Conflict, code="tenant_limit"):
    """The tenant has as many keys, secrets, volumes or the like as it may."""


class SnapshotDamaged(Conflict, code="snapshot_damaged"):
    """A file of the snapshot is missing or changed."""


class SnapshotIncompatible(Conflict, code="snapshot_incompatible"):
    """The saved memory cannot be restored. `memory=False` starts from the disk alone."""


class TooLarge(APIError, code="too_large", status=413):
    """The body is past its limit."""


class DiskFull(TooLarge, code="disk_full"):
    """The sandbox's disk has no room."""


class InvalidRange(APIError, code="invalid_range"):
    """The range holds none of the file."""


class Unsatisfiable(APIError, code="unsatisfiable"):
    """The installation cannot do this."""


class IdempotencyMismatch(APIError, code="idempotency_mismatch"):
    """The idempotency key belongs to another request."""


class QuotaExceeded(APIError, code="quota_exceeded"):
    """`quota` names the quota, its limit and the use."""

    quota: models.QuotaExcess


class RateLimited(APIError, code="rate_limited"):
    """The tenant makes too many requests."""


class PortClosed(APIError, code="port_closed"):
    """Nothing in the sandbox listens on the port."""


class RuntimeFailed(APIError, code="runtime_failed"):
    """The sandbox did not start, or gave an answer that cannot be believed."""


class Unavailable(APIError, code="unavailable", status=503):
    """The installation cannot serve the request just now."""


class NoCapacity(Unavailable, code="no_capacity"):
    """No host has room."""
