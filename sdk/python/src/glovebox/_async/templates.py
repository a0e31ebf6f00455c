"""A tenant's templates."""

from __future__ import annotations

import os
from collections.abc import AsyncGenerator, Callable
from contextlib import suppress
from typing import TYPE_CHECKING

from .. import api, models, params
from ..errors import BuildFailed, GloveboxError
from . import runtime
from .files import packed

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .client import AsyncClient


class AsyncTemplates:
    """The images that sandboxes start from."""

    def __init__(self, client: AsyncClient) -> None:
        self._client = client

    async def build(
        self,
        *,
        context: str | os.PathLike[str] | None = None,
        on_log: Callable[[str], object] | None = None,
        **options: Unpack[params.CreateBuildRequest],
    ) -> models.Build:
        """Builds a template's next version, waits for it, and raises `BuildFailed` unless it succeeds.

        The source is `image`, `snapshot`, the text in `dockerfile`, or `context`: a folder on this machine, which is
        uploaded whole and has the Dockerfile unless `dockerfile` is given.
        """
        if context is None:
            build = await self._client.call(api.create_build(options))
        else:
            async with packed(context) as archive:
                upload = await self._client.call(api.create_upload(archive))
            try:
                build = await self._client.call(api.create_build({**options, "upload": upload.id}))
            finally:
                # A build keeps what it needs, and an upload that is left expires.
                with suppress(GloveboxError):
                    await self._client.call(api.delete_upload(upload.id))

        async with runtime.owned(self._client.events(api.stream_build_log(build.id))) as events:
            async for event in events:
                if event.data and on_log:
                    on_log(event.data)
                build = event.build or build
        if build.state != "succeeded":
            raise BuildFailed(build)
        return build

    def list(self) -> AsyncGenerator[models.Template, None]:
        """Yields the tenant's own templates and the shared ones."""
        return self._client.items(api.list_templates())

    async def get(self, name: str) -> models.Template:
        return await self._client.call(api.get_template(name))

    async def tag(self, name: str, tag: str, version: int) -> models.Template:
        """Makes or moves a tag."""
        return await self._client.call(api.tag_template(name, tag, {"version": version}))

    async def delete(self, name: str) -> None:
        """Deletes every version. Its sandboxes and snapshots go on working."""
        await self._client.call(api.delete_template(name))
