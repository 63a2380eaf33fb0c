from xml.etree import ElementTree

from tests.server.shop import ledger, write_project

CASES = """
- {name: tea, input: 'order {"item": "tea"}', calls: order}
- {name: polite, input: "hi \\e[2J", contains: please}
"""


async def test_the_pass_mark_sets_the_exit_code_and_reports_are_kept(shell, server):
    write_project(shell.folder, server.url)
    (shell.folder / "cases.yaml").write_text(CASES)
    failed = await shell("eval", "cases.yaml", "--agent", "help", "--junit", "out.xml")
    assert (failed.code, "\x1b" in failed.out) == (3, False), failed
    assert "FAIL  polite" in failed.out
    assert "pass^1 50.0%" in failed.out
    assert ElementTree.parse(shell.folder / "out.xml").find("testsuite").get("failures") == "1"

    run = (await shell("run", 'order {"item": "jam"}', "--agent", "help", "--json")).json
    assert (await shell("evals", "save", run["id"][:12], "saved")).code == 0
    passed = await shell("eval", "cases.yaml", "saved", "--agent", "help", "--pass-mark", "0.5", "--json")
    assert (passed.code, [it["score"] for it in passed.json["reports"]]) == (0, [0.5, 1])
    assert ledger(shell.folder) == ["order None jam"]
    compared = await shell("evals", "compare", *(it["id"] for it in passed.json["reports"]))
    assert f"added   0/0 to 1/1  {run['id']}" in compared.out
