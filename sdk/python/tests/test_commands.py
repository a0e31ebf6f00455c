import pytest

from glovebox import errors
from support import text


def test_run(shared):
    result = shared.run(
        'echo "$A" $PWD $(whoami); cat >&2; exit 3', env={"A": "é"}, cwd="/tmp", user="root", stdin="in"
    )
    assert (result.stdout, result.stderr, result.exit_code, result.ok) == ("é /tmp root\n", "in", 3, False)
    assert shared.run(("echo", "$HOME; false"), check=True).stdout == "$HOME; false\n"


def test_bytes_are_kept(shared):
    result = shared.run("cat", stdin=b"\xff\x00a\xe2")
    assert (result.stdout_bytes, result.stdout) == (b"\xff\x00a\xe2", "\ufffd\x00a\ufffd")


def test_a_truncation_splits_no_character(shared):
    result = shared.run("yes € | tr -d '\\n' | head -c 1200000")
    assert (result.truncated, set(result.stdout)) == (True, {"€"})


def test_check(shared):
    with pytest.raises(errors.CommandFailed, match=r"exited with 2: '\\x1bcwhy'") as raised:
        shared.run(r"printf '\033cwhy' >&2; exit 2", check=True)
    assert raised.value.result.exit_code == 2
    with pytest.raises(errors.CommandFailed, match="timed out"):
        shared.run("sleep 600", timeout_seconds=1, check=True)


def test_a_background_process(shared):
    process = shared.start("wc -c; echo done >&2; sleep 600", open_stdin=True)
    process.write(bytes(2_500_000))
    process.close_stdin()
    steps = process.output()
    assert {(step.type, step.data) for step in (next(steps), next(steps))} == {
        ("stdout", "2500000\n"),
        ("stderr", "done\n"),
    }
    with pytest.raises(errors.WaitTimedOut):
        process.wait(0)
    assert process.refresh().state == "running"
    process.kill()
    assert process.wait().signal == "SIGKILL"
    assert [step.exit.exit_code for step in steps] == [137]


def test_a_terminal(shared):
    terminal = shared.terminal(command="sh", cols=100, rows=30)
    terminal.write("stty size; exit\n")
    assert "30 100" in text(terminal.output())
