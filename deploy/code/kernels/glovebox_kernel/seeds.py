"""Gives each copy of a kernel its own random numbers, unless a cell has chosen them."""

import contextlib
import functools
import importlib
import os
import random
import sys
from collections.abc import Callable
from types import ModuleType


class _Generator:
    """Watches a module's global generator."""

    def __init__(self, module: ModuleType, set_state: str) -> None:
        self._seed: Callable[[], object] = module.seed
        self._chosen = False
        for name in ("seed", set_state):
            setattr(module, name, self._watched(getattr(module, name)))

    def _watched(self, function: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(function)
        def watched(*args: object, **kwargs: object) -> object:
            result = function(*args, **kwargs)
            self._chosen = any(value is not None for value in (*args, *kwargs.values()))
            return result

        return watched

    def reseed(self) -> None:
        if not self._chosen:
            self._seed()


class Seeds:
    def __init__(self) -> None:
        self._generators = [_Generator(random, "setstate")]
        with contextlib.suppress(Exception):  # A cell may have removed or broken numpy.
            self._generators.append(_Generator(importlib.import_module("numpy.random"), "set_state"))

    def renew(self) -> None:
        for generator in self._generators:
            generator.reseed()
        if ssl := sys.modules.get("ssl"):
            ssl.RAND_add(os.urandom(64), 64.0)
