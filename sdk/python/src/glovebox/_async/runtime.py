"""What differs between the two halves. asyncio is imported late, so that a blocking program never loads it."""

import sys
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import Generic, TypeVar

T = TypeVar("T")


async def sleep(seconds: float) -> None:
    import asyncio

    await asyncio.sleep(seconds)


async def blocking(function: Callable[..., T], *arguments: object) -> T:
    """Calls a function that waits for the disk."""
    import asyncio

    return await asyncio.to_thread(function, *arguments)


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
