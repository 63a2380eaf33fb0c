import asyncio
import gc
import signal
import sys
from pathlib import Path

import pytest
import sqlalchemy as sa

from pilothouse import Model, Retry, Runtime, UsageError
from pilothouse.knowledge import Document, KnowledgeBase, Section
from pilothouse.models import ModelError
from pilothouse.storage.tables.knowledge import chunks
from tests.knowledge.test_documents import found, plain
from tests.models.server import ModelServer, plain as reply
from tests.search.embedder import Hashing

ROOT = Path(__file__).parents[2]
KILLED = """
import asyncio, os, sys
from pilothouse import Runtime
from pilothouse.knowledge import KnowledgeBase
from tests.knowledge.test_durability import Hashing, table

class Fatal(Hashing):
    async def vectors(self, texts, query, scope):
        if self.seen:
            os.kill(os.getpid(), 9)
        return await super().vectors(texts, query, scope)

async def main():
    async with Runtime(sys.argv[1]) as runtime:
        base = KnowledgeBase(runtime, "faq", embedder=Fatal())
        await base.search("")
        await base.add_documents([table("new", 300)])

asyncio.run(main())
"""


def table(word, rows, id="table"):
    return Document(id, [Section(f"{word} {n}", row=n + 1) for n in range(rows)])


async def stored_chunks(runtime):
    return await (await runtime.worker()).store.read(
        lambda db: db.scalar(sa.select(sa.func.count()).select_from(chunks))
    )


def ten_at_a_time(request):
    texts = request.json["input"]
    if len(texts) > 10:
        return reply({"error": {"message": "batch size must not be larger than 10"}}, 400)
    if "new 280" in texts:
        return reply({"error": {"message": "down"}}, 503)
    return reply({"data": [{"index": n, "embedding": [1, len(text)]} for n, text in enumerate(texts)]})


async def test_batches_fit_the_embedding_server_and_its_failure_leaves_the_old_version(runtime):
    async with ModelServer(ten_at_a_time) as server:
        model = Model("openai:embed", base_url=server.url, api_key="sk-private-key", retry=Retry(attempts=1))
        base = KnowledgeBase(runtime, "faq", embedder=model)
        await base.add_documents([table("old", 25)])
        with pytest.raises(ModelError, match="down"):
            await base.add_documents([table("new", 300)])
        assert await base.get("table") == table("old", 25)
        assert await stored_chunks(runtime) == 25
        assert "private" not in repr(await base.settings())
        assert (await KnowledgeBase(runtime, "faq").search("old 7"))[0].row == 8


async def test_a_killed_add_leaves_the_old_version_whole(url):
    async with Runtime(url) as runtime:
        base = KnowledgeBase(runtime, "faq", embedder=Hashing())
        await base.add_documents([table("old", 3)])
        child = await asyncio.create_subprocess_exec(sys.executable, "-c", KILLED, url, cwd=ROOT)
        assert await child.wait() == -signal.SIGKILL
        assert await stored_chunks(runtime) > 3
        assert {hit.text for hit in await base.search("new old")} == {"old 0", "old 1", "old 2"}
        await base.add_documents([table("new", 300)])
        assert await base.get("table") == table("new", 300)


async def test_a_change_by_another_process_is_seen_at_once(url):
    script = (
        "import asyncio, sys; from pilothouse import Runtime; from pilothouse.knowledge import KnowledgeBase\n"
        "async def main():\n"
        "  async with Runtime(sys.argv[1]) as runtime:\n"
        "    base = KnowledgeBase(runtime, 'faq'); assert len(await base.search('fee')) == 2\n"
        "    await base.add_text('fee', id='c'); await base.delete('a'); await base.update('b', access=['staff'])\n"
        "asyncio.run(main())"
    )
    async with Runtime(url) as runtime:
        base = plain(runtime)
        await base.add_documents([table("fee", 1, "a"), table("fee", 1, "b")])
        assert len(await found(base, "fee")) == 2
        assert await (await asyncio.create_subprocess_exec(sys.executable, "-c", script, url)).wait() == 0
        assert await found(base, "fee") == ["c"]


