import shutil

from pilothouse.service.project import publish
from pilothouse.service.templates import create_project
from tests.catalog.site import BASIC, TOOLS, opened
from tests.cli.command import REFUND

# The bank as it was when a project could only be Python.
RELEASED = """
from tools import check_balance, submit_refund
from pilothouse import Agent
support = Agent("support", model="local:", tools=[check_balance, submit_refund])
"""


async def test_a_file_is_checked_applied_compared_exported_and_rolled_back(shell):
    file = shell.folder / "pilothouse.yaml"
    file.write_text("agents:\n  a:\n    modle: openai:x\n")
    checked = await shell("config", "check")
    assert (checked.code, checked.out) == (
        1,
        'pilothouse.yaml:3: agents.a.modle: There is no such setting. Did you mean "model"?\n',
    )
    assert not (shell.folder / ".pilothouse").exists()

    file.write_text(first := "agents:\n  a:\n    model: openai:x\n")
    assert (await shell("config", "apply", "--json")).json["number"] == 1
    file.write_text(first.replace(":x", ":y"))
    assert "-  model: openai:x\n+  model: openai:y" in (await shell("config", "diff")).out
    await shell("config", "apply")
    assert "at version 3" in (await shell("config", "rollback", "1")).out
    assert (await shell("config", "export")).out == first


async def test_the_command_goes_on_with_a_servers_run_on_its_own_version(shell, server):
    (shell.folder / "tools.py").write_text(TOOLS)
    db = f"sqlite:///{shell.folder}/served.db"
    async with opened(db, shell.folder, server) as site:
        await site.apply(BASIC)
        run = await site.ask('pay {"amount": 3}')
        await site.change("agents", "support", instructions="Second")
    approved = await shell("approvals", "approve", run.waits[0].id, "--db", db)
    assert (approved.out, server.last.json["messages"][0]["content"]) == ("Result: paid\n", "First")
    assert (await shell("runs", "replay", run.id, "--db", db)).code == 0
    assert (await shell("runs", "fork", run.id, "--message", "Hi", "--db", db)).out.endswith("You said: Hi\n")


async def test_a_refund_that_an_agent_py_left_waiting_is_paid_after_the_move_to_yaml(shell):
    create_project(shell.folder, "bank")
    shutil.move(shell.folder / "pilothouse.yaml", shell.folder / "later")
    (shell.folder / "agent.py").write_text(RELEASED)
    [wait] = (await shell("run", REFUND, "--user", "ada", "--json", *shell.model)).json["waits"]
    (shell.folder / "agent.py").unlink()
    shutil.move(shell.folder / "later", shell.folder / "pilothouse.yaml")
    approved = await shell("approvals", "approve", wait["id"], "--json")
    assert (approved.json["status"], shell.ledger()) == ("done", [("ada", 1002, 8990)])


async def test_a_question_is_answered_by_a_later_command(shell):
    create_project(shell.folder, "bank")
    chat = ("--conversation", "c", "--json", *shell.model)
    assert (await shell("run", "I want a refund", *chat)).json["waits"][0]["kind"] == "question"
    assert (await shell("run", "1002", *chat)).json["waits"][0]["tool"] == "submit_refund"


async def test_a_project_with_only_an_agent_py_is_published(tmp_path, server):
    model = f'Model("openai:mock", base_url="{server.url}")'
    (tmp_path / "agent.py").write_text(f'from pilothouse import Agent, Model\nmine = Agent("help", model={model})')
    async with opened("memory:", tmp_path) as site:
        await publish(site.catalog, tmp_path)
        assert (await site.ask("Hi")).output == "You said: Hi"
