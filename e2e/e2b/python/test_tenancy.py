import os
import uuid
from collections.abc import Iterator
from typing import Any

import pytest
from e2b import (
    AuthenticationException,
    RateLimitException,
    Sandbox,
    SandboxException,
    SandboxNotFoundException,
    Secret,
    Volume,
    VolumeNotFoundException,
)

from support import audit, native, until


class Tenant:
    """A new one, with the default ceiling."""

    def __init__(self) -> None:
        self.path = ""
        self.path = "/" + self.admin("POST", "", {"name": f"e2b-{uuid.uuid4().hex}"})["id"]
        self.key: str = self.admin("POST", "/keys", {"name": "test"})["key"]

    def admin(self, method: str, suffix: str, body: object = None) -> Any:
        return native(method, f"/admin/tenants{self.path}{suffix}", body, os.environ["GLOVEBOX_ADMIN_KEY"])

    def allowed(self, sandbox: Sandbox) -> Any:
        return native("GET", f"/sandboxes/{sandbox.sandbox_id}", key=self.key)["network"]["allow"]


@pytest.fixture
def tenant() -> Iterator[Tenant]:
    made = Tenant()
    yield made
    made.admin("DELETE", "")


@pytest.mark.upstream
def test_internet_and_public_ports_stay_within_the_ceiling(tenant: Tenant) -> None:
    sandbox = Sandbox.create(api_key=tenant.key)
    assert "does not allow api.example.com" in sandbox.commands.run("curl -s http://api.example.com").stdout
    ceiling = {"allow": ["*.example.com", "a.example.net"], "deny": ["a.example.net"]}
    tenant.admin("PUT", "/ceiling", {"network": ceiling, "public_ports": False})
    sandbox.update_network({"allow_internet_access": True})
    assert tenant.allowed(sandbox) == ["*.example.com"]
    with pytest.raises(SandboxException, match=r"403: .* is outside the tenant's ceiling"):
        sandbox.update_network({"allow_out": ["example.org"]})
    sandbox.kill()

    with pytest.raises(SandboxException, match="403: the tenant's ceiling forbids public ports"):
        Sandbox.create(api_key=tenant.key, network={"allow_public_traffic": True})
    assert Sandbox.list(api_key=tenant.key).next_items() == []
    narrow = tenant.admin("POST", "/keys", {"name": "narrow", "scopes": ["sandboxes:read", "sandboxes:write"]})["key"]
    sandbox = Sandbox.create(api_key=narrow)
    assert tenant.allowed(sandbox) == []
    assert sandbox.get_info().network == {"allow_public_traffic": False}
    with pytest.raises(Exception, match="commands:write"):
        sandbox.commands.run("true")
    with pytest.raises(Exception, match=r"403: .*secrets:write"):
        Secret.create("name", "a secret value", api_key=narrow)


def test_quotas_and_rates_apply(tenant: Tenant) -> None:
    tenant.admin("PUT", "/quota", {"sandboxes": 1, "lifetime_seconds": 200})
    sandbox = Sandbox.create(api_key=tenant.key)
    info = sandbox.connect().get_info()
    assert round((info.end_at - info.started_at).total_seconds()) == 200
    with pytest.raises(RateLimitException, match="the quota sandboxes"):
        sandbox.fork(timeout=100)

    def is_limited() -> bool:
        try:
            sandbox.get_info(retries=0)
        except RateLimitException:
            return True
        return False

    tenant.admin("PUT", "/quota", {"requests_per_second": 1})
    until(is_limited)


def test_another_tenant_sees_nothing(tenant: Tenant, sandbox: Sandbox) -> None:
    volume = Volume.create(f"own-{uuid.uuid4().hex}")
    with pytest.raises(SandboxNotFoundException):
        Sandbox.connect(sandbox.sandbox_id, api_key=tenant.key)
    with pytest.raises(VolumeNotFoundException):
        Volume.connect(volume.volume_id, api_key=tenant.key)
    assert Sandbox.kill(sandbox.sandbox_id, api_key=tenant.key) is False
    assert Sandbox.list(api_key=tenant.key).next_items() == Volume.list(api_key=tenant.key) == []
    assert Volume.destroy(volume.volume_id)


@pytest.mark.parametrize("kind", ["keys", "tokens"])
def test_access_tokens_act_as_their_key_and_end_with_it(sandbox: Sandbox, kind: str) -> None:
    made = native("POST", f"/{kind}", {"name": "brief"} if kind == "keys" else {"sandboxes": [sandbox.sandbox_id]})
    borrowed = Sandbox.connect(sandbox.sandbox_id, api_key=made.get("key") or made["token"])
    borrowed.files.write("/tmp/borrowed", "text")
    actions = {event["action"] for event in audit(sandbox.sandbox_id) if made["id"] in event["actor"]}
    assert actions == {"sandbox.connect", "file.upload"}

    native("DELETE", f"/{kind}/{made['id']}")
    with pytest.raises(AuthenticationException):
        borrowed.files.read("/tmp/borrowed")
    assert sandbox.files.read("/tmp/borrowed") == "text"
