"""The base of the generated models, and the functions with which they read their fields."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from datetime import datetime
from typing import Any

Reader = Callable[[Any], Any]

_CREDENTIALS = frozenset({"key", "token", "secret", "env"})


class Model:
    """An answer of the API. A field that the answer lacks is None."""

    def __init__(self, json: Mapping[str, Any]) -> None:
        self._json = json

    def _field(self, name: str, read: Reader | None = None) -> Any:
        value = self._json.get(name)
        return value if value is None or read is None else read(value)

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON as it came, with the fields that this version of the SDK does not know."""
        return dict(self._json)

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._json == other._json

    def __repr__(self) -> str:
        # A link's URL holds its secret.
        hidden = _CREDENTIALS | {"url"} if "secret" in self._json else _CREDENTIALS
        shown = []
        for name, value in vars(self).items():
            if value and (name in hidden or name.endswith(("_key", "_token")) or isinstance(value, bytes)):
                shown.append(f"{name}=...")
            elif value is not None and name != "_json":
                shown.append(f"{name}={value!r}")
        return f"{type(self).__name__}({', '.join(shown)})"


def read_time(text: str) -> datetime:
    # Python 3.10 takes neither Z, nor a fraction of other than 3 or 6 digits.
    text = re.sub(r"\.(\d+)", lambda fraction: "." + fraction[1][:6].ljust(6, "0"), text)
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def list_of(read: Reader) -> Reader:
    return lambda values: [read(value) for value in values]


def map_of(read: Reader) -> Reader:
    return lambda values: {name: read(value) for name, value in values.items()}


def text_or(read: Reader) -> Reader:
    return lambda value: value if isinstance(value, str) else read(value)
