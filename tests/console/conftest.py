import pytest_asyncio

from pilothouse.console import Console
from tests.console.browsing import open_chromium, open_site


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def chromium():
    async with open_chromium() as browser:
        yield browser


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def console():
    async with Console() as opened:
        yield opened


@pytest_asyncio.fixture(loop_scope="session")
async def site(console, chromium, tmp_path):
    async with open_site(console, chromium, "memory:", tmp_path / "project") as opened:
        yield opened
