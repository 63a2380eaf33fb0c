"""On one machine, a database that fails stops runs, and they go on by themselves."""

import asyncio

import pytest

from pilothouse import Runtime, StorageError
from tests.faults import sql, until


async def test_a_full_disk_stops_a_run_before_its_next_write_and_keeps_the_last_one_s_outcome(sqlite_url):
    ledger = []

    async def allow_pages(pages):
        store = (await runtime.worker()).store
        await store.write(lambda db: db.exec_driver_sql(f"PRAGMA max_page_count = {pages}").close())

    async def first():
        ledger.append("first")
        await allow_pages(1)
        return "a long receipt " * 10_000

    async def job(scope):
        receipt = await scope.step(first)
        await scope.step(ledger.append, "second")
        return len(receipt)

    async with Runtime(sqlite_url) as runtime:
        with pytest.raises(StorageError, match=r"Cannot write the journal at .*runs\.db: database or disk is full"):
            await runtime.run(job, run_id="r")
        await asyncio.sleep(1.2)
        assert ledger == ["first"]
        await allow_pages(10**6)
        await until(lambda: runtime.runs(status="done"))
        assert ((await runtime.get("r")).output, ledger) == (150_000, ["first", "second"])
        assert await runtime.verify("r") is None


async def test_a_timer_that_rang_while_the_database_was_away_rings_again(url, caplog):
    async def job(scope):
        await scope.sleep(1)

    async with Runtime(url) as runtime:
        await runtime.run(job)
        sql(url, "ALTER TABLE waits RENAME TO away")
        await until(lambda: "Cannot read the journal" in caplog.text)
        sql(url, "ALTER TABLE away RENAME TO waits")
        await until(lambda: runtime.runs(status="done"))
