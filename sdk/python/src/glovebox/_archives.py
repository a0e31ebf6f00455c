"""Folders on this machine as tars. A tar from a sandbox is hostile."""

from __future__ import annotations

import itertools
import shutil
import tarfile
from pathlib import Path, PurePath
from typing import IO

from .errors import GloveboxError


def pack(folder: Path, archive: IO[bytes]) -> None:
    """Writes the folder's contents, and goes back to the archive's start."""
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for entry in sorted(folder.iterdir()):
            tar.add(entry, entry.name)
    archive.seek(0)


def unpack(archive: IO[bytes], folder: Path) -> list[str]:
    """Unpacks into the folder, and returns the names of what it left out: special files, and links that lead astray.

    tarfile's own filter is missing from the older Pythons that are supported, and gives up at such a link.
    """
    left_out = []
    folder.mkdir(parents=True, exist_ok=True)
    archive.seek(0)
    with tarfile.open(fileobj=archive, mode="r:") as tar:
        for member in tar:
            path = _place(folder, member.name)
            if member.isdir():
                _make_folder(path, folder)
            elif member.issym() and _stays_inside(member):
                _make_room(path, folder)
                path.symlink_to(member.linkname)
            elif (member.isfile() or member.islnk()) and (source := _contents(tar, member)):
                _make_room(path, folder)
                path.touch(member.mode & 0o755 | 0o600, exist_ok=False)
                with source, path.open("wb") as file:
                    shutil.copyfileobj(source, file)
            else:
                left_out.append(member.name)
    return left_out


def _contents(tar: tarfile.TarFile, member: tarfile.TarInfo) -> IO[bytes] | None:
    try:
        return tar.extractfile(member)
    except (KeyError, RecursionError):  # A hard link to nothing, or to a loop of links.
        return None


def _place(folder: Path, name: str) -> Path:
    relative = PurePath(name)
    # On Windows any part can name a drive, as in "a/D:b".
    if any(part == ".." or PurePath(part).anchor for part in relative.parts):
        raise GloveboxError(f"the sandbox sent {name!r}, which is outside the folder")
    return folder / relative


def _make_folder(path: Path, folder: Path) -> None:
    for part in path.relative_to(folder).parts:
        folder /= part
        if folder.is_symlink():
            raise GloveboxError(f"{str(folder)!r} is a link, and nothing from a sandbox is written through one")
        folder.mkdir(exist_ok=True)


def _make_room(path: Path, folder: Path) -> None:
    if path == folder:
        raise GloveboxError("the sandbox sent a file in place of the folder")
    _make_folder(path.parent, folder)
    path.unlink(missing_ok=True)


def _stays_inside(link: tarfile.TarInfo) -> bool:
    # Only a leading ".." is sure to climb through real folders. A later one may follow another link.
    target = PurePath(link.linkname)
    climb = len(list(itertools.takewhile(lambda part: part == "..", target.parts)))
    return not target.anchor and ".." not in target.parts[climb:] and climb < len(PurePath(link.name).parts)
