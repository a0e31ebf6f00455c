// Code generated from the OpenAPI document by `make generate`. DO NOT EDIT.

package glovebox

import (
	"context"
	"encoding/json"
	"io"
	"iter"
	"time"

	"github.com/coder/websocket"
)

// Defines values for ApprovalKind.
const (
	ApprovalKindCommand ApprovalKind = "command"
	ApprovalKindNetwork ApprovalKind = "network"
	ApprovalKindSecret  ApprovalKind = "secret"
)

// Defines values for ApprovalOrigin.
const (
	ApprovalOriginRequest ApprovalOrigin = "request"
	ApprovalOriginRule    ApprovalOrigin = "rule"
)

// Defines values for ApprovalDecision.
const (
	ApprovalDecisionAlways ApprovalDecision = "always"
	ApprovalDecisionDeny   ApprovalDecision = "deny"
	ApprovalDecisionOnce   ApprovalDecision = "once"
	ApprovalDecisionTimed  ApprovalDecision = "timed"
)

// Defines values for ApprovalState.
const (
	ApprovalStateCancelled ApprovalState = "cancelled"
	ApprovalStateDenied    ApprovalState = "denied"
	ApprovalStateExpired   ApprovalState = "expired"
	ApprovalStateGranted   ApprovalState = "granted"
	ApprovalStateLapsed    ApprovalState = "lapsed"
	ApprovalStatePending   ApprovalState = "pending"
	ApprovalStateSpent     ApprovalState = "spent"
	ApprovalStateWithdrawn ApprovalState = "withdrawn"
)

// Defines values for ApprovalStreamEventType.
const (
	ApprovalStreamEventTypeApproval  ApprovalStreamEventType = "approval"
	ApprovalStreamEventTypeError     ApprovalStreamEventType = "error"
	ApprovalStreamEventTypeKeepalive ApprovalStreamEventType = "keepalive"
	ApprovalStreamEventTypeReady     ApprovalStreamEventType = "ready"
)

// Defines values for AuditFaultKind.
const (
	AuditFaultKindChanged   AuditFaultKind = "changed"
	AuditFaultKindRemoved   AuditFaultKind = "removed"
	AuditFaultKindReordered AuditFaultKind = "reordered"
)

// Defines values for AuditOutcome.
const (
	AuditOutcomeFailed      AuditOutcome = "failed"
	AuditOutcomeInterrupted AuditOutcome = "interrupted"
	AuditOutcomeRefused     AuditOutcome = "refused"
	AuditOutcomeStarted     AuditOutcome = "started"
	AuditOutcomeSucceeded   AuditOutcome = "succeeded"
)

// Defines values for AuditStreamEventType.
const (
	AuditStreamEventTypeError     AuditStreamEventType = "error"
	AuditStreamEventTypeEvent     AuditStreamEventType = "event"
	AuditStreamEventTypeKeepalive AuditStreamEventType = "keepalive"
	AuditStreamEventTypeLost      AuditStreamEventType = "lost"
	AuditStreamEventTypeReady     AuditStreamEventType = "ready"
)

// Defines values for BuildLogEventType.
const (
	BuildLogEventTypeEnd       BuildLogEventType = "end"
	BuildLogEventTypeError     BuildLogEventType = "error"
	BuildLogEventTypeKeepalive BuildLogEventType = "keepalive"
	BuildLogEventTypeOutput    BuildLogEventType = "output"
)

// Defines values for BuildState.
const (
	BuildStateCancelled BuildState = "cancelled"
	BuildStateFailed    BuildState = "failed"
	BuildStateQueued    BuildState = "queued"
	BuildStateRunning   BuildState = "running"
	BuildStateSucceeded BuildState = "succeeded"
)

// Defines values for Capability.
const (
	CapabilityDiskSnapshot   Capability = "disk_snapshot"
	CapabilityMemorySnapshot Capability = "memory_snapshot"
	CapabilitySharedMemory   Capability = "shared_memory"
)

// Defines values for CodeEventType.
const (
	CodeEventTypeEnd       CodeEventType = "end"
	CodeEventTypeError     CodeEventType = "error"
	CodeEventTypeKeepalive CodeEventType = "keepalive"
	CodeEventTypeQueued    CodeEventType = "queued"
	CodeEventTypeResult    CodeEventType = "result"
	CodeEventTypeStarted   CodeEventType = "started"
	CodeEventTypeStderr    CodeEventType = "stderr"
	CodeEventTypeStdout    CodeEventType = "stdout"
)

// Defines values for CodeLanguage.
const (
	CodeLanguageBash       CodeLanguage = "bash"
	CodeLanguageJavascript CodeLanguage = "javascript"
	CodeLanguagePython     CodeLanguage = "python"
	CodeLanguageTypescript CodeLanguage = "typescript"
)

// Defines values for CodePlotKind.
const (
	CodePlotKindBar     CodePlotKind = "bar"
	CodePlotKindBox     CodePlotKind = "box"
	CodePlotKindLine    CodePlotKind = "line"
	CodePlotKindOther   CodePlotKind = "other"
	CodePlotKindPie     CodePlotKind = "pie"
	CodePlotKindScatter CodePlotKind = "scatter"
)

// Defines values for CommandRulesDefault.
const (
	CommandRulesDefaultAllow CommandRulesDefault = "allow"
	CommandRulesDefaultAsk   CommandRulesDefault = "ask"
	CommandRulesDefaultDeny  CommandRulesDefault = "deny"
)

// Defines values for ConnectionDecision.
const (
	ConnectionDecisionAllowed    ConnectionDecision = "allowed"
	ConnectionDecisionAsked      ConnectionDecision = "asked"
	ConnectionDecisionBlocked    ConnectionDecision = "blocked"
	ConnectionDecisionWouldBlock ConnectionDecision = "would_block"
)

// Defines values for DrainBlockerKind.
const (
	DrainBlockerKindSandbox  DrainBlockerKind = "sandbox"
	DrainBlockerKindSnapshot DrainBlockerKind = "snapshot"
	DrainBlockerKindVolume   DrainBlockerKind = "volume"
)

// Defines values for Encoding.
const (
	EncodingBase64 Encoding = "base64"
	EncodingUTF8   Encoding = "utf-8"
)

// Defines values for FileChangeKind.
const (
	FileChangeKindCreated  FileChangeKind = "created"
	FileChangeKindDeleted  FileChangeKind = "deleted"
	FileChangeKindModified FileChangeKind = "modified"
)

// Defines values for FileInfoType.
const (
	FileInfoTypeDirectory FileInfoType = "directory"
	FileInfoTypeFile      FileInfoType = "file"
	FileInfoTypeOther     FileInfoType = "other"
	FileInfoTypeSymlink   FileInfoType = "symlink"
)

// Defines values for HostState.
const (
	HostStateCordoned    HostState = "cordoned"
	HostStateDrained     HostState = "drained"
	HostStateDraining    HostState = "draining"
	HostStateJoining     HostState = "joining"
	HostStateLost        HostState = "lost"
	HostStateReady       HostState = "ready"
	HostStateStopped     HostState = "stopped"
	HostStateUnreachable HostState = "unreachable"
)

// Defines values for JoinTokenState.
const (
	JoinTokenStateActive  JoinTokenState = "active"
	JoinTokenStateExpired JoinTokenState = "expired"
	JoinTokenStateRevoked JoinTokenState = "revoked"
	JoinTokenStateUsedUp  JoinTokenState = "used_up"
)

// Defines values for MinIsolation.
const (
	MinIsolationEmulated        MinIsolation = "emulated"
	MinIsolationMicrovm         MinIsolation = "microvm"
	MinIsolationUserspaceKernel MinIsolation = "userspace-kernel"
)

// Defines values for OnTimeout.
const (
	OnTimeoutDelete OnTimeout = "delete"
	OnTimeoutPause  OnTimeout = "pause"
)

// Defines values for OutputEventType.
const (
	OutputEventTypeAcknowledge OutputEventType = "acknowledge"
	OutputEventTypeCursor      OutputEventType = "cursor"
	OutputEventTypeError       OutputEventType = "error"
	OutputEventTypeExit        OutputEventType = "exit"
	OutputEventTypeKeepalive   OutputEventType = "keepalive"
	OutputEventTypeLost        OutputEventType = "lost"
	OutputEventTypeRewound     OutputEventType = "rewound"
	OutputEventTypeStderr      OutputEventType = "stderr"
	OutputEventTypeStdout      OutputEventType = "stdout"
)

// Defines values for OverviewPeriod.
const (
	OverviewPeriodDay   OverviewPeriod = "day"
	OverviewPeriodHour  OverviewPeriod = "hour"
	OverviewPeriodMonth OverviewPeriod = "month"
	OverviewPeriodWeek  OverviewPeriod = "week"
)

// Defines values for ProcessState.
const (
	ProcessStateExited  ProcessState = "exited"
	ProcessStateRunning ProcessState = "running"
)

// Defines values for RelativeKind.
const (
	RelativeKindSandbox  RelativeKind = "sandbox"
	RelativeKindSnapshot RelativeKind = "snapshot"
)

// Defines values for Role.
const (
	RoleApprover Role = "approver"
	RoleMember   Role = "member"
	RoleOwner    Role = "owner"
	RoleViewer   Role = "viewer"
)

// Defines values for Runtime.
const (
	RuntimeGvisor Runtime = "gvisor"
	RuntimeKata   Runtime = "kata"
	RuntimeQemu   Runtime = "qemu"
)

// Defines values for SandboxIsolation.
const (
	SandboxIsolationEmulated        SandboxIsolation = "emulated"
	SandboxIsolationMicrovm         SandboxIsolation = "microvm"
	SandboxIsolationUserspaceKernel SandboxIsolation = "userspace-kernel"
)

// Defines values for SandboxState.
const (
	SandboxStateCreating    SandboxState = "creating"
	SandboxStateDeleted     SandboxState = "deleted"
	SandboxStateDeleting    SandboxState = "deleting"
	SandboxStateFailed      SandboxState = "failed"
	SandboxStateMoving      SandboxState = "moving"
	SandboxStatePaused      SandboxState = "paused"
	SandboxStatePausing     SandboxState = "pausing"
	SandboxStateResuming    SandboxState = "resuming"
	SandboxStateRollingBack SandboxState = "rolling_back"
	SandboxStateRunning     SandboxState = "running"
	SandboxStateUnreachable SandboxState = "unreachable"
)

// Defines values for SandboxStreamEventType.
const (
	SandboxStreamEventTypeError     SandboxStreamEventType = "error"
	SandboxStreamEventTypeKeepalive SandboxStreamEventType = "keepalive"
	SandboxStreamEventTypeReady     SandboxStreamEventType = "ready"
	SandboxStreamEventTypeSandboxes SandboxStreamEventType = "sandboxes"
)

// Defines values for Scope.
const (
	ScopeAll             Scope = "*"
	ScopeApprovalsAsk    Scope = "approvals:ask"
	ScopeApprovalsDecide Scope = "approvals:decide"
	ScopeApprovalsRead   Scope = "approvals:read"
	ScopeAuditRead       Scope = "audit:read"
	ScopeCommandsRead    Scope = "commands:read"
	ScopeCommandsWrite   Scope = "commands:write"
	ScopeFilesRead       Scope = "files:read"
	ScopeFilesWrite      Scope = "files:write"
	ScopeKeysRead        Scope = "keys:read"
	ScopeKeysWrite       Scope = "keys:write"
	ScopeMembersRead     Scope = "members:read"
	ScopeMembersWrite    Scope = "members:write"
	ScopePoliciesRead    Scope = "policies:read"
	ScopePoliciesWrite   Scope = "policies:write"
	ScopePortsConnect    Scope = "ports:connect"
	ScopePortsShare      Scope = "ports:share"
	ScopeSandboxesRead   Scope = "sandboxes:read"
	ScopeSandboxesWiden  Scope = "sandboxes:widen"
	ScopeSandboxesWrite  Scope = "sandboxes:write"
	ScopeSecretsRead     Scope = "secrets:read"
	ScopeSecretsUse      Scope = "secrets:use"
	ScopeSecretsWrite    Scope = "secrets:write"
	ScopeSnapshotsRead   Scope = "snapshots:read"
	ScopeSnapshotsWrite  Scope = "snapshots:write"
	ScopeTemplatesRead   Scope = "templates:read"
	ScopeTemplatesWrite  Scope = "templates:write"
	ScopeUsageRead       Scope = "usage:read"
	ScopeVolumesRead     Scope = "volumes:read"
	ScopeVolumesWrite    Scope = "volumes:write"
	ScopeWebhooksRead    Scope = "webhooks:read"
	ScopeWebhooksWrite   Scope = "webhooks:write"
)

// Defines values for Signal.
const (
	SignalSIGABRT  Signal = "SIGABRT"
	SignalSIGALRM  Signal = "SIGALRM"
	SignalSIGCONT  Signal = "SIGCONT"
	SignalSIGHUP   Signal = "SIGHUP"
	SignalSIGINT   Signal = "SIGINT"
	SignalSIGKILL  Signal = "SIGKILL"
	SignalSIGPIPE  Signal = "SIGPIPE"
	SignalSIGQUIT  Signal = "SIGQUIT"
	SignalSIGSTOP  Signal = "SIGSTOP"
	SignalSIGTERM  Signal = "SIGTERM"
	SignalSIGTSTP  Signal = "SIGTSTP"
	SignalSIGUSR1  Signal = "SIGUSR1"
	SignalSIGUSR2  Signal = "SIGUSR2"
	SignalSIGWINCH Signal = "SIGWINCH"
)

// Defines values for SnapshotKind.
const (
	SnapshotKindDisk SnapshotKind = "disk"
	SnapshotKindFull SnapshotKind = "full"
)

// Defines values for Storage.
const (
	StorageHost   Storage = "host"
	StorageShared Storage = "shared"
)

// Defines values for TenantState.
const (
	TenantStateActive    TenantState = "active"
	TenantStateDeleting  TenantState = "deleting"
	TenantStateSuspended TenantState = "suspended"
)

// Defines values for TerminalResizeType.
const (
	TerminalResizeTypeResize TerminalResizeType = "resize"
)

// Defines values for UpdateUserRequestVerified.
const (
	UpdateUserRequestVerifiedTrue UpdateUserRequestVerified = true
)

// Defines values for VolumeState.
const (
	VolumeStateLost  VolumeState = "lost"
	VolumeStateReady VolumeState = "ready"
)

// Defines values for VolumeStorage.
const (
	VolumeStorageHost   VolumeStorage = "host"
	VolumeStorageShared VolumeStorage = "shared"
)

// Defines values for WatchEventType.
const (
	WatchEventTypeAttributes WatchEventType = "attributes"
	WatchEventTypeCreated    WatchEventType = "created"
	WatchEventTypeDeleted    WatchEventType = "deleted"
	WatchEventTypeError      WatchEventType = "error"
	WatchEventTypeKeepalive  WatchEventType = "keepalive"
	WatchEventTypeModified   WatchEventType = "modified"
	WatchEventTypeMoved      WatchEventType = "moved"
	WatchEventTypeOverflow   WatchEventType = "overflow"
	WatchEventTypeReady      WatchEventType = "ready"
)

// Defines values for WebhookDeliveryState.
const (
	WebhookDeliveryStateFailed    WebhookDeliveryState = "failed"
	WebhookDeliveryStatePending   WebhookDeliveryState = "pending"
	WebhookDeliveryStateSucceeded WebhookDeliveryState = "succeeded"
)

// Defines values for WebhookEventType.
const (
	WebhookEventTypeApprovalDecided     WebhookEventType = "approval.decided"
	WebhookEventTypeApprovalEnded       WebhookEventType = "approval.ended"
	WebhookEventTypeApprovalRequested   WebhookEventType = "approval.requested"
	WebhookEventTypeAuditEvent          WebhookEventType = "audit.event"
	WebhookEventTypeBuildCancelled      WebhookEventType = "build.cancelled"
	WebhookEventTypeBuildFailed         WebhookEventType = "build.failed"
	WebhookEventTypeBuildStarted        WebhookEventType = "build.started"
	WebhookEventTypeBuildSucceeded      WebhookEventType = "build.succeeded"
	WebhookEventTypeSandboxChangeFailed WebhookEventType = "sandbox.change_failed"
	WebhookEventTypeSandboxCreated      WebhookEventType = "sandbox.created"
	WebhookEventTypeSandboxDeleted      WebhookEventType = "sandbox.deleted"
	WebhookEventTypeSandboxFailed       WebhookEventType = "sandbox.failed"
	WebhookEventTypeSandboxMoved        WebhookEventType = "sandbox.moved"
	WebhookEventTypeSandboxPaused       WebhookEventType = "sandbox.paused"
	WebhookEventTypeSandboxReachable    WebhookEventType = "sandbox.reachable"
	WebhookEventTypeSandboxResumed      WebhookEventType = "sandbox.resumed"
	WebhookEventTypeSandboxRolledBack   WebhookEventType = "sandbox.rolled_back"
	WebhookEventTypeSandboxUnreachable  WebhookEventType = "sandbox.unreachable"
	WebhookEventTypeSnapshotCreated     WebhookEventType = "snapshot.created"
	WebhookEventTypeSnapshotDeleted     WebhookEventType = "snapshot.deleted"
	WebhookEventTypeVolumeCreated       WebhookEventType = "volume.created"
	WebhookEventTypeVolumeDeleted       WebhookEventType = "volume.deleted"
	WebhookEventTypeVolumeFound         WebhookEventType = "volume.found"
	WebhookEventTypeVolumeLost          WebhookEventType = "volume.lost"
	WebhookEventTypeVolumeResized       WebhookEventType = "volume.resized"
	WebhookEventTypeVolumeReverted      WebhookEventType = "volume.reverted"
)

// Defines values for AuditFormat.
const (
	AuditFormatCsv   AuditFormat = "csv"
	AuditFormatJsonl AuditFormat = "jsonl"
)

// Defines values for ExportAnyAuditEventsParamsFormat.
const (
	ExportAnyAuditEventsParamsFormatCsv   ExportAnyAuditEventsParamsFormat = "csv"
	ExportAnyAuditEventsParamsFormatJsonl ExportAnyAuditEventsParamsFormat = "jsonl"
)

// Defines values for ExportAuditEventsParamsFormat.
const (
	ExportAuditEventsParamsFormatCsv   ExportAuditEventsParamsFormat = "csv"
	ExportAuditEventsParamsFormatJsonl ExportAuditEventsParamsFormat = "jsonl"
)

// AcceptInvitationRequest defines model for AcceptInvitationRequest.
type AcceptInvitationRequest struct {
	// Invitation The invitation's `secret`.
	Invitation InvitationSecret `json:"invitation"`
}

// AccountNumber A uid or a gid, in decimal. What is new belongs to 1000, which is `user` in `base`.
//
// Example: 1000
type AccountNumber = string

// AcknowledgeRequest Example: {"cursor":"AQAAAAAAAAAAAAAAAAAAAAAA"}
type AcknowledgeRequest struct {
	// Cursor The event's.
	Cursor string `json:"cursor"`
}

// ActorList defines model for ActorList.
type ActorList struct {
	Items []ActorName `json:"items"`
}

// ActorName defines model for ActorName.
type ActorName struct {
	Actor string `json:"actor"`
	Name  string `json:"name"`
}

// Approval defines model for Approval.
type Approval struct {
	Argv []string `json:"argv,omitzero"`

	// AskedBy The first actor who asked, or `sandbox` for code inside.
	AskedBy string `json:"asked_by"`

	// Asks How often it was asked for while pending.
	Asks      int64     `json:"asks"`
	Command   string    `json:"command,omitzero"`
	CreatedAt time.Time `json:"created_at"`
	Cwd       string    `json:"cwd,omitzero"`
	DecidedAt time.Time `json:"decided_at,omitzero"`
	DecidedBy string    `json:"decided_by,omitzero"`

	// Decision `once` is good for one connection, one request with a secret, or one run of a command. `timed` lasts for
	// `duration_seconds`, and `always` as long as the sandbox.
	Decision ApprovalDecision `json:"decision,omitzero"`

	// ExpiresAt When it expires if pending, or when its grant lapses.
	ExpiresAt time.Time    `json:"expires_at,omitzero"`
	Host      string       `json:"host,omitzero"`
	ID        ID           `json:"id"`
	Kind      ApprovalKind `json:"kind"`
	Methods   []string     `json:"methods,omitzero"`
	Note      string       `json:"note,omitzero"`

	// Origin Whether someone asked, or an `ask` rule tripped.
	Origin ApprovalOrigin `json:"origin"`
	Paths  []string       `json:"paths,omitzero"`

	// Placeholder What the sandbox sends in place of the secret.
	Placeholder string `json:"placeholder,omitzero"`

	// Reason The asker's own words, or the rule that tripped. Show it as plain text.
	Reason  string `json:"reason"`
	Sandbox ID     `json:"sandbox"`
	Secret  string `json:"secret,omitzero"`

	// State A `pending` approval becomes `granted`, `denied`, `expired` (nobody answered) or `cancelled` (its sandbox ended).
	// A grant becomes `spent`, `withdrawn` or `lapsed` (its time or its sandbox ended).
	State ApprovalState `json:"state"`
	User  string        `json:"user,omitzero"`
}

// ApprovalKind defines model for Approval.Kind.
type ApprovalKind string

// ApprovalOrigin Whether someone asked, or an `ask` rule tripped.
type ApprovalOrigin string

// ApprovalDecision `once` is good for one connection, one request with a secret, or one run of a command. `timed` lasts for
// `duration_seconds`, and `always` as long as the sandbox.
type ApprovalDecision string

