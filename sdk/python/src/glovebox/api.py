# Generated from openapi/ by `make generate`. DO NOT EDIT.
"""A function for each operation of the API. It describes a request, which a client then sends.

`Client.call` takes a `Call`, `Client.items` the call of a list, `Client.events` an `Events` and `Client.chunks` a
`Download`. A plain `Route` is for a browser or a WebSocket client, and its `target` is what they need of it.
"""

from __future__ import annotations

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from . import models, params
from ._routes import Call, Content, Download, Events, Route, nothing


def get_health() -> Call[models.Health]:
    """Check that the gateway runs."""
    return Call(
        "GET",
        "/healthz",
        read=models.Health,
    )


def get_readiness() -> Call[models.Health]:
    """Check that the gateway reaches its database."""
    return Call(
        "GET",
        "/readyz",
        read=models.Health,
    )


def get_spec() -> Call[dict[str, Any]]:
    """Get this document."""
    return Call(
        "GET",
        "/openapi.json",
        read=dict,
    )


def list_members(*, limit: int | None = None, cursor: str | None = None) -> Call[models.MemberList]:
    """List the tenant's members.

    Newest first.
    """
    return Call(
        "GET",
        "/v1/members",
        query={"limit": limit, "cursor": cursor},
        read=models.MemberList,
    )


def set_member_role(user: str, body: params.SetRoleRequest) -> Call[models.Member]:
    """Change a member's role.

    The caller must hold every scope of the old role and the new. A change of role revokes the member's tokens and
    invitations. A tenant keeps its last owner.
    """
    return Call(
        "PUT",
        "/v1/members/{user}",
        places={"user": user},
        body=body,
        read=models.Member,
    )


def remove_member(user: str) -> Call[None]:
    """Remove a member.

    Their tokens and invitations end too. A tenant keeps its last owner.
    """
    return Call(
        "DELETE",
        "/v1/members/{user}",
        places={"user": user},
        read=nothing,
    )


def list_invitations(*, limit: int | None = None, cursor: str | None = None) -> Call[models.InvitationList]:
    """List open invitations.

    Newest first.
    """
    return Call(
        "GET",
        "/v1/invitations",
        query={"limit": limit, "cursor": cursor},
        read=models.InvitationList,
    )


def create_invitation(
    body: params.CreateInvitationRequest, *, idempotency_key: str | None = None
) -> Call[models.Invitation]:
    """Invite someone.

    Hand them the `secret`, which works once within 7 days. The caller must hold every scope of the role.
    """
    return Call(
        "POST",
        "/v1/invitations",
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Invitation,
    )


def withdraw_invitation(invitation: str) -> Call[None]:
    """Withdraw an invitation."""
    return Call(
        "DELETE",
        "/v1/invitations/{invitation}",
        places={"invitation": invitation},
        read=nothing,
    )


def list_tokens(*, limit: int | None = None, cursor: str | None = None) -> Call[models.TokenList]:
    """List tokens.

    The working tokens below the caller, newest first. With `keys:read`, all of the tenant's.
    """
    return Call(
        "GET",
        "/v1/tokens",
        query={"limit": limit, "cursor": cursor},
        read=models.TokenList,
    )


def create_token(
    body: params.CreateTokenRequest | None = None, *, idempotency_key: str | None = None
) -> Call[models.Token]:
    """Make a token.

    The token is never wider or longer-lived than the caller's own credential. Asking for more is refused.
    """
    return Call(
        "POST",
        "/v1/tokens",
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Token,
    )


def revoke_token(token: str) -> Call[None]:
    """Revoke a token and all below it.

    For its holder, those above it, and callers with `keys:write`. To others it is not found.
    """
    return Call(
        "DELETE",
        "/v1/tokens/{token}",
        places={"token": token},
        read=nothing,
    )


def list_keys(*, limit: int | None = None, cursor: str | None = None) -> Call[models.KeyList]:
    """List the tenant's API keys.

    Newest first, with revoked and expired ones.
    """
    return Call(
        "GET",
        "/v1/keys",
        query={"limit": limit, "cursor": cursor},
        read=models.KeyList,
    )


def create_key(body: params.CreateKeyRequest | None = None, *, idempotency_key: str | None = None) -> Call[models.Key]:
    """Create an API key.

    The key is never wider or longer-lived than the caller's own.
    """
    return Call(
        "POST",
        "/v1/keys",
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Key,
    )


def revoke_key(key: str) -> Call[None]:
    """Revoke an API key.

    Its tokens and open requests end with it, on every gateway.
    """
    return Call(
        "DELETE",
        "/v1/keys/{key}",
        places={"key": key},
        read=nothing,
    )


def rotate_key(
    key: str, body: params.RotateKeyRequest | None = None, *, idempotency_key: str | None = None
) -> Call[models.Key]:
    """Rotate an API key.

    Makes a key with the same name and scopes. The old one expires after the overlap.
    """
    return Call(
        "POST",
        "/v1/keys/{key}/rotate",
        places={"key": key},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Key,
    )


def name_actors(*, actor: Sequence[str]) -> Call[models.ActorList]:
    """Name the keys and members that events and approvals mention.

    A key has its name, and a member their email address. Any other actor is left out.
    """
    return Call(
        "GET",
        "/v1/actors",
        query={"actor": actor},
        read=models.ActorList,
    )


def list_tenants(*, limit: int | None = None, cursor: str | None = None) -> Call[models.TenantList]:
    """List tenants.

    Newest first.
    """
    return Call(
        "GET",
        "/v1/admin/tenants",
        query={"limit": limit, "cursor": cursor},
        read=models.TenantList,
    )


def create_tenant(body: params.CreateTenantRequest, *, idempotency_key: str | None = None) -> Call[models.Tenant]:
    """Create a tenant."""
    return Call(
        "POST",
        "/v1/admin/tenants",
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Tenant,
    )


def get_tenant(tenant: str) -> Call[models.Tenant]:
    """Get a tenant."""
    return Call(
        "GET",
        "/v1/admin/tenants/{tenant}",
        places={"tenant": tenant},
        read=models.Tenant,
    )


def delete_tenant(tenant: str) -> Call[models.Tenant]:
    """Delete a tenant with all its data.

    Its credentials stop working at once. It is in the state `deleting` until every host has removed its sandboxes
    and snapshots, and is then not found.
    """
    return Call(
        "DELETE",
        "/v1/admin/tenants/{tenant}",
        places={"tenant": tenant},
        read=models.Tenant,
    )


def suspend_tenant(tenant: str) -> Call[models.Tenant]:
    """Suspend a tenant.

    Its credentials get `tenant_suspended`, and its sandboxes are paused.
    """
    return Call(
        "POST",
        "/v1/admin/tenants/{tenant}/suspend",
        places={"tenant": tenant},
        read=models.Tenant,
    )


def reinstate_tenant(tenant: str) -> Call[models.Tenant]:
    """Lift a tenant's suspension.

    Its sandboxes stay paused until they are resumed.
    """
    return Call(
        "POST",
        "/v1/admin/tenants/{tenant}/reinstate",
        places={"tenant": tenant},
        read=models.Tenant,
    )


def list_tenant_keys(tenant: str, *, limit: int | None = None, cursor: str | None = None) -> Call[models.KeyList]:
    """List a tenant's API keys.

    Newest first, with revoked and expired ones.
    """
    return Call(
        "GET",
        "/v1/admin/tenants/{tenant}/keys",
        places={"tenant": tenant},
        query={"limit": limit, "cursor": cursor},
        read=models.KeyList,
    )


def create_tenant_key(
    tenant: str, body: params.CreateKeyRequest | None = None, *, idempotency_key: str | None = None
) -> Call[models.Key]:
    """Create a tenant's API key.

    The key is never longer-lived than the caller's own.
    """
    return Call(
        "POST",
        "/v1/admin/tenants/{tenant}/keys",
        places={"tenant": tenant},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Key,
    )


def revoke_tenant_key(tenant: str, key: str) -> Call[None]:
    """Revoke a tenant's API key.

    Its tokens and open requests end with it, on every gateway.
    """
    return Call(
        "DELETE",
        "/v1/admin/tenants/{tenant}/keys/{key}",
        places={"tenant": tenant, "key": key},
        read=nothing,
    )


def rotate_tenant_key(
    tenant: str, key: str, body: params.RotateKeyRequest | None = None, *, idempotency_key: str | None = None
) -> Call[models.Key]:
    """Rotate a tenant's API key.

    Makes a key with the same name and scopes. The old one expires after the overlap.
    """
    return Call(
        "POST",
        "/v1/admin/tenants/{tenant}/keys/{key}/rotate",
        places={"tenant": tenant, "key": key},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Key,
    )


def list_tenant_members(tenant: str, *, limit: int | None = None, cursor: str | None = None) -> Call[models.MemberList]:
    """List a tenant's members.

    Newest first.
    """
    return Call(
        "GET",
        "/v1/admin/tenants/{tenant}/members",
        places={"tenant": tenant},
        query={"limit": limit, "cursor": cursor},
        read=models.MemberList,
    )


def set_tenant_member_role(tenant: str, user: str, body: params.SetRoleRequest) -> Call[models.Member]:
    """Add a user to a tenant, or change their role.

    Only a `verified` user can be added. A change of role revokes the member's tokens and invitations. A tenant
    keeps its last owner.
    """
    return Call(
        "PUT",
        "/v1/admin/tenants/{tenant}/members/{user}",
        places={"tenant": tenant, "user": user},
        body=body,
        read=models.Member,
    )


