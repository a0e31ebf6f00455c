"""Where the API is, and the headers that every request carries."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from . import __version__
from .errors import ConfigurationError


@dataclass(frozen=True)
class Settings:
    url: str
    api_key: str = field(repr=False)

    @staticmethod
    def read(url: str | None = None, api_key: str | None = None) -> Settings:
        """Checks the arguments, or the environment in their place. No error quotes them, since either may be a key."""
        url = _setting(url, "GLOVEBOX_URL", "url").rstrip("/")
        if not _is_address(url):
            raise ConfigurationError(
                "GLOVEBOX_URL or url= must be like https://glovebox.example.com, with no password, query or fragment"
            )
        api_key = _setting(api_key, "GLOVEBOX_API_KEY", "api_key")
        if not re.fullmatch(r"[!-~]+", api_key):
            raise ConfigurationError("GLOVEBOX_API_KEY or api_key= has a space or a character that no key has")
        return Settings(url, api_key)

    def headers(self, authorization: str = "Authorization") -> dict[str, str]:
        return {authorization: f"Bearer {self.api_key}", "User-Agent": f"glovebox-python/{__version__}", **_trace()}


def _setting(argument: str | None, variable: str, name: str) -> str:
    # An empty argument does not fall back on the environment, whose key may be wider than the one that was meant.
    value = (os.environ.get(variable, "") if argument is None else argument).strip("\ufeff \t\r\n")
    if not value:
        raise ConfigurationError(f"set {variable}, or pass {name}=" if argument is None else f"{name}= is empty")
    return value


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        sound = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
    return sound and "@" not in parts.netloc and not re.search(r"[?#\x00- ]", url)


def _trace() -> dict[str, str]:
    """Returns the context of OpenTelemetry's current span, or else the one that this process was started in."""
    headers: dict[str, str] = {}
    # A program that has not imported OpenTelemetry has no span, and is spared the import.
    if "opentelemetry.trace" in sys.modules:
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        TraceContextTextMapPropagator().inject(headers)
    inherited = os.environ.get("TRACEPARENT", "")
    if not headers and re.fullmatch(r"[0-9a-f-]{55}", inherited):
        headers["traceparent"] = inherited
    return headers
