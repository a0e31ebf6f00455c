# Generated from _async/pauses.py by `make generate`. DO NOT EDIT.
"""Waits out a sandbox's pause."""

from __future__ import annotations

import math
import time
from typing import TYPE_CHECKING

from .. import api
from ..errors import Forbidden
from . import runtime

if TYPE_CHECKING:
    from .transport import Transport

_ANSWER_SECONDS = 60
_RUNNING_OR_ENDED = ("running", "deleted", "failed")


def await_resume(transport: Transport, sandbox: str, deadline: float = math.inf) -> None:
    """Watches the sandbox's state until `deadline`, since a request to it would wake one that has `auto_resume`."""
    delay = 0.1
    while (left := deadline - time.monotonic()) > 0:
        runtime.sleep(min(delay, left))
        delay = min(2 * delay, 2)
        try:
            answer = transport.send(api.get_sandbox(sandbox), _ANSWER_SECONDS)
        except Forbidden:
            # Without `sandboxes:read`, all that is left is to repeat the request now and then.
            runtime.sleep(1)
            return
        if answer.json()["state"] in _RUNNING_OR_ENDED:
            return