def remove_tenant_member(tenant: str, user: str) -> Call[None]:
    """Remove a member.

    Their tokens and invitations end too. A tenant keeps its last owner.
    """
    return Call(
        "DELETE",
        "/v1/admin/tenants/{tenant}/members/{user}",
        places={"tenant": tenant, "user": user},
        read=nothing,
    )


def list_users(
    *, limit: int | None = None, cursor: str | None = None, email: str | None = None
) -> Call[models.UserAccountList]:
    """List users.

    Newest first.
    """
    return Call(
        "GET",
        "/v1/admin/users",
        query={"limit": limit, "cursor": cursor, "email": email},
        read=models.UserAccountList,
    )


def create_user(body: params.CreateUserRequest, *, idempotency_key: str | None = None) -> Call[models.UserAccount]:
    """Create a user.

    One with no password signs in with OpenID Connect.
    """
    return Call(
        "POST",
        "/v1/admin/users",
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.UserAccount,
    )


def get_user(user: str) -> Call[models.UserAccount]:
    """Get a user."""
    return Call(
        "GET",
        "/v1/admin/users/{user}",
        places={"user": user},
        read=models.UserAccount,
    )


def delete_user(user: str) -> Call[None]:
    """Delete a user.

    Refused for a tenant's last owner.
    """
    return Call(
        "DELETE",
        "/v1/admin/users/{user}",
        places={"user": user},
        read=nothing,
    )


def update_user(user: str, body: params.UpdateUserRequest) -> Call[models.UserAccount]:
    """Change a user.

    A new password, or an unlinking, ends the user's sessions.
    """
    return Call(
        "PATCH",
        "/v1/admin/users/{user}",
        places={"user": user},
        body=body,
        read=models.UserAccount,
    )


def list_admin_keys(*, limit: int | None = None, cursor: str | None = None) -> Call[models.KeyList]:
    """List platform admins' keys.

    Newest first, with revoked and expired ones.
    """
    return Call(
        "GET",
        "/v1/admin/keys",
        query={"limit": limit, "cursor": cursor},
        read=models.KeyList,
    )


def create_admin_key(
    body: params.CreateAdminKeyRequest | None = None, *, idempotency_key: str | None = None
) -> Call[models.Key]:
    """Create a platform admin's key.

    The key is never wider or longer-lived than the caller's own.
    """
    return Call(
        "POST",
        "/v1/admin/keys",
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Key,
    )


def revoke_admin_key(key: str) -> Call[None]:
    """Revoke a platform admin's key.

    Its tokens and open requests end with it, on every gateway.
    """
    return Call(
        "DELETE",
        "/v1/admin/keys/{key}",
        places={"key": key},
        read=nothing,
    )


def rotate_admin_key(
    key: str, body: params.RotateKeyRequest | None = None, *, idempotency_key: str | None = None
) -> Call[models.Key]:
    """Rotate a platform admin's key.

    Makes a key with the same name and scopes. The old one expires after the overlap.
    """
    return Call(
        "POST",
        "/v1/admin/keys/{key}/rotate",
        places={"key": key},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Key,
    )


def list_signing_keys(*, limit: int | None = None, cursor: str | None = None) -> Call[models.SigningKeyList]:
    """List the keys that verify tokens.

    Newest first.
    """
    return Call(
        "GET",
        "/v1/admin/signing-keys",
        query={"limit": limit, "cursor": cursor},
        read=models.SigningKeyList,
    )


def rotate_signing_key(*, idempotency_key: str | None = None) -> Call[models.SigningKey]:
    """Rotate the key that signs tokens.

    The old key goes on verifying its tokens until they end.
    """
    return Call(
        "POST",
        "/v1/admin/signing-keys",
        headers={"Idempotency-Key": idempotency_key},
        read=models.SigningKey,
    )


