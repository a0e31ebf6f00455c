"""What differs between the two halves. asyncio is imported late, so that a blocking program never loads it."""

from collections.abc import Callable
from typing import TypeVar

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
