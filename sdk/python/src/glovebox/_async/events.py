"""Reads streams of events, and picks them up where they broke."""

from __future__ import annotations

import json
from collections.abc import AsyncGenerator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar, cast

from .. import api, models
from .._retries import backoff
from .._routes import Events
from ..errors import APIError, ConnectionFailed, Interrupted, SandboxPaused, Unavailable
from . import runtime
from .pauses import await_resume

if TYPE_CHECKING:
    from .transport import AsyncTransport

T = TypeVar("T")

# The server sends a keepalive every 15 seconds.
_SILENCE_SECONDS = 60
_LAST_EVENTS = ("exit", "end")


async def follow(transport: AsyncTransport, route: Events[T]) -> AsyncGenerator[T, None]:
    route = route.keyed()
    # The answer does not begin until an approval is decided.
    patience = _SILENCE_SECONDS + cast("int", (route.body or {}).get("approval_wait_seconds") or 0)
    response = await transport.send(route, patience, stream=True)
    failures = 0
    while True:
        try:
            async with runtime.owned(_parse(transport.chunks(response))) as events:
                async for event in events:
                    if event["type"] == "error":
                        raise APIError.of(models.Problem(event["error"]))
                    if event.get("cursor") and "cursor" in route.query:
                        route = replace(route, query={**route.query, "cursor": event["cursor"]})
                    if event["type"] == "acknowledge":
                        # If this fails, the stream asks again once it has been picked up.
                        sandbox, process = str(route.places["sandbox"]), str(route.places["process"])
                        acknowledgement = api.acknowledge_output(sandbox, process, {"cursor": event["cursor"]})
                        await transport.send(acknowledgement, _SILENCE_SECONDS)
                    elif event["type"] != "keepalive":
                        yield route.read(event)
                    if event["type"] in _LAST_EVENTS:
                        return
                    failures = 0
            if route.query.get("follow") is False:
                return
            raise ConnectionFailed("the stream ended before its last event")
        except (ConnectionFailed, Interrupted, Unavailable, SandboxPaused) as error:
            paused = isinstance(error, SandboxPaused)
            failures += not paused
            if "cursor" not in route.query or failures > transport.max_retries:
                raise
            if isinstance(error, Interrupted) and route.method == "POST":
                # Without a cursor, a sandbox that went back in time would run the code again.
                if not route.query["cursor"]:
                    raise
                paused = True  # A pause interrupts a cell, and a repeat could undo it.

        await runtime.sleep(backoff(max(failures - 1, 0)))
        while True:
            if paused:
                await await_resume(transport, str(route.places["sandbox"]))
            try:
                response = await transport.send(route, patience, stream=True)
                break
            except SandboxPaused:
                paused = True


async def _parse(chunks: AsyncGenerator[bytes, None]) -> AsyncGenerator[dict[str, Any], None]:
    # httpx's own lines also end at characters that JSON leaves unescaped, such as U+0085.
    unfinished = bytearray()
    async with runtime.owned(chunks) as pieces:
        async for chunk in pieces:
            *lines, rest = chunk.split(b"\n")
            for line in lines:
                unfinished += line
                yield json.loads(unfinished)
                unfinished.clear()
            unfinished += rest
    if unfinished:
        raise ConnectionFailed("the stream ended within an event")
