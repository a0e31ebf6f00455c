import uuid
from datetime import datetime, timedelta, timezone
from typing import Any

import pytest
from e2b import (
    AsyncSandbox,
    AuthenticationException,
    Sandbox,
    SandboxException,
    SandboxNotFoundException,
    SandboxQuery,
    SandboxState,
)

from support import Create, native, raw, until


def listed(order: Any = None, **query: Any) -> list[str]:
    pages, found = Sandbox.list(SandboxQuery(**query), limit=1, order=order), []
    while pages.has_next:
        found += [each.sandbox_id for each in pages.next_items()]
    return found


def seconds_left(sandbox: Sandbox) -> float:
    return (sandbox.get_info().end_at - datetime.now(timezone.utc)).total_seconds()


def test_info_and_lists_keep_metadata_of_any_text(create: Create) -> None:
    run = {"run": uuid.uuid4().hex}
    odd = {"a b": "c&d+%41", "k=v": "é\0😀", "": "no key", "long": "x" * 5000}
    many = {f"key{n}": str(n) for n in range(80)}
    first = create(metadata=run | odd | many, cpu_count=2, memory_mb=256)
    second = create(metadata=run)

    info = first.get_info()
    assert info.metadata == run | odd | many
    assert (info.template_id, info.name, info.state) == ("base", "base", SandboxState.RUNNING)
    assert (info.cpu_count, info.memory_mb) == (2, 256)
    assert abs(info.end_at - info.started_at - timedelta(seconds=300)) < timedelta(seconds=1)
    assert info.lifecycle == {"on_timeout": "kill", "auto_resume": False, "paused_retention": None}
    own = native("GET", f"/sandboxes/{second.sandbox_id}")
    assert own["labels"] == run
    assert "memory_snapshot" in own["capabilities"]

    both = [first.sandbox_id, second.sandbox_id]
    assert listed(metadata=run) == both[::-1]
    assert listed("asc", metadata=run, template="base") == both
    assert listed(metadata=odd | {"key0": "0", "key9": "9"}) == both[:1]
    assert listed(metadata={"k=v": "é"}) == []
    assert listed(metadata=run, template="code-interpreter-v1") == []
    assert listed(metadata=run, started_after=second.get_info().started_at) == both[1:]
    second.pause()
    assert listed(metadata=run, state=[SandboxState.PAUSED]) == both[1:]
    assert listed(metadata=run, state=[SandboxState.RUNNING]) == both[:1]
    older = [each["sandboxID"] for each in raw("GET", "/sandboxes").json()]
    assert [each in older for each in both] == [True, False]


def test_connect_only_extends_and_set_timeout_also_shortens(create: Create) -> None:
    sandbox = create(timeout=1000)
    sandbox.connect(timeout=10)
    assert 700 < seconds_left(sandbox) <= 1000
    sandbox.connect(timeout=2000)
    assert 1700 < seconds_left(sandbox) <= 2000
    sandbox.set_timeout(0)
    until(lambda: sandbox.sandbox_id not in listed())
    assert sandbox.kill() is False


@pytest.mark.parametrize("sandbox_id", ["nosuchsandbox", "non-existing-sandbox"])
def test_a_missing_sandbox_is_not_found(sandbox_id: str) -> None:
    calls: list[Any] = [Sandbox.get_info, Sandbox.connect, Sandbox.pause, Sandbox.fork, Sandbox.get_metrics]
    calls += [Sandbox.create_snapshot, lambda id: Sandbox.set_timeout(id, 5), lambda id: Sandbox.update_network(id, {})]
    for call in [*calls, lambda id: Sandbox.set_paused_retention(id, None)]:
        with pytest.raises(SandboxNotFoundException):
            call(sandbox_id)
    assert Sandbox.kill(sandbox_id) is False


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"template": "nothing"}, "404: template 'nothing' not found"),
        ({"timeout": -1}, "400: timeout is -1"),
        ({"timeout": 10**6}, "400: timeout_seconds is 1000000"),
        ({"cpu_count": 1000}, "400: "),
        ({"envs": {"A=B": "c"}}, "400: the name"),
        ({"mcp": {"duckduckgo": {}}}, "does not support the option mcp"),
        ({"iam": {"tokens": {"a": {"audience": "b", "token_type": "JWT-SVID"}}}}, "does not support workload identity"),
        ({"lifecycle": {"paused_retention": 5}}, "400: pausedRetentionSeconds is 5"),
        ({"network": {"egress_proxy": {"address": "proxy.example.com:1080"}}}, "does not support egressProxy"),
        ({"network": {"dns_servers": ["192.0.2.1"]}}, "does not support dnsServers"),
        ({"network": {"expose_localhost_ports": False}}, "does not support exposeLocalhostPorts"),
        ({"network": {"deny_out": ["example.com"]}}, "takes only addresses"),
        ({"network": {"allow_out": ["not a host"]}}, "is not valid"),
        ({"network": {"https_ports": [49983]}}, "httpsPorts takes"),
        ({"network": {"mask_request_host": "a\r\nb"}}, "maskRequestHost must be a host"),
        ({"network": {"rules": {"*": []}}}, "is not valid"),
        ({"network": {"rules": {"example.com": [{"transform": {"headers": {"Host": "a"}}}]}}}, "no header that"),
    ],
)
def test_a_bad_create_names_its_cause(options: dict[str, Any], message: str) -> None:
    before = listed()
    with pytest.raises(SandboxException, match=message):
        Sandbox.create(**options)
    assert set(listed()) <= set(before)


