import base64
import json
import os
import uuid
from typing import Any

import httpx
import pytest
from e2b import ALL_TRAFFIC, Sandbox, SandboxException, Secret, SecretException, SecretNotFoundException

from support import Create, audit, http, native, until

SERVER = """
import http.server, json, ssl, threading
class Echo(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({name.lower(): value for name, value in self.headers.items()}).encode())
secure = http.server.HTTPServer(("127.0.0.1", 8443), Echo)
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("key.pem")
secure.socket = context.wrap_socket(secure.socket, server_side=True)
threading.Thread(target=secure.serve_forever).start()
http.server.HTTPServer(("127.0.0.1", 8000), Echo).serve_forever()
"""


def serve(sandbox: Sandbox) -> None:
    sandbox.files.write("server.py", SERVER)
    sandbox.commands.run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout - > key.pem"
    )
    sandbox.commands.run("python3 server.py", background=True, timeout=0)


def visit(sandbox: Sandbox, port: int, token: str | None = None) -> httpx.Response:
    """Sends the port's name to the gateway's own address, so that no resolver is asked for it."""
    return http.get(
        "/", headers={"Host": sandbox.get_host(port)} | ({"e2b-traffic-access-token": token} if token else {})
    )


def fetch(sandbox: Sandbox, name: str = "api", variable: str = "GLOVEBOX_TEST_HTTPS", flags: str = "") -> Any:
    """Returns the headers that the upstream got, or None if the connection failed."""
    url = os.environ[variable].replace("api.", f"{name}.")
    body = sandbox.commands.run(f"curl -sk {flags} {url} || echo failed").stdout
    if body == "failed\n":
        return None
    return {key: values[0] for key, values in json.loads(bytes(b ^ 0xFF for b in base64.b64decode(body))).items()}


def test_ports_are_public_by_default(create: Create) -> None:
    sandbox = create(network={"mask_request_host": "inside:${PORT}", "https_ports": [8443]})
    closed = visit(sandbox, 8000)
    assert (closed.status_code, closed.json()["port"], closed.json()["sandboxId"]) == (502, 8000, sandbox.sandbox_id)
    assert "port is not open" in closed.json()["message"]
    serve(sandbox)
    until(lambda: visit(sandbox, 8000).is_success)
    assert visit(sandbox, 8000).json()["host"] == "inside:8000"
    assert visit(sandbox, 8443).json()["host"] == "inside:8443"

    path = f"/sandboxes/{sandbox.sandbox_id}/ports"
    assert [(port["port"], port["url"]) for port in native("GET", path)["items"]] == [(0, None)]
    assert native("GET", path + "/8000")["public"]
    with pytest.raises(AssertionError, match="every port of the sandbox is public"):
        native("DELETE", path + "/8000/share")
    native("DELETE", path + "/0/share")
    assert visit(sandbox, 8000).status_code == 403
    native("PUT", path + "/0/share")
    sandbox.kill()
    assert until(lambda: "was not found" in visit(sandbox, 8000).json().get("message", ""))


def test_private_ports_need_the_traffic_token(create: Create, sandbox: Sandbox) -> None:
    private = create(network={"allow_public_traffic": False})
    serve(private)
    token = private.traffic_access_token
    assert token
    until(lambda: visit(private, 8000, token).is_success)
    assert token not in visit(private, 8000, token).text
    for wrong in (None, "0" * 40, sandbox.traffic_access_token):
        assert visit(private, 8000, wrong).status_code == 403
    routed = {"E2b-Sandbox-Id": private.sandbox_id, "E2b-Sandbox-Port": "8000", "E2B-Traffic-Access-Token": token}
    assert http.get("/sandboxes", headers=routed).json()["host"] == "localhost:8000"
    # It opens neither the daemon nor the API.
    as_access = {"E2b-Sandbox-Id": private.sandbox_id, "X-Access-Token": token}
    assert http.get("/files?path=server.py", headers=as_access).status_code == 401
    assert http.get("/v2/sandboxes", headers={"X-API-KEY": token}).status_code == 401


