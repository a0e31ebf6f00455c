# Generated from _async/volumes.py by `make generate`. DO NOT EDIT.
"""A tenant's volumes."""

from __future__ import annotations

import re
from collections.abc import Generator
from contextlib import suppress
from typing import TYPE_CHECKING

from .. import api, models, params
from .._routes import given
from ..errors import NotFound
from . import runtime
from .volume_files import VolumeFiles

if TYPE_CHECKING:
    from .client import Client


class Volume:
    """Named storage that outlives sandboxes. `info` is the last answer about it."""

    def __init__(self, client: Client, info: models.Volume) -> None:
        self.client = client
        self.id = info.id
        self.name = info.name
        self.info = info
        self.files = VolumeFiles(client, info.id)

    def at(self, path: str, *, read_only: bool = False) -> params.MountRequest:
        """Returns a mount of the volume, for `create(volumes=[...])`."""
        return {"volume": self.id, "path": path, "read_only": read_only}

    def refresh(self) -> models.Volume:
        self.info = self.client.call(api.get_volume(self.id))
        return self.info

    def resize(self, size_mib: int) -> None:
        """Changes what the volume may hold, for running sandboxes too."""
        self.info = self.client.call(api.resize_volume(self.id, {"size_mib": size_mib}))

    def revert(self) -> None:
        """Takes a lost volume back to its last save, and gives up what was written after that."""
        self.info = self.client.call(api.revert_volume(self.id))

    def delete(self) -> None:
        """Removes the volume and all that it holds. No sandbox may have it."""
        self.client.call(api.delete_volume(self.id))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.name} {self.id}>"


class Volumes:
    """Storage that sandboxes mount, and that outlives them."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def create(self, name: str, *, size_mib: int | None = None) -> Volume:
        """Makes an empty volume, whose whole size counts toward the quota."""
        info = self._client.call(api.create_volume(given(name=name, size_mib=size_mib)))
        return Volume(self._client, info)

    def get(self, id_or_name: str) -> Volume:
        if re.fullmatch("[a-z0-9]{1,40}", id_or_name):
            with suppress(NotFound):
                return Volume(self._client, self._client.call(api.get_volume(id_or_name)))
        for info in (self._client.call(api.list_volumes(name=id_or_name))).items:
            return Volume(self._client, info)
        detail = f"there is no volume {id_or_name}; check its name, or create it first"
        problem = {"title": "Not Found", "status": 404, "code": "not_found", "detail": detail, "trace_id": ""}
        raise NotFound(models.Problem(problem))

    def list(self) -> Generator[Volume, None]:
        """Yields volumes, newest first."""
        with runtime.owned(self._client.items(api.list_volumes())) as found:
            for info in found:
                yield Volume(self._client, info)
