import random
from concurrent.futures import ThreadPoolExecutor

import pytest

from glovebox import Client, Sandbox, errors
from proxy import Answer, cut_after, drop, problem
from support import PATIENCE, eventually, text

# Writes each byte by itself, so that characters are split. U+0085 and U+2028 end a line for Python, but not for JSON.
LINE = "é€😀\x85\u2028\n"
TRICKLE = f"""
import os, time
for n in range(12):
    for byte in (str(n) + {LINE!r}).encode():
        os.write(1, bytes([byte]))
        time.sleep(0.002)
"""
TRICKLED = "".join(f"{n}{LINE}" for n in range(12))
# More than a process's buffer holds.
FLOOD = 6 << 20


@pytest.mark.parametrize("binary", [False, True])
def test_a_stream_that_keeps_breaking_loses_and_repeats_nothing(proxy, remote, waits, binary):
    cuts = random.Random(1)
    process = remote.start(["python3", "-c", "input()\n" + TRICKLE], open_stdin=True)

    def first(upstream, client):
        process.write("\n")
        cut_after(700)(upstream, client)

    proxy.plan("/output", first, *(cut_after(cuts.randrange(700, 900)) for _ in range(200)))
    steps = list(process.output_bytes() if binary else process.output())
    assert (b"".join(step.data for step in steps).decode() if binary else text(steps)) == TRICKLED
    assert steps[-1].exit.exit_code == 0
    assert len(proxy.seen("/output")) > 1


def test_output_that_outruns_its_reader_is_reported_lost(shared):
    process = shared.start(f"head -c {FLOOD} /dev/zero")
    process.wait()
    steps = list(process.output_bytes())
    assert steps[0].type == "lost"
    assert sum(step.lost_bytes + len(step.data) for step in steps) == FLOOD


def test_a_process_that_waits_for_its_reader_loses_nothing(proxy, remote, waits):
    process = remote.start(f"head -c {FLOOD} /dev/zero", wait_for_reader=True)
    with pytest.raises(errors.WaitTimedOut):
        process.wait(1)
    proxy.plan("/acknowledged", drop, problem(409, "sandbox_paused"))
    steps = list(process.output_bytes())
    assert ({step.type for step in steps}, sum(len(step.data) for step in steps)) == ({"stdout", "exit"}, FLOOD)


def test_a_cursor_holds_the_half_of_a_character(shared):
    process = shared.start(r"printf 'a\342\202'; read _; printf '\254b'", open_stdin=True)
    (first,) = eventually(lambda: list(process.output(follow=False)))
    process.write("\n")
    assert (first.data, text(shared.process(process.id).output(cursor=first.cursor))) == ("a", "€b")


@pytest.mark.parametrize("scopes", [["commands:read", "sandboxes:read"], ["commands:read"]])
def test_a_stream_waits_out_a_pause(proxy, client, scopes):
    may_look = "sandboxes:read" in scopes
    with (
        ThreadPoolExecutor() as pool,
        Client(url=proxy.url, api_key=client.tokens.create(scopes=scopes).token) as reader,
        Sandbox.create(client=client, auto_resume=may_look) as sandbox,
    ):
        process = sandbox.start(r"printf 'before \342\202'; read _; printf '\254 after'", open_stdin=True)
        steps = Sandbox(reader, sandbox.id).process(process.id).output()
        assert next(steps).data == "before "
        rest = pool.submit(text, steps)
        sandbox.pause()
        eventually(lambda: len(proxy.seen(sandbox.id)) >= 2 or rest.done())
        assert sandbox.refresh().state == "paused"

        sandbox.resume()
        process.write("\n")
        assert rest.result(PATIENCE) == "€ after"


def test_a_stream_that_is_away_during_a_rollback_starts_again(proxy, proxied, sandbox):
    process = sandbox.start("echo one; cat", open_stdin=True)
    eventually(lambda: list(process.output(follow=False)))
    snapshot = sandbox.snapshot()
    process.write("undone\n")
    eventually(lambda: "undone" in text(process.output(follow=False)))

    def until_undone(upstream, client):
        passed = b""
        while not (b"undone" in passed and passed.endswith(b"}\n\r\n")):
            passed += upstream.recv(1 << 16)
        client.sendall(passed)

    proxy.plan("/output", until_undone)
    steps = Sandbox(proxied, sandbox.id).process(process.id).output()
    while "undone" not in next(steps).data:
        pass
    sandbox.rollback(snapshot)
    process.write("another, longer future\n")
    process.close_stdin()
    assert next(steps).type == "rewound"
    assert text(steps) == "one\nanother, longer future\n"


def test_a_stream_ends_with_its_sandbox(sandbox):
    process = sandbox.start("echo up; sleep 600")
    steps = process.output()
    assert next(steps).data == "up\n"
    sandbox.pause()
    with pytest.raises(errors.SandboxPaused):
        next(process.output())
    sandbox.delete()
    with pytest.raises(errors.WrongState):
        next(steps)


def test_a_stream_that_gets_nowhere_is_given_up(proxy, remote, waits):
    process = remote.start("true")
    proxy.plan("/output", *[Answer(200), Answer(200, '{"type": "std')] * 3)
    with pytest.raises(errors.ConnectionFailed, match="the stream ended"):
        list(process.output())
    assert len(proxy.seen("/output")) == 5
