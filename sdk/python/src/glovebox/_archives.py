"""Folders on this machine as tars. A tar from a sandbox is hostile."""

from __future__ import annotations

import itertools
import os
import shutil
import tarfile
from pathlib import Path, PurePath
from typing import IO

from . import _local_files
from ._local_files import draft_of, mode_to_keep, replacing
from .errors import GloveboxError


def pack(folder: Path, archive: IO[bytes]) -> None:
    """Writes the folder's contents but for sockets, pipes and devices, and goes back to the archive's start."""
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for entry in sorted(folder.iterdir()):
            tar.add(entry, entry.name, filter=_sendable)
    archive.seek(0)


def _sendable(member: tarfile.TarInfo) -> tarfile.TarInfo | None:
    if not _local_files.MODES_ARE_REAL:
        member.mode &= ~0o022
    return None if member.isdev() else member


def unpack(archive: IO[bytes], folder: Path) -> list[str]:
    """Unpacks into the folder, and returns the names of what it left out: special files, and links that lead astray.

    tarfile's own filter is missing from the older Pythons that are supported, and gives up at such a link.
    """
    left_out: list[str] = []
    links: dict[Path, str] = {}
    folder.mkdir(parents=True, exist_ok=True)
    archive.seek(0)
    try:
        with tarfile.open(fileobj=archive, mode="r:") as tar:
            for member in tar:
                path = _place(folder, member.name)
                if not _unpack_member(tar, member, path, folder):
                    left_out.append(member.name)
                elif member.issym():
                    links[path] = member.name
    finally:
        for path, name in links.items():
            if _escapes(path, folder):  # A later link has given its target another meaning.
                path.unlink()
                left_out.append(name)
    return left_out


def _unpack_member(tar: tarfile.TarFile, member: tarfile.TarInfo, path: Path, folder: Path) -> bool:
    if member.isdir():
        _make_folder(path, folder, mode_to_keep(member.mode, folder=True))
    elif member.issym() and _stays_inside(member) and not _escapes(path.parent / member.linkname, folder):
        _make_parents(path, folder)
        with draft_of(path) as draft:
            draft.symlink_to(member.linkname)
    elif (member.isfile() or member.islnk()) and (source := _contents(tar, member)):
        _make_parents(path, folder)
        with source, replacing(path, mode_to_keep(member.mode), member.mtime) as file:
            shutil.copyfileobj(source, file)
    else:
        return False
    return True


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


def _make_folder(path: Path, folder: Path, mode: int = 0o777) -> None:
    for part in path.relative_to(folder).parts:
        folder /= part
        if folder.is_symlink():
            raise GloveboxError(f"{str(folder)!r} is a link, and nothing from a sandbox is written through one")
        folder.mkdir(mode if folder == path else 0o777, exist_ok=True)


def _make_parents(path: Path, folder: Path) -> None:
    if path == folder:
        raise GloveboxError("the sandbox sent a file in place of the folder")
    _make_folder(path.parent, folder)


def _stays_inside(link: tarfile.TarInfo) -> bool:
    # Only a leading ".." is sure to climb through real folders. A later one may follow another link.
    target = PurePath(link.linkname)
    climb = len(list(itertools.takewhile(lambda part: part == "..", target.parts)))
    return not target.anchor and ".." not in target.parts[climb:] and climb < len(PurePath(link.name).parts)


def _escapes(target: Path, folder: Path) -> bool:
    """Whether a link that was in the folder before takes the target outside it."""
    try:
        return not Path(os.path.realpath(target)).is_relative_to(os.path.realpath(folder))
    except RecursionError:  # A chain of links that is too long to follow.
        return True