def list_any_audit_events(
    *,
    tenant: str | None = None,
    sandbox: str | None = None,
    actor: str | None = None,
    action: str | None = None,
    outcome: models.AuditOutcome | None = None,
    trace_id: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    reads: bool | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[models.AuditEventList]:
    """List the platform's or a tenant's audit events.

    Newest first. An event is listed as soon as its request has been answered.
    """
    return Call(
        "GET",
        "/v1/admin/audit-events",
        query={
            "tenant": tenant,
            "sandbox": sandbox,
            "actor": actor,
            "action": action,
            "outcome": outcome,
            "trace_id": trace_id,
            "since": since,
            "until": until,
            "reads": reads,
            "limit": limit,
            "cursor": cursor,
        },
        read=models.AuditEventList,
    )


def follow_any_audit_events(
    *,
    tenant: str | None = None,
    sandbox: str | None = None,
    actor: str | None = None,
    action: str | None = None,
    outcome: models.AuditOutcome | None = None,
    trace_id: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    reads: bool | None = None,
    cursor: str | None = None,
) -> Events[models.AuditStreamEvent]:
    """Follow the platform's or a tenant's audit log.

    Sends events as they are sealed, in the order of the chain.
    """
    return Events(
        "GET",
        "/v1/admin/audit-events/follow",
        query={
            "tenant": tenant,
            "sandbox": sandbox,
            "actor": actor,
            "action": action,
            "outcome": outcome,
            "trace_id": trace_id,
            "since": since,
            "until": until,
            "reads": reads,
            "cursor": cursor,
        },
        read=models.AuditStreamEvent,
    )


def export_any_audit_events(
    *,
    tenant: str | None = None,
    sandbox: str | None = None,
    actor: str | None = None,
    action: str | None = None,
    outcome: models.AuditOutcome | None = None,
    trace_id: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    reads: bool | None = None,
    format: models.ExportAnyAuditEventsFormat | None = None,
) -> Download:
    """Export the platform's or a tenant's audit log.

    Streams the chain up to now, oldest first. If it fails midway, the connection is broken.
    """
    return Download(
        "GET",
        "/v1/admin/audit-events/export",
        query={
            "tenant": tenant,
            "sandbox": sandbox,
            "actor": actor,
            "action": action,
            "outcome": outcome,
            "trace_id": trace_id,
            "since": since,
            "until": until,
            "reads": reads,
            "format": format,
        },
    )


def verify_any_audit_events(*, tenant: str | None = None, anchor: str | None = None) -> Call[models.AuditVerification]:
    """Verify the platform's or a tenant's audit log.

    Checks the hash chain, and names the first event that was changed, removed or reordered.
    """
    return Call(
        "GET",
        "/v1/admin/audit-events/verify",
        query={"tenant": tenant, "anchor": anchor},
        read=models.AuditVerification,
    )


def get_tenant_audit_retention(tenant: str) -> Call[models.AuditRetention]:
    """Get how long a tenant's audit events are kept."""
    return Call(
        "GET",
        "/v1/admin/tenants/{tenant}/audit-retention",
        places={"tenant": tenant},
        read=models.AuditRetention,
    )


def set_tenant_audit_retention(tenant: str, body: params.AuditRetention) -> Call[models.AuditRetention]:
    """Set how long a tenant's audit events are kept."""
    return Call(
        "PUT",
        "/v1/admin/tenants/{tenant}/audit-retention",
        places={"tenant": tenant},
        body=body,
        read=models.AuditRetention,
    )


def list_quotas(
    *, search: str | None = None, limit: int | None = None, cursor: str | None = None
) -> Call[models.TenantQuotaList]:
    """List tenants with their quotas and use.

    Newest first.
    """
    return Call(
        "GET",
        "/v1/admin/quotas",
        query={"search": search, "limit": limit, "cursor": cursor},
        read=models.TenantQuotaList,
    )


def get_overview(*, period: models.OverviewPeriod | None = None) -> Call[models.Overview]:
    """Get the installation's figures, now and over time."""
    return Call(
        "GET",
        "/v1/admin/overview",
        query={"period": period},
        read=models.Overview,
    )


def list_shared_profiles(
    *, name: str | None = None, limit: int | None = None, cursor: str | None = None
) -> Call[models.ProfileList]:
    """List shared profiles.

    Newest first.
    """
    return Call(
        "GET",
        "/v1/admin/profiles",
        query={"name": name, "limit": limit, "cursor": cursor},
        read=models.ProfileList,
    )


def create_shared_profile(
    body: params.CreateProfileRequest, *, idempotency_key: str | None = None
) -> Call[models.Profile]:
    """Create a shared profile.

    Every tenant can use it, within its own ceiling. It names no secrets, and includes only shared profiles.
    """
    return Call(
        "POST",
        "/v1/admin/profiles",
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Profile,
    )


def get_shared_profile(profile: str) -> Call[models.Profile]:
    """Get a shared profile."""
    return Call(
        "GET",
        "/v1/admin/profiles/{profile}",
        places={"profile": profile},
        read=models.Profile,
    )


def delete_shared_profile(profile: str) -> Call[None]:
    """Delete a shared profile.

    Refused while a sandbox or another profile uses it.
    """
    return Call(
        "DELETE",
        "/v1/admin/profiles/{profile}",
        places={"profile": profile},
        read=nothing,
    )


def update_shared_profile(profile: str, body: params.UpdateProfileRequest) -> Call[models.Profile]:
    """Change a shared profile.

    The change reaches the sandboxes that use it, but for `filesystem`, which is fixed when one boots.
    """
    return Call(
        "PATCH",
        "/v1/admin/profiles/{profile}",
        places={"profile": profile},
        body=body,
        read=models.Profile,
    )


def get_tenant_ceiling(tenant: str) -> Call[models.Ceiling]:
    """Get a tenant's ceiling."""
    return Call(
        "GET",
        "/v1/admin/tenants/{tenant}/ceiling",
        places={"tenant": tenant},
        read=models.Ceiling,
    )


def set_tenant_ceiling(tenant: str, body: params.Ceiling) -> Call[models.Ceiling]:
    """Replace a tenant's ceiling.

    Its network and command rules reach every sandbox at once. One that falls short of `min_isolation` or
    `filesystem` runs on, but cannot be resumed, forked or rolled back.
    """
    return Call(
        "PUT",
        "/v1/admin/tenants/{tenant}/ceiling",
        places={"tenant": tenant},
        body=body,
        read=models.Ceiling,
    )


def list_pools(*, limit: int | None = None, cursor: str | None = None) -> Call[models.PoolList]:
    """List warm pools.

    Newest first.
    """
    return Call(
        "GET",
        "/v1/admin/pools",
        query={"limit": limit, "cursor": cursor},
        read=models.PoolList,
    )


def create_pool(body: params.CreatePoolRequest, *, idempotency_key: str | None = None) -> Call[models.Pool]:
    """Create a warm pool.

    Every host that can run such a sandbox keeps `minimum` machines waiting, as far as it has room to spare. A
    create of the same template version, runtime and size takes one.
    """
    return Call(
        "POST",
        "/v1/admin/pools",
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Pool,
    )


def get_pool(pool: str) -> Call[models.Pool]:
    """Get a warm pool."""
    return Call(
        "GET",
        "/v1/admin/pools/{pool}",
        places={"pool": pool},
        read=models.Pool,
    )


def delete_pool(pool: str) -> Call[None]:
    """Delete a warm pool.

    The sandboxes that came from it are not affected.
    """
    return Call(
        "DELETE",
        "/v1/admin/pools/{pool}",
        places={"pool": pool},
        read=nothing,
    )


def update_pool(pool: str, body: params.UpdatePoolRequest) -> Call[models.Pool]:
    """Change a warm pool's minimum."""
    return Call(
        "PATCH",
        "/v1/admin/pools/{pool}",
        places={"pool": pool},
        body=body,
        read=models.Pool,
    )


def create_sign_in_link(user: str, body: params.CreateSignInLinkRequest | None = None) -> Call[models.SignInLink]:
    """Create a link that signs a user in once.

    It replaces the user's earlier link, and ends when their password changes.
    """
    return Call(
        "POST",
        "/v1/admin/users/{user}/sign-in-links",
        places={"user": user},
        body=body,
        read=models.SignInLink,
    )


def list_tenant_templates(
    tenant: str, *, limit: int | None = None, cursor: str | None = None
) -> Call[models.TemplateList]:
    """List the templates that a tenant sees."""
    return Call(
        "GET",
        "/v1/admin/tenants/{tenant}/templates",
        places={"tenant": tenant},
        query={"limit": limit, "cursor": cursor},
        read=models.TemplateList,
    )


def share_template(tenant: str, template: str, body: params.ShareTemplateRequest) -> Call[models.Template]:
    """Share a tenant's template with all tenants, or stop.

    All tenants can then use every version of it, including those that its owner builds later.
    """
    return Call(
        "PUT",
        "/v1/admin/tenants/{tenant}/templates/{template}/sharing",
        places={"tenant": tenant, "template": template},
        body=body,
        read=models.Template,
    )


def get_tenant_quota(tenant: str) -> Call[models.QuotaStatus]:
    """Get a tenant's quota and its use."""
    return Call(
        "GET",
        "/v1/admin/tenants/{tenant}/quota",
        places={"tenant": tenant},
        read=models.QuotaStatus,
    )


def set_tenant_quota(tenant: str, body: params.Quota) -> Call[models.QuotaStatus]:
    """Replace a tenant's quota.

    A limit that is left out is lifted. One below the present use ends nothing.
    """
    return Call(
        "PUT",
        "/v1/admin/tenants/{tenant}/quota",
        places={"tenant": tenant},
        body=body,
        read=models.QuotaStatus,
    )


def list_any_usage(
    *,
    tenant: str | None = None,
    from_: str | None = None,
    to: str | None = None,
    group_by: str | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[models.UsageList]:
    """List tenants' usage by day.

    Oldest first, and then by tenant.
    """
    return Call(
        "GET",
        "/v1/admin/usage",
        query={"tenant": tenant, "from": from_, "to": to, "group_by": group_by, "limit": limit, "cursor": cursor},
        read=models.UsageList,
    )


def export_any_usage(
    *, tenant: str | None = None, from_: str | None = None, to: str | None = None, group_by: str | None = None
) -> Download:
    """Export tenants' usage as CSV."""
    return Download(
        "GET",
        "/v1/admin/usage/export",
        query={"tenant": tenant, "from": from_, "to": to, "group_by": group_by},
    )


def ask_for_approval(
    sandbox: str, body: params.AskRequest, *, idempotency_key: str | None = None
) -> Call[models.Approval]:
    """Ask for a host, a secret or a command.

    If the sandbox has a pending or granted approval for the same thing, the answer is that one. What a deny rule
    or the tenant's ceiling forbids gets `policy_denied`.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/approvals",
        places={"sandbox": sandbox},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Approval,
    )


def list_approvals(
    *,
    sandbox: str | None = None,
    state: models.ApprovalState | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[models.ApprovalList]:
    """List approvals.

    Newest first.
    """
    return Call(
        "GET",
        "/v1/approvals",
        query={"sandbox": sandbox, "state": state, "limit": limit, "cursor": cursor},
        read=models.ApprovalList,
    )


def follow_approvals(*, sandbox: str | None = None) -> Events[models.ApprovalStreamEvent]:
    """Follow approvals.

    Sends the pending approvals, then `ready`, and then each approval as it stands whenever its state has changed.
    """
    return Events(
        "GET",
        "/v1/approvals/follow",
        query={"sandbox": sandbox},
        read=models.ApprovalStreamEvent,
    )


def get_approval(approval: str, *, wait_seconds: int | None = None) -> Call[models.Approval]:
    """Read an approval, or wait for its decision."""
    return Call(
        "GET",
        "/v1/approvals/{approval}",
        places={"approval": approval},
        query={"wait_seconds": wait_seconds},
        read=models.Approval,
    )


def decide_approval(approval: str, body: params.DecisionRequest) -> Call[models.Approval]:
    """Grant or deny.

    A grant is in force when the answer comes. The asker cannot grant, and nor can a credential that comes from
    the asker. The same decision by the same caller can be repeated.
    """
    return Call(
        "POST",
        "/v1/approvals/{approval}/decision",
        places={"approval": approval},
        body=body,
        read=models.Approval,
    )


def withdraw_approval(approval: str) -> Call[models.Approval]:
    """Withdraw a grant.

    Connections that rested on it have ended when the answer comes. A command that has begun runs on.
    """
    return Call(
        "POST",
        "/v1/approvals/{approval}/withdraw",
        places={"approval": approval},
        read=models.Approval,
    )


def list_audit_events(
    *,
    sandbox: str | None = None,
    actor: str | None = None,
    action: str | None = None,
    outcome: models.AuditOutcome | None = None,
    trace_id: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    reads: bool | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[models.AuditEventList]:
    """List the tenant's audit events.

    Newest first. An event is listed as soon as its request has been answered.
    """
    return Call(
        "GET",
        "/v1/audit-events",
        query={
            "sandbox": sandbox,
            "actor": actor,
            "action": action,
            "outcome": outcome,
            "trace_id": trace_id,
            "since": since,
            "until": until,
            "reads": reads,
            "limit": limit,
            "cursor": cursor,
        },
        read=models.AuditEventList,
    )


def follow_audit_events(
    *,
    sandbox: str | None = None,
    actor: str | None = None,
    action: str | None = None,
    outcome: models.AuditOutcome | None = None,
    trace_id: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    reads: bool | None = None,
    cursor: str | None = None,
) -> Events[models.AuditStreamEvent]:
    """Follow the tenant's audit log.

    Sends events as they are sealed, in the order of the chain.
    """
    return Events(
        "GET",
        "/v1/audit-events/follow",
        query={
            "sandbox": sandbox,
            "actor": actor,
            "action": action,
            "outcome": outcome,
            "trace_id": trace_id,
            "since": since,
            "until": until,
            "reads": reads,
            "cursor": cursor,
        },
        read=models.AuditStreamEvent,
    )


def export_audit_events(
    *,
    sandbox: str | None = None,
    actor: str | None = None,
    action: str | None = None,
    outcome: models.AuditOutcome | None = None,
    trace_id: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    reads: bool | None = None,
    format: models.ExportAuditEventsFormat | None = None,
) -> Download:
    """Export the tenant's audit log.

    Streams the chain up to now, oldest first. If it fails midway, the connection is broken.
    """
    return Download(
        "GET",
        "/v1/audit-events/export",
        query={
            "sandbox": sandbox,
            "actor": actor,
            "action": action,
            "outcome": outcome,
            "trace_id": trace_id,
            "since": since,
            "until": until,
            "reads": reads,
            "format": format,
        },
    )


def verify_audit_events(*, anchor: str | None = None) -> Call[models.AuditVerification]:
    """Verify the tenant's audit log.

    Checks the hash chain, and names the first event that was changed, removed or reordered.
    """
    return Call(
        "GET",
        "/v1/audit-events/verify",
        query={"anchor": anchor},
        read=models.AuditVerification,
    )


def get_audit_retention() -> Call[models.AuditRetention]:
    """Get how long the tenant's audit events are kept."""
    return Call(
        "GET",
        "/v1/audit-retention",
        read=models.AuditRetention,
    )


def list_connections(sandbox: str, *, limit: int | None = None) -> Call[models.ConnectionList]:
    """Sum up a sandbox's allowed and blocked connections.

    Its latest 10,000 `network.*` audit events by decision, host and port, most recent first.
    """
    return Call(
        "GET",
        "/v1/sandboxes/{sandbox}/connections",
        places={"sandbox": sandbox},
        query={"limit": limit},
        read=models.ConnectionList,
    )


def run_code(
    sandbox: str, body: params.CodeRequest, *, idempotency_key: str | None = None
) -> Call[models.CodeExecution]:
    """Run a cell of code and wait for its end.

    The sandbox's template must be `code`, or built from it. A cell that fails or times out still answers 200. If
    the caller goes away, the cell runs on until its timeout, and a request with the same `Idempotency-Key` gets
    its result.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/code",
        places={"sandbox": sandbox},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.CodeExecution,
    )


def stream_code(
    sandbox: str, body: params.CodeRequest, *, cursor: str | None = None, idempotency_key: str | None = None
) -> Events[models.CodeEvent]:
    """Run a cell of code and stream what it gives.

    The stream ends with an `end` or an `error` event. After an error or a broken connection, repeat the request
    with the same `Idempotency-Key` and the last cursor received. With a cursor, a request never starts a cell.
    """
    return Events(
        "POST",
        "/v1/sandboxes/{sandbox}/code/stream",
        places={"sandbox": sandbox},
        query={"cursor": cursor},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.CodeEvent,
    )


def list_code_contexts(
    sandbox: str, *, limit: int | None = None, cursor: str | None = None
) -> Call[models.CodeContextList]:
    """List contexts.

    Oldest first, with the default contexts that have been started.
    """
    return Call(
        "GET",
        "/v1/sandboxes/{sandbox}/code/contexts",
        places={"sandbox": sandbox},
        query={"limit": limit, "cursor": cursor},
        read=models.CodeContextList,
    )


def create_code_context(
    sandbox: str, body: params.CreateCodeContextRequest | None = None, *, idempotency_key: str | None = None
) -> Call[models.CodeContext]:
    """Create a context.

    A context is a kernel with variables of its own. The answer comes once that is ready.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/code/contexts",
        places={"sandbox": sandbox},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.CodeContext,
    )


def delete_code_context(sandbox: str, context: str) -> Call[None]:
    """Delete a context.

    Its cells end, and so do its kernel and all that this started. A default context is made anew at its next use.
    """
    return Call(
        "DELETE",
        "/v1/sandboxes/{sandbox}/code/contexts/{context}",
        places={"sandbox": sandbox, "context": context},
        read=nothing,
    )


def interrupt_code_context(sandbox: str, context: str, body: params.InterruptCodeRequest | None = None) -> Call[None]:
    """Interrupt a context's cell.

    The context keeps its variables, unless the cell is still running 5 seconds later: then its kernel is killed.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/code/contexts/{context}/interrupt",
        places={"sandbox": sandbox, "context": context},
        body=body,
        read=nothing,
    )


def restart_code_context(sandbox: str, context: str) -> Call[models.CodeContext]:
    """Restart a context.

    Its running cell ends, and so do its kernel and all that this started. The answer comes once a new one is
    ready.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/code/contexts/{context}/restart",
        places={"sandbox": sandbox, "context": context},
        read=models.CodeContext,
    )


