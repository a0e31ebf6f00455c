"""Descriptions of requests, which the functions of `api` make and a client sends."""

from __future__ import annotations

import json
import os
from collections.abc import AsyncIterable, Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from datetime import datetime
from typing import IO, Any, Generic, Protocol, TypeVar
from urllib.parse import quote, urlencode

from ._model import Model

T_co = TypeVar("T_co", covariant=True)
AnyRoute = TypeVar("AnyRoute", bound="Route")

KEY_HEADER = "Idempotency-Key"

Content = bytes | IO[bytes] | Iterable[bytes] | AsyncIterable[bytes]


@dataclass(frozen=True, repr=False)
class Route:
    """A request. A parameter that is None is left out."""

    method: str
    template: str
    _: KW_ONLY
    places: Mapping[str, str | int] = field(default_factory=dict)
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str | None] = field(default_factory=dict)
    body: Mapping[str, object] | None = None
    content: Content | None = None

    @property
    def path(self) -> str:
        for name, value in self.places.items():
            # These would name another route, so that deleting the tag ".." would delete its template.
            if value in ("", ".", "..", None):
                raise ValueError(f"{value!r} is no {name}")
        return self.template.format_map({name: quote(str(value), safe="") for name, value in self.places.items()})

    @property
    def target(self) -> str:
        """The path and the query."""
        given = {name: _query_value(value) for name, value in self.query.items() if value is not None}
        query = urlencode(given, doseq=True, errors="surrogateescape")
        return f"{self.path}?{query}" if query else self.path

    def keyed(self: AnyRoute) -> AnyRoute:
        """Returns the request with a new idempotency key, if it takes one and has none."""
        if self.headers.get(KEY_HEADER, "") is not None:
            return self
        return replace(self, headers={**self.headers, KEY_HEADER: os.urandom(16).hex()})

    def encoded_body(self) -> bytes | None:
        return None if self.body is None else json.dumps(self.body, ensure_ascii=False, default=_json_value).encode()

    def __repr__(self) -> str:
        # The body may hold a secret.
        return f"<{type(self).__name__} {self.method} {self.template}>"


@dataclass(frozen=True, repr=False, kw_only=True)
class Call(Route, Generic[T_co]):
    """A request that has one answer."""

    read: Callable[[Any], T_co]


@dataclass(frozen=True, repr=False, kw_only=True)
class Events(Route, Generic[T_co]):
    """A request that is answered with one event a line."""

    read: Callable[[Any], T_co]


class Download(Route):
    """A request that is answered with bytes."""


class Page(Protocol[T_co]):
    @property
    def items(self) -> Sequence[T_co]: ...
    @property
    def next_cursor(self) -> str | None: ...


def nothing(_: object) -> None:
    """Reads an answer that has no body."""


def given(**fields: object) -> Any:
    """Returns a body of the fields that are not None."""
    return {name: value for name, value in fields.items() if value is not None}


def _query_value(value: object) -> object:
    if isinstance(value, bool):
        return json.dumps(value)
    return _json_value(value) if isinstance(value, datetime | os.PathLike) else value


def _json_value(value: object) -> object:
    if isinstance(value, Model):
        return value.to_dict()
    if isinstance(value, datetime):
        return (value if value.tzinfo else value.astimezone()).isoformat()
    if isinstance(value, os.PathLike):
        return os.fspath(value).replace(os.sep, "/")
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"a value of the type {type(value).__name__} cannot be sent as JSON")