@pytest.mark.parametrize("harm", [None, "delete", "damage"])
async def test_opening_again_embeds_nothing_even_if_the_index_is_lost(sqlite_url, tmp_path, harm):
    async with Runtime(sqlite_url) as runtime:
        await KnowledgeBase(runtime, "faq", embedder=Hashing()).add_documents([table("fee", 600)])
    del runtime
    gc.collect()
    files = [*tmp_path.glob("runs.db-indexes/*/*/*")]
    assert files
    for file in files if harm else ():
        file.unlink() if harm == "delete" else file.write_bytes(b"damaged")
    async with Runtime(sqlite_url) as runtime:
        hits = await KnowledgeBase(runtime, "faq", embedder=(embedder := Hashing())).search("fee 123")
    assert (hits[0].row, embedder.seen) == (124, ["fee 123"])
    assert len([*tmp_path.glob("runs.db-indexes/*/*/")]) == 1


async def test_another_embedder_takes_over_only_when_it_has_embedded_everything(any_runtime):
    base = KnowledgeBase(any_runtime, "faq", embedder=Hashing("old", 32))
    await base.add_documents([table("fee", 260, "a"), table("loan", 2, "b"), table("gone", 2, "c")])

    class Interrupted(Hashing):
        async def vectors(self, texts, query, scope):
            if "loan 0" in texts and not events:
                events.append(await found(base, "loan", k=1))
                raise ModelError("down", "server")
            if "loan 0" in texts and len(events) == 1:
                events.append(await base.add_text("late", id="d"))
                await base.delete("c")
            return await super().vectors(texts, query, scope)

    events, new = [], Interrupted("new", 48)
    with pytest.raises(ModelError):
        await base.configure(embedder=new)
    assert (events, (await base.settings()).embedder_id) == ([["b"]], "hashing:old")
    await base.configure(embedder=new)
    assert len(new.seen) == len(set(new.seen))  # it went on from where it had stopped
    assert [(await base.search(word))[0].vector for word in ("late", "loan 1")] == pytest.approx([1, 1])
    assert sorted(document.id for document in await base.documents()) == ["a", "b", "d"]
    assert await stored_chunks(any_runtime) == 263
    with pytest.raises(UsageError, match='indexed with "hashing:new"'):
        await KnowledgeBase(any_runtime, "faq").search("fee")


async def test_searches_always_find_a_document_that_is_being_replaced_and_reindexed(url):
    async with Runtime(url) as runtime, Runtime(url) as other:
        base, writer = (KnowledgeBase(it, "faq", embedder=Hashing()) for it in (runtime, other))
        await base.add_text("fee 0", id="a")

        async def change(who):
            for n in range(6):
                await who.add_text(f"fee {n}", id="a")
                if n % 3 == 0:
                    await who.reindex()

        changing = asyncio.gather(change(base), change(writer))
        while not changing.done():
            assert await found(base, "fee") == ["a"]
        await changing
        assert (await base.get("a")).text == "fee 5"


async def test_a_run_pays_for_its_querys_vector_and_not_for_the_documents(runtime):
    async with ModelServer(ten_at_a_time) as server:
        base = KnowledgeBase(runtime, "faq", embedder=Model("openai:embed", base_url=server.url))
        await base.add_documents([table("fee", 5)])

        async def flow(scope, text):
            return len(await base.search(text, 2, scope=scope))

        run = await runtime.run(flow, "a fee")
    assert (run.output, run.usage.input_tokens) == (2, 2)


async def test_an_add_and_a_search_read_no_more_of_a_large_base_than_of_a_small_one(sqlite_url):
    async with Runtime(sqlite_url) as runtime:
        steps, engine = [], (await runtime.worker()).store.database.engine
        sa.event.listen(engine, "checkout", lambda db, *_: db.set_progress_handler(lambda: steps.append(1), 10))

        async def work_among(count):
            base = plain(runtime, f"n{count}")
            await base.add_documents([table("fee", 1, str(n)) for n in range(count)])
            await base.search("fee")
            steps.clear()
            await base.add_documents([table("fee", 1, f"more{n}") for n in range(30)])
            await base.search("fee", 10)
            return len(steps)

        small = await work_among(50)
        assert 0 < await work_among(1_500) < 2 * small
