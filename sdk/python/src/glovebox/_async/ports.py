"""A sandbox's ports."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING, Any

from .. import api, models
from .._routes import given

if TYPE_CHECKING:
    import httpx

    from .client import AsyncClient


class AsyncPorts:
    """Ways to reach the servers in a sandbox."""

    def __init__(self, client: AsyncClient, sandbox: str) -> None:
        self._client = client
        self._sandbox = sandbox

    async def request(self, port: int, method: str, path: str = "/", **options: Any) -> httpx.Response:
        """Sends an HTTP request to a port, through the API's own address, with httpx's options.

        It is sent once, and any answer is returned, the gateway's own refusals too.
        """
        options.setdefault("timeout", self._client._timeout_seconds)
        return await self._client._transport.relay(self._sandbox, port, method, path, options)

    async def url(self, port: int) -> str | None:
        """Returns the port's URL, which needs a key unless it is shared. None where there is no wildcard domain."""
        return (await self._client.call(api.get_port(self._sandbox, port))).url

    async def link(self, port: int, *, ttl_seconds: int | None = None) -> models.PortLink:
        """Makes an expiring link, whose `url` works in a browser."""
        return await self._client.call(api.create_port_link(self._sandbox, port, given(ttl_seconds=ttl_seconds)))

    async def revoke(self, link: models.PortLink) -> None:
        await self._client.call(api.revoke_port_link(self._sandbox, link.port, link.id))

    async def share(self, port: int) -> models.Port:
        """Makes the port public: anyone who knows its `url` can reach it."""
        return await self._client.call(api.share_port(self._sandbox, port))

    async def unshare(self, port: int) -> None:
        await self._client.call(api.unshare_port(self._sandbox, port))

    def list(self) -> AsyncGenerator[models.Port, None]:
        """Yields the shared ports."""
        return self._client.items(api.list_ports(self._sandbox))
