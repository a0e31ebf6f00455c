# Generated from _async/tokens.py by `make generate`. DO NOT EDIT.
"""Delegated tokens."""

from __future__ import annotations

from collections.abc import Generator
from typing import TYPE_CHECKING

from .. import api, models, params
from .._results import NewToken

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .client import Client


class Tokens:
    """Credentials for sub-agents, which are never wider or longer-lived than their maker's."""

    def __init__(self, client: Client) -> None:
        self._client = client

    def create(self, **options: Unpack[params.CreateTokenRequest]) -> NewToken:
        """Makes a token. Its `token` serves as a client's `api_key`."""
        return NewToken((self._client.call(api.create_token(options))).to_dict())

    def list(self) -> Generator[models.Token, None]:
        """Yields the working tokens below the caller."""
        return self._client.items(api.list_tokens())

    def revoke(self, id: str) -> None:
        """Ends a token, and all below it."""
        self._client.call(api.revoke_token(id))
