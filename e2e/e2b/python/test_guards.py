"""What holds the native API back holds a sandbox's traffic back too."""

import os
import uuid

import httpx
import pytest
from e2b import RateLimitException, Sandbox, SandboxException

from support import Create, http, native, until


def admin(method: str, path: str, body: object = None) -> dict[str, str]:
    return native(method, "/admin" + path, body, key=os.environ["GLOVEBOX_ADMIN_KEY"])


def test_a_person_in_control_keeps_the_program_out(create: Create) -> None:
    own = create()
    handle = own.commands.run("cat", background=True, stdin=True)
    tenant = native("GET", "/me")["tenant"]["id"]
    account = {"email": f"{uuid.uuid4().hex}@example.com", "password": uuid.uuid4().hex}
    admin("PUT", f"/tenants/{tenant}/members/{admin('POST', '/users', account)['id']}", {"role": "owner"})
    with httpx.Client(base_url=http.base_url, trust_env=False) as person:
        person.post("/v1/sign-in", json=account | {"tenant": tenant}).raise_for_status()
        person.headers["X-CSRF-Token"] = person.get("/v1/me").json()["session"]["csrf_token"]
        person.put(f"/v1/sandboxes/{own.sandbox_id}/takeover", json={"reason": "looking around"}).raise_for_status()
        for attempt in (
            lambda: own.commands.run("true"),
            lambda: handle.send_stdin("x"),
            handle.kill,
            lambda: own.files.write("a", "x"),
            lambda: own.set_paused_retention(3600),
        ):
            with pytest.raises(SandboxException, match="looking around"):
                attempt()
        assert own.files.exists("/etc/passwd")
        person.delete(f"/v1/sandboxes/{own.sandbox_id}/takeover").raise_for_status()
    assert handle.kill()


def test_the_rate_applies(sandbox: Sandbox) -> None:
    def is_refused() -> bool:
        try:
            return not all(sandbox.files.exists("/") for _ in range(3))
        except RateLimitException:
            return True

    quotas = f"/tenants/{native('GET', '/me')['tenant']['id']}/quota"
    admin("PUT", quotas, {"requests_per_second": 1})
    try:
        until(is_refused)
    finally:
        admin("PUT", quotas, {})
    until(lambda: not is_refused())
