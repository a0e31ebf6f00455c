# Generated from _async/process.py by `make generate`. DO NOT EDIT.
"""A background process."""

from __future__ import annotations

import base64
import math
import time
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, AnyStr

from .. import api, models
from .._results import Output
from ..errors import SandboxPaused, WaitTimedOut
from . import runtime
from .pauses import await_resume

if TYPE_CHECKING:
    from .client import Client

# A request with input lasts until the process has taken all of it, and the server ends one after 15 minutes. So a piece
# is no larger than what the process has just been seen to read quickly, or what its pipe holds in any case.
_MIN_WRITE_BYTES = 4 << 10
_MAX_WRITE_BYTES = 1 << 20
_PIPE_BYTES = 64 << 10
_SLOW_WRITE_SECONDS = 10
_WAIT_SECONDS = 60


class Process:
    """A process or a terminal in a sandbox. It lives on whether or not anyone reads it."""

    def __init__(self, client: Client, sandbox: str, info: models.Process) -> None:
        self._client = client
        self._sandbox = sandbox
        # What the process has read since the last slow write. It is negative while the pipe is known to have room.
        self._taken = -_PIPE_BYTES
        self.id = info.id
        self.info = info
        """The process as it was last seen."""

    def refresh(self) -> models.Process:
        self.info = self._client.call(api.get_process(self._sandbox, self.id))
        return self.info

    def output(self, *, cursor: str | None = None, follow: bool = True) -> Generator[Output[str], None]:
        """Yields the output as text, from its start or from `cursor`, until the process ends.

        A broken connection or a pause loses and repeats nothing: the output goes on once it can. With `follow=False`
        it stops at the end of what there is so far.
        """
        return self._output("utf-8", str, cursor, follow)

    def output_bytes(self, *, cursor: str | None = None, follow: bool = True) -> Generator[Output[bytes], None]:
        """Is `output` with every byte kept."""
        return self._output("base64", base64.b64decode, cursor, follow)

    def _output(
        self, encoding: models.Encoding, decode: Callable[[str], AnyStr], cursor: str | None, follow: bool
    ) -> Generator[Output[AnyStr], None]:
        route = api.stream_output(self._sandbox, self.id, cursor=cursor, follow=follow, encoding=encoding)
        with runtime.owned(self._client.events(route)) as events:
            for event in events:
                data = decode(event.data or "") if event.type in ("stdout", "stderr") else decode("")
                yield Output(event.type, data, event.cursor, event.lost_bytes or 0, event.exit)

    def write(self, data: str | bytes) -> None:
        """Writes to the input of a terminal, or of a process with `open_stdin`. A write is never sent twice."""
        data = data.encode() if isinstance(data, str) else data
        start = 0
        while piece := data[start : start + min(max(abs(self._taken), _MIN_WRITE_BYTES), _MAX_WRITE_BYTES)]:
            encoded, began = base64.b64encode(piece).decode(), time.monotonic()
            self._client.call(api.write_stdin(self._sandbox, self.id, {"data": encoded, "encoding": "base64"}))
            self._taken = 0 if time.monotonic() - began > _SLOW_WRITE_SECONDS else self._taken + len(piece)
            start += len(piece)

    def close_stdin(self) -> None:
        self._client.call(api.write_stdin(self._sandbox, self.id, {"close": True}))

    def signal(self, signal: models.Signal = "SIGTERM") -> None:
        """Signals the process's group."""
        self._client.call(api.signal_process(self._sandbox, self.id, {"signal": signal}))

    def kill(self) -> None:
        """Kills the process and all its descendants."""
        self.signal("SIGKILL")

    def wait(self, timeout_seconds: float = math.inf) -> models.Exit:
        """Returns how the process ended, and goes on waiting while the sandbox is paused.

        If the time runs out first, it raises `WaitTimedOut` and kills nothing.
        """
        deadline = time.monotonic() + timeout_seconds
        while True:
            seconds = math.ceil(max(1, min(deadline - time.monotonic(), _WAIT_SECONDS)))
            route = api.wait_for_process(self._sandbox, self.id, {"timeout_seconds": seconds})
            try:
                self.info = self._client.call(route, wait_seconds=seconds)
            except SandboxPaused:
                await_resume(self._client._transport, self._sandbox, deadline)
            if self.info.exit:
                return self.info.exit
            if time.monotonic() >= deadline:
                raise WaitTimedOut(f"process {self.id} is still running after {timeout_seconds} s")

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.id}>"
