"""Delegated tokens."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING

from .. import api, models, params
from .._results import NewToken

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from .client import AsyncClient


class AsyncTokens:
    """Credentials for sub-agents, which are never wider or longer-lived than their maker's."""

    def __init__(self, client: AsyncClient) -> None:
        self._client = client

    async def create(self, **options: Unpack[params.CreateTokenRequest]) -> NewToken:
        """Makes a token. Its `token` serves as a client's `api_key`."""
        return NewToken((await self._client.call(api.create_token(options))).to_dict())

    def list(self) -> AsyncGenerator[models.Token, None]:
        """Yields the working tokens below the caller."""
        return self._client.items(api.list_tokens())

    async def revoke(self, id: str) -> None:
        """Ends a token, and all below it."""
        await self._client.call(api.revoke_token(id))
