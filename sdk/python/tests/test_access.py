import os
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import pytest

from glovebox import Client, Sandbox, errors
from support import PATIENCE, eventually


def test_network_rules_and_secrets(client, sandbox, name):
    # It answers with its Authorization header backwards, since the secret itself would be blanked out.
    upstream = os.environ["GLOVEBOX_TEST_UPSTREAM"]
    host = urlsplit(upstream).netloc
    fetch = f'curl -sSf -H "Authorization: $TOKEN" {upstream}'
    assert not sandbox.run(fetch).ok

    secret = client.secrets.create(name, "first-value", hosts=[host])
    sandbox.update(network={"allow": [{"host": host, "methods": ["GET"]}]}, secrets=[{"name": name, "env": "TOKEN"}])
    assert sandbox.policy().network.allow[0].host == host
    eventually(lambda: sandbox.run('test -n "$TOKEN"').ok)
    assert sandbox.run(f"echo $TOKEN; {fetch}", check=True).stdout == f"{secret.placeholder}\neulav-tsrif"
    client.secrets.update(secret.id, value="second-value")
    assert sandbox.run(fetch, check=True).stdout == "eulav-dnoces"

    sandbox.update(network=sandbox.info.network)
    assert [found.id for found in client.secrets.list(name=name)] == [secret.id]
    client.secrets.delete(secret.id)
    assert list(client.secrets.list(name=name)) == []


def test_ports(client, shared, name):
    def visit(url):
        # Not every resolver knows the names below localhost.
        parts = urlsplit(url)
        return httpx.get(f"{client.url}/?{parts.query}", headers={"Host": parts.netloc}).status_code

    ports = shared.ports
    assert ports.request(8000, "GET").json()["code"] == "port_closed"
    shared.files.write(f"{name}/index.html", "hello")
    server = shared.start("python3 -m http.server 8000", cwd=name)
    eventually(lambda: ports.request(8000, "GET", "/index.html", headers={"Authorization": "own"}).text == "hello")

    link = ports.link(8000, ttl_seconds=600)
    assert (visit(ports.url(8000)), visit(link.url)) == (401, 200)
    ports.revoke(link)
    assert visit(link.url) == 401
    assert (visit(ports.share(8000).url), [port.port for port in ports.list()]) == (200, [8000])
    ports.unshare(8000)
    assert visit(ports.url(8000)) == 401
    server.kill()


def test_a_token_reaches_only_what_it_was_given(client, shared):
    token = client.tokens.create(scopes=["commands:write"], sandboxes=[shared.id], actor="helper", ttl_seconds=600)
    assert token.id in [found.id for found in client.tokens.list()]
    with Client(api_key=token.token) as helper:
        sandbox = Sandbox(helper, shared.id)
        assert sandbox.run("echo hello").stdout == "hello\n"
        with pytest.raises(errors.Forbidden):
            sandbox.delete()
        client.tokens.revoke(token.id)
        with pytest.raises(errors.Unauthenticated):
            sandbox.run("true")


def test_approvals(client):
    token = client.tokens.create(scopes=["commands:write", "approvals:ask", "approvals:read"])
    with (
        ThreadPoolExecutor() as pool,
        Client(api_key=token.token) as agent,
        Sandbox.create(client=client, commands={"ask": ["whoami", "hostname"]}) as own,
    ):
        sandbox = Sandbox(agent, own.id)
        with pytest.raises(errors.ApprovalRequired) as raised:
            sandbox.run("whoami")
        assert client.approvals.get(raised.value.approval).command == "whoami"
        waited = pool.submit(agent.approvals.wait, raised.value.approval)
        client.approvals.decide(raised.value.approval, "timed", duration_seconds=600)
        assert (waited.result(PATIENCE).state, sandbox.run("whoami").stdout) == ("granted", "user\n")
        assert client.approvals.withdraw(raised.value.approval).state == "withdrawn"

        running = pool.submit(sandbox.run, "hostname", approval_wait_seconds=PATIENCE)
        client.approvals.decide(next(client.approvals.follow(sandbox=own.id)).id, "once")
        assert running.result(PATIENCE).ok

        asked = sandbox.ask(host="api.example.com:443", reason="The tests need it.")
        client.approvals.decide(asked.id, "deny", note="No.")
        assert [found.note for found in agent.approvals.list(sandbox=own.id, state="denied")] == ["No."]
