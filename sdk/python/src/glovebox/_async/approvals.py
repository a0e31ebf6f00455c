"""A tenant's approvals."""

from __future__ import annotations

from collections.abc import AsyncGenerator
from typing import TYPE_CHECKING

from .. import api, models
from .._routes import given
from . import runtime

if TYPE_CHECKING:
    from .client import AsyncClient


class AsyncApprovals:
    """Requests for more than a sandbox's policy gives. A sandbox's `ask`, or a rule, opens one."""

    def __init__(self, client: AsyncClient) -> None:
        self._client = client

    def list(
        self, *, sandbox: str | None = None, state: models.ApprovalState | None = None
    ) -> AsyncGenerator[models.Approval, None]:
        return self._client.items(api.list_approvals(sandbox=sandbox, state=state))

    async def get(self, id: str) -> models.Approval:
        return await self._client.call(api.get_approval(id))

    async def wait(self, id: str) -> models.Approval:
        """Returns the approval once it is no longer pending. Silence ends it too, as `expired`."""
        while True:
            approval = await self._client.call(api.get_approval(id, wait_seconds=60), wait_seconds=60)
            if approval.state != "pending":
                return approval

    async def follow(self, *, sandbox: str | None = None) -> AsyncGenerator[models.Approval, None]:
        """Yields the pending approvals, and then each approval whenever its state changes."""
        async with runtime.owned(self._client.events(api.follow_approvals(sandbox=sandbox))) as events:
            async for event in events:
                if event.approval:
                    yield event.approval

    async def decide(
        self,
        id: str,
        decision: models.ApprovalDecision,
        *,
        duration_seconds: int | None = None,
        note: str | None = None,
    ) -> models.Approval:
        """Grants (`once`, `timed`, `always`) or denies (`deny`). Whoever asked cannot grant."""
        body = given(decision=decision, duration_seconds=duration_seconds, note=note)
        return await self._client.call(api.decide_approval(id, body))

    async def withdraw(self, id: str) -> models.Approval:
        """Ends a grant."""
        return await self._client.call(api.withdraw_approval(id))
