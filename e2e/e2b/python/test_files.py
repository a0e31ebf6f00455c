import asyncio
import io
import os
import uuid

import pytest
from e2b import (
    AsyncSandbox,
    AuthenticationException,
    FileNotFoundException,
    FilesystemEvent,
    FileType,
    InvalidArgumentException,
    NotEnoughSpaceException,
    NotFoundException,
    Sandbox,
    SandboxException,
    WatchHandle,
)

import daemon
from support import http, native, until


@pytest.fixture
def folder(sandbox: Sandbox) -> str:
    path = f"/home/user/{uuid.uuid4().hex}"
    assert sandbox.files.make_dir(path)
    return path


def test_every_way_to_write_and_read(sandbox: Sandbox, folder: str) -> None:
    relative = folder.removeprefix("/home/user/")
    written = sandbox.files.write(f"{relative}/a/é.txt", "héllo")
    assert (written.name, written.type, written.path) == ("é.txt", FileType.FILE, f"{folder}/a/é.txt")
    assert sandbox.files.read(f"~/{relative}/a/é.txt") == "héllo"
    data = bytes(range(256)) * 4096
    sources = {"plain": data, "file": io.BytesIO(data), "pieces": iter([data[:9], data[9:]])}
    for name, source in sources.items():
        sandbox.files.write(f"{folder}/{name}", source, gzip=name == "pieces")
        assert sandbox.files.read(f"{folder}/{name}", format="bytes", gzip=name == "file") == data
    assert b"".join(sandbox.files.read(f"{folder}/plain", format="stream")) == data
    for options in ({}, {"gzip": True}, {"use_octet_stream": True}):
        sandbox.files.write(f"{folder}/plain", "", **options)
        assert sandbox.files.read(f"{folder}/plain", gzip=True) == ""
    names = [f"{folder}/x/1", f'{folder}/y/"2" \\ %41;']
    assert [each.path for each in sandbox.files.write_files([{"path": name, "data": name} for name in names])] == names
    assert [sandbox.files.read(name) for name in names] == names
    part = daemon.call(sandbox, "GET", "/files", {"Range": "bytes=1-3"}, params={"path": f"{folder}/file"})
    assert (part.status_code, part.content, part.headers["Content-Range"]) == (206, data[1:4], f"bytes 1-3/{len(data)}")


def test_files_are_made_anywhere_and_belong_to_the_user(sandbox: Sandbox) -> None:
    sandbox.files.write("/srv/new/file", "x")
    assert sandbox.files.write("own", "x", user="root").path == "/root/own"
    assert sandbox.files.read("/root/own") == "x"
    shown = sandbox.commands.run("sudo stat -c '%U:%G %a' /srv /srv/new /srv/new/file /root/own").stdout
    assert shown.splitlines() == ["root:root 755", "user:user 755", "user:user 644", "root:root 644"]
    sandbox.files.write("/root/own", "y")
    assert sandbox.files.get_info("/root/own").owner == "user"
    refusal = http.get(f"/v1/sandboxes/{sandbox.sandbox_id}/files?path=/etc/shadow", headers=bearer())
    assert refusal.json()["code"] == "permission_denied", "the native API is not elevated"


def bearer() -> dict[str, str]:
    return {"Authorization": "Bearer " + os.environ["E2B_API_KEY"]}


def test_a_policy_against_root_holds() -> None:
    with Sandbox.connect(native("POST", "/sandboxes", {"filesystem": {"no_root": True}})["id"]) as own:
        own.files.write("mine", "x")
        for attempt in (lambda: own.files.write("/etc/mine", "x"), lambda: own.files.read("/etc/shadow")):
            with pytest.raises(SandboxException, match="lacks permission"):
                attempt()


def test_a_full_disk_says_so(sandbox: Sandbox, folder: str) -> None:
    mount = f"import ctypes; exit(ctypes.CDLL(None).mount(b'tmpfs', b'{folder}', b'tmpfs', 0, b'size=64k'))"
    sandbox.commands.run(mount, shell=["python", "-c"], user="root")
    with pytest.raises(NotEnoughSpaceException):
        sandbox.files.write(f"{folder}/large", bytes(1 << 20))


def test_entries(sandbox: Sandbox, folder: str) -> None:
    files = sandbox.files
    assert not files.make_dir(folder)
    files.write(f"{folder}/b/c/file", "four")
    sandbox.commands.run("ln -s b/c/file link; ln -s b to-b; ln -s gone dangling; touch a", cwd=folder)
    info = files.get_info(f"{folder}/b/c/file")
    assert (info.name, info.type, info.size, info.mode, info.permissions) == (
        "file",
        FileType.FILE,
        4,
        0o644,
        "-rw-r--r--",
    )
    assert (info.owner, info.group, info.symlink_target, info.metadata) == ("user", "user", None, None)
    assert info.modified_time.year >= 2025
    listed = {each.path.removeprefix(folder + "/"): each for each in files.list(folder, depth=3)}
    assert list(listed) == ["a", "b", "b/c", "b/c/file", "dangling", "link", "to-b"]
    assert (listed["b"].type, listed["b"].permissions) == (FileType.DIR, "drwxr-xr-x")
    assert [
        (listed[name].type, listed[name].symlink_target, listed[name].symlink_target_type)
        for name in ("link", "to-b", "dangling")
    ] == [
        (FileType.SYMLINK, f"{folder}/b/c/file", FileType.FILE),
        (FileType.SYMLINK, f"{folder}/b", FileType.DIR),
        (FileType.SYMLINK, "gone", None),
    ]
    assert [each.path for each in files.list(f"{folder}/to-b")] == [f"{folder}/to-b/c"]

    assert files.rename(f"{folder}/b/c/file", f"{folder}/new/name").path == f"{folder}/new/name"
    assert files.rename(f"{folder}/new/name", f"{folder}/a").size == 4
    for _ in range(2):
        files.remove(f"{folder}/b")
    assert (files.exists(f"{folder}/a"), files.exists(f"{folder}/b")) == (True, False)
    sandbox.commands.run("touch {1..1100}", cwd=f"{folder}/new")
    assert len(files.list(f"{folder}/new")) == 1100


