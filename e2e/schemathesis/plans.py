"""What each operation needs in order to succeed. One that is not here needs only the objects in its path."""

from dataclasses import dataclass, field
from typing import Any

from world import PASSWORD


@dataclass(frozen=True)
class Plan:
    # A request that succeeds, with objects as in `world.RECIPES`.
    body: Any = None
    query: dict[str, Any] = field(default_factory=dict)
    # The kind of object for a path parameter, where that is not its name.
    path: dict[str, str] = field(default_factory=dict)
    # The object that a success uses up, and one that all the requests together may leave unfit for other operations.
    spends: str = ""
    spoils: str = ""
    # A method and a route that undo a success. `{id}` is that of each object in the answer.
    undo: tuple[str, str] | None = None
    in_session: bool = False
    # Why no request can succeed here. It is tried all the same.
    refused: str = ""


def creates(route: str, body: Any = None, **more: Any) -> Plan:
    return Plan(body, undo=("DELETE", route + "/{id}"), **more)


FILE, VOLUME_FILE = {"path": "<file>"}, {"path": "<volume_file>"}
SPARE, CODE = {"tenant": "spare_tenant"}, {"sandbox": "code_sandbox"}
TERMINAL, SHARED, ADMIN_KEY = {"process": "terminal"}, {"profile": "shared_profile"}, {"key": "admin_key"}
NO_PROVIDER = "the stack has no identity provider; the gateway's own tests sign in with one"
CANCEL = ("POST", "/v1/builds/{id}/cancel")
PROFILE = {"name": "<new>", "policy": {"network": {"allow": ["api.example.com"]}}}

