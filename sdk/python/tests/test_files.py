import hashlib
import io
import os
import random
import tarfile
import tracemalloc
from pathlib import PurePosixPath, PureWindowsPath

import pytest

from glovebox import GloveboxError, errors
from glovebox._archives import unpack
from proxy import cut_after

DATA = random.Random(1).randbytes(300_000)


def test_files(shared, name):
    files, folder = shared.files, PurePosixPath(name)
    odd = folder / "a b&c=d#?%+é.txt"
    files.write(odd, "\ufeffé\r\n", mode=0o600)
    assert (files.read_text(odd), files.stat(odd).mode) == ("é\r\n", "0600")
    assert files.mkdir(folder / "sub").type == "directory"
    assert files.move(odd, folder / "sub/moved").name == "moved"
    assert (files.exists(odd), [entry.name for entry in files.list(folder)]) == (False, ["sub"])

    files.write(f"{name}/\udcff", bytearray(b"not UTF-8"))
    assert shared.run(rf"cat {name}/$(printf '\377')").stdout == "not UTF-8"
    files.write(folder / "empty", b"")
    assert list(files.stream(folder / "empty")) == []
    files.remove(folder, recursive=True)
    assert not files.exists(folder)

    files.as_user("root").write(f"/etc/{name}", "")
    assert files.stat(f"/etc/{name}").owner == "root"
    with pytest.raises(TypeError, match="binary mode"):
        files.write(name, io.StringIO("text"))


def test_a_large_file_is_never_held_in_memory(shared, name, tmp_path):
    size = 32 << 20
    with (tmp_path / "up").open("wb") as file:
        file.truncate(size - len(DATA))
        file.seek(0, os.SEEK_END)
        file.write(DATA)
    (tmp_path / "up").chmod(0o750)
    tracemalloc.start()
    try:
        shared.files.upload(tmp_path / "up", name)
        shared.files.download(name, tmp_path / "down")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < size / 4
    assert shared.files.stat(name).mode == "0750"
    assert len({hashlib.sha256((tmp_path / side).read_bytes()).digest() for side in ("up", "down")}) == 1
    shared.files.remove(name)


def test_a_broken_download_goes_on_at_its_offset(proxy, remote, name, waits):
    remote.files.write(name, DATA)
    proxy.plan("/files", cut_after(100_000), cut_after(100_000))
    assert b"".join(remote.files.stream(name)) == DATA
    assert [bool(request.headers["Range"]) for request in proxy.seen("/files")[1:]] == [False, True, True]

    proxy.plan("/files", cut_after(100_000))
    assert remote.files.read(name) == DATA


@pytest.mark.parametrize("replacement", [DATA[::-1], b"short"], ids=["same size", "shorter"])
def test_a_download_never_joins_two_versions_of_a_file(proxy, remote, shared, name, tmp_path, replacement):
    def cut_and_change(upstream, client):
        cut_after(100_000)(upstream, client)
        shared.files.write(name, replacement)

    shared.files.write(name, DATA)
    (tmp_path / "file").write_text("old")
    proxy.plan("/files", cut_and_change)
    with pytest.raises(errors.FileChanged):
        remote.files.download(name, tmp_path / "file")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "old")]


def test_folders(shared, name, tmp_path):
    (tmp_path / "up/bin").mkdir(parents=True)
    (tmp_path / "up/bin/tool").write_text("echo tool")
    (tmp_path / "up/bin/tool").chmod(0o755)
    shared.files.upload_dir(tmp_path / "up", name)
    made = "bin/tool > out && mkdir empty && ln out hard && ln -s ../out bin/inside && ln -s /etc outside"
    shared.run(made, cwd=name, check=True)

    down = tmp_path / "down"
    for _ in range(2):
        assert shared.files.download_dir(name, down) == ["outside"]
    assert sorted(path.name for path in down.iterdir()) == ["bin", "empty", "hard", "out"]
    assert (down / "bin/inside").read_text() == (down / "hard").read_text() == "tool\n"
    assert (down / "bin/tool").stat().st_mode & 0o100


def archive(*members):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        for name, target in members:
            member = tarfile.TarInfo(name)
            member.type, member.linkname = tarfile.SYMTYPE if target else tarfile.REGTYPE, target
            member.mode = 0o6777
            tar.addfile(member)
    return buffer


def test_an_archive_cannot_write_outside_its_folder(tmp_path):
    folder, outside = tmp_path / "folder", tmp_path / "outside"
    outside.mkdir()
    folder.mkdir()
    (folder / "mine").symlink_to(outside)
    for name in ("../outside/file", str(outside / "file"), "mine/file", "."):
        with pytest.raises(GloveboxError):
            unpack(archive((name, "")), folder)

    links = [("up", "../outside"), ("here", "."), ("round", "here/.."), ("a/b", "../.."), ("up/file", ""), ("mine", "")]
    assert unpack(archive(*links), folder) == ["up", "round", "a/b"]
    assert list(outside.iterdir()) == []
    assert (folder / "mine").lstat().st_mode & 0o7022 == 0


def test_a_hard_link_to_nothing_is_left_out(tmp_path):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as tar:
        link = tarfile.TarInfo("link")
        link.type, link.linkname = tarfile.LNKTYPE, "absent"
        tar.addfile(link)
    assert unpack(buffer, tmp_path) == ["link"]


def test_no_part_of_a_name_leads_to_a_drive_of_windows(tmp_path, monkeypatch):
    monkeypatch.setattr("glovebox._archives.PurePath", PureWindowsPath)
    for name in ("a/D:b/file", "a/C:../C:../b/file"):
        with pytest.raises(GloveboxError, match="outside the folder"):
            unpack(archive((name, "")), tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_watch(shared, name):
    shared.files.mkdir(f"{name}/sub")
    with shared.files.watch(name, recursive=True) as changes:
        shared.run(f"touch {name}/sub/new")
        change = next(changes)
    assert (change.type, change.path.endswith("sub/new")) == ("created", True)
