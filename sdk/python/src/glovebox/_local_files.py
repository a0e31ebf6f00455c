"""Files on this machine, which are replaced whole or not at all."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

# Windows shows everything as writable by all.
MODES_ARE_REAL = os.name != "nt"
_DESCRIPTOR = re.compile(r"/(dev/std(out|err)|(dev|proc/self)/fd/\d+)")


def mode_to_send(status: os.stat_result) -> int | None:
    return status.st_mode & 0o777 if MODES_ARE_REAL else None


def mode_to_keep(sent: int, *, folder: bool = False) -> int:
    """Returns a sandbox's mode without set-id bits or others' right to write, and with what the owner needs."""
    return sent & 0o755 | (0o700 if folder else 0o600)


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Gives a name to make something under, which takes the place of `path` if the block succeeds."""
    draft = path.with_name(f".glovebox-{os.urandom(8).hex()}")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        if str(draft) in (error.filename, error.filename2):
            raise OSError(error.errno, error.strerror, str(path)) from None
        raise
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def replacing(path: Path, mode: int, modified: float) -> Iterator[IO[bytes]]:
    """Gives a new file, which takes the place of whatever has the name. No link there is followed."""
    with draft_of(path) as draft:
        with _create(draft, mode) as file:
            yield file
        with suppress(OverflowError, ValueError):  # A sandbox may claim any time.
            os.utime(draft, (modified, modified))


@contextmanager
def saving(name: str | os.PathLike[str]) -> Iterator[IO[bytes]]:
    """Gives a file for a name that the caller chose. One that exists keeps its mode, and a link to it stays a link."""
    try:
        mode = os.stat(name).st_mode
    except FileNotFoundError:
        mode = None
    descriptor = _DESCRIPTOR.fullmatch(os.fspath(name))  # It may lead to a file that the shell has open.
    if descriptor or not os.path.basename(name) or (mode is not None and not stat.S_ISREG(mode)):
        # A device or a pipe must stay one, and for a folder the system has the right error.
        with open(name, "ab" if descriptor else "wb") as special:
            yield special
        return
    path = Path(os.path.realpath(name))
    path.parent.mkdir(parents=True, exist_ok=True)
    with draft_of(path) as draft, _create(draft, 0o666 if mode is None else 0o600) as file:
        if mode is not None:
            draft.chmod(mode & 0o777)
        yield file


def _create(path: Path, mode: int) -> IO[bytes]:
    return open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode))
