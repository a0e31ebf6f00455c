import hashlib
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import pytest
from e2b import (
    AsyncSandbox,
    AuthenticationException,
    CommandExitException,
    CommandHandle,
    InvalidArgumentException,
    NotFoundException,
    PtySize,
    Sandbox,
    SandboxException,
    SandboxNotRunningException,
    TimeoutException,
)

import daemon
from support import Create, native, until


def test_output_status_user_folder_and_variables(sandbox: Sandbox) -> None:
    pieces: list[str] = []
    result = sandbox.commands.run("echo é😀; echo b >&2; shopt -q login_shell; cat", on_stdout=pieces.append)
    assert (result.stdout, result.stderr, result.exit_code, result.error, pieces) == (
        "é😀\n",
        "b\n",
        0,
        None,
        ["é😀\n"],
    )
    show = "echo $(whoami) $PWD $HOME $A $E2B_SANDBOX $E2B_SANDBOX_ID"
    assert (
        sandbox.commands.run(show, cwd=".local").stdout
        == f"user /home/user/.local /home/user true {sandbox.sandbox_id}\n"
    )
    assert sandbox.commands.run(show, user="root", envs={"A": "a"}).stdout.startswith("root /home/user /root a true")
    assert sandbox.commands.run("print(6 * 7)", shell=["python", "-c"]).stdout == "42\n"
    assert sandbox.commands.run("").exit_code == 0
    sandbox.commands.run("sudo true && type git ss curl pgrep python3")


def test_failures_have_their_classes(sandbox: Sandbox) -> None:
    with pytest.raises(CommandExitException) as failed:
        sandbox.commands.run("echo no >&2; exit 3")
    assert (failed.value.exit_code, failed.value.stderr, failed.value.error) == (3, "no\n", "exit status 3")
    with pytest.raises(InvalidArgumentException, match="/nowhere"):
        sandbox.commands.run("true", cwd="/nowhere")
    with pytest.raises(InvalidArgumentException, match="cannot name a variable"):
        sandbox.commands.run("true", envs={"A=B": "c"})
    with pytest.raises(AuthenticationException, match="no user"):
        sandbox.commands.run("true", user="stranger")
    with pytest.raises(NotFoundException):
        sandbox.commands.connect(999_999)
    with pytest.raises(NotFoundException):
        sandbox.commands.send_stdin(999_999, "x")
    assert not sandbox.commands.kill(999_999)


def test_a_timeout_kills(sandbox: Sandbox) -> None:
    with pytest.raises(TimeoutException):
        sandbox.commands.run("sleep 1001", timeout=1)
    until(lambda: all("sleep 1001" not in each.args for each in sandbox.commands.list()))


def test_much_output_arrives_whole_and_needs_no_reader(sandbox: Sandbox) -> None:
    flood = "dd if=/dev/zero bs=1M count=12"
    assert len(sandbox.commands.run(flood).stdout) == 12 << 20
    sandbox.commands.run(f"{flood}; touch /tmp/unread", background=True).disconnect()
    until(lambda: sandbox.files.exists("/tmp/unread"))


def test_list_connect_and_kill(sandbox: Sandbox) -> None:
    script = 'echo $$; read line; echo "got $line"'
    handle = sandbox.commands.run(script, background=True, stdin=True, envs={"A": "a"}, cwd="/tmp")
    assert next(iter(handle))[0] == f"{handle.pid}\n"
    handle.disconnect()
    [listed] = [each for each in sandbox.commands.list() if each.pid == handle.pid]
    assert (listed.cmd, listed.args, listed.envs, listed.cwd) == ("/bin/bash", ["-l", "-c", script], {"A": "a"}, "/tmp")
    again = sandbox.commands.connect(handle.pid)
    again.send_stdin("it\n")
    assert again.wait().stdout == "got it\n"
    assert sandbox.commands.connect(handle.pid).wait().exit_code == 0

    sleeper = sandbox.commands.run("sleep 1000", background=True)
    with pytest.raises(SandboxException, match="without standard input"):
        sleeper.send_stdin("x")
    assert sleeper.kill()
    assert not sleeper.kill()
    with pytest.raises(CommandExitException) as killed:
        sleeper.wait()
    assert (killed.value.exit_code, killed.value.error) == (-1, "signal: killed")


