# Generated from openapi/ by `make generate`. DO NOT EDIT.
"""What the API is sent. These are plain dictionaries, which go as they are, so the server names a misspelt key."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, TypedDict

from . import models

if TYPE_CHECKING:
    from typing_extensions import Required


class AcceptInvitationRequest(TypedDict, total=False):
    invitation: Required[str]
    """The invitation's `secret`."""


class AcknowledgeRequest(TypedDict, total=False):
    cursor: Required[str]
    """The event's."""


class AskRequest(TypedDict, total=False):
    """Exactly one of `host`, `secret`, `command` and `argv` is needed."""

    host: str
    """A host as in a network rule, such as `api.example.com:443`."""
    methods: Sequence[str]
    """Narrows `host`."""
    paths: Sequence[str]
    """Narrows `host`."""
    secret: str
    """A secret's name."""
    command: str
    """A line for the shell. Give this or `argv`."""
    argv: Sequence[str]
    """A program and its arguments, run with no shell."""
    cwd: str
    """A relative path starts at the default working directory, and `~` is the account's home."""
    user: str
    """An account in the sandbox. The default is the template's, which is `user` in `base`."""
    reason: Required[str]
    """Why it is needed, for the approver."""
    timeout_seconds: int
    """It expires after this long with no answer."""


class AuditRetention(TypedDict, total=False):
    retention_days: Required[int | None]
    """Null for the operator's default."""


class Ceiling(TypedDict, total=False):
    """The most that a tenant's sandboxes may do. Without `network.allow` they may be allowed any particular hosts,
    but not `*` or a whole part of the internet. It has no `network.ask`.
    """

    network: Network
    """What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is
    blocked. A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
    """
    filesystem: FilesystemPolicy
    """Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added."""
    commands: CommandRules
    """Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no
    security boundary. `@destructive` is the shipped set. Each list takes 256 rules.
    """
    min_isolation: models.MinIsolation
    """The weakest isolation that will do. They are listed from the weakest."""
    public_ports: bool
    """False forbids making a port public."""


class ChangePasswordRequest(TypedDict, total=False):
    current_password: Required[str]
    new_password: Required[str]


class ChangeVolumeFileRequest(TypedDict, total=False):
    """What is left out stays as it is."""

    mode: str
    """Permission bits in octal."""
    owner: str
    """A uid or a gid, in decimal. What is new belongs to 1000, which is `user` in `base`."""
    group: str
    """A uid or a gid, in decimal. What is new belongs to 1000, which is `user` in `base`."""


class ChooseTenantRequest(TypedDict, total=False):
    """Without `tenant`, the session acts in none, which is where a platform admin's powers apply."""

    tenant: str


class CodeRequest(TypedDict, total=False):
    """Without `context`, the cell runs in its language's default context. `env` holds for this cell alone."""

    code: Required[str]
    language: models.CodeLanguage
    """The default is `python`, or that of the context that is named."""
    context: str
    env: Mapping[str, str]
    """Environment variables. A name has 1 to 256 characters, none of them `=` or NUL."""
    timeout_seconds: int
    """Interrupt the cell once it has run for this long. It may wait as long again for the cells before it. 60 unless
    the operator says otherwise.
    """
    approval_wait_seconds: int
    """If a command rule asks for an approval, wait up to this long for the decision, and run if it is a grant."""


class CommandRules(TypedDict, total=False):
    """Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no
    security boundary. `@destructive` is the shipped set. Each list takes 256 rules.
    """

    allow: Sequence[str]
    ask: Sequence[str]
    deny: Sequence[str]
    default: models.CommandRulesDefault
    """For what no rule matches. It is `allow` unless set."""


class CreateAdminKeyRequest(TypedDict, total=False):
    name: str
    expires_at: datetime
    """The default is that of the caller's key, or never."""


