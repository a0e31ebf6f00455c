"""What transfers do with the files of this machine."""

import io
import json
import os
import stat
import tarfile

import pytest

from glovebox import GloveboxError, Sandbox, errors
from glovebox._archives import pack, unpack
from glovebox._sync.volume_files import VolumeFiles
from scripted import broken_after, refuse, reply, scripted

MODIFIED = 1_000_000_000
INFO = {"name": "key", "type": "file", "size_bytes": 3, "mode": "0600", "modified_at": "2001-09-09T01:46:40Z"}
STAT, CONTENT = reply(json=INFO), reply(content=b"new")


def download(local, *answers):
    Sandbox(scripted(*answers or (STAT, CONTENT))[0], "s").files.download("key", local)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def packed(folder):
    archive = io.BytesIO()
    pack(folder, archive)
    return archive


@pytest.fixture
def private(tmp_path):
    """A folder with a private folder in it."""
    key = tmp_path / "source/keys/key"
    key.parent.mkdir(0o700, parents=True)
    key.write_text("new")
    key.chmod(0o600)
    os.utime(key, (MODIFIED, MODIFIED))
    return tmp_path / "source"


def test_a_download_does_not_go_on_with_an_answer_that_ignores_its_range(tmp_path):
    download(tmp_path / "whole", STAT, broken_after(b"n"), reply(206, content=b"ew"), STAT)
    with pytest.raises(GloveboxError, match="ignores the range"):
        download(tmp_path / "spoilt", STAT, broken_after(b"n"), CONTENT, STAT)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("whole", "new")]


@pytest.mark.parametrize("mode", [0o600, 0o775])
def test_a_download_keeps_a_files_mode_and_a_link_to_it(tmp_path, mode):
    file, link = tmp_path / "file", tmp_path / "link"
    file.touch()
    file.chmod(mode)
    link.symlink_to("file")
    download(link)
    assert (link.is_symlink(), file.read_text(), mode_of(file)) == (True, "new", mode)


def test_a_download_goes_into_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with open(os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as reader:
        download(tmp_path / "pipe")
        assert reader.read() == b"new"


def test_a_download_to_a_descriptor_adds_to_its_file(tmp_path):
    (tmp_path / "log").write_text("old, ")
    with open(tmp_path / "log", "a") as log:
        download(f"/dev/fd/{log.fileno()}")
    assert (tmp_path / "log").read_text() == "old, new"


def test_a_link_that_a_local_one_takes_outside_is_left_out(tmp_path):
    sent, into = tmp_path / "sent", tmp_path / "into"
    sent.mkdir()
    into.mkdir()
    (sent / "report").symlink_to("data/precious")
    (sent / "kept").symlink_to("absent/file")
    (sent / "by_a_later_one").symlink_to("x/data/precious")
    (sent / "x").symlink_to(".")
    (into / "data").symlink_to(tmp_path)
    assert unpack(packed(sent), into) == ["report", "by_a_later_one"]
    assert sorted(os.listdir(into)) == ["data", "kept", "x"]


def test_a_download_makes_parents_and_takes_no_folder_for_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for folder in (".", "absent/"):
        with pytest.raises(IsADirectoryError):
            download(folder)
    with pytest.raises(errors.FileNotFound):
        download("a/b", refuse(404, "file_not_found"))
    assert list(tmp_path.iterdir()) == []
    download("a/b")
    assert (tmp_path / "a/b").read_text() == "new"


def test_a_folder_arrives_with_its_modes_and_its_files_times(private, tmp_path):
    unpack(packed(private), tmp_path / "sandbox")
    folder = reply(json={"items": [{**INFO, "name": "keys", "type": "directory", "mode": "0700"}]})
    client, _ = scripted(STAT, folder, STAT, reply(json={"items": [INFO]}), STAT, CONTENT)
    VolumeFiles(client, "v").download_dir("/", tmp_path / "volume")
    for key in (tmp_path / "sandbox/keys/key", tmp_path / "volume/keys/key"):
        assert (mode_of(key.parent), mode_of(key), key.stat().st_mtime, key.read_text()) == (
            0o700,
            0o600,
            MODIFIED,
            "new",
        )


def test_a_file_of_a_folder_is_whole_or_as_it_was(private, tmp_path):
    whole = packed(private).getvalue()
    (private / "keys/key").write_text("old")
    with pytest.raises(tarfile.ReadError):
        unpack(io.BytesIO(whole[: whole.index(b"new\0") + 1]), private)
    assert [(path.name, path.read_text()) for path in (private / "keys").iterdir()] == [("key", "old")]

    (tmp_path / "keys/key").mkdir(parents=True)
    with pytest.raises(IsADirectoryError) as raised:
        unpack(io.BytesIO(whole), tmp_path)
    assert raised.value.filename == str(tmp_path / "keys/key")


def test_a_folder_goes_to_a_volume_with_its_modes(private):
    client, requests = scripted(STAT)
    VolumeFiles(client, "v").upload_dir(private, "in")
    assert [json.loads(each.content) for each in requests[:2]] == [{"path": "in"}, {"path": "in/keys", "mode": "0700"}]


def test_a_pipe_is_not_packed(private):
    os.mkfifo(private / "keys/pipe")
    with tarfile.open(fileobj=packed(private)) as tar:
        assert tar.getnames() == ["keys", "keys/key"]


def test_the_modes_of_windows_are_not_sent(private, monkeypatch):
    monkeypatch.setattr("glovebox._local_files.MODES_ARE_REAL", False)
    (private / "keys").chmod(0o777)
    (private / "keys/key").chmod(0o666)
    with tarfile.open(fileobj=packed(private)) as tar:
        assert [member.mode for member in tar] == [0o755, 0o644]
    client, requests = scripted(reply(204))
    Sandbox(client, "s").files.upload(private / "keys/key", "key")
    assert "mode" not in requests[0].url.params
