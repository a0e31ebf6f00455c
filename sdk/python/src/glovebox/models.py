# Generated from openapi/ by `make generate`. DO NOT EDIT.
"""What the API answers. A newer server may give an enumeration values that are not listed here."""

from __future__ import annotations

from base64 import b64decode
from collections.abc import Mapping
from datetime import datetime
from typing import Any, Literal

from ._model import Model, list_of, read_time, text_or

ApprovalDecision = Literal["always", "deny", "once", "timed"]
ApprovalKind = Literal["command", "network", "secret"]
ApprovalOrigin = Literal["request", "rule"]
ApprovalState = Literal["cancelled", "denied", "expired", "granted", "lapsed", "pending", "spent", "withdrawn"]
ApprovalStreamEventType = Literal["approval", "error", "keepalive", "ready"]
AuditFaultKind = Literal["changed", "removed", "reordered"]
AuditOutcome = Literal["failed", "interrupted", "refused", "started", "succeeded"]
AuditStreamEventType = Literal["error", "event", "keepalive", "lost", "ready"]
BuildLogEventType = Literal["end", "error", "keepalive", "output"]
BuildState = Literal["cancelled", "failed", "queued", "running", "succeeded"]
Capability = Literal["disk_snapshot", "memory_snapshot", "shared_memory"]
CodeEventType = Literal["end", "error", "keepalive", "queued", "result", "started", "stderr", "stdout"]
CodeLanguage = Literal["bash", "javascript", "python", "typescript"]
CodePlotKind = Literal["bar", "box", "line", "other", "pie", "scatter"]
CommandRulesDefault = Literal["allow", "ask", "deny"]
ConnectionDecision = Literal["allowed", "asked", "blocked", "would_block"]
DrainBlockerKind = Literal["sandbox", "snapshot", "volume"]
Encoding = Literal["base64", "utf-8"]
ExportAnyAuditEventsFormat = Literal["csv", "jsonl"]
ExportAuditEventsFormat = Literal["csv", "jsonl"]
FileChangeKind = Literal["created", "deleted", "modified"]
FileInfoType = Literal["directory", "file", "other", "symlink"]
HostState = Literal["cordoned", "drained", "draining", "joining", "lost", "ready", "stopped", "unreachable"]
JoinTokenState = Literal["active", "expired", "revoked", "used_up"]
MinIsolation = Literal["emulated", "microvm", "userspace-kernel"]
OnTimeout = Literal["delete", "pause"]
OutputEventType = Literal["acknowledge", "cursor", "error", "exit", "keepalive", "lost", "rewound", "stderr", "stdout"]
OverviewPeriod = Literal["day", "hour", "month", "week"]
ProcessState = Literal["exited", "running"]
RelativeKind = Literal["sandbox", "snapshot"]
Role = Literal["approver", "member", "owner", "viewer"]
Runtime = Literal["gvisor", "kata", "qemu"]
SandboxIsolation = Literal["emulated", "microvm", "userspace-kernel"]
SandboxState = Literal[
    "creating",
    "deleted",
    "deleting",
    "failed",
    "moving",
    "paused",
    "pausing",
    "resuming",
    "rolling_back",
    "running",
    "unreachable",
]
SandboxStreamEventType = Literal["error", "keepalive", "ready", "sandboxes"]
Scope = Literal[
    "*",
    "approvals:ask",
    "approvals:decide",
    "approvals:read",
    "audit:read",
    "commands:read",
    "commands:write",
    "files:read",
    "files:write",
    "keys:read",
    "keys:write",
    "members:read",
    "members:write",
    "policies:read",
    "policies:write",
    "ports:connect",
    "ports:share",
    "sandboxes:read",
    "sandboxes:widen",
    "sandboxes:write",
    "secrets:read",
    "secrets:use",
    "secrets:write",
    "snapshots:read",
    "snapshots:write",
    "templates:read",
    "templates:write",
    "usage:read",
    "volumes:read",
    "volumes:write",
    "webhooks:read",
    "webhooks:write",
]
Signal = Literal[
    "SIGABRT",
    "SIGALRM",
    "SIGCONT",
    "SIGHUP",
    "SIGINT",
    "SIGKILL",
    "SIGPIPE",
    "SIGQUIT",
    "SIGSTOP",
    "SIGTERM",
    "SIGTSTP",
    "SIGUSR1",
    "SIGUSR2",
    "SIGWINCH",
]
SnapshotKind = Literal["disk", "full"]
Storage = Literal["host", "shared"]
TenantState = Literal["active", "deleting", "suspended"]
TerminalResizeType = Literal["resize"]
VolumeState = Literal["lost", "ready"]
VolumeStorage = Literal["host", "shared"]
WatchEventType = Literal[
    "attributes", "created", "deleted", "error", "keepalive", "modified", "moved", "overflow", "ready"
]
WebhookDeliveryState = Literal["failed", "pending", "succeeded"]
WebhookEventType = Literal[
    "approval.decided",
    "approval.ended",
    "approval.requested",
    "audit.event",
    "build.cancelled",
    "build.failed",
    "build.started",
    "build.succeeded",
    "sandbox.change_failed",
    "sandbox.created",
    "sandbox.deleted",
    "sandbox.failed",
    "sandbox.moved",
    "sandbox.paused",
    "sandbox.reachable",
    "sandbox.resumed",
    "sandbox.rolled_back",
    "sandbox.unreachable",
    "snapshot.created",
    "snapshot.deleted",
    "volume.created",
    "volume.deleted",
    "volume.found",
    "volume.lost",
    "volume.resized",
    "volume.reverted",
]


class ActorList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[ActorName] = self._field("items", list_of(ActorName))


