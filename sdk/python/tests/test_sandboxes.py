import pytest

from glovebox import GloveboxError, Sandbox, errors


def test_a_sandbox_ends_with_its_block(name):
    with pytest.raises(ZeroDivisionError), Sandbox.create(labels={"test": name}, env={"A": "b"}) as sandbox:  # noqa: PT012
        assert (sandbox.info.state, sandbox.info.labels, sandbox.info.runtime) == ("running", {"test": name}, "gvisor")
        sandbox.update(timeout_seconds=3000, labels={"test": name, "more": "a=b"})
        assert (sandbox.info.expires_at - sandbox.info.created_at).total_seconds() >= 2999
        (found,) = Sandbox.list(labels=sandbox.info.labels, state="running")
        assert (found.run("echo $A").stdout, found.client) == ("b\n", sandbox.client)
        raise ZeroDivisionError
    assert Sandbox.get(sandbox.id).info.state == "deleted"
    with pytest.raises(GloveboxError, match="refresh"):
        _ = Sandbox(sandbox.client, sandbox.id).info


def test_forks_go_on_from_the_parent_and_outlive_it(sandbox):
    process = sandbox.start("read name; echo $name > name", open_stdin=True)
    with sandbox.fork(3, labels={"is": "fork"}) as forks:
        for n, fork in enumerate(forks):
            inherited = fork.process(process.id)
            inherited.write(f"{n}\n")
            inherited.wait()
        assert [fork.files.read_text("name") for fork in forks] == ["0\n", "1\n", "2\n"]
        kept = forks.keep(forks[1])
    assert not sandbox.files.exists("name")
    sandbox.delete()
    with kept:
        assert [fork.refresh().state for fork in forks] == ["deleted", "running", "deleted"]
        assert (kept.info.parent, kept.info.labels) == (sandbox.id, {"is": "fork"})


def test_snapshots_and_pauses(client, sandbox, name):
    sandbox.files.write("state", "saved")
    snapshot = sandbox.snapshot(name)
    assert [found.id for found in client.snapshots.list(name=name)] == [client.snapshots.get(snapshot.id).id]
    sandbox.files.write("state", "later")

    sandbox.pause()
    assert sandbox.info.state == "paused"
    with pytest.raises(errors.SandboxPaused):
        sandbox.run("true")
    sandbox.resume()
    assert sandbox.files.read_text("state") == "later"

    sandbox.rollback(snapshot.id)
    with Sandbox.create(snapshot=snapshot.id) as copy:
        assert copy.files.read_text("state") == sandbox.files.read_text("state") == "saved"
    assert sandbox.snapshot(memory=False).kind == "disk"


def test_transactions(client, sandbox):
    assert sandbox.run("touch failed; false", transactional=True).rolled_back

    with sandbox.transaction():
        sandbox.files.write("kept", "")
    with pytest.raises(errors.CommandFailed), sandbox.transaction():
        sandbox.run("touch undone; false", check=True)
    assert sandbox.run("ls").stdout == "kept\n"
    assert list(client.snapshots.list(sandbox=sandbox.id)) == []
