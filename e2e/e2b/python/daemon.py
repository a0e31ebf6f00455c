"""Reaches a sandbox's daemon without E2B's packages."""

from typing import Any

import httpx
from e2b import Sandbox

from support import http


def call(
    sandbox: Sandbox, method: str, path: str, headers: dict[str, str] | None = None, **options: Any
) -> httpx.Response:
    routing = {"E2b-Sandbox-Id": sandbox.sandbox_id, "X-Access-Token": sandbox._envd_access_token or ""}
    return http.request(method, path, headers=routing | (headers or {}), **options)
