import pytest

from tests.catalog.site import TOOLS, opened


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "tools.py").write_text(TOOLS)
    return tmp_path


@pytest.fixture
async def site(folder):
    async with opened("memory:", folder) as site:
        yield site