class CreateBuildRequest(TypedDict, total=False):
    """The source is `image`, `upload`, `dockerfile` with or without `upload` as its context, or `snapshot`."""

    template: Required[str]
    tags: Sequence[str]
    """Further tags. A build that names no tag gets `latest`."""
    image: str
    """An image in a registry. With `upload`, one of several images in the archive."""
    credentials: Sequence[RegistryCredential]
    """For `image` and for a Dockerfile's `FROM`. They are stored encrypted, and only until the build ends."""
    upload: str
    context_folders: Mapping[str, str]
    """With `dockerfile`, further uploads by the name of a folder. Each becomes that folder at the top of the
    context.
    """
    dockerfile: str
    """The text of a Dockerfile."""
    dockerfile_path: str
    """Where the upload has its Dockerfile, if not at its top."""
    args: Mapping[str, str]
    """Environment variables. A name has 1 to 256 characters, none of them `=` or NUL."""
    target: str
    """The stage to build. The default is the last."""
    no_cache: bool
    """Run every step again."""
    snapshot: str
    runtime: models.Runtime
    """What isolates the sandbox."""
    vcpus: int
    """Of the build's own sandboxes."""
    memory_mib: int
    """Of the build's own sandboxes."""
    disk_mib: int
    """Of the build's own sandboxes."""
    network: Network
    """What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is
    blocked. A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
    """
    profiles: Sequence[str]
    """Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such a
    profile.
    """
    secrets: Sequence[str | SecretUseObject]
    """The secrets that the sandbox's requests may carry. Their hosts must also be allowed."""
    timeout_seconds: int
    """3600 unless the operator says otherwise."""
    env: Mapping[str, str]
    """Environment variables. A name has 1 to 256 characters, none of them `=` or NUL."""
    user: str
    """An account in the sandbox. The default is the template's, which is `user` in `base`."""
    workdir: str
    start_command: str
    """A shell command that every sandbox finds running."""
    ready_command: str
    """A shell command that is repeated until it succeeds, before a sandbox is handed out."""
    ready_timeout_seconds: int
    """60 unless given."""
    requires: Sequence[models.Capability]
    """Capabilities that the runtime of every sandbox from this version must have."""


class CreateCodeContextRequest(TypedDict, total=False):
    language: models.CodeLanguage
    """The default is `python`, or that of the context that is named."""
    cwd: str
    """A relative path starts at the default working directory, and `~` is the account's home."""


class CreateInvitationRequest(TypedDict, total=False):
    email: Required[str]
    """In ASCII. Case is ignored."""
    role: Required[models.Role]


class CreateJoinTokenRequest(TypedDict, total=False):
    name: str
    uses: int
    """How many hosts may join with it. The default is 1."""
    ttl_seconds: int
    """The default is an hour. It cannot outlive the caller's key."""


class CreateKeyRequest(TypedDict, total=False):
    name: str
    scopes: Sequence[models.Scope]
    """The default is the caller's own."""
    expires_at: datetime
    """The default is that of the caller's key, or never."""


class CreatePoolRequest(TypedDict, total=False):
    """A runtime or size that is left out is the one that a create gets which leaves it out."""

    tenant: str
    """The tenant whose template it is. Leave it out for a shared one."""
    template: Required[str]
    """As in a create. The pool follows a name or tag to each new version."""
    runtime: models.Runtime
    """What isolates the sandbox."""
    vcpus: int
    memory_mib: int
    disk_mib: int
    minimum: Required[int]
    """The machines to keep waiting on each host."""


class CreatePortLinkRequest(TypedDict, total=False):
    ttl_seconds: int
    """The default is 900, or the time that the caller has left if that is less."""


class CreateProfileRequest(TypedDict, total=False):
    name: Required[str]
    description: str
    policy: Required[Policy]
    """At most 64 KiB as JSON."""