def exec_(sandbox: str, body: params.ExecRequest, *, idempotency_key: str | None = None) -> Call[models.ExecResult]:
    """Run a command and wait for its end.

    A command that fails or times out still answers 200. If the caller goes away, the command runs on until its
    timeout, and a request with the same `Idempotency-Key` gets its result.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/exec",
        places={"sandbox": sandbox},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.ExecResult,
    )


def list_processes(sandbox: str, *, limit: int | None = None, cursor: str | None = None) -> Call[models.ProcessList]:
    """List background processes and terminals.

    Oldest first, with those that ended recently.
    """
    return Call(
        "GET",
        "/v1/sandboxes/{sandbox}/processes",
        places={"sandbox": sandbox},
        query={"limit": limit, "cursor": cursor},
        read=models.ProcessList,
    )


def start_process(
    sandbox: str, body: params.StartProcessRequest, *, idempotency_key: str | None = None
) -> Call[models.Process]:
    """Start a background process."""
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/processes",
        places={"sandbox": sandbox},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Process,
    )


def get_process(sandbox: str, process: str) -> Call[models.Process]:
    """Get a process or terminal."""
    return Call(
        "GET",
        "/v1/sandboxes/{sandbox}/processes/{process}",
        places={"sandbox": sandbox, "process": process},
        read=models.Process,
    )


def stream_output(
    sandbox: str,
    process: str,
    *,
    cursor: str | None = None,
    follow: bool | None = None,
    encoding: models.Encoding | None = None,
) -> Events[models.OutputEvent]:
    """Stream a process's output.

    Replays the kept output from `cursor`, then follows it. A followed stream ends with an `exit` or an `error`
    event. After an error or a broken connection, ask again with the last cursor received.
    """
    return Events(
        "GET",
        "/v1/sandboxes/{sandbox}/processes/{process}/output",
        places={"sandbox": sandbox, "process": process},
        query={"cursor": cursor, "follow": follow, "encoding": encoding},
        read=models.OutputEvent,
    )


def acknowledge_output(sandbox: str, process: str, body: params.AcknowledgeRequest) -> Call[None]:
    """Say how much of a process's output has arrived.

    The answer to an `acknowledge` event, which lets a process with `wait_for_reader` go on. It never resumes a
    sandbox. An earlier cursor, or one from before a rollback, changes nothing.
    """
    return Call(
        "PUT",
        "/v1/sandboxes/{sandbox}/processes/{process}/output/acknowledged",
        places={"sandbox": sandbox, "process": process},
        body=body,
        read=nothing,
    )


def write_stdin(sandbox: str, process: str, body: params.StdinRequest) -> Call[None]:
    """Write to a process's standard input.

    The process must be a terminal, or have been started with `open_stdin`.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/processes/{process}/stdin",
        places={"sandbox": sandbox, "process": process},
        body=body,
        read=nothing,
    )


def signal_process(sandbox: str, process: str, body: params.SignalRequest | None = None) -> Call[None]:
    """Signal a process.

    The signal goes to the process group. `SIGKILL` reaches every descendant.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/processes/{process}/signal",
        places={"sandbox": sandbox, "process": process},
        body=body,
        read=nothing,
    )


def wait_for_process(sandbox: str, process: str, body: params.WaitRequest | None = None) -> Call[models.Process]:
    """Wait for a process to end."""
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/processes/{process}/wait",
        places={"sandbox": sandbox, "process": process},
        body=body,
        read=models.Process,
    )


def create_terminal(
    sandbox: str, body: params.CreateTerminalRequest | None = None, *, idempotency_key: str | None = None
) -> Call[models.Process]:
    """Start a terminal.

    A terminal is a process, so the process routes apply to it. It lives on while no client is attached.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/terminals",
        places={"sandbox": sandbox},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Process,
    )


def attach_terminal(sandbox: str, process: str, *, cursor: str | None = None) -> Route:
    """Attach to a terminal over WebSocket.

    Binary frames carry the terminal's bytes in both directions, at most 1 MiB each. Text frames carry JSON: the
    client sends `TerminalResize`, and the server sends `OutputEvent`s of the types `cursor` (after each binary
    frame), `lost`, `rewound`, `exit` and `error`. The server closes after `exit` or `error`.
    """
    return Route(
        "GET",
        "/v1/sandboxes/{sandbox}/terminals/{process}",
        places={"sandbox": sandbox, "process": process},
        query={"cursor": cursor},
    )


def download_file(sandbox: str, *, path: str, user: str | None = None, range: str | None = None) -> Download:
    """Download a file.

    If the transfer fails midway the connection is broken, so a short file never passes for a whole one.
    """
    return Download(
        "GET",
        "/v1/sandboxes/{sandbox}/files",
        places={"sandbox": sandbox},
        query={"path": path, "user": user},
        headers={"Range": range},
    )


def upload_file(
    sandbox: str, content: Content | None = None, *, path: str, user: str | None = None, mode: str | None = None
) -> Call[None]:
    """Upload a file.

    Replaces the file atomically, and makes missing parents. Only the sandbox's disk bounds the size.
    """
    return Call(
        "PUT",
        "/v1/sandboxes/{sandbox}/files",
        places={"sandbox": sandbox},
        query={"path": path, "user": user, "mode": mode},
        content=content,
        read=nothing,
    )


def remove_file(sandbox: str, *, path: str, user: str | None = None, recursive: bool | None = None) -> Call[None]:
    """Remove a file or directory."""
    return Call(
        "DELETE",
        "/v1/sandboxes/{sandbox}/files",
        places={"sandbox": sandbox},
        query={"path": path, "user": user, "recursive": recursive},
        read=nothing,
    )


def stat_file(sandbox: str, *, path: str, user: str | None = None) -> Call[models.FileInfo]:
    """Describe a file.

    A symbolic link is described, not followed.
    """
    return Call(
        "GET",
        "/v1/sandboxes/{sandbox}/files/stat",
        places={"sandbox": sandbox},
        query={"path": path, "user": user},
        read=models.FileInfo,
    )


def list_files(
    sandbox: str, *, path: str, user: str | None = None, limit: int | None = None, cursor: str | None = None
) -> Call[models.FileList]:
    """List a directory.

    In name order.
    """
    return Call(
        "GET",
        "/v1/sandboxes/{sandbox}/files/list",
        places={"sandbox": sandbox},
        query={"path": path, "user": user, "limit": limit, "cursor": cursor},
        read=models.FileList,
    )


