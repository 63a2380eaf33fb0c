import pytest

from pilothouse.service.templates import create_project
from tests.server.shop import ROOT, open_shop


def write_bank(folder, model_url):
    create_project(folder, "bank")
    file, mock = folder / "pilothouse.yaml", f'{{name: "openai:mock", base_url: "{model_url}"}}'
    text = file.read_text().replace('"${PILOTHOUSE_MODEL:-local:}"', mock)
    file.write_text(text.replace("sources: [faq.csv]", "sources: [faq.csv]\n    embedder: none"))


@pytest.fixture
async def bank(tmp_path, monkeypatch):
    """The bank template on a server. Its customer `ada` has a token, and `approver` is also in finance."""
    monkeypatch.setenv("PILOTHOUSE_HOME", str(tmp_path / "home"))
    async with open_shop("memory:", tmp_path / "bank", write=write_bank) as opened:
        await opened.platform.people.users.change(ROOT, "approver", roles=["approver", "finance"])
        opened.clients["ada"] = opened.client(opened.token("ada"))
        yield opened
