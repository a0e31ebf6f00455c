import io
import uuid

import pytest
from e2b import (
    AsyncVolume,
    AuthenticationException,
    SandboxException,
    Volume,
    VolumeException,
    VolumeFileType,
    VolumeNotFoundException,
    VolumePathNotFoundException,
)

from support import Create, native


def test_a_volume_outlives_its_sandbox(create: Create) -> None:
    volume = Volume.create(f"data-{uuid.uuid4().hex}")
    volume.write_file("/in.txt", "from outside")
    sandbox = create(volume_mounts={"/mnt/data": volume})
    assert sandbox.get_info().volume_mounts == [{"name": volume.name, "path": "/mnt/data"}]
    sandbox.commands.run("cd /mnt/data && tr a-z A-Z < in.txt > out.txt && ln -s out.txt link")
    with pytest.raises(VolumeException, match="is mounted"):
        Volume.destroy(volume.volume_id)
    sandbox.kill()

    again = Volume.connect(volume.volume_id)
    assert again.read_file("/out.txt") == "FROM OUTSIDE"
    assert [(entry.name, entry.target) for entry in again.list("/") if entry.type == VolumeFileType.SYMLINK] == [
        ("link", "out.txt")
    ]
    assert volume.volume_id in [each.volume_id for each in Volume.list()]
    assert [Volume.destroy(volume.volume_id) for _ in range(2)] == [True, False]
    with pytest.raises(VolumeNotFoundException):
        Volume.get_info(volume.volume_id)
    with pytest.raises(SandboxException, match="404"):
        create(volume_mounts={"/mnt/data": volume.name})


def test_a_volumes_contents() -> None:
    volume, other = (Volume.create(f"data-{uuid.uuid4().hex}") for _ in range(2))
    with pytest.raises(VolumeException, match="409"):
        Volume.create(volume.name)
    folder = volume.make_dir("/a/b", uid=7, gid=8, mode=0o750, force=True)
    assert (folder.type, folder.path, folder.uid, folder.gid, folder.mode) == (
        VolumeFileType.DIRECTORY,
        "/a/b",
        7,
        8,
        0o750,
    )
    data = bytes(range(256)) * 4096
    written = volume.write_file("/a/b/é &.bin", io.BytesIO(data), mode=0o600)
    assert (written.name, written.size, written.mode) == ("é &.bin", len(data), 0o600)
    assert b"".join(volume.read_file(written.path, format="stream")) == data
    with pytest.raises(VolumeException, match="409"):
        volume.write_file(written.path, "")
    assert volume.write_file(written.path, "", force=True).size == 0
    assert volume.update_metadata(written.path, uid=0).uid == volume.get_info(written.path).uid == 0
    assert [entry.path for entry in volume.list("/")] == ["/a"]
    assert [entry.path for entry in volume.list("/", depth=3)] == ["/a", "/a/b", written.path]

    volume.remove("/a")
    assert not volume.exists(written.path)
    for call in (volume.read_file, volume.list, volume.remove, volume.make_dir, volume.update_metadata):
        with pytest.raises(VolumePathNotFoundException):
            call("/a/b")
    with pytest.raises(AuthenticationException):
        volume.list("/", token=other.token)
    [event] = native("GET", "/audit-events?action=volume.mkdir&limit=1")["items"]
    assert (event["details"]["volume"], event["actor"][:4]) == (volume.volume_id, "key:")
    assert all(Volume.destroy(each.volume_id) for each in (volume, other))


async def test_the_asynchronous_package() -> None:
    volume = await AsyncVolume.create(f"data-{uuid.uuid4().hex}")
    await volume.write_file("note", "text")
    assert await volume.read_file("note") == "text"
    assert await AsyncVolume.destroy(volume.volume_id)