def make_directory(
    sandbox: str, body: params.MakeDirectoryRequest, *, idempotency_key: str | None = None
) -> Call[models.FileInfo]:
    """Make a directory.

    Makes missing parents, and succeeds if the directory exists.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/files/mkdir",
        places={"sandbox": sandbox},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.FileInfo,
    )


def move_file(sandbox: str, body: params.MoveRequest, *, idempotency_key: str | None = None) -> Call[models.FileInfo]:
    """Move a file or directory.

    Makes the destination's missing parents.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/files/move",
        places={"sandbox": sandbox},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.FileInfo,
    )


def download_archive(sandbox: str, *, path: str, user: str | None = None) -> Download:
    """Download a directory's contents as a tar.

    If the transfer fails midway the connection is broken.
    """
    return Download(
        "GET",
        "/v1/sandboxes/{sandbox}/files/archive",
        places={"sandbox": sandbox},
        query={"path": path, "user": user},
    )


def upload_archive(sandbox: str, content: Content | None = None, *, path: str, user: str | None = None) -> Call[None]:
    """Unpack a tar into a directory."""
    return Call(
        "PUT",
        "/v1/sandboxes/{sandbox}/files/archive",
        places={"sandbox": sandbox},
        query={"path": path, "user": user},
        content=content,
        read=nothing,
    )


def watch_files(
    sandbox: str, *, path: str, user: str | None = None, recursive: bool | None = None
) -> Events[models.WatchEvent]:
    """Stream changes to a directory.

    No change after the `ready` event is missed without an `overflow` event. Changes are not kept, so a watch has
    no cursor: after `overflow` or `error`, list the directory again.
    """
    return Events(
        "GET",
        "/v1/sandboxes/{sandbox}/files/watch",
        places={"sandbox": sandbox},
        query={"path": path, "user": user, "recursive": recursive},
        read=models.WatchEvent,
    )


def list_hosts(*, limit: int | None = None, cursor: str | None = None) -> Call[models.HostList]:
    """List hosts.

    Newest first, without those that were removed.
    """
    return Call(
        "GET",
        "/v1/admin/hosts",
        query={"limit": limit, "cursor": cursor},
        read=models.HostList,
    )


def get_host(host: str) -> Call[models.Host]:
    """Get a host."""
    return Call(
        "GET",
        "/v1/admin/hosts/{host}",
        places={"host": host},
        read=models.Host,
    )


def remove_host(host: str) -> Call[None]:
    """Remove a host for good.

    It must be `drained`, `lost` or `joining`, or cordoned with nothing that is only there. Its certificate is
    refused at once, and its Postgres role and Redis user are dropped.
    """
    return Call(
        "DELETE",
        "/v1/admin/hosts/{host}",
        places={"host": host},
        read=nothing,
    )


def cordon_host(host: str) -> Call[models.Host]:
    """Close a host to new sandboxes.

    What is there stays.
    """
    return Call(
        "POST",
        "/v1/admin/hosts/{host}/cordon",
        places={"host": host},
        read=models.Host,
    )


def uncordon_host(host: str) -> Call[models.Host]:
    """Open a host again.

    This ends a drain, and takes back the loss of a host that answers.
    """
    return Call(
        "POST",
        "/v1/admin/hosts/{host}/uncordon",
        places={"host": host},
        read=models.Host,
    )


def drain_host(host: str) -> Call[models.Host]:
    """Move everything off a host.

    Cordons the host and answers at once. Running sandboxes move to other hosts, and paused ones and snapshots go
    to the object store. Read the host until its state is `drained`.
    """
    return Call(
        "POST",
        "/v1/admin/hosts/{host}/drain",
        places={"host": host},
        read=models.Host,
    )


def declare_host_lost(host: str) -> Call[models.Host]:
    """Declare a host lost.

    Its running sandboxes end `failed`, which cannot be undone. What is in the object store resumes elsewhere.
    """
    return Call(
        "POST",
        "/v1/admin/hosts/{host}/lost",
        places={"host": host},
        read=models.Host,
    )


def list_host_sandboxes(
    host: str, *, limit: int | None = None, cursor: str | None = None
) -> Call[models.HostSandboxList]:
    """List a host's sandboxes.

    Those of every tenant that have not ended, newest first.
    """
    return Call(
        "GET",
        "/v1/admin/hosts/{host}/sandboxes",
        places={"host": host},
        query={"limit": limit, "cursor": cursor},
        read=models.HostSandboxList,
    )


def list_join_tokens(*, limit: int | None = None, cursor: str | None = None) -> Call[models.JoinTokenList]:
    """List join tokens.

    Newest first, with those that can no longer be used.
    """
    return Call(
        "GET",
        "/v1/admin/join-tokens",
        query={"limit": limit, "cursor": cursor},
        read=models.JoinTokenList,
    )


def create_join_token(
    body: params.CreateJoinTokenRequest | None = None, *, idempotency_key: str | None = None
) -> Call[models.JoinToken]:
    """Create a join token.

    Give it to `gloveboxd agent --join-token`. A host that joins is trusted with the sandboxes that it is given.
    """
    return Call(
        "POST",
        "/v1/admin/join-tokens",
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.JoinToken,
    )


def revoke_join_token(join_token: str) -> Call[None]:
    """Revoke a join token.

    The hosts that have joined with it stay.
    """
    return Call(
        "DELETE",
        "/v1/admin/join-tokens/{join_token}",
        places={"join_token": join_token},
        read=nothing,
    )


def follow_sandboxes(
    *, sandbox: str | None = None, state: models.SandboxState | None = None, label: Sequence[str] | None = None
) -> Events[models.SandboxStreamEvent]:
    """Follow sandboxes.

    Sends those that are not deleted, newest first, then `ready`, and then what has changed, about twice a second.
    After a broken connection, start afresh.
    """
    return Events(
        "GET",
        "/v1/sandboxes/follow",
        query={"sandbox": sandbox, "state": state, "label": label},
        read=models.SandboxStreamEvent,
    )


def list_sandboxes(
    *,
    state: models.SandboxState | None = None,
    label: Sequence[str] | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[models.SandboxList]:
    """List sandboxes.

    Newest first, without deleted ones.
    """
    return Call(
        "GET",
        "/v1/sandboxes",
        query={"state": state, "label": label, "limit": limit, "cursor": cursor},
        read=models.SandboxList,
    )


def create_sandbox(
    body: params.CreateSandboxRequest | None = None, *, idempotency_key: str | None = None
) -> Call[models.Sandbox]:
    """Create a sandbox.

    Answers once the sandbox is ready for a command. The first use of a template on a host can take minutes. Its
    policy starts from the profile `default`, or from the snapshot's. More than that needs `sandboxes:widen`, and
    any secret `secrets:use`.
    """
    return Call(
        "POST",
        "/v1/sandboxes",
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Sandbox,
    )


def get_sandbox(sandbox: str) -> Call[models.Sandbox]:
    """Get a sandbox.

    A sandbox that has ended can still be read, and `reason` says why it ended.
    """
    return Call(
        "GET",
        "/v1/sandboxes/{sandbox}",
        places={"sandbox": sandbox},
        read=models.Sandbox,
    )


def delete_sandbox(sandbox: str) -> Call[None]:
    """Delete a sandbox.

    Succeeds in every state. The sandbox's snapshots and forks live on.
    """
    return Call(
        "DELETE",
        "/v1/sandboxes/{sandbox}",
        places={"sandbox": sandbox},
        read=nothing,
    )


def update_sandbox(sandbox: str, body: params.UpdateSandboxRequest) -> Call[models.Sandbox]:
    """Change a sandbox's lifetime, labels or policy.

    A new policy is in force when this answers. Widening one needs `sandboxes:widen`, and adding a secret
    `secrets:use`. `filesystem` cannot change.
    """
    return Call(
        "PATCH",
        "/v1/sandboxes/{sandbox}",
        places={"sandbox": sandbox},
        body=body,
        read=models.Sandbox,
    )


def pause_sandbox(sandbox: str, body: params.PauseRequest | None = None) -> Call[models.Sandbox]:
    """Pause a sandbox.

    Saves the sandbox durably and frees its CPU and memory. Succeeds if it is paused already.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/pause",
        places={"sandbox": sandbox},
        body=body,
        read=models.Sandbox,
    )


def resume_sandbox(sandbox: str, body: params.ResumeRequest | None = None) -> Call[models.Sandbox]:
    """Resume a sandbox.

    Brings back its processes, terminals and unread output. Succeeds if it runs already. Without
    `memory_snapshot`, as on `kata`, it boots from its disk and processes start afresh.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/resume",
        places={"sandbox": sandbox},
        body=body,
        read=models.Sandbox,
    )


def fork_sandbox(
    sandbox: str, body: params.ForkRequest | None = None, *, idempotency_key: str | None = None
) -> Call[models.Forks]:
    """Fork a sandbox.

    Makes every child or none. Processes go on in each child from where the parent was. Without `memory_snapshot`,
    as on `kata`, each child boots from a copy of the disk and processes start afresh.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/forks",
        places={"sandbox": sandbox},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Forks,
    )


def rollback_sandbox(
    sandbox: str, body: params.RollbackRequest, *, idempotency_key: str | None = None
) -> Call[models.Sandbox]:
    """Roll a sandbox back to a snapshot.

    The sandbox keeps its id, and loses all that it did since. From a snapshot of kind `disk`, processes start
    afresh.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/rollback",
        places={"sandbox": sandbox},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Sandbox,
    )


