# Generated from _async/transport.py by `make generate`. DO NOT EDIT.
"""Sends requests over httpx, and sends them again where that is safe."""

from __future__ import annotations

import io
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, cast

import httpx

from .. import models
from .._retries import Tries
from .._routes import Content, Route
from .._settings import Settings
from ..errors import APIError, ConnectionFailed, GloveboxError, Unreachable
from . import runtime

_CONNECT_SECONDS = 10
_CHUNK_BYTES = 1 << 20


class Transport:
    def __init__(self, settings: Settings, http: httpx.Client | None, max_retries: int) -> None:
        self.settings = settings
        self.max_retries = max_retries
        # Each open stream holds a connection, so a limit would have them starve other requests.
        self._http = http or httpx.Client(limits=httpx.Limits(max_connections=None, max_keepalive_connections=32))
        self._owns_http = http is None

    def close(self) -> None:
        if self._owns_http:
            self._http.close()

    def send(self, route: Route, patience: float, *, stream: bool = False) -> httpx.Response:
        """Returns a successful answer. `patience` is how many seconds the server may be silent."""
        route = route.keyed()
        url = self.settings.url + route.target
        headers = self.settings.headers() | {name: value for name, value in route.headers.items() if value is not None}
        body = route.encoded_body()
        if body is not None or route.content is not None:
            headers["Content-Type"] = "application/octet-stream" if body is None else "application/json"
        upload = Upload(route.content if body is None else body)
        timeout = httpx.Timeout(patience, connect=_CONNECT_SECONDS)

        tries = Tries(route, self.max_retries)
        while True:
            request = self._http.build_request(
                route.method, url, headers=headers, content=upload.content(), timeout=timeout
            )
            try:
                return self._try(request, stream)
            except GloveboxError as error:
                if tries.has_deleted(error):
                    return httpx.Response(204)
                delay = tries.delay_after(error)
                if delay is None or not upload.rewind():
                    raise
            runtime.sleep(delay)

    def _try(self, request: httpx.Request, stream: bool) -> httpx.Response:
        with self._failures():
            response = self._http.send(request, stream=stream, follow_redirects=False)
            if response.is_success and "Range" in request.headers and response.status_code != 206:
                response.close()
                raise GloveboxError("the answer ignores the range that was asked for; check any proxy on the way")
            if response.is_success:
                return response
            try:
                response.read()
            finally:
                response.close()
        raise _refusal(response)

    def chunks(self, response: httpx.Response) -> Generator[bytes, None]:
        """Yields the body of an answer that is streamed, and closes it."""
        try:
            with self._failures():
                for chunk in response.iter_bytes():
                    yield chunk
        finally:
            response.close()

    def relay(self, sandbox: str, port: int, method: str, path: str, options: dict[str, Any]) -> httpx.Response:
        """Sends a request to a sandbox's port, once."""
        headers = httpx.Headers(self.settings.headers("Glovebox-Authorization"))
        headers.update(options.pop("headers", None))
        headers.update({"Glovebox-Sandbox": sandbox, "Glovebox-Port": str(port)})
        url = f"{self.settings.url}/{path.removeprefix('/')}"
        with self._failures():
            return self._http.request(method, url, headers=headers, follow_redirects=False, **options)

    @contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout) as error:
            raise Unreachable(f"cannot connect to {self.settings.url}: {error!r}") from error
        except httpx.RequestError as error:
            raise ConnectionFailed(f"the connection to {self.settings.url} broke: {error!r}") from error


class Upload:
    """A request's body, which is read a piece at a time, and again for each try if it can be."""

    def __init__(self, source: Content | None) -> None:
        if isinstance(source, io.TextIOBase):
            raise TypeError("a file to be sent must be opened in binary mode")
        self._source = bytes(source) if isinstance(source, bytearray | memoryview) else source
        self._file = cast("IO[bytes]", source) if hasattr(source, "read") and isinstance(source, Iterable) else None
        self._start: int | None = None
        # Not all that can be read is a whole file object.
        with suppress(AttributeError):
            self._start = self._file.tell() if self._file and self._file.seekable() else None
        self._begun = False

    def content(self) -> bytes | Generator[bytes, None] | None:
        return self._source if self._source is None or isinstance(self._source, bytes) else self._pieces()

    def rewind(self) -> bool:
        """Goes back to the start, and says whether it could."""
        if self._file and self._start is not None:
            self._file.seek(self._start)
            return True
        return not self._begun

    def _pieces(self) -> Generator[bytes, None]:
        self._begun = True
        source: Any = self._source
        if self._file:
            while piece := runtime.blocking(self._file.read, _CHUNK_BYTES):
                yield piece
        elif isinstance(source, Iterable):
            for piece in source:
                yield piece
        else:
            pieces = iter(source)
            while (following := runtime.blocking(next, pieces, None)) is not None:
                yield following


def _refusal(response: httpx.Response) -> APIError:
    try:
        problem = models.Problem(response.json())
    except (ValueError, AttributeError):
        problem = models.Problem({})
    if not (isinstance(problem.code, str) and problem.detail):
        # The body is left out, since another server's page may quote the request's headers.
        detail = (
            f"{response.url.host} answered {response.status_code} {response.reason_phrase}, and not as Glovebox does"
        )
        problem = models.Problem({"status": response.status_code, "code": "", "detail": detail, "trace_id": ""})
    retry_after = response.headers.get("Retry-After", "")
    return APIError.of(problem, float(retry_after) if retry_after.isdecimal() else None)