PLANS = {
    # Sandboxes
    "createSandbox": creates("/v1/sandboxes", {"volumes": [{"volume": "<volume>", "path": "/data"}]}),
    "updateSandbox": Plan({"labels": {"job": "tests"}}, spoils="sandbox"),
    "deleteSandbox": Plan(spends="sandbox"),
    "pauseSandbox": Plan(undo=("POST", "/v1/sandboxes/{id}/resume"), spoils="sandbox"),
    "forkSandbox": creates("/v1/sandboxes"),
    "rollbackSandbox": Plan({"snapshot": "<snapshot>"}, spoils="sandbox"),
    "createSnapshot": creates("/v1/snapshots"),
    "deleteSnapshot": Plan(spends="snapshot"),
    "takeOver": Plan(in_session=True, spoils="sandbox"),
    "handBack": Plan(in_session=True),
    "sharePort": Plan(spoils="sandbox"),
    "createPortLink": creates("/v1/sandboxes/<sandbox>/ports/<port>/links"),
    "revokePortLink": Plan(spends="link"),
    # Commands and code
    "exec": Plan({"command": "echo hello"}, spoils="sandbox"),
    "startProcess": Plan({"command": "echo hello"}),
    "createTerminal": Plan({"command": "echo hello"}, spoils="sandbox"),
    "acknowledgeOutput": Plan({"cursor": "<cursor>"}),
    "writeStdin": Plan({"data": "aGk="}, spends="process"),
    "signalProcess": Plan(spends="process"),
    "waitForProcess": Plan(path={"process": "ended_process"}),
    "attachTerminal": Plan(path=TERMINAL),
    "watchTerminal": Plan(path=TERMINAL),
    "runCode": Plan({"code": "print(1); {'a': [6 * 7]}"}, path=CODE),
    "streamCode": Plan({"code": "print(1); 1 / 0"}, path=CODE),
    "createCodeContext": creates("/v1/sandboxes/<code_sandbox>/code/contexts", {"language": "bash"}, path=CODE),
    "listCodeContexts": Plan(path=CODE),
    "deleteCodeContext": Plan(path=CODE, spends="context"),
    "interruptCodeContext": Plan(path=CODE),
    "restartCodeContext": Plan(path=CODE, spoils="code_sandbox"),
    # Files
    "downloadFile": Plan(query=FILE),
    "uploadFile": Plan(b"text", {"path": "<new>"}),
    "removeFile": Plan(query=FILE, spends="file", spoils="sandbox"),
    "statFile": Plan(query=FILE),
    "listFiles": Plan(query={"path": "/etc"}),
    "makeDirectory": Plan({"path": "<new>"}),
    "moveFile": Plan({"source": "<file>", "destination": "<new>"}, spends="file", spoils="sandbox"),
    "downloadArchive": Plan(query={"path": "/etc/apt"}),
    "uploadArchive": Plan("<archive>", {"path": "<new>"}),
    "watchFiles": Plan(query={"path": "."}),
    # Volumes
    "createVolume": creates("/v1/volumes", {"name": "<new>"}),
    "resizeVolume": Plan({"size_mib": 32}, spoils="volume"),
    "deleteVolume": Plan(spends="volume"),
    "revertVolume": Plan(refused="only a lost volume can be reverted; the scheduler's own tests lose one"),
    "downloadVolumeFile": Plan(query=VOLUME_FILE),
    "uploadVolumeFile": Plan(b"text", {"path": "<new>"}),
    "changeVolumeFile": Plan({"mode": "600"}, VOLUME_FILE),
    "removeVolumeFile": Plan(query=VOLUME_FILE, spends="volume_file"),
    "statVolumeFile": Plan(query=VOLUME_FILE),
    "listVolumeFiles": Plan(query={"path": "/"}),
    "makeVolumeDirectory": Plan({"path": "<new>"}),
    "moveVolumeFile": Plan({"source": "<volume_file>", "destination": "<new>"}, spends="volume_file"),
    # Templates
    "createUpload": creates("/v1/uploads", "<archive>"),
    "deleteUpload": Plan(spends="upload"),
    "createBuild": Plan({"template": "<new>", "upload": "<upload>"}, undo=CANCEL),
    "buildArchive": Plan("<archive>", {"template": "<new>"}, undo=CANCEL),
    "cancelBuild": Plan(path={"build": "running_build"}, spends="running_build"),
    "tagTemplate": Plan({"version": "<version>"}, undo=("DELETE", "{route}"), spends="tag"),
    "untagTemplate": Plan(spends="tag"),
    "shareTemplate": Plan({"shared": False}),
    "deleteTemplateVersion": Plan(spends="version"),
    "deleteTemplate": Plan(spends="template"),
    "createPool": creates("/v1/admin/pools", {"template": "base", "minimum": 0, "memory_mib": 128}),
    "updatePool": Plan({"minimum": 0}),
    "deletePool": Plan(spends="pool"),
    # Policy
    "createProfile": creates("/v1/profiles", PROFILE),
    "updateProfile": Plan({"description": "changed"}),
    "deleteProfile": Plan(spends="profile"),
    "createSharedProfile": creates("/v1/admin/profiles", PROFILE),
    "getSharedProfile": Plan(path=SHARED),
    "updateSharedProfile": Plan({"description": "changed"}, path=SHARED),
    "deleteSharedProfile": Plan(path=SHARED, spends="shared_profile"),
    "setTenantCeiling": Plan({"public_ports": False}, path=SPARE),
    "createSecret": creates("/v1/secrets", {"name": "<new>", "value": "not a secret", "hosts": ["api.example.com"]}),
    "updateSecret": Plan({"value": "nor is this"}),
    "deleteSecret": Plan(spends="secret"),
    "askForApproval": Plan({"host": "<new>.example.com", "reason": "to be tried"}, spoils="sandbox"),
    "getApproval": Plan(path={"approval": "grant"}),
    "decideApproval": Plan({"decision": "once"}, in_session=True, spends="approval"),
    "withdrawApproval": Plan(path={"approval": "grant"}, spends="grant"),
    # Webhooks and the audit log
    "createWebhook": creates("/v1/webhooks", {"url": "http://<sink>/", "events": ["volume.lost"]}),
    "updateWebhook": Plan({"description": "changed"}, spoils="webhook"),
    "deleteWebhook": Plan(spends="webhook"),
    "nameActors": Plan(query={"actor": "key:<key>"}),
    "setTenantAuditRetention": Plan({"retention_days": 7}, path=SPARE),
    # Access
    "revokeToken": Plan(spends="token"),
    "revokeKey": Plan(spends="key"),
    "rotateKey": Plan(spends="key"),
    "revokeTenantKey": Plan(spends="key"),
    "rotateTenantKey": Plan(spends="key"),
    "revokeAdminKey": Plan(path=ADMIN_KEY, spends="admin_key"),
    "rotateAdminKey": Plan(path=ADMIN_KEY, spends="admin_key"),
    "revokeJoinToken": Plan(spends="join_token"),
    "createInvitation": creates("/v1/invitations", {"email": "<new>@example.com", "role": "viewer"}),
    "withdrawInvitation": Plan(spends="invitation"),
    "setMemberRole": Plan({"role": "viewer"}, spoils="user"),
    "setTenantMemberRole": Plan({"role": "viewer"}, spoils="user"),
    "removeMember": Plan(spends="user"),
    "removeTenantMember": Plan(spends="user"),
    "createUser": creates("/v1/admin/users", {"email": "<new>@example.com"}),
    "updateUser": Plan({"name": "changed"}, spoils="user"),
    "deleteUser": Plan(spends="user"),
    "createTenant": creates("/v1/admin/tenants", {"name": "<new>"}),
    "setTenantQuota": Plan({"sandboxes": 1}, path=SPARE, spoils="spare_tenant"),
    "suspendTenant": Plan(path=SPARE, spends="spare_tenant"),
    "reinstateTenant": Plan(path=SPARE),
    "deleteTenant": Plan(path=SPARE, spends="spare_tenant"),
    # Sessions
    "signIn": Plan({"email": "<email>", "password": PASSWORD}, spoils="user"),
    "signUp": Plan({"invitation": "<invitation_secret>", "password": PASSWORD}, spends="invitation"),
    "signInWithLink": Plan({"secret": "<sign_in_link>"}, spends="sign_in_link"),
    "signOut": Plan(spends="session"),
    "chooseTenant": Plan({"tenant": "<tenant>"}, spends="session"),
    "changePassword": Plan({"current_password": PASSWORD, "new_password": PASSWORD}, spends="user"),
    "acceptInvitation": Plan({"invitation": "<own_invitation>"}, spends="user"),
    "beginOidcSignIn": Plan(refused=NO_PROVIDER),
    "finishOidcSignIn": Plan(refused=NO_PROVIDER),
}

# These end the use of the stack's one host, so they come last, and in this order.
LAST = ["cordonHost", "drainHost", "uncordonHost", "declareHostLost", "removeHost"]