class CreateSandboxRequest(TypedDict, total=False):
    """Give `template` or `snapshot`, or neither for `base`. A snapshot fixes the runtime and the size."""

    template: str
    """A template's name, which means its tag `latest`, or `name:tag`, or `name@version`."""
    snapshot: str
    memory: bool
    """False boots afresh from the snapshot's disk alone."""
    runtime: models.Runtime
    """What isolates the sandbox."""
    requires: Sequence[models.Capability]
    """Capabilities that the runtime must have."""
    vcpus: int
    """1 unless the operator says otherwise."""
    memory_mib: int
    """512 unless the operator says otherwise."""
    disk_mib: int
    """4096 unless the operator says otherwise."""
    timeout_seconds: int
    """How long from now the sandbox may run before `on_timeout` applies. Unless the operator says otherwise, the
    default is 15 minutes and the most is 24 hours.
    """
    idle_timeout_seconds: int
    """Apply `on_timeout` once no request has used the sandbox for this long. 0 means never."""
    on_timeout: models.OnTimeout
    """What happens when the lifetime or the idle timeout runs out. The default is `delete`."""
    auto_resume: bool
    """Resume the paused sandbox when a command or file request arrives."""
    env: Mapping[str, str]
    """Environment variables. A name has 1 to 256 characters, none of them `=` or NUL."""
    host_labels: Mapping[str, str]
    """The labels that the sandbox's host must have, as the operator set them. Forks and moves keep to them."""
    volumes: Sequence[MountRequest]
    """The volumes to mount. That needs the scope `volumes:read`, and unless `read_only` also `volumes:write`. A
    snapshot brings none.
    """
    labels: Mapping[str, str]
    """Your own marks, by which lists filter. A key has 1 to 128 characters, none of them `=` or NUL."""
    profiles: Sequence[str]
    """Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such a
    profile.
    """
    network: Network
    """What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is
    blocked. A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
    """
    secrets: Sequence[str | SecretUseObject]
    """The secrets that the sandbox's requests may carry. Their hosts must also be allowed."""
    filesystem: FilesystemPolicy
    """Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added."""
    commands: CommandRules
    """Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no
    security boundary. `@destructive` is the shipped set. Each list takes 256 rules.
    """
    min_isolation: models.MinIsolation
    """The weakest isolation that will do. They are listed from the weakest."""
    monitor: Monitor
    """A whole policy on trial. What it would block is let through, and reported in the audit log."""


class CreateSecretRequest(TypedDict, total=False):
    name: Required[str]
    value: Required[str]
    """One line of at least 8 bytes. White space around it is dropped."""
    hosts: Required[Sequence[str]]
    """Where the value may be sent. Each is a name or a wildcard, with an optional port. An unbound secret has none."""
    unbound: bool
    """With empty `hosts`, lets any sandbox's `network.headers` say where it goes. `secrets:use` can then reveal it."""
    description: str


class CreateSignInLinkRequest(TypedDict, total=False):
    ttl_seconds: int


class CreateSnapshotRequest(TypedDict, total=False):
    name: str
    memory: bool
    """False saves the disk alone."""


class CreateTenantRequest(TypedDict, total=False):
    name: Required[str]
    quota: Quota
    """A tenant's limits. One that is null or left out is no limit."""


class CreateTerminalRequest(TypedDict, total=False):
    """With neither `command` nor `argv`, the terminal runs the account's login shell."""

    command: str
    """A line for the shell. Give this or `argv`."""
    argv: Sequence[str]
    """A program and its arguments, run with no shell."""
    cwd: str
    """A relative path starts at the default working directory, and `~` is the account's home."""
    env: Mapping[str, str]
    """Environment variables. A name has 1 to 256 characters, none of them `=` or NUL."""
    user: str
    """An account in the sandbox. The default is the template's, which is `user` in `base`."""
    timeout_seconds: int
    """Kill the process and its descendants after this long. The default is no limit."""
    cols: int
    rows: int


class CreateTokenRequest(TypedDict, total=False):
    scopes: Sequence[models.Scope]
    """The default is the caller's own."""
    sandboxes: Sequence[str]
    """The only sandboxes that the token reaches. The default is those that the caller reaches."""
    volumes: Sequence[str]
    """Limits the token to the contents of these volumes. It then reaches no sandbox, and nothing else."""
    ttl_seconds: int
    """The default is 900, or the time that the caller has left if that is less."""
    actor: str
    """A name for the holder, which audit events show."""


class CreateUserRequest(TypedDict, total=False):
    email: Required[str]
    """In ASCII. Case is ignored."""
    name: str
    password: str
    admin: bool
    """Make them a platform admin."""


class CreateVolumeRequest(TypedDict, total=False):
    name: Required[str]
    """Unique in the tenant."""
    size_mib: int
    """The most that its files may hold."""


class CreateWebhookRequest(TypedDict, total=False):
    url: Required[str]
    events: Required[Sequence[models.WebhookEventType]]
    description: str
    enabled: bool


class DecisionRequest(TypedDict, total=False):
    decision: Required[models.ApprovalDecision]
    """`once` is good for one connection, one request with a secret, or one run of a command. `timed` lasts for
    `duration_seconds`, and `always` as long as the sandbox.
    """
    duration_seconds: int
    """Needed for `timed`, and optional for `once`."""
    note: str
    """For the asker."""


