"""The pipes to the guest daemon, whose package `code` describes the protocol."""

import io
import json
import os
import sys
import threading
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from typing_extensions import Buffer

# With its head a frame is at most 4,096 bytes, which a pipe never mixes with another process's.
FRAME_BYTES = 4000


class Wire:
    """Takes over the standard streams, and keeps copies that a cell cannot redirect."""

    def __init__(self, nonce: str) -> None:
        self.requests = os.dup(0)
        self._stdout, self._stderr = os.dup(1), os.dup(2)
        self._mark = b"\x1e" + nonce.encode()
        self._sending = threading.RLock()
        with open(os.devnull, "rb") as nothing:
            os.dup2(nothing.fileno(), 0)
        sys.stdout = _text(_Stdout(1, "wb", closefd=False))
        sys.stderr = _text(_Stderr(self))

    def read(self) -> tuple[str, str]:
        """Returns the kind and the body of the next record."""
        head = b""
        while not head.endswith(b"\n"):
            head += self._read_exactly(1)
        kind, size = head.decode().split()
        return kind, self._read_exactly(int(size)).decode()

    def _read_exactly(self, size: int) -> bytes:
        data = b""
        while len(data) < size:
            if not (piece := os.read(self.requests, size - len(data))):
                raise SystemExit
            data += piece
        return data

    def send(self, kind: str, content: object) -> None:
        """Sends a message of Jupyter's."""
        text = json.dumps({"msg_type": kind, "content": content}, default=str, allow_nan=False, separators=(",", ":"))
        with self._sending:
            self.write_frames(b"s", b"c", text.encode() + b"\n")

    def write_frames(self, first_kind: bytes, later_kind: bytes, data: bytes) -> None:
        for at in range(0, len(data), FRAME_BYTES):
            self._frame(self._stdout, later_kind if at else first_kind, data[at : at + FRAME_BYTES])

    def settle(self) -> None:
        """Says that the start, or a cell, is over."""
        self._frame(self._stderr, b"z", b"")
        self._frame(self._stdout, b"z", b"")

    def _frame(self, descriptor: int, kind: bytes, payload: bytes) -> None:
        os.write(descriptor, b"%s%s%04x%s" % (self._mark, kind, len(payload), payload))


class _Stdout(io.FileIO):
    def write(self, data: "Buffer", /) -> int:
        """Writes all, since the text stream above would not repeat a short write."""
        view = memoryview(data).cast("B")
        written = 0
        while written < len(view):
            written += super().write(view[written:]) or 0
        return written


class _Stderr(io.FileIO):
    """Goes down the same pipe as standard output, which keeps the two in order."""

    def __init__(self, wire: Wire) -> None:
        super().__init__(2, "wb", closefd=False)
        self._wire = wire

    def write(self, data: "Buffer", /) -> int:
        whole = bytes(data)
        self._wire.write_frames(b"e", b"e", whole)
        return len(whole)


def _text(raw: io.FileIO) -> io.TextIOWrapper:
    return io.TextIOWrapper(raw, encoding="utf-8", errors="backslashreplace", write_through=True)
