"""Answers in a handier form than the generated models have."""

from __future__ import annotations

import base64
import codecs
from dataclasses import dataclass, field
from typing import AnyStr, Generic

from . import models


@dataclass(frozen=True)
class CommandResult:
    """How a command ended. In `stdout` and `stderr`, bytes that are not UTF-8 are U+FFFD."""

    exit_code: int
    stdout: str
    stderr: str
    stdout_bytes: bytes = field(repr=False)
    stderr_bytes: bytes = field(repr=False)
    signal: str | None
    timed_out: bool
    oom_killed: bool
    truncated: bool
    """Only the start of a stream is here. Use `Sandbox.start` or a file for long output."""
    duration_ms: int
    rolled_back: bool
    changes: list[models.FileChange]
    """After a dry run, the files that would have changed."""
    changes_truncated: bool

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and not self.timed_out

    @staticmethod
    def of(result: models.ExecResult) -> CommandResult:
        """Reads a result that was asked for in base64."""
        stdout, stderr = base64.b64decode(result.stdout), base64.b64decode(result.stderr)

        def text(data: bytes) -> str:
            # A character that the truncation split is left out.
            return codecs.getincrementaldecoder("utf-8")("replace").decode(data, final=not result.truncated)

        return CommandResult(
            exit_code=result.exit_code,
            stdout=text(stdout),
            stderr=text(stderr),
            stdout_bytes=stdout,
            stderr_bytes=stderr,
            signal=result.signal,
            timed_out=result.timed_out,
            oom_killed=result.oom_killed,
            truncated=result.truncated,
            duration_ms=result.duration_ms,
            rolled_back=result.rolled_back,
            changes=result.changes or [],
            changes_truncated=bool(result.changes_truncated),
        )


@dataclass(frozen=True)
class Output(Generic[AnyStr]):
    """A step in a process's output."""

    type: models.OutputEventType
    """`stdout` or `stderr`; `lost` if output left the process's buffer unread; `rewound` if the sandbox went back in
    time, so that the output starts again; and last `exit`."""
    data: AnyStr
    """Empty but for `stdout` and `stderr`."""
    cursor: str
    """Where to go on after this step."""
    lost_bytes: int
    exit: models.Exit | None


class NewToken(models.Token):
    """A token that has just been made, and so has its JWT."""

    token: str
