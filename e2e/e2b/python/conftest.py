import os
from collections.abc import Iterator
from typing import Any

import pytest
from e2b import AsyncSandbox, Sandbox

from support import Create

for name in ("E2B_API_URL", "E2B_SANDBOX_URL", "E2B_VOLUME_API_URL", "E2B_API_KEY"):
    assert os.environ.get(name), f"{name} is not set, so E2B's packages would call E2B's own service"


@pytest.fixture(scope="session")
def anyio_backend() -> str:
    return "asyncio"


@pytest.fixture(scope="session")
def sandbox() -> Iterator[Sandbox]:
    """One that all tests share, and none pauses or kills."""
    with Sandbox.create(timeout=3600) as shared:
        yield shared


@pytest.fixture
async def async_sandbox(sandbox: Sandbox) -> AsyncSandbox:
    return await AsyncSandbox.connect(sandbox.sandbox_id)


@pytest.fixture
def create() -> Iterator[Create]:
    """Sandbox.create, for sandboxes that are killed at the test's end."""
    made: list[Sandbox] = []

    def make(*arguments: Any, **options: Any) -> Sandbox:
        made.append(Sandbox.create(*arguments, **options))
        return made[-1]

    yield make
    for each in made:
        each.kill()


def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    if not os.environ.get("GLOVEBOX_TEST_THOROUGH"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("thorough")])
        items[:] = [item for item in items if not item.get_closest_marker("thorough")]
