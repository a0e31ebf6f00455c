"""A sandbox's files."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager
from pathlib import Path, PurePath
from typing import IO, TYPE_CHECKING

from .. import api, models
from .._local_files import mode_to_send, saving
from .._routes import Content, Download, given
from ..errors import ConnectionFailed, FileChanged, FileNotFound, InvalidRange
from . import runtime

if TYPE_CHECKING:
    from .client import AsyncClient

LocalPath = str | os.PathLike[str]
SandboxPath = str | PurePath
Names = list[str]


class AsyncFileTree(ABC):
    """What the files of a sandbox and those of a volume have in common."""

    _client: AsyncClient

    @abstractmethod
    def _download(self, path: SandboxPath, byte_range: str | None = None) -> Download: ...

    @abstractmethod
    async def write(self, path: SandboxPath, data: str | Content, *, mode: int | None = None) -> None: ...

    @abstractmethod
    async def stat(self, path: SandboxPath) -> models.FileInfo: ...

    async def read(self, path: SandboxPath) -> bytes:
        return await self._client.read(self._download(path))

    async def read_text(self, path: SandboxPath, encoding: str = "utf-8-sig") -> str:
        return (await self.read(path)).decode(encoding)

    async def stream(self, path: SandboxPath) -> AsyncGenerator[bytes, None]:
        """Yields a file's bytes. After a broken connection it goes on where it was, or raises `FileChanged`."""
        before = await self.stat(path)
        offset = 0
        while True:
            start = offset
            rest = f"bytes={start}-" if start else None
            route = self._download(path, rest)
            try:
                async with runtime.owned(self._client.chunks(route)) as chunks:
                    async for chunk in chunks:
                        # Only once the file is open again can its description vouch for what is being read.
                        if start and offset == start and await self.stat(path) != before:
                            raise FileChanged(f"{_text(path)} changed while its download was broken off")
                        offset += len(chunk)
                        yield chunk
                return
            except InvalidRange as error:
                raise FileChanged(f"{_text(path)} shrank while its download was broken off") from error
            except ConnectionFailed:
                # A link's description says nothing of its target.
                if offset == start or offset >= before.size_bytes or before.type != "file":
                    raise

    async def upload(self, local: LocalPath, path: SandboxPath) -> None:
        """Copies a file of this machine, with its permissions, to `path`."""
        with await runtime.blocking(lambda: Path(local).open("rb")) as file:
            await self.write(path, file, mode=mode_to_send(os.fstat(file.fileno())))

    async def download(self, path: SandboxPath, local: LocalPath) -> None:
        """Copies a file to this machine, and makes missing parents.

        `local` is replaced only once all of it has come, and keeps its permissions. A pipe or a device is written to.
        """
        await self._download_into(path, saving(local))

    async def _download_into(self, path: SandboxPath, destination: AbstractContextManager[IO[bytes]]) -> None:
        async with runtime.owned(self.stream(path)) as chunks:
            first = await anext(chunks, b"")  # Nothing is made here for a file that cannot be read.
            with ExitStack() as stack:
                file = await runtime.blocking(stack.enter_context, destination)
                await runtime.blocking(file.write, first)
                await _save(chunks, file)
                await runtime.blocking(stack.close)

    async def exists(self, path: SandboxPath) -> bool:
        try:
            await self.stat(path)
        except FileNotFound:
            return False
        return True