def test_input_in_pieces_and_as_a_stream(sandbox: Sandbox) -> None:
    large = bytes(range(256)) * 12_000
    handle = sandbox.commands.run("sha256sum", background=True, stdin=True)
    handle.send_stdin(large)
    handle.send_stdin("")
    sandbox.commands.stream_input(handle.pid, ["é", b"\xff"])
    handle.close_stdin()
    assert handle.wait().stdout.split()[0] == hashlib.sha256(large + "é".encode() + b"\xff").hexdigest()
    with pytest.raises(NotFoundException):
        sandbox.commands.stream_input(handle.pid, ["late"])


def read_until(screen: Iterator[tuple[object, object, bytes | None]], wanted: bytes) -> None:
    shown = b""
    while wanted not in shown:
        shown += next(screen)[2] or b""


def test_a_terminal(sandbox: Sandbox) -> None:
    terminal: CommandHandle[str] = sandbox.pty.create(PtySize(rows=24, cols=80), envs={"A": "a"}, cwd="/tmp")
    sandbox.pty.send_stdin(terminal.pid, b"echo $A $TERM $PWD $(stty size)\n")
    read_until(iter(terminal), b"a xterm-256color /tmp 24 80")
    terminal.disconnect()
    assert [each.args for each in sandbox.commands.list() if each.pid == terminal.pid] == [["-i", "-l"]]
    with pytest.raises(InvalidArgumentException, match="has a terminal"):
        sandbox.commands.send_stdin(terminal.pid, "x")

    again = sandbox.pty.connect(terminal.pid)
    sandbox.pty.resize(terminal.pid, PtySize(rows=30, cols=100))
    sandbox.pty.stream_input(terminal.pid, ["stty size", "; exit\n"])
    shown: list[bytes] = []
    assert again.wait(on_pty=shown.append).exit_code == 0
    assert b"30 100" in b"".join(shown)
    assert sandbox.pty.kill(sandbox.pty.create(PtySize(rows=1, cols=1)).pid)


@pytest.mark.anyio
async def test_async_commands_and_terminals(async_sandbox: AsyncSandbox) -> None:
    handle = await async_sandbox.commands.run("cat", background=True, stdin=True)
    async with async_sandbox.commands.stream_input(handle.pid) as typed:
        await typed.send("a")
        await typed.send(b"b")
    await handle.close_stdin()
    assert (await handle.wait()).stdout == "ab"
    with pytest.raises(NotFoundException):
        await async_sandbox.commands.stream_input(handle.pid).close()

    shown: list[bytes] = []
    terminal = await async_sandbox.pty.create(PtySize(rows=24, cols=80), on_data=shown.append)
    await async_sandbox.pty.send_stdin(terminal.pid, b"echo $((6 * 7)); exit\n")
    await terminal.wait()
    assert b"42" in b"".join(shown)


def test_what_the_packages_never_send(sandbox: Sandbox) -> None:
    def rpc(procedure: str, body: object, **headers: str) -> tuple[int, str]:
        answer = daemon.call(sandbox, "POST", "/process.Process/" + procedure, headers, json=body)
        return answer.status_code, answer.json().get("code")

    handle = sandbox.commands.run("trap 'exit 7' TERM; echo; sleep 1000 & wait", background=True)
    next(iter(handle))
    assert rpc("SendSignal", {"process": {"pid": handle.pid}, "signal": "SIGNAL_SIGHUP"}) == (400, "invalid_argument")
    assert rpc("SendSignal", {"process": {"pid": handle.pid}, "signal": "SIGNAL_SIGTERM"}) == (200, None)
    with pytest.raises(CommandExitException, match="code 7"):
        sandbox.commands.connect(handle.pid).wait()
    assert rpc("List", {"novelty": True}) == (400, "invalid_argument")
    assert rpc("Novelty", {}) == (501, "unimplemented")
    assert rpc("List", {}, **{"X-Access-Token": "wrong"}) == (401, "unauthenticated")
    assert daemon.call(sandbox, "POST", "/init").json()["code"] == 501
    allowed = daemon.call(
        sandbox, "OPTIONS", "/files", {"X-Access-Token": "", "Access-Control-Request-Headers": "e2b-sandbox-id"}
    )
    assert (allowed.status_code, allowed.headers["Access-Control-Allow-Origin"]) == (204, "*")


