import pytest

from pilothouse.access import Access


@pytest.fixture
async def access(any_runtime):
    return Access((await any_runtime.worker()).store)
