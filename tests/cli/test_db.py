import asyncio

import pytest

from pilothouse import Runtime
from pilothouse.agents.memory import Facts
from pilothouse.oversight import Audit
from pilothouse.testing import ScriptedModel, call
from tests.faults import sql
from tests.storage.released import DUMPS, agents, load


@pytest.fixture
def old(tmp_path):
    return load(DUMPS[0], tmp_path / "old.db")


@pytest.fixture
def db(shell, tmp_path, monkeypatch):
    monkeypatch.setenv("PILOTHOUSE_HOME", str(tmp_path / "home"))
    return lambda *arguments: shell("db", *arguments, env={"PILOTHOUSE_HOME": str(tmp_path / "home")})


async def approve(url, *, restored=False):
    """Goes on with the waiting refund, and starts a new run."""
    ledger = []
    async with Runtime(url, agents=agents(ScriptedModel("Refunded.", "Hello."), ledger)) as runtime:
        [wait] = (await runtime.get("approval")).waits
        assert ("restored from a backup" in wait.reason) == restored
        run = await runtime.decide(wait.id, "approve", by="staff")
        assert (run.output, ledger) == ("Refunded.", [7])
        assert (await runtime.run("support", "Hi")).output == "Hello."
        assert (await Audit(runtime).verify()).ok


async def test_copy_moves_waiting_runs_and_the_audit_chain(db, old, url):
    async with Runtime(old) as runtime:
        await Facts(runtime, "c-1").add("a\x00中")
        assert "in use" in (await db("copy", url, "--db", old)).error()
    assert (await db("copy", url, "--db", old, "--json")).json["runs"] == 4
    await approve(url)
    async with Runtime(url) as runtime:
        assert [fact.text for fact in await Facts(runtime, "c-1").all()] == ["a\x00中"]
    assert "not empty" in (await db("copy", url, "--db", old)).error()


async def test_a_backup_leaves_an_old_schema_alone_and_is_restored_anywhere(db, old, url, tmp_path):
    first, second = tmp_path / "first.db", tmp_path / "second.db"
    assert (await db("backup", first, "--db", old)).code == 0
    assert sql(old, "SELECT * FROM pilothouse_version") == [("0001",)]
    assert "exists" in (await db("backup", first, "--db", old)).error()

    await db("upgrade", "--db", url)
    if url.startswith("postgres"):
        assert "another key" in (await db("restore", first, "--db", url)).error()
        (tmp_path / "home" / "journal.key").unlink()
    assert (await db("restore", first, "--db", url)).code == 0
    assert (await db("backup", second, "--db", url)).code == 0
    await approve(url, restored=True)
    await approve(f"sqlite:///{second}", restored=True)


async def test_a_restored_run_asks_before_a_write_that_it_may_have_made_since(db, tmp_path):
    live, restored, ledger = f"sqlite:///{tmp_path}/live.db", f"sqlite:///{tmp_path}/restored.db", []
    async with Runtime(live) as runtime:
        run = await runtime.run(agents(ScriptedModel(call("refund", order_id=7)), ledger)[0], "Refund 7")
    async with Runtime(live) as runtime:  # it has no agent, so the approved run stays queued
        await runtime.decide(run.waits[0].id, "approve", by="staff")
        await db("backup", tmp_path / "backup.db", "--db", live)
    await db("restore", tmp_path / "backup.db", "--db", restored)

    async with Runtime(restored, agents=agents(ScriptedModel("Not again."), ledger)) as runtime:
        [run] = await runtime.recover()
        assert "restored from a backup" in run.waits[0].reason
        assert (await runtime.decide(run.waits[0].id, "reject", by="staff")).output == "Not again."
    assert ledger == []


async def test_processes_that_upgrade_at_once_migrate_safely(db, url):
    results = await asyncio.gather(*(db("upgrade", "--db", url, "--json") for _ in range(3)))
    assert len({result.json["to"] for result in results}) == 1


async def test_a_newer_database_and_a_missing_key_are_refused(db, old, tmp_path):
    (tmp_path / "old.db.key").rename(tmp_path / "key")
    assert "key" in (await db("backup", tmp_path / "b.db", "--db", old)).error()
    (tmp_path / "key").rename(tmp_path / "old.db.key")
    sql(old, "UPDATE pilothouse_version SET version_num = '9999'")
    for command in (["upgrade"], ["backup", tmp_path / "b.db"]):
        assert "newer Pilothouse" in (await db(*command, "--db", old)).error()
    assert not list(tmp_path.glob("*b.db*"))
