# Generated from _async/secrets.py by `make generate`. DO NOT EDIT.
"""A tenant's secrets."""

from __future__ import annotations

from collections.abc import Generator, Sequence
from typing import TYPE_CHECKING

from .. import api, models, params
from .._routes import given

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .client import Client


class Secrets:
    """Credentials that sandboxes use and never hold. `create(secrets=[name])` gives a sandbox one."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def create(self, name: str, value: str, *, hosts: Sequence[str], description: str | None = None) -> models.Secret:
        """Stores a value that may be sent to `hosts` alone, and can never be read back."""
        body = given(name=name, value=value, hosts=hosts, description=description)
        return self._client.call(api.create_secret(body))

    def list(self, *, name: str | None = None) -> Generator[models.Secret, None]:
        return self._client.items(api.list_secrets(name=name))

    def update(self, id: str, **changes: Unpack[params.UpdateSecretRequest]) -> models.Secret:
        """Changes a secret, for running sandboxes too."""
        return self._client.call(api.update_secret(id, changes))

    def delete(self, id: str) -> None:
        self._client.call(api.delete_secret(id))
