"""Two servers and a worker, each a `Platform`."""

import asyncio
from contextlib import AsyncExitStack

import psycopg
import pytest

from pilothouse.access import Caller, Limits, TooFast, Unauthenticated, ledger
from pilothouse.catalog import catalog
from pilothouse.cluster import blockers, work
from pilothouse.feedback.importing import import_conversations
from pilothouse.service.platform import Platform
from tests.faults import sql, until

ADMIN = Caller.local("admin")


@pytest.fixture
async def platforms(members):
    async with AsyncExitStack() as stack:
        yield [await stack.enter_async_context(Platform(members.url, scheduler=members.temporal)) for _ in range(2)]


async def key_on(platform, **limits):
    await platform.access.credentials.first_admin()
    return await platform.access.credentials.add_key(ADMIN, "admin", limits=Limits(**limits))


async def refused(platform, text, error):
    try:
        await platform.access.authenticate(text)
    except error:
        return True
    return False


async def test_a_rate_limit_is_shared(platforms):
    _, text = await key_on(platforms[0], per_minute=5)
    refusals = await asyncio.gather(*(refused(platforms[n % 2], text, TooFast) for n in range(12)))
    assert refusals.count(False) == 5


async def test_revocations_and_configuration_arrive_by_notice(platforms, monkeypatch):
    monkeypatch.setattr(ledger, "STALE_SECONDS", 600)
    monkeypatch.setattr(catalog, "STALE_SECONDS", 600)
    here, there = platforms
    key, text = await key_on(here)
    assert (await refused(there, text, Unauthenticated), (await there.catalog.current()).number) == (False, 0)
    await here.access.credentials.revoke(ADMIN, key.id)
    await until(lambda: refused(there, text, Unauthenticated))
    assert (await there.catalog.current()).number == 0
    await here.catalog.apply(ADMIN, {"models": {"main": "openai:any"}}, base=0)

    async def arrived():
        return (await there.catalog.current()).number == 1

    await until(arrived)


async def test_a_file_is_ingested_by_a_worker(platforms, members):
    replica, worker = platforms
    await replica.catalog.apply(ADMIN, {"knowledge": {"faq": {"embedder": None}}}, base=0)

    async def upload():
        return [update async for update in replica.knowledge.upload(ADMIN, "faq", "fees.md", b"Cards are free.")]

    uploading = asyncio.create_task(upload())
    await until(lambda: replica.runtime.runs(status="queued"))
    working = asyncio.create_task(work(worker.runtime, until=(stop := asyncio.Event())))
    updates = await uploading
    stop.set()
    await working
    assert (updates[0].type, updates[-1].data.added) == ("progress", ["fees.md"])
    assert [hit.document_id for hit in await replica.knowledge.search(ADMIN, "faq", "cards")] == ["fees.md"]
    assert sql(members.url, "SELECT id FROM uploads") == []


async def test_a_member_that_stalls_in_a_transaction_does_not_stop_the_others(members):
    async def job(scope):
        return "done"

    worker = await members.worker(job)
    ours = psycopg.connect(members.url, application_name="pilothouse")
    ours.execute("SELECT * FROM last_seal FOR UPDATE")
    async with asyncio.timeout(blockers.SILENT_SECONDS + 10):
        assert (await worker.run(job)).status == "done"
    with pytest.raises(psycopg.OperationalError):
        ours.execute("SELECT 1")
    ours.close()


async def test_a_log_is_imported_on_a_replica(platforms):
    log = b'{"messages": [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello."}]}'
    await import_conversations(platforms[0].runtime, log, by="builder")
    assert [row.status for row in await platforms[1].runtime.runs()] == ["done"]
