import pytest

from pilothouse import NotFound, Runtime, UsageError
from pilothouse.knowledge import Document, KnowledgeBase, Section, Unreadable, ingestion, knowledge_bases
from tests.search.embedder import Hashing

LONG = "\n\n".join(f"Paragraph {n} is about topic{n}. " + "It goes on for a while. " * 20 for n in range(12))


async def found(base, text, **options):
    return [hit.document_id for hit in await base.search(text, **options)]


def plain(runtime, name="faq", **settings):
    return KnowledgeBase(runtime, name, embedder="none", **settings)


async def test_a_document_is_added_found_changed_and_deleted(any_runtime):
    base, odd = KnowledgeBase(any_runtime, "常见 问题", embedder=Hashing()), "a\0b'%"
    await base.add_text("退款将在三个工作日内到账\0", id=odd, title="退款\0", metadata={"k\0": "v"})
    await base.add_text("Cards are posted within a week.", id="cards", tools=["order_card"])
    assert (await found(base, "退款"))[0] == odd
    assert (await base.get(odd)).text == "退款将在三个工作日内到账\0"
    await base.update("cards", text="Cards are sent by courier.")
    hit = (await base.search("courier"))[0]
    assert (hit.text, hit.tools) == ("Cards are sent by courier.", ("order_card",))
    with pytest.raises(NotFound, match="no document 'other'"):
        await base.delete("cards", "other")
    await base.delete("cards")
    assert await found(base, "courier") == [odd] == [document.id for document in await base.documents()]
    assert await knowledge_bases(any_runtime) == ["常见 问题"]
    await base.drop()
    assert await knowledge_bases(any_runtime) == []
    assert await KnowledgeBase(any_runtime, "常见 问题").search("退款") == []


async def test_an_edit_embeds_only_the_chunks_that_it_touches(runtime):
    base = KnowledgeBase(runtime, "faq", embedder=(embedder := Hashing()), chunk_size=150)
    await base.add_text(LONG, id="long")
    assert len(await base.chunks("long")) == len(embedder.seen) == 12
    await base.add_text(LONG, id="long")
    await base.update("long", scene="bank", access="staff")
    await base.add_text(LONG.replace("topic7", "topic70"), id="long")
    assert len(embedder.seen) == 13
    assert (await base.get("long")).access == ("staff",)


async def test_whole_documents_go_out_and_in_unchanged(runtime):
    sections = [Section(f"  {LONG}\n", "Long", page=2), Section("Yes.", "Is it?", sheet="A", row=3, tools=("t",))]
    given = [Document(f"d{n}", sections, "Title", access=("staff",)) for n in range(70)]
    base, heard = plain(runtime), []
    report = await base.add_documents(given, progress=lambda *done: heard.append(done))
    assert (len(report.added), heard[-1]) == (70, (70, 70))
    assert [document async for document in base.contents()] == given
    assert len((await base.add_documents(given)).unchanged) == 70


async def test_a_folder_is_followed_and_an_unchanged_file_is_not_parsed(runtime, tmp_path, monkeypatch):
    (folder := tmp_path / "docs").mkdir()
    for name, text in {
        "fees.md": "# Fees\n## Abroad\nTwo percent.",
        "old.txt": "Cheques",
        "bad.pdf": "no",
        "x.exe": "x",
    }.items():
        (folder / name).write_text(text)
    base = plain(runtime)
    report = await base.add(folder, access=["staff"])
    assert (len(report.added), [*report.failed], [*report.skipped]) == (2, ["bad.pdf"], ["x.exe"])
    assert "Abroad" in (await base.search("percent", roles=["staff"]))[0].place
    with pytest.raises(Unreadable, match=r"bad\.pdf"):
        await base.add(folder / "bad.pdf")

    (folder / "fees.md").write_text("Three percent.")
    assert (await base.add(folder)).updated == [str(folder / "fees.md")]
    assert await found(base, "three") == []  # adding it again did not lift its access

    for name in ("old.txt", "bad.pdf"):
        (folder / name).unlink()
    monkeypatch.setattr(ingestion, "read", None)
    report = await base.add(folder, prune=True)
    assert (report.unchanged, report.removed) == ([str(folder / "fees.md")], [str(folder / "old.txt")])


async def test_declared_sources_are_followed_at_first_use(sqlite_url, tmp_path, caplog):
    (folder := tmp_path / "docs").mkdir()
    (folder / "a.txt").write_text("apples")
    (folder / "b.txt").write_text("bananas")

    async def titles(source=folder):
        async with Runtime(sqlite_url) as runtime:
            base = plain(runtime, sources=[source])
            await base.add_text("by hand", title="manual")
            return sorted(document.title for document in await base.documents())

    assert await titles() == ["a", "b", "manual"]
    (folder / "b.txt").rename(folder / "c.txt")
    assert await titles() == ["a", "c", "manual"]
    folder.rename(tmp_path / "unmounted")
    assert await titles() == ["a", "c", "manual"]
    assert "stays as it was" in caplog.text
    with pytest.raises(NotFound, match="misspelt"):
        await titles(tmp_path / "misspelt")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda base: base.add_text(" \n"), "holds no text"),
        (lambda base: base.add_text(b"x"), "takes text"),
        (lambda base: base.add_text("x", acess=["staff"]), "unknown field `acess`"),
        (lambda base: base.add_text("x", metadata={"a": {"b": 1}}), "metadata"),
        (lambda base: base.search("x", 0), "k is a whole number"),
        (lambda base: base.search("x" * 20_001), "at most 20,000"),
        (lambda base: base.search("x", where={"year": {">": 1}}), 'filter on "year"'),
        (lambda base: base.configure(retrieval={"vector_wieght": 1}), 'Did you mean "vector_weight"'),
        (lambda base: base.configure(retrieval={"rerank": "bge"}), "Name a model with its provider"),
        (lambda base: base.configure(chunk_size=1), "chunk_size"),
        (lambda base: base.configure(embedder="fastembed:nonsense"), "no such model"),
    ],
)
async def test_a_mistake_is_named_and_changes_nothing(runtime, mistake, message):
    base = plain(runtime)
    await base.add_text("x marks the spot", id="x")
    with pytest.raises(UsageError, match=message):
        await mistake(base)
    assert await found(base, "spot") == ["x"] == [document.id for document in await base.documents()]
