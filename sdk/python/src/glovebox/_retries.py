"""When a request is sent again, and how soon."""

from __future__ import annotations

import random

from ._routes import KEY_HEADER, Route
from .errors import APIError, ConnectionFailed, GloveboxError, NotFound, Unreachable

# A server that asks for more is not waited for.
_LONGEST_WAIT = 60.0
# These POSTs take no key, since doing them twice is the same as doing them once.
_HARMLESS_POSTS = ("/pause", "/resume", "/wait", "/decision")
# The program's own generator may be seeded, and is not ours to advance.
_jitter = random.SystemRandom()


def backoff(failures: int) -> float:
    """Returns the seconds to wait after so many earlier failures: about 0.1, 0.4, 1.6, 6.4 and then 10."""
    return min(0.1 * 4.0 ** min(failures, 4), 10.0) * _jitter.uniform(0.75, 1.25)


class Tries:
    """The tries of one request."""

    def __init__(self, route: Route, max_retries: int) -> None:
        self._route = route
        self._max_retries = max_retries
        self._failures = 0
        self._maybe_done = False

    def has_deleted(self, error: GloveboxError) -> bool:
        """Whether the error only shows that an earlier try, whose answer was lost, did its work."""
        return self._route.method == "DELETE" and self._maybe_done and isinstance(error, NotFound)

    def delay_after(self, error: GloveboxError) -> float | None:
        """Returns the seconds to wait before the next try, or None if there is to be none."""
        if not _did_nothing(error):
            if not (_is_passing(error) and self._is_repeatable()):
                return None
            self._maybe_done = True
        asked = (error.retry_after or 0) if isinstance(error, APIError) else 0
        if self._failures >= self._max_retries or asked > _LONGEST_WAIT:
            return None
        self._failures += 1
        return asked + backoff(self._failures - 1)

    def _is_repeatable(self) -> bool:
        route = self._route
        return route.method != "POST" or KEY_HEADER in route.headers or route.template.endswith(_HARMLESS_POSTS)


def _did_nothing(error: GloveboxError) -> bool:
    return isinstance(error, Unreachable) or (
        isinstance(error, APIError) and error.code in ("rate_limited", "no_capacity")
    )


def _is_passing(error: GloveboxError) -> bool:
    # Not `interrupted`: a sandbox that was rolled back or started afresh has forgotten the key, and would refuse
    # a repeat.
    if isinstance(error, APIError):
        return error.code == "unavailable" or (not error.code and error.status in (429, 502, 503, 504))
    return isinstance(error, ConnectionFailed)