class AsyncFiles(AsyncFileTree):
    """The files of a sandbox. A relative path starts at its working directory, and `~` is the account's home."""

    def __init__(self, client: AsyncClient, sandbox: str, user: str | None = None) -> None:
        self._client = client
        self._sandbox = sandbox
        self._user = user

    def as_user(self, user: str) -> AsyncFiles:
        """Returns the same files, with another account's permissions."""
        return AsyncFiles(self._client, self._sandbox, user)

    def _download(self, path: SandboxPath, byte_range: str | None = None) -> Download:
        return api.download_file(self._sandbox, path=_text(path), user=self._user, range=byte_range)

    async def write(self, path: SandboxPath, data: str | Content, *, mode: int | None = None) -> None:
        """Replaces a file atomically, and makes missing parents. An open file or an iterable of bytes is streamed."""
        content = data.encode() if isinstance(data, str) else data
        route = api.upload_file(self._sandbox, content, path=_text(path), user=self._user, mode=_octal(mode))
        await self._client.call(route)

    async def upload_dir(self, local: LocalPath, path: SandboxPath) -> None:
        """Copies the contents of a folder of this machine into the folder `path`, but for special files."""
        async with packed(local) as archive:
            await self._client.call(api.upload_archive(self._sandbox, archive, path=_text(path), user=self._user))

    async def download_dir(self, path: SandboxPath, local: LocalPath) -> Names:
        """Copies a folder's contents into the folder `local`, and never outside it.

        Returns the names of what was left out: special files, and links that lead out of the folder.
        """
        from tempfile import TemporaryFile

        from .._archives import unpack

        with TemporaryFile() as archive:
            route = api.download_archive(self._sandbox, path=_text(path), user=self._user)
            async with runtime.owned(self._client.chunks(route)) as chunks:
                await _save(chunks, archive)
            return await runtime.blocking(unpack, archive, Path(local))

    def list(self, path: SandboxPath = ".") -> AsyncGenerator[models.FileInfo, None]:
        """Yields a directory's entries, in the order of their names."""
        return self._client.items(api.list_files(self._sandbox, path=_text(path), user=self._user, limit=1000))

    async def stat(self, path: SandboxPath) -> models.FileInfo:
        """Describes a file. A symbolic link is not followed."""
        return await self._client.call(api.stat_file(self._sandbox, path=_text(path), user=self._user))

    async def mkdir(self, path: SandboxPath, *, mode: int | None = None) -> models.FileInfo:
        """Makes a directory and its missing parents, unless it exists."""
        body = given(path=_text(path), mode=_octal(mode), user=self._user)
        return await self._client.call(api.make_directory(self._sandbox, body))

    async def move(self, source: SandboxPath, destination: SandboxPath, *, overwrite: bool = False) -> models.FileInfo:
        body = given(source=_text(source), destination=_text(destination), overwrite=overwrite, user=self._user)
        return await self._client.call(api.move_file(self._sandbox, body))

    async def remove(self, path: SandboxPath, *, recursive: bool = False) -> None:
        await self._client.call(api.remove_file(self._sandbox, path=_text(path), user=self._user, recursive=recursive))

    @asynccontextmanager
    async def watch(
        self, path: SandboxPath, *, recursive: bool = False
    ) -> AsyncIterator[AsyncIterator[models.WatchEvent]]:
        """Gives the changes to a directory from the start of the block on.

        Changes are not kept, so after an `overflow` event or an error, list the directory again.
        """
        route = api.watch_files(self._sandbox, path=_text(path), user=self._user, recursive=recursive)
        async with runtime.owned(self._client.events(route)) as events:
            await anext(events)  # It says that the watch is ready.
            yield events


@asynccontextmanager
async def packed(folder: LocalPath) -> AsyncIterator[IO[bytes]]:
    """Gives a folder as a tar in a temporary file, which can be sent again and takes no memory."""
    from tempfile import TemporaryFile

    from .._archives import pack

    with TemporaryFile() as archive:
        await runtime.blocking(pack, Path(folder), archive)
        yield archive


async def _save(chunks: AsyncIterator[bytes], file: IO[bytes]) -> None:
    async for chunk in chunks:
        await runtime.blocking(file.write, chunk)


def _text(path: SandboxPath) -> str:
    return path.as_posix() if isinstance(path, PurePath) else path


def _octal(mode: int | None) -> str | None:
    return None if mode is None else f"{mode:04o}"
