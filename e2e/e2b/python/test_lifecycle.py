import uuid

import pytest
from e2b import Sandbox, SandboxException, SandboxNotFoundException, SandboxQuery, SandboxState, Template

from support import Create, native, raw, until

# /dev/shm is memory, so it tells a restored sandbox from one that has booted afresh.
MARK = "echo disk > ~/mark; echo memory > /dev/shm/mark"


def marks(sandbox: Sandbox) -> list[str]:
    return sandbox.commands.run("cat ~/mark /dev/shm/mark; true").stdout.split()


def await_pause(sandbox: Sandbox) -> None:
    sandbox.set_timeout(1)
    until(lambda: native("GET", f"/sandboxes/{sandbox.sandbox_id}")["state"] == "paused")


def test_a_pause_keeps_memory_and_tokens(create: Create) -> None:
    sandbox = create(envs={"GREETING": "hello"}, lifecycle={"paused_retention": 7200})
    sandbox.commands.run(MARK)
    assert [sandbox.pause(strict=True), sandbox.pause(), sandbox.is_running()] == [True, False, False]
    info = sandbox.get_info()
    assert info.state == SandboxState.PAUSED
    assert info.paused_expires_at
    assert (info.paused_expires_at - info.end_at).total_seconds() == 7200
    sandbox.set_paused_retention(None)
    assert sandbox.get_info().paused_expires_at is None
    with pytest.raises(SandboxNotFoundException):
        sandbox.set_timeout(100)
    with pytest.raises(SandboxException, match="does not support a change of cpuCount"):
        sandbox.connect(on_resume={"cpu_count": 2})

    sandbox.connect()
    assert marks(sandbox) == ["disk", "memory"]
    assert sandbox.commands.run("echo $GREETING $E2B_SANDBOX $E2B_TEMPLATE_ID").stdout == "hello true base\n"

    sandbox.pause()
    sandbox.connect(on_resume="reboot")
    assert marks(sandbox) == ["disk"]
    sandbox.commands.run(MARK)
    sandbox.pause(mode="filesystem")
    assert raw("GET", f"/sandboxes/{sandbox.sandbox_id}").json()["pauseMode"] == "filesystem"
    assert marks(Sandbox.connect(sandbox.sandbox_id)) == ["disk"]


def test_a_command_resumes_what_its_timeout_paused(create: Create) -> None:
    sandbox = create(lifecycle={"on_timeout": "pause", "auto_resume": True})
    sandbox.commands.run(MARK)
    await_pause(sandbox)
    native("PATCH", f"/sandboxes/{sandbox.sandbox_id}", {"timeout_seconds": 300})
    assert marks(sandbox) == ["disk", "memory"]
    assert sandbox.get_info().lifecycle == {"on_timeout": "pause", "auto_resume": True, "paused_retention": None}


def test_a_timeout_can_pause_the_filesystem_alone(create: Create) -> None:
    sandbox = create(lifecycle={"on_timeout": {"action": "pause", "mode": "filesystem"}})
    sandbox.commands.run(MARK)
    await_pause(sandbox)
    assert marks(sandbox.connect()) == ["disk"]
    sandbox.commands.run(MARK)
    sandbox.pause()
    assert marks(sandbox.connect()) == ["disk", "memory"]


def test_forks_have_the_memory_and_tokens_of_their_own(create: Create) -> None:
    metadata = {"run": uuid.uuid4().hex, "k=v": "no label"}
    parent = create(metadata=metadata, network={"allow_public_traffic": False})
    parent.commands.run(MARK)
    children = [child for child in parent.fork(count=2, timeout=100) if isinstance(child, Sandbox)]
    assert len(Sandbox.list(SandboxQuery(metadata=metadata)).next_items()) == 3
    assert len({each.traffic_access_token for each in [parent, *children]}) == 3
    children[0].commands.run("echo changed > ~/mark")
    assert [marks(each)[0] for each in [parent, *children]] == ["disk", "changed", "disk"]
    assert marks(children[1]) == ["disk", "memory"]
    assert children[1].get_info().network == {"allow_public_traffic": False}
    assert [child.kill() for child in children] == [True, True]


def test_snapshots_by_id_and_by_name(create: Create) -> None:
    def listed(**filters: str) -> list[str]:
        pages, found = Sandbox.list_snapshots(limit=1, **filters), []
        while pages.has_next:
            found += [each.snapshot_id for each in pages.next_items()]
        return found

    source, name = create(), f"snap-{uuid.uuid4().hex[:8]}"
    source.commands.run(MARK)
    unnamed = source.create_snapshot()
    superseded = source.create_snapshot(name, mode="filesystem")
    source.commands.run("echo newer > ~/mark")
    named = source.create_snapshot(name, mode="filesystem")
    assert (unnamed.names, named.names, named.snapshot_id) == ([], [f"{name}:default"], superseded.snapshot_id)
    with pytest.raises(SandboxException, match="a template is named"):
        source.create_snapshot("base")
    source.kill()

    assert listed(sandbox_id=source.sandbox_id)[::2] == [named.snapshot_id, unnamed.snapshot_id]
    assert listed(name=name) == listed(name=named.snapshot_id) == [named.snapshot_id]
    assert listed(name=unnamed.snapshot_id) == [unnamed.snapshot_id]
    assert Template.exists(name)
    scopes = ["templates:read", "sandboxes:read", "sandboxes:write"]
    narrow = native("POST", "/keys", {"name": "narrow", "scopes": scopes})["key"]
    with pytest.raises(SandboxException, match=r"403: .*snapshots:read"):
        create(name, api_key=narrow)
    assert [Template.exists(each, api_key=narrow) for each in ("base", name)] == [True, False]
    assert marks(create(unnamed.snapshot_id)) == ["disk", "memory"]
    restored = create(name)
    assert marks(restored) == ["newer"]
    assert [each.sandbox_id for each in Sandbox.list(SandboxQuery(template=name)).next_items()] == [restored.sandbox_id]

    for snapshot in (unnamed, named):
        assert [Sandbox.delete_snapshot(snapshot.snapshot_id) for _ in range(2)] == [True, False]
    assert listed(sandbox_id=source.sandbox_id) == []
