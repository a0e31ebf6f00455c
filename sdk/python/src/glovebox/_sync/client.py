# Generated from _async/client.py by `make generate`. DO NOT EDIT.
"""The client, which sends any route of `api`."""

from __future__ import annotations

import threading
from collections.abc import Generator
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from .._routes import Call, Download, Events, Page
from .._settings import Settings
from ..errors import GloveboxError
from . import events, runtime
from .approvals import Approvals
from .secrets import Secrets
from .snapshots import Snapshots
from .templates import Templates
from .tokens import Tokens
from .volumes import Volumes

if TYPE_CHECKING:
    import httpx

T = TypeVar("T")


class Client:
    """A connection to an installation.

    Args:
        url: The default is `GLOVEBOX_URL`.
        api_key: A key or a token. The default is `GLOVEBOX_API_KEY`.
        max_retries: How often a request is sent again, where that is safe.
        timeout_seconds: How long the server may be silent, beyond the time that a request asks it to wait. The default
            is long, since a template's first use on a host can take minutes.
        http: Your own httpx client, for a proxy or a private authority. It stays yours to close.
    """

    def __init__(
        self,
        *,
        url: str | None = None,
        api_key: str | None = None,
        max_retries: int = 4,
        timeout_seconds: float = 900,
        http: httpx.Client | None = None,
    ) -> None:
        from .transport import Transport  # httpx would take most of the time of `import glovebox`.

        self._transport = Transport(Settings.read(url, api_key), http, max_retries)
        self._timeout_seconds = timeout_seconds
        self.approvals = Approvals(self)
        self.secrets = Secrets(self)
        self.snapshots = Snapshots(self)
        self.templates = Templates(self)
        self.tokens = Tokens(self)
        self.volumes = Volumes(self)

    @property
    def url(self) -> str:
        return self._transport.settings.url

    def call(self, route: Call[T], *, wait_seconds: float = 0) -> T:
        """Sends a request. `wait_seconds` is how long it asks the server to wait, as for a command's end."""
        response = self._transport.send(route, self._timeout_seconds + wait_seconds)
        try:
            answer = response.json() if response.content else None
        except ValueError:
            raise GloveboxError(f"{self.url} did not answer with JSON; is it the address of Glovebox?") from None
        return route.read(answer)

    def items(self, route: Call[Page[T]]) -> Generator[T, None]:
        """Yields the items of a list, and fetches each page when it is needed."""
        while True:
            page = self.call(route)
            for item in page.items:
                yield item
            if not page.next_cursor:
                return
            route = replace(route, query={**route.query, "cursor": page.next_cursor})

    def events(self, route: Events[T]) -> Generator[T, None]:
        """Yields a stream's events but for keepalives. One that has a cursor goes on after a break or a pause."""
        return events.follow(self._transport, route)

    def chunks(self, route: Download) -> Generator[bytes, None]:
        """Yields a download's bytes as they come."""
        response = self._transport.send(route, self._timeout_seconds, stream=True)
        with runtime.owned(self._transport.chunks(response)) as chunks:
            for chunk in chunks:
                yield chunk

    def read(self, route: Download) -> bytes:
        """Returns a whole download, and begins it again if it breaks."""
        return (self._transport.send(route, self._timeout_seconds)).content

    def close(self) -> None:
        """Closes the connections. Sandboxes go on."""
        self._transport.close()

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.url}>"


_defaults: dict[object, tuple[Client, object]] = {}
_defaults_lock = threading.Lock()


def default_client() -> Client:
    """Returns the client of the environment's settings, which all who name none share."""
    key = (runtime.connection_scope(), Settings.read())
    with _defaults_lock:
        if key not in _defaults:
            keeper = _keep(key)
            _defaults[key] = next(keeper), keeper
        return _defaults[key][0]


def _keep(key: object) -> Generator[Client, None]:
    # An event loop, like the interpreter, closes its unfinished generators as it ends, and with this one the client.
    with Client() as client:
        try:
            yield client
        finally:
            _defaults.pop(key, None)
