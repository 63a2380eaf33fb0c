async def test_a_base_from_its_first_document_to_its_deletion(shell):
    (shell.folder / "docs").mkdir()
    (shell.folder / "docs/fees.md").write_text("# Fees\nWires cost \x1b[2J3.")
    (shell.folder / "docs/broken.pdf").write_text("no")
    added = await shell("knowledge", "add", "bank", "docs", "--embedder", "none", "--access", "staff")
    assert (added.code, "Cannot read broken.pdf" in added.out, "added: 1" in added.out) == (1, True, True)
    found = await shell("knowledge", "search", "bank", "wires")
    assert ("1. Fees" in found.out, "\x1b" in found.out) == (True, False)
    assert (await shell("knowledge", "search", "bank", "wires", "--role", "customer", "--json")).json == []
    assert (await shell("knowledge", "show", "bank", "docs/fees.md", "--json")).json["access"] == ["staff"]
    assert (await shell("knowledge", "reindex", "bank", "--chunk-size", "50", "--json")).json["chunk_size"] == 50
    assert (await shell("knowledge", "export", "bank", "bank.xlsx", "--json")).json["documents"] == 1
    assert (await shell("knowledge", "import", "copy", "bank.xlsx", "--embedder", "none")).code == 0
    assert 'Did you mean "bank"' in (await shell("knowledge", "search", "bnak", "wires")).error()
    assert (await shell("knowledge", "delete", "bank", "--all")).code == 0
    assert (await shell("knowledge", "list", "--json")).json == [{"name": "copy", "documents": 1, "embedder": "none"}]


async def test_looking_makes_no_database(shell):
    assert "no knowledge base" in (await shell("knowledge", "list")).out
    assert "no journal" in (await shell("knowledge", "list", "--db", "sqlite:///typo.db")).error()
    assert "--all" in (await shell("knowledge", "delete", "bank")).error(2)
    assert (await shell("knowledge", "template", "faq.csv")).code == 0
    assert [path.name for path in shell.folder.iterdir()] == ["faq.csv"]
