# Generated from _async/ports.py by `make generate`. DO NOT EDIT.
"""A sandbox's ports."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING, Any

from .. import api, models
from .._routes import given

if TYPE_CHECKING:
    import httpx

    from .client import Client


class Ports:
    """Ways to reach the servers in a sandbox."""

    def __init__(self, client: Client, sandbox: str) -> None:
        self._client = client
        self._sandbox = sandbox

    def request(self, port: int, method: str, path: str = "/", **options: Any) -> httpx.Response:
        """Sends an HTTP request to a port, through the API's own address, with httpx's options.

        It is sent once, and any answer is returned, the gateway's own refusals too.
        """
        options.setdefault("timeout", self._client._timeout_seconds)
        return self._client._transport.relay(self._sandbox, port, method, path, options)

    def url(self, port: int) -> str | None:
        """Returns the port's URL, which needs a key unless it is shared. None where there is no wildcard domain."""
        return (self._client.call(api.get_port(self._sandbox, port))).url

    def link(self, port: int, *, ttl_seconds: int | None = None) -> models.PortLink:
        """Makes an expiring link, whose `url` works in a browser."""
        return self._client.call(api.create_port_link(self._sandbox, port, given(ttl_seconds=ttl_seconds)))

    def revoke(self, link: models.PortLink) -> None:
        self._client.call(api.revoke_port_link(self._sandbox, link.port, link.id))

    def share(self, port: int) -> models.Port:
        """Makes the port public: anyone who knows its `url` can reach it."""
        return self._client.call(api.share_port(self._sandbox, port))

    def unshare(self, port: int) -> None:
        self._client.call(api.unshare_port(self._sandbox, port))

    def list(self) -> Generator[models.Port, None]:
        """Yields the shared ports."""
        return self._client.items(api.list_ports(self._sandbox))
