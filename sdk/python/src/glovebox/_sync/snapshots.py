# Generated from _async/snapshots.py by `make generate`. DO NOT EDIT.
"""A tenant's snapshots."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING

from .. import api, models

if TYPE_CHECKING:
    from .client import Client


class Snapshots:
    """Saved states. A sandbox's `snapshot` takes one, and `create(snapshot=id)` starts a sandbox from it."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def list(self, *, sandbox: str | None = None, name: str | None = None) -> Generator[models.Snapshot, None]:
        """Yields snapshots, newest first."""
        return self._client.items(api.list_snapshots(sandbox=sandbox, name=name))

    def get(self, id: str) -> models.Snapshot:
        return self._client.call(api.get_snapshot(id))

    def delete(self, id: str) -> None:
        """Deletes a snapshot. What was made from it is not affected."""
        self._client.call(api.delete_snapshot(id))