def get_metrics(sandbox: str, *, since: datetime | None = None, until: datetime | None = None) -> Call[models.Metrics]:
    """Get a sandbox's recent figures.

    A sample for every 5 seconds that it ran in the last hour, oldest first. This neither resumes the sandbox nor
    counts as its use. An ended sandbox has none.
    """
    return Call(
        "GET",
        "/v1/sandboxes/{sandbox}/metrics",
        places={"sandbox": sandbox},
        query={"since": since, "until": until},
        read=models.Metrics,
    )


def get_lineage(sandbox: str) -> Call[models.Lineage]:
    """Get a sandbox's family of forks and snapshots.

    All that descends from its first ancestor, oldest first. What is deleted is there only if it is the sandbox
    itself, or leads to something that is not.
    """
    return Call(
        "GET",
        "/v1/sandboxes/{sandbox}/lineage",
        places={"sandbox": sandbox},
        read=models.Lineage,
    )


def create_snapshot(
    sandbox: str, body: params.CreateSnapshotRequest | None = None, *, idempotency_key: str | None = None
) -> Call[models.Snapshot]:
    """Snapshot a sandbox.

    Answers once the snapshot is durable. The sandbox goes on running.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/snapshots",
        places={"sandbox": sandbox},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Snapshot,
    )


def list_snapshots(
    *, sandbox: str | None = None, name: str | None = None, limit: int | None = None, cursor: str | None = None
) -> Call[models.SnapshotList]:
    """List snapshots.

    Newest first.
    """
    return Call(
        "GET",
        "/v1/snapshots",
        query={"sandbox": sandbox, "name": name, "limit": limit, "cursor": cursor},
        read=models.SnapshotList,
    )


def get_snapshot(snapshot: str) -> Call[models.Snapshot]:
    """Get a snapshot."""
    return Call(
        "GET",
        "/v1/snapshots/{snapshot}",
        places={"snapshot": snapshot},
        read=models.Snapshot,
    )


def delete_snapshot(snapshot: str) -> Call[None]:
    """Delete a snapshot.

    Sandboxes that were made from it are not affected.
    """
    return Call(
        "DELETE",
        "/v1/snapshots/{snapshot}",
        places={"snapshot": snapshot},
        read=nothing,
    )


def list_own_pools(*, limit: int | None = None, cursor: str | None = None) -> Call[models.OwnPoolList]:
    """List the warm pools that serve the tenant.

    Its own and the shared ones, newest first.
    """
    return Call(
        "GET",
        "/v1/pools",
        query={"limit": limit, "cursor": cursor},
        read=models.OwnPoolList,
    )


def list_templates(*, limit: int | None = None, cursor: str | None = None) -> Call[models.TemplateList]:
    """List templates.

    The tenant's own, and the shared ones that these do not hide. Newest first.
    """
    return Call(
        "GET",
        "/v1/templates",
        query={"limit": limit, "cursor": cursor},
        read=models.TemplateList,
    )


def get_template(template: str) -> Call[models.Template]:
    """Get a template."""
    return Call(
        "GET",
        "/v1/templates/{template}",
        places={"template": template},
        read=models.Template,
    )


def delete_template(template: str) -> Call[None]:
    """Delete a template.

    Deletes every version and cancels its builds. Its sandboxes and snapshots go on working.
    """
    return Call(
        "DELETE",
        "/v1/templates/{template}",
        places={"template": template},
        read=nothing,
    )


def list_template_versions(
    template: str, *, limit: int | None = None, cursor: str | None = None
) -> Call[models.TemplateVersionList]:
    """List a template's versions.

    Highest first.
    """
    return Call(
        "GET",
        "/v1/templates/{template}/versions",
        places={"template": template},
        query={"limit": limit, "cursor": cursor},
        read=models.TemplateVersionList,
    )


def get_template_version(template: str, version: int) -> Call[models.TemplateVersion]:
    """Get a version with its defaults."""
    return Call(
        "GET",
        "/v1/templates/{template}/versions/{version}",
        places={"template": template, "version": version},
        read=models.TemplateVersion,
    )


def delete_template_version(template: str, version: int) -> Call[None]:
    """Delete a version and its tags."""
    return Call(
        "DELETE",
        "/v1/templates/{template}/versions/{version}",
        places={"template": template, "version": version},
        read=nothing,
    )


def tag_template(template: str, tag: str, body: params.TagTemplateRequest) -> Call[models.Template]:
    """Make or move a tag."""
    return Call(
        "PUT",
        "/v1/templates/{template}/tags/{tag}",
        places={"template": template, "tag": tag},
        body=body,
        read=models.Template,
    )


def untag_template(template: str, tag: str) -> Call[None]:
    """Delete a tag."""
    return Call(
        "DELETE",
        "/v1/templates/{template}/tags/{tag}",
        places={"template": template, "tag": tag},
        read=nothing,
    )


def list_builds(
    *,
    template: str | None = None,
    state: models.BuildState | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[models.BuildList]:
    """List builds.

    Newest first. A build is kept for 30 days after its end.
    """
    return Call(
        "GET",
        "/v1/builds",
        query={"template": template, "state": state, "limit": limit, "cursor": cursor},
        read=models.BuildList,
    )


def create_build(
    body: params.CreateBuildRequest, *, wait: bool | None = None, idempotency_key: str | None = None
) -> Call[models.Build]:
    """Build a template's next version.

    The version is published once a sandbox has started from it. Until then, and if the build fails, the tags stay
    where they are. A build from a snapshot also needs `snapshots:read` and `sandboxes:write`.
    """
    return Call(
        "POST",
        "/v1/builds",
        query={"wait": wait},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Build,
    )


def build_archive(
    content: Content | None = None,
    *,
    template: str,
    runtime: models.Runtime | None = None,
    wait: bool | None = None,
    idempotency_key: str | None = None,
) -> Call[models.Build]:
    """Build from an archive in one call.

    The archive is what `docker save` writes, an OCI layout, or a context with a Dockerfile at its top. For
    further settings, make an upload and then a build.
    """
    return Call(
        "POST",
        "/v1/builds/archive",
        query={"template": template, "runtime": runtime, "wait": wait},
        headers={"Idempotency-Key": idempotency_key},
        content=content,
        read=models.Build,
    )


def get_build(build: str) -> Call[models.Build]:
    """Get a build."""
    return Call(
        "GET",
        "/v1/builds/{build}",
        places={"build": build},
        read=models.Build,
    )


def cancel_build(build: str) -> Call[models.Build]:
    """Cancel a build."""
    return Call(
        "POST",
        "/v1/builds/{build}/cancel",
        places={"build": build},
        read=models.Build,
    )


def stream_build_log(
    build: str, *, cursor: str | None = None, follow: bool | None = None
) -> Events[models.BuildLogEvent]:
    """Stream a build's log.

    Replays the kept log from `cursor`, then follows it. A followed stream ends with an `end` or an `error` event.
    """
    return Events(
        "GET",
        "/v1/builds/{build}/logs",
        places={"build": build},
        query={"cursor": cursor, "follow": follow},
        read=models.BuildLogEvent,
    )


def list_uploads(*, limit: int | None = None, cursor: str | None = None) -> Call[models.UploadList]:
    """List uploads.

    Newest first.
    """
    return Call(
        "GET",
        "/v1/uploads",
        query={"limit": limit, "cursor": cursor},
        read=models.UploadList,
    )


def create_upload(content: Content | None = None, *, idempotency_key: str | None = None) -> Call[models.Upload]:
    """Upload an archive for builds.

    It is kept for 24 hours, and counts toward the storage quota as it is without compression.
    """
    return Call(
        "POST",
        "/v1/uploads",
        headers={"Idempotency-Key": idempotency_key},
        content=content,
        read=models.Upload,
    )


def delete_upload(upload: str) -> Call[None]:
    """Delete an upload."""
    return Call(
        "DELETE",
        "/v1/uploads/{upload}",
        places={"upload": upload},
        read=nothing,
    )


def get_sandbox_policy(sandbox: str) -> Call[models.EffectivePolicy]:
    """Get a sandbox's effective policy."""
    return Call(
        "GET",
        "/v1/sandboxes/{sandbox}/policy",
        places={"sandbox": sandbox},
        read=models.EffectivePolicy,
    )


def list_profiles(
    *, name: str | None = None, limit: int | None = None, cursor: str | None = None
) -> Call[models.ProfileList]:
    """List profiles.

    The tenant's own and the shared ones, newest first.
    """
    return Call(
        "GET",
        "/v1/profiles",
        query={"name": name, "limit": limit, "cursor": cursor},
        read=models.ProfileList,
    )


def create_profile(body: params.CreateProfileRequest, *, idempotency_key: str | None = None) -> Call[models.Profile]:
    """Create a profile.

    It hides a shared profile of the same name. Giving a secret needs `secrets:use`.
    """
    return Call(
        "POST",
        "/v1/profiles",
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Profile,
    )


def get_profile(profile: str) -> Call[models.Profile]:
    """Get a profile."""
    return Call(
        "GET",
        "/v1/profiles/{profile}",
        places={"profile": profile},
        read=models.Profile,
    )


def delete_profile(profile: str) -> Call[None]:
    """Delete a profile.

    Refused while a sandbox or another profile uses it.
    """
    return Call(
        "DELETE",
        "/v1/profiles/{profile}",
        places={"profile": profile},
        read=nothing,
    )


def update_profile(profile: str, body: params.UpdateProfileRequest) -> Call[models.Profile]:
    """Change a profile.

    The change reaches the sandboxes that use it, but for `filesystem`, which is fixed when one boots.
    """
    return Call(
        "PATCH",
        "/v1/profiles/{profile}",
        places={"profile": profile},
        body=body,
        read=models.Profile,
    )


