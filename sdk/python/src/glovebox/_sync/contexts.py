# Generated from _async/contexts.py by `make generate`. DO NOT EDIT.
"""The contexts of a sandbox's code interpreter."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING

from .. import api, models, params
from .._routes import given

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .client import Client


class Contexts:
    """Kernels, each with variables of its own. The id of a language's default context is the language's name."""

    def __init__(self, client: Client, sandbox: str) -> None:
        self._client = client
        self._sandbox = sandbox

    def create(self, **options: Unpack[params.CreateCodeContextRequest]) -> models.CodeContext:
        """Starts a kernel. `run_code` takes its `id` as `context`."""
        return self._client.call(api.create_code_context(self._sandbox, options))

    def list(self) -> Generator[models.CodeContext, None]:
        return self._client.items(api.list_code_contexts(self._sandbox))

    def interrupt(self, id: str = "python", *, cell: str | None = None) -> None:
        """Ends the running cell, or the one that is named, and keeps the variables."""
        self._client.call(api.interrupt_code_context(self._sandbox, id, given(cell=cell)))

    def restart(self, id: str = "python") -> models.CodeContext:
        """Replaces the kernel with a new one, which has no variables."""
        return self._client.call(api.restart_code_context(self._sandbox, id))

    def delete(self, id: str) -> None:
        self._client.call(api.delete_code_context(self._sandbox, id))
