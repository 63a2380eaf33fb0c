import pytest


@pytest.fixture
def bare_machine(tmp_path, monkeypatch):
    """An empty model cache."""
    monkeypatch.setenv("PILOTHOUSE_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"