def get_ceiling() -> Call[models.Ceiling]:
    """Get the tenant's ceiling."""
    return Call(
        "GET",
        "/v1/ceiling",
        read=models.Ceiling,
    )


def list_ports(sandbox: str) -> Call[models.PortList]:
    """List a sandbox's shared ports.

    Lowest first. There are at most 64, so there is one page.
    """
    return Call(
        "GET",
        "/v1/sandboxes/{sandbox}/ports",
        places={"sandbox": sandbox},
        read=models.PortList,
    )


def get_port(sandbox: str, port: int) -> Call[models.Port]:
    """Get a port's URL.

    Every port has one, whether or not a program listens on it. A request to it needs a link, or a key or token
    with the scope `ports:connect`, unless the port is public. A client with no wildcard DNS sends the request to
    the API's own address, with the headers `Glovebox-Sandbox` and `Glovebox-Port`.
    """
    return Call(
        "GET",
        "/v1/sandboxes/{sandbox}/ports/{port}",
        places={"sandbox": sandbox, "port": port},
        read=models.Port,
    )


def share_port(sandbox: str, port: int) -> Call[models.Port]:
    """Make a port public.

    Anyone who knows its URL can then reach it. The tenant's ceiling may forbid that. Forks do not inherit it.
    """
    return Call(
        "PUT",
        "/v1/sandboxes/{sandbox}/ports/{port}/share",
        places={"sandbox": sandbox, "port": port},
        read=models.Port,
    )


def unshare_port(sandbox: str, port: int) -> Call[None]:
    """Make a port private again.

    The open requests of those who came with no credential end.
    """
    return Call(
        "DELETE",
        "/v1/sandboxes/{sandbox}/ports/{port}/share",
        places={"sandbox": sandbox, "port": port},
        read=nothing,
    )


def list_port_links(
    sandbox: str, port: int, *, limit: int | None = None, cursor: str | None = None
) -> Call[models.PortLinkList]:
    """List a port's working links.

    Newest first.
    """
    return Call(
        "GET",
        "/v1/sandboxes/{sandbox}/ports/{port}/links",
        places={"sandbox": sandbox, "port": port},
        query={"limit": limit, "cursor": cursor},
        read=models.PortLinkList,
    )


def create_port_link(
    sandbox: str, port: int, body: params.CreatePortLinkRequest | None = None, *, idempotency_key: str | None = None
) -> Call[models.PortLink]:
    """Make an expiring link to a port.

    The link works in a browser, for this port alone. It ends with the credential that made it at the latest.
    """
    return Call(
        "POST",
        "/v1/sandboxes/{sandbox}/ports/{port}/links",
        places={"sandbox": sandbox, "port": port},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.PortLink,
    )


def revoke_port_link(sandbox: str, port: int, link: str) -> Call[None]:
    """Revoke a link.

    Its open requests end.
    """
    return Call(
        "DELETE",
        "/v1/sandboxes/{sandbox}/ports/{port}/links/{link}",
        places={"sandbox": sandbox, "port": port, "link": link},
        read=nothing,
    )


def open_tunnel(sandbox: str, port: int) -> Route:
    """Open a TCP connection to a port, over WebSocket.

    Binary frames carry the connection's bytes in both directions, at most 1 MiB each. An empty binary frame ends
    its sender's direction, as a half-close does. The server closes with the status 1000 once both directions have
    ended. Any other end means that the connection was cut, and the reason of the close is then a problem's code.
    """
    return Route(
        "GET",
        "/v1/sandboxes/{sandbox}/ports/{port}/tunnel",
        places={"sandbox": sandbox, "port": port},
    )


def list_secrets(
    *, name: str | None = None, limit: int | None = None, cursor: str | None = None
) -> Call[models.SecretList]:
    """List secrets.

    Newest first.
    """
    return Call(
        "GET",
        "/v1/secrets",
        query={"name": name, "limit": limit, "cursor": cursor},
        read=models.SecretList,
    )


def create_secret(body: params.CreateSecretRequest, *, idempotency_key: str | None = None) -> Call[models.Secret]:
    """Create a secret.

    Its value can never be read back.
    """
    return Call(
        "POST",
        "/v1/secrets",
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Secret,
    )


def get_secret(secret: str) -> Call[models.Secret]:
    """Get a secret."""
    return Call(
        "GET",
        "/v1/secrets/{secret}",
        places={"secret": secret},
        read=models.Secret,
    )


def delete_secret(secret: str) -> Call[None]:
    """Delete a secret.

    The sandboxes that name it go on without it.
    """
    return Call(
        "DELETE",
        "/v1/secrets/{secret}",
        places={"secret": secret},
        read=nothing,
    )


def update_secret(secret: str, body: params.UpdateSecretRequest) -> Call[models.Secret]:
    """Change a secret's value, hosts or description.

    Running sandboxes have the change when this answers. A host can be added only along with `value`.
    """
    return Call(
        "PATCH",
        "/v1/secrets/{secret}",
        places={"secret": secret},
        body=body,
        read=models.Secret,
    )


def get_sign_in_methods() -> Call[models.SignInMethods]:
    """List the ways to sign in."""
    return Call(
        "GET",
        "/v1/sign-in",
        read=models.SignInMethods,
    )


def sign_in(body: params.SignInRequest) -> Call[models.Me]:
    """Sign in with a password.

    Sets the session's cookie. After 10 wrong passwords for an address in 15 minutes, the answer is
    `too_many_attempts`.
    """
    return Call(
        "POST",
        "/v1/sign-in",
        body=body,
        read=models.Me,
    )


def begin_oidc_sign_in() -> Route:
    """Begin to sign in with OpenID Connect.

    A browser goes here.
    """
    return Route(
        "GET",
        "/v1/sign-in/oidc",
    )


def finish_oidc_sign_in(*, state: str | None = None, code: str | None = None) -> Route:
    """Finish signing in with OpenID Connect.

    The identity provider sends the browser here. Sets the session's cookie. Other query parameters are ignored.
    """
    return Route(
        "GET",
        "/v1/sign-in/oidc/callback",
        query={"state": state, "code": code},
    )


def sign_up(body: params.SignUpRequest) -> Call[models.Me]:
    """Become a user by invitation.

    Makes a user with the invitation's address, and sets the session's cookie.
    """
    return Call(
        "POST",
        "/v1/sign-up",
        body=body,
        read=models.Me,
    )


def sign_out() -> Call[None]:
    """Sign out.

    Ends the session and its tokens.
    """
    return Call(
        "DELETE",
        "/v1/session",
        read=nothing,
    )


def choose_tenant(body: params.ChooseTenantRequest | None = None) -> Call[models.Me]:
    """Choose the tenant that the session acts in.

    This changes the `csrf_token`, and ends the open requests in the tenant before.
    """
    return Call(
        "PUT",
        "/v1/session/tenant",
        body=body,
        read=models.Me,
    )


def get_me() -> Call[models.Me]:
    """Describe the caller."""
    return Call(
        "GET",
        "/v1/me",
        read=models.Me,
    )


def change_password(body: params.ChangePasswordRequest) -> Call[None]:
    """Change your password.

    Ends your other sessions.
    """
    return Call(
        "PUT",
        "/v1/me/password",
        body=body,
        read=nothing,
    )


def accept_invitation(body: params.AcceptInvitationRequest) -> Call[models.Me]:
    """Accept an invitation.

    It must be for your address.
    """
    return Call(
        "POST",
        "/v1/me/memberships",
        body=body,
        read=models.Me,
    )


def sign_in_with_link(body: params.SignInWithLinkRequest) -> Call[models.Me]:
    """Sign in with a link's secret.

    Uses the link up, and sets the session's cookie.
    """
    return Call(
        "POST",
        "/v1/sign-in/link",
        body=body,
        read=models.Me,
    )


def get_takeover(sandbox: str, *, wait_seconds: int | None = None) -> Call[models.TakeoverStatus]:
    """See who has control, or wait until it is handed back."""
    return Call(
        "GET",
        "/v1/sandboxes/{sandbox}/takeover",
        places={"sandbox": sandbox},
        query={"wait_seconds": wait_seconds},
        read=models.TakeoverStatus,
    )


def take_over(sandbox: str, body: params.TakeoverRequest | None = None) -> Call[models.TakeoverStatus]:
    """Take control, or keep it for longer.

    Only a user's session can. Until the lease runs out, whatever anyone else asks that would change the sandbox
    gets `taken_over`. A sandbox that would time out sooner has its lifetime extended.
    """
    return Call(
        "PUT",
        "/v1/sandboxes/{sandbox}/takeover",
        places={"sandbox": sandbox},
        body=body,
        read=models.TakeoverStatus,
    )


def hand_back(sandbox: str) -> Call[None]:
    """Hand control back.

    Only the holder's session can, or an owner's. Succeeds if nobody has control.
    """
    return Call(
        "DELETE",
        "/v1/sandboxes/{sandbox}/takeover",
        places={"sandbox": sandbox},
        read=nothing,
    )


def watch_terminal(sandbox: str, process: str, *, cursor: str | None = None) -> Route:
    """Watch a terminal over WebSocket.

    As `attachTerminal`, but it changes nothing and resumes no sandbox. The server also sends a `TerminalResize`
    first, and when the size has changed. Any frame from the client ends it with an `error`.
    """
    return Route(
        "GET",
        "/v1/sandboxes/{sandbox}/terminals/{process}/watch",
        places={"sandbox": sandbox, "process": process},
        query={"cursor": cursor},
    )