// ApprovalList defines model for ApprovalList.
type ApprovalList struct {
	Items []Approval `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// ApprovalState A `pending` approval becomes `granted`, `denied`, `expired` (nobody answered) or `cancelled` (its sandbox ended).
// A grant becomes `spent`, `withdrawn` or `lapsed` (its time or its sandbox ended).
type ApprovalState string

// ApprovalStreamEvent defines model for ApprovalStreamEvent.
type ApprovalStreamEvent struct {
	Approval Approval `json:"approval,omitzero"`

	// Error An error, in the form of RFC 9457.
	Error Problem `json:"error,omitzero"`

	// Type `error` ends the stream.
	Type ApprovalStreamEventType `json:"type"`
}

// ApprovalStreamEventType `error` ends the stream.
type ApprovalStreamEventType string

// Argv A program and its arguments, run with no shell.
type Argv = []string

// AskRequest Exactly one of `host`, `secret`, `command` and `argv` is needed.
//
// Example: {"host":"api.example.com:443","reason":"The tests fetch their fixtures from there."}
type AskRequest struct {
	// Argv A program and its arguments, run with no shell.
	Argv Argv `json:"argv,omitzero"`

	// Command A line for the shell. Give this or `argv`.
	Command Command `json:"command,omitzero"`

	// Cwd A relative path starts at the default working directory, and `~` is the account's home.
	Cwd Path `json:"cwd,omitzero"`

	// Host A host as in a network rule, such as `api.example.com:443`.
	Host string `json:"host,omitzero"`

	// Methods Narrows `host`.
	Methods []string `json:"methods,omitzero"`

	// Paths Narrows `host`.
	Paths []string `json:"paths,omitzero"`

	// Reason Why it is needed, for the approver.
	Reason string `json:"reason"`

	// Secret A secret's name.
	Secret string `json:"secret,omitzero"`

	// TimeoutSeconds It expires after this long with no answer.
	TimeoutSeconds int `json:"timeout_seconds,omitzero"`

	// User An account in the sandbox. The default is the template's, which is `user` in `base`.
	User User `json:"user,omitzero"`
}

// AuditEvent defines model for AuditEvent.
type AuditEvent struct {
	// Action Example: command.exec
	Action string `json:"action"`

	// Actor A key, user or token; or `system`, `anonymous` or, in a summary, `several`.
	Actor string `json:"actor"`

	// Code The code of the problem, if there was one.
	Code string `json:"code,omitzero"`

	// Delegators Those for whom the actor acted, from the root down.
	Delegators []string `json:"delegators"`

	// Details What is particular to the action.
	Details map[string]any `json:"details"`
	Hash    string         `json:"hash,omitzero"`
	ID      ID             `json:"id"`

	// Outcome `started` means that the end is not known. If it becomes known, a later event names this one in `details.start_event`.
	Outcome      AuditOutcome `json:"outcome"`
	PreviousHash string       `json:"previous_hash,omitzero"`

	// Read Marks a plain read, such as a list of sandboxes, that was not refused.
	Read    bool   `json:"read,omitzero"`
	Sandbox string `json:"sandbox,omitzero"`

	// Sequence Its place in the chain, from 1 and with no gap. Absent until it is sealed.
	Sequence      int64  `json:"sequence,omitzero"`
	SourceAddress string `json:"source_address,omitzero"`

	// Tenant Absent in the platform's log.
	Tenant string `json:"tenant,omitzero"`

	// Time When the action began.
	Time    time.Time `json:"time"`
	TraceID string    `json:"trace_id,omitzero"`
}

// AuditEventList defines model for AuditEventList.
type AuditEventList struct {
	Items []AuditEvent `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// AuditFault defines model for AuditFault.
type AuditFault struct {
	Detail string `json:"detail"`

	// Event The id of the event, unless it is gone.
	Event    string         `json:"event,omitzero"`
	Kind     AuditFaultKind `json:"kind"`
	Sequence int64          `json:"sequence"`
}

// AuditFaultKind defines model for AuditFault.Kind.
type AuditFaultKind string

// AuditOutcome `started` means that the end is not known. If it becomes known, a later event names this one in `details.start_event`.
type AuditOutcome string

// AuditRetention defines model for AuditRetention.
type AuditRetention struct {
	// RetentionDays Null for the operator's default.
	RetentionDays *int `json:"retention_days"`
}

// AuditStreamEvent defines model for AuditStreamEvent.
type AuditStreamEvent struct {
	Cursor string `json:"cursor"`

	// Error An error, in the form of RFC 9457.
	Error      Problem    `json:"error,omitzero"`
	Event      AuditEvent `json:"event,omitzero"`
	LostEvents int64      `json:"lost_events,omitzero"`

	// Type `ready` comes first. `lost` means that retention removed events after the cursor, and `error` ends the stream.
	Type AuditStreamEventType `json:"type"`
}

// AuditStreamEventType `ready` comes first. `lost` means that retention removed events after the cursor, and `error` ends the stream.
type AuditStreamEventType string

// AuditVerification defines model for AuditVerification.
type AuditVerification struct {
	// Anchor The end of an intact chain, to keep elsewhere and pass to a later check.
	Anchor string `json:"anchor,omitzero"`

	// Events How many events the chain should hold.
	Events int64      `json:"events"`
	Fault  AuditFault `json:"fault,omitzero"`
	Intact bool       `json:"intact"`

	// PrunedEvents How many retention has removed from its start.
	PrunedEvents int64 `json:"pruned_events"`
}

// BoundSecret defines model for BoundSecret.
type BoundSecret struct {
	Env         string   `json:"env"`
	Hosts       []string `json:"hosts"`
	Name        string   `json:"name"`
	Placeholder string   `json:"placeholder"`
}

// Build defines model for Build.
type Build struct {
	CreatedAt time.Time  `json:"created_at"`
	CreatedBy string     `json:"created_by"`
	EndedAt   *time.Time `json:"ended_at"`

	// Error Why the build did not succeed.
	Error     BuildError `json:"error,omitzero"`
	ID        ID         `json:"id"`
	StartedAt *time.Time `json:"started_at"`
	State     BuildState `json:"state"`
	Tags      []string   `json:"tags"`
	Template  string     `json:"template"`

	// Version The version that it publishes if it succeeds.
	Version int `json:"version"`
}

// BuildError Why the build did not succeed.
type BuildError struct {
	// Code One of the codes of `Problem`.
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// BuildList defines model for BuildList.
type BuildList struct {
	Items []Build `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// BuildLogEvent defines model for BuildLogEvent.
type BuildLogEvent struct {
	Build Build `json:"build,omitzero"`

	// Cursor Where to go on after this event. Opaque.
	Cursor string `json:"cursor"`
	Data   string `json:"data,omitzero"`

	// Error An error, in the form of RFC 9457.
	Error     Problem `json:"error,omitzero"`
	LostBytes int64   `json:"lost_bytes,omitzero"`

	// Type - `output`: text, in `data`. `lost_bytes` before it were not kept.
	// - `end`: the build has ended as `build` says.
	// - `error`: the stream cannot go on, as `error` says.
	// - `keepalive`: nothing happened for 15 seconds.
	Type BuildLogEventType `json:"type"`
}

// BuildLogEventType - `output`: text, in `data`. `lost_bytes` before it were not kept.
// - `end`: the build has ended as `build` says.
// - `error`: the stream cannot go on, as `error` says.
// - `keepalive`: nothing happened for 15 seconds.
type BuildLogEventType string

// BuildState defines model for BuildState.
type BuildState string

// BuildTarget Example: my-app:stable
type BuildTarget = string

// Capability `memory_snapshot` means that snapshots, forks, pauses and transactions keep memory and processes. `kata` lacks
// it: they keep the disk, and processes start afresh.
// `shared_memory` means that forks share memory until they write to it, instead of copying it.
type Capability string

// Ceiling The most that a tenant's sandboxes may do. Without `network.allow` they may be allowed any particular hosts, but
// not `*` or a whole part of the internet. It has no `network.ask`.
type Ceiling struct {
	// Commands Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no security
	// boundary. `@destructive` is the shipped set. Each list takes 256 rules.
	Commands *CommandRules `json:"commands,omitzero"`

	// Filesystem Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added.
	Filesystem *FilesystemPolicy `json:"filesystem,omitzero"`

	// MinIsolation The weakest isolation that will do. They are listed from the weakest.
	MinIsolation MinIsolation `json:"min_isolation,omitzero"`

	// Network What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is blocked.
	// A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
	Network *Network `json:"network,omitzero"`

	// PublicPorts False forbids making a port public.
	PublicPorts *bool `json:"public_ports,omitzero"`
}

// ChangePasswordRequest defines model for ChangePasswordRequest.
type ChangePasswordRequest struct {
	CurrentPassword Password    `json:"current_password"`
	NewPassword     NewPassword `json:"new_password"`
}

// ChangeVolumeFileRequest What is left out stays as it is.
type ChangeVolumeFileRequest struct {
	// Group A uid or a gid, in decimal. What is new belongs to 1000, which is `user` in `base`.
	//
	// Example: 1000
	Group AccountNumber `json:"group,omitzero"`

	// Mode Permission bits in octal.
	//
	// Example: 0644
	Mode Mode `json:"mode,omitzero"`

	// Owner A uid or a gid, in decimal. What is new belongs to 1000, which is `user` in `base`.
	//
	// Example: 1000
	Owner AccountNumber `json:"owner,omitzero"`
}

// ChooseTenantRequest Without `tenant`, the session acts in none, which is where a platform admin's powers apply.
type ChooseTenantRequest struct {
	Tenant ID `json:"tenant,omitzero"`
}

// CodeChart The data that a matplotlib figure shows.
type CodeChart struct {
	// Plots One for each pair of axes.
	Plots []CodePlot `json:"plots"`
	Title string     `json:"title"`

	// Truncated The figure has more than this.
	Truncated bool `json:"truncated"`
}

// CodeContext defines model for CodeContext.
type CodeContext struct {
	// Busy A cell is running.
	Busy      bool      `json:"busy"`
	CreatedAt time.Time `json:"created_at"`

	// Cwd Where its kernel starts.
	Cwd string `json:"cwd"`
	ID  ID     `json:"id"`

	// Language The default is `python`, or that of the context that is named.
	Language CodeLanguage `json:"language"`
}

// CodeContextList defines model for CodeContextList.
type CodeContextList struct {
	Items []CodeContext `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// CodeError Why a cell failed. Null if it did not.
type CodeError struct {
	// Name The exception's class, or `ExitStatus` from bash. `KernelDied` means that the context has lost its variables,
	// and `NotRun` that the cell never began.
	//
	//
	// Example: ZeroDivisionError
	Name string `json:"name"`

	// Traceback Plain text.
	Traceback string `json:"traceback"`
	Value     string `json:"value"`
}

// CodeEvent defines model for CodeEvent.
type CodeEvent struct {
	Cell    ID `json:"cell,omitzero"`
	Context ID `json:"context,omitzero"`

	// Cursor Where to go on after this event. Opaque.
	Cursor string `json:"cursor"`
	Data   string `json:"data,omitzero"`

	// Error An error, in the form of RFC 9457.
	Error          Problem `json:"error,omitzero"`
	ExecutionCount int     `json:"execution_count,omitzero"`

	// Outcome How a cell ended. `CodeExecution` describes the fields.
	Outcome CodeOutcome `json:"outcome,omitzero"`

	// Result One thing that a cell displayed, in each form that it has.
	Result CodeResult `json:"result,omitzero"`

	// Type - `queued`: the first event, with the ids of the `cell` and its `context`.
	// - `started`: the cell has its turn, and its `execution_count`.
	// - `stdout`, `stderr`: output, in `data`.
	// - `result`: the cell displayed `result`.
	// - `end`: the cell ended as `outcome` says, whether or not it failed.
	// - `error`: the stream cannot go on, as `error` says.
	// - `keepalive`: nothing happened for 15 seconds.
	Type CodeEventType `json:"type"`
}

// CodeEventType - `queued`: the first event, with the ids of the `cell` and its `context`.
// - `started`: the cell has its turn, and its `execution_count`.
// - `stdout`, `stderr`: output, in `data`.
// - `result`: the cell displayed `result`.
// - `end`: the cell ended as `outcome` says, whether or not it failed.
// - `error`: the stream cannot go on, as `error` says.
// - `keepalive`: nothing happened for 15 seconds.
type CodeEventType string

// CodeExecution defines model for CodeExecution.
type CodeExecution struct {
	Context    ID    `json:"context"`
	DurationMS int64 `json:"duration_ms"`

	// Error Why a cell failed. Null if it did not.
	Error *CodeError `json:"error"`

	// ExecutionCount The number of the cell in its kernel, from 1. It is 0 if it never ran.
	ExecutionCount int `json:"execution_count"`

	// Interrupted A caller interrupted it, or restarted or deleted its context.
	Interrupted bool `json:"interrupted"`

	// OOMKilled The kernel or a program that it ran was killed for memory.
	OOMKilled bool `json:"oom_killed"`

	// Restarted The context's kernel had died since the cell before, so this one began without the earlier variables.
	Restarted bool         `json:"restarted"`
	Results   []CodeResult `json:"results"`
	Stderr    string       `json:"stderr"`
	Stdout    string       `json:"stdout"`
	TimedOut  bool         `json:"timed_out"`

	// Truncated Output or results past the limits were dropped.
	Truncated bool `json:"truncated"`
}

// CodeLanguage The default is `python`, or that of the context that is named.
type CodeLanguage string

// CodeOutcome How a cell ended. `CodeExecution` describes the fields.
type CodeOutcome struct {
	DurationMS int64 `json:"duration_ms"`

	// Error Why a cell failed. Null if it did not.
	Error       *CodeError `json:"error"`
	Interrupted bool       `json:"interrupted"`
	OOMKilled   bool       `json:"oom_killed"`
	Restarted   bool       `json:"restarted"`
	TimedOut    bool       `json:"timed_out"`
	Truncated   bool       `json:"truncated"`
}

// CodePlot defines model for CodePlot.
type CodePlot struct {
	Bars  []PlotBar `json:"bars,omitzero"`
	Boxes []PlotBox `json:"boxes,omitzero"`

	// Horizontal The bars or boxes lie flat, so their values are along `x`.
	Horizontal bool `json:"horizontal,omitzero"`

	// Kind A `line` or `scatter` has `series`, a `bar` has `bars`, a `pie` has `slices`, and a `box` has `boxes`.
	Kind   CodePlotKind `json:"kind"`
	Series []PlotSeries `json:"series,omitzero"`
	Slices []PlotSlice  `json:"slices,omitzero"`
	Title  string       `json:"title"`
	X      PlotAxis     `json:"x"`
	Y      PlotAxis     `json:"y"`
}

// CodePlotKind A `line` or `scatter` has `series`, a `bar` has `bars`, a `pie` has `slices`, and a `box` has `boxes`.
type CodePlotKind string

// CodeRequest Without `context`, the cell runs in its language's default context. `env` holds for this cell alone.
//
// Example: {"code":"6 * 7"}
type CodeRequest struct {
	// ApprovalWaitSeconds If a command rule asks for an approval, wait up to this long for the decision, and run if it is a grant.
	ApprovalWaitSeconds int    `json:"approval_wait_seconds,omitzero"`
	Code                string `json:"code"`
	Context             ID     `json:"context,omitzero"`

	// Env Environment variables. A name has 1 to 256 characters, none of them `=` or NUL.
	Env Env `json:"env,omitzero"`

	// Language The default is `python`, or that of the context that is named.
	Language CodeLanguage `json:"language,omitzero"`

	// TimeoutSeconds Interrupt the cell once it has run for this long. It may wait as long again for the cells before it. 60 unless
	// the operator says otherwise.
	TimeoutSeconds int `json:"timeout_seconds,omitzero"`
}

// CodeResult One thing that a cell displayed, in each form that it has.
type CodeResult struct {
	// Chart The data that a matplotlib figure shows.
	Chart CodeChart `json:"chart,omitzero"`

	// Extra Other forms, by media type.
	Extra      map[string]CodeValue `json:"extra,omitzero"`
	HTML       string               `json:"html,omitzero"`
	Javascript string               `json:"javascript,omitzero"`
	JPEG       []byte               `json:"jpeg,omitzero"`

	// JSON Any JSON value.
	JSON  CodeValue `json:"json,omitzero"`
	Latex string    `json:"latex,omitzero"`

	// Main It is the value of the cell's last expression.
	Main     bool   `json:"main"`
	Markdown string `json:"markdown,omitzero"`
	PDF      []byte `json:"pdf,omitzero"`
	PNG      []byte `json:"png,omitzero"`
	SVG      string `json:"svg,omitzero"`

	// Table The start of a data frame. An index that is not just the rows' numbers is among its columns.
	Table CodeTable `json:"table,omitzero"`
	Text  string    `json:"text,omitzero"`
}

// CodeTable The start of a data frame. An index that is not just the rows' numbers is among its columns.
type CodeTable struct {
	Columns []string `json:"columns"`

	// IndexColumns How many of the first columns hold the index.
	IndexColumns int           `json:"index_columns"`
	Rows         [][]CodeValue `json:"rows"`
	TotalRows    int64         `json:"total_rows"`
}

// CodeValue Any JSON value.
type CodeValue = json.RawMessage

// Command A line for the shell. Give this or `argv`.
type Command = string

// CommandRules Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no security
// boundary. `@destructive` is the shipped set. Each list takes 256 rules.
type CommandRules struct {
	Allow []string `json:"allow,omitzero"`
	Ask   []string `json:"ask,omitzero"`

	// Default For what no rule matches. It is `allow` unless set.
	Default CommandRulesDefault `json:"default,omitzero"`
	Deny    []string            `json:"deny,omitzero"`
}

// CommandRulesDefault For what no rule matches. It is `allow` unless set.
type CommandRulesDefault string

// Connection `method`, `path` and `reason` are those of the latest.
type Connection struct {
	Count    int64              `json:"count"`
	Decision ConnectionDecision `json:"decision"`
	FirstAt  time.Time          `json:"first_at"`

	// Host Empty where a flood's hosts were counted together.
	Host   string    `json:"host"`
	LastAt time.Time `json:"last_at"`
	Method string    `json:"method,omitzero"`
	Path   string    `json:"path,omitzero"`

	// Port 0 if there is none.
	Port   int    `json:"port"`
	Reason string `json:"reason,omitzero"`
}

// ConnectionDecision defines model for Connection.Decision.
type ConnectionDecision string

// ConnectionList defines model for ConnectionList.
type ConnectionList struct {
	Items []Connection `json:"items"`
}

// ContextFolders With `dockerfile`, further uploads by the name of a folder. Each becomes that folder at the top of the context.
type ContextFolders map[string]ID

// CreateAdminKeyRequest defines model for CreateAdminKeyRequest.
type CreateAdminKeyRequest struct {
	// ExpiresAt The default is that of the caller's key, or never.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Name      Name      `json:"name,omitzero"`
}

// CreateBuildRequest The source is `image`, `upload`, `dockerfile` with or without `upload` as its context, or `snapshot`.
type CreateBuildRequest struct {
	// Args Environment variables. A name has 1 to 256 characters, none of them `=` or NUL.
	Args Env `json:"args,omitzero"`

	// ContextFolders With `dockerfile`, further uploads by the name of a folder. Each becomes that folder at the top of the context.
	ContextFolders ContextFolders `json:"context_folders,omitzero"`

	// Credentials For `image` and for a Dockerfile's `FROM`. They are stored encrypted, and only until the build ends.
	Credentials []RegistryCredential `json:"credentials,omitzero"`

	// DiskMiB Of the build's own sandboxes.
	DiskMiB int `json:"disk_mib,omitzero"`

	// Dockerfile The text of a Dockerfile.
	Dockerfile string `json:"dockerfile,omitzero"`

	// DockerfilePath Where the upload has its Dockerfile, if not at its top.
	DockerfilePath string `json:"dockerfile_path,omitzero"`

	// Env Environment variables. A name has 1 to 256 characters, none of them `=` or NUL.
	Env Env `json:"env,omitzero"`

	// Image An image in a registry. With `upload`, one of several images in the archive.
	Image string `json:"image,omitzero"`

	// MemoryMiB Of the build's own sandboxes.
	MemoryMiB int `json:"memory_mib,omitzero"`

	// Network What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is blocked.
	// A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
	Network *Network `json:"network,omitzero"`

	// NoCache Run every step again.
	NoCache bool `json:"no_cache,omitzero"`

	// Profiles Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such a profile.
	Profiles ProfileNames `json:"profiles,omitzero"`

	// ReadyCommand A shell command that is repeated until it succeeds, before a sandbox is handed out.
	ReadyCommand string `json:"ready_command,omitzero"`

	// ReadyTimeoutSeconds 60 unless given.
	ReadyTimeoutSeconds int `json:"ready_timeout_seconds,omitzero"`

	// Requires Capabilities that the runtime of every sandbox from this version must have.
	Requires []Capability `json:"requires,omitzero"`

	// Runtime What isolates the sandbox.
	Runtime Runtime `json:"runtime,omitzero"`

	// Secrets The secrets that the sandbox's requests may carry. Their hosts must also be allowed.
	Secrets  SecretUses `json:"secrets,omitzero"`
	Snapshot ID         `json:"snapshot,omitzero"`

	// StartCommand A shell command that every sandbox finds running.
	StartCommand string `json:"start_command,omitzero"`

	// Tags Further tags. A build that names no tag gets `latest`.
	Tags []TagName `json:"tags,omitzero"`

	// Target The stage to build. The default is the last.
	Target string `json:"target,omitzero"`

	// Template Example: my-app:stable
	Template BuildTarget `json:"template"`

	// TimeoutSeconds 3600 unless the operator says otherwise.
	TimeoutSeconds int `json:"timeout_seconds,omitzero"`
	Upload         ID  `json:"upload,omitzero"`

	// User An account in the sandbox. The default is the template's, which is `user` in `base`.
	User User `json:"user,omitzero"`

	// VCPUs Of the build's own sandboxes.
	VCPUs int `json:"vcpus,omitzero"`

	// Workdir Example: /app
	Workdir string `json:"workdir,omitzero"`
}

// CreateCodeContextRequest defines model for CreateCodeContextRequest.
type CreateCodeContextRequest struct {
	// Cwd A relative path starts at the default working directory, and `~` is the account's home.
	Cwd Path `json:"cwd,omitzero"`

	// Language The default is `python`, or that of the context that is named.
	Language CodeLanguage `json:"language,omitzero"`
}

// CreateInvitationRequest defines model for CreateInvitationRequest.
type CreateInvitationRequest struct {
	// Email In ASCII. Case is ignored.
	//
	// Example: a@example.com
	Email Email `json:"email"`
	Role  Role  `json:"role"`
}

// CreateJoinTokenRequest Example: {"name":"rack 4","uses":10}
type CreateJoinTokenRequest struct {
	Name Name `json:"name,omitzero"`

	// TTLSeconds The default is an hour. It cannot outlive the caller's key.
	TTLSeconds int `json:"ttl_seconds,omitzero"`

	// Uses How many hosts may join with it. The default is 1.
	Uses int `json:"uses,omitzero"`
}

// CreateKeyRequest defines model for CreateKeyRequest.
type CreateKeyRequest struct {
	// ExpiresAt The default is that of the caller's key, or never.
	ExpiresAt time.Time `json:"expires_at,omitzero"`
	Name      Name      `json:"name,omitzero"`

	// Scopes The default is the caller's own.
	Scopes Scopes `json:"scopes,omitzero"`
}

// CreatePoolRequest A runtime or size that is left out is the one that a create gets which leaves it out.
//
// Example: {"memory_mib":1024,"minimum":4,"template":"base"}
type CreatePoolRequest struct {
	DiskMiB   int `json:"disk_mib,omitzero"`
	MemoryMiB int `json:"memory_mib,omitzero"`

	// Minimum The machines to keep waiting on each host.
	Minimum PoolMinimum `json:"minimum"`

	// Runtime What isolates the sandbox.
	Runtime Runtime `json:"runtime,omitzero"`

	// Template As in a create. The pool follows a name or tag to each new version.
	Template string `json:"template"`

	// Tenant The tenant whose template it is. Leave it out for a shared one.
	Tenant string `json:"tenant,omitzero"`
	VCPUs  int    `json:"vcpus,omitzero"`
}

// CreatePortLinkRequest defines model for CreatePortLinkRequest.
type CreatePortLinkRequest struct {
	// TTLSeconds The default is 900, or the time that the caller has left if that is less.
	TTLSeconds int `json:"ttl_seconds,omitzero"`
}

// CreateProfileRequest Example: {"name":"packages","policy":{"network":{"allow":["mirror.example.com:443"]}}}
type CreateProfileRequest struct {
	Description *Description `json:"description,omitzero"`

	// Name Example: packages
	Name ProfileName `json:"name"`

	// Policy At most 64 KiB as JSON.
	Policy Policy `json:"policy"`
}

// CreateSandboxRequest Give `template` or `snapshot`, or neither for `base`. A snapshot fixes the runtime and the size.
//
// Example: {"labels":{"job":"tests"},"timeout_seconds":600}
type CreateSandboxRequest struct {
	// AutoResume Resume the paused sandbox when a command or file request arrives.
	AutoResume bool `json:"auto_resume,omitzero"`

	// Commands Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no security
	// boundary. `@destructive` is the shipped set. Each list takes 256 rules.
	Commands *CommandRules `json:"commands,omitzero"`

	// DiskMiB 4096 unless the operator says otherwise.
	DiskMiB int `json:"disk_mib,omitzero"`

	// Env Environment variables. A name has 1 to 256 characters, none of them `=` or NUL.
	Env Env `json:"env,omitzero"`

	// Filesystem Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added.
	Filesystem *FilesystemPolicy `json:"filesystem,omitzero"`

	// HostLabels The labels that the sandbox's host must have, as the operator set them. Forks and moves keep to them.
	HostLabels HostLabels `json:"host_labels,omitzero"`

	// IdleTimeoutSeconds Apply `on_timeout` once no request has used the sandbox for this long. 0 means never.
	IdleTimeoutSeconds int `json:"idle_timeout_seconds,omitzero"`

	// Labels Your own marks, by which lists filter. A key has 1 to 128 characters, none of them `=` or NUL.
	Labels Labels `json:"labels,omitzero"`

	// Memory False boots afresh from the snapshot's disk alone.
	Memory *bool `json:"memory,omitzero"`

	// MemoryMiB 512 unless the operator says otherwise.
	MemoryMiB int `json:"memory_mib,omitzero"`

	// MinIsolation The weakest isolation that will do. They are listed from the weakest.
	MinIsolation MinIsolation `json:"min_isolation,omitzero"`

	// Monitor A whole policy on trial. What it would block is let through, and reported in the audit log.
	Monitor *Monitor `json:"monitor,omitzero"`

	// Network What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is blocked.
	// A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
	Network *Network `json:"network,omitzero"`

	// OnTimeout What happens when the lifetime or the idle timeout runs out. The default is `delete`.
	OnTimeout OnTimeout `json:"on_timeout,omitzero"`

	// Profiles Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such a profile.
	Profiles ProfileNames `json:"profiles,omitzero"`

	// Requires Capabilities that the runtime must have.
	Requires []Capability `json:"requires,omitzero"`

	// Runtime What isolates the sandbox.
	Runtime Runtime `json:"runtime,omitzero"`

	// Secrets The secrets that the sandbox's requests may carry. Their hosts must also be allowed.
	Secrets  SecretUses `json:"secrets,omitzero"`
	Snapshot ID         `json:"snapshot,omitzero"`

	// Template A template's name, which means its tag `latest`, or `name:tag`, or `name@version`.
	//
	// Example: my-app:stable
	Template TemplateReference `json:"template,omitzero"`

	// TimeoutSeconds How long from now the sandbox may run before `on_timeout` applies. Unless the operator says otherwise, the
	// default is 15 minutes and the most is 24 hours.
	TimeoutSeconds Lifetime `json:"timeout_seconds,omitzero"`

	// VCPUs 1 unless the operator says otherwise.
	VCPUs int `json:"vcpus,omitzero"`

	// Volumes The volumes to mount. That needs the scope `volumes:read`, and unless `read_only` also `volumes:write`.
	// A snapshot brings none.
	Volumes []MountRequest `json:"volumes,omitzero"`
}

// CreateSecretRequest defines model for CreateSecretRequest.
type CreateSecretRequest struct {
	Description *Description `json:"description,omitzero"`

	// Hosts Where the value may be sent. Each is a name or a wildcard, with an optional port. An unbound secret has none.
	Hosts SecretHosts `json:"hosts"`

	// Name Example: API_TOKEN
	Name VariableName `json:"name"`

	// Unbound With empty `hosts`, lets any sandbox's `network.headers` say where it goes. `secrets:use` can then reveal it.
	Unbound bool `json:"unbound,omitzero"`

	// Value One line of at least 8 bytes. White space around it is dropped.
	Value SecretValue `json:"value"`
}

// CreateSignInLinkRequest defines model for CreateSignInLinkRequest.
type CreateSignInLinkRequest struct {
	TTLSeconds int `json:"ttl_seconds,omitzero"`
}

// CreateSnapshotRequest defines model for CreateSnapshotRequest.
type CreateSnapshotRequest struct {
	// Memory False saves the disk alone.
	Memory *bool `json:"memory,omitzero"`
	Name   Name  `json:"name,omitzero"`
}

// CreateTenantRequest defines model for CreateTenantRequest.
type CreateTenantRequest struct {
	Name Name `json:"name"`

	// Quota A tenant's limits. One that is null or left out is no limit.
	Quota Quota `json:"quota,omitzero"`
}

// CreateTerminalRequest With neither `command` nor `argv`, the terminal runs the account's login shell.
type CreateTerminalRequest struct {
	// Argv A program and its arguments, run with no shell.
	Argv Argv `json:"argv,omitzero"`
	Cols int  `json:"cols,omitzero"`

	// Command A line for the shell. Give this or `argv`.
	Command Command `json:"command,omitzero"`

	// Cwd A relative path starts at the default working directory, and `~` is the account's home.
	Cwd Path `json:"cwd,omitzero"`

	// Env Environment variables. A name has 1 to 256 characters, none of them `=` or NUL.
	Env  Env `json:"env,omitzero"`
	Rows int `json:"rows,omitzero"`

	// TimeoutSeconds Kill the process and its descendants after this long. The default is no limit.
	TimeoutSeconds ProcessTimeout `json:"timeout_seconds,omitzero"`

	// User An account in the sandbox. The default is the template's, which is `user` in `base`.
	User User `json:"user,omitzero"`
}

// CreateTokenRequest defines model for CreateTokenRequest.
type CreateTokenRequest struct {
	// Actor A name for the holder, which audit events show.
	Actor string `json:"actor,omitzero"`

	// Sandboxes The only sandboxes that the token reaches. The default is those that the caller reaches.
	Sandboxes []ID `json:"sandboxes,omitzero"`

	// Scopes The default is the caller's own.
	Scopes Scopes `json:"scopes,omitzero"`

	// TTLSeconds The default is 900, or the time that the caller has left if that is less.
	TTLSeconds int `json:"ttl_seconds,omitzero"`

	// Volumes Limits the token to the contents of these volumes. It then reaches no sandbox, and nothing else.
	Volumes []ID `json:"volumes,omitzero"`
}

// CreateUserRequest defines model for CreateUserRequest.
type CreateUserRequest struct {
	// Admin Make them a platform admin.
	Admin bool `json:"admin,omitzero"`

	// Email In ASCII. Case is ignored.
	//
	// Example: a@example.com
	Email    Email       `json:"email"`
	Name     Name        `json:"name,omitzero"`
	Password NewPassword `json:"password,omitzero"`
}

// CreateVolumeRequest defines model for CreateVolumeRequest.
type CreateVolumeRequest struct {
	// Name Unique in the tenant.
	//
	// Example: datasets
	Name VolumeName `json:"name"`

	// SizeMiB The most that its files may hold.
	SizeMiB int `json:"size_mib,omitzero"`
}

// CreateWebhookRequest defines model for CreateWebhookRequest.
type CreateWebhookRequest struct {
	Description WebhookDescription `json:"description,omitzero"`
	Enabled     *bool              `json:"enabled,omitzero"`
	Events      WebhookEventTypes  `json:"events"`

	// URL Example: https://example.com/hooks
	URL WebhookURL `json:"url"`
}

// Day Example: 2026-01-31
type Day = string

// DecisionRequest defines model for DecisionRequest.
type DecisionRequest struct {
	// Decision `once` is good for one connection, one request with a secret, or one run of a command. `timed` lasts for
	// `duration_seconds`, and `always` as long as the sandbox.
	Decision ApprovalDecision `json:"decision"`

	// DurationSeconds Needed for `timed`, and optional for `once`.
	DurationSeconds int `json:"duration_seconds,omitzero"`

	// Note For the asker.
	Note string `json:"note,omitzero"`
}

// Description defines model for Description.
type Description = string

// DrainBlocker defines model for DrainBlocker.
type DrainBlocker struct {
	ID     ID               `json:"id"`
	Kind   DrainBlockerKind `json:"kind"`
	Reason string           `json:"reason"`
	Tenant ID               `json:"tenant"`
}

// DrainBlockerKind defines model for DrainBlocker.Kind.
type DrainBlockerKind string

// EffectivePolicy A sandbox's own policy joined with its profiles'. The ceiling's rules hold as well.
type EffectivePolicy struct {
	// Ceiling The most that a tenant's sandboxes may do. Without `network.allow` they may be allowed any particular hosts, but
	// not `*` or a whole part of the internet. It has no `network.ask`.
	Ceiling Ceiling `json:"ceiling"`

	// Commands Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no security
	// boundary. `@destructive` is the shipped set. Each list takes 256 rules.
	Commands CommandRules `json:"commands"`

	// Filesystem Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added.
	Filesystem FilesystemPolicy `json:"filesystem"`
	Grants     []PolicyGrant    `json:"grants"`

	// MinIsolation The weakest isolation that will do. They are listed from the weakest.
	MinIsolation MinIsolation `json:"min_isolation,omitzero"`

	// Monitor A whole policy on trial. What it would block is let through, and reported in the audit log.
	Monitor Monitor `json:"monitor"`

	// Network What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is blocked.
	// A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
	Network Network `json:"network"`

	// Profiles Included ones too.
	Profiles []string      `json:"profiles"`
	Secrets  []BoundSecret `json:"secrets"`

	// Version Rises with every change.
	Version int64 `json:"version"`
}

// Email In ASCII. Case is ignored.
//
// Example: a@example.com
type Email = string

// Encoding How input and output are written in JSON. With `utf-8`, the default, a character is never split, and bytes
// that are not UTF-8 become U+FFFD. `base64` keeps every byte.
type Encoding string

// Env Environment variables. A name has 1 to 256 characters, none of them `=` or NUL.
type Env map[string]string

// ErrorCount Audit events with the outcome `failed`.
type ErrorCount struct {
	Action string    `json:"action"`
	Code   string    `json:"code"`
	Count  int64     `json:"count"`
	LastAt time.Time `json:"last_at"`
}

// ExactPath The bytes of `path`, present only if they are not UTF-8.
type ExactPath = []byte

// ExecRequest Exactly one of `command` and `argv` is needed.
//
// Example: {"command":"python3 -c 'print(6 * 7)'"}
type ExecRequest struct {
	// ApprovalWaitSeconds If a command rule asks for an approval, wait up to this long for the decision, and run if it is a grant.
	ApprovalWaitSeconds int `json:"approval_wait_seconds,omitzero"`

	// Argv A program and its arguments, run with no shell.
	Argv Argv `json:"argv,omitzero"`

	// Command A line for the shell. Give this or `argv`.
	Command Command `json:"command,omitzero"`

	// Cwd A relative path starts at the default working directory, and `~` is the account's home.
	Cwd Path `json:"cwd,omitzero"`

	// DryRun Run as a transaction, always roll back, and list the `changes`. Refused in a sandbox that can write to a volume.
	DryRun bool `json:"dry_run,omitzero"`

	// Encoding How input and output are written in JSON. With `utf-8`, the default, a character is never split, and bytes
	// that are not UTF-8 become U+FFFD. `base64` keeps every byte.
	Encoding Encoding `json:"encoding,omitzero"`

	// Env Environment variables. A name has 1 to 256 characters, none of them `=` or NUL.
	Env Env `json:"env,omitzero"`

	// Stdin Input in `encoding`, followed by end-of-file.
	Stdin string `json:"stdin,omitzero"`

	// TimeoutSeconds Kill the command and its descendants after this long. 60 unless the operator says otherwise.
	TimeoutSeconds int `json:"timeout_seconds,omitzero"`

	// Transactional Put disk and memory back as they were if the command fails or times out. Other changes to the sandbox
	// meanwhile get `transaction_in_progress`. Without `memory_snapshot`, as on `kata`, an undo puts back the
	// disk alone, and processes start afresh.
	Transactional bool `json:"transactional,omitzero"`

	// User An account in the sandbox. The default is the template's, which is `user` in `base`.
	User User `json:"user,omitzero"`
}

// ExecResult defines model for ExecResult.
type ExecResult struct {
	// Changes After a dry run, the files that would have changed, by path.
	Changes []FileChange `json:"changes,omitzero"`

	// ChangesTruncated More files changed than are listed.
	ChangesTruncated bool  `json:"changes_truncated,omitzero"`
	DurationMS       int64 `json:"duration_ms"`

	// ExitCode 128 plus the signal's number if a signal ended the command.
	ExitCode int `json:"exit_code"`

	// OOMKilled It was killed for passing the sandbox's memory limit.
	OOMKilled  bool `json:"oom_killed"`
	RolledBack bool `json:"rolled_back"`

	// Signal The signal that ended the command.
	//
	// Example: SIGKILL
	Signal   string `json:"signal,omitzero"`
	Stderr   string `json:"stderr"`
	Stdout   string `json:"stdout"`
	TimedOut bool   `json:"timed_out"`

	// Truncated Only the start of a stream is here, 1 MiB unless the operator says otherwise.
	Truncated bool `json:"truncated"`
}

// Exit How a process ended. Null while it runs.
type Exit struct {
	DurationMS int64 `json:"duration_ms"`

	// ExitCode 128 plus the signal's number if a signal ended the process.
	ExitCode  int  `json:"exit_code"`
	OOMKilled bool `json:"oom_killed"`

	// Signal Example: SIGKILL
	Signal   string `json:"signal,omitzero"`
	TimedOut bool   `json:"timed_out"`
}

// FileChange defines model for FileChange.
type FileChange struct {
	Kind FileChangeKind `json:"kind"`
	Path string         `json:"path"`

	// PathBase64 The bytes of `path`, present only if they are not UTF-8.
	PathBase64 ExactPath `json:"path_base64,omitzero"`
}

// FileChangeKind defines model for FileChange.Kind.
type FileChangeKind string

// FileInfo defines model for FileInfo.
type FileInfo struct {
	Group string `json:"group"`

	// Mode Permission bits in octal.
	//
	// Example: 0644
	Mode       Mode      `json:"mode"`
	ModifiedAt time.Time `json:"modified_at"`
	Name       string    `json:"name"`
	Owner      string    `json:"owner"`

	// Path Absolute.
	Path string `json:"path"`

	// PathBase64 The bytes of `path`, present only if they are not UTF-8.
	PathBase64    ExactPath    `json:"path_base64,omitzero"`
	SizeBytes     int64        `json:"size_bytes"`
	SymlinkTarget string       `json:"symlink_target,omitzero"`
	Type          FileInfoType `json:"type"`
}

// FileInfoType defines model for FileInfo.Type.
type FileInfoType string

// FileList defines model for FileList.
type FileList struct {
	Items []FileInfo `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// FilesystemPolicy Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added.
type FilesystemPolicy struct {
	// NoRoot No process is root, or can become root.
	NoRoot       bool `json:"no_root,omitzero"`
	ReadOnlyRoot bool `json:"read_only_root,omitzero"`

	// Writable The folders that stay writable on a read-only root.
	Writable []string `json:"writable,omitzero"`
}

// FleetActivity A start lasts from a new sandbox's placement until it runs. Its times are within 3%, and null with no starts.
type FleetActivity struct {
	// FailedRequests Those answered with a 5xx status.
	FailedRequests  int64    `json:"failed_requests"`
	FailedSandboxes int64    `json:"failed_sandboxes"`
	StartP50Ms      *float64 `json:"start_p50_ms"`
	StartP95Ms      *float64 `json:"start_p95_ms"`
	StartP99Ms      *float64 `json:"start_p99_ms"`
	Starts          int64    `json:"starts"`
}

// FleetLevels defines model for FleetLevels.
type FleetLevels struct {
	// Capacity What sandboxes may reserve, overcommit included, or what they have.
	Capacity HostResources `json:"capacity"`
	Hosts    int64         `json:"hosts"`
	Paused   int64         `json:"paused"`

	// ReadyHosts Those that take new sandboxes.
	ReadyHosts int64 `json:"ready_hosts"`

	// Reserved What sandboxes may reserve, overcommit included, or what they have.
	Reserved HostResources `json:"reserved"`

	// Running The sandboxes that hold CPU and memory.
	Running int64 `json:"running"`
}

// ForkRequest The children have the parent's lifetime, labels and policy, but for the fields that are given.
type ForkRequest struct {
	// Commands Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no security
	// boundary. `@destructive` is the shipped set. Each list takes 256 rules.
	Commands *CommandRules `json:"commands,omitzero"`
	Count    int           `json:"count,omitzero"`

	// Filesystem Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added.
	Filesystem *FilesystemPolicy `json:"filesystem,omitzero"`

	// Labels Your own marks, by which lists filter. A key has 1 to 128 characters, none of them `=` or NUL.
	Labels Labels `json:"labels,omitzero"`

	// MinIsolation The weakest isolation that will do. They are listed from the weakest.
	MinIsolation MinIsolation `json:"min_isolation,omitzero"`

	// Monitor A whole policy on trial. What it would block is let through, and reported in the audit log.
	Monitor *Monitor `json:"monitor,omitzero"`

	// Network What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is blocked.
	// A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
	Network *Network `json:"network,omitzero"`

	// Profiles Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such a profile.
	Profiles ProfileNames `json:"profiles,omitzero"`

	// Secrets The secrets that the sandbox's requests may carry. Their hosts must also be allowed.
	Secrets SecretUses `json:"secrets,omitzero"`

	// TimeoutSeconds How long from now the sandbox may run before `on_timeout` applies. Unless the operator says otherwise, the
	// default is 15 minutes and the most is 24 hours.
	TimeoutSeconds Lifetime `json:"timeout_seconds,omitzero"`
}

// Forks defines model for Forks.
type Forks struct {
	Items []SandboxInfo `json:"items"`
}

// HeaderRule Sets headers outside the sandbox. Its host must also be allowed.
type HeaderRule struct {
	// Host A name or a wildcard, with an optional port.
	Host string `json:"host"`

	// Set Each replaces the request's own. `${secrets.NAME}` in a value stands for that secret.
	Set HeaderValues `json:"set"`
}

// HeaderValues Each replaces the request's own. `${secrets.NAME}` in a value stands for that secret.
type HeaderValues map[string]string

// Health defines model for Health.
type Health struct {
	// Status Example: ok
	Status string `json:"status"`
}

// Host defines model for Host.
type Host struct {
	// Address Where gateways and schedulers reach its agent.
	Address string `json:"address"`

	// Capacity What sandboxes may reserve, overcommit included, or what they have.
	Capacity             HostResources `json:"capacity"`
	CertificateExpiresAt time.Time     `json:"certificate_expires_at,omitzero"`
	Cordoned             bool          `json:"cordoned"`
	Counts               HostCounts    `json:"counts"`
	DiskMiB              int64         `json:"disk_mib"`

	// Drain Present from a drain's start until the host is uncordoned.
	Drain HostDrain `json:"drain,omitzero"`
	ID    ID        `json:"id"`

	// JoinToken The id of the token with which it joined.
	JoinToken string            `json:"join_token,omitzero"`
	JoinedAt  time.Time         `json:"joined_at"`
	Labels    map[string]string `json:"labels"`

	// Load From a heartbeat of the last five seconds. It is left out if there is none, or if the gateway has no Redis.
	Load      HostLoad  `json:"load,omitzero"`
	LostAt    time.Time `json:"lost_at,omitzero"`
	MemoryMiB int64     `json:"memory_mib"`

	// Reserved What sandboxes may reserve, overcommit included, or what they have.
	Reserved    HostResources `json:"reserved"`
	Runtimes    []HostRuntime `json:"runtimes"`
	SilentSince time.Time     `json:"silent_since,omitzero"`

	// State The first of these that holds:
	//
	// - `joining`: it has a certificate, but has not yet said what it can run.
	// - `lost`: an admin said so, or it was silent for too long.
	// - `stopped`: it was shut down cleanly.
	// - `unreachable`: it does not answer.
	// - `draining`, and `drained` once nothing is only there.
	// - `cordoned`: it is closed to new sandboxes.
	// - `ready`.
	State HostState `json:"state"`

	// VCPUs What the machine has.
	VCPUs int `json:"vcpus"`

	// Version Of its agent.
	Version string `json:"version"`
}

// HostCounts defines model for HostCounts.
type HostCounts struct {
	// OnlyHere The sandboxes, snapshots and volumes that would be harmed if the host went now.
	OnlyHere int64 `json:"only_here"`
	Paused   int64 `json:"paused"`

	// Running The sandboxes that have neither ended nor are paused.
	Running   int64 `json:"running"`
	Snapshots int64 `json:"snapshots"`
}

// HostDrain Present from a drain's start until the host is uncordoned.
type HostDrain struct {
	// Blockers The first 20 whose last try failed. They are tried again.
	Blockers []DrainBlocker `json:"blockers"`

	// Remaining The sandboxes, snapshots and volumes that have yet to leave.
	Remaining int64 `json:"remaining"`
}

// HostLabels The labels that the sandbox's host must have, as the operator set them. Forks and moves keep to them.
type HostLabels map[string]string

// HostList defines model for HostList.
type HostList struct {
	Items []Host `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// HostLoad From a heartbeat of the last five seconds. It is left out if there is none, or if the gateway has no Redis.
type HostLoad struct {
	AvailableMemoryMiB int64 `json:"available_memory_mib"`
	FreeDiskMiB        int64 `json:"free_disk_mib"`
}

// HostResources What sandboxes may reserve, overcommit included, or what they have.
type HostResources struct {
	MemoryMiB int64 `json:"memory_mib"`
	VCPUs     int   `json:"vcpus"`
}

// HostRuntime defines model for HostRuntime.
type HostRuntime struct {
	Capabilities []string `json:"capabilities"`

	// Isolation Example: microvm
	Isolation string `json:"isolation"`

	// Name What isolates the sandbox.
	Name Runtime `json:"name"`
}

// HostSandbox What an admin sees of a tenant's sandbox.
type HostSandbox struct {
	CreatedAt time.Time `json:"created_at"`
	DiskMiB   int       `json:"disk_mib"`
	ID        ID        `json:"id"`
	MemoryMiB int       `json:"memory_mib"`

	// OnlyHere False once it is paused and safe in the object store.
	OnlyHere bool `json:"only_here"`

	// Runtime What isolates the sandbox.
	Runtime Runtime `json:"runtime"`

	// State As the tenant sees it.
	//
	// Example: running
	State  string `json:"state"`
	Tenant ID     `json:"tenant"`

	// TransferProblem Why the last try to move or upload it failed.
	TransferProblem string `json:"transfer_problem,omitzero"`
	VCPUs           int    `json:"vcpus"`
}

// HostSandboxList defines model for HostSandboxList.
type HostSandboxList struct {
	Items []HostSandbox `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// HostState The first of these that holds:
//
// - `joining`: it has a certificate, but has not yet said what it can run.
// - `lost`: an admin said so, or it was silent for too long.
// - `stopped`: it was shut down cleanly.
// - `unreachable`: it does not answer.
// - `draining`, and `drained` once nothing is only there.
// - `cordoned`: it is closed to new sandboxes.
// - `ready`.
type HostState string

// ID defines model for ID.
type ID = string

// InterruptCodeRequest With `cell`, only that one is interrupted, be it running or waiting. Otherwise it is the running one.
type InterruptCodeRequest struct {
	Cell ID `json:"cell,omitzero"`
}

// Invitation defines model for Invitation.
type Invitation struct {
	CreatedAt time.Time `json:"created_at"`
	CreatedBy string    `json:"created_by"`
	Email     string    `json:"email"`
	ExpiresAt time.Time `json:"expires_at"`
	ID        ID        `json:"id"`
	Role      Role      `json:"role"`

	// Secret Present only in the answer that creates it.
	Secret string `json:"secret,omitzero"`
}

// InvitationList defines model for InvitationList.
type InvitationList struct {
	Items []Invitation `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// InvitationSecret The invitation's `secret`.
type InvitationSecret = string

// JoinToken defines model for JoinToken.
type JoinToken struct {
	CreatedAt time.Time      `json:"created_at"`
	CreatedBy string         `json:"created_by"`
	ExpiresAt time.Time      `json:"expires_at"`
	ID        ID             `json:"id"`
	Name      string         `json:"name"`
	State     JoinTokenState `json:"state"`

	// Token Shown only when it is made.
	Token string `json:"token,omitzero"`
	Used  int    `json:"used"`
	Uses  int    `json:"uses"`
}

// JoinTokenState defines model for JoinToken.State.
type JoinTokenState string

// JoinTokenList defines model for JoinTokenList.
type JoinTokenList struct {
	Items []JoinToken `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// Key defines model for Key.
type Key struct {
	CreatedAt time.Time `json:"created_at"`

	// CreatedBy An actor. Empty for a key that the installation made.
	CreatedBy string     `json:"created_by"`
	ExpiresAt *time.Time `json:"expires_at"`
	ID        ID         `json:"id"`

	// Key The secret, present only in the answer that creates it.
	Key string `json:"key,omitzero"`

	// LastUsedAt By itself or a token below it. It may be 10 seconds behind.
	LastUsedAt *time.Time `json:"last_used_at"`
	Name       string     `json:"name"`

	// ReplacedBy The id of the key that it was rotated to.
	ReplacedBy *string    `json:"replaced_by"`
	RevokedAt  *time.Time `json:"revoked_at"`
	Scopes     []Scope    `json:"scopes"`

	// Tenant Null for a platform admin's key.
	Tenant *string `json:"tenant"`
}

// KeyList defines model for KeyList.
type KeyList struct {
	Items []Key `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// Labels Your own marks, by which lists filter. A key has 1 to 128 characters, none of them `=` or NUL.
type Labels map[string]string

// Lifetime How long from now the sandbox may run before `on_timeout` applies. Unless the operator says otherwise, the
// default is 15 minutes and the most is 24 hours.
type Lifetime = int

// Lineage defines model for Lineage.
type Lineage struct {
	Items []Relative `json:"items"`

	// Truncated The family has more than 1,000, so distant ones are left out.
	Truncated bool `json:"truncated"`
}

// MakeDirectoryRequest The mode is 0755 unless one is given.
type MakeDirectoryRequest struct {
	// Mode Permission bits in octal.
	//
	// Example: 0644
	Mode Mode `json:"mode,omitzero"`

	// Path A relative path starts at the default working directory, and `~` is the account's home.
	Path Path `json:"path"`

	// User An account in the sandbox. The default is the template's, which is `user` in `base`.
	User User `json:"user,omitzero"`
}

// MakeVolumeDirectoryRequest The mode is 0755 unless one is given.
type MakeVolumeDirectoryRequest struct {
	// Group A uid or a gid, in decimal. What is new belongs to 1000, which is `user` in `base`.
	//
	// Example: 1000
	Group AccountNumber `json:"group,omitzero"`

	// Mode Permission bits in octal.
	//
	// Example: 0644
	Mode Mode `json:"mode,omitzero"`

	// Owner A uid or a gid, in decimal. What is new belongs to 1000, which is `user` in `base`.
	//
	// Example: 1000
	Owner AccountNumber `json:"owner,omitzero"`

	// Path From the volume's top, which is `/`.
	Path VolumePath `json:"path"`
}

// Me defines model for Me.
type Me struct {
	// Actor As in audit events.
	//
	// Example: key:k3v7
	Actor string `json:"actor"`

	// Admin Whether the admin routes are open to the caller now.
	Admin bool `json:"admin"`

	// Delegators The actors above a token, from the root down.
	Delegators []string   `json:"delegators"`
	ExpiresAt  *time.Time `json:"expires_at"`

	// Sandboxes Null for all of the tenant's.
	Sandboxes *[]string `json:"sandboxes"`

	// Scopes All that the caller holds, with `*` spelt out.
	Scopes []Scope `json:"scopes"`

	// Session Null for a key or a token.
	Session *Session `json:"session"`

	// Tenant The tenant that the caller acts in, if any.
	Tenant *OwnTenant `json:"tenant"`

	// Volumes Null unless a token is limited to their contents.
	Volumes *[]string `json:"volumes"`
}

// Member defines model for Member.
type Member struct {
	CreatedAt time.Time `json:"created_at"`
	Email     string    `json:"email"`
	Name      string    `json:"name"`
	Role      Role      `json:"role"`
	User      ID        `json:"user"`
}

// MemberList defines model for MemberList.
type MemberList struct {
	Items []Member `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// Membership defines model for Membership.
type Membership struct {
	// Name The tenant's.
	Name   string      `json:"name"`
	Role   Role        `json:"role"`
	State  TenantState `json:"state"`
	Tenant ID          `json:"tenant"`
}

// Metrics defines model for Metrics.
type Metrics struct {
	Items []Sample `json:"items"`
}

// MinIsolation The weakest isolation that will do. They are listed from the weakest.
type MinIsolation string

// Mode Permission bits in octal.
//
// Example: 0644
type Mode = string

// Monitor A whole policy on trial. What it would block is let through, and reported in the audit log.
type Monitor struct {
	// Commands Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no security
	// boundary. `@destructive` is the shipped set. Each list takes 256 rules.
	Commands *CommandRules `json:"commands,omitzero"`

	// Network What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is blocked.
	// A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
	Network *Network `json:"network,omitzero"`

	// Profiles Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such a profile.
	Profiles ProfileNames `json:"profiles,omitzero"`
}

// Mount defines model for Mount.
type Mount struct {
	// Name The volume's.
	Name     string `json:"name"`
	Path     string `json:"path"`
	ReadOnly bool   `json:"read_only"`
	Volume   ID     `json:"volume"`
}

// MountRequest defines model for MountRequest.
type MountRequest struct {
	// Path The absolute path of a folder.
	//
	// Example: /mnt/data
	Path     string `json:"path"`
	ReadOnly bool   `json:"read_only,omitzero"`

	// Volume Its id or its name.
	//
	// Example: datasets
	Volume string `json:"volume"`
}

// MoveRequest defines model for MoveRequest.
type MoveRequest struct {
	// Destination A relative path starts at the default working directory, and `~` is the account's home.
	Destination Path `json:"destination"`

	// Overwrite Replace the destination if it exists.
	Overwrite bool `json:"overwrite,omitzero"`

	// Source A relative path starts at the default working directory, and `~` is the account's home.
	Source Path `json:"source"`

	// User An account in the sandbox. The default is the template's, which is `user` in `base`.
	User User `json:"user,omitzero"`
}

// MoveVolumeFileRequest defines model for MoveVolumeFileRequest.
type MoveVolumeFileRequest struct {
	// Destination From the volume's top, which is `/`.
	Destination VolumePath `json:"destination"`

	// Overwrite Replace the destination if it exists.
	Overwrite bool `json:"overwrite,omitzero"`

	// Source From the volume's top, which is `/`.
	Source VolumePath `json:"source"`
}

// Name defines model for Name.
type Name = string

// Network What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is blocked.
// A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
type Network struct {
	Allow NetworkRules `json:"allow,omitzero"`
	Ask   NetworkRules `json:"ask,omitzero"`
	Deny  NetworkRules `json:"deny,omitzero"`

	// Headers Only in a sandbox's own policy. The first rule that matches an HTTPS request's host applies.
	Headers []HeaderRule `json:"headers,omitzero"`

	// MaxBytesPerSecond The operator's limit also holds.
	MaxBytesPerSecond int64 `json:"max_bytes_per_second,omitzero"`

	// MaxConnections Open at once. The operator's limit also holds.
	MaxConnections int `json:"max_connections,omitzero"`

	// ResetBlocked Reset a connection to a blocked host, instead of answering with the reason.
	ResetBlocked bool `json:"reset_blocked,omitzero"`
}

// NetworkRules defines model for NetworkRules.
type NetworkRules = []NetworkRule

// NewPassword defines model for NewPassword.
type NewPassword = string

// NextCursor Pass it as `cursor` for the next page. Null on the last one.
type NextCursor = string

// OnTimeout What happens when the lifetime or the idle timeout runs out. The default is `delete`.
type OnTimeout string

// OutputEvent defines model for OutputEvent.
type OutputEvent struct {
	// Cursor Where to go on after this event. Opaque.
	Cursor string `json:"cursor"`
	Data   string `json:"data,omitzero"`

	// Error An error, in the form of RFC 9457.
	Error Problem `json:"error,omitzero"`

	// Exit How a process ended. Null while it runs.
	Exit      *Exit `json:"exit,omitzero"`
	LostBytes int64 `json:"lost_bytes,omitzero"`

	// Type - `stdout`, `stderr`: output, in `data`.
	// - `lost`: `lost_bytes` of output left the process's buffer before they were read.
	// - `rewound`: the sandbox went back in time, so output starts again from the beginning.
	// - `exit`: the process ended as `exit` says.
	// - `error`: the stream cannot go on, as `error` says.
	// - `keepalive`: nothing happened for 15 seconds.
	// - `cursor`: on a terminal, the place after the binary frame before.
	// - `acknowledge`: with `wait_for_reader`, send this cursor to `acknowledgeOutput` once all before it is dealt with.
	Type OutputEventType `json:"type"`
}

// OutputEventType - `stdout`, `stderr`: output, in `data`.
// - `lost`: `lost_bytes` of output left the process's buffer before they were read.
// - `rewound`: the sandbox went back in time, so output starts again from the beginning.
// - `exit`: the process ended as `exit` says.
// - `error`: the stream cannot go on, as `error` says.
// - `keepalive`: nothing happened for 15 seconds.
// - `cursor`: on a terminal, the place after the binary frame before.
// - `acknowledge`: with `wait_for_reader`, send this cursor to `acknowledgeOutput` once all before it is dealt with.
type OutputEventType string

// Overview defines model for Overview.
type Overview struct {
	// Errors The period's 10 commonest.
	Errors      []ErrorCount `json:"errors"`
	Now         FleetLevels  `json:"now"`
	StepSeconds int          `json:"step_seconds"`

	// Steps Oldest first, with no gap. The last is under way.
	Steps   []OverviewStep `json:"steps"`
	Tenants int64          `json:"tenants"`

	// Totals A start lasts from a new sandbox's placement until it runs. Its times are within 3%, and null with no starts.
	Totals FleetActivity `json:"totals"`
}

// OverviewPeriod defines model for OverviewPeriod.
type OverviewPeriod string

// OverviewStep `levels` are the highest that were sampled in the step, and left out if none were.
type OverviewStep struct {
	// Activity A start lasts from a new sandbox's placement until it runs. Its times are within 3%, and null with no starts.
	Activity FleetActivity `json:"activity"`
	Levels   FleetLevels   `json:"levels,omitzero"`

	// Time Its start.
	Time time.Time `json:"time"`
}

// OwnPool What a tenant sees of a `Pool`.
type OwnPool struct {
	DiskMiB   int `json:"disk_mib,omitzero"`
	ID        ID  `json:"id"`
	MemoryMiB int `json:"memory_mib,omitzero"`

	// Minimum The machines to keep waiting on each host.
	Minimum PoolMinimum `json:"minimum"`

	// Ready The waiting machines on all hosts.
	Ready int64 `json:"ready"`

	// Runtime What isolates the sandbox.
	Runtime  Runtime `json:"runtime,omitzero"`
	Shared   bool    `json:"shared"`
	Template string  `json:"template"`
	VCPUs    int     `json:"vcpus,omitzero"`
}

// OwnPoolList defines model for OwnPoolList.
type OwnPoolList struct {
	Items []OwnPool `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// OwnTenant The tenant that the caller acts in, if any.
type OwnTenant struct {
	ID    ID          `json:"id"`
	Name  string      `json:"name"`
	State TenantState `json:"state"`
}

// Password defines model for Password.
type Password = string

// Path A relative path starts at the default working directory, and `~` is the account's home.
type Path = string

// PauseRequest defines model for PauseRequest.
type PauseRequest struct {
	// Memory False keeps the disk alone, and ends the processes.
	Memory *bool `json:"memory,omitzero"`
}

// PlotAxis defines model for PlotAxis.
type PlotAxis struct {
	Label string `json:"label"`

	// Scale `datetime`, `categorical`, or one of matplotlib's, such as `linear` and `log`.
	Scale      string   `json:"scale"`
	TickLabels []string `json:"tick_labels"`

	// Ticks Numbers, or times on a `datetime` axis.
	Ticks []CodeValue `json:"ticks"`
}

// PlotBar defines model for PlotBar.
type PlotBar struct {
	// Group Its name in the legend.
	Group string  `json:"group"`
	Label string  `json:"label"`
	Value float64 `json:"value"`
}

// PlotBox defines model for PlotBox.
type PlotBox struct {
	FirstQuartile float64 `json:"first_quartile"`
	Label         string  `json:"label"`

	// Max The end of the upper whisker.
	Max    float64 `json:"max"`
	Median float64 `json:"median"`

	// Min The end of the lower whisker.
	Min           float64   `json:"min"`
	Outliers      []float64 `json:"outliers"`
	ThirdQuartile float64   `json:"third_quartile"`
}

// PlotSeries defines model for PlotSeries.
type PlotSeries struct {
	Label string `json:"label"`

	// Points Pairs of x and y. Each is a number, a time in ISO 8601 or a category's name.
	Points [][]CodeValue `json:"points"`
}

// PlotSlice defines model for PlotSlice.
type PlotSlice struct {
	// Angle In degrees.
	Angle  float64 `json:"angle"`
	Label  string  `json:"label"`
	Radius float64 `json:"radius"`
}

// Policy At most 64 KiB as JSON.
type Policy struct {
	// Commands Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no security
	// boundary. `@destructive` is the shipped set. Each list takes 256 rules.
	Commands *CommandRules `json:"commands,omitzero"`

	// Filesystem Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added.
	Filesystem *FilesystemPolicy `json:"filesystem,omitzero"`

	// MinIsolation The weakest isolation that will do. They are listed from the weakest.
	MinIsolation MinIsolation `json:"min_isolation,omitzero"`

	// Monitor A whole policy on trial. What it would block is let through, and reported in the audit log.
	Monitor *Monitor `json:"monitor,omitzero"`

	// Network What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is blocked.
	// A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
	Network *Network `json:"network,omitzero"`

	// Profiles Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such a profile.
	Profiles ProfileNames `json:"profiles,omitzero"`

	// Secrets The secrets that the sandbox's requests may carry. Their hosts must also be allowed.
	Secrets SecretUses `json:"secrets,omitzero"`
}

// PolicyGrant A network rule or a secret that an approval gave.
type PolicyGrant struct {
	Approval  ID        `json:"approval"`
	ExpiresAt time.Time `json:"expires_at,omitzero"`

	// Once It is good for one use, which may have been made.
	Once bool `json:"once,omitzero"`

	// Rule A host: a name, `*.example.com` for all names below one, an address, a CIDR, or `*` for the whole public internet,
	// each with an optional `:port`. The longer form narrows it to some HTTP requests.
	Rule NetworkRule `json:"rule,omitzero"`

	// Secret A secret's name, which is also the variable that holds its placeholder, unless `env` names another.
	Secret SecretUse `json:"secret,omitzero"`
}

// Pool What the request left out is left out here too. The figures are up to a second old.
type Pool struct {
	CreatedAt time.Time `json:"created_at"`
	DiskMiB   int       `json:"disk_mib,omitzero"`
	ID        ID        `json:"id"`
	MemoryMiB int       `json:"memory_mib,omitzero"`

	// Minimum The machines to keep waiting on each host.
	Minimum PoolMinimum `json:"minimum"`

	// Problem Why a host is not filling the pool. It may quote the template's output.
	Problem string `json:"problem,omitzero"`

	// Ready The waiting machines of the present version, on all hosts.
	Ready int64 `json:"ready"`

	// Runtime What isolates the sandbox.
	Runtime Runtime `json:"runtime,omitzero"`

	// Taken The sandboxes that began in the pool, since each host's agent started.
	Taken    int64  `json:"taken"`
	Template string `json:"template"`
	Tenant   ID     `json:"tenant,omitzero"`
	VCPUs    int    `json:"vcpus,omitzero"`
}

// PoolList defines model for PoolList.
type PoolList struct {
	Items []Pool `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// PoolMinimum The machines to keep waiting on each host.
type PoolMinimum = int

// Port defines model for Port.
type Port struct {
	// Port 0 stands for every port.
	Port int `json:"port"`

	// Public Whether it is shared, and the tenant's ceiling allows that.
	Public   bool      `json:"public"`
	SharedAt time.Time `json:"shared_at,omitzero"`

	// SharedBy The actor who shared it.
	SharedBy string `json:"shared_by,omitzero"`

	// URL Null for every port, and where the installation has no wildcard domain.
	URL *string `json:"url"`
}

// PortLink defines model for PortLink.
type PortLink struct {
	CreatedAt time.Time `json:"created_at"`
	CreatedBy string    `json:"created_by"`
	ExpiresAt time.Time `json:"expires_at"`
	ID        ID        `json:"id"`
	Port      int       `json:"port"`

	// Secret The value of the query parameter `glovebox_link`.
	Secret string `json:"secret,omitzero"`

	// URL Left out where the installation has no wildcard domain.
	URL string `json:"url,omitzero"`
}

// PortLinkList defines model for PortLinkList.
type PortLinkList struct {
	Items []PortLink `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// PortList defines model for PortList.
type PortList struct {
	Items []Port `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// Problem An error, in the form of RFC 9457.
type Problem struct {
	// Approval The id of the approval that the request waits for, or was denied in.
	Approval string `json:"approval,omitzero"`

	// Code A stable name for the kind of error.
	//
	// Example: sandbox_paused
	Code string `json:"code"`

	// Detail The cause and the remedy.
	Detail string `json:"detail"`

	// Quota With `quota_exceeded` and `rate_limited`, the quota that refused, and figures in its unit.
	Quota  QuotaExcess `json:"quota,omitzero"`
	Status int         `json:"status"`

	// Title The name of the HTTP status.
	Title string `json:"title"`

	// TraceID Finds the request in the operator's logs.
	TraceID string `json:"trace_id"`
}

// ProcessInfo defines model for Process.
type ProcessInfo struct {
	Argv    []string `json:"argv,omitzero"`
	Command string   `json:"command,omitzero"`
	Cwd     string   `json:"cwd"`

	// Exit How a process ended. Null while it runs.
	Exit *Exit `json:"exit"`
	ID   ID    `json:"id"`

	// PID As seen inside the sandbox.
	PID       int          `json:"pid"`
	StartedAt time.Time    `json:"started_at"`
	State     ProcessState `json:"state"`

	// Terminal Null for a process that has no terminal.
	Terminal *TerminalSize `json:"terminal"`
	User     string        `json:"user"`
}

// ProcessState defines model for Process.State.
type ProcessState string

// ProcessList defines model for ProcessList.
type ProcessList struct {
	Items []ProcessInfo `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// ProcessTimeout Kill the process and its descendants after this long. The default is no limit.
type ProcessTimeout = int

// Profile defines model for Profile.
type Profile struct {
	CreatedAt   time.Time `json:"created_at"`
	Description string    `json:"description"`
	ID          ID        `json:"id"`

	// Name Example: packages
	Name ProfileName `json:"name"`

	// Policy At most 64 KiB as JSON.
	Policy Policy `json:"policy"`

	// Shared It is the operator's.
	Shared    bool      `json:"shared"`
	UpdatedAt time.Time `json:"updated_at"`
}

// ProfileList defines model for ProfileList.
type ProfileList struct {
	Items []Profile `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// ProfileName Example: packages
type ProfileName = string

// ProfileNames Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such a profile.
type ProfileNames = []ProfileName

// Quota A tenant's limits. One that is null or left out is no limit.
type Quota struct {
	// Builds Template builds at once.
	Builds *int64 `json:"builds,omitzero"`

	// LifetimeSeconds The longest run without a pause.
	LifetimeSeconds *int64 `json:"lifetime_seconds,omitzero"`

	// MemoryMiB Of all that run.
	MemoryMiB *int64 `json:"memory_mib,omitzero"`

	// RequestsPerSecond Also the largest burst.
	RequestsPerSecond *int64 `json:"requests_per_second,omitzero"`

	// Sandboxes Running at once.
	Sandboxes *int64 `json:"sandboxes,omitzero"`

	// StorageMiB Snapshots, paused sandboxes, templates and volumes.
	StorageMiB *int64 `json:"storage_mib,omitzero"`

	// VCPUs Of all that run.
	VCPUs *int64 `json:"vcpus,omitzero"`
}

// QuotaExcess With `quota_exceeded` and `rate_limited`, the quota that refused, and figures in its unit.
type QuotaExcess struct {
	Limit int64 `json:"limit"`

	// Name A field of `Quota`.
	//
	// Example: sandboxes
	Name string `json:"name"`

	// Requested What the request would have added.
	Requested int64 `json:"requested"`
	Used      int64 `json:"used"`
}

// QuotaStatus defines model for QuotaStatus.
type QuotaStatus struct {
	// Quota A tenant's limits. One that is null or left out is no limit.
	Quota Quota    `json:"quota"`
	Used  QuotaUse `json:"used"`
}

// QuotaUse defines model for QuotaUse.
type QuotaUse struct {
	Builds    int64 `json:"builds"`
	MemoryMiB int64 `json:"memory_mib"`
	Sandboxes int64 `json:"sandboxes"`

	// StorageMiB Rounded up.
	StorageMiB int64 `json:"storage_mib"`
	VCPUs      int64 `json:"vcpus"`
}

// RegistryCredential defines model for RegistryCredential.
type RegistryCredential struct {
	// Password A password or an access token.
	Password string `json:"password"`

	// Registry The host, with its port if names have one. The default is the registry of `image`, or else of unqualified names.
	//
	// Example: registry.example.com
	Registry string `json:"registry,omitzero"`
	Username string `json:"username"`
}

// Relative defines model for Relative.
type Relative struct {
	CreatedAt time.Time    `json:"created_at"`
	ID        ID           `json:"id"`
	Kind      RelativeKind `json:"kind"`

	// Labels Your own marks, by which lists filter. A key has 1 to 128 characters, none of them `=` or NUL.
	Labels Labels `json:"labels"`

	// Name A snapshot's.
	Name string `json:"name"`

	// Parent The item that it was forked, taken or made from. Null for a root.
	Parent *string `json:"parent"`

	// State A `SandboxState`, or for a snapshot `creating`, `ready`, `deleting` or `deleted`.
	State string `json:"state"`
}

// RelativeKind defines model for Relative.Kind.
type RelativeKind string

// ResizeVolumeRequest defines model for ResizeVolumeRequest.
type ResizeVolumeRequest struct {
	SizeMiB int `json:"size_mib"`
}

// ResumeRequest defines model for ResumeRequest.
type ResumeRequest struct {
	// Memory False ignores saved memory and boots afresh from the disk.
	Memory *bool `json:"memory,omitzero"`
}

// Role defines model for Role.
type Role string

// RollbackRequest defines model for RollbackRequest.
type RollbackRequest struct {
	// Memory False boots afresh from the snapshot's disk alone.
	Memory   *bool `json:"memory,omitzero"`
	Snapshot ID    `json:"snapshot"`
}

// RotateKeyRequest defines model for RotateKeyRequest.
type RotateKeyRequest struct {
	// ExpiresAt Of the new key. The default is that of the old one.
	ExpiresAt time.Time `json:"expires_at,omitzero"`

	// OverlapSeconds How long the old key goes on working, unless it expires sooner.
	OverlapSeconds *int `json:"overlap_seconds,omitzero"`
}

// RotateWebhookSecretRequest defines model for RotateWebhookSecretRequest.
type RotateWebhookSecretRequest struct {
	// OverlapSeconds How long the old secret signs as well.
	OverlapSeconds *int `json:"overlap_seconds,omitzero"`
}

// Runtime What isolates the sandbox.
type Runtime string

// Sample Memory and disk are as the sandbox last reported them, and null until it has.
type Sample struct {
	// CPUPercent From 0 to 100 for all its vCPUs, since the sample before.
	CPUPercent       float64 `json:"cpu_percent"`
	DiskTotalBytes   *int64  `json:"disk_total_bytes"`
	DiskUsedBytes    *int64  `json:"disk_used_bytes"`
	MemoryCacheBytes *int64  `json:"memory_cache_bytes"`
	MemoryTotalBytes *int64  `json:"memory_total_bytes"`
	MemoryUsedBytes  *int64  `json:"memory_used_bytes"`

	// ReceivedBytes Since the sample before.
	ReceivedBytes int64 `json:"received_bytes"`

	// SentBytes Since the sample before.
	SentBytes int64     `json:"sent_bytes"`
	Time      time.Time `json:"time"`
	VCPUs     int       `json:"vcpus"`
}

// SandboxInfo defines model for Sandbox.
type SandboxInfo struct {
	AutoResume   bool         `json:"auto_resume"`
	Capabilities []Capability `json:"capabilities"`

	// Commands Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no security
	// boundary. `@destructive` is the shipped set. Each list takes 256 rules.
	Commands  CommandRules      `json:"commands"`
	CreatedAt time.Time         `json:"created_at"`
	DiskMiB   int               `json:"disk_mib"`
	EndedAt   *time.Time        `json:"ended_at"`
	Env       map[string]string `json:"env"`

	// ExpiresAt Null while it does not run.
	ExpiresAt *time.Time `json:"expires_at"`

	// Filesystem Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added.
	Filesystem FilesystemPolicy `json:"filesystem"`

	// HostLabels The labels that the sandbox's host must have, as the operator set them. Forks and moves keep to them.
	HostLabels         HostLabels `json:"host_labels"`
	ID                 ID         `json:"id"`
	IdleTimeoutSeconds int        `json:"idle_timeout_seconds"`

	// Isolation `emulated` is for development, and is no security boundary.
	Isolation SandboxIsolation `json:"isolation"`

	// Labels Your own marks, by which lists filter. A key has 1 to 128 characters, none of them `=` or NUL.
	Labels    Labels `json:"labels"`
	MemoryMiB int    `json:"memory_mib"`

	// MinIsolation The weakest isolation that will do. They are listed from the weakest.
	MinIsolation MinIsolation `json:"min_isolation,omitzero"`

	// Monitor A whole policy on trial. What it would block is let through, and reported in the audit log.
	Monitor Monitor `json:"monitor"`

	// Network What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is blocked.
	// A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
	Network Network `json:"network"`

	// OnTimeout What happens when the lifetime or the idle timeout runs out. The default is `delete`.
	OnTimeout OnTimeout `json:"on_timeout"`

	// Parent The sandbox that it was forked from.
	Parent *string `json:"parent"`

	// Profiles Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such a profile.
	Profiles ProfileNames `json:"profiles"`

	// Reason Why the sandbox is in its state, if that needs saying.
	Reason   string       `json:"reason"`
	Requires []Capability `json:"requires"`

	// Runtime What isolates the sandbox.
	Runtime Runtime `json:"runtime"`

	// Secrets The secrets that the sandbox's requests may carry. Their hosts must also be allowed.
	Secrets SecretUses `json:"secrets"`

	// Snapshot The snapshot that it was made from.
	Snapshot *string `json:"snapshot"`

	// State The first five are settled. The rest pass by themselves.
	State SandboxState `json:"state"`

	// Storage Where a snapshot or a paused sandbox is kept: `host` is on one host's disk alone, and `shared` is in the object
	// store too, so it outlasts that host and starts on any other. A sandbox that is not paused has none.
	Storage Storage `json:"storage,omitzero"`

	// StorageProblem Why `storage` is not yet `shared`, if an upload has failed.
	StorageProblem StorageProblem `json:"storage_problem,omitzero"`
	Template       string         `json:"template"`

	// TemplateVersion The version of the template that it runs.
	TemplateVersion int     `json:"template_version,omitzero"`
	TimeoutSeconds  int     `json:"timeout_seconds"`
	VCPUs           int     `json:"vcpus"`
	Volumes         []Mount `json:"volumes"`
}

// SandboxIsolation `emulated` is for development, and is no security boundary.
type SandboxIsolation string

// SandboxList defines model for SandboxList.
type SandboxList struct {
	Items []SandboxInfo `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// SandboxState The first five are settled. The rest pass by themselves.
type SandboxState string

// SandboxStreamEvent defines model for SandboxStreamEvent.
type SandboxStreamEvent struct {
	// Error An error, in the form of RFC 9457.
	Error Problem `json:"error,omitzero"`

	// Removed The ids of those that are deleted or do not pass the filters. Some may never have been sent.
	Removed []string `json:"removed,omitzero"`

	// Sandboxes Up to 500 as they now stand.
	Sandboxes []SandboxSummary `json:"sandboxes,omitzero"`

	// Type `error` ends the stream.
	Type SandboxStreamEventType `json:"type"`
}

// SandboxStreamEventType `error` ends the stream.
type SandboxStreamEventType string

// SandboxSummary What a list shows of a `Sandbox`.
type SandboxSummary struct {
	CreatedAt time.Time `json:"created_at"`

	// CreatedBy An actor.
	CreatedBy string     `json:"created_by"`
	ExpiresAt *time.Time `json:"expires_at"`
	ID        ID         `json:"id"`

	// Labels Your own marks, by which lists filter. A key has 1 to 128 characters, none of them `=` or NUL.
	Labels    Labels  `json:"labels"`
	MemoryMiB int     `json:"memory_mib"`
	Parent    *string `json:"parent"`
	Reason    string  `json:"reason"`

	// Runtime What isolates the sandbox.
	Runtime  Runtime `json:"runtime"`
	Snapshot *string `json:"snapshot"`

	// State The first five are settled. The rest pass by themselves.
	State    SandboxState `json:"state"`
	Takeover Takeover     `json:"takeover,omitzero"`
	Template string       `json:"template"`
	VCPUs    int          `json:"vcpus"`
}

// Scope What a tenant's credential may do. `*` is everything, and no other scope implies another.
type Scope string

// Scopes The default is the caller's own.
type Scopes = []Scope

// Secret defines model for Secret.
type Secret struct {
	CreatedAt   time.Time `json:"created_at"`
	Description string    `json:"description"`

	// Hosts Where the value may be sent. Each is a name or a wildcard, with an optional port. An unbound secret has none.
	Hosts SecretHosts `json:"hosts"`
	ID    ID          `json:"id"`

	// Name Example: API_TOKEN
	Name VariableName `json:"name"`

	// Placeholder What sandboxes see in its place.
	Placeholder string    `json:"placeholder"`
	UpdatedAt   time.Time `json:"updated_at"`

	// Version Rises when the value is replaced.
	Version int64 `json:"version"`
}

// SecretHosts Where the value may be sent. Each is a name or a wildcard, with an optional port. An unbound secret has none.
type SecretHosts = []string

// SecretList defines model for SecretList.
type SecretList struct {
	Items []Secret `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// SecretUses The secrets that the sandbox's requests may carry. Their hosts must also be allowed.
type SecretUses = []SecretUse

// SecretValue One line of at least 8 bytes. White space around it is dropped.
type SecretValue = string

// Session Null for a key or a token.
type Session struct {
	// CSRFToken For the header `X-CSRF-Token`.
	CSRFToken   string       `json:"csrf_token"`
	Memberships []Membership `json:"memberships"`
	User        UserAccount  `json:"user"`
}

// SetRoleRequest defines model for SetRoleRequest.
type SetRoleRequest struct {
	Role Role `json:"role"`
}

// ShareTemplateRequest defines model for ShareTemplateRequest.
type ShareTemplateRequest struct {
	Shared bool `json:"shared"`
}

// SignInLink defines model for SignInLink.
type SignInLink struct {
	ExpiresAt time.Time `json:"expires_at"`
	Secret    string    `json:"secret"`

	// URL A page of the dashboard, with the secret in its fragment.
	URL string `json:"url"`
}

// SignInMethods defines model for SignInMethods.
type SignInMethods struct {
	OIDC     bool `json:"oidc"`
	Password bool `json:"password"`
}

// SignInRequest Without `tenant`, the session acts in the user's oldest active one.
type SignInRequest struct {
	// Email In ASCII. Case is ignored.
	//
	// Example: a@example.com
	Email    Email    `json:"email"`
	Password Password `json:"password"`
	Tenant   ID       `json:"tenant,omitzero"`
}

// SignInWithLinkRequest defines model for SignInWithLinkRequest.
type SignInWithLinkRequest struct {
	Secret string `json:"secret"`
}

// SignUpRequest defines model for SignUpRequest.
type SignUpRequest struct {
	// Invitation The invitation's `secret`.
	Invitation InvitationSecret `json:"invitation"`
	Name       Name             `json:"name,omitzero"`
	Password   NewPassword      `json:"password"`
}

// Signal defines model for Signal.
type Signal string

// SignalRequest defines model for SignalRequest.
type SignalRequest struct {
	Signal Signal `json:"signal,omitzero"`
}

// SigningKey defines model for SigningKey.
type SigningKey struct {
	// Algorithm Example: EdDSA
	Algorithm string    `json:"algorithm"`
	CreatedAt time.Time `json:"created_at"`
	ID        ID        `json:"id"`
	PublicKey []byte    `json:"public_key"`

	// RetiredAt Null for the key that signs.
	RetiredAt *time.Time `json:"retired_at"`
}

// SigningKeyList defines model for SigningKeyList.
type SigningKeyList struct {
	Items []SigningKey `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// Snapshot defines model for Snapshot.
type Snapshot struct {
	CreatedAt time.Time `json:"created_at"`
	DiskMiB   int       `json:"disk_mib"`
	ID        ID        `json:"id"`

	// Kind `full` holds memory and processes as well as the disk. From `disk`, the only kind on `kata`, processes start afresh.
	Kind      SnapshotKind `json:"kind"`
	MemoryMiB int          `json:"memory_mib"`

	// Name Empty if none was given.
	Name string `json:"name"`

	// Runtime What isolates the sandbox.
	Runtime Runtime `json:"runtime"`
	Sandbox ID      `json:"sandbox"`

	// SizeBytes Its data, whether or not shared with other snapshots.
	SizeBytes int64 `json:"size_bytes"`

	// StoppedMS How long the sandbox was stopped to take it.
	StoppedMS float64 `json:"stopped_ms"`

	// Storage Where a snapshot or a paused sandbox is kept: `host` is on one host's disk alone, and `shared` is in the object
	// store too, so it outlasts that host and starts on any other. A sandbox that is not paused has none.
	Storage Storage `json:"storage"`

	// StorageProblem Why `storage` is not yet `shared`, if an upload has failed.
	StorageProblem  StorageProblem `json:"storage_problem,omitzero"`
	Template        string         `json:"template"`
	TemplateVersion int            `json:"template_version,omitzero"`
	VCPUs           int            `json:"vcpus"`
}

// SnapshotKind `full` holds memory and processes as well as the disk. From `disk`, the only kind on `kata`, processes start afresh.
type SnapshotKind string

// SnapshotList defines model for SnapshotList.
type SnapshotList struct {
	Items []Snapshot `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// StartProcessRequest Exactly one of `command` and `argv` is needed.
//
// Example: {"command":"python3 -m http.server"}
type StartProcessRequest struct {
	// Argv A program and its arguments, run with no shell.
	Argv Argv `json:"argv,omitzero"`

	// Command A line for the shell. Give this or `argv`.
	Command Command `json:"command,omitzero"`

	// Cwd A relative path starts at the default working directory, and `~` is the account's home.
	Cwd Path `json:"cwd,omitzero"`

	// Env Environment variables. A name has 1 to 256 characters, none of them `=` or NUL.
	Env Env `json:"env,omitzero"`

	// OpenStdin Keep standard input open for writes. Otherwise it is empty.
	OpenStdin bool `json:"open_stdin,omitzero"`

	// TimeoutSeconds Kill the process and its descendants after this long. The default is no limit.
	TimeoutSeconds ProcessTimeout `json:"timeout_seconds,omitzero"`

	// User An account in the sandbox. The default is the template's, which is `user` in `base`.
	User User `json:"user,omitzero"`

	// WaitForReader Lose no output: as on a pipe, the process waits once it is about 1 MiB ahead of its reader, who must answer
	// each `acknowledge` event. With no reader it waits until it is killed or times out.
	WaitForReader bool `json:"wait_for_reader,omitzero"`
}

// StdinRequest defines model for StdinRequest.
type StdinRequest struct {
	// Close Send end-of-file after the data.
	Close bool   `json:"close,omitzero"`
	Data  string `json:"data,omitzero"`

	// Encoding How input and output are written in JSON. With `utf-8`, the default, a character is never split, and bytes
	// that are not UTF-8 become U+FFFD. `base64` keeps every byte.
	Encoding Encoding `json:"encoding,omitzero"`
}

// Storage Where a snapshot or a paused sandbox is kept: `host` is on one host's disk alone, and `shared` is in the object
// store too, so it outlasts that host and starts on any other. A sandbox that is not paused has none.
type Storage string

// StorageProblem Why `storage` is not yet `shared`, if an upload has failed.
type StorageProblem = string

// TagName Example: stable
type TagName = string

// TagTemplateRequest defines model for TagTemplateRequest.
type TagTemplateRequest struct {
	Version VersionNumber `json:"version"`
}

// Takeover defines model for Takeover.
type Takeover struct {
	ExpiresAt time.Time `json:"expires_at"`

	// Holder As in audit events.
	//
	// Example: user:k3v7
	Holder    string    `json:"holder"`
	Reason    string    `json:"reason"`
	StartedAt time.Time `json:"started_at"`
}

// TakeoverRequest defines model for TakeoverRequest.
type TakeoverRequest struct {
	// LeaseSeconds Control is handed back after this long.
	LeaseSeconds int `json:"lease_seconds,omitzero"`

	// Reason Shown in each refusal. If it is left out, it stays.
	Reason string `json:"reason,omitzero"`
}

// TakeoverStatus `takeover` is left out while nobody has control.
type TakeoverStatus struct {
	Takeover Takeover `json:"takeover,omitzero"`
}

// Template defines model for Template.
type Template struct {
	CreatedAt time.Time `json:"created_at"`
	Name      string    `json:"name"`

	// Owned Whether this tenant can change it.
	Owned bool `json:"owned"`

	// Shared Whether all tenants can use it.
	Shared bool `json:"shared"`

	// Tags Each tag's version.
	Tags map[string]int `json:"tags"`
}

// TemplateDefaults What the image says of commands and of its start. A list leaves it out.
type TemplateDefaults struct {
	Env                 map[string]string `json:"env,omitzero"`
	ReadyCommand        string            `json:"ready_command,omitzero"`
	ReadyTimeoutSeconds int               `json:"ready_timeout_seconds,omitzero"`
	StartCommand        string            `json:"start_command,omitzero"`
	User                string            `json:"user,omitzero"`
	Workdir             string            `json:"workdir,omitzero"`
}

// TemplateList defines model for TemplateList.
type TemplateList struct {
	Items []Template `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// TemplateName Example: my-app
type TemplateName = string

// TemplateReference A template's name, which means its tag `latest`, or `name:tag`, or `name@version`.
//
// Example: my-app:stable
type TemplateReference = string

// TemplateVersion defines model for TemplateVersion.
type TemplateVersion struct {
	// Build The build that made it. Only its owner sees this.
	Build     string    `json:"build,omitzero"`
	CreatedAt time.Time `json:"created_at"`

	// Defaults What the image says of commands and of its start. A list leaves it out.
	Defaults TemplateDefaults `json:"defaults,omitzero"`

	// Digest Of the image as it is stored, which differs from its digest in a registry.
	Digest   string       `json:"digest"`
	Requires []Capability `json:"requires"`

	// SizeBytes Its layers without compression.
	SizeBytes int64    `json:"size_bytes"`
	Tags      []string `json:"tags"`
	Version   int      `json:"version"`
}

// TemplateVersionList defines model for TemplateVersionList.
type TemplateVersionList struct {
	Items []TemplateVersion `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// Tenant defines model for Tenant.
type Tenant struct {
	CreatedAt time.Time `json:"created_at"`
	ID        ID        `json:"id"`

	// Name No two tenants share a name.
	Name  string      `json:"name"`
	State TenantState `json:"state"`
}

// TenantList defines model for TenantList.
type TenantList struct {
	Items []Tenant `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// TenantQuota defines model for TenantQuota.
type TenantQuota struct {
	// Quota A tenant's limits. One that is null or left out is no limit.
	Quota  Quota    `json:"quota"`
	Tenant Tenant   `json:"tenant"`
	Used   QuotaUse `json:"used"`
}

// TenantQuotaList defines model for TenantQuotaList.
type TenantQuotaList struct {
	Items []TenantQuota `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// TenantState defines model for TenantState.
type TenantState string

// TerminalResize The text frame with which a client resizes a terminal.
type TerminalResize struct {
	Cols int                `json:"cols"`
	Rows int                `json:"rows"`
	Type TerminalResizeType `json:"type"`
}

// TerminalResizeType defines model for TerminalResize.Type.
type TerminalResizeType string

// TerminalSize Null for a process that has no terminal.
type TerminalSize struct {
	Cols int `json:"cols"`
	Rows int `json:"rows"`
}

// Token defines model for Token.
type Token struct {
	// Actor Example: token:k3v7:planner
	Actor     string    `json:"actor"`
	CreatedAt time.Time `json:"created_at"`

	// Delegators The actors above it, from the root down.
	Delegators []string  `json:"delegators"`
	ExpiresAt  time.Time `json:"expires_at"`
	ID         ID        `json:"id"`

	// Sandboxes Null for all of the tenant's.
	Sandboxes *[]string `json:"sandboxes"`
	Scopes    []Scope   `json:"scopes"`

	// Token The JWT, present only in the answer that creates it.
	Token string `json:"token,omitzero"`

	// Volumes Null unless a token is limited to their contents.
	Volumes *[]string `json:"volumes"`
}

// TokenList defines model for TokenList.
type TokenList struct {
	Items []Token `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// UpdatePoolRequest defines model for UpdatePoolRequest.
type UpdatePoolRequest struct {
	// Minimum The machines to keep waiting on each host.
	Minimum PoolMinimum `json:"minimum"`
}

// UpdateProfileRequest `policy` replaces the whole policy.
type UpdateProfileRequest struct {
	Description *Description `json:"description,omitzero"`

	// Policy At most 64 KiB as JSON.
	Policy *Policy `json:"policy,omitzero"`
}

// UpdateSandboxRequest A field that is left out stays as it is, and one that is given is replaced whole.
type UpdateSandboxRequest struct {
	// Commands Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no security
	// boundary. `@destructive` is the shipped set. Each list takes 256 rules.
	Commands *CommandRules `json:"commands,omitzero"`

	// Filesystem Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added.
	Filesystem *FilesystemPolicy `json:"filesystem,omitzero"`

	// Labels Your own marks, by which lists filter. A key has 1 to 128 characters, none of them `=` or NUL.
	Labels Labels `json:"labels,omitzero"`

	// MinIsolation The weakest isolation that will do. They are listed from the weakest.
	MinIsolation MinIsolation `json:"min_isolation,omitzero"`

	// Monitor A whole policy on trial. What it would block is let through, and reported in the audit log.
	Monitor *Monitor `json:"monitor,omitzero"`

	// Network What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is blocked.
	// A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
	Network *Network `json:"network,omitzero"`

	// Profiles Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such a profile.
	Profiles ProfileNames `json:"profiles,omitzero"`

	// Secrets The secrets that the sandbox's requests may carry. Their hosts must also be allowed.
	Secrets SecretUses `json:"secrets,omitzero"`

	// TimeoutSeconds How long from now the sandbox may run before `on_timeout` applies. Unless the operator says otherwise, the
	// default is 15 minutes and the most is 24 hours.
	TimeoutSeconds Lifetime `json:"timeout_seconds,omitzero"`
}

// UpdateSecretRequest defines model for UpdateSecretRequest.
type UpdateSecretRequest struct {
	Description *Description `json:"description,omitzero"`

	// Hosts Where the value may be sent. Each is a name or a wildcard, with an optional port. An unbound secret has none.
	Hosts SecretHosts `json:"hosts,omitzero"`

	// Value One line of at least 8 bytes. White space around it is dropped.
	Value SecretValue `json:"value,omitzero"`
}

// UpdateUserRequest defines model for UpdateUserRequest.
type UpdateUserRequest struct {
	// Admin Only a `verified` user can be one.
	Admin    *bool       `json:"admin,omitzero"`
	Name     Name        `json:"name,omitzero"`
	Password NewPassword `json:"password,omitzero"`

	// UnlinkOIDC Forget their account at the identity provider.
	UnlinkOIDC bool `json:"unlink_oidc,omitzero"`

	// Verified Vouch that the account is its address's holder's.
	Verified UpdateUserRequestVerified `json:"verified,omitzero"`
}

// UpdateUserRequestVerified Vouch that the account is its address's holder's.
type UpdateUserRequestVerified bool

// UpdateWebhookRequest defines model for UpdateWebhookRequest.
type UpdateWebhookRequest struct {
	Description *string `json:"description,omitzero"`

	// Enabled What happens while a webhook is disabled is never sent to it.
	Enabled *bool             `json:"enabled,omitzero"`
	Events  WebhookEventTypes `json:"events,omitzero"`

	// URL Example: https://example.com/hooks
	URL WebhookURL `json:"url,omitzero"`
}

// Upload defines model for Upload.
type Upload struct {
	CreatedAt time.Time `json:"created_at"`
	ExpiresAt time.Time `json:"expires_at"`
	ID        ID        `json:"id"`
	SizeBytes int64     `json:"size_bytes"`
}

// UploadList defines model for UploadList.
type UploadList struct {
	Items []Upload `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// Usage defines model for Usage.
type Usage struct {
	// Day Example: 2026-01-31
	Day Day `json:"day"`

	// EgressBytes What sandboxes sent to other hosts through the egress proxy.
	EgressBytes int64 `json:"egress_bytes"`

	// Label The value of the label `group_by`. Null for what lacks it.
	Label *string `json:"label"`

	// MemoryGiBSeconds The memory of running sandboxes, used or not.
	MemoryGiBSeconds float64 `json:"memory_gib_seconds"`

	// StorageGiBSeconds Snapshots, paused sandboxes, templates and volumes.
	StorageGiBSeconds float64 `json:"storage_gib_seconds"`
	Tenant            ID      `json:"tenant"`

	// VCPUSeconds The vCPUs of running sandboxes, busy or not.
	VCPUSeconds float64 `json:"vcpu_seconds"`
}

// UsageList defines model for UsageList.
type UsageList struct {
	Items []Usage `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// User An account in the sandbox. The default is the template's, which is `user` in `base`.
type User = string

// UserAccount defines model for UserAccount.
type UserAccount struct {
	Admin       bool      `json:"admin"`
	CreatedAt   time.Time `json:"created_at"`
	Email       string    `json:"email"`
	HasPassword bool      `json:"has_password"`
	ID          ID        `json:"id"`
	Name        string    `json:"name"`
	OIDCLinked  bool      `json:"oidc_linked"`

	// Verified A platform admin or the identity provider vouches for the address.
	Verified bool `json:"verified"`
}

// UserAccountList defines model for UserAccountList.
type UserAccountList struct {
	Items []UserAccount `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// VariableName Example: API_TOKEN
type VariableName = string

// VersionNumber defines model for VersionNumber.
type VersionNumber = int

// VolumeInfo defines model for Volume.
type VolumeInfo struct {
	CreatedAt time.Time `json:"created_at"`
	ID        ID        `json:"id"`
	Name      string    `json:"name"`

	// RevertedAt When changes were last given up with a host.
	RevertedAt *time.Time `json:"reverted_at"`

	// Sandboxes The first 100 that have it, paused ones included. Empty without the scope `sandboxes:read`.
	Sandboxes []string `json:"sandboxes"`

	// SavedAt The object store has all that was written before this.
	SavedAt *time.Time `json:"saved_at"`
	SizeMiB int        `json:"size_mib"`

	// State `lost` means that what was written after `saved_at` is out of reach. Wait for its host, or revert it.
	State VolumeState `json:"state"`

	// Storage `shared` means that all of it is in the object store, and `host` that one host may have changes that are not.
	Storage VolumeStorage `json:"storage"`

	// StorageProblem Why the last save failed, if it did.
	StorageProblem string `json:"storage_problem,omitzero"`

	// UsedBytes The lengths of its files together. It may be some seconds old.
	UsedBytes int64 `json:"used_bytes"`
}

// VolumeState `lost` means that what was written after `saved_at` is out of reach. Wait for its host, or revert it.
type VolumeState string

// VolumeStorage `shared` means that all of it is in the object store, and `host` that one host may have changes that are not.
type VolumeStorage string

// VolumeList defines model for VolumeList.
type VolumeList struct {
	Items []VolumeInfo `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// VolumeName Unique in the tenant.
//
// Example: datasets
type VolumeName = string

// VolumePath From the volume's top, which is `/`.
type VolumePath = string

// WaitRequest defines model for WaitRequest.
type WaitRequest struct {
	TimeoutSeconds int `json:"timeout_seconds,omitzero"`
}

// WatchEvent defines model for WatchEvent.
type WatchEvent struct {
	// Error An error, in the form of RFC 9457.
	Error Problem `json:"error,omitzero"`
	Path  string  `json:"path,omitzero"`

	// PathBase64 The bytes of `path`, present only if they are not UTF-8.
	PathBase64 ExactPath `json:"path_base64,omitzero"`

	// Type `moved` gives the old name of a file, and `created` the new one.
	Type WatchEventType `json:"type"`
}

// WatchEventType `moved` gives the old name of a file, and `created` the new one.
type WatchEventType string

// Webhook defines model for Webhook.
type Webhook struct {
	CreatedAt   time.Time         `json:"created_at"`
	Description string            `json:"description"`
	Enabled     bool              `json:"enabled"`
	Events      WebhookEventTypes `json:"events"`

	// Host The host and port of `url`, which is all that the audit log keeps of it.
	Host string `json:"host"`
	ID   ID     `json:"id"`

	// Secret The signing secret, present only in the answer that makes it.
	Secret string `json:"secret,omitzero"`
	URL    string `json:"url"`
}

// WebhookAttempt defines model for WebhookAttempt.
type WebhookAttempt struct {
	DurationMS int64 `json:"duration_ms"`

	// Error Why there was no answer.
	Error string `json:"error,omitzero"`

	// Response The first KiB of its answer.
	Response  string    `json:"response,omitzero"`
	StartedAt time.Time `json:"started_at"`

	// Status The receiver's HTTP status.
	Status int `json:"status,omitzero"`
}

// WebhookDelivery defines model for WebhookDelivery.
type WebhookDelivery struct {
	Attempts  []WebhookAttempt `json:"attempts"`
	CreatedAt time.Time        `json:"created_at"`

	// Event The id of the audit event. A test has none.
	Event string `json:"event,omitzero"`
	ID    ID     `json:"id"`

	// MessageID The `webhook-id` header.
	MessageID     string               `json:"message_id"`
	NextAttemptAt *time.Time           `json:"next_attempt_at"`
	State         WebhookDeliveryState `json:"state"`
	Type          string               `json:"type"`
	Webhook       ID                   `json:"webhook"`
}

// WebhookDeliveryList defines model for WebhookDeliveryList.
type WebhookDeliveryList struct {
	Items []WebhookDelivery `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// WebhookDeliveryState defines model for WebhookDeliveryState.
type WebhookDeliveryState string

// WebhookDescription defines model for WebhookDescription.
type WebhookDescription = string

// WebhookEventType `audit.event` is every event of the audit log. Any other type is the events of that action.
type WebhookEventType string

// WebhookEventTypes defines model for WebhookEventTypes.
type WebhookEventTypes = []WebhookEventType

// WebhookList defines model for WebhookList.
type WebhookList struct {
	Items []Webhook `json:"items"`

	// NextCursor Pass it as `cursor` for the next page. Null on the last one.
	NextCursor *NextCursor `json:"next_cursor"`
}

// WebhookURL Example: https://example.com/hooks
type WebhookURL = string

// ApprovalID defines model for ApprovalID.
type ApprovalID = ID

// ApprovalSandbox defines model for ApprovalSandbox.
type ApprovalSandbox = ID

// AuditAction Example: command.exec
type AuditAction = string

// AuditActor defines model for AuditActor.
type AuditActor = string

// AuditAnchor defines model for AuditAnchor.
type AuditAnchor = string

// AuditCursor defines model for AuditCursor.
type AuditCursor = string

// AuditFormat defines model for AuditFormat.
type AuditFormat string

// AuditReads defines model for AuditReads.
type AuditReads = bool

// AuditSandbox defines model for AuditSandbox.
type AuditSandbox = ID

// AuditSince defines model for AuditSince.
type AuditSince = time.Time

// AuditTenant defines model for AuditTenant.
type AuditTenant = ID

// AuditTrace defines model for AuditTrace.
type AuditTrace = string

// AuditUntil defines model for AuditUntil.
type AuditUntil = time.Time

// BuildID defines model for BuildID.
type BuildID = ID

// ContextID defines model for CodeContextID.
type ContextID = ID

// DeliveryID defines model for DeliveryID.
type DeliveryID = ID

// DeliveryState defines model for DeliveryState.
type DeliveryState = WebhookDeliveryState

// HostID defines model for HostID.
type HostID = ID

// InvitationID defines model for InvitationID.
type InvitationID = ID

// KeyID defines model for KeyID.
type KeyID = ID

// Limit defines model for Limit.
type Limit = int

// NameFilter defines model for NameFilter.
type NameFilter = Name

// OutputCursor defines model for OutputCursor.
type OutputCursor = string

// PageCursor defines model for PageCursor.
type PageCursor = string

// PathInVolume From the volume's top, which is `/`.
type PathInVolume = VolumePath

// PortNumber defines model for PortNumber.
type PortNumber = int

// ProcessID defines model for ProcessID.
type ProcessID = ID

// ProfileID defines model for ProfileID.
type ProfileID = ID

// SandboxID defines model for SandboxID.
type SandboxID = ID

// SecretID defines model for SecretID.
type SecretID = ID

// SnapshotID defines model for SnapshotID.
type SnapshotID = ID

// TemplateInPath Example: my-app
type TemplateInPath = TemplateName

// TemplateTag Example: stable
type TemplateTag = TagName

// TemplateVersionNumber defines model for TemplateVersionNumber.
type TemplateVersionNumber = VersionNumber

// TenantID defines model for TenantID.
type TenantID = ID

// TokenID defines model for TokenID.
type TokenID = ID

// UploadID defines model for UploadID.
type UploadID = ID

// UsageFrom Example: 2026-01-31
type UsageFrom = Day

// UsageGroupBy Example: team
type UsageGroupBy = string

// UsageTenant defines model for UsageTenant.
type UsageTenant = ID

// UsageTo Example: 2026-01-31
type UsageTo = Day

// UserID defines model for UserID.
type UserID = ID

// VolumeID defines model for VolumeID.
type VolumeID = ID

// WaitForBuild defines model for WaitForBuild.
type WaitForBuild = bool

// WebhookID defines model for WebhookID.
type WebhookID = ID

// NameActorsParams defines parameters for NameActors.
type NameActorsParams struct {
	// Actor Such as `key:<id>`. Repeat it for several.
	Actor []string `json:"actor"`
}

// ListAnyAuditEventsParams defines parameters for ListAnyAuditEvents.
type ListAnyAuditEventsParams struct {
	// Tenant The tenant whose log to read. Without it, the platform's own.
	Tenant AuditTenant `json:"tenant,omitzero"`

	// Sandbox Only events of this sandbox.
	Sandbox AuditSandbox `json:"sandbox,omitzero"`

	// Actor Only events of this actor, such as `key:<id>`, and of those who act on its behalf.
	Actor AuditActor `json:"actor,omitzero"`

	// Action Only this action, such as `command.exec`, or all of a noun's, such as `file.*`.
	Action AuditAction `json:"action,omitzero"`

	// Outcome Only events that ended so.
	Outcome AuditOutcome `json:"outcome,omitzero"`

	// TraceID Only events of this trace.
	TraceID AuditTrace `json:"trace_id,omitzero"`

	// Since Only events at or after this time.
	Since AuditSince `json:"since,omitzero"`

	// Until Only events before this time.
	Until AuditUntil `json:"until,omitzero"`

	// Reads Whether to include the events marked `read`. Without it an export has all, a list has all but `audit.list`,
	// and a follow has none. A follow never has the follower's own.
	Reads *AuditReads `json:"reads,omitzero"`

	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ExportAnyAuditEventsParams defines parameters for ExportAnyAuditEvents.
type ExportAnyAuditEventsParams struct {
	// Tenant The tenant whose log to read. Without it, the platform's own.
	Tenant AuditTenant `json:"tenant,omitzero"`

	// Sandbox Only events of this sandbox.
	Sandbox AuditSandbox `json:"sandbox,omitzero"`

	// Actor Only events of this actor, such as `key:<id>`, and of those who act on its behalf.
	Actor AuditActor `json:"actor,omitzero"`

	// Action Only this action, such as `command.exec`, or all of a noun's, such as `file.*`.
	Action AuditAction `json:"action,omitzero"`

	// Outcome Only events that ended so.
	Outcome AuditOutcome `json:"outcome,omitzero"`

	// TraceID Only events of this trace.
	TraceID AuditTrace `json:"trace_id,omitzero"`

	// Since Only events at or after this time.
	Since AuditSince `json:"since,omitzero"`

	// Until Only events before this time.
	Until AuditUntil `json:"until,omitzero"`

	// Reads Whether to include the events marked `read`. Without it an export has all, a list has all but `audit.list`,
	// and a follow has none. A follow never has the follower's own.
	Reads *AuditReads `json:"reads,omitzero"`

	// Format JSON Lines of `AuditEvent`, or CSV.
	Format ExportAnyAuditEventsParamsFormat `json:"format,omitzero"`
}

// ExportAnyAuditEventsParamsFormat defines parameters for ExportAnyAuditEvents.
type ExportAnyAuditEventsParamsFormat string

// FollowAnyAuditEventsParams defines parameters for FollowAnyAuditEvents.
type FollowAnyAuditEventsParams struct {
	// Tenant The tenant whose log to read. Without it, the platform's own.
	Tenant AuditTenant `json:"tenant,omitzero"`

	// Sandbox Only events of this sandbox.
	Sandbox AuditSandbox `json:"sandbox,omitzero"`

	// Actor Only events of this actor, such as `key:<id>`, and of those who act on its behalf.
	Actor AuditActor `json:"actor,omitzero"`

	// Action Only this action, such as `command.exec`, or all of a noun's, such as `file.*`.
	Action AuditAction `json:"action,omitzero"`

	// Outcome Only events that ended so.
	Outcome AuditOutcome `json:"outcome,omitzero"`

	// TraceID Only events of this trace.
	TraceID AuditTrace `json:"trace_id,omitzero"`

	// Since Only events at or after this time.
	Since AuditSince `json:"since,omitzero"`

	// Until Only events before this time.
	Until AuditUntil `json:"until,omitzero"`

	// Reads Whether to include the events marked `read`. Without it an export has all, a list has all but `audit.list`,
	// and a follow has none. A follow never has the follower's own.
	Reads *AuditReads `json:"reads,omitzero"`

	// Cursor The cursor of the last line received, or `0` for the whole log. Without it, the stream starts now.
	Cursor AuditCursor `json:"cursor,omitzero"`
}

// VerifyAnyAuditEventsParams defines parameters for VerifyAnyAuditEvents.
type VerifyAnyAuditEventsParams struct {
	// Tenant The tenant whose log to read. Without it, the platform's own.
	Tenant AuditTenant `json:"tenant,omitzero"`

	// Anchor The `sequence` and `hash` of an event as you saw it earlier, joined by a colon. The chain must still hold it.
	Anchor AuditAnchor `json:"anchor,omitzero"`
}

// ListHostsParams defines parameters for ListHosts.
type ListHostsParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListHostSandboxesParams defines parameters for ListHostSandboxes.
type ListHostSandboxesParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListJoinTokensParams defines parameters for ListJoinTokens.
type ListJoinTokensParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListAdminKeysParams defines parameters for ListAdminKeys.
type ListAdminKeysParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// GetOverviewParams defines parameters for GetOverview.
type GetOverviewParams struct {
	// Period How far back to look. The steps are 1 minute, 15 minutes, 2 hours and 8 hours.
	Period OverviewPeriod `json:"period,omitzero"`
}

// ListPoolsParams defines parameters for ListPools.
type ListPoolsParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListSharedProfilesParams defines parameters for ListSharedProfiles.
type ListSharedProfilesParams struct {
	// Name Only those of this name.
	Name NameFilter `json:"name,omitzero"`

	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListQuotasParams defines parameters for ListQuotas.
type ListQuotasParams struct {
	// Search Only tenants whose name holds this, in any case, or whose id it is.
	Search Name `json:"search,omitzero"`

	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListSigningKeysParams defines parameters for ListSigningKeys.
type ListSigningKeysParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListTenantsParams defines parameters for ListTenants.
type ListTenantsParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListTenantKeysParams defines parameters for ListTenantKeys.
type ListTenantKeysParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListTenantMembersParams defines parameters for ListTenantMembers.
type ListTenantMembersParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListTenantTemplatesParams defines parameters for ListTenantTemplates.
type ListTenantTemplatesParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListAnyUsageParams defines parameters for ListAnyUsage.
type ListAnyUsageParams struct {
	// Tenant Only this tenant's.
	Tenant UsageTenant `json:"tenant,omitzero"`

	// From The first day, in UTC. The default makes the range 30 days, and the longest is 366.
	From UsageFrom `json:"from,omitzero"`

	// To The last day, in UTC. The default is today.
	To UsageTo `json:"to,omitzero"`

	// GroupBy The key of a label, by whose values each day is split.
	GroupBy UsageGroupBy `json:"group_by,omitzero"`

	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ExportAnyUsageParams defines parameters for ExportAnyUsage.
type ExportAnyUsageParams struct {
	// Tenant Only this tenant's.
	Tenant UsageTenant `json:"tenant,omitzero"`

	// From The first day, in UTC. The default makes the range 30 days, and the longest is 366.
	From UsageFrom `json:"from,omitzero"`

	// To The last day, in UTC. The default is today.
	To UsageTo `json:"to,omitzero"`

	// GroupBy The key of a label, by whose values each day is split.
	GroupBy UsageGroupBy `json:"group_by,omitzero"`
}

// ListUsersParams defines parameters for ListUsers.
type ListUsersParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`

	// Email Only the user with this address.
	Email Email `json:"email,omitzero"`
}

// ListApprovalsParams defines parameters for ListApprovals.
type ListApprovalsParams struct {
	// Sandbox Only approvals of this sandbox.
	Sandbox ApprovalSandbox `json:"sandbox,omitzero"`

	// State Only approvals in this state.
	State ApprovalState `json:"state,omitzero"`

	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// FollowApprovalsParams defines parameters for FollowApprovals.
type FollowApprovalsParams struct {
	// Sandbox Only approvals of this sandbox.
	Sandbox ApprovalSandbox `json:"sandbox,omitzero"`
}

// GetApprovalParams defines parameters for GetApproval.
type GetApprovalParams struct {
	// WaitSeconds Wait up to this long while it is pending. A grant that is waited for is in force when the answer comes.
	WaitSeconds int `json:"wait_seconds,omitzero"`
}

// ListAuditEventsParams defines parameters for ListAuditEvents.
type ListAuditEventsParams struct {
	// Sandbox Only events of this sandbox.
	Sandbox AuditSandbox `json:"sandbox,omitzero"`

	// Actor Only events of this actor, such as `key:<id>`, and of those who act on its behalf.
	Actor AuditActor `json:"actor,omitzero"`

	// Action Only this action, such as `command.exec`, or all of a noun's, such as `file.*`.
	Action AuditAction `json:"action,omitzero"`

	// Outcome Only events that ended so.
	Outcome AuditOutcome `json:"outcome,omitzero"`

	// TraceID Only events of this trace.
	TraceID AuditTrace `json:"trace_id,omitzero"`

	// Since Only events at or after this time.
	Since AuditSince `json:"since,omitzero"`

	// Until Only events before this time.
	Until AuditUntil `json:"until,omitzero"`

	// Reads Whether to include the events marked `read`. Without it an export has all, a list has all but `audit.list`,
	// and a follow has none. A follow never has the follower's own.
	Reads *AuditReads `json:"reads,omitzero"`

	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ExportAuditEventsParams defines parameters for ExportAuditEvents.
type ExportAuditEventsParams struct {
	// Sandbox Only events of this sandbox.
	Sandbox AuditSandbox `json:"sandbox,omitzero"`

	// Actor Only events of this actor, such as `key:<id>`, and of those who act on its behalf.
	Actor AuditActor `json:"actor,omitzero"`

	// Action Only this action, such as `command.exec`, or all of a noun's, such as `file.*`.
	Action AuditAction `json:"action,omitzero"`

	// Outcome Only events that ended so.
	Outcome AuditOutcome `json:"outcome,omitzero"`

	// TraceID Only events of this trace.
	TraceID AuditTrace `json:"trace_id,omitzero"`

	// Since Only events at or after this time.
	Since AuditSince `json:"since,omitzero"`

	// Until Only events before this time.
	Until AuditUntil `json:"until,omitzero"`

	// Reads Whether to include the events marked `read`. Without it an export has all, a list has all but `audit.list`,
	// and a follow has none. A follow never has the follower's own.
	Reads *AuditReads `json:"reads,omitzero"`

	// Format JSON Lines of `AuditEvent`, or CSV.
	Format ExportAuditEventsParamsFormat `json:"format,omitzero"`
}

// ExportAuditEventsParamsFormat defines parameters for ExportAuditEvents.
type ExportAuditEventsParamsFormat string

// FollowAuditEventsParams defines parameters for FollowAuditEvents.
type FollowAuditEventsParams struct {
	// Sandbox Only events of this sandbox.
	Sandbox AuditSandbox `json:"sandbox,omitzero"`

	// Actor Only events of this actor, such as `key:<id>`, and of those who act on its behalf.
	Actor AuditActor `json:"actor,omitzero"`

	// Action Only this action, such as `command.exec`, or all of a noun's, such as `file.*`.
	Action AuditAction `json:"action,omitzero"`

	// Outcome Only events that ended so.
	Outcome AuditOutcome `json:"outcome,omitzero"`

	// TraceID Only events of this trace.
	TraceID AuditTrace `json:"trace_id,omitzero"`

	// Since Only events at or after this time.
	Since AuditSince `json:"since,omitzero"`

	// Until Only events before this time.
	Until AuditUntil `json:"until,omitzero"`

	// Reads Whether to include the events marked `read`. Without it an export has all, a list has all but `audit.list`,
	// and a follow has none. A follow never has the follower's own.
	Reads *AuditReads `json:"reads,omitzero"`

	// Cursor The cursor of the last line received, or `0` for the whole log. Without it, the stream starts now.
	Cursor AuditCursor `json:"cursor,omitzero"`
}

// VerifyAuditEventsParams defines parameters for VerifyAuditEvents.
type VerifyAuditEventsParams struct {
	// Anchor The `sequence` and `hash` of an event as you saw it earlier, joined by a colon. The chain must still hold it.
	Anchor AuditAnchor `json:"anchor,omitzero"`
}

// ListBuildsParams defines parameters for ListBuilds.
type ListBuildsParams struct {
	// Template Only builds of this template.
	Template TemplateName `json:"template,omitzero"`

	// State Only builds in this state.
	State BuildState `json:"state,omitzero"`

	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// CreateBuildParams defines parameters for CreateBuild.
type CreateBuildParams struct {
	// Wait Answer only once the build has ended, in whichever `state`. The build goes on if the client leaves.
	Wait WaitForBuild `json:"wait,omitzero"`
}

// BuildArchiveParams defines parameters for BuildArchive.
type BuildArchiveParams struct {
	// Template The template, with a tag or else `latest`.
	Template BuildTarget `json:"template"`

	// Runtime The runtime of the build's sandboxes.
	Runtime Runtime `json:"runtime,omitzero"`

	// Wait Answer only once the build has ended, in whichever `state`. The build goes on if the client leaves.
	Wait WaitForBuild `json:"wait,omitzero"`
}

// StreamBuildLogParams defines parameters for StreamBuildLog.
type StreamBuildLogParams struct {
	// Cursor The `cursor` of the last event received.
	Cursor string `json:"cursor,omitzero"`

	// Follow False stops at the end of the log so far.
	Follow *bool `json:"follow,omitzero"`
}

// ListInvitationsParams defines parameters for ListInvitations.
type ListInvitationsParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListKeysParams defines parameters for ListKeys.
type ListKeysParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListMembersParams defines parameters for ListMembers.
type ListMembersParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListOwnPoolsParams defines parameters for ListOwnPools.
type ListOwnPoolsParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListProfilesParams defines parameters for ListProfiles.
type ListProfilesParams struct {
	// Name Only those of this name.
	Name NameFilter `json:"name,omitzero"`

	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListSandboxesParams defines parameters for ListSandboxes.
type ListSandboxesParams struct {
	// State Only sandboxes in this state.
	State SandboxState `json:"state,omitzero"`

	// Label Only sandboxes with this label, as `key=value`. Repeat it to require several.
	Label []string `json:"label,omitzero"`

	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// FollowSandboxesParams defines parameters for FollowSandboxes.
type FollowSandboxesParams struct {
	// Sandbox Only this sandbox.
	Sandbox ID `json:"sandbox,omitzero"`

	// State Only sandboxes in this state.
	State SandboxState `json:"state,omitzero"`

	// Label As in `listSandboxes`.
	Label []string `json:"label,omitzero"`
}

// ListCodeContextsParams defines parameters for ListCodeContexts.
type ListCodeContextsParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// StreamCodeParams defines parameters for StreamCode.
type StreamCodeParams struct {
	// Cursor The cursor of the last event received. Without it, output starts at the beginning.
	Cursor OutputCursor `json:"cursor,omitzero"`
}

// ListConnectionsParams defines parameters for ListConnections.
type ListConnectionsParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`
}

// RemoveFileParams defines parameters for RemoveFile.
type RemoveFileParams struct {
	// Path A path in the sandbox. Percent-encode the bytes of a name that is not UTF-8.
	Path Path `json:"path"`

	// User The account whose permissions apply.
	User User `json:"user,omitzero"`

	// Recursive Also remove a directory's contents.
	Recursive bool `json:"recursive,omitzero"`
}

// DownloadFileParams defines parameters for DownloadFile.
type DownloadFileParams struct {
	// Path A path in the sandbox. Percent-encode the bytes of a name that is not UTF-8.
	Path Path `json:"path"`

	// User The account whose permissions apply.
	User User `json:"user,omitzero"`

	// Range One range of bytes, such as `bytes=0-99`, `bytes=100-` or `bytes=-100`.
	Range string `json:"Range,omitzero"`
}

// UploadFileParams defines parameters for UploadFile.
type UploadFileParams struct {
	// Path A path in the sandbox. Percent-encode the bytes of a name that is not UTF-8.
	Path Path `json:"path"`

	// User The account whose permissions apply.
	User User `json:"user,omitzero"`

	// Mode The file's permissions.
	Mode Mode `json:"mode,omitzero"`
}

// DownloadArchiveParams defines parameters for DownloadArchive.
type DownloadArchiveParams struct {
	// Path A path in the sandbox. Percent-encode the bytes of a name that is not UTF-8.
	Path Path `json:"path"`

	// User The account whose permissions apply.
	User User `json:"user,omitzero"`
}

// UploadArchiveParams defines parameters for UploadArchive.
type UploadArchiveParams struct {
	// Path A path in the sandbox. Percent-encode the bytes of a name that is not UTF-8.
	Path Path `json:"path"`

	// User The account whose permissions apply.
	User User `json:"user,omitzero"`
}

// ListFilesParams defines parameters for ListFiles.
type ListFilesParams struct {
	// Path A path in the sandbox. Percent-encode the bytes of a name that is not UTF-8.
	Path Path `json:"path"`

	// User The account whose permissions apply.
	User User `json:"user,omitzero"`

	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// StatFileParams defines parameters for StatFile.
type StatFileParams struct {
	// Path A path in the sandbox. Percent-encode the bytes of a name that is not UTF-8.
	Path Path `json:"path"`

	// User The account whose permissions apply.
	User User `json:"user,omitzero"`
}

// WatchFilesParams defines parameters for WatchFiles.
type WatchFilesParams struct {
	// Path A path in the sandbox. Percent-encode the bytes of a name that is not UTF-8.
	Path Path `json:"path"`

	// User The account whose permissions apply.
	User User `json:"user,omitzero"`

	// Recursive Also watch the directories below.
	Recursive bool `json:"recursive,omitzero"`
}

// GetMetricsParams defines parameters for GetMetrics.
type GetMetricsParams struct {
	// Since Leave out earlier samples.
	Since time.Time `json:"since,omitzero"`

	// Until Leave out later samples.
	Until time.Time `json:"until,omitzero"`
}

// ListPortLinksParams defines parameters for ListPortLinks.
type ListPortLinksParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListProcessesParams defines parameters for ListProcesses.
type ListProcessesParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// StreamOutputParams defines parameters for StreamOutput.
type StreamOutputParams struct {
	// Cursor The cursor of the last event received. Without it, output starts at the beginning.
	Cursor OutputCursor `json:"cursor,omitzero"`

	// Follow False stops at the end of the output so far.
	Follow *bool `json:"follow,omitzero"`

	// Encoding The encoding of each event's `data`.
	Encoding Encoding `json:"encoding,omitzero"`
}

// GetTakeoverParams defines parameters for GetTakeover.
type GetTakeoverParams struct {
	// WaitSeconds Wait up to this long while a person has control.
	WaitSeconds int `json:"wait_seconds,omitzero"`
}

// AttachTerminalParams defines parameters for AttachTerminal.
type AttachTerminalParams struct {
	// Cursor The cursor of the last event received. Without it, output starts at the beginning.
	Cursor OutputCursor `json:"cursor,omitzero"`
}

// WatchTerminalParams defines parameters for WatchTerminal.
type WatchTerminalParams struct {
	// Cursor The cursor of the last event received. Without it, output starts at the beginning.
	Cursor OutputCursor `json:"cursor,omitzero"`
}

// ListSecretsParams defines parameters for ListSecrets.
type ListSecretsParams struct {
	// Name Only those of this name.
	Name NameFilter `json:"name,omitzero"`

	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// FinishOIDCSignInParams defines parameters for FinishOIDCSignIn.
type FinishOIDCSignInParams struct {
	// State As the provider gives it.
	State string `json:"state,omitzero"`

	// Code As the provider gives it.
	Code string `json:"code,omitzero"`
}

// ListSnapshotsParams defines parameters for ListSnapshots.
type ListSnapshotsParams struct {
	// Sandbox Only snapshots of this sandbox.
	Sandbox ID `json:"sandbox,omitzero"`

	// Name Only snapshots with this name.
	Name Name `json:"name,omitzero"`

	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListTemplatesParams defines parameters for ListTemplates.
type ListTemplatesParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListTemplateVersionsParams defines parameters for ListTemplateVersions.
type ListTemplateVersionsParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListTokensParams defines parameters for ListTokens.
type ListTokensParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListUploadsParams defines parameters for ListUploads.
type ListUploadsParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListUsageParams defines parameters for ListUsage.
type ListUsageParams struct {
	// From The first day, in UTC. The default makes the range 30 days, and the longest is 366.
	From UsageFrom `json:"from,omitzero"`

	// To The last day, in UTC. The default is today.
	To UsageTo `json:"to,omitzero"`

	// GroupBy The key of a label, by whose values each day is split.
	GroupBy UsageGroupBy `json:"group_by,omitzero"`

	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ExportUsageParams defines parameters for ExportUsage.
type ExportUsageParams struct {
	// From The first day, in UTC. The default makes the range 30 days, and the longest is 366.
	From UsageFrom `json:"from,omitzero"`

	// To The last day, in UTC. The default is today.
	To UsageTo `json:"to,omitzero"`

	// GroupBy The key of a label, by whose values each day is split.
	GroupBy UsageGroupBy `json:"group_by,omitzero"`
}

// ListVolumesParams defines parameters for ListVolumes.
type ListVolumesParams struct {
	// Name Only the volume with this name.
	Name VolumeName `json:"name,omitzero"`

	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// RemoveVolumeFileParams defines parameters for RemoveVolumeFile.
type RemoveVolumeFileParams struct {
	// Path A path in the volume. Percent-encode the bytes of a name that is not UTF-8.
	Path PathInVolume `json:"path"`

	// Recursive Also remove a directory's contents.
	Recursive bool `json:"recursive,omitzero"`
}

// DownloadVolumeFileParams defines parameters for DownloadVolumeFile.
type DownloadVolumeFileParams struct {
	// Path A path in the volume. Percent-encode the bytes of a name that is not UTF-8.
	Path PathInVolume `json:"path"`

	// Range One range of bytes, such as `bytes=0-99`, `bytes=100-` or `bytes=-100`.
	Range string `json:"Range,omitzero"`
}

// ChangeVolumeFileParams defines parameters for ChangeVolumeFile.
type ChangeVolumeFileParams struct {
	// Path A path in the volume. Percent-encode the bytes of a name that is not UTF-8.
	Path PathInVolume `json:"path"`
}

// UploadVolumeFileParams defines parameters for UploadVolumeFile.
type UploadVolumeFileParams struct {
	// Path A path in the volume. Percent-encode the bytes of a name that is not UTF-8.
	Path PathInVolume `json:"path"`

	// Mode The file's permissions.
	Mode Mode `json:"mode,omitzero"`

	// Owner The file's user.
	Owner AccountNumber `json:"owner,omitzero"`

	// Group The file's group.
	Group AccountNumber `json:"group,omitzero"`

	// Overwrite False refuses a file that exists.
	Overwrite *bool `json:"overwrite,omitzero"`
}

// ListVolumeFilesParams defines parameters for ListVolumeFiles.
type ListVolumeFilesParams struct {
	// Path A path in the volume. Percent-encode the bytes of a name that is not UTF-8.
	Path PathInVolume `json:"path"`

	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// StatVolumeFileParams defines parameters for StatVolumeFile.
type StatVolumeFileParams struct {
	// Path A path in the volume. Percent-encode the bytes of a name that is not UTF-8.
	Path PathInVolume `json:"path"`
}

// ListWebhooksParams defines parameters for ListWebhooks.
type ListWebhooksParams struct {
	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// ListWebhookDeliveriesParams defines parameters for ListWebhookDeliveries.
type ListWebhookDeliveriesParams struct {
	// State Only deliveries in this state.
	State DeliveryState `json:"state,omitzero"`

	// Limit The most items in a page.
	Limit Limit `json:"limit,omitzero"`

	// Cursor The `next_cursor` of the page before.
	Cursor PageCursor `json:"cursor,omitzero"`
}

// GetHealth calls GET /healthz: check that the gateway runs.
func (a *API) GetHealth(ctx context.Context, options ...CallOption) (*Health, error) {
	return fetch[Health](ctx, a, call{
		method: "GET", route: "/healthz", options: options,
	})
}

// GetSpec calls GET /openapi.json: get this document.
func (a *API) GetSpec(ctx context.Context, options ...CallOption) (*map[string]any, error) {
	return fetch[map[string]any](ctx, a, call{
		method: "GET", route: "/openapi.json", options: options,
	})
}

// GetReadiness calls GET /readyz: check that the gateway reaches its database.
func (a *API) GetReadiness(ctx context.Context, options ...CallOption) (*Health, error) {
	return fetch[Health](ctx, a, call{
		method: "GET", route: "/readyz", options: options,
	})
}

// NameActors calls GET /v1/actors: name the keys and members that events and approvals mention.
//
// A key has its name, and a member their email address. Any other actor is left out.
func (a *API) NameActors(ctx context.Context, params NameActorsParams, options ...CallOption) (*ActorList, error) {
	return fetch[ActorList](ctx, a, call{
		method: "GET", route: "/v1/actors", options: options,
		query: parameters{"actor": params.Actor},
	})
}

// ListAnyAuditEvents calls GET /v1/admin/audit-events: list the platform's or a tenant's audit events.
//
// Newest first. An event is listed as soon as its request has been answered.
func (a *API) ListAnyAuditEvents(ctx context.Context, params ListAnyAuditEventsParams, options ...CallOption) iter.Seq2[AuditEvent, error] {
	return pages[AuditEvent](ctx, a, call{
		method: "GET", route: "/v1/admin/audit-events", options: options,
		query: parameters{"tenant": params.Tenant, "sandbox": params.Sandbox, "actor": params.Actor, "action": params.Action, "outcome": params.Outcome, "trace_id": params.TraceID, "since": params.Since, "until": params.Until, "reads": params.Reads, "limit": params.Limit, "cursor": params.Cursor},
	})
}

// ExportAnyAuditEvents calls GET /v1/admin/audit-events/export: export the platform's or a tenant's audit log.
//
// Streams the chain up to now, oldest first. If it fails midway, the connection is broken.
func (a *API) ExportAnyAuditEvents(ctx context.Context, params ExportAnyAuditEventsParams, options ...CallOption) (io.ReadCloser, error) {
	return download(ctx, a, call{
		method: "GET", route: "/v1/admin/audit-events/export", options: options,
		query: parameters{"tenant": params.Tenant, "sandbox": params.Sandbox, "actor": params.Actor, "action": params.Action, "outcome": params.Outcome, "trace_id": params.TraceID, "since": params.Since, "until": params.Until, "reads": params.Reads, "format": params.Format},
	})
}

// FollowAnyAuditEvents calls GET /v1/admin/audit-events/follow: follow the platform's or a tenant's audit log.
//
// Sends events as they are sealed, in the order of the chain.
func (a *API) FollowAnyAuditEvents(ctx context.Context, params FollowAnyAuditEventsParams, options ...CallOption) iter.Seq2[AuditStreamEvent, error] {
	return events[AuditStreamEvent](ctx, a, call{
		method: "GET", route: "/v1/admin/audit-events/follow", options: options,
		query: parameters{"tenant": params.Tenant, "sandbox": params.Sandbox, "actor": params.Actor, "action": params.Action, "outcome": params.Outcome, "trace_id": params.TraceID, "since": params.Since, "until": params.Until, "reads": params.Reads, "cursor": params.Cursor},
	})
}

// VerifyAnyAuditEvents calls GET /v1/admin/audit-events/verify: verify the platform's or a tenant's audit log.
//
// Checks the hash chain, and names the first event that was changed, removed or reordered.
func (a *API) VerifyAnyAuditEvents(ctx context.Context, params VerifyAnyAuditEventsParams, options ...CallOption) (*AuditVerification, error) {
	return fetch[AuditVerification](ctx, a, call{
		method: "GET", route: "/v1/admin/audit-events/verify", options: options,
		query: parameters{"tenant": params.Tenant, "anchor": params.Anchor},
	})
}

// ListHosts calls GET /v1/admin/hosts: list hosts.
//
// Newest first, without those that were removed.
func (a *API) ListHosts(ctx context.Context, params ListHostsParams, options ...CallOption) iter.Seq2[Host, error] {
	return pages[Host](ctx, a, call{
		method: "GET", route: "/v1/admin/hosts", options: options,
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// RemoveHost calls DELETE /v1/admin/hosts/{host}: remove a host for good.
//
// It must be `drained`, `lost` or `joining`, or cordoned with nothing that is only there. Its certificate is refused
// at once, and its Postgres role and Redis user are dropped.
func (a *API) RemoveHost(ctx context.Context, host HostID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/admin/hosts/{host}", options: options,
		ids: []any{host},
	})
}

// GetHost calls GET /v1/admin/hosts/{host}: get a host.
func (a *API) GetHost(ctx context.Context, host HostID, options ...CallOption) (*Host, error) {
	return fetch[Host](ctx, a, call{
		method: "GET", route: "/v1/admin/hosts/{host}", options: options,
		ids: []any{host},
	})
}

// CordonHost calls POST /v1/admin/hosts/{host}/cordon: close a host to new sandboxes.
//
// What is there stays.
func (a *API) CordonHost(ctx context.Context, host HostID, options ...CallOption) (*Host, error) {
	return fetch[Host](ctx, a, call{
		method: "POST", route: "/v1/admin/hosts/{host}/cordon", options: options,
		ids:        []any{host},
		repeatable: true,
	})
}

// DrainHost calls POST /v1/admin/hosts/{host}/drain: move everything off a host.
//
// Cordons the host and answers at once. Running sandboxes move to other hosts, and paused ones and snapshots go to the
// object store. Read the host until its state is `drained`.
func (a *API) DrainHost(ctx context.Context, host HostID, options ...CallOption) (*Host, error) {
	return fetch[Host](ctx, a, call{
		method: "POST", route: "/v1/admin/hosts/{host}/drain", options: options,
		ids:        []any{host},
		repeatable: true,
	})
}

// DeclareHostLost calls POST /v1/admin/hosts/{host}/lost: declare a host lost.
//
// Its running sandboxes end `failed`, which cannot be undone. What is in the object store resumes elsewhere.
func (a *API) DeclareHostLost(ctx context.Context, host HostID, options ...CallOption) (*Host, error) {
	return fetch[Host](ctx, a, call{
		method: "POST", route: "/v1/admin/hosts/{host}/lost", options: options,
		ids: []any{host},
	})
}

// ListHostSandboxes calls GET /v1/admin/hosts/{host}/sandboxes: list a host's sandboxes.
//
// Those of every tenant that have not ended, newest first.
func (a *API) ListHostSandboxes(ctx context.Context, host HostID, params ListHostSandboxesParams, options ...CallOption) iter.Seq2[HostSandbox, error] {
	return pages[HostSandbox](ctx, a, call{
		method: "GET", route: "/v1/admin/hosts/{host}/sandboxes", options: options,
		ids:   []any{host},
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// UncordonHost calls POST /v1/admin/hosts/{host}/uncordon: open a host again.
//
// This ends a drain, and takes back the loss of a host that answers.
func (a *API) UncordonHost(ctx context.Context, host HostID, options ...CallOption) (*Host, error) {
	return fetch[Host](ctx, a, call{
		method: "POST", route: "/v1/admin/hosts/{host}/uncordon", options: options,
		ids:        []any{host},
		repeatable: true,
	})
}

// ListJoinTokens calls GET /v1/admin/join-tokens: list join tokens.
//
// Newest first, with those that can no longer be used.
func (a *API) ListJoinTokens(ctx context.Context, params ListJoinTokensParams, options ...CallOption) iter.Seq2[JoinToken, error] {
	return pages[JoinToken](ctx, a, call{
		method: "GET", route: "/v1/admin/join-tokens", options: options,
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreateJoinToken calls POST /v1/admin/join-tokens: create a join token.
//
// Give it to `gloveboxd agent --join-token`. A host that joins is trusted with the sandboxes that it is given.
func (a *API) CreateJoinToken(ctx context.Context, body CreateJoinTokenRequest, options ...CallOption) (*JoinToken, error) {
	return fetch[JoinToken](ctx, a, call{
		method: "POST", route: "/v1/admin/join-tokens", options: options,
		json:  body,
		keyed: true,
	})
}

// RevokeJoinToken calls DELETE /v1/admin/join-tokens/{join_token}: revoke a join token.
//
// The hosts that have joined with it stay.
func (a *API) RevokeJoinToken(ctx context.Context, joinToken ID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/admin/join-tokens/{join_token}", options: options,
		ids: []any{joinToken},
	})
}

// ListAdminKeys calls GET /v1/admin/keys: list platform admins' keys.
//
// Newest first, with revoked and expired ones.
func (a *API) ListAdminKeys(ctx context.Context, params ListAdminKeysParams, options ...CallOption) iter.Seq2[Key, error] {
	return pages[Key](ctx, a, call{
		method: "GET", route: "/v1/admin/keys", options: options,
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreateAdminKey calls POST /v1/admin/keys: create a platform admin's key.
//
// The key is never wider or longer-lived than the caller's own.
func (a *API) CreateAdminKey(ctx context.Context, body CreateAdminKeyRequest, options ...CallOption) (*Key, error) {
	return fetch[Key](ctx, a, call{
		method: "POST", route: "/v1/admin/keys", options: options,
		json:  body,
		keyed: true,
	})
}

// RevokeAdminKey calls DELETE /v1/admin/keys/{key}: revoke a platform admin's key.
//
// Its tokens and open requests end with it, on every gateway.
func (a *API) RevokeAdminKey(ctx context.Context, key KeyID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/admin/keys/{key}", options: options,
		ids: []any{key},
	})
}

// RotateAdminKey calls POST /v1/admin/keys/{key}/rotate: rotate a platform admin's key.
//
// Makes a key with the same name and scopes. The old one expires after the overlap.
func (a *API) RotateAdminKey(ctx context.Context, key KeyID, body RotateKeyRequest, options ...CallOption) (*Key, error) {
	return fetch[Key](ctx, a, call{
		method: "POST", route: "/v1/admin/keys/{key}/rotate", options: options,
		ids:   []any{key},
		json:  body,
		keyed: true,
	})
}

// GetOverview calls GET /v1/admin/overview: get the installation's figures, now and over time.
func (a *API) GetOverview(ctx context.Context, params GetOverviewParams, options ...CallOption) (*Overview, error) {
	return fetch[Overview](ctx, a, call{
		method: "GET", route: "/v1/admin/overview", options: options,
		query: parameters{"period": params.Period},
	})
}

// ListPools calls GET /v1/admin/pools: list warm pools.
//
// Newest first.
func (a *API) ListPools(ctx context.Context, params ListPoolsParams, options ...CallOption) iter.Seq2[Pool, error] {
	return pages[Pool](ctx, a, call{
		method: "GET", route: "/v1/admin/pools", options: options,
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreatePool calls POST /v1/admin/pools: create a warm pool.
//
// Every host that can run such a sandbox keeps `minimum` machines waiting, as far as it has room to spare. A create
// of the same template version, runtime and size takes one.
func (a *API) CreatePool(ctx context.Context, body CreatePoolRequest, options ...CallOption) (*Pool, error) {
	return fetch[Pool](ctx, a, call{
		method: "POST", route: "/v1/admin/pools", options: options,
		json:  body,
		keyed: true,
	})
}

// DeletePool calls DELETE /v1/admin/pools/{pool}: delete a warm pool.
//
// The sandboxes that came from it are not affected.
func (a *API) DeletePool(ctx context.Context, pool ID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/admin/pools/{pool}", options: options,
		ids: []any{pool},
	})
}

// GetPool calls GET /v1/admin/pools/{pool}: get a warm pool.
func (a *API) GetPool(ctx context.Context, pool ID, options ...CallOption) (*Pool, error) {
	return fetch[Pool](ctx, a, call{
		method: "GET", route: "/v1/admin/pools/{pool}", options: options,
		ids: []any{pool},
	})
}

// UpdatePool calls PATCH /v1/admin/pools/{pool}: change a warm pool's minimum.
func (a *API) UpdatePool(ctx context.Context, pool ID, body UpdatePoolRequest, options ...CallOption) (*Pool, error) {
	return fetch[Pool](ctx, a, call{
		method: "PATCH", route: "/v1/admin/pools/{pool}", options: options,
		ids:  []any{pool},
		json: body,
	})
}

// ListSharedProfiles calls GET /v1/admin/profiles: list shared profiles.
//
// Newest first.
func (a *API) ListSharedProfiles(ctx context.Context, params ListSharedProfilesParams, options ...CallOption) iter.Seq2[Profile, error] {
	return pages[Profile](ctx, a, call{
		method: "GET", route: "/v1/admin/profiles", options: options,
		query: parameters{"name": params.Name, "limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreateSharedProfile calls POST /v1/admin/profiles: create a shared profile.
//
// Every tenant can use it, within its own ceiling. It names no secrets, and includes only shared profiles.
func (a *API) CreateSharedProfile(ctx context.Context, body CreateProfileRequest, options ...CallOption) (*Profile, error) {
	return fetch[Profile](ctx, a, call{
		method: "POST", route: "/v1/admin/profiles", options: options,
		json:  body,
		keyed: true,
	})
}

// DeleteSharedProfile calls DELETE /v1/admin/profiles/{profile}: delete a shared profile.
//
// Refused while a sandbox or another profile uses it.
func (a *API) DeleteSharedProfile(ctx context.Context, profile ProfileID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/admin/profiles/{profile}", options: options,
		ids: []any{profile},
	})
}

// GetSharedProfile calls GET /v1/admin/profiles/{profile}: get a shared profile.
func (a *API) GetSharedProfile(ctx context.Context, profile ProfileID, options ...CallOption) (*Profile, error) {
	return fetch[Profile](ctx, a, call{
		method: "GET", route: "/v1/admin/profiles/{profile}", options: options,
		ids: []any{profile},
	})
}

// UpdateSharedProfile calls PATCH /v1/admin/profiles/{profile}: change a shared profile.
//
// The change reaches the sandboxes that use it, but for `filesystem`, which is fixed when one boots.
func (a *API) UpdateSharedProfile(ctx context.Context, profile ProfileID, body UpdateProfileRequest, options ...CallOption) (*Profile, error) {
	return fetch[Profile](ctx, a, call{
		method: "PATCH", route: "/v1/admin/profiles/{profile}", options: options,
		ids:  []any{profile},
		json: body,
	})
}

// ListQuotas calls GET /v1/admin/quotas: list tenants with their quotas and use.
//
// Newest first.
func (a *API) ListQuotas(ctx context.Context, params ListQuotasParams, options ...CallOption) iter.Seq2[TenantQuota, error] {
	return pages[TenantQuota](ctx, a, call{
		method: "GET", route: "/v1/admin/quotas", options: options,
		query: parameters{"search": params.Search, "limit": params.Limit, "cursor": params.Cursor},
	})
}

// ListSigningKeys calls GET /v1/admin/signing-keys: list the keys that verify tokens.
//
// Newest first.
func (a *API) ListSigningKeys(ctx context.Context, params ListSigningKeysParams, options ...CallOption) iter.Seq2[SigningKey, error] {
	return pages[SigningKey](ctx, a, call{
		method: "GET", route: "/v1/admin/signing-keys", options: options,
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// RotateSigningKey calls POST /v1/admin/signing-keys: rotate the key that signs tokens.
//
// The old key goes on verifying its tokens until they end.
func (a *API) RotateSigningKey(ctx context.Context, options ...CallOption) (*SigningKey, error) {
	return fetch[SigningKey](ctx, a, call{
		method: "POST", route: "/v1/admin/signing-keys", options: options,
		keyed: true,
	})
}

// ListTenants calls GET /v1/admin/tenants: list tenants.
//
// Newest first.
func (a *API) ListTenants(ctx context.Context, params ListTenantsParams, options ...CallOption) iter.Seq2[Tenant, error] {
	return pages[Tenant](ctx, a, call{
		method: "GET", route: "/v1/admin/tenants", options: options,
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreateTenant calls POST /v1/admin/tenants: create a tenant.
func (a *API) CreateTenant(ctx context.Context, body CreateTenantRequest, options ...CallOption) (*Tenant, error) {
	return fetch[Tenant](ctx, a, call{
		method: "POST", route: "/v1/admin/tenants", options: options,
		json:  body,
		keyed: true,
	})
}

// DeleteTenant calls DELETE /v1/admin/tenants/{tenant}: delete a tenant with all its data.
//
// Its credentials stop working at once. It is in the state `deleting` until every host has removed its sandboxes
// and snapshots, and is then not found.
func (a *API) DeleteTenant(ctx context.Context, tenant TenantID, options ...CallOption) (*Tenant, error) {
	return fetch[Tenant](ctx, a, call{
		method: "DELETE", route: "/v1/admin/tenants/{tenant}", options: options,
		ids: []any{tenant},
	})
}

// GetTenant calls GET /v1/admin/tenants/{tenant}: get a tenant.
func (a *API) GetTenant(ctx context.Context, tenant TenantID, options ...CallOption) (*Tenant, error) {
	return fetch[Tenant](ctx, a, call{
		method: "GET", route: "/v1/admin/tenants/{tenant}", options: options,
		ids: []any{tenant},
	})
}

// GetTenantAuditRetention calls GET /v1/admin/tenants/{tenant}/audit-retention: get how long a tenant's audit events are kept.
func (a *API) GetTenantAuditRetention(ctx context.Context, tenant TenantID, options ...CallOption) (*AuditRetention, error) {
	return fetch[AuditRetention](ctx, a, call{
		method: "GET", route: "/v1/admin/tenants/{tenant}/audit-retention", options: options,
		ids: []any{tenant},
	})
}

// SetTenantAuditRetention calls PUT /v1/admin/tenants/{tenant}/audit-retention: set how long a tenant's audit events are kept.
func (a *API) SetTenantAuditRetention(ctx context.Context, tenant TenantID, body AuditRetention, options ...CallOption) (*AuditRetention, error) {
	return fetch[AuditRetention](ctx, a, call{
		method: "PUT", route: "/v1/admin/tenants/{tenant}/audit-retention", options: options,
		ids:  []any{tenant},
		json: body,
	})
}

// GetTenantCeiling calls GET /v1/admin/tenants/{tenant}/ceiling: get a tenant's ceiling.
func (a *API) GetTenantCeiling(ctx context.Context, tenant TenantID, options ...CallOption) (*Ceiling, error) {
	return fetch[Ceiling](ctx, a, call{
		method: "GET", route: "/v1/admin/tenants/{tenant}/ceiling", options: options,
		ids: []any{tenant},
	})
}

// SetTenantCeiling calls PUT /v1/admin/tenants/{tenant}/ceiling: replace a tenant's ceiling.
//
// Its network and command rules reach every sandbox at once. One that falls short of `min_isolation` or
// `filesystem` runs on, but cannot be resumed, forked or rolled back.
func (a *API) SetTenantCeiling(ctx context.Context, tenant TenantID, body Ceiling, options ...CallOption) (*Ceiling, error) {
	return fetch[Ceiling](ctx, a, call{
		method: "PUT", route: "/v1/admin/tenants/{tenant}/ceiling", options: options,
		ids:  []any{tenant},
		json: body,
	})
}

// ListTenantKeys calls GET /v1/admin/tenants/{tenant}/keys: list a tenant's API keys.
//
// Newest first, with revoked and expired ones.
func (a *API) ListTenantKeys(ctx context.Context, tenant TenantID, params ListTenantKeysParams, options ...CallOption) iter.Seq2[Key, error] {
	return pages[Key](ctx, a, call{
		method: "GET", route: "/v1/admin/tenants/{tenant}/keys", options: options,
		ids:   []any{tenant},
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreateTenantKey calls POST /v1/admin/tenants/{tenant}/keys: create a tenant's API key.
//
// The key is never longer-lived than the caller's own.
func (a *API) CreateTenantKey(ctx context.Context, tenant TenantID, body CreateKeyRequest, options ...CallOption) (*Key, error) {
	return fetch[Key](ctx, a, call{
		method: "POST", route: "/v1/admin/tenants/{tenant}/keys", options: options,
		ids:   []any{tenant},
		json:  body,
		keyed: true,
	})
}

// RevokeTenantKey calls DELETE /v1/admin/tenants/{tenant}/keys/{key}: revoke a tenant's API key.
//
// Its tokens and open requests end with it, on every gateway.
func (a *API) RevokeTenantKey(ctx context.Context, tenant TenantID, key KeyID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/admin/tenants/{tenant}/keys/{key}", options: options,
		ids: []any{tenant, key},
	})
}

// RotateTenantKey calls POST /v1/admin/tenants/{tenant}/keys/{key}/rotate: rotate a tenant's API key.
//
// Makes a key with the same name and scopes. The old one expires after the overlap.
func (a *API) RotateTenantKey(ctx context.Context, tenant TenantID, key KeyID, body RotateKeyRequest, options ...CallOption) (*Key, error) {
	return fetch[Key](ctx, a, call{
		method: "POST", route: "/v1/admin/tenants/{tenant}/keys/{key}/rotate", options: options,
		ids:   []any{tenant, key},
		json:  body,
		keyed: true,
	})
}

// ListTenantMembers calls GET /v1/admin/tenants/{tenant}/members: list a tenant's members.
//
// Newest first.
func (a *API) ListTenantMembers(ctx context.Context, tenant TenantID, params ListTenantMembersParams, options ...CallOption) iter.Seq2[Member, error] {
	return pages[Member](ctx, a, call{
		method: "GET", route: "/v1/admin/tenants/{tenant}/members", options: options,
		ids:   []any{tenant},
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// RemoveTenantMember calls DELETE /v1/admin/tenants/{tenant}/members/{user}: remove a member.
//
// Their tokens and invitations end too. A tenant keeps its last owner.
func (a *API) RemoveTenantMember(ctx context.Context, tenant TenantID, user UserID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/admin/tenants/{tenant}/members/{user}", options: options,
		ids: []any{tenant, user},
	})
}

// SetTenantMemberRole calls PUT /v1/admin/tenants/{tenant}/members/{user}: add a user to a tenant, or change their role.
//
// Only a `verified` user can be added. A change of role revokes the member's tokens and invitations. A tenant
// keeps its last owner.
func (a *API) SetTenantMemberRole(ctx context.Context, tenant TenantID, user UserID, body SetRoleRequest, options ...CallOption) (*Member, error) {
	return fetch[Member](ctx, a, call{
		method: "PUT", route: "/v1/admin/tenants/{tenant}/members/{user}", options: options,
		ids:  []any{tenant, user},
		json: body,
	})
}

// GetTenantQuota calls GET /v1/admin/tenants/{tenant}/quota: get a tenant's quota and its use.
func (a *API) GetTenantQuota(ctx context.Context, tenant TenantID, options ...CallOption) (*QuotaStatus, error) {
	return fetch[QuotaStatus](ctx, a, call{
		method: "GET", route: "/v1/admin/tenants/{tenant}/quota", options: options,
		ids: []any{tenant},
	})
}

// SetTenantQuota calls PUT /v1/admin/tenants/{tenant}/quota: replace a tenant's quota.
//
// A limit that is left out is lifted. One below the present use ends nothing.
func (a *API) SetTenantQuota(ctx context.Context, tenant TenantID, body Quota, options ...CallOption) (*QuotaStatus, error) {
	return fetch[QuotaStatus](ctx, a, call{
		method: "PUT", route: "/v1/admin/tenants/{tenant}/quota", options: options,
		ids:  []any{tenant},
		json: body,
	})
}

// ReinstateTenant calls POST /v1/admin/tenants/{tenant}/reinstate: lift a tenant's suspension.
//
// Its sandboxes stay paused until they are resumed.
func (a *API) ReinstateTenant(ctx context.Context, tenant TenantID, options ...CallOption) (*Tenant, error) {
	return fetch[Tenant](ctx, a, call{
		method: "POST", route: "/v1/admin/tenants/{tenant}/reinstate", options: options,
		ids:        []any{tenant},
		repeatable: true,
	})
}

// SuspendTenant calls POST /v1/admin/tenants/{tenant}/suspend: suspend a tenant.
//
// Its credentials get `tenant_suspended`, and its sandboxes are paused.
func (a *API) SuspendTenant(ctx context.Context, tenant TenantID, options ...CallOption) (*Tenant, error) {
	return fetch[Tenant](ctx, a, call{
		method: "POST", route: "/v1/admin/tenants/{tenant}/suspend", options: options,
		ids:        []any{tenant},
		repeatable: true,
	})
}

// ListTenantTemplates calls GET /v1/admin/tenants/{tenant}/templates: list the templates that a tenant sees.
func (a *API) ListTenantTemplates(ctx context.Context, tenant TenantID, params ListTenantTemplatesParams, options ...CallOption) iter.Seq2[Template, error] {
	return pages[Template](ctx, a, call{
		method: "GET", route: "/v1/admin/tenants/{tenant}/templates", options: options,
		ids:   []any{tenant},
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// ShareTemplate calls PUT /v1/admin/tenants/{tenant}/templates/{template}/sharing: share a tenant's template with all tenants, or stop.
//
// All tenants can then use every version of it, including those that its owner builds later.
func (a *API) ShareTemplate(ctx context.Context, tenant TenantID, template TemplateInPath, body ShareTemplateRequest, options ...CallOption) (*Template, error) {
	return fetch[Template](ctx, a, call{
		method: "PUT", route: "/v1/admin/tenants/{tenant}/templates/{template}/sharing", options: options,
		ids:  []any{tenant, template},
		json: body,
	})
}

// ListAnyUsage calls GET /v1/admin/usage: list tenants' usage by day.
//
// Oldest first, and then by tenant.
func (a *API) ListAnyUsage(ctx context.Context, params ListAnyUsageParams, options ...CallOption) iter.Seq2[Usage, error] {
	return pages[Usage](ctx, a, call{
		method: "GET", route: "/v1/admin/usage", options: options,
		query: parameters{"tenant": params.Tenant, "from": params.From, "to": params.To, "group_by": params.GroupBy, "limit": params.Limit, "cursor": params.Cursor},
	})
}

// ExportAnyUsage calls GET /v1/admin/usage/export: export tenants' usage as CSV.
func (a *API) ExportAnyUsage(ctx context.Context, params ExportAnyUsageParams, options ...CallOption) (io.ReadCloser, error) {
	return download(ctx, a, call{
		method: "GET", route: "/v1/admin/usage/export", options: options,
		query: parameters{"tenant": params.Tenant, "from": params.From, "to": params.To, "group_by": params.GroupBy},
	})
}

// ListUsers calls GET /v1/admin/users: list users.
//
// Newest first.
func (a *API) ListUsers(ctx context.Context, params ListUsersParams, options ...CallOption) iter.Seq2[UserAccount, error] {
	return pages[UserAccount](ctx, a, call{
		method: "GET", route: "/v1/admin/users", options: options,
		query: parameters{"limit": params.Limit, "cursor": params.Cursor, "email": params.Email},
	})
}

// CreateUser calls POST /v1/admin/users: create a user.
//
// One with no password signs in with OpenID Connect.
func (a *API) CreateUser(ctx context.Context, body CreateUserRequest, options ...CallOption) (*UserAccount, error) {
	return fetch[UserAccount](ctx, a, call{
		method: "POST", route: "/v1/admin/users", options: options,
		json:  body,
		keyed: true,
	})
}

// DeleteUser calls DELETE /v1/admin/users/{user}: delete a user.
//
// Refused for a tenant's last owner.
func (a *API) DeleteUser(ctx context.Context, user UserID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/admin/users/{user}", options: options,
		ids: []any{user},
	})
}

// GetUser calls GET /v1/admin/users/{user}: get a user.
func (a *API) GetUser(ctx context.Context, user UserID, options ...CallOption) (*UserAccount, error) {
	return fetch[UserAccount](ctx, a, call{
		method: "GET", route: "/v1/admin/users/{user}", options: options,
		ids: []any{user},
	})
}

// UpdateUser calls PATCH /v1/admin/users/{user}: change a user.
//
// A new password, or an unlinking, ends the user's sessions.
func (a *API) UpdateUser(ctx context.Context, user UserID, body UpdateUserRequest, options ...CallOption) (*UserAccount, error) {
	return fetch[UserAccount](ctx, a, call{
		method: "PATCH", route: "/v1/admin/users/{user}", options: options,
		ids:  []any{user},
		json: body,
	})
}

// CreateSignInLink calls POST /v1/admin/users/{user}/sign-in-links: create a link that signs a user in once.
//
// It replaces the user's earlier link, and ends when their password changes.
func (a *API) CreateSignInLink(ctx context.Context, user UserID, body CreateSignInLinkRequest, options ...CallOption) (*SignInLink, error) {
	return fetch[SignInLink](ctx, a, call{
		method: "POST", route: "/v1/admin/users/{user}/sign-in-links", options: options,
		ids:  []any{user},
		json: body,
	})
}

// ListApprovals calls GET /v1/approvals: list approvals.
//
// Newest first.
func (a *API) ListApprovals(ctx context.Context, params ListApprovalsParams, options ...CallOption) iter.Seq2[Approval, error] {
	return pages[Approval](ctx, a, call{
		method: "GET", route: "/v1/approvals", options: options,
		query: parameters{"sandbox": params.Sandbox, "state": params.State, "limit": params.Limit, "cursor": params.Cursor},
	})
}

// FollowApprovals calls GET /v1/approvals/follow: follow approvals.
//
// Sends the pending approvals, then `ready`, and then each approval as it stands whenever its state has changed.
func (a *API) FollowApprovals(ctx context.Context, params FollowApprovalsParams, options ...CallOption) iter.Seq2[ApprovalStreamEvent, error] {
	return events[ApprovalStreamEvent](ctx, a, call{
		method: "GET", route: "/v1/approvals/follow", options: options,
		query: parameters{"sandbox": params.Sandbox},
	})
}

// GetApproval calls GET /v1/approvals/{approval}: read an approval, or wait for its decision.
func (a *API) GetApproval(ctx context.Context, approval ApprovalID, params GetApprovalParams, options ...CallOption) (*Approval, error) {
	return fetch[Approval](ctx, a, call{
		method: "GET", route: "/v1/approvals/{approval}", options: options,
		ids:   []any{approval},
		query: parameters{"wait_seconds": params.WaitSeconds},
	})
}

// DecideApproval calls POST /v1/approvals/{approval}/decision: grant or deny.
//
// A grant is in force when the answer comes. The asker cannot grant, and nor can a credential that comes from the
// asker. The same decision by the same caller can be repeated.
func (a *API) DecideApproval(ctx context.Context, approval ApprovalID, body DecisionRequest, options ...CallOption) (*Approval, error) {
	return fetch[Approval](ctx, a, call{
		method: "POST", route: "/v1/approvals/{approval}/decision", options: options,
		ids:        []any{approval},
		json:       body,
		repeatable: true,
	})
}

// WithdrawApproval calls POST /v1/approvals/{approval}/withdraw: withdraw a grant.
//
// Connections that rested on it have ended when the answer comes. A command that has begun runs on.
func (a *API) WithdrawApproval(ctx context.Context, approval ApprovalID, options ...CallOption) (*Approval, error) {
	return fetch[Approval](ctx, a, call{
		method: "POST", route: "/v1/approvals/{approval}/withdraw", options: options,
		ids: []any{approval},
	})
}

// ListAuditEvents calls GET /v1/audit-events: list the tenant's audit events.
//
// Newest first. An event is listed as soon as its request has been answered.
func (a *API) ListAuditEvents(ctx context.Context, params ListAuditEventsParams, options ...CallOption) iter.Seq2[AuditEvent, error] {
	return pages[AuditEvent](ctx, a, call{
		method: "GET", route: "/v1/audit-events", options: options,
		query: parameters{"sandbox": params.Sandbox, "actor": params.Actor, "action": params.Action, "outcome": params.Outcome, "trace_id": params.TraceID, "since": params.Since, "until": params.Until, "reads": params.Reads, "limit": params.Limit, "cursor": params.Cursor},
	})
}

// ExportAuditEvents calls GET /v1/audit-events/export: export the tenant's audit log.
//
// Streams the chain up to now, oldest first. If it fails midway, the connection is broken.
func (a *API) ExportAuditEvents(ctx context.Context, params ExportAuditEventsParams, options ...CallOption) (io.ReadCloser, error) {
	return download(ctx, a, call{
		method: "GET", route: "/v1/audit-events/export", options: options,
		query: parameters{"sandbox": params.Sandbox, "actor": params.Actor, "action": params.Action, "outcome": params.Outcome, "trace_id": params.TraceID, "since": params.Since, "until": params.Until, "reads": params.Reads, "format": params.Format},
	})
}

// FollowAuditEvents calls GET /v1/audit-events/follow: follow the tenant's audit log.
//
// Sends events as they are sealed, in the order of the chain.
func (a *API) FollowAuditEvents(ctx context.Context, params FollowAuditEventsParams, options ...CallOption) iter.Seq2[AuditStreamEvent, error] {
	return events[AuditStreamEvent](ctx, a, call{
		method: "GET", route: "/v1/audit-events/follow", options: options,
		query: parameters{"sandbox": params.Sandbox, "actor": params.Actor, "action": params.Action, "outcome": params.Outcome, "trace_id": params.TraceID, "since": params.Since, "until": params.Until, "reads": params.Reads, "cursor": params.Cursor},
	})
}

// VerifyAuditEvents calls GET /v1/audit-events/verify: verify the tenant's audit log.
//
// Checks the hash chain, and names the first event that was changed, removed or reordered.
func (a *API) VerifyAuditEvents(ctx context.Context, params VerifyAuditEventsParams, options ...CallOption) (*AuditVerification, error) {
	return fetch[AuditVerification](ctx, a, call{
		method: "GET", route: "/v1/audit-events/verify", options: options,
		query: parameters{"anchor": params.Anchor},
	})
}

// GetAuditRetention calls GET /v1/audit-retention: get how long the tenant's audit events are kept.
func (a *API) GetAuditRetention(ctx context.Context, options ...CallOption) (*AuditRetention, error) {
	return fetch[AuditRetention](ctx, a, call{
		method: "GET", route: "/v1/audit-retention", options: options,
	})
}

// ListBuilds calls GET /v1/builds: list builds.
//
// Newest first. A build is kept for 30 days after its end.
func (a *API) ListBuilds(ctx context.Context, params ListBuildsParams, options ...CallOption) iter.Seq2[Build, error] {
	return pages[Build](ctx, a, call{
		method: "GET", route: "/v1/builds", options: options,
		query: parameters{"template": params.Template, "state": params.State, "limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreateBuild calls POST /v1/builds: build a template's next version.
//
// The version is published once a sandbox has started from it. Until then, and if the build fails, the tags stay
// where they are. A build from a snapshot also needs `snapshots:read` and `sandboxes:write`.
func (a *API) CreateBuild(ctx context.Context, params CreateBuildParams, body CreateBuildRequest, options ...CallOption) (*Build, error) {
	return fetch[Build](ctx, a, call{
		method: "POST", route: "/v1/builds", options: options,
		query: parameters{"wait": params.Wait},
		json:  body,
		keyed: true,
	})
}

// BuildArchive calls POST /v1/builds/archive: build from an archive in one call.
//
// The archive is what `docker save` writes, an OCI layout, or a context with a Dockerfile at its top. For further
// settings, make an upload and then a build.
func (a *API) BuildArchive(ctx context.Context, params BuildArchiveParams, body io.Reader, options ...CallOption) (*Build, error) {
	return fetch[Build](ctx, a, call{
		method: "POST", route: "/v1/builds/archive", options: options,
		query:  parameters{"template": params.Template, "runtime": params.Runtime, "wait": params.Wait},
		upload: body,
		keyed:  true,
	})
}

// GetBuild calls GET /v1/builds/{build}: get a build.
func (a *API) GetBuild(ctx context.Context, build BuildID, options ...CallOption) (*Build, error) {
	return fetch[Build](ctx, a, call{
		method: "GET", route: "/v1/builds/{build}", options: options,
		ids: []any{build},
	})
}

// CancelBuild calls POST /v1/builds/{build}/cancel: cancel a build.
func (a *API) CancelBuild(ctx context.Context, build BuildID, options ...CallOption) (*Build, error) {
	return fetch[Build](ctx, a, call{
		method: "POST", route: "/v1/builds/{build}/cancel", options: options,
		ids: []any{build},
	})
}

// StreamBuildLog calls GET /v1/builds/{build}/logs: stream a build's log.
//
// Replays the kept log from `cursor`, then follows it. A followed stream ends with an `end` or an `error` event.
func (a *API) StreamBuildLog(ctx context.Context, build BuildID, params StreamBuildLogParams, options ...CallOption) iter.Seq2[BuildLogEvent, error] {
	return events[BuildLogEvent](ctx, a, call{
		method: "GET", route: "/v1/builds/{build}/logs", options: options,
		ids:   []any{build},
		query: parameters{"cursor": params.Cursor, "follow": params.Follow},
	})
}

// GetCeiling calls GET /v1/ceiling: get the tenant's ceiling.
func (a *API) GetCeiling(ctx context.Context, options ...CallOption) (*Ceiling, error) {
	return fetch[Ceiling](ctx, a, call{
		method: "GET", route: "/v1/ceiling", options: options,
	})
}

// ListInvitations calls GET /v1/invitations: list open invitations.
//
// Newest first.
func (a *API) ListInvitations(ctx context.Context, params ListInvitationsParams, options ...CallOption) iter.Seq2[Invitation, error] {
	return pages[Invitation](ctx, a, call{
		method: "GET", route: "/v1/invitations", options: options,
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreateInvitation calls POST /v1/invitations: invite someone.
//
// Hand them the `secret`, which works once within 7 days. The caller must hold every scope of the role.
func (a *API) CreateInvitation(ctx context.Context, body CreateInvitationRequest, options ...CallOption) (*Invitation, error) {
	return fetch[Invitation](ctx, a, call{
		method: "POST", route: "/v1/invitations", options: options,
		json:  body,
		keyed: true,
	})
}

// WithdrawInvitation calls DELETE /v1/invitations/{invitation}: withdraw an invitation.
func (a *API) WithdrawInvitation(ctx context.Context, invitation InvitationID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/invitations/{invitation}", options: options,
		ids: []any{invitation},
	})
}

// ListKeys calls GET /v1/keys: list the tenant's API keys.
//
// Newest first, with revoked and expired ones.
func (a *API) ListKeys(ctx context.Context, params ListKeysParams, options ...CallOption) iter.Seq2[Key, error] {
	return pages[Key](ctx, a, call{
		method: "GET", route: "/v1/keys", options: options,
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreateKey calls POST /v1/keys: create an API key.
//
// The key is never wider or longer-lived than the caller's own.
func (a *API) CreateKey(ctx context.Context, body CreateKeyRequest, options ...CallOption) (*Key, error) {
	return fetch[Key](ctx, a, call{
		method: "POST", route: "/v1/keys", options: options,
		json:  body,
		keyed: true,
	})
}

// RevokeKey calls DELETE /v1/keys/{key}: revoke an API key.
//
// Its tokens and open requests end with it, on every gateway.
func (a *API) RevokeKey(ctx context.Context, key KeyID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/keys/{key}", options: options,
		ids: []any{key},
	})
}

// RotateKey calls POST /v1/keys/{key}/rotate: rotate an API key.
//
// Makes a key with the same name and scopes. The old one expires after the overlap.
func (a *API) RotateKey(ctx context.Context, key KeyID, body RotateKeyRequest, options ...CallOption) (*Key, error) {
	return fetch[Key](ctx, a, call{
		method: "POST", route: "/v1/keys/{key}/rotate", options: options,
		ids:   []any{key},
		json:  body,
		keyed: true,
	})
}

// GetMe calls GET /v1/me: describe the caller.
func (a *API) GetMe(ctx context.Context, options ...CallOption) (*Me, error) {
	return fetch[Me](ctx, a, call{
		method: "GET", route: "/v1/me", options: options,
	})
}

// AcceptInvitation calls POST /v1/me/memberships: accept an invitation.
//
// It must be for your address.
func (a *API) AcceptInvitation(ctx context.Context, body AcceptInvitationRequest, options ...CallOption) (*Me, error) {
	return fetch[Me](ctx, a, call{
		method: "POST", route: "/v1/me/memberships", options: options,
		json: body,
	})
}

// ChangePassword calls PUT /v1/me/password: change your password.
//
// Ends your other sessions.
func (a *API) ChangePassword(ctx context.Context, body ChangePasswordRequest, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "PUT", route: "/v1/me/password", options: options,
		json: body,
	})
}

// ListMembers calls GET /v1/members: list the tenant's members.
//
// Newest first.
func (a *API) ListMembers(ctx context.Context, params ListMembersParams, options ...CallOption) iter.Seq2[Member, error] {
	return pages[Member](ctx, a, call{
		method: "GET", route: "/v1/members", options: options,
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// RemoveMember calls DELETE /v1/members/{user}: remove a member.
//
// Their tokens and invitations end too. A tenant keeps its last owner.
func (a *API) RemoveMember(ctx context.Context, user UserID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/members/{user}", options: options,
		ids: []any{user},
	})
}

// SetMemberRole calls PUT /v1/members/{user}: change a member's role.
//
// The caller must hold every scope of the old role and the new. A change of role revokes the member's tokens and
// invitations. A tenant keeps its last owner.
func (a *API) SetMemberRole(ctx context.Context, user UserID, body SetRoleRequest, options ...CallOption) (*Member, error) {
	return fetch[Member](ctx, a, call{
		method: "PUT", route: "/v1/members/{user}", options: options,
		ids:  []any{user},
		json: body,
	})
}

// ListOwnPools calls GET /v1/pools: list the warm pools that serve the tenant.
//
// Its own and the shared ones, newest first.
func (a *API) ListOwnPools(ctx context.Context, params ListOwnPoolsParams, options ...CallOption) iter.Seq2[OwnPool, error] {
	return pages[OwnPool](ctx, a, call{
		method: "GET", route: "/v1/pools", options: options,
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// ListProfiles calls GET /v1/profiles: list profiles.
//
// The tenant's own and the shared ones, newest first.
func (a *API) ListProfiles(ctx context.Context, params ListProfilesParams, options ...CallOption) iter.Seq2[Profile, error] {
	return pages[Profile](ctx, a, call{
		method: "GET", route: "/v1/profiles", options: options,
		query: parameters{"name": params.Name, "limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreateProfile calls POST /v1/profiles: create a profile.
//
// It hides a shared profile of the same name. Giving a secret needs `secrets:use`.
func (a *API) CreateProfile(ctx context.Context, body CreateProfileRequest, options ...CallOption) (*Profile, error) {
	return fetch[Profile](ctx, a, call{
		method: "POST", route: "/v1/profiles", options: options,
		json:  body,
		keyed: true,
	})
}

// DeleteProfile calls DELETE /v1/profiles/{profile}: delete a profile.
//
// Refused while a sandbox or another profile uses it.
func (a *API) DeleteProfile(ctx context.Context, profile ProfileID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/profiles/{profile}", options: options,
		ids: []any{profile},
	})
}

// GetProfile calls GET /v1/profiles/{profile}: get a profile.
func (a *API) GetProfile(ctx context.Context, profile ProfileID, options ...CallOption) (*Profile, error) {
	return fetch[Profile](ctx, a, call{
		method: "GET", route: "/v1/profiles/{profile}", options: options,
		ids: []any{profile},
	})
}

// UpdateProfile calls PATCH /v1/profiles/{profile}: change a profile.
//
// The change reaches the sandboxes that use it, but for `filesystem`, which is fixed when one boots.
func (a *API) UpdateProfile(ctx context.Context, profile ProfileID, body UpdateProfileRequest, options ...CallOption) (*Profile, error) {
	return fetch[Profile](ctx, a, call{
		method: "PATCH", route: "/v1/profiles/{profile}", options: options,
		ids:  []any{profile},
		json: body,
	})
}

// GetQuota calls GET /v1/quota: get the tenant's quota and its use.
func (a *API) GetQuota(ctx context.Context, options ...CallOption) (*QuotaStatus, error) {
	return fetch[QuotaStatus](ctx, a, call{
		method: "GET", route: "/v1/quota", options: options,
	})
}

// ListSandboxes calls GET /v1/sandboxes: list sandboxes.
//
// Newest first, without deleted ones.
func (a *API) ListSandboxes(ctx context.Context, params ListSandboxesParams, options ...CallOption) iter.Seq2[SandboxInfo, error] {
	return pages[SandboxInfo](ctx, a, call{
		method: "GET", route: "/v1/sandboxes", options: options,
		query: parameters{"state": params.State, "label": params.Label, "limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreateSandbox calls POST /v1/sandboxes: create a sandbox.
//
// Answers once the sandbox is ready for a command. The first use of a template on a host can take minutes.
// Its policy starts from the profile `default`, or from the snapshot's. More than that needs `sandboxes:widen`, and
// any secret `secrets:use`.
func (a *API) CreateSandbox(ctx context.Context, body CreateSandboxRequest, options ...CallOption) (*SandboxInfo, error) {
	return fetch[SandboxInfo](ctx, a, call{
		method: "POST", route: "/v1/sandboxes", options: options,
		json:  body,
		keyed: true,
	})
}

// FollowSandboxes calls GET /v1/sandboxes/follow: follow sandboxes.
//
// Sends those that are not deleted, newest first, then `ready`, and then what has changed, about twice a second.
// After a broken connection, start afresh.
func (a *API) FollowSandboxes(ctx context.Context, params FollowSandboxesParams, options ...CallOption) iter.Seq2[SandboxStreamEvent, error] {
	return events[SandboxStreamEvent](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/follow", options: options,
		query: parameters{"sandbox": params.Sandbox, "state": params.State, "label": params.Label},
	})
}

// DeleteSandbox calls DELETE /v1/sandboxes/{sandbox}: delete a sandbox.
//
// Succeeds in every state. The sandbox's snapshots and forks live on.
func (a *API) DeleteSandbox(ctx context.Context, sandbox SandboxID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/sandboxes/{sandbox}", options: options,
		ids: []any{sandbox},
	})
}

// GetSandbox calls GET /v1/sandboxes/{sandbox}: get a sandbox.
//
// A sandbox that has ended can still be read, and `reason` says why it ended.
func (a *API) GetSandbox(ctx context.Context, sandbox SandboxID, options ...CallOption) (*SandboxInfo, error) {
	return fetch[SandboxInfo](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}", options: options,
		ids: []any{sandbox},
	})
}

// UpdateSandbox calls PATCH /v1/sandboxes/{sandbox}: change a sandbox's lifetime, labels or policy.
//
// A new policy is in force when this answers. Widening one needs `sandboxes:widen`, and adding a secret
// `secrets:use`. `filesystem` cannot change.
func (a *API) UpdateSandbox(ctx context.Context, sandbox SandboxID, body UpdateSandboxRequest, options ...CallOption) (*SandboxInfo, error) {
	return fetch[SandboxInfo](ctx, a, call{
		method: "PATCH", route: "/v1/sandboxes/{sandbox}", options: options,
		ids:  []any{sandbox},
		json: body,
	})
}

// AskForApproval calls POST /v1/sandboxes/{sandbox}/approvals: ask for a host, a secret or a command.
//
// If the sandbox has a pending or granted approval for the same thing, the answer is that one. What a deny rule or
// the tenant's ceiling forbids gets `policy_denied`.
func (a *API) AskForApproval(ctx context.Context, sandbox SandboxID, body AskRequest, options ...CallOption) (*Approval, error) {
	return fetch[Approval](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/approvals", options: options,
		ids:   []any{sandbox},
		json:  body,
		keyed: true,
	})
}

// RunCode calls POST /v1/sandboxes/{sandbox}/code: run a cell of code and wait for its end.
//
// The sandbox's template must be `code`, or built from it. A cell that fails or times out still answers 200. If the
// caller goes away, the cell runs on until its timeout, and a request with the same `Idempotency-Key` gets its result.
func (a *API) RunCode(ctx context.Context, sandbox SandboxID, body CodeRequest, options ...CallOption) (*CodeExecution, error) {
	return fetch[CodeExecution](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/code", options: options,
		ids:   []any{sandbox},
		json:  body,
		keyed: true,
	})
}

// ListCodeContexts calls GET /v1/sandboxes/{sandbox}/code/contexts: list contexts.
//
// Oldest first, with the default contexts that have been started.
func (a *API) ListCodeContexts(ctx context.Context, sandbox SandboxID, params ListCodeContextsParams, options ...CallOption) iter.Seq2[CodeContext, error] {
	return pages[CodeContext](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/code/contexts", options: options,
		ids:   []any{sandbox},
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreateCodeContext calls POST /v1/sandboxes/{sandbox}/code/contexts: create a context.
//
// A context is a kernel with variables of its own. The answer comes once that is ready.
func (a *API) CreateCodeContext(ctx context.Context, sandbox SandboxID, body CreateCodeContextRequest, options ...CallOption) (*CodeContext, error) {
	return fetch[CodeContext](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/code/contexts", options: options,
		ids:   []any{sandbox},
		json:  body,
		keyed: true,
	})
}

// DeleteCodeContext calls DELETE /v1/sandboxes/{sandbox}/code/contexts/{context}: delete a context.
//
// Its cells end, and so do its kernel and all that this started. A default context is made anew at its next use.
func (a *API) DeleteCodeContext(ctx context.Context, sandbox SandboxID, contextID ContextID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/sandboxes/{sandbox}/code/contexts/{context}", options: options,
		ids: []any{sandbox, contextID},
	})
}

// InterruptCodeContext calls POST /v1/sandboxes/{sandbox}/code/contexts/{context}/interrupt: interrupt a context's cell.
//
// The context keeps its variables, unless the cell is still running 5 seconds later: then its kernel is killed.
func (a *API) InterruptCodeContext(ctx context.Context, sandbox SandboxID, contextID ContextID, body InterruptCodeRequest, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/code/contexts/{context}/interrupt", options: options,
		ids:  []any{sandbox, contextID},
		json: body,
	})
}

// RestartCodeContext calls POST /v1/sandboxes/{sandbox}/code/contexts/{context}/restart: restart a context.
//
// Its running cell ends, and so do its kernel and all that this started. The answer comes once a new one is ready.
func (a *API) RestartCodeContext(ctx context.Context, sandbox SandboxID, contextID ContextID, options ...CallOption) (*CodeContext, error) {
	return fetch[CodeContext](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/code/contexts/{context}/restart", options: options,
		ids: []any{sandbox, contextID},
	})
}

// StreamCode calls POST /v1/sandboxes/{sandbox}/code/stream: run a cell of code and stream what it gives.
//
// The stream ends with an `end` or an `error` event. After an error or a broken connection, repeat the request with
// the same `Idempotency-Key` and the last cursor received. With a cursor, a request never starts a cell.
func (a *API) StreamCode(ctx context.Context, sandbox SandboxID, params StreamCodeParams, body CodeRequest, options ...CallOption) iter.Seq2[CodeEvent, error] {
	return events[CodeEvent](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/code/stream", options: options,
		ids:   []any{sandbox},
		query: parameters{"cursor": params.Cursor},
		json:  body,
		keyed: true,
	})
}

// ListConnections calls GET /v1/sandboxes/{sandbox}/connections: sum up a sandbox's allowed and blocked connections.
//
// Its latest 10,000 `network.*` audit events by decision, host and port, most recent first.
func (a *API) ListConnections(ctx context.Context, sandbox SandboxID, params ListConnectionsParams, options ...CallOption) (*ConnectionList, error) {
	return fetch[ConnectionList](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/connections", options: options,
		ids:   []any{sandbox},
		query: parameters{"limit": params.Limit},
	})
}

// Exec calls POST /v1/sandboxes/{sandbox}/exec: run a command and wait for its end.
//
// A command that fails or times out still answers 200. If the caller goes away, the command runs on until its
// timeout, and a request with the same `Idempotency-Key` gets its result.
func (a *API) Exec(ctx context.Context, sandbox SandboxID, body ExecRequest, options ...CallOption) (*ExecResult, error) {
	return fetch[ExecResult](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/exec", options: options,
		ids:   []any{sandbox},
		json:  body,
		keyed: true,
	})
}

// RemoveFile calls DELETE /v1/sandboxes/{sandbox}/files: remove a file or directory.
func (a *API) RemoveFile(ctx context.Context, sandbox SandboxID, params RemoveFileParams, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/sandboxes/{sandbox}/files", options: options,
		ids:   []any{sandbox},
		query: parameters{"path": params.Path, "user": params.User, "recursive": params.Recursive},
	})
}

// DownloadFile calls GET /v1/sandboxes/{sandbox}/files: download a file.
//
// If the transfer fails midway the connection is broken, so a short file never passes for a whole one.
func (a *API) DownloadFile(ctx context.Context, sandbox SandboxID, params DownloadFileParams, options ...CallOption) (io.ReadCloser, error) {
	return download(ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/files", options: options,
		ids:    []any{sandbox},
		query:  parameters{"path": params.Path, "user": params.User},
		header: parameters{"Range": params.Range},
	})
}

// UploadFile calls PUT /v1/sandboxes/{sandbox}/files: upload a file.
//
// Replaces the file atomically, and makes missing parents. Only the sandbox's disk bounds the size.
func (a *API) UploadFile(ctx context.Context, sandbox SandboxID, params UploadFileParams, body io.Reader, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "PUT", route: "/v1/sandboxes/{sandbox}/files", options: options,
		ids:    []any{sandbox},
		query:  parameters{"path": params.Path, "user": params.User, "mode": params.Mode},
		upload: body,
	})
}

// DownloadArchive calls GET /v1/sandboxes/{sandbox}/files/archive: download a directory's contents as a tar.
//
// If the transfer fails midway the connection is broken.
func (a *API) DownloadArchive(ctx context.Context, sandbox SandboxID, params DownloadArchiveParams, options ...CallOption) (io.ReadCloser, error) {
	return download(ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/files/archive", options: options,
		ids:   []any{sandbox},
		query: parameters{"path": params.Path, "user": params.User},
	})
}

// UploadArchive calls PUT /v1/sandboxes/{sandbox}/files/archive: unpack a tar into a directory.
func (a *API) UploadArchive(ctx context.Context, sandbox SandboxID, params UploadArchiveParams, body io.Reader, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "PUT", route: "/v1/sandboxes/{sandbox}/files/archive", options: options,
		ids:    []any{sandbox},
		query:  parameters{"path": params.Path, "user": params.User},
		upload: body,
	})
}

// ListFiles calls GET /v1/sandboxes/{sandbox}/files/list: list a directory.
//
// In name order.
func (a *API) ListFiles(ctx context.Context, sandbox SandboxID, params ListFilesParams, options ...CallOption) iter.Seq2[FileInfo, error] {
	return pages[FileInfo](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/files/list", options: options,
		ids:   []any{sandbox},
		query: parameters{"path": params.Path, "user": params.User, "limit": params.Limit, "cursor": params.Cursor},
	})
}

// MakeDirectory calls POST /v1/sandboxes/{sandbox}/files/mkdir: make a directory.
//
// Makes missing parents, and succeeds if the directory exists.
func (a *API) MakeDirectory(ctx context.Context, sandbox SandboxID, body MakeDirectoryRequest, options ...CallOption) (*FileInfo, error) {
	return fetch[FileInfo](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/files/mkdir", options: options,
		ids:   []any{sandbox},
		json:  body,
		keyed: true,
	})
}

// MoveFile calls POST /v1/sandboxes/{sandbox}/files/move: move a file or directory.
//
// Makes the destination's missing parents.
func (a *API) MoveFile(ctx context.Context, sandbox SandboxID, body MoveRequest, options ...CallOption) (*FileInfo, error) {
	return fetch[FileInfo](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/files/move", options: options,
		ids:   []any{sandbox},
		json:  body,
		keyed: true,
	})
}

// StatFile calls GET /v1/sandboxes/{sandbox}/files/stat: describe a file.
//
// A symbolic link is described, not followed.
func (a *API) StatFile(ctx context.Context, sandbox SandboxID, params StatFileParams, options ...CallOption) (*FileInfo, error) {
	return fetch[FileInfo](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/files/stat", options: options,
		ids:   []any{sandbox},
		query: parameters{"path": params.Path, "user": params.User},
	})
}

// WatchFiles calls GET /v1/sandboxes/{sandbox}/files/watch: stream changes to a directory.
//
// No change after the `ready` event is missed without an `overflow` event. Changes are not kept, so a watch has no
// cursor: after `overflow` or `error`, list the directory again.
func (a *API) WatchFiles(ctx context.Context, sandbox SandboxID, params WatchFilesParams, options ...CallOption) iter.Seq2[WatchEvent, error] {
	return events[WatchEvent](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/files/watch", options: options,
		ids:   []any{sandbox},
		query: parameters{"path": params.Path, "user": params.User, "recursive": params.Recursive},
	})
}

// ForkSandbox calls POST /v1/sandboxes/{sandbox}/forks: fork a sandbox.
//
// Makes every child or none. Processes go on in each child from where the parent was.
// Without `memory_snapshot`, as on `kata`, each child boots from a copy of the disk and processes start afresh.
func (a *API) ForkSandbox(ctx context.Context, sandbox SandboxID, body ForkRequest, options ...CallOption) (*Forks, error) {
	return fetch[Forks](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/forks", options: options,
		ids:   []any{sandbox},
		json:  body,
		keyed: true,
	})
}

// GetLineage calls GET /v1/sandboxes/{sandbox}/lineage: get a sandbox's family of forks and snapshots.
//
// All that descends from its first ancestor, oldest first. What is deleted is there only if it is the sandbox
// itself, or leads to something that is not.
func (a *API) GetLineage(ctx context.Context, sandbox SandboxID, options ...CallOption) (*Lineage, error) {
	return fetch[Lineage](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/lineage", options: options,
		ids: []any{sandbox},
	})
}

// GetMetrics calls GET /v1/sandboxes/{sandbox}/metrics: get a sandbox's recent figures.
//
// A sample for every 5 seconds that it ran in the last hour, oldest first. This neither resumes the sandbox nor
// counts as its use. An ended sandbox has none.
func (a *API) GetMetrics(ctx context.Context, sandbox SandboxID, params GetMetricsParams, options ...CallOption) (*Metrics, error) {
	return fetch[Metrics](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/metrics", options: options,
		ids:   []any{sandbox},
		query: parameters{"since": params.Since, "until": params.Until},
	})
}

// PauseSandbox calls POST /v1/sandboxes/{sandbox}/pause: pause a sandbox.
//
// Saves the sandbox durably and frees its CPU and memory. Succeeds if it is paused already.
func (a *API) PauseSandbox(ctx context.Context, sandbox SandboxID, body PauseRequest, options ...CallOption) (*SandboxInfo, error) {
	return fetch[SandboxInfo](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/pause", options: options,
		ids:        []any{sandbox},
		json:       body,
		repeatable: true,
	})
}

// GetSandboxPolicy calls GET /v1/sandboxes/{sandbox}/policy: get a sandbox's effective policy.
func (a *API) GetSandboxPolicy(ctx context.Context, sandbox SandboxID, options ...CallOption) (*EffectivePolicy, error) {
	return fetch[EffectivePolicy](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/policy", options: options,
		ids: []any{sandbox},
	})
}

// ListPorts calls GET /v1/sandboxes/{sandbox}/ports: list a sandbox's shared ports.
//
// Lowest first. There are at most 64, so there is one page.
func (a *API) ListPorts(ctx context.Context, sandbox SandboxID, options ...CallOption) iter.Seq2[Port, error] {
	return pages[Port](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/ports", options: options,
		ids: []any{sandbox},
	})
}

// GetPort calls GET /v1/sandboxes/{sandbox}/ports/{port}: get a port's URL.
//
// Every port has one, whether or not a program listens on it. A request to it needs a link, or a key or token
// with the scope `ports:connect`, unless the port is public. A client with no wildcard DNS sends the request to
// the API's own address, with the headers `Glovebox-Sandbox` and `Glovebox-Port`.
func (a *API) GetPort(ctx context.Context, sandbox SandboxID, port PortNumber, options ...CallOption) (*Port, error) {
	return fetch[Port](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/ports/{port}", options: options,
		ids: []any{sandbox, port},
	})
}

// ListPortLinks calls GET /v1/sandboxes/{sandbox}/ports/{port}/links: list a port's working links.
//
// Newest first.
func (a *API) ListPortLinks(ctx context.Context, sandbox SandboxID, port PortNumber, params ListPortLinksParams, options ...CallOption) iter.Seq2[PortLink, error] {
	return pages[PortLink](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/ports/{port}/links", options: options,
		ids:   []any{sandbox, port},
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreatePortLink calls POST /v1/sandboxes/{sandbox}/ports/{port}/links: make an expiring link to a port.
//
// The link works in a browser, for this port alone. It ends with the credential that made it at the latest.
func (a *API) CreatePortLink(ctx context.Context, sandbox SandboxID, port PortNumber, body CreatePortLinkRequest, options ...CallOption) (*PortLink, error) {
	return fetch[PortLink](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/ports/{port}/links", options: options,
		ids:   []any{sandbox, port},
		json:  body,
		keyed: true,
	})
}

// RevokePortLink calls DELETE /v1/sandboxes/{sandbox}/ports/{port}/links/{link}: revoke a link.
//
// Its open requests end.
func (a *API) RevokePortLink(ctx context.Context, sandbox SandboxID, port PortNumber, link ID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/sandboxes/{sandbox}/ports/{port}/links/{link}", options: options,
		ids: []any{sandbox, port, link},
	})
}

// UnsharePort calls DELETE /v1/sandboxes/{sandbox}/ports/{port}/share: make a port private again.
//
// The open requests of those who came with no credential end.
func (a *API) UnsharePort(ctx context.Context, sandbox SandboxID, port int, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/sandboxes/{sandbox}/ports/{port}/share", options: options,
		ids: []any{sandbox, port},
	})
}

// SharePort calls PUT /v1/sandboxes/{sandbox}/ports/{port}/share: make a port public.
//
// Anyone who knows its URL can then reach it. The tenant's ceiling may forbid that. Forks do not inherit it.
func (a *API) SharePort(ctx context.Context, sandbox SandboxID, port int, options ...CallOption) (*Port, error) {
	return fetch[Port](ctx, a, call{
		method: "PUT", route: "/v1/sandboxes/{sandbox}/ports/{port}/share", options: options,
		ids: []any{sandbox, port},
	})
}

// OpenTunnel calls GET /v1/sandboxes/{sandbox}/ports/{port}/tunnel: open a TCP connection to a port, over WebSocket.
//
// Binary frames carry the connection's bytes in both directions, at most 1 MiB each. An empty binary frame ends
// its sender's direction, as a half-close does. The server closes with the status 1000 once both directions have
// ended. Any other end means that the connection was cut, and the reason of the close is then a problem's code.
func (a *API) OpenTunnel(ctx context.Context, sandbox SandboxID, port PortNumber, options ...CallOption) (*websocket.Conn, error) {
	return upgrade(ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/ports/{port}/tunnel", options: options,
		ids: []any{sandbox, port},
	})
}

// ListProcesses calls GET /v1/sandboxes/{sandbox}/processes: list background processes and terminals.
//
// Oldest first, with those that ended recently.
func (a *API) ListProcesses(ctx context.Context, sandbox SandboxID, params ListProcessesParams, options ...CallOption) iter.Seq2[ProcessInfo, error] {
	return pages[ProcessInfo](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/processes", options: options,
		ids:   []any{sandbox},
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// StartProcess calls POST /v1/sandboxes/{sandbox}/processes: start a background process.
func (a *API) StartProcess(ctx context.Context, sandbox SandboxID, body StartProcessRequest, options ...CallOption) (*ProcessInfo, error) {
	return fetch[ProcessInfo](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/processes", options: options,
		ids:   []any{sandbox},
		json:  body,
		keyed: true,
	})
}

// GetProcess calls GET /v1/sandboxes/{sandbox}/processes/{process}: get a process or terminal.
func (a *API) GetProcess(ctx context.Context, sandbox SandboxID, process ProcessID, options ...CallOption) (*ProcessInfo, error) {
	return fetch[ProcessInfo](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/processes/{process}", options: options,
		ids: []any{sandbox, process},
	})
}

// StreamOutput calls GET /v1/sandboxes/{sandbox}/processes/{process}/output: stream a process's output.
//
// Replays the kept output from `cursor`, then follows it. A followed stream ends with an `exit` or an `error`
// event. After an error or a broken connection, ask again with the last cursor received.
func (a *API) StreamOutput(ctx context.Context, sandbox SandboxID, process ProcessID, params StreamOutputParams, options ...CallOption) iter.Seq2[OutputEvent, error] {
	return events[OutputEvent](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/processes/{process}/output", options: options,
		ids:   []any{sandbox, process},
		query: parameters{"cursor": params.Cursor, "follow": params.Follow, "encoding": params.Encoding},
	})
}

// AcknowledgeOutput calls PUT /v1/sandboxes/{sandbox}/processes/{process}/output/acknowledged: say how much of a process's output has arrived.
//
// The answer to an `acknowledge` event, which lets a process with `wait_for_reader` go on. It never resumes a
// sandbox. An earlier cursor, or one from before a rollback, changes nothing.
func (a *API) AcknowledgeOutput(ctx context.Context, sandbox SandboxID, process ProcessID, body AcknowledgeRequest, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "PUT", route: "/v1/sandboxes/{sandbox}/processes/{process}/output/acknowledged", options: options,
		ids:  []any{sandbox, process},
		json: body,
	})
}

// SignalProcess calls POST /v1/sandboxes/{sandbox}/processes/{process}/signal: signal a process.
//
// The signal goes to the process group. `SIGKILL` reaches every descendant.
func (a *API) SignalProcess(ctx context.Context, sandbox SandboxID, process ProcessID, body SignalRequest, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/processes/{process}/signal", options: options,
		ids:  []any{sandbox, process},
		json: body,
	})
}

// WriteStdin calls POST /v1/sandboxes/{sandbox}/processes/{process}/stdin: write to a process's standard input.
//
// The process must be a terminal, or have been started with `open_stdin`.
func (a *API) WriteStdin(ctx context.Context, sandbox SandboxID, process ProcessID, body StdinRequest, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/processes/{process}/stdin", options: options,
		ids:  []any{sandbox, process},
		json: body,
	})
}

// WaitForProcess calls POST /v1/sandboxes/{sandbox}/processes/{process}/wait: wait for a process to end.
func (a *API) WaitForProcess(ctx context.Context, sandbox SandboxID, process ProcessID, body WaitRequest, options ...CallOption) (*ProcessInfo, error) {
	return fetch[ProcessInfo](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/processes/{process}/wait", options: options,
		ids:        []any{sandbox, process},
		json:       body,
		repeatable: true,
	})
}

// ResumeSandbox calls POST /v1/sandboxes/{sandbox}/resume: resume a sandbox.
//
// Brings back its processes, terminals and unread output. Succeeds if it runs already.
// Without `memory_snapshot`, as on `kata`, it boots from its disk and processes start afresh.
func (a *API) ResumeSandbox(ctx context.Context, sandbox SandboxID, body ResumeRequest, options ...CallOption) (*SandboxInfo, error) {
	return fetch[SandboxInfo](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/resume", options: options,
		ids:        []any{sandbox},
		json:       body,
		repeatable: true,
	})
}

// RollbackSandbox calls POST /v1/sandboxes/{sandbox}/rollback: roll a sandbox back to a snapshot.
//
// The sandbox keeps its id, and loses all that it did since.
// From a snapshot of kind `disk`, processes start afresh.
func (a *API) RollbackSandbox(ctx context.Context, sandbox SandboxID, body RollbackRequest, options ...CallOption) (*SandboxInfo, error) {
	return fetch[SandboxInfo](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/rollback", options: options,
		ids:   []any{sandbox},
		json:  body,
		keyed: true,
	})
}

// CreateSnapshot calls POST /v1/sandboxes/{sandbox}/snapshots: snapshot a sandbox.
//
// Answers once the snapshot is durable. The sandbox goes on running.
func (a *API) CreateSnapshot(ctx context.Context, sandbox SandboxID, body CreateSnapshotRequest, options ...CallOption) (*Snapshot, error) {
	return fetch[Snapshot](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/snapshots", options: options,
		ids:   []any{sandbox},
		json:  body,
		keyed: true,
	})
}

// HandBack calls DELETE /v1/sandboxes/{sandbox}/takeover: hand control back.
//
// Only the holder's session can, or an owner's. Succeeds if nobody has control.
func (a *API) HandBack(ctx context.Context, sandbox SandboxID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/sandboxes/{sandbox}/takeover", options: options,
		ids: []any{sandbox},
	})
}

// GetTakeover calls GET /v1/sandboxes/{sandbox}/takeover: see who has control, or wait until it is handed back.
func (a *API) GetTakeover(ctx context.Context, sandbox SandboxID, params GetTakeoverParams, options ...CallOption) (*TakeoverStatus, error) {
	return fetch[TakeoverStatus](ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/takeover", options: options,
		ids:   []any{sandbox},
		query: parameters{"wait_seconds": params.WaitSeconds},
	})
}

// TakeOver calls PUT /v1/sandboxes/{sandbox}/takeover: take control, or keep it for longer.
//
// Only a user's session can. Until the lease runs out, whatever anyone else asks that would change the sandbox
// gets `taken_over`. A sandbox that would time out sooner has its lifetime extended.
func (a *API) TakeOver(ctx context.Context, sandbox SandboxID, body TakeoverRequest, options ...CallOption) (*TakeoverStatus, error) {
	return fetch[TakeoverStatus](ctx, a, call{
		method: "PUT", route: "/v1/sandboxes/{sandbox}/takeover", options: options,
		ids:  []any{sandbox},
		json: body,
	})
}

// CreateTerminal calls POST /v1/sandboxes/{sandbox}/terminals: start a terminal.
//
// A terminal is a process, so the process routes apply to it. It lives on while no client is attached.
func (a *API) CreateTerminal(ctx context.Context, sandbox SandboxID, body CreateTerminalRequest, options ...CallOption) (*ProcessInfo, error) {
	return fetch[ProcessInfo](ctx, a, call{
		method: "POST", route: "/v1/sandboxes/{sandbox}/terminals", options: options,
		ids:   []any{sandbox},
		json:  body,
		keyed: true,
	})
}

// AttachTerminal calls GET /v1/sandboxes/{sandbox}/terminals/{process}: attach to a terminal over WebSocket.
//
// Binary frames carry the terminal's bytes in both directions, at most 1 MiB each. Text frames carry JSON: the
// client sends `TerminalResize`, and the server sends `OutputEvent`s of the types `cursor` (after each binary
// frame), `lost`, `rewound`, `exit` and `error`. The server closes after `exit` or `error`.
func (a *API) AttachTerminal(ctx context.Context, sandbox SandboxID, process ProcessID, params AttachTerminalParams, options ...CallOption) (*websocket.Conn, error) {
	return upgrade(ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/terminals/{process}", options: options,
		ids:   []any{sandbox, process},
		query: parameters{"cursor": params.Cursor},
	})
}

// WatchTerminal calls GET /v1/sandboxes/{sandbox}/terminals/{process}/watch: watch a terminal over WebSocket.
//
// As `attachTerminal`, but it changes nothing and resumes no sandbox. The server also sends a `TerminalResize`
// first, and when the size has changed. Any frame from the client ends it with an `error`.
func (a *API) WatchTerminal(ctx context.Context, sandbox SandboxID, process ProcessID, params WatchTerminalParams, options ...CallOption) (*websocket.Conn, error) {
	return upgrade(ctx, a, call{
		method: "GET", route: "/v1/sandboxes/{sandbox}/terminals/{process}/watch", options: options,
		ids:   []any{sandbox, process},
		query: parameters{"cursor": params.Cursor},
	})
}

// ListSecrets calls GET /v1/secrets: list secrets.
//
// Newest first.
func (a *API) ListSecrets(ctx context.Context, params ListSecretsParams, options ...CallOption) iter.Seq2[Secret, error] {
	return pages[Secret](ctx, a, call{
		method: "GET", route: "/v1/secrets", options: options,
		query: parameters{"name": params.Name, "limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreateSecret calls POST /v1/secrets: create a secret.
//
// Its value can never be read back.
func (a *API) CreateSecret(ctx context.Context, body CreateSecretRequest, options ...CallOption) (*Secret, error) {
	return fetch[Secret](ctx, a, call{
		method: "POST", route: "/v1/secrets", options: options,
		json:  body,
		keyed: true,
	})
}

// DeleteSecret calls DELETE /v1/secrets/{secret}: delete a secret.
//
// The sandboxes that name it go on without it.
func (a *API) DeleteSecret(ctx context.Context, secret SecretID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/secrets/{secret}", options: options,
		ids: []any{secret},
	})
}

// GetSecret calls GET /v1/secrets/{secret}: get a secret.
func (a *API) GetSecret(ctx context.Context, secret SecretID, options ...CallOption) (*Secret, error) {
	return fetch[Secret](ctx, a, call{
		method: "GET", route: "/v1/secrets/{secret}", options: options,
		ids: []any{secret},
	})
}

// UpdateSecret calls PATCH /v1/secrets/{secret}: change a secret's value, hosts or description.
//
// Running sandboxes have the change when this answers. A host can be added only along with `value`.
func (a *API) UpdateSecret(ctx context.Context, secret SecretID, body UpdateSecretRequest, options ...CallOption) (*Secret, error) {
	return fetch[Secret](ctx, a, call{
		method: "PATCH", route: "/v1/secrets/{secret}", options: options,
		ids:  []any{secret},
		json: body,
	})
}

// SignOut calls DELETE /v1/session: sign out.
//
// Ends the session and its tokens.
func (a *API) SignOut(ctx context.Context, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/session", options: options,
	})
}

// ChooseTenant calls PUT /v1/session/tenant: choose the tenant that the session acts in.
//
// This changes the `csrf_token`, and ends the open requests in the tenant before.
func (a *API) ChooseTenant(ctx context.Context, body ChooseTenantRequest, options ...CallOption) (*Me, error) {
	return fetch[Me](ctx, a, call{
		method: "PUT", route: "/v1/session/tenant", options: options,
		json: body,
	})
}

// GetSignInMethods calls GET /v1/sign-in: list the ways to sign in.
func (a *API) GetSignInMethods(ctx context.Context, options ...CallOption) (*SignInMethods, error) {
	return fetch[SignInMethods](ctx, a, call{
		method: "GET", route: "/v1/sign-in", options: options,
	})
}

// SignIn calls POST /v1/sign-in: sign in with a password.
//
// Sets the session's cookie. After 10 wrong passwords for an address in 15 minutes, the answer is
// `too_many_attempts`.
func (a *API) SignIn(ctx context.Context, body SignInRequest, options ...CallOption) (*Me, error) {
	return fetch[Me](ctx, a, call{
		method: "POST", route: "/v1/sign-in", options: options,
		json: body,
	})
}

// SignInWithLink calls POST /v1/sign-in/link: sign in with a link's secret.
//
// Uses the link up, and sets the session's cookie.
func (a *API) SignInWithLink(ctx context.Context, body SignInWithLinkRequest, options ...CallOption) (*Me, error) {
	return fetch[Me](ctx, a, call{
		method: "POST", route: "/v1/sign-in/link", options: options,
		json: body,
	})
}

// BeginOIDCSignIn calls GET /v1/sign-in/oidc: begin to sign in with OpenID Connect.
//
// A browser goes here.
func (a *API) BeginOIDCSignIn(ctx context.Context, options ...CallOption) (location string, err error) {
	return locate(ctx, a, call{
		method: "GET", route: "/v1/sign-in/oidc", options: options,
	})
}

// FinishOIDCSignIn calls GET /v1/sign-in/oidc/callback: finish signing in with OpenID Connect.
//
// The identity provider sends the browser here. Sets the session's cookie. Other query parameters are ignored.
func (a *API) FinishOIDCSignIn(ctx context.Context, params FinishOIDCSignInParams, options ...CallOption) (location string, err error) {
	return locate(ctx, a, call{
		method: "GET", route: "/v1/sign-in/oidc/callback", options: options,
		query: parameters{"state": params.State, "code": params.Code},
	})
}

// SignUp calls POST /v1/sign-up: become a user by invitation.
//
// Makes a user with the invitation's address, and sets the session's cookie.
func (a *API) SignUp(ctx context.Context, body SignUpRequest, options ...CallOption) (*Me, error) {
	return fetch[Me](ctx, a, call{
		method: "POST", route: "/v1/sign-up", options: options,
		json: body,
	})
}

// ListSnapshots calls GET /v1/snapshots: list snapshots.
//
// Newest first.
func (a *API) ListSnapshots(ctx context.Context, params ListSnapshotsParams, options ...CallOption) iter.Seq2[Snapshot, error] {
	return pages[Snapshot](ctx, a, call{
		method: "GET", route: "/v1/snapshots", options: options,
		query: parameters{"sandbox": params.Sandbox, "name": params.Name, "limit": params.Limit, "cursor": params.Cursor},
	})
}

// DeleteSnapshot calls DELETE /v1/snapshots/{snapshot}: delete a snapshot.
//
// Sandboxes that were made from it are not affected.
func (a *API) DeleteSnapshot(ctx context.Context, snapshot SnapshotID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/snapshots/{snapshot}", options: options,
		ids: []any{snapshot},
	})
}

// GetSnapshot calls GET /v1/snapshots/{snapshot}: get a snapshot.
func (a *API) GetSnapshot(ctx context.Context, snapshot SnapshotID, options ...CallOption) (*Snapshot, error) {
	return fetch[Snapshot](ctx, a, call{
		method: "GET", route: "/v1/snapshots/{snapshot}", options: options,
		ids: []any{snapshot},
	})
}

// ListTemplates calls GET /v1/templates: list templates.
//
// The tenant's own, and the shared ones that these do not hide. Newest first.
func (a *API) ListTemplates(ctx context.Context, params ListTemplatesParams, options ...CallOption) iter.Seq2[Template, error] {
	return pages[Template](ctx, a, call{
		method: "GET", route: "/v1/templates", options: options,
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// DeleteTemplate calls DELETE /v1/templates/{template}: delete a template.
//
// Deletes every version and cancels its builds. Its sandboxes and snapshots go on working.
func (a *API) DeleteTemplate(ctx context.Context, template TemplateInPath, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/templates/{template}", options: options,
		ids: []any{template},
	})
}

// GetTemplate calls GET /v1/templates/{template}: get a template.
func (a *API) GetTemplate(ctx context.Context, template TemplateInPath, options ...CallOption) (*Template, error) {
	return fetch[Template](ctx, a, call{
		method: "GET", route: "/v1/templates/{template}", options: options,
		ids: []any{template},
	})
}

// UntagTemplate calls DELETE /v1/templates/{template}/tags/{tag}: delete a tag.
func (a *API) UntagTemplate(ctx context.Context, template TemplateInPath, tag TemplateTag, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/templates/{template}/tags/{tag}", options: options,
		ids: []any{template, tag},
	})
}

// TagTemplate calls PUT /v1/templates/{template}/tags/{tag}: make or move a tag.
func (a *API) TagTemplate(ctx context.Context, template TemplateInPath, tag TemplateTag, body TagTemplateRequest, options ...CallOption) (*Template, error) {
	return fetch[Template](ctx, a, call{
		method: "PUT", route: "/v1/templates/{template}/tags/{tag}", options: options,
		ids:  []any{template, tag},
		json: body,
	})
}

// ListTemplateVersions calls GET /v1/templates/{template}/versions: list a template's versions.
//
// Highest first.
func (a *API) ListTemplateVersions(ctx context.Context, template TemplateInPath, params ListTemplateVersionsParams, options ...CallOption) iter.Seq2[TemplateVersion, error] {
	return pages[TemplateVersion](ctx, a, call{
		method: "GET", route: "/v1/templates/{template}/versions", options: options,
		ids:   []any{template},
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// DeleteTemplateVersion calls DELETE /v1/templates/{template}/versions/{version}: delete a version and its tags.
func (a *API) DeleteTemplateVersion(ctx context.Context, template TemplateInPath, version TemplateVersionNumber, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/templates/{template}/versions/{version}", options: options,
		ids: []any{template, version},
	})
}

// GetTemplateVersion calls GET /v1/templates/{template}/versions/{version}: get a version with its defaults.
func (a *API) GetTemplateVersion(ctx context.Context, template TemplateInPath, version TemplateVersionNumber, options ...CallOption) (*TemplateVersion, error) {
	return fetch[TemplateVersion](ctx, a, call{
		method: "GET", route: "/v1/templates/{template}/versions/{version}", options: options,
		ids: []any{template, version},
	})
}

// ListTokens calls GET /v1/tokens: list tokens.
//
// The working tokens below the caller, newest first. With `keys:read`, all of the tenant's.
func (a *API) ListTokens(ctx context.Context, params ListTokensParams, options ...CallOption) iter.Seq2[Token, error] {
	return pages[Token](ctx, a, call{
		method: "GET", route: "/v1/tokens", options: options,
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreateToken calls POST /v1/tokens: make a token.
//
// The token is never wider or longer-lived than the caller's own credential. Asking for more is refused.
func (a *API) CreateToken(ctx context.Context, body CreateTokenRequest, options ...CallOption) (*Token, error) {
	return fetch[Token](ctx, a, call{
		method: "POST", route: "/v1/tokens", options: options,
		json:  body,
		keyed: true,
	})
}

// RevokeToken calls DELETE /v1/tokens/{token}: revoke a token and all below it.
//
// For its holder, those above it, and callers with `keys:write`. To others it is not found.
func (a *API) RevokeToken(ctx context.Context, token TokenID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/tokens/{token}", options: options,
		ids: []any{token},
	})
}

// ListUploads calls GET /v1/uploads: list uploads.
//
// Newest first.
func (a *API) ListUploads(ctx context.Context, params ListUploadsParams, options ...CallOption) iter.Seq2[Upload, error] {
	return pages[Upload](ctx, a, call{
		method: "GET", route: "/v1/uploads", options: options,
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreateUpload calls POST /v1/uploads: upload an archive for builds.
//
// It is kept for 24 hours, and counts toward the storage quota as it is without compression.
func (a *API) CreateUpload(ctx context.Context, body io.Reader, options ...CallOption) (*Upload, error) {
	return fetch[Upload](ctx, a, call{
		method: "POST", route: "/v1/uploads", options: options,
		upload: body,
		keyed:  true,
	})
}

// DeleteUpload calls DELETE /v1/uploads/{upload}: delete an upload.
func (a *API) DeleteUpload(ctx context.Context, upload UploadID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/uploads/{upload}", options: options,
		ids: []any{upload},
	})
}

// ListUsage calls GET /v1/usage: list the tenant's usage by day.
//
// Oldest first. What runs is counted up to now, and a day with no use is left out.
func (a *API) ListUsage(ctx context.Context, params ListUsageParams, options ...CallOption) iter.Seq2[Usage, error] {
	return pages[Usage](ctx, a, call{
		method: "GET", route: "/v1/usage", options: options,
		query: parameters{"from": params.From, "to": params.To, "group_by": params.GroupBy, "limit": params.Limit, "cursor": params.Cursor},
	})
}

// ExportUsage calls GET /v1/usage/export: export the tenant's usage as CSV.
func (a *API) ExportUsage(ctx context.Context, params ExportUsageParams, options ...CallOption) (io.ReadCloser, error) {
	return download(ctx, a, call{
		method: "GET", route: "/v1/usage/export", options: options,
		query: parameters{"from": params.From, "to": params.To, "group_by": params.GroupBy},
	})
}

// ListVolumes calls GET /v1/volumes: list volumes.
//
// Newest first.
func (a *API) ListVolumes(ctx context.Context, params ListVolumesParams, options ...CallOption) iter.Seq2[VolumeInfo, error] {
	return pages[VolumeInfo](ctx, a, call{
		method: "GET", route: "/v1/volumes", options: options,
		query: parameters{"name": params.Name, "limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreateVolume calls POST /v1/volumes: create a volume.
//
// It is empty, and its whole size counts toward the quota `storage_mib`.
func (a *API) CreateVolume(ctx context.Context, body CreateVolumeRequest, options ...CallOption) (*VolumeInfo, error) {
	return fetch[VolumeInfo](ctx, a, call{
		method: "POST", route: "/v1/volumes", options: options,
		json:  body,
		keyed: true,
	})
}

// DeleteVolume calls DELETE /v1/volumes/{volume}: delete a volume.
//
// Refused while a sandbox has it, even a paused one.
func (a *API) DeleteVolume(ctx context.Context, volume VolumeID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/volumes/{volume}", options: options,
		ids: []any{volume},
	})
}

// GetVolume calls GET /v1/volumes/{volume}: get a volume.
func (a *API) GetVolume(ctx context.Context, volume VolumeID, options ...CallOption) (*VolumeInfo, error) {
	return fetch[VolumeInfo](ctx, a, call{
		method: "GET", route: "/v1/volumes/{volume}", options: options,
		ids: []any{volume},
	})
}

// ResizeVolume calls PATCH /v1/volumes/{volume}: resize a volume.
//
// It applies to running sandboxes too. A size below what the volume holds is refused.
func (a *API) ResizeVolume(ctx context.Context, volume VolumeID, body ResizeVolumeRequest, options ...CallOption) (*VolumeInfo, error) {
	return fetch[VolumeInfo](ctx, a, call{
		method: "PATCH", route: "/v1/volumes/{volume}", options: options,
		ids:  []any{volume},
		json: body,
	})
}

// RemoveVolumeFile calls DELETE /v1/volumes/{volume}/files: remove a file or directory from a volume.
func (a *API) RemoveVolumeFile(ctx context.Context, volume VolumeID, params RemoveVolumeFileParams, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/volumes/{volume}/files", options: options,
		ids:   []any{volume},
		query: parameters{"path": params.Path, "recursive": params.Recursive},
	})
}

// DownloadVolumeFile calls GET /v1/volumes/{volume}/files: download a file from a volume.
//
// If the transfer fails midway the connection is broken, so a short file never passes for a whole one.
func (a *API) DownloadVolumeFile(ctx context.Context, volume VolumeID, params DownloadVolumeFileParams, options ...CallOption) (io.ReadCloser, error) {
	return download(ctx, a, call{
		method: "GET", route: "/v1/volumes/{volume}/files", options: options,
		ids:    []any{volume},
		query:  parameters{"path": params.Path},
		header: parameters{"Range": params.Range},
	})
}

// ChangeVolumeFile calls PATCH /v1/volumes/{volume}/files: change the mode or owner of a file in a volume.
func (a *API) ChangeVolumeFile(ctx context.Context, volume VolumeID, params ChangeVolumeFileParams, body ChangeVolumeFileRequest, options ...CallOption) (*FileInfo, error) {
	return fetch[FileInfo](ctx, a, call{
		method: "PATCH", route: "/v1/volumes/{volume}/files", options: options,
		ids:   []any{volume},
		query: parameters{"path": params.Path},
		json:  body,
	})
}

// UploadVolumeFile calls PUT /v1/volumes/{volume}/files: upload a file to a volume.
//
// Replaces the file atomically, and makes missing parents.
func (a *API) UploadVolumeFile(ctx context.Context, volume VolumeID, params UploadVolumeFileParams, body io.Reader, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "PUT", route: "/v1/volumes/{volume}/files", options: options,
		ids:    []any{volume},
		query:  parameters{"path": params.Path, "mode": params.Mode, "owner": params.Owner, "group": params.Group, "overwrite": params.Overwrite},
		upload: body,
	})
}

// ListVolumeFiles calls GET /v1/volumes/{volume}/files/list: list a directory of a volume.
//
// In name order.
func (a *API) ListVolumeFiles(ctx context.Context, volume VolumeID, params ListVolumeFilesParams, options ...CallOption) iter.Seq2[FileInfo, error] {
	return pages[FileInfo](ctx, a, call{
		method: "GET", route: "/v1/volumes/{volume}/files/list", options: options,
		ids:   []any{volume},
		query: parameters{"path": params.Path, "limit": params.Limit, "cursor": params.Cursor},
	})
}

// MakeVolumeDirectory calls POST /v1/volumes/{volume}/files/mkdir: make a directory in a volume.
//
// Makes missing parents, and succeeds if the directory exists.
func (a *API) MakeVolumeDirectory(ctx context.Context, volume VolumeID, body MakeVolumeDirectoryRequest, options ...CallOption) (*FileInfo, error) {
	return fetch[FileInfo](ctx, a, call{
		method: "POST", route: "/v1/volumes/{volume}/files/mkdir", options: options,
		ids:   []any{volume},
		json:  body,
		keyed: true,
	})
}

// MoveVolumeFile calls POST /v1/volumes/{volume}/files/move: move a file or directory within a volume.
//
// Makes the destination's missing parents.
func (a *API) MoveVolumeFile(ctx context.Context, volume VolumeID, body MoveVolumeFileRequest, options ...CallOption) (*FileInfo, error) {
	return fetch[FileInfo](ctx, a, call{
		method: "POST", route: "/v1/volumes/{volume}/files/move", options: options,
		ids:   []any{volume},
		json:  body,
		keyed: true,
	})
}

// StatVolumeFile calls GET /v1/volumes/{volume}/files/stat: describe a file in a volume.
//
// A symbolic link is described, not followed. `owner` and `group` are numbers, since a volume has no accounts.
func (a *API) StatVolumeFile(ctx context.Context, volume VolumeID, params StatVolumeFileParams, options ...CallOption) (*FileInfo, error) {
	return fetch[FileInfo](ctx, a, call{
		method: "GET", route: "/v1/volumes/{volume}/files/stat", options: options,
		ids:   []any{volume},
		query: parameters{"path": params.Path},
	})
}

// RevertVolume calls POST /v1/volumes/{volume}/revert: take a lost volume back to its last save.
//
// Whatever was written after `saved_at` is given up for good, even if its host returns.
func (a *API) RevertVolume(ctx context.Context, volume VolumeID, options ...CallOption) (*VolumeInfo, error) {
	return fetch[VolumeInfo](ctx, a, call{
		method: "POST", route: "/v1/volumes/{volume}/revert", options: options,
		ids:   []any{volume},
		keyed: true,
	})
}

// ListWebhooks calls GET /v1/webhooks: list webhooks.
//
// Newest first.
func (a *API) ListWebhooks(ctx context.Context, params ListWebhooksParams, options ...CallOption) iter.Seq2[Webhook, error] {
	return pages[Webhook](ctx, a, call{
		method: "GET", route: "/v1/webhooks", options: options,
		query: parameters{"limit": params.Limit, "cursor": params.Cursor},
	})
}

// CreateWebhook calls POST /v1/webhooks: create a webhook.
//
// The caller must also be able to read what the webhook will be told: `sandboxes:read` for `sandbox.*`,
// `snapshots:read` for `snapshot.*`, `approvals:read` for `approval.*` and `audit:read` for the other types.
func (a *API) CreateWebhook(ctx context.Context, body CreateWebhookRequest, options ...CallOption) (*Webhook, error) {
	return fetch[Webhook](ctx, a, call{
		method: "POST", route: "/v1/webhooks", options: options,
		json:  body,
		keyed: true,
	})
}

// DeleteWebhook calls DELETE /v1/webhooks/{webhook}: delete a webhook and its deliveries.
func (a *API) DeleteWebhook(ctx context.Context, webhook WebhookID, options ...CallOption) error {
	return perform(ctx, a, call{
		method: "DELETE", route: "/v1/webhooks/{webhook}", options: options,
		ids: []any{webhook},
	})
}

// GetWebhook calls GET /v1/webhooks/{webhook}: get a webhook.
func (a *API) GetWebhook(ctx context.Context, webhook WebhookID, options ...CallOption) (*Webhook, error) {
	return fetch[Webhook](ctx, a, call{
		method: "GET", route: "/v1/webhooks/{webhook}", options: options,
		ids: []any{webhook},
	})
}

// UpdateWebhook calls PATCH /v1/webhooks/{webhook}: change a webhook.
//
// A change of `events` needs the scopes to read them. A change of `url` needs those of every type that the webhook
// takes or has deliveries of.
func (a *API) UpdateWebhook(ctx context.Context, webhook WebhookID, body UpdateWebhookRequest, options ...CallOption) (*Webhook, error) {
	return fetch[Webhook](ctx, a, call{
		method: "PATCH", route: "/v1/webhooks/{webhook}", options: options,
		ids:  []any{webhook},
		json: body,
	})
}

// ListWebhookDeliveries calls GET /v1/webhooks/{webhook}/deliveries: list a webhook's deliveries.
//
// Newest first. They are kept for 7 days.
func (a *API) ListWebhookDeliveries(ctx context.Context, webhook WebhookID, params ListWebhookDeliveriesParams, options ...CallOption) iter.Seq2[WebhookDelivery, error] {
	return pages[WebhookDelivery](ctx, a, call{
		method: "GET", route: "/v1/webhooks/{webhook}/deliveries", options: options,
		ids:   []any{webhook},
		query: parameters{"state": params.State, "limit": params.Limit, "cursor": params.Cursor},
	})
}

// GetWebhookDelivery calls GET /v1/webhooks/{webhook}/deliveries/{delivery}: get a delivery.
func (a *API) GetWebhookDelivery(ctx context.Context, webhook WebhookID, delivery DeliveryID, options ...CallOption) (*WebhookDelivery, error) {
	return fetch[WebhookDelivery](ctx, a, call{
		method: "GET", route: "/v1/webhooks/{webhook}/deliveries/{delivery}", options: options,
		ids: []any{webhook, delivery},
	})
}

// RedeliverWebhook calls POST /v1/webhooks/{webhook}/deliveries/{delivery}/redeliver: send a delivery's message again.
func (a *API) RedeliverWebhook(ctx context.Context, webhook WebhookID, delivery DeliveryID, options ...CallOption) (*WebhookDelivery, error) {
	return fetch[WebhookDelivery](ctx, a, call{
		method: "POST", route: "/v1/webhooks/{webhook}/deliveries/{delivery}/redeliver", options: options,
		ids:   []any{webhook, delivery},
		keyed: true,
	})
}

// RotateWebhookSecret calls POST /v1/webhooks/{webhook}/rotate: replace a webhook's secret.
func (a *API) RotateWebhookSecret(ctx context.Context, webhook WebhookID, body RotateWebhookSecretRequest, options ...CallOption) (*Webhook, error) {
	return fetch[Webhook](ctx, a, call{
		method: "POST", route: "/v1/webhooks/{webhook}/rotate", options: options,
		ids:   []any{webhook},
		json:  body,
		keyed: true,
	})
}

// TestWebhook calls POST /v1/webhooks/{webhook}/test: send a message of the type `webhook.test`.
func (a *API) TestWebhook(ctx context.Context, webhook WebhookID, options ...CallOption) (*WebhookDelivery, error) {
	return fetch[WebhookDelivery](ctx, a, call{
		method: "POST", route: "/v1/webhooks/{webhook}/test", options: options,
		ids:   []any{webhook},
		keyed: true,
	})
}
