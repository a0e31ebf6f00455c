"""A tenant's volumes."""

from __future__ import annotations

import re
from collections.abc import AsyncGenerator
from contextlib import suppress
from typing import TYPE_CHECKING

from .. import api, models, params
from .._routes import given
from ..errors import NotFound
from . import runtime
from .volume_files import AsyncVolumeFiles

if TYPE_CHECKING:
    from .client import AsyncClient


class AsyncVolume:
    """Named storage that outlives sandboxes. `info` is the last answer about it."""

    def __init__(self, client: AsyncClient, info: models.Volume) -> None:
        self.client = client
        self.id = info.id
        self.name = info.name
        self.info = info
        self.files = AsyncVolumeFiles(client, info.id)

    def at(self, path: str, *, read_only: bool = False) -> params.MountRequest:
        """Returns a mount of the volume, for `create(volumes=[...])`."""
        return {"volume": self.id, "path": path, "read_only": read_only}

    async def refresh(self) -> models.Volume:
        self.info = await self.client.call(api.get_volume(self.id))
        return self.info

    async def resize(self, size_mib: int) -> None:
        """Changes what the volume may hold, for running sandboxes too."""
        self.info = await self.client.call(api.resize_volume(self.id, {"size_mib": size_mib}))

    async def revert(self) -> None:
        """Takes a lost volume back to its last save, and gives up what was written after that."""
        self.info = await self.client.call(api.revert_volume(self.id))

    async def delete(self) -> None:
        """Removes the volume and all that it holds. No sandbox may have it."""
        await self.client.call(api.delete_volume(self.id))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name} {self.id}>"


class AsyncVolumes:
    """Storage that sandboxes mount, and that outlives them."""

    def __init__(self, client: AsyncClient) -> None:
        self._client = client

    async def create(self, name: str, *, size_mib: int | None = None) -> AsyncVolume:
        """Makes an empty volume, whose whole size counts toward the quota."""
        info = await self._client.call(api.create_volume(given(name=name, size_mib=size_mib)))
        return AsyncVolume(self._client, info)

    async def get(self, id_or_name: str) -> AsyncVolume:
        if re.fullmatch("[a-z0-9]{1,40}", id_or_name):
            with suppress(NotFound):
                return AsyncVolume(self._client, await self._client.call(api.get_volume(id_or_name)))
        for info in (await self._client.call(api.list_volumes(name=id_or_name))).items:
            return AsyncVolume(self._client, info)
        detail = f"there is no volume {id_or_name}; check its name, or create it first"
        problem = {"title": "Not Found", "status": 404, "code": "not_found", "detail": detail, "trace_id": ""}
        raise NotFound(models.Problem(problem))

    async def list(self) -> AsyncGenerator[AsyncVolume, None]:
        """Yields volumes, newest first."""
        async with runtime.owned(self._client.items(api.list_volumes())) as found:
            async for info in found:
                yield AsyncVolume(self._client, info)