def get_quota() -> Call[models.QuotaStatus]:
    """Get the tenant's quota and its use."""
    return Call(
        "GET",
        "/v1/quota",
        read=models.QuotaStatus,
    )


def list_usage(
    *,
    from_: str | None = None,
    to: str | None = None,
    group_by: str | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[models.UsageList]:
    """List the tenant's usage by day.

    Oldest first. What runs is counted up to now, and a day with no use is left out.
    """
    return Call(
        "GET",
        "/v1/usage",
        query={"from": from_, "to": to, "group_by": group_by, "limit": limit, "cursor": cursor},
        read=models.UsageList,
    )


def export_usage(*, from_: str | None = None, to: str | None = None, group_by: str | None = None) -> Download:
    """Export the tenant's usage as CSV."""
    return Download(
        "GET",
        "/v1/usage/export",
        query={"from": from_, "to": to, "group_by": group_by},
    )


def list_volumes(
    *, name: str | None = None, limit: int | None = None, cursor: str | None = None
) -> Call[models.VolumeList]:
    """List volumes.

    Newest first.
    """
    return Call(
        "GET",
        "/v1/volumes",
        query={"name": name, "limit": limit, "cursor": cursor},
        read=models.VolumeList,
    )


def create_volume(body: params.CreateVolumeRequest, *, idempotency_key: str | None = None) -> Call[models.Volume]:
    """Create a volume.

    It is empty, and its whole size counts toward the quota `storage_mib`.
    """
    return Call(
        "POST",
        "/v1/volumes",
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Volume,
    )


def get_volume(volume: str) -> Call[models.Volume]:
    """Get a volume."""
    return Call(
        "GET",
        "/v1/volumes/{volume}",
        places={"volume": volume},
        read=models.Volume,
    )


def delete_volume(volume: str) -> Call[None]:
    """Delete a volume.

    Refused while a sandbox has it, even a paused one.
    """
    return Call(
        "DELETE",
        "/v1/volumes/{volume}",
        places={"volume": volume},
        read=nothing,
    )


def resize_volume(volume: str, body: params.ResizeVolumeRequest) -> Call[models.Volume]:
    """Resize a volume.

    It applies to running sandboxes too. A size below what the volume holds is refused.
    """
    return Call(
        "PATCH",
        "/v1/volumes/{volume}",
        places={"volume": volume},
        body=body,
        read=models.Volume,
    )


def revert_volume(volume: str, *, idempotency_key: str | None = None) -> Call[models.Volume]:
    """Take a lost volume back to its last save.

    Whatever was written after `saved_at` is given up for good, even if its host returns.
    """
    return Call(
        "POST",
        "/v1/volumes/{volume}/revert",
        places={"volume": volume},
        headers={"Idempotency-Key": idempotency_key},
        read=models.Volume,
    )


def download_volume_file(volume: str, *, path: str, range: str | None = None) -> Download:
    """Download a file from a volume.

    If the transfer fails midway the connection is broken, so a short file never passes for a whole one.
    """
    return Download(
        "GET",
        "/v1/volumes/{volume}/files",
        places={"volume": volume},
        query={"path": path},
        headers={"Range": range},
    )


def upload_volume_file(
    volume: str,
    content: Content | None = None,
    *,
    path: str,
    mode: str | None = None,
    owner: str | None = None,
    group: str | None = None,
    overwrite: bool | None = None,
) -> Call[None]:
    """Upload a file to a volume.

    Replaces the file atomically, and makes missing parents.
    """
    return Call(
        "PUT",
        "/v1/volumes/{volume}/files",
        places={"volume": volume},
        query={"path": path, "mode": mode, "owner": owner, "group": group, "overwrite": overwrite},
        content=content,
        read=nothing,
    )


def remove_volume_file(volume: str, *, path: str, recursive: bool | None = None) -> Call[None]:
    """Remove a file or directory from a volume."""
    return Call(
        "DELETE",
        "/v1/volumes/{volume}/files",
        places={"volume": volume},
        query={"path": path, "recursive": recursive},
        read=nothing,
    )


def change_volume_file(volume: str, body: params.ChangeVolumeFileRequest, *, path: str) -> Call[models.FileInfo]:
    """Change the mode or owner of a file in a volume."""
    return Call(
        "PATCH",
        "/v1/volumes/{volume}/files",
        places={"volume": volume},
        query={"path": path},
        body=body,
        read=models.FileInfo,
    )


def stat_volume_file(volume: str, *, path: str) -> Call[models.FileInfo]:
    """Describe a file in a volume.

    A symbolic link is described, not followed. `owner` and `group` are numbers, since a volume has no accounts.
    """
    return Call(
        "GET",
        "/v1/volumes/{volume}/files/stat",
        places={"volume": volume},
        query={"path": path},
        read=models.FileInfo,
    )


def list_volume_files(
    volume: str, *, path: str, limit: int | None = None, cursor: str | None = None
) -> Call[models.FileList]:
    """List a directory of a volume.

    In name order.
    """
    return Call(
        "GET",
        "/v1/volumes/{volume}/files/list",
        places={"volume": volume},
        query={"path": path, "limit": limit, "cursor": cursor},
        read=models.FileList,
    )


def make_volume_directory(
    volume: str, body: params.MakeVolumeDirectoryRequest, *, idempotency_key: str | None = None
) -> Call[models.FileInfo]:
    """Make a directory in a volume.

    Makes missing parents, and succeeds if the directory exists.
    """
    return Call(
        "POST",
        "/v1/volumes/{volume}/files/mkdir",
        places={"volume": volume},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.FileInfo,
    )


def move_volume_file(
    volume: str, body: params.MoveVolumeFileRequest, *, idempotency_key: str | None = None
) -> Call[models.FileInfo]:
    """Move a file or directory within a volume.

    Makes the destination's missing parents.
    """
    return Call(
        "POST",
        "/v1/volumes/{volume}/files/move",
        places={"volume": volume},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.FileInfo,
    )


def list_webhooks(*, limit: int | None = None, cursor: str | None = None) -> Call[models.WebhookList]:
    """List webhooks.

    Newest first.
    """
    return Call(
        "GET",
        "/v1/webhooks",
        query={"limit": limit, "cursor": cursor},
        read=models.WebhookList,
    )


def create_webhook(body: params.CreateWebhookRequest, *, idempotency_key: str | None = None) -> Call[models.Webhook]:
    """Create a webhook.

    The caller must also be able to read what the webhook will be told: `sandboxes:read` for `sandbox.*`,
    `snapshots:read` for `snapshot.*`, `approvals:read` for `approval.*` and `audit:read` for the other types.
    """
    return Call(
        "POST",
        "/v1/webhooks",
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Webhook,
    )


def get_webhook(webhook: str) -> Call[models.Webhook]:
    """Get a webhook."""
    return Call(
        "GET",
        "/v1/webhooks/{webhook}",
        places={"webhook": webhook},
        read=models.Webhook,
    )


def delete_webhook(webhook: str) -> Call[None]:
    """Delete a webhook and its deliveries."""
    return Call(
        "DELETE",
        "/v1/webhooks/{webhook}",
        places={"webhook": webhook},
        read=nothing,
    )


def update_webhook(webhook: str, body: params.UpdateWebhookRequest) -> Call[models.Webhook]:
    """Change a webhook.

    A change of `events` needs the scopes to read them. A change of `url` needs those of every type that the
    webhook takes or has deliveries of.
    """
    return Call(
        "PATCH",
        "/v1/webhooks/{webhook}",
        places={"webhook": webhook},
        body=body,
        read=models.Webhook,
    )


def rotate_webhook_secret(
    webhook: str, body: params.RotateWebhookSecretRequest | None = None, *, idempotency_key: str | None = None
) -> Call[models.Webhook]:
    """Replace a webhook's secret."""
    return Call(
        "POST",
        "/v1/webhooks/{webhook}/rotate",
        places={"webhook": webhook},
        headers={"Idempotency-Key": idempotency_key},
        body=body,
        read=models.Webhook,
    )


def test_webhook(webhook: str, *, idempotency_key: str | None = None) -> Call[models.WebhookDelivery]:
    """Send a message of the type `webhook.test`."""
    return Call(
        "POST",
        "/v1/webhooks/{webhook}/test",
        places={"webhook": webhook},
        headers={"Idempotency-Key": idempotency_key},
        read=models.WebhookDelivery,
    )


def list_webhook_deliveries(
    webhook: str,
    *,
    state: models.WebhookDeliveryState | None = None,
    limit: int | None = None,
    cursor: str | None = None,
) -> Call[models.WebhookDeliveryList]:
    """List a webhook's deliveries.

    Newest first. They are kept for 7 days.
    """
    return Call(
        "GET",
        "/v1/webhooks/{webhook}/deliveries",
        places={"webhook": webhook},
        query={"state": state, "limit": limit, "cursor": cursor},
        read=models.WebhookDeliveryList,
    )


def get_webhook_delivery(webhook: str, delivery: str) -> Call[models.WebhookDelivery]:
    """Get a delivery."""
    return Call(
        "GET",
        "/v1/webhooks/{webhook}/deliveries/{delivery}",
        places={"webhook": webhook, "delivery": delivery},
        read=models.WebhookDelivery,
    )


def redeliver_webhook(
    webhook: str, delivery: str, *, idempotency_key: str | None = None
) -> Call[models.WebhookDelivery]:
    """Send a delivery's message again."""
    return Call(
        "POST",
        "/v1/webhooks/{webhook}/deliveries/{delivery}/redeliver",
        places={"webhook": webhook, "delivery": delivery},
        headers={"Idempotency-Key": idempotency_key},
        read=models.WebhookDelivery,
    )
