"""A volume's files."""

from __future__ import annotations

import os
from base64 import b64decode
from collections.abc import AsyncGenerator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from .. import api, models
from .._local_files import mode_to_keep, mode_to_send, replacing
from .._routes import Content, Download, given
from . import runtime
from .files import AsyncFileTree, LocalPath, Names, SandboxPath, _octal, _text

if TYPE_CHECKING:
    from .client import AsyncClient


class AsyncVolumeFiles(AsyncFileTree):
    """The files of a volume, which need no sandbox. A path starts at the volume's top."""

    def __init__(self, client: AsyncClient, volume: str) -> None:
        self._client = client
        self._volume = volume

    def _download(self, path: SandboxPath, byte_range: str | None = None) -> Download:
        return api.download_volume_file(self._volume, path=_text(path), range=byte_range)

    async def write(self, path: SandboxPath, data: str | Content, *, mode: int | None = None) -> None:
        """Replaces a file atomically, and makes missing parents. An open file or an iterable of bytes is streamed."""
        content = data.encode() if isinstance(data, str) else data
        await self._client.call(api.upload_volume_file(self._volume, content, path=_text(path), mode=_octal(mode)))

    def list(self, path: SandboxPath = "/") -> AsyncGenerator[models.FileInfo, None]:
        """Yields a directory's entries, in the order of their names."""
        return self._client.items(api.list_volume_files(self._volume, path=_text(path), limit=1000))

    async def stat(self, path: SandboxPath) -> models.FileInfo:
        """Describes a file. A symbolic link is not followed."""
        return await self._client.call(api.stat_volume_file(self._volume, path=_text(path)))

    async def mkdir(self, path: SandboxPath, *, mode: int | None = None) -> models.FileInfo:
        """Makes a directory and its missing parents, unless it exists."""
        body = given(path=_text(path), mode=_octal(mode))
        return await self._client.call(api.make_volume_directory(self._volume, body))

    async def move(self, source: SandboxPath, destination: SandboxPath, *, overwrite: bool = False) -> models.FileInfo:
        body = given(source=_text(source), destination=_text(destination), overwrite=overwrite)
        return await self._client.call(api.move_volume_file(self._volume, body))

    async def remove(self, path: SandboxPath, *, recursive: bool = False) -> None:
        await self._client.call(api.remove_volume_file(self._volume, path=_text(path), recursive=recursive))

    async def chmod(self, path: SandboxPath, mode: int) -> models.FileInfo:
        return await self._client.call(api.change_volume_file(self._volume, given(mode=_octal(mode)), path=_text(path)))

    async def chown(self, path: SandboxPath, uid: int | None = None, gid: int | None = None) -> models.FileInfo:
        body = given(owner=None if uid is None else str(uid), group=None if gid is None else str(gid))
        return await self._client.call(api.change_volume_file(self._volume, body, path=_text(path)))

    async def upload_dir(self, local: LocalPath, path: SandboxPath) -> Names:
        """Copies the contents of a folder of this machine into the folder `path`, a file at a time.

        Returns the names of what was left out: links and special files.
        """
        return await self._upload_dir(Path(local), path, None)

    async def _upload_dir(self, local: Path, path: SandboxPath, mode: int | None) -> Names:
        left_out = []
        entries = await runtime.blocking(lambda: sorted(local.iterdir()))
        await self.mkdir(path, mode=mode)
        for entry in entries:
            remote = f"{_text(path)}/{entry.name}"
            if entry.is_symlink() or not (entry.is_dir() or entry.is_file()):
                left_out.append(entry.name)
            elif entry.is_dir():
                below = await self._upload_dir(entry, remote, mode_to_send(entry.stat()))
                left_out += [f"{entry.name}/{name}" for name in below]
            else:
                await self.upload(entry, remote)
        return left_out

    async def download_dir(self, path: SandboxPath, local: LocalPath) -> Names:
        """Copies a folder's contents into the folder `local`, a file at a time, and never outside it.

        Returns the names of what was left out: links, special files, and what would be written through a local link.
        """
        left_out = []
        await self.stat(path)  # Nothing is made here for a folder that is not there.
        await runtime.blocking(lambda: Path(local).mkdir(parents=True, exist_ok=True))
        async for info in self.list(path):
            name = os.fsdecode(b64decode(info.path_base64).rpartition(b"/")[2]) if info.path_base64 else info.name
            remote, target = f"{_text(path)}/{name}", Path(local, name)
            linked = await runtime.blocking(target.is_symlink)
            # Sandboxes choose the names, and on Windows one can hold a drive or a folder.
            if name == ".." or target.name != name or info.type not in ("file", "directory") or linked:
                left_out.append(name)
            elif info.type == "directory":
                await runtime.blocking(
                    partial(target.mkdir, mode_to_keep(int(info.mode, 8), folder=True), exist_ok=True)
                )
                left_out += [f"{name}/{below}" for below in await self.download_dir(remote, target)]
            else:
                mode = mode_to_keep(int(info.mode, 8))
                await self._download_into(remote, replacing(target, mode, info.modified_at.timestamp()))
        return left_out
