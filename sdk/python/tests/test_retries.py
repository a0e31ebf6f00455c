import io
import socket

import pytest

from glovebox import Client, Sandbox, api, errors
from proxy import Answer, cut_after, drop, drop_when, problem
from support import eventually, text


def keys(requests):
    return [request.headers["Idempotency-Key"] for request in requests]


def test_a_command_whose_answers_are_lost_runs_once(proxy, remote, name, waits):
    proxy.plan("/exec", drop, cut_after(100), Answer(502))
    assert remote.run(f"echo ran >> {name}; cat {name}").stdout == "ran\n"
    assert remote.files.read_text(name) == "ran\n"
    first = keys(proxy.seen("/exec"))
    assert (len(first), len(set(first))) == (4, 1)

    assert remote.run(f"echo ran >> {name}; cat {name}").stdout == "ran\nran\n"


def test_a_command_that_is_cut_off_while_it_runs_is_joined(proxy, remote, shared, name):
    def release():
        shared.files.write(f"{name}.go", "")
        return True

    proxy.plan("/exec", drop_when(lambda: shared.files.exists(name)), drop_when(release))
    assert remote.run(f"echo ran >> {name}; until [ -e {name}.go ]; do sleep 0.05; done; cat {name}").stdout == "ran\n"
    assert len(proxy.seen("/exec")) == 3


def test_what_is_created_is_created_once(proxy, proxied, name, waits):
    for ending in ("/sandboxes", "/forks", "/processes", "/snapshots"):
        proxy.plan(ending, drop)
    with Sandbox.create(client=proxied, labels={"test": name}) as sandbox, sandbox.fork() as (fork,):
        assert [found.id for found in Sandbox.list(labels={"test": name})] == [fork.id, sandbox.id]
        process = sandbox.start("true")
        assert [found.id for found in sandbox.processes()] == [process.id]
        snapshot = sandbox.snapshot()
        assert [found.id for found in proxied.snapshots.list(sandbox=sandbox.id)] == [snapshot.id]

        proxy.plan(snapshot.id, drop)
        proxied.snapshots.delete(snapshot.id)
        with pytest.raises(errors.NotFound):
            proxied.snapshots.delete(snapshot.id)
    assert len(waits) == 5


def test_input_and_signals_are_never_sent_twice(proxy, remote, waits):
    process = remote.start("cat", open_stdin=True)
    proxy.plan("/stdin", drop, problem(429, "rate_limited"))
    proxy.plan("/signal", problem(503, "unavailable"))
    with pytest.raises(errors.ConnectionFailed):
        process.write("once\n")
    process.write("refused at first\n")
    with pytest.raises(errors.Unavailable):
        process.signal("SIGCONT")
    process.close_stdin()
    assert text(process.output()) == "once\nrefused at first\n"


def test_a_command_that_a_rollback_interrupts_is_not_run_again(proxy, proxied, sandbox):
    snapshot = sandbox.snapshot()

    def roll_back(upstream, client):
        eventually(lambda: sandbox.files.exists("ran"))
        sandbox.rollback(snapshot)
        cut_after(1 << 20)(upstream, client)

    proxy.plan("/exec", roll_back)
    with pytest.raises(errors.Interrupted):
        Sandbox(proxied, sandbox.id).run("touch ran; sleep 600")
    assert not sandbox.files.exists("ran")


def test_retry_after_is_heeded(proxy, proxied, waits):
    proxy.plan(
        "/me", problem(503, "no_capacity", "Retry-After: 7\r\n"), problem(503, "unavailable", "Retry-After: 900\r\n")
    )
    with pytest.raises(errors.Unavailable) as raised:
        proxied.call(api.get_me())
    assert raised.value.retry_after == 900
    assert waits == [pytest.approx(7.1, abs=0.1)]


def test_a_real_rate_limit_is_ridden_out(proxy, new_tenant):
    calls = 0
    with Client(url=proxy.url, api_key=new_tenant(requests_per_second=1).key) as client:
        while len(proxy.requests) == calls:
            assert calls < 100
            assert client.call(api.list_sandboxes()).items == []
            calls += 1


def test_tries_are_bounded_and_spaced_out(waits):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with Client(url=f"http://127.0.0.1:{closed.getsockname()[1]}") as client, pytest.raises(errors.Unreachable):
            client.call(api.signal_process("a", "b"))
    assert waits == pytest.approx([0.1, 0.4, 1.6, 6.4], rel=0.26)


def test_an_upload_is_sent_again_only_if_it_can_be_read_again(proxy, remote, name, waits):
    file = io.BytesIO(b"skipped, then the rest")
    file.seek(9)
    proxy.plan("/files", drop)
    remote.files.write(name, file)
    assert remote.files.read(name) == b"then the rest"

    proxy.plan("/files", drop)
    with pytest.raises(errors.ConnectionFailed):
        remote.files.write(name, iter([b"whole ", b"", b"file"]))
    assert remote.files.read(name) == b"whole file"