class ExecRequest(TypedDict, total=False):
    """Exactly one of `command` and `argv` is needed."""

    command: str
    """A line for the shell. Give this or `argv`."""
    argv: Sequence[str]
    """A program and its arguments, run with no shell."""
    cwd: str
    """A relative path starts at the default working directory, and `~` is the account's home."""
    env: Mapping[str, str]
    """Environment variables. A name has 1 to 256 characters, none of them `=` or NUL."""
    user: str
    """An account in the sandbox. The default is the template's, which is `user` in `base`."""
    stdin: str
    """Input in `encoding`, followed by end-of-file."""
    timeout_seconds: int
    """Kill the command and its descendants after this long. 60 unless the operator says otherwise."""
    encoding: models.Encoding
    """How input and output are written in JSON. With `utf-8`, the default, a character is never split, and bytes
    that are not UTF-8 become U+FFFD. `base64` keeps every byte.
    """
    transactional: bool
    """Put disk and memory back as they were if the command fails or times out. Other changes to the sandbox
    meanwhile get `transaction_in_progress`. Without `memory_snapshot`, as on `kata`, an undo puts back the disk
    alone, and processes start afresh.
    """
    approval_wait_seconds: int
    """If a command rule asks for an approval, wait up to this long for the decision, and run if it is a grant."""
    dry_run: bool
    """Run as a transaction, always roll back, and list the `changes`. Refused in a sandbox that can write to a
    volume.
    """


class FilesystemPolicy(TypedDict, total=False):
    """Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added."""

    read_only_root: bool
    writable: Sequence[str]
    """The folders that stay writable on a read-only root."""
    no_root: bool
    """No process is root, or can become root."""


class ForkRequest(TypedDict, total=False):
    """The children have the parent's lifetime, labels and policy, but for the fields that are given."""

    count: int
    timeout_seconds: int
    """How long from now the sandbox may run before `on_timeout` applies. Unless the operator says otherwise, the
    default is 15 minutes and the most is 24 hours.
    """
    labels: Mapping[str, str]
    """Your own marks, by which lists filter. A key has 1 to 128 characters, none of them `=` or NUL."""
    profiles: Sequence[str]
    """Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such a
    profile.
    """
    network: Network
    """What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is
    blocked. A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
    """
    secrets: Sequence[str | SecretUseObject]
    """The secrets that the sandbox's requests may carry. Their hosts must also be allowed."""
    filesystem: FilesystemPolicy
    """Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added."""
    commands: CommandRules
    """Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no
    security boundary. `@destructive` is the shipped set. Each list takes 256 rules.
    """
    min_isolation: models.MinIsolation
    """The weakest isolation that will do. They are listed from the weakest."""
    monitor: Monitor
    """A whole policy on trial. What it would block is let through, and reported in the audit log."""


class HeaderRule(TypedDict, total=False):
    """Sets headers outside the sandbox. Its host must also be allowed."""

    host: Required[str]
    """A name or a wildcard, with an optional port."""
    set: Required[Mapping[str, str]]
    """Each replaces the request's own. `${secrets.NAME}` in a value stands for that secret."""


class InterruptCodeRequest(TypedDict, total=False):
    """With `cell`, only that one is interrupted, be it running or waiting. Otherwise it is the running one."""

    cell: str


class MakeDirectoryRequest(TypedDict, total=False):
    """The mode is 0755 unless one is given."""

    path: Required[str]
    """A relative path starts at the default working directory, and `~` is the account's home."""
    mode: str
    """Permission bits in octal."""
    user: str
    """An account in the sandbox. The default is the template's, which is `user` in `base`."""


class MakeVolumeDirectoryRequest(TypedDict, total=False):
    """The mode is 0755 unless one is given."""

    path: Required[str]
    """From the volume's top, which is `/`."""
    mode: str
    """Permission bits in octal."""
    owner: str
    """A uid or a gid, in decimal. What is new belongs to 1000, which is `user` in `base`."""
    group: str
    """A uid or a gid, in decimal. What is new belongs to 1000, which is `user` in `base`."""


class Monitor(TypedDict, total=False):
    """A whole policy on trial. What it would block is let through, and reported in the audit log."""

    profiles: Sequence[str]
    """Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such a
    profile.
    """
    network: Network
    """What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is
    blocked. A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
    """
    commands: CommandRules
    """Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no
    security boundary. `@destructive` is the shipped set. Each list takes 256 rules.
    """


class MountRequest(TypedDict, total=False):
    volume: Required[str]
    """Its id or its name."""
    path: Required[str]
    """The absolute path of a folder."""
    read_only: bool


