"""Prints the Python SDK's public names, and each way in which a function can be called."""

from __future__ import annotations

import dis
import inspect
from collections.abc import Callable, Iterator
from types import ModuleType

import glovebox


def is_ours(value: object) -> bool:
    return getattr(value, "__module__", "").startswith("glovebox.")


def calls(path: str, function: Callable[..., object]) -> Iterator[str]:
    """A line goes missing if a parameter is removed, renamed, moved or made required, and none if one is added."""
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    placed = [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    named = [each for each in parameters if each.kind == each.KEYWORD_ONLY]
    needed = [f"{each.name}=" for each in named if each.default is each.empty]
    for count in range(sum(each.default is each.empty for each in placed), len(placed) + 1):
        yield f"{path}({', '.join([each.name for each in placed[:count]] + needed)})"
    for each in named:
        yield f"{path} takes {each.name}"


def attributes(owner: type) -> Iterator[tuple[str, type | None]]:
    """Yields what a class's own __init__ sets, each with the class of a private module that it makes for it."""
    initializer = vars(owner).get("__init__")
    if not inspect.isfunction(initializer):
        return
    made = None
    for step in dis.get_instructions(initializer):
        found = initializer.__globals__.get(step.argval) if step.opname == "LOAD_GLOBAL" else None
        if inspect.isclass(found) and found.__module__.startswith("glovebox._"):
            made = found
        elif step.opname == "STORE_ATTR":
            yield step.argval, made
            made = None


def members(path: str, cls: type) -> Iterator[str]:
    for owner in filter(is_ours, cls.__mro__):
        found = dict(attributes(owner))
        for name in [*found, *vars(owner), *inspect.get_annotations(owner)]:
            if name.startswith("_"):
                continue
            yield f"{path}.{name}"
            if inspect.isroutine(method := getattr(cls, name, None)):
                yield from calls(f"{path}.{name}", method)
            elif part := found.get(name):
                yield from members(f"{path}.{name}", part)


def describe(path: str, value: object) -> Iterator[str]:
    yield path
    if isinstance(value, ModuleType):
        for name, each in vars(value).items():
            if not name.startswith("_") and getattr(each, "__module__", None) == value.__name__:
                yield from describe(f"{path}.{name}", each)
    elif inspect.isclass(value):
        yield from members(path, value)
        if issubclass(value, BaseException):
            yield from (f"{path} is a {base.__name__}" for base in value.__mro__[1 : value.__mro__.index(Exception)])
        elif path in ("Client", "AsyncClient", "Sandbox", "AsyncSandbox", "Volume", "AsyncVolume"):
            yield from calls(path, value)
    elif inspect.isfunction(value):
        yield from calls(path, value)


if __name__ == "__main__":
    for exported in glovebox.__all__:
        print(*describe(exported, getattr(glovebox, exported)), sep="\n")