def test_rules_audit_and_the_end_of_a_sandbox(create: Create) -> None:
    own = create(envs={"A": "sandbox's"})
    assert (
        daemon.call(own, "GET", "/envs").json().items() >= {"A": "sandbox's", "E2B_SANDBOX_ID": own.sandbox_id}.items()
    )
    native("PATCH", f"/sandboxes/{own.sandbox_id}", {"commands": {"allow": ["echo", "sleep"], "default": "deny"}})
    assert own.commands.run("echo $A").stdout == "sandbox's\n"
    with pytest.raises(SandboxException, match="policy does not allow"):
        own.commands.run("touch file")
    own.files.write("note", "secret")
    events = native("GET", f"/audit-events?sandbox={own.sandbox_id}")["items"]
    seen = [
        (each["action"], each["outcome"], each["details"].get("command") or each["details"].get("path"))
        for each in events
    ]
    assert {("process.start", "refused", "touch file"), ("file.upload", "succeeded", "note")} <= set(seen), seen
    assert "secret" not in str(events)

    handle = own.commands.run("sleep 1000", background=True)
    assert own.is_running()
    own.kill()
    with pytest.raises(SandboxNotRunningException):
        handle.wait()
    assert not own.is_running()
    for attempt in (lambda: own.commands.run("echo"), lambda: own.files.read("note"), lambda: own.files.list("/")):
        with pytest.raises(SandboxNotRunningException):
            attempt()


def test_traffic_wakes_a_sandbox_with_its_processes_and_watchers(create: Create) -> None:
    own = create(lifecycle={"on_timeout": "pause", "auto_resume": True})
    handle = own.commands.run("cat", background=True, stdin=True)
    watcher = own.files.watch_dir("/tmp")
    own.pause()
    with pytest.raises(SandboxNotRunningException):
        handle.wait()
    assert own.get_info().state == "paused"
    own.files.write("/tmp/woken", "x")
    until(lambda: any(event.name == "woken" for event in watcher.get_new_events()))
    again = own.commands.connect(handle.pid)
    again.send_stdin("still here")
    again.close_stdin()
    assert again.wait().stdout == "still here"


def test_a_tag_names_a_process(sandbox: Sandbox) -> None:
    message = json.dumps({"process": {"cmd": "cat"}, "tag": "mine"}).encode()
    frame = bytes(1) + len(message).to_bytes(4, "big") + message
    with ThreadPoolExecutor() as pool:
        headers = {"Content-Type": "application/connect+json"}
        stream = pool.submit(daemon.call, sandbox, "POST", "/process.Process/Start", headers, content=frame)
        until(lambda: any(each.tag == "mine" for each in sandbox.commands.list()))
        assert (
            daemon.call(sandbox, "POST", "/process.Process/CloseStdin", json={"process": {"tag": "mine"}}).json() == {}
        )
        assert stream.result().content.endswith(b'"status":"exit status 0"}}}\x02\0\0\0\x02{}')


def test_revoking_the_key_ends_a_stream(sandbox: Sandbox) -> None:
    key = native(
        "POST", "/keys", {"name": "short-lived", "scopes": ["sandboxes:read", "sandboxes:write", "commands:write"]}
    )
    limited = Sandbox.connect(sandbox.sandbox_id, api_key="e2b_" + key["key"].removeprefix("gb_"))
    with pytest.raises(SandboxException, match="files:read"):
        limited.files.read("/etc/passwd")
    handle = limited.commands.run("sleep 1000", background=True)
    native("DELETE", f"/keys/{key['id']}")
    with pytest.raises(AuthenticationException):
        handle.wait()
    assert sandbox.commands.kill(handle.pid)
