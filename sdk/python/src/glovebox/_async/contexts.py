"""The contexts of a sandbox's code interpreter."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING

from .. import api, models, params
from .._routes import given

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .client import AsyncClient


class AsyncContexts:
    """Kernels, each with variables of its own. The id of a language's default context is the language's name."""

    def __init__(self, client: AsyncClient, sandbox: str) -> None:
        self._client = client
        self._sandbox = sandbox

    async def create(self, **options: Unpack[params.CreateCodeContextRequest]) -> models.CodeContext:
        """Starts a kernel. `run_code` takes its `id` as `context`."""
        return await self._client.call(api.create_code_context(self._sandbox, options))

    def list(self) -> AsyncGenerator[models.CodeContext, None]:
        return self._client.items(api.list_code_contexts(self._sandbox))

    async def interrupt(self, id: str = "python", *, cell: str | None = None) -> None:
        """Ends the running cell, or the one that is named, and keeps the variables."""
        await self._client.call(api.interrupt_code_context(self._sandbox, id, given(cell=cell)))

    async def restart(self, id: str = "python") -> models.CodeContext:
        """Replaces the kernel with a new one, which has no variables."""
        return await self._client.call(api.restart_code_context(self._sandbox, id))

    async def delete(self, id: str) -> None:
        await self._client.call(api.delete_code_context(self._sandbox, id))