@pytest.mark.upstream
def test_rules_that_allow_win_over_those_that_deny(create: Create) -> None:
    sandbox, address = create(), os.environ["GLOVEBOX_TEST_ADDRESS"]
    assert fetch(sandbox)
    for rules, reached in [
        ({"allow_internet_access": False}, []),
        ({"deny_out": [ALL_TRAFFIC], "allow_out": ["api.example.com"]}, ["api"]),
        ({"allow_out": ["other.example.com"]}, ["other"]),
        ({"deny_out": [f"{address}/24"]}, []),
        ({"deny_out": [f"{address}/24"], "allow_out": [address]}, ["api", "other"]),
        ({}, ["api", "other"]),
    ]:
        sandbox.update_network(rules)
        assert [name for name in ("api", "other") if fetch(sandbox, name)] == reached, rules
        info = sandbox.get_info()
        assert info.allow_internet_access == rules.pop("allow_internet_access", None)
        assert info.network == rules | {"allow_public_traffic": True}
    until(lambda: any(event["action"] == "network.blocked" for event in audit(sandbox.sandbox_id)))
    native("PATCH", f"/sandboxes/{sandbox.sandbox_id}", {"network": {"allow": ["a.example.com"]}})
    assert sandbox.get_info().network == {
        "allow_out": ["a.example.com"],
        "deny_out": [ALL_TRAFFIC],
        "allow_public_traffic": True,
    }


@pytest.mark.upstream
def test_headers_and_secrets_are_added_outside_the_sandbox(create: Create) -> None:
    name = f"key-{uuid.uuid4().hex[:8]}"
    secret = Secret.create(name, "first value", randomized_placeholder=True)
    own = {"Authorization": f"Bearer {Secret.fill(secret)}", "x-literal": "a literal credential"}
    rules = {
        "*.example.com": [{"transform": {"headers": {"X-Wild": "yes"}}}],
        "api.example.com": [{"transform": {"headers": own}}],
    }
    sandbox = create(network={"rules": rules}, envs={"TOKEN": Secret.fill(secret)})
    assert sandbox.get_info().network == {"rules": rules, "allow_public_traffic": True}
    assert "first value" not in sandbox.commands.run("env").stdout

    sent = '-H "X-Own: $TOKEN" -H "X-Literal: forged"'
    got = fetch(sandbox, flags=sent + ' --http1.1 -H "Connection: X-Literal"')
    assert [got["Authorization"], got["X-Literal"], got["X-Own"]] == [
        "Bearer first value",
        own["x-literal"],
        "first value",
    ]
    assert "X-Wild" not in got
    other = fetch(sandbox, "other", flags=sent)
    assert other["X-Wild"] == "yes"
    assert other["X-Own"].startswith("glovebox_secret_")
    assert "X-Literal" not in fetch(sandbox, variable="GLOVEBOX_TEST_HTTP")
    log = json.dumps(audit(sandbox.sandbox_id))
    assert "X-Literal" in log
    assert own["x-literal"] not in log

    Secret.update(name, "second value")
    assert fetch(sandbox)["Authorization"] == "Bearer second value"
    with pytest.raises(SandboxException, match="stands for no secret"):
        sandbox.update_network({"rules": {"api.example.com": [{"transform": {"headers": {"A": Secret.fill(name)}}}]}})
    with pytest.raises(SandboxException, match="could be sent nowhere"):
        create(envs={"TOKEN": Secret.fill(secret)})
    Secret.destroy(name)
    assert "Authorization" not in fetch(sandbox)
    sandbox.update_network({})
    assert "X-Literal" not in fetch(sandbox)


def test_secrets_are_listed_and_never_shown() -> None:
    name = f"Key-{uuid.uuid4().hex[:8]}"
    made = Secret.create(name, "a secret value", {"team": "a\0b"})
    plain = Secret.create(name.replace("-", "_"), "another value")
    assert (made.name, made.version, made.metadata) == (name.lower(), 1, {"team": "a\0b"})
    assert Secret.fill(made) == Secret.fill(name.lower())
    assert Secret.get_info(made.secret_id) == Secret.get_info(name) == made
    assert Secret.get_info(name, include_placeholder=False).placeholder is None
    pages = Secret.list(limit=1)
    assert [pages.next_items()[0], pages.next_items()[0]] == [plain, made]

    assert Secret.update(name, "a second value").metadata == made.metadata
    updated = Secret.update(made.secret_id, "a third value", {})
    assert (updated.version, updated.metadata) == (3, {})
    for bad_name, value, message in [
        (name, "a secret value", "409"),
        ("sec_a", "a secret value", "400"),
        ("a", "short", "8 bytes"),
    ]:
        with pytest.raises(SecretException, match=message):
            Secret.create(bad_name, value)
    assert [Secret.destroy(name), Secret.destroy(name), Secret.exists(name)] == [True, False, False]
    assert Secret.destroy(plain.secret_id)
    with pytest.raises(SecretNotFoundException):
        Secret.update(name, "a secret value")
