import asyncio
import stat
import threading

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from pilothouse import Runtime, StorageError, UsageError
from pilothouse.storage import schema, tables
from pilothouse.storage.store import Store
from tests.faults import sql, until


async def three_steps(scope):
    return [await scope.step(lambda: "word") for _ in range(3)]


@pytest.fixture
def store(url):
    opened = Store(url, 10)
    yield opened
    opened.close()


def add_text(digest):
    return lambda db: db.execute(schema.texts.insert(), {"digest": digest, "body": ""}).rowcount


async def test_the_migrations_build_exactly_the_schema(store):
    def differences(db):
        context = MigrationContext.configure(db, opts={"version_table": schema.VERSION_TABLE})
        return compare_metadata(context, tables.metadata), context.get_current_revision()

    assert await store.read(differences) == ([], schema.REVISION)


async def test_runtimes_that_start_together_migrate_once_and_share_a_key(url):
    runtimes = [Runtime(url) for _ in range(4)]
    runs = await asyncio.gather(*(runtime.run(three_steps) for runtime in runtimes))
    assert [await runtimes[0].verify(run.id) for run in runs] == [None] * 4
    for runtime in runtimes:
        await runtime.close()


async def test_a_database_from_a_newer_release_is_refused(store, url):
    sql(url, f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'")
    with pytest.raises(StorageError, match="newer Pilothouse"):
        Store(url, 10)


async def test_waiting_jobs_share_a_commit_and_a_refused_one_fails_alone(store):
    commits, busy = [], threading.Event()
    await store.write(add_text("taken"))
    sa.event.listen(store.database.engine, "commit", commits.append)

    async def group(digests):
        busy.clear()
        store.submit(lambda db: busy.wait(), lambda *_: None, flush=False)
        asyncio.get_running_loop().call_later(0.05, busy.set)
        return await asyncio.gather(*(store.write(add_text(digest)) for digest in digests), return_exceptions=True)

    await group(map(str, range(50)))
    assert len(commits) <= 2
    first, refused, last = await group(["a", "taken", "b"])
    assert isinstance(refused, StorageError)
    assert not isinstance(first, Exception)
    assert not isinstance(last, Exception)
    assert await store.read(lambda db: db.scalar(sa.select(sa.func.count()).select_from(schema.texts))) == 53


async def test_sqlite_syncs_to_the_disk_when_a_caller_waits(sqlite_url):
    store = Store(sqlite_url, 10)
    full = await store.write(lambda db: db.exec_driver_sql("PRAGMA synchronous").scalar())
    store.close()
    assert full == 2


@pytest.mark.parametrize(
    ("change", "found"),
    [
        ("UPDATE events SET body = replace(body, 'word', 'ward') WHERE seq = 4", "event 4 was changed"),
        ("UPDATE events SET at = at + 1 WHERE seq = 5", "event 5 was changed"),
        ("DELETE FROM events WHERE seq = 3", "event 3 is missing"),
        ("DELETE FROM events WHERE seq > 6", "the events after 6 are missing"),
    ],
)
async def test_the_chain_shows_tampering(url, change, found):
    async with Runtime(url) as runtime:
        run = await runtime.run(three_steps)
        assert await runtime.verify(run.id) is None
        sql(url, change)
        assert await runtime.verify(run.id) == found


async def test_a_journal_opens_without_its_key_but_does_not_verify(url, monkeypatch):
    async with Runtime(url) as runtime:
        run = await runtime.run(three_steps)
    monkeypatch.setenv("PILOTHOUSE_JOURNAL_KEY", "some other key entirely")
    async with Runtime(url) as runtime:
        assert (await runtime.get(run.id)).output == ["word"] * 3
        assert await runtime.verify(run.id) == "event 1 was written with another key"


async def test_the_journal_and_its_key_are_private(tmp_path):
    async with Runtime() as runtime:
        await runtime.run(three_steps)
    home = tmp_path / "home"
    modes = [stat.S_IMODE(path.stat().st_mode) for path in (home, home / "runs.db", home / "runs.db.key")]
    assert (modes, (home / ".gitignore").read_text()) == ([0o700, 0o600, 0o600], "*\n")


async def test_a_lost_postgres_connection_is_made_again(postgres_url):
    async with Runtime(postgres_url) as runtime:
        await runtime.run(three_steps)
        others = "application_name = current_setting('application_name') AND pid <> pg_backend_pid()"
        sql(postgres_url, f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE {others}")
        await until(lambda: not sql(postgres_url, f"SELECT 1 FROM pg_stat_activity WHERE {others}"))
        assert (await runtime.run(three_steps)).status == "done"


def test_bad_addresses_get_one_clear_line_without_the_password(tmp_path):
    (tmp_path / "notes.db").write_text("not a database, " * 100)
    with pytest.raises(StorageError, match=r"notes\.db: file is not a database$"):
        Store(f"sqlite:///{tmp_path}/notes.db", 10)
    with pytest.raises(StorageError, match="Cannot open the journal"):
        Store(f"sqlite:///{tmp_path}/notes.db/runs.db", 10)
    with pytest.raises(UsageError, match=r"sqlite:///runs\.db") as caught:
        Store("mysql://root:hunter2@127.0.0.1/bank", 10)
    assert "hunter2" not in str(caught.value)