def test_nothing_unknown_is_ignored() -> None:
    for answer, status, message in [
        (raw("POST", "/v2/sandboxes", {"templateID": "base", "gpu": 1}), 400, 'not support the field "gpu"'),
        (raw("POST", "/v2/sandboxes", {"templateID": "base", "network": {"x": 1}}), 400, 'not support the field "x"'),
        (raw("POST", "/v2/sandboxes", {"templateID": "base", "timeout": "1"}), 400, '"timeout" cannot be this string'),
        (raw("GET", "/v2/sandboxes?colour=red"), 400, 'not support the query parameter "colour"'),
        (raw("GET", "/v2/sandboxes?limit=101"), 400, "from 1 to 100"),
        (raw("GET", "/v2/sandboxes?nextToken=x"), 400, "not from this list"),
        (raw("GET", "/v2/sandboxes?template=%00"), 400, "no NUL"),
        (raw("GET", "/sandboxes/abc/logs"), 501, "not support GET /sandboxes/abc/logs"),
    ]:
        assert (answer.status_code, answer.json()["code"]) == (status, status)
        assert message in answer.json()["message"]
    with pytest.raises(AuthenticationException):
        Sandbox.create(api_key="e2b_" + "0" * 40)


def test_an_idempotency_key_makes_one_sandbox(create: Create) -> None:
    key = str(uuid.uuid4())
    private = {"allow_public_traffic": False}
    first, second = (create(idempotency_key=key, network=private) for _ in range(2))
    assert (first.sandbox_id, first.traffic_access_token) == (second.sandbox_id, second.traffic_access_token)
    for options in ({"network": private, "timeout": 5}, {"network": private | {"mask_request_host": "other"}}, {}):
        with pytest.raises(SandboxException, match="409"):
            create(idempotency_key=key, **options)
    assert first.get_info().network == private


def test_the_routes_of_older_packages() -> None:
    made = raw("POST", "/sandboxes", {"templateID": "base", "timeout": 100, "secure": True, "metadata": {}})
    assert made.status_code == 201
    path, token = f"/sandboxes/{made.json()['sandboxID']}", made.json()["envdAccessToken"]
    assert raw("POST", path + "/connect", {"timeout": 100}).status_code == 200
    assert raw("POST", path + "/refreshes", {"duration": 200}).status_code == 204
    assert raw("POST", path + "/resume", {"timeout": 100}).status_code == 409
    assert raw("POST", path + "/pause").status_code == 204
    resumed = raw("POST", path + "/resume", {"timeout": 100, "autoPause": False})
    assert (resumed.status_code, resumed.json()["envdAccessToken"]) == (201, token)
    assert raw("DELETE", path).status_code == 204


def test_metrics(sandbox: Sandbox) -> None:
    sample = until(sandbox.get_metrics)[0]
    assert sample.cpu_count == 1
    assert 0 < sample.mem_used < sample.mem_total
    assert sample.disk_used < sample.disk_total
    assert sandbox.get_metrics(start=sample.timestamp, end=sample.timestamp) == [sample]
    assert sandbox.get_metrics(end=sample.timestamp - timedelta(hours=1)) == []


async def test_the_asynchronous_package() -> None:
    run = {"run": uuid.uuid4().hex}
    sandbox = await AsyncSandbox.create(metadata=run)
    assert await sandbox.pause() is True
    [info] = await AsyncSandbox.list(SandboxQuery(metadata=run)).next_items()
    assert (info.sandbox_id, info.state) == (sandbox.sandbox_id, SandboxState.PAUSED)
    await AsyncSandbox.connect(sandbox.sandbox_id)
    assert (await sandbox.get_info()).state == SandboxState.RUNNING
    assert await sandbox.kill() is True
    with pytest.raises(SandboxNotFoundException):
        await sandbox.get_info()
