"""What the tests share besides fixtures."""

import os
import time
from collections.abc import Callable
from typing import Any, TypeVar

import httpx
from e2b import Sandbox

T = TypeVar("T")
Create = Callable[..., Sandbox]

PATIENCE_SECONDS = 120


def until(check: Callable[[], T | None]) -> T:
    """Polls until check returns something true, and returns that."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := check()):
        assert time.monotonic() < deadline, "the condition was never met"
        time.sleep(0.1)
    return result


# One client, since making one loads every certificate authority.
http = httpx.Client(base_url=os.environ["E2B_API_URL"], timeout=PATIENCE_SECONDS, trust_env=False)


def native(method: str, path: str, body: object = None, key: str | None = None) -> Any:
    """Calls Glovebox's own API, and returns the answer's JSON."""
    headers = {"Authorization": f"Bearer {key or os.environ['E2B_API_KEY']}"}
    answer = http.request(method, "/v1" + path, json=body, headers=headers)
    assert answer.is_success, answer.text
    return answer.json() if answer.content else None


def raw(method: str, path: str, body: object = None) -> httpx.Response:
    """Calls E2B's control plane without its packages."""
    return http.request(method, path, json=body, headers={"X-API-KEY": os.environ["E2B_API_KEY"]})


def audit(sandbox_id: str, key: str | None = None) -> list[dict[str, Any]]:
    events: list[dict[str, Any]] = native("GET", f"/audit-events?sandbox={sandbox_id}&limit=1000", key=key)["items"]
    return events