class ActorName(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.actor: str = self._field("actor")
        self.name: str = self._field("name")


class Approval(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.sandbox: str = self._field("sandbox")
        self.kind: ApprovalKind = self._field("kind")
        self.state: ApprovalState = self._field("state")
        """A `pending` approval becomes `granted`, `denied`, `expired` (nobody answered) or `cancelled` (its sandbox
        ended). A grant becomes `spent`, `withdrawn` or `lapsed` (its time or its sandbox ended).
        """
        self.host: str | None = self._field("host")
        self.methods: list[str] | None = self._field("methods")
        self.paths: list[str] | None = self._field("paths")
        self.secret: str | None = self._field("secret")
        self.placeholder: str | None = self._field("placeholder")
        """What the sandbox sends in place of the secret."""
        self.command: str | None = self._field("command")
        self.argv: list[str] | None = self._field("argv")
        self.cwd: str | None = self._field("cwd")
        self.user: str | None = self._field("user")
        self.origin: ApprovalOrigin = self._field("origin")
        """Whether someone asked, or an `ask` rule tripped."""
        self.reason: str = self._field("reason")
        """The asker's own words, or the rule that tripped. Show it as plain text."""
        self.asked_by: str = self._field("asked_by")
        """The first actor who asked, or `sandbox` for code inside."""
        self.asks: int = self._field("asks")
        """How often it was asked for while pending."""
        self.created_at: datetime = self._field("created_at", read_time)
        self.expires_at: datetime | None = self._field("expires_at", read_time)
        """When it expires if pending, or when its grant lapses."""
        self.decision: ApprovalDecision | None = self._field("decision")
        """`once` is good for one connection, one request with a secret, or one run of a command. `timed` lasts for
        `duration_seconds`, and `always` as long as the sandbox.
        """
        self.decided_by: str | None = self._field("decided_by")
        self.decided_at: datetime | None = self._field("decided_at", read_time)
        self.note: str | None = self._field("note")


class ApprovalList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Approval] = self._field("items", list_of(Approval))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class ApprovalStreamEvent(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.type: ApprovalStreamEventType = self._field("type")
        """`error` ends the stream."""
        self.approval: Approval | None = self._field("approval", Approval)
        self.error: Problem | None = self._field("error", Problem)
        """An error, in the form of RFC 9457."""


class AuditEvent(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.tenant: str | None = self._field("tenant")
        """Absent in the platform's log."""
        self.time: datetime = self._field("time", read_time)
        """When the action began."""
        self.action: str = self._field("action")
        self.outcome: AuditOutcome = self._field("outcome")
        """`started` means that the end is not known. If it becomes known, a later event names this one in
        `details.start_event`.
        """
        self.code: str | None = self._field("code")
        """The code of the problem, if there was one."""
        self.actor: str = self._field("actor")
        """A key, user or token; or `system`, `anonymous` or, in a summary, `several`."""
        self.delegators: list[str] = self._field("delegators")
        """Those for whom the actor acted, from the root down."""
        self.sandbox: str | None = self._field("sandbox")
        self.trace_id: str | None = self._field("trace_id")
        self.source_address: str | None = self._field("source_address")
        self.details: dict[str, Any] = self._field("details")
        """What is particular to the action."""
        self.read: bool | None = self._field("read")
        """Marks a plain read, such as a list of sandboxes, that was not refused."""
        self.sequence: int | None = self._field("sequence")
        """Its place in the chain, from 1 and with no gap. Absent until it is sealed."""
        self.previous_hash: str | None = self._field("previous_hash")
        self.hash: str | None = self._field("hash")


class AuditEventList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[AuditEvent] = self._field("items", list_of(AuditEvent))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class AuditFault(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.kind: AuditFaultKind = self._field("kind")
        self.sequence: int = self._field("sequence")
        self.event: str | None = self._field("event")
        """The id of the event, unless it is gone."""
        self.detail: str = self._field("detail")


class AuditRetention(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.retention_days: int | None = self._field("retention_days")
        """Null for the operator's default."""


class AuditStreamEvent(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.type: AuditStreamEventType = self._field("type")
        """`ready` comes first. `lost` means that retention removed events after the cursor, and `error` ends the
        stream.
        """
        self.cursor: str = self._field("cursor")
        self.event: AuditEvent | None = self._field("event", AuditEvent)
        self.lost_events: int | None = self._field("lost_events")
        self.error: Problem | None = self._field("error", Problem)
        """An error, in the form of RFC 9457."""


class AuditVerification(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.intact: bool = self._field("intact")
        self.events: int = self._field("events")
        """How many events the chain should hold."""
        self.pruned_events: int = self._field("pruned_events")
        """How many retention has removed from its start."""
        self.anchor: str | None = self._field("anchor")
        """The end of an intact chain, to keep elsewhere and pass to a later check."""
        self.fault: AuditFault | None = self._field("fault", AuditFault)


class BoundSecret(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.name: str = self._field("name")
        self.env: str = self._field("env")
        self.hosts: list[str] = self._field("hosts")
        self.placeholder: str = self._field("placeholder")


class Build(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.template: str = self._field("template")
        self.version: int = self._field("version")
        """The version that it publishes if it succeeds."""
        self.tags: list[str] = self._field("tags")
        self.state: BuildState = self._field("state")
        self.error: BuildError | None = self._field("error", BuildError)
        """Why the build did not succeed."""
        self.created_by: str = self._field("created_by")
        self.created_at: datetime = self._field("created_at", read_time)
        self.started_at: datetime | None = self._field("started_at", read_time)
        self.ended_at: datetime | None = self._field("ended_at", read_time)


class BuildError(Model):
    """Why the build did not succeed."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.code: str = self._field("code")
        """One of the codes of `Problem`."""
        self.detail: str = self._field("detail")


class BuildList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Build] = self._field("items", list_of(Build))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class BuildLogEvent(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.type: BuildLogEventType = self._field("type")
        """- `output`: text, in `data`. `lost_bytes` before it were not kept.
        - `end`: the build has ended as `build` says.
        - `error`: the stream cannot go on, as `error` says.
        - `keepalive`: nothing happened for 15 seconds.
        """
        self.cursor: str = self._field("cursor")
        """Where to go on after this event. Opaque."""
        self.data: str | None = self._field("data")
        self.lost_bytes: int | None = self._field("lost_bytes")
        self.build: Build | None = self._field("build", Build)
        self.error: Problem | None = self._field("error", Problem)
        """An error, in the form of RFC 9457."""


class Ceiling(Model):
    """The most that a tenant's sandboxes may do. Without `network.allow` they may be allowed any particular hosts,
    but not `*` or a whole part of the internet. It has no `network.ask`.
    """

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.network: Network | None = self._field("network", Network)
        """What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is
        blocked. A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
        """
        self.filesystem: FilesystemPolicy | None = self._field("filesystem", FilesystemPolicy)
        """Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added."""
        self.commands: CommandRules | None = self._field("commands", CommandRules)
        """Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no
        security boundary. `@destructive` is the shipped set. Each list takes 256 rules.
        """
        self.min_isolation: MinIsolation | None = self._field("min_isolation")
        """The weakest isolation that will do. They are listed from the weakest."""
        self.public_ports: bool | None = self._field("public_ports")
        """False forbids making a port public."""


class CodeChart(Model):
    """The data that a matplotlib figure shows."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.title: str = self._field("title")
        self.plots: list[CodePlot] = self._field("plots", list_of(CodePlot))
        """One for each pair of axes."""
        self.truncated: bool = self._field("truncated")
        """The figure has more than this."""


class CodeContext(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.language: CodeLanguage = self._field("language")
        """The default is `python`, or that of the context that is named."""
        self.cwd: str = self._field("cwd")
        """Where its kernel starts."""
        self.busy: bool = self._field("busy")
        """A cell is running."""
        self.created_at: datetime = self._field("created_at", read_time)


class CodeContextList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[CodeContext] = self._field("items", list_of(CodeContext))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class CodeError(Model):
    """Why a cell failed. Null if it did not."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.name: str = self._field("name")
        """The exception's class, or `ExitStatus` from bash. `KernelDied` means that the context has lost its
        variables, and `NotRun` that the cell never began.
        """
        self.value: str = self._field("value")
        self.traceback: str = self._field("traceback")
        """Plain text."""


class CodeEvent(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.type: CodeEventType = self._field("type")
        """- `queued`: the first event, with the ids of the `cell` and its `context`.
        - `started`: the cell has its turn, and its `execution_count`.
        - `stdout`, `stderr`: output, in `data`.
        - `result`: the cell displayed `result`.
        - `end`: the cell ended as `outcome` says, whether or not it failed.
        - `error`: the stream cannot go on, as `error` says.
        - `keepalive`: nothing happened for 15 seconds.
        """
        self.cursor: str = self._field("cursor")
        """Where to go on after this event. Opaque."""
        self.cell: str | None = self._field("cell")
        self.context: str | None = self._field("context")
        self.execution_count: int | None = self._field("execution_count")
        self.data: str | None = self._field("data")
        self.result: CodeResult | None = self._field("result", CodeResult)
        """One thing that a cell displayed, in each form that it has."""
        self.outcome: CodeOutcome | None = self._field("outcome", CodeOutcome)
        """How a cell ended. `CodeExecution` describes the fields."""
        self.error: Problem | None = self._field("error", Problem)
        """An error, in the form of RFC 9457."""


class CodeExecution(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.context: str = self._field("context")
        self.execution_count: int = self._field("execution_count")
        """The number of the cell in its kernel, from 1. It is 0 if it never ran."""
        self.stdout: str = self._field("stdout")
        self.stderr: str = self._field("stderr")
        self.results: list[CodeResult] = self._field("results", list_of(CodeResult))
        self.error: CodeError | None = self._field("error", CodeError)
        """Why a cell failed. Null if it did not."""
        self.timed_out: bool = self._field("timed_out")
        self.interrupted: bool = self._field("interrupted")
        """A caller interrupted it, or restarted or deleted its context."""
        self.oom_killed: bool = self._field("oom_killed")
        """The kernel or a program that it ran was killed for memory."""
        self.restarted: bool = self._field("restarted")
        """The context's kernel had died since the cell before, so this one began without the earlier variables."""
        self.truncated: bool = self._field("truncated")
        """Output or results past the limits were dropped."""
        self.duration_ms: int = self._field("duration_ms")


class CodeOutcome(Model):
    """How a cell ended. `CodeExecution` describes the fields."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.error: CodeError | None = self._field("error", CodeError)
        """Why a cell failed. Null if it did not."""
        self.timed_out: bool = self._field("timed_out")
        self.interrupted: bool = self._field("interrupted")
        self.oom_killed: bool = self._field("oom_killed")
        self.restarted: bool = self._field("restarted")
        self.truncated: bool = self._field("truncated")
        self.duration_ms: int = self._field("duration_ms")


class CodePlot(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.kind: CodePlotKind = self._field("kind")
        """A `line` or `scatter` has `series`, a `bar` has `bars`, a `pie` has `slices`, and a `box` has `boxes`."""
        self.title: str = self._field("title")
        self.x: PlotAxis = self._field("x", PlotAxis)
        self.y: PlotAxis = self._field("y", PlotAxis)
        self.horizontal: bool | None = self._field("horizontal")
        """The bars or boxes lie flat, so their values are along `x`."""
        self.series: list[PlotSeries] | None = self._field("series", list_of(PlotSeries))
        self.bars: list[PlotBar] | None = self._field("bars", list_of(PlotBar))
        self.slices: list[PlotSlice] | None = self._field("slices", list_of(PlotSlice))
        self.boxes: list[PlotBox] | None = self._field("boxes", list_of(PlotBox))


class CodeResult(Model):
    """One thing that a cell displayed, in each form that it has."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.main: bool = self._field("main")
        """It is the value of the cell's last expression."""
        self.text: str | None = self._field("text")
        self.html: str | None = self._field("html")
        self.markdown: str | None = self._field("markdown")
        self.latex: str | None = self._field("latex")
        self.javascript: str | None = self._field("javascript")
        self.svg: str | None = self._field("svg")
        self.png: bytes | None = self._field("png", b64decode)
        self.jpeg: bytes | None = self._field("jpeg", b64decode)
        self.pdf: bytes | None = self._field("pdf", b64decode)
        self.json: Any | None = self._field("json")
        """Any JSON value."""
        self.table: CodeTable | None = self._field("table", CodeTable)
        """The start of a data frame. An index that is not just the rows' numbers is among its columns."""
        self.chart: CodeChart | None = self._field("chart", CodeChart)
        """The data that a matplotlib figure shows."""
        self.extra: dict[str, Any] | None = self._field("extra")
        """Other forms, by media type."""


class CodeTable(Model):
    """The start of a data frame. An index that is not just the rows' numbers is among its columns."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.columns: list[str] = self._field("columns")
        self.rows: list[list[Any]] = self._field("rows")
        self.total_rows: int = self._field("total_rows")
        self.index_columns: int = self._field("index_columns")
        """How many of the first columns hold the index."""


class CommandRules(Model):
    """Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no
    security boundary. `@destructive` is the shipped set. Each list takes 256 rules.
    """

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.allow: list[str] | None = self._field("allow")
        self.ask: list[str] | None = self._field("ask")
        self.deny: list[str] | None = self._field("deny")
        self.default: CommandRulesDefault | None = self._field("default")
        """For what no rule matches. It is `allow` unless set."""


class Connection(Model):
    """`method`, `path` and `reason` are those of the latest."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.decision: ConnectionDecision = self._field("decision")
        self.host: str = self._field("host")
        """Empty where a flood's hosts were counted together."""
        self.port: int = self._field("port")
        """0 if there is none."""
        self.count: int = self._field("count")
        self.method: str | None = self._field("method")
        self.path: str | None = self._field("path")
        self.reason: str | None = self._field("reason")
        self.first_at: datetime = self._field("first_at", read_time)
        self.last_at: datetime = self._field("last_at", read_time)


class ConnectionList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Connection] = self._field("items", list_of(Connection))


class DrainBlocker(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.kind: DrainBlockerKind = self._field("kind")
        self.id: str = self._field("id")
        self.tenant: str = self._field("tenant")
        self.reason: str = self._field("reason")


class EffectivePolicy(Model):
    """A sandbox's own policy joined with its profiles'. The ceiling's rules hold as well."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.version: int = self._field("version")
        """Rises with every change."""
        self.profiles: list[str] = self._field("profiles")
        """Included ones too."""
        self.secrets: list[BoundSecret] = self._field("secrets", list_of(BoundSecret))
        self.grants: list[PolicyGrant] = self._field("grants", list_of(PolicyGrant))
        self.network: Network = self._field("network", Network)
        """What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is
        blocked. A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
        """
        self.filesystem: FilesystemPolicy = self._field("filesystem", FilesystemPolicy)
        """Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added."""
        self.commands: CommandRules = self._field("commands", CommandRules)
        """Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no
        security boundary. `@destructive` is the shipped set. Each list takes 256 rules.
        """
        self.min_isolation: MinIsolation | None = self._field("min_isolation")
        """The weakest isolation that will do. They are listed from the weakest."""
        self.monitor: Monitor = self._field("monitor", Monitor)
        """A whole policy on trial. What it would block is let through, and reported in the audit log."""
        self.ceiling: Ceiling = self._field("ceiling", Ceiling)
        """The most that a tenant's sandboxes may do. Without `network.allow` they may be allowed any particular
        hosts, but not `*` or a whole part of the internet. It has no `network.ask`.
        """


class ErrorCount(Model):
    """Audit events with the outcome `failed`."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.action: str = self._field("action")
        self.code: str = self._field("code")
        self.count: int = self._field("count")
        self.last_at: datetime = self._field("last_at", read_time)


class ExecResult(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.exit_code: int = self._field("exit_code")
        """128 plus the signal's number if a signal ended the command."""
        self.signal: str | None = self._field("signal")
        """The signal that ended the command."""
        self.stdout: str = self._field("stdout")
        self.stderr: str = self._field("stderr")
        self.timed_out: bool = self._field("timed_out")
        self.oom_killed: bool = self._field("oom_killed")
        """It was killed for passing the sandbox's memory limit."""
        self.truncated: bool = self._field("truncated")
        """Only the start of a stream is here, 1 MiB unless the operator says otherwise."""
        self.duration_ms: int = self._field("duration_ms")
        self.rolled_back: bool = self._field("rolled_back")
        self.changes: list[FileChange] | None = self._field("changes", list_of(FileChange))
        """After a dry run, the files that would have changed, by path."""
        self.changes_truncated: bool | None = self._field("changes_truncated")
        """More files changed than are listed."""


class Exit(Model):
    """How a process ended. Null while it runs."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.exit_code: int = self._field("exit_code")
        """128 plus the signal's number if a signal ended the process."""
        self.signal: str | None = self._field("signal")
        self.timed_out: bool = self._field("timed_out")
        self.oom_killed: bool = self._field("oom_killed")
        self.duration_ms: int = self._field("duration_ms")


class FileChange(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.path: str = self._field("path")
        self.path_base64: str | None = self._field("path_base64")
        """The bytes of `path`, present only if they are not UTF-8."""
        self.kind: FileChangeKind = self._field("kind")


class FileInfo(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.name: str = self._field("name")
        self.path: str = self._field("path")
        """Absolute."""
        self.path_base64: str | None = self._field("path_base64")
        """The bytes of `path`, present only if they are not UTF-8."""
        self.type: FileInfoType = self._field("type")
        self.size_bytes: int = self._field("size_bytes")
        self.mode: str = self._field("mode")
        """Permission bits in octal."""
        self.owner: str = self._field("owner")
        self.group: str = self._field("group")
        self.modified_at: datetime = self._field("modified_at", read_time)
        self.symlink_target: str | None = self._field("symlink_target")


class FileList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[FileInfo] = self._field("items", list_of(FileInfo))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class FilesystemPolicy(Model):
    """Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.read_only_root: bool | None = self._field("read_only_root")
        self.writable: list[str] | None = self._field("writable")
        """The folders that stay writable on a read-only root."""
        self.no_root: bool | None = self._field("no_root")
        """No process is root, or can become root."""


class FleetActivity(Model):
    """A start lasts from a new sandbox's placement until it runs. Its times are within 3%, and null with no starts."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.starts: int = self._field("starts")
        self.start_p50_ms: float | None = self._field("start_p50_ms")
        self.start_p95_ms: float | None = self._field("start_p95_ms")
        self.start_p99_ms: float | None = self._field("start_p99_ms")
        self.failed_sandboxes: int = self._field("failed_sandboxes")
        self.failed_requests: int = self._field("failed_requests")
        """Those answered with a 5xx status."""


class FleetLevels(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.running: int = self._field("running")
        """The sandboxes that hold CPU and memory."""
        self.paused: int = self._field("paused")
        self.hosts: int = self._field("hosts")
        self.ready_hosts: int = self._field("ready_hosts")
        """Those that take new sandboxes."""
        self.reserved: HostResources = self._field("reserved", HostResources)
        """What sandboxes may reserve, overcommit included, or what they have."""
        self.capacity: HostResources = self._field("capacity", HostResources)
        """What sandboxes may reserve, overcommit included, or what they have."""


class Forks(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Sandbox] = self._field("items", list_of(Sandbox))


class HeaderRule(Model):
    """Sets headers outside the sandbox. Its host must also be allowed."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.host: str = self._field("host")
        """A name or a wildcard, with an optional port."""
        self.set: dict[str, str] = self._field("set")
        """Each replaces the request's own. `${secrets.NAME}` in a value stands for that secret."""


class Health(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.status: str = self._field("status")


class Host(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.state: HostState = self._field("state")
        """The first of these that holds:

        - `joining`: it has a certificate, but has not yet said what it can run.
        - `lost`: an admin said so, or it was silent for too long.
        - `stopped`: it was shut down cleanly.
        - `unreachable`: it does not answer.
        - `draining`, and `drained` once nothing is only there.
        - `cordoned`: it is closed to new sandboxes.
        - `ready`.
        """
        self.cordoned: bool = self._field("cordoned")
        self.address: str = self._field("address")
        """Where gateways and schedulers reach its agent."""
        self.version: str = self._field("version")
        """Of its agent."""
        self.labels: dict[str, str] = self._field("labels")
        self.runtimes: list[HostRuntime] = self._field("runtimes", list_of(HostRuntime))
        self.vcpus: int = self._field("vcpus")
        """What the machine has."""
        self.memory_mib: int = self._field("memory_mib")
        self.disk_mib: int = self._field("disk_mib")
        self.capacity: HostResources = self._field("capacity", HostResources)
        """What sandboxes may reserve, overcommit included, or what they have."""
        self.reserved: HostResources = self._field("reserved", HostResources)
        """What sandboxes may reserve, overcommit included, or what they have."""
        self.load: HostLoad | None = self._field("load", HostLoad)
        """From a heartbeat of the last five seconds. It is left out if there is none, or if the gateway has no
        Redis.
        """
        self.counts: HostCounts = self._field("counts", HostCounts)
        self.drain: HostDrain | None = self._field("drain", HostDrain)
        """Present from a drain's start until the host is uncordoned."""
        self.join_token: str | None = self._field("join_token")
        """The id of the token with which it joined."""
        self.joined_at: datetime = self._field("joined_at", read_time)
        self.certificate_expires_at: datetime | None = self._field("certificate_expires_at", read_time)
        self.silent_since: datetime | None = self._field("silent_since", read_time)
        self.lost_at: datetime | None = self._field("lost_at", read_time)


class HostCounts(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.running: int = self._field("running")
        """The sandboxes that have neither ended nor are paused."""
        self.paused: int = self._field("paused")
        self.snapshots: int = self._field("snapshots")
        self.only_here: int = self._field("only_here")
        """The sandboxes, snapshots and volumes that would be harmed if the host went now."""


class HostDrain(Model):
    """Present from a drain's start until the host is uncordoned."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.remaining: int = self._field("remaining")
        """The sandboxes, snapshots and volumes that have yet to leave."""
        self.blockers: list[DrainBlocker] = self._field("blockers", list_of(DrainBlocker))
        """The first 20 whose last try failed. They are tried again."""


class HostList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Host] = self._field("items", list_of(Host))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class HostLoad(Model):
    """From a heartbeat of the last five seconds. It is left out if there is none, or if the gateway has no Redis."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.available_memory_mib: int = self._field("available_memory_mib")
        self.free_disk_mib: int = self._field("free_disk_mib")


class HostResources(Model):
    """What sandboxes may reserve, overcommit included, or what they have."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.vcpus: int = self._field("vcpus")
        self.memory_mib: int = self._field("memory_mib")


class HostRuntime(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.name: Runtime = self._field("name")
        """What isolates the sandbox."""
        self.isolation: str = self._field("isolation")
        self.capabilities: list[str] = self._field("capabilities")


class HostSandbox(Model):
    """What an admin sees of a tenant's sandbox."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.tenant: str = self._field("tenant")
        self.state: str = self._field("state")
        """As the tenant sees it."""
        self.runtime: Runtime = self._field("runtime")
        """What isolates the sandbox."""
        self.vcpus: int = self._field("vcpus")
        self.memory_mib: int = self._field("memory_mib")
        self.disk_mib: int = self._field("disk_mib")
        self.only_here: bool = self._field("only_here")
        """False once it is paused and safe in the object store."""
        self.transfer_problem: str | None = self._field("transfer_problem")
        """Why the last try to move or upload it failed."""
        self.created_at: datetime = self._field("created_at", read_time)


class HostSandboxList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[HostSandbox] = self._field("items", list_of(HostSandbox))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class Invitation(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.secret: str | None = self._field("secret")
        """Present only in the answer that creates it."""
        self.email: str = self._field("email")
        self.role: Role = self._field("role")
        self.created_by: str = self._field("created_by")
        self.created_at: datetime = self._field("created_at", read_time)
        self.expires_at: datetime = self._field("expires_at", read_time)


class InvitationList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Invitation] = self._field("items", list_of(Invitation))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class JoinToken(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.name: str = self._field("name")
        self.token: str | None = self._field("token")
        """Shown only when it is made."""
        self.state: JoinTokenState = self._field("state")
        self.uses: int = self._field("uses")
        self.used: int = self._field("used")
        self.created_by: str = self._field("created_by")
        self.created_at: datetime = self._field("created_at", read_time)
        self.expires_at: datetime = self._field("expires_at", read_time)


class JoinTokenList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[JoinToken] = self._field("items", list_of(JoinToken))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class Key(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.tenant: str | None = self._field("tenant")
        """Null for a platform admin's key."""
        self.name: str = self._field("name")
        self.key: str | None = self._field("key")
        """The secret, present only in the answer that creates it."""
        self.scopes: list[Scope] = self._field("scopes")
        self.created_by: str = self._field("created_by")
        """An actor. Empty for a key that the installation made."""
        self.created_at: datetime = self._field("created_at", read_time)
        self.expires_at: datetime | None = self._field("expires_at", read_time)
        self.last_used_at: datetime | None = self._field("last_used_at", read_time)
        """By itself or a token below it. It may be 10 seconds behind."""
        self.revoked_at: datetime | None = self._field("revoked_at", read_time)
        self.replaced_by: str | None = self._field("replaced_by")
        """The id of the key that it was rotated to."""


class KeyList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Key] = self._field("items", list_of(Key))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class Lineage(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Relative] = self._field("items", list_of(Relative))
        self.truncated: bool = self._field("truncated")
        """The family has more than 1,000, so distant ones are left out."""


class Me(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.actor: str = self._field("actor")
        """As in audit events."""
        self.delegators: list[str] = self._field("delegators")
        """The actors above a token, from the root down."""
        self.admin: bool = self._field("admin")
        """Whether the admin routes are open to the caller now."""
        self.tenant: OwnTenant | None = self._field("tenant", OwnTenant)
        """The tenant that the caller acts in, if any."""
        self.scopes: list[Scope] = self._field("scopes")
        """All that the caller holds, with `*` spelt out."""
        self.sandboxes: list[str] | None = self._field("sandboxes")
        """Null for all of the tenant's."""
        self.volumes: list[str] | None = self._field("volumes")
        """Null unless a token is limited to their contents."""
        self.expires_at: datetime | None = self._field("expires_at", read_time)
        self.session: Session | None = self._field("session", Session)
        """Null for a key or a token."""


class Member(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.user: str = self._field("user")
        self.email: str = self._field("email")
        self.name: str = self._field("name")
        self.role: Role = self._field("role")
        self.created_at: datetime = self._field("created_at", read_time)


class MemberList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Member] = self._field("items", list_of(Member))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class Membership(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.tenant: str = self._field("tenant")
        self.name: str = self._field("name")
        """The tenant's."""
        self.state: TenantState = self._field("state")
        self.role: Role = self._field("role")


class Metrics(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Sample] = self._field("items", list_of(Sample))


class Monitor(Model):
    """A whole policy on trial. What it would block is let through, and reported in the audit log."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.profiles: list[str] | None = self._field("profiles")
        """Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such
        a profile.
        """
        self.network: Network | None = self._field("network", Network)
        """What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is
        blocked. A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
        """
        self.commands: CommandRules | None = self._field("commands", CommandRules)
        """Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no
        security boundary. `@destructive` is the shipped set. Each list takes 256 rules.
        """


class Mount(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.volume: str = self._field("volume")
        self.name: str = self._field("name")
        """The volume's."""
        self.path: str = self._field("path")
        self.read_only: bool = self._field("read_only")


class Network(Model):
    """What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is
    blocked. A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
    """

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.allow: list[str | NetworkRuleObject] | None = self._field("allow", list_of(text_or(NetworkRuleObject)))
        self.deny: list[str | NetworkRuleObject] | None = self._field("deny", list_of(text_or(NetworkRuleObject)))
        self.ask: list[str | NetworkRuleObject] | None = self._field("ask", list_of(text_or(NetworkRuleObject)))
        self.headers: list[HeaderRule] | None = self._field("headers", list_of(HeaderRule))
        """Only in a sandbox's own policy. The first rule that matches an HTTPS request's host applies."""
        self.reset_blocked: bool | None = self._field("reset_blocked")
        """Reset a connection to a blocked host, instead of answering with the reason."""
        self.max_connections: int | None = self._field("max_connections")
        """Open at once. The operator's limit also holds."""
        self.max_bytes_per_second: int | None = self._field("max_bytes_per_second")
        """The operator's limit also holds."""


class NetworkRuleObject(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.host: str = self._field("host")
        self.methods: list[str] | None = self._field("methods")
        self.paths: list[str] | None = self._field("paths")
        """`*` stands for one segment, or at the end for all that follows."""


class OutputEvent(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.type: OutputEventType = self._field("type")
        """- `stdout`, `stderr`: output, in `data`.
        - `lost`: `lost_bytes` of output left the process's buffer before they were read.
        - `rewound`: the sandbox went back in time, so output starts again from the beginning.
        - `exit`: the process ended as `exit` says.
        - `error`: the stream cannot go on, as `error` says.
        - `keepalive`: nothing happened for 15 seconds.
        - `cursor`: on a terminal, the place after the binary frame before.
        - `acknowledge`: with `wait_for_reader`, send this cursor to `acknowledgeOutput` once all before it is
        dealt with.
        """
        self.cursor: str = self._field("cursor")
        """Where to go on after this event. Opaque."""
        self.data: str | None = self._field("data")
        self.lost_bytes: int | None = self._field("lost_bytes")
        self.exit: Exit | None = self._field("exit", Exit)
        """How a process ended. Null while it runs."""
        self.error: Problem | None = self._field("error", Problem)
        """An error, in the form of RFC 9457."""


class Overview(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.now: FleetLevels = self._field("now", FleetLevels)
        self.tenants: int = self._field("tenants")
        self.totals: FleetActivity = self._field("totals", FleetActivity)
        """A start lasts from a new sandbox's placement until it runs. Its times are within 3%, and null with no
        starts.
        """
        self.step_seconds: int = self._field("step_seconds")
        self.steps: list[OverviewStep] = self._field("steps", list_of(OverviewStep))
        """Oldest first, with no gap. The last is under way."""
        self.errors: list[ErrorCount] = self._field("errors", list_of(ErrorCount))
        """The period's 10 commonest."""


class OverviewStep(Model):
    """`levels` are the highest that were sampled in the step, and left out if none were."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.time: datetime = self._field("time", read_time)
        """Its start."""
        self.levels: FleetLevels | None = self._field("levels", FleetLevels)
        self.activity: FleetActivity = self._field("activity", FleetActivity)
        """A start lasts from a new sandbox's placement until it runs. Its times are within 3%, and null with no
        starts.
        """


class OwnPool(Model):
    """What a tenant sees of a `Pool`."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.template: str = self._field("template")
        self.shared: bool = self._field("shared")
        self.runtime: Runtime | None = self._field("runtime")
        """What isolates the sandbox."""
        self.vcpus: int | None = self._field("vcpus")
        self.memory_mib: int | None = self._field("memory_mib")
        self.disk_mib: int | None = self._field("disk_mib")
        self.minimum: int = self._field("minimum")
        """The machines to keep waiting on each host."""
        self.ready: int = self._field("ready")
        """The waiting machines on all hosts."""


class OwnPoolList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[OwnPool] = self._field("items", list_of(OwnPool))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class OwnTenant(Model):
    """The tenant that the caller acts in, if any."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.name: str = self._field("name")
        self.state: TenantState = self._field("state")


class PlotAxis(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.label: str = self._field("label")
        self.scale: str = self._field("scale")
        """`datetime`, `categorical`, or one of matplotlib's, such as `linear` and `log`."""
        self.ticks: list[Any] = self._field("ticks")
        """Numbers, or times on a `datetime` axis."""
        self.tick_labels: list[str] = self._field("tick_labels")


class PlotBar(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.label: str = self._field("label")
        self.group: str = self._field("group")
        """Its name in the legend."""
        self.value: float = self._field("value")


class PlotBox(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.label: str = self._field("label")
        self.min: float = self._field("min")
        """The end of the lower whisker."""
        self.first_quartile: float = self._field("first_quartile")
        self.median: float = self._field("median")
        self.third_quartile: float = self._field("third_quartile")
        self.max: float = self._field("max")
        """The end of the upper whisker."""
        self.outliers: list[float] = self._field("outliers")


class PlotSeries(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.label: str = self._field("label")
        self.points: list[list[Any]] = self._field("points")
        """Pairs of x and y. Each is a number, a time in ISO 8601 or a category's name."""


class PlotSlice(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.label: str = self._field("label")
        self.angle: float = self._field("angle")
        """In degrees."""
        self.radius: float = self._field("radius")


class Policy(Model):
    """At most 64 KiB as JSON."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.profiles: list[str] | None = self._field("profiles")
        """Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such
        a profile.
        """
        self.network: Network | None = self._field("network", Network)
        """What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is
        blocked. A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
        """
        self.secrets: list[str | SecretUseObject] | None = self._field("secrets", list_of(text_or(SecretUseObject)))
        """The secrets that the sandbox's requests may carry. Their hosts must also be allowed."""
        self.filesystem: FilesystemPolicy | None = self._field("filesystem", FilesystemPolicy)
        """Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added."""
        self.commands: CommandRules | None = self._field("commands", CommandRules)
        """Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no
        security boundary. `@destructive` is the shipped set. Each list takes 256 rules.
        """
        self.min_isolation: MinIsolation | None = self._field("min_isolation")
        """The weakest isolation that will do. They are listed from the weakest."""
        self.monitor: Monitor | None = self._field("monitor", Monitor)
        """A whole policy on trial. What it would block is let through, and reported in the audit log."""


class PolicyGrant(Model):
    """A network rule or a secret that an approval gave."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.approval: str = self._field("approval")
        self.rule: str | NetworkRuleObject | None = self._field("rule", text_or(NetworkRuleObject))
        """A host: a name, `*.example.com` for all names below one, an address, a CIDR, or `*` for the whole public
        internet, each with an optional `:port`. The longer form narrows it to some HTTP requests.
        """
        self.secret: str | SecretUseObject | None = self._field("secret", text_or(SecretUseObject))
        """A secret's name, which is also the variable that holds its placeholder, unless `env` names another."""
        self.expires_at: datetime | None = self._field("expires_at", read_time)
        self.once: bool | None = self._field("once")
        """It is good for one use, which may have been made."""


class Pool(Model):
    """What the request left out is left out here too. The figures are up to a second old."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.tenant: str | None = self._field("tenant")
        self.template: str = self._field("template")
        self.runtime: Runtime | None = self._field("runtime")
        """What isolates the sandbox."""
        self.vcpus: int | None = self._field("vcpus")
        self.memory_mib: int | None = self._field("memory_mib")
        self.disk_mib: int | None = self._field("disk_mib")
        self.minimum: int = self._field("minimum")
        """The machines to keep waiting on each host."""
        self.ready: int = self._field("ready")
        """The waiting machines of the present version, on all hosts."""
        self.taken: int = self._field("taken")
        """The sandboxes that began in the pool, since each host's agent started."""
        self.problem: str | None = self._field("problem")
        """Why a host is not filling the pool. It may quote the template's output."""
        self.created_at: datetime = self._field("created_at", read_time)


class PoolList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Pool] = self._field("items", list_of(Pool))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class Port(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.port: int = self._field("port")
        """0 stands for every port."""
        self.url: str | None = self._field("url")
        """Null for every port, and where the installation has no wildcard domain."""
        self.public: bool = self._field("public")
        """Whether it is shared, and the tenant's ceiling allows that."""
        self.shared_by: str | None = self._field("shared_by")
        """The actor who shared it."""
        self.shared_at: datetime | None = self._field("shared_at", read_time)


class PortLink(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.port: int = self._field("port")
        self.url: str | None = self._field("url")
        """Left out where the installation has no wildcard domain."""
        self.secret: str | None = self._field("secret")
        """The value of the query parameter `glovebox_link`."""
        self.created_by: str = self._field("created_by")
        self.created_at: datetime = self._field("created_at", read_time)
        self.expires_at: datetime = self._field("expires_at", read_time)


class PortLinkList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[PortLink] = self._field("items", list_of(PortLink))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class PortList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Port] = self._field("items", list_of(Port))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class Problem(Model):
    """An error, in the form of RFC 9457."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.title: str = self._field("title")
        """The name of the HTTP status."""
        self.status: int = self._field("status")
        self.code: str = self._field("code")
        """A stable name for the kind of error."""
        self.detail: str = self._field("detail")
        """The cause and the remedy."""
        self.trace_id: str = self._field("trace_id")
        """Finds the request in the operator's logs."""
        self.quota: QuotaExcess | None = self._field("quota", QuotaExcess)
        """With `quota_exceeded` and `rate_limited`, the quota that refused, and figures in its unit."""
        self.approval: str | None = self._field("approval")
        """The id of the approval that the request waits for, or was denied in."""


class Process(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.pid: int = self._field("pid")
        """As seen inside the sandbox."""
        self.state: ProcessState = self._field("state")
        self.command: str | None = self._field("command")
        self.argv: list[str] | None = self._field("argv")
        self.cwd: str = self._field("cwd")
        self.user: str = self._field("user")
        self.terminal: TerminalSize | None = self._field("terminal", TerminalSize)
        """Null for a process that has no terminal."""
        self.started_at: datetime = self._field("started_at", read_time)
        self.exit: Exit | None = self._field("exit", Exit)
        """How a process ended. Null while it runs."""


class ProcessList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Process] = self._field("items", list_of(Process))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class Profile(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.name: str = self._field("name")
        self.policy: Policy = self._field("policy", Policy)
        """At most 64 KiB as JSON."""
        self.description: str = self._field("description")
        self.shared: bool = self._field("shared")
        """It is the operator's."""
        self.created_at: datetime = self._field("created_at", read_time)
        self.updated_at: datetime = self._field("updated_at", read_time)


class ProfileList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Profile] = self._field("items", list_of(Profile))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class Quota(Model):
    """A tenant's limits. One that is null or left out is no limit."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.sandboxes: int | None = self._field("sandboxes")
        """Running at once."""
        self.vcpus: int | None = self._field("vcpus")
        """Of all that run."""
        self.memory_mib: int | None = self._field("memory_mib")
        """Of all that run."""
        self.storage_mib: int | None = self._field("storage_mib")
        """Snapshots, paused sandboxes, templates and volumes."""
        self.builds: int | None = self._field("builds")
        """Template builds at once."""
        self.lifetime_seconds: int | None = self._field("lifetime_seconds")
        """The longest run without a pause."""
        self.requests_per_second: int | None = self._field("requests_per_second")
        """Also the largest burst."""


class QuotaExcess(Model):
    """With `quota_exceeded` and `rate_limited`, the quota that refused, and figures in its unit."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.name: str = self._field("name")
        """A field of `Quota`."""
        self.limit: int = self._field("limit")
        self.used: int = self._field("used")
        self.requested: int = self._field("requested")
        """What the request would have added."""


class QuotaStatus(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.quota: Quota = self._field("quota", Quota)
        """A tenant's limits. One that is null or left out is no limit."""
        self.used: QuotaUse = self._field("used", QuotaUse)


class QuotaUse(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.sandboxes: int = self._field("sandboxes")
        self.vcpus: int = self._field("vcpus")
        self.memory_mib: int = self._field("memory_mib")
        self.storage_mib: int = self._field("storage_mib")
        """Rounded up."""
        self.builds: int = self._field("builds")


class Relative(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.kind: RelativeKind = self._field("kind")
        self.parent: str | None = self._field("parent")
        """The item that it was forked, taken or made from. Null for a root."""
        self.state: str = self._field("state")
        """A `SandboxState`, or for a snapshot `creating`, `ready`, `deleting` or `deleted`."""
        self.name: str = self._field("name")
        """A snapshot's."""
        self.labels: dict[str, str] = self._field("labels")
        """Your own marks, by which lists filter. A key has 1 to 128 characters, none of them `=` or NUL."""
        self.created_at: datetime = self._field("created_at", read_time)


class Sample(Model):
    """Memory and disk are as the sandbox last reported them, and null until it has."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.time: datetime = self._field("time", read_time)
        self.vcpus: int = self._field("vcpus")
        self.cpu_percent: float = self._field("cpu_percent")
        """From 0 to 100 for all its vCPUs, since the sample before."""
        self.memory_used_bytes: int | None = self._field("memory_used_bytes")
        self.memory_cache_bytes: int | None = self._field("memory_cache_bytes")
        self.memory_total_bytes: int | None = self._field("memory_total_bytes")
        self.disk_used_bytes: int | None = self._field("disk_used_bytes")
        self.disk_total_bytes: int | None = self._field("disk_total_bytes")
        self.sent_bytes: int = self._field("sent_bytes")
        """Since the sample before."""
        self.received_bytes: int = self._field("received_bytes")
        """Since the sample before."""


class Sandbox(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.state: SandboxState = self._field("state")
        """The first five are settled. The rest pass by themselves."""
        self.reason: str = self._field("reason")
        """Why the sandbox is in its state, if that needs saying."""
        self.template: str = self._field("template")
        self.template_version: int | None = self._field("template_version")
        """The version of the template that it runs."""
        self.snapshot: str | None = self._field("snapshot")
        """The snapshot that it was made from."""
        self.parent: str | None = self._field("parent")
        """The sandbox that it was forked from."""
        self.runtime: Runtime = self._field("runtime")
        """What isolates the sandbox."""
        self.isolation: SandboxIsolation = self._field("isolation")
        """`emulated` is for development, and is no security boundary."""
        self.capabilities: list[Capability] = self._field("capabilities")
        self.requires: list[Capability] = self._field("requires")
        self.vcpus: int = self._field("vcpus")
        self.memory_mib: int = self._field("memory_mib")
        self.disk_mib: int = self._field("disk_mib")
        self.timeout_seconds: int = self._field("timeout_seconds")
        self.idle_timeout_seconds: int = self._field("idle_timeout_seconds")
        self.on_timeout: OnTimeout = self._field("on_timeout")
        """What happens when the lifetime or the idle timeout runs out. The default is `delete`."""
        self.auto_resume: bool = self._field("auto_resume")
        self.env: dict[str, str] = self._field("env")
        self.host_labels: dict[str, str] = self._field("host_labels")
        """The labels that the sandbox's host must have, as the operator set them. Forks and moves keep to them."""
        self.volumes: list[Mount] = self._field("volumes", list_of(Mount))
        self.storage: Storage | None = self._field("storage")
        """Where a snapshot or a paused sandbox is kept: `host` is on one host's disk alone, and `shared` is in the
        object store too, so it outlasts that host and starts on any other. A sandbox that is not paused has none.
        """
        self.storage_problem: str | None = self._field("storage_problem")
        """Why `storage` is not yet `shared`, if an upload has failed."""
        self.labels: dict[str, str] = self._field("labels")
        """Your own marks, by which lists filter. A key has 1 to 128 characters, none of them `=` or NUL."""
        self.profiles: list[str] = self._field("profiles")
        """Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such
        a profile.
        """
        self.network: Network = self._field("network", Network)
        """What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is
        blocked. A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
        """
        self.secrets: list[str | SecretUseObject] = self._field("secrets", list_of(text_or(SecretUseObject)))
        """The secrets that the sandbox's requests may carry. Their hosts must also be allowed."""
        self.filesystem: FilesystemPolicy = self._field("filesystem", FilesystemPolicy)
        """Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added."""
        self.commands: CommandRules = self._field("commands", CommandRules)
        """Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no
        security boundary. `@destructive` is the shipped set. Each list takes 256 rules.
        """
        self.min_isolation: MinIsolation | None = self._field("min_isolation")
        """The weakest isolation that will do. They are listed from the weakest."""
        self.monitor: Monitor = self._field("monitor", Monitor)
        """A whole policy on trial. What it would block is let through, and reported in the audit log."""
        self.created_at: datetime = self._field("created_at", read_time)
        self.expires_at: datetime | None = self._field("expires_at", read_time)
        """Null while it does not run."""
        self.ended_at: datetime | None = self._field("ended_at", read_time)


class SandboxList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Sandbox] = self._field("items", list_of(Sandbox))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class SandboxStreamEvent(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.type: SandboxStreamEventType = self._field("type")
        """`error` ends the stream."""
        self.sandboxes: list[SandboxSummary] | None = self._field("sandboxes", list_of(SandboxSummary))
        """Up to 500 as they now stand."""
        self.removed: list[str] | None = self._field("removed")
        """The ids of those that are deleted or do not pass the filters. Some may never have been sent."""
        self.error: Problem | None = self._field("error", Problem)
        """An error, in the form of RFC 9457."""


class SandboxSummary(Model):
    """What a list shows of a `Sandbox`."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.state: SandboxState = self._field("state")
        """The first five are settled. The rest pass by themselves."""
        self.reason: str = self._field("reason")
        self.template: str = self._field("template")
        self.runtime: Runtime = self._field("runtime")
        """What isolates the sandbox."""
        self.vcpus: int = self._field("vcpus")
        self.memory_mib: int = self._field("memory_mib")
        self.labels: dict[str, str] = self._field("labels")
        """Your own marks, by which lists filter. A key has 1 to 128 characters, none of them `=` or NUL."""
        self.snapshot: str | None = self._field("snapshot")
        self.parent: str | None = self._field("parent")
        self.takeover: Takeover | None = self._field("takeover", Takeover)
        self.created_by: str = self._field("created_by")
        """An actor."""
        self.created_at: datetime = self._field("created_at", read_time)
        self.expires_at: datetime | None = self._field("expires_at", read_time)


class Secret(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.name: str = self._field("name")
        self.hosts: list[str] = self._field("hosts")
        """Where the value may be sent. Each is a name or a wildcard, with an optional port. An unbound secret has
        none.
        """
        self.description: str = self._field("description")
        self.placeholder: str = self._field("placeholder")
        """What sandboxes see in its place."""
        self.version: int = self._field("version")
        """Rises when the value is replaced."""
        self.created_at: datetime = self._field("created_at", read_time)
        self.updated_at: datetime = self._field("updated_at", read_time)


class SecretList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Secret] = self._field("items", list_of(Secret))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class SecretUseObject(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.name: str = self._field("name")
        self.env: str | None = self._field("env")


class Session(Model):
    """Null for a key or a token."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.user: UserAccount = self._field("user", UserAccount)
        self.memberships: list[Membership] = self._field("memberships", list_of(Membership))
        self.csrf_token: str = self._field("csrf_token")
        """For the header `X-CSRF-Token`."""


class SignInLink(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.url: str = self._field("url")
        """A page of the dashboard, with the secret in its fragment."""
        self.secret: str = self._field("secret")
        self.expires_at: datetime = self._field("expires_at", read_time)


class SignInMethods(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.password: bool = self._field("password")
        self.oidc: bool = self._field("oidc")


class SigningKey(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.algorithm: str = self._field("algorithm")
        self.public_key: bytes = self._field("public_key", b64decode)
        self.created_at: datetime = self._field("created_at", read_time)
        self.retired_at: datetime | None = self._field("retired_at", read_time)
        """Null for the key that signs."""


class SigningKeyList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[SigningKey] = self._field("items", list_of(SigningKey))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class Snapshot(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.sandbox: str = self._field("sandbox")
        self.name: str = self._field("name")
        """Empty if none was given."""
        self.kind: SnapshotKind = self._field("kind")
        """`full` holds memory and processes as well as the disk. From `disk`, the only kind on `kata`, processes
        start afresh.
        """
        self.size_bytes: int = self._field("size_bytes")
        """Its data, whether or not shared with other snapshots."""
        self.stopped_ms: float = self._field("stopped_ms")
        """How long the sandbox was stopped to take it."""
        self.runtime: Runtime = self._field("runtime")
        """What isolates the sandbox."""
        self.template: str = self._field("template")
        self.template_version: int | None = self._field("template_version")
        self.vcpus: int = self._field("vcpus")
        self.memory_mib: int = self._field("memory_mib")
        self.disk_mib: int = self._field("disk_mib")
        self.storage: Storage = self._field("storage")
        """Where a snapshot or a paused sandbox is kept: `host` is on one host's disk alone, and `shared` is in the
        object store too, so it outlasts that host and starts on any other. A sandbox that is not paused has none.
        """
        self.storage_problem: str | None = self._field("storage_problem")
        """Why `storage` is not yet `shared`, if an upload has failed."""
        self.created_at: datetime = self._field("created_at", read_time)


class SnapshotList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Snapshot] = self._field("items", list_of(Snapshot))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class Takeover(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.holder: str = self._field("holder")
        """As in audit events."""
        self.reason: str = self._field("reason")
        self.started_at: datetime = self._field("started_at", read_time)
        self.expires_at: datetime = self._field("expires_at", read_time)


class TakeoverStatus(Model):
    """`takeover` is left out while nobody has control."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.takeover: Takeover | None = self._field("takeover", Takeover)


class Template(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.name: str = self._field("name")
        self.shared: bool = self._field("shared")
        """Whether all tenants can use it."""
        self.owned: bool = self._field("owned")
        """Whether this tenant can change it."""
        self.tags: dict[str, int] = self._field("tags")
        """Each tag's version."""
        self.created_at: datetime = self._field("created_at", read_time)


class TemplateDefaults(Model):
    """What the image says of commands and of its start. A list leaves it out."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.env: dict[str, str] | None = self._field("env")
        self.user: str | None = self._field("user")
        self.workdir: str | None = self._field("workdir")
        self.start_command: str | None = self._field("start_command")
        self.ready_command: str | None = self._field("ready_command")
        self.ready_timeout_seconds: int | None = self._field("ready_timeout_seconds")


class TemplateList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Template] = self._field("items", list_of(Template))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class TemplateVersion(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.version: int = self._field("version")
        self.digest: str = self._field("digest")
        """Of the image as it is stored, which differs from its digest in a registry."""
        self.size_bytes: int = self._field("size_bytes")
        """Its layers without compression."""
        self.tags: list[str] = self._field("tags")
        self.requires: list[Capability] = self._field("requires")
        self.build: str | None = self._field("build")
        """The build that made it. Only its owner sees this."""
        self.defaults: TemplateDefaults | None = self._field("defaults", TemplateDefaults)
        """What the image says of commands and of its start. A list leaves it out."""
        self.created_at: datetime = self._field("created_at", read_time)


class TemplateVersionList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[TemplateVersion] = self._field("items", list_of(TemplateVersion))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class Tenant(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.name: str = self._field("name")
        """No two tenants share a name."""
        self.state: TenantState = self._field("state")
        self.created_at: datetime = self._field("created_at", read_time)


class TenantList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Tenant] = self._field("items", list_of(Tenant))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class TenantQuota(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.tenant: Tenant = self._field("tenant", Tenant)
        self.quota: Quota = self._field("quota", Quota)
        """A tenant's limits. One that is null or left out is no limit."""
        self.used: QuotaUse = self._field("used", QuotaUse)


class TenantQuotaList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[TenantQuota] = self._field("items", list_of(TenantQuota))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class TerminalSize(Model):
    """Null for a process that has no terminal."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.cols: int = self._field("cols")
        self.rows: int = self._field("rows")


class Token(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.token: str | None = self._field("token")
        """The JWT, present only in the answer that creates it."""
        self.actor: str = self._field("actor")
        self.delegators: list[str] = self._field("delegators")
        """The actors above it, from the root down."""
        self.scopes: list[Scope] = self._field("scopes")
        self.sandboxes: list[str] | None = self._field("sandboxes")
        """Null for all of the tenant's."""
        self.volumes: list[str] | None = self._field("volumes")
        """Null unless a token is limited to their contents."""
        self.created_at: datetime = self._field("created_at", read_time)
        self.expires_at: datetime = self._field("expires_at", read_time)


class TokenList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Token] = self._field("items", list_of(Token))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class Upload(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.size_bytes: int = self._field("size_bytes")
        self.created_at: datetime = self._field("created_at", read_time)
        self.expires_at: datetime = self._field("expires_at", read_time)


class UploadList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Upload] = self._field("items", list_of(Upload))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class Usage(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.day: str = self._field("day")
        self.tenant: str = self._field("tenant")
        self.label: str | None = self._field("label")
        """The value of the label `group_by`. Null for what lacks it."""
        self.vcpu_seconds: float = self._field("vcpu_seconds")
        """The vCPUs of running sandboxes, busy or not."""
        self.memory_gib_seconds: float = self._field("memory_gib_seconds")
        """The memory of running sandboxes, used or not."""
        self.storage_gib_seconds: float = self._field("storage_gib_seconds")
        """Snapshots, paused sandboxes, templates and volumes."""
        self.egress_bytes: int = self._field("egress_bytes")
        """What sandboxes sent to other hosts through the egress proxy."""


class UsageList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Usage] = self._field("items", list_of(Usage))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class UserAccount(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.email: str = self._field("email")
        self.name: str = self._field("name")
        self.admin: bool = self._field("admin")
        self.verified: bool = self._field("verified")
        """A platform admin or the identity provider vouches for the address."""
        self.has_password: bool = self._field("has_password")
        self.oidc_linked: bool = self._field("oidc_linked")
        self.created_at: datetime = self._field("created_at", read_time)


class UserAccountList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[UserAccount] = self._field("items", list_of(UserAccount))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class Volume(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.name: str = self._field("name")
        self.state: VolumeState = self._field("state")
        """`lost` means that what was written after `saved_at` is out of reach. Wait for its host, or revert it."""
        self.size_mib: int = self._field("size_mib")
        self.used_bytes: int = self._field("used_bytes")
        """The lengths of its files together. It may be some seconds old."""
        self.storage: VolumeStorage = self._field("storage")
        """`shared` means that all of it is in the object store, and `host` that one host may have changes that are
        not.
        """
        self.storage_problem: str | None = self._field("storage_problem")
        """Why the last save failed, if it did."""
        self.sandboxes: list[str] = self._field("sandboxes")
        """The first 100 that have it, paused ones included. Empty without the scope `sandboxes:read`."""
        self.saved_at: datetime | None = self._field("saved_at", read_time)
        """The object store has all that was written before this."""
        self.reverted_at: datetime | None = self._field("reverted_at", read_time)
        """When changes were last given up with a host."""
        self.created_at: datetime = self._field("created_at", read_time)


class VolumeList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Volume] = self._field("items", list_of(Volume))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class WatchEvent(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.type: WatchEventType = self._field("type")
        """`moved` gives the old name of a file, and `created` the new one."""
        self.path: str | None = self._field("path")
        self.path_base64: str | None = self._field("path_base64")
        """The bytes of `path`, present only if they are not UTF-8."""
        self.error: Problem | None = self._field("error", Problem)
        """An error, in the form of RFC 9457."""


class Webhook(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.url: str = self._field("url")
        self.host: str = self._field("host")
        """The host and port of `url`, which is all that the audit log keeps of it."""
        self.events: list[WebhookEventType] = self._field("events")
        self.description: str = self._field("description")
        self.enabled: bool = self._field("enabled")
        self.secret: str | None = self._field("secret")
        """The signing secret, present only in the answer that makes it."""
        self.created_at: datetime = self._field("created_at", read_time)


class WebhookAttempt(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.started_at: datetime = self._field("started_at", read_time)
        self.duration_ms: int = self._field("duration_ms")
        self.status: int | None = self._field("status")
        """The receiver's HTTP status."""
        self.response: str | None = self._field("response")
        """The first KiB of its answer."""
        self.error: str | None = self._field("error")
        """Why there was no answer."""


class WebhookDelivery(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.id: str = self._field("id")
        self.webhook: str = self._field("webhook")
        self.message_id: str = self._field("message_id")
        """The `webhook-id` header."""
        self.type: str = self._field("type")
        self.event: str | None = self._field("event")
        """The id of the audit event. A test has none."""
        self.state: WebhookDeliveryState = self._field("state")
        self.attempts: list[WebhookAttempt] = self._field("attempts", list_of(WebhookAttempt))
        self.next_attempt_at: datetime | None = self._field("next_attempt_at", read_time)
        self.created_at: datetime = self._field("created_at", read_time)


class WebhookDeliveryList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[WebhookDelivery] = self._field("items", list_of(WebhookDelivery))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""


class WebhookList(Model):
    def __init__(self, json: Mapping[str, Any]) -> None:
        super().__init__(json)
        self.items: list[Webhook] = self._field("items", list_of(Webhook))
        self.next_cursor: str | None = self._field("next_cursor")
        """Pass it as `cursor` for the next page. Null on the last one."""
