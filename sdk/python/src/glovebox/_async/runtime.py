"""What differs between the two halves. asyncio is imported late, so that a blocking program never loads it."""

import sys
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager, suppress
from typing import Generic, TypeVar

T = TypeVar("T")

# How long a cancellation waits for what it must undo. After that, the undoing goes on while the event loop does.
_UNDO_SECONDS = 10
# The event loop's own references to tasks are weak.
_undoing: set[object] = set()


async def sleep(seconds: float) -> None:
    import asyncio

    await asyncio.sleep(seconds)


async def blocking(function: Callable[..., T], *arguments: object) -> T:
    """Calls a function that waits for the disk."""
    import asyncio

    return await asyncio.to_thread(function, *arguments)


async def undone_if_cancelled(making: Awaitable[T], undo: Callable[[T], Awaitable[object]]) -> T:
    """Returns what is being made. If the caller is cancelled first, the answer is still needed to know what to undo."""
    import asyncio

    made = asyncio.ensure_future(making)

    async def clean_up() -> None:
        # Nobody is left to hear of a failure.
        with suppress(Exception):
            await undo(await made)

    try:
        return await asyncio.shield(made)
    except asyncio.CancelledError:
        cleaning = asyncio.create_task(clean_up())
        _undoing.add(cleaning)
        cleaning.add_done_callback(_undoing.discard)
        await asyncio.wait([cleaning], timeout=_UNDO_SECONDS)
        raise


def connection_scope() -> object:
    """Returns what connections cannot be used outside of."""
    import asyncio

    return asyncio.get_running_loop()


def owned(generator: AsyncGenerator[T, None]) -> AbstractAsyncContextManager[AsyncIterator[T], None]:
    """Gives the items of a generator, which the end of the block closes, and nothing else."""
    return _Owned(generator)


class _Owned(Generic[T]):
    # An event loop that ends closes all the generators it knows at once, and so would collide with their owners.

    def __init__(self, generator: AsyncGenerator[T, None]) -> None:
        self._generator = generator

    def __aiter__(self) -> AsyncIterator[T]:
        return self

    def __anext__(self) -> Awaitable[T]:
        hooks = sys.get_asyncgen_hooks()
        sys.set_asyncgen_hooks(firstiter=None, finalizer=lambda _: None)
        try:
            return anext(self._generator)
        finally:
            sys.set_asyncgen_hooks(*hooks)

    async def __aenter__(self) -> AsyncIterator[T]:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._generator.aclose()