def test_failures_have_their_classes(sandbox: Sandbox, folder: str) -> None:
    files = sandbox.files
    for call in (files.read, files.list, files.get_info, files.watch_dir, lambda path: files.rename(path, "other")):
        with pytest.raises(FileNotFoundException):
            call(f"{folder}/missing")
    for call in (files.make_dir, files.list, files.watch_dir):
        with pytest.raises(InvalidArgumentException):
            call("/etc/passwd")
    for call in (files.read, lambda path: files.write(path, "x")):
        with pytest.raises(InvalidArgumentException, match="directory"):
            call(folder)
    for call in (files.read, files.exists):
        with pytest.raises(AuthenticationException):
            call("/etc/passwd", user="stranger")


def test_metadata(sandbox: Sandbox, folder: str) -> None:
    files, path, wanted = sandbox.files, f"{folder}/file", {"author": "a b=c", "empty": ""}
    assert files.write(path, "x", metadata={"Author": "a b=c", "empty": ""}).metadata == wanted
    assert (
        files.get_info(path).metadata
        == files.list(folder)[0].metadata
        == files.rename(path, path + "2").metadata
        == wanted
    )
    files.write(path + "2", "y", gzip=True, metadata={"new": "1"})
    sandbox.commands.run(
        f"import os\nfor name in 'user.e2b.own', 'user.other': os.setxattr('{path}2', name, b'2')",
        shell=["python", "-c"],
    )
    assert files.get_info(path + "2").metadata == {"new": "1", "own": "2"}
    assert files.write(path + "2", "z").metadata is files.get_info(path + "2").metadata is None
    with pytest.raises(InvalidArgumentException, match="the most is 4096"):
        files.write(path, "x", metadata={"long": "x" * 5000})


def test_signed_urls(sandbox: Sandbox, folder: str) -> None:
    path = f"{folder}/a b+é.html"
    uploaded = http.post(sandbox.upload_url(path, use_signature_expiration=600), files={"file": b"<script>"})
    assert uploaded.json() == [{"name": "a b+é.html", "type": "file", "path": path}]
    for url in (sandbox.download_url(path), sandbox.download_url(path, user="root", use_signature_expiration=600)):
        answer = http.get(url)
        assert (answer.content, answer.headers["Content-Type"]) == (b"<script>", "application/octet-stream")
        assert http.get(url.replace("html", "htm")).status_code == 401
        assert http.post(url, files={"file": b"x"}).status_code == 401
    late = http.get(sandbox.download_url(path, use_signature_expiration=-10))
    assert (late.status_code, late.text) == (401, '{"code":401,"message":"signature is already expired"}')
    assert http.get("/files", params={"path": path}).status_code == 401


def collect(watcher: WatchHandle, last: tuple[str, str]) -> list[FilesystemEvent]:
    events: list[FilesystemEvent] = []

    def arrived() -> bool:
        events.extend(watcher.get_new_events())
        return last in story(events)

    until(arrived)
    return events


def story(events: list[FilesystemEvent]) -> list[tuple[str, str]]:
    return [(event.type.value, event.name) for event in events]


def test_a_polled_watcher(sandbox: Sandbox, folder: str) -> None:
    files = sandbox.files
    watcher = files.watch_dir(folder, recursive=True, include_entry=True)
    assert watcher.get_new_events() == []
    files.write(f"{folder}/a", "one")
    events = collect(watcher, ("write", "a"))
    assert story(events) == [("create", "a"), ("chmod", "a"), ("write", "a")]
    assert events[-1].entry
    assert (events[-1].entry.path, events[-1].entry.size) == (f"{folder}/a", 3)
    files.write(f"{folder}/a", "two")
    sandbox.commands.run("chmod 600 a; mv a b; rm b", cwd=folder)
    events = collect(watcher, ("remove", "b"))
    assert story(events) == [("write", "a"), ("chmod", "a"), ("rename", "a"), ("create", "b"), ("remove", "b")]
    assert events[-1].entry is None
    files.write(f"{folder}/x/y/deep", "three")
    assert ("create", "x") in story(collect(watcher, ("write", "x/y/deep")))
    watcher.stop()
    with pytest.raises(NotFoundException):
        watcher.stop()


@pytest.mark.anyio
async def test_async_files_and_a_streamed_watch(async_sandbox: AsyncSandbox, folder: str) -> None:
    events: asyncio.Queue[FilesystemEvent] = asyncio.Queue()
    ended: asyncio.Future[Exception | None] = asyncio.Future()
    await async_sandbox.files.watch_dir(folder, events.put_nowait, on_exit=ended.set_result)
    await async_sandbox.files.write(f"{folder}/a", io.BytesIO(b"one"))
    assert await async_sandbox.files.read(f"{folder}/a") == "one"
    await async_sandbox.files.remove(folder)
    assert await ended is None
    seen = story([events.get_nowait() for _ in range(events.qsize())])
    assert seen[:3] == [("create", "a"), ("chmod", "a"), ("write", "a")]
    assert seen[-2:] == [("remove", "a"), ("remove", ".")]
