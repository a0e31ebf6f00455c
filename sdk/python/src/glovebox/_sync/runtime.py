"""What differs between the two halves. Unlike the rest of this one, it is written by hand."""

import os
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import AbstractContextManager, closing
from typing import TypeVar

T = TypeVar("T")


def sleep(seconds: float) -> None:
    time.sleep(seconds)


def blocking(function: Callable[..., T], *arguments: object) -> T:
    """Calls a function that waits for the disk."""
    return function(*arguments)


def undone_if_cancelled(made: T, undo: Callable[[T], object]) -> T:
    """Returns what was made, since nothing cancels a blocking call."""
    return made


def connection_scope() -> object:
    """Returns what connections cannot be used outside of."""
    return os.getpid()


def owned(generator: Generator[T, None, None]) -> AbstractContextManager[Iterator[T], None]:
    """Gives the items of a generator, which the end of the block closes."""
    return closing(generator)