class MoveRequest(TypedDict, total=False):
    source: Required[str]
    """A relative path starts at the default working directory, and `~` is the account's home."""
    destination: Required[str]
    """A relative path starts at the default working directory, and `~` is the account's home."""
    overwrite: bool
    """Replace the destination if it exists."""
    user: str
    """An account in the sandbox. The default is the template's, which is `user` in `base`."""


class MoveVolumeFileRequest(TypedDict, total=False):
    source: Required[str]
    """From the volume's top, which is `/`."""
    destination: Required[str]
    """From the volume's top, which is `/`."""
    overwrite: bool
    """Replace the destination if it exists."""


class Network(TypedDict, total=False):
    """What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is
    blocked. A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
    """

    allow: Sequence[str | NetworkRuleObject]
    deny: Sequence[str | NetworkRuleObject]
    ask: Sequence[str | NetworkRuleObject]
    headers: Sequence[HeaderRule]
    """Only in a sandbox's own policy. The first rule that matches an HTTPS request's host applies."""
    reset_blocked: bool
    """Reset a connection to a blocked host, instead of answering with the reason."""
    max_connections: int
    """Open at once. The operator's limit also holds."""
    max_bytes_per_second: int
    """The operator's limit also holds."""


class NetworkRuleObject(TypedDict, total=False):
    host: Required[str]
    methods: Sequence[str]
    paths: Sequence[str]
    """`*` stands for one segment, or at the end for all that follows."""


class PauseRequest(TypedDict, total=False):
    memory: bool
    """False keeps the disk alone, and ends the processes."""


class Policy(TypedDict, total=False):
    """At most 64 KiB as JSON."""

    profiles: Sequence[str]
    """Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such a
    profile.
    """
    network: Network
    """What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is
    blocked. A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
    """
    secrets: Sequence[str | SecretUseObject]
    """The secrets that the sandbox's requests may carry. Their hosts must also be allowed."""
    filesystem: FilesystemPolicy
    """Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added."""
    commands: CommandRules
    """Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no
    security boundary. `@destructive` is the shipped set. Each list takes 256 rules.
    """
    min_isolation: models.MinIsolation
    """The weakest isolation that will do. They are listed from the weakest."""
    monitor: Monitor
    """A whole policy on trial. What it would block is let through, and reported in the audit log."""


class Quota(TypedDict, total=False):
    """A tenant's limits. One that is null or left out is no limit."""

    sandboxes: int | None
    """Running at once."""
    vcpus: int | None
    """Of all that run."""
    memory_mib: int | None
    """Of all that run."""
    storage_mib: int | None
    """Snapshots, paused sandboxes, templates and volumes."""
    builds: int | None
    """Template builds at once."""
    lifetime_seconds: int | None
    """The longest run without a pause."""
    requests_per_second: int | None
    """Also the largest burst."""


class RegistryCredential(TypedDict, total=False):
    registry: str
    """The host, with its port if names have one. The default is the registry of `image`, or else of unqualified
    names.
    """
    username: Required[str]
    password: Required[str]
    """A password or an access token."""


class ResizeVolumeRequest(TypedDict, total=False):
    size_mib: Required[int]


class ResumeRequest(TypedDict, total=False):
    memory: bool
    """False ignores saved memory and boots afresh from the disk."""


class RollbackRequest(TypedDict, total=False):
    snapshot: Required[str]
    memory: bool
    """False boots afresh from the snapshot's disk alone."""


class RotateKeyRequest(TypedDict, total=False):
    overlap_seconds: int
    """How long the old key goes on working, unless it expires sooner."""
    expires_at: datetime
    """Of the new key. The default is that of the old one."""


class RotateWebhookSecretRequest(TypedDict, total=False):
    overlap_seconds: int
    """How long the old secret signs as well."""


class SecretUseObject(TypedDict, total=False):
    name: Required[str]
    env: str


class SetRoleRequest(TypedDict, total=False):
    role: Required[models.Role]


class ShareTemplateRequest(TypedDict, total=False):
    shared: Required[bool]


class SignInRequest(TypedDict, total=False):
    """Without `tenant`, the session acts in the user's oldest active one."""

    email: Required[str]
    """In ASCII. Case is ignored."""
    password: Required[str]
    tenant: str


class SignInWithLinkRequest(TypedDict, total=False):
    secret: Required[str]


