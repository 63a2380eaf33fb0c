import pytest_asyncio

from tests.console.browsing import open_chromium
from tests.server.chat.visiting import open_visits

FAKE_DEVICES = ("--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream")


@pytest_asyncio.fixture(scope="session", loop_scope="session")
async def chromium_with_devices():
    async with open_chromium(*FAKE_DEVICES) as browser:
        yield browser


@pytest_asyncio.fixture(loop_scope="session")
async def visits(chromium_with_devices, tmp_path):
    async with open_visits(chromium_with_devices, tmp_path / "project") as opened:
        yield opened
