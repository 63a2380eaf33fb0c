import pytest

from tests.server.shop import open_shop


@pytest.fixture
async def shop(tmp_path):
    async with open_shop("memory:", tmp_path / "project") as opened:
        yield opened


@pytest.fixture
async def any_shop(url, tmp_path):
    """On SQLite, and on PostgreSQL."""
    async with open_shop(url, tmp_path / "project") as opened:
        yield opened
