import asyncio
import os

import pytest

from glovebox import AsyncClient, Client, Sandbox, errors


@pytest.fixture
def volume(client, name):
    volume = client.volumes.create(name, size_mib=2)
    yield volume
    volume.delete()


def test_a_volume_outlives_its_sandbox(client, volume, tmp_path):
    source = tmp_path / "source"
    (source / "empty").mkdir(parents=True)
    (source / os.fsdecode(b"caf\xe9")).write_text("odd")
    (source / "tool").write_text("text")
    (source / "tool").chmod(0o755)
    (source / "link").symlink_to("tool")
    assert volume.files.upload_dir(source, "in") == ["link"]

    with Sandbox.create(client=client, volumes=[volume.at("/data"), volume.at("/view", read_only=True)]) as sandbox:
        assert [mount.name for mount in sandbox.info.volumes] == [volume.name] * 2
        sandbox.run("cd /data/in && cp /view/in/tool copy && ln -s /etc out && ! touch /view/new", check=True)
        assert volume.refresh().sandboxes == [sandbox.id]
        with pytest.raises(errors.WrongState, match=sandbox.id):
            volume.delete()

    back, elsewhere = tmp_path / "back", tmp_path / "elsewhere"
    back.mkdir()
    (back / "empty").symlink_to(elsewhere)
    assert volume.files.download_dir("in", back) == ["empty", "out"]
    assert [(back / name).read_text() for name in ("copy", os.fsdecode(b"caf\xe9"))] == ["text", "odd"]
    assert os.access(back / "tool", os.X_OK)
    assert not elsewhere.exists()


def test_files_and_a_token_for_them(client, volume, name):
    token = client.tokens.create(volumes=[volume.id])
    with Client(api_key=token.token) as helper:
        files = helper.volumes.get(name).files
        files.write("a/b", "text", mode=0o600)
        files.mkdir("c")
        assert files.move("a/b", "c/d").mode == "0600"
        assert (files.chmod("c/d", 0o640).mode, files.chown("c/d", 0).owner) == ("0640", "0")
        files.remove("a")
        assert [info.name for info in files.list()] == ["c"]
        assert (files.read_text("c/d"), files.exists("a")) == ("text", False)
        with pytest.raises(errors.Forbidden):
            helper.volumes.get(volume.id).resize(3)

    volume.resize(3)
    with pytest.raises(errors.WrongState, match="not lost"):
        volume.revert()
    with pytest.raises(errors.NotFound, match="no volume nosuch"):
        client.volumes.get("nosuch")

    async def read():
        async with AsyncClient() as other:
            (found,) = [each async for each in other.volumes.list() if each.name == name]
            return found.info.size_mib, await found.files.read("c/d")

    assert asyncio.run(read()) == (3, b"text")