class SignUpRequest(TypedDict, total=False):
    invitation: Required[str]
    """The invitation's `secret`."""
    password: Required[str]
    name: str


class SignalRequest(TypedDict, total=False):
    signal: models.Signal


class StartProcessRequest(TypedDict, total=False):
    """Exactly one of `command` and `argv` is needed."""

    command: str
    """A line for the shell. Give this or `argv`."""
    argv: Sequence[str]
    """A program and its arguments, run with no shell."""
    cwd: str
    """A relative path starts at the default working directory, and `~` is the account's home."""
    env: Mapping[str, str]
    """Environment variables. A name has 1 to 256 characters, none of them `=` or NUL."""
    user: str
    """An account in the sandbox. The default is the template's, which is `user` in `base`."""
    timeout_seconds: int
    """Kill the process and its descendants after this long. The default is no limit."""
    open_stdin: bool
    """Keep standard input open for writes. Otherwise it is empty."""
    wait_for_reader: bool
    """Lose no output: as on a pipe, the process waits once it is about 1 MiB ahead of its reader, who must answer
    each `acknowledge` event. With no reader it waits until it is killed or times out.
    """


class StdinRequest(TypedDict, total=False):
    data: str
    encoding: models.Encoding
    """How input and output are written in JSON. With `utf-8`, the default, a character is never split, and bytes
    that are not UTF-8 become U+FFFD. `base64` keeps every byte.
    """
    close: bool
    """Send end-of-file after the data."""


class TagTemplateRequest(TypedDict, total=False):
    version: Required[int]


class TakeoverRequest(TypedDict, total=False):
    reason: str
    """Shown in each refusal. If it is left out, it stays."""
    lease_seconds: int
    """Control is handed back after this long."""


class UpdatePoolRequest(TypedDict, total=False):
    minimum: Required[int]
    """The machines to keep waiting on each host."""


class UpdateProfileRequest(TypedDict, total=False):
    """`policy` replaces the whole policy."""

    description: str
    policy: Policy
    """At most 64 KiB as JSON."""


class UpdateSandboxRequest(TypedDict, total=False):
    """A field that is left out stays as it is, and one that is given is replaced whole."""

    timeout_seconds: int
    """How long from now the sandbox may run before `on_timeout` applies. Unless the operator says otherwise, the
    default is 15 minutes and the most is 24 hours.
    """
    labels: Mapping[str, str]
    """Your own marks, by which lists filter. A key has 1 to 128 characters, none of them `=` or NUL."""
    profiles: Sequence[str]
    """Profiles whose rules are added, 16 at most. A new sandbox that names none has `default`, if there is such a
    profile.
    """
    network: Network
    """What may leave the sandbox. Rules are tried in the order `deny`, `allow`, `ask`, and what none matches is
    blocked. A match of `ask` is blocked, and opens an approval. Each list takes 256 rules.
    """
    secrets: Sequence[str | SecretUseObject]
    """The secrets that the sandbox's requests may carry. Their hosts must also be allowed."""
    filesystem: FilesystemPolicy
    """Fixed when the sandbox boots. A sandbox shows the whole of it, with what its profiles and ceiling added."""
    commands: CommandRules
    """Tried on each simple command in the order `deny`, `ask`, `allow`. They guard against accidents, and are no
    security boundary. `@destructive` is the shipped set. Each list takes 256 rules.
    """
    min_isolation: models.MinIsolation
    """The weakest isolation that will do. They are listed from the weakest."""
    monitor: Monitor
    """A whole policy on trial. What it would block is let through, and reported in the audit log."""


class UpdateSecretRequest(TypedDict, total=False):
    value: str
    """One line of at least 8 bytes. White space around it is dropped."""
    hosts: Sequence[str]
    """Where the value may be sent. Each is a name or a wildcard, with an optional port. An unbound secret has none."""
    description: str


class UpdateUserRequest(TypedDict, total=False):
    name: str
    password: str
    admin: bool
    """Only a `verified` user can be one."""
    verified: bool
    """Vouch that the account is its address's holder's."""
    unlink_oidc: bool
    """Forget their account at the identity provider."""


class UpdateWebhookRequest(TypedDict, total=False):
    url: str
    events: Sequence[models.WebhookEventType]
    description: str
    enabled: bool
    """What happens while a webhook is disabled is never sent to it."""


class WaitRequest(TypedDict, total=False):
    timeout_seconds: int
