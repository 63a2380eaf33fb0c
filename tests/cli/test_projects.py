import asyncio

from tests.cli.command import REFUND, Shell, kill, read_until
from tests.models.server import plain

STUCK = """
import time
from pathlib import Path
from pilothouse import Agent

def pay():
    with Path("paid").open("a") as paid:
        paid.write("x")
    print("paying", flush=True)
    time.sleep(60)

payer = Agent("payer", model="local:", tools=[pay])
other = Agent("other", model="local:")
"""


async def test_a_new_project_answers_and_its_refund_is_approved_after_a_move(shell):
    assert (await shell("init", "银行")).code == 0
    project = Shell(shell.folder / "银行", shell.model)
    again, balance, refund = await asyncio.gather(
        shell("init", "银行"),
        project("run", "What is my balance?", "--user", "lin", *shell.model),
        project("run", REFUND, *shell.model),
    )
    assert "Nothing was written" in again.error()
    assert balance.out == "Your balance is 12312.50 CNY.\n"
    assert refund.code == 0
    wait_id = refund.out.split("approvals approve ")[1].split()[0]

    project.folder = project.folder.rename(shell.folder / "moved")
    approved = await project("approvals", "approve", wait_id[:12], "--json")
    assert (approved.json["status"], project.ledger()) == ("done", [("ada", 1002, 8990)])
    assert not (shell.folder / "银行").exists()


async def test_a_write_cut_by_a_kill_is_resolved_and_not_repeated(shell):
    (shell.folder / "stuck.py").write_text(STUCK)
    run = await shell.start("run", "pay {}", "--project", "stuck.py", "--agent", "payer", "--json", *shell.model)
    await read_until(run.stderr, "paying")  # a project's own prints stay off stdout
    await kill(run)

    doctor, listed = await asyncio.gather(shell("doctor", "--json", *shell.model), shell("runs", "list"))
    assert {check["name"]: check["status"] for check in doctor.json["checks"]}["runs"] == "warning"
    assert "running*" in listed.out
    [resumed] = (await shell("runs", "resume", "--all", "--json")).json
    assert [wait["kind"] for wait in resumed["waits"]] == ["in_doubt"]
    resolved = await shell("approvals", "resolve", resumed["id"], "done", "--result", '{"receipt": 7}')
    assert resolved.out == 'Result: {"receipt":7}\n'
    assert (shell.folder / "paid").read_text() == "x"


async def test_a_run_without_an_answer_exits_with_3(shell, server):
    server.answer(plain({"error": {"message": "no \x1b[2J entry"}}, 401))
    failed = await shell("demo", "--ask", REFUND, *shell.model)
    assert "The run failed" in failed.error(3)
    assert "\x1b" not in failed.err


async def test_mistakes_get_one_line_and_make_no_database(shell):
    typo, option, empty = await asyncio.gather(
        shell("approvals", "list", env={"PILOTHOUSE_DB": "sqlite:///typo/runs.db"}),
        shell("runs", "list", "--colour"),
        shell("runs", "list", "--json"),
    )
    assert "There is no journal at" in typo.error()
    assert "pilothouse runs list --help" in option.error(2)
    assert empty.json == []
    assert not list(shell.folder.iterdir())


async def test_help_and_version_import_nothing_heavy(shell):
    for flag in ("--help", "--version"):
        result = await shell(flag, env={"PYTHONPROFILEIMPORTTIME": "1"})
        imported = {line.split("|")[-1].strip() for line in result.err.splitlines()}
        assert (result.code, "pilothouse" in result.out, "pilothouse.cli" in imported) == (0, True, True)
        assert not imported & {"pydantic", "sqlalchemy", "aiohttp", "rich", "prompt_toolkit"}


async def test_a_projects_key_is_found_from_another_folder_and_without_it_nothing_is_decided(shell, server):
    await shell("init", "bank")
    project = Shell(shell.folder / "bank", shell.model)
    (project.folder / ".env").write_text("OPENAI_API_KEY=the-projects-own-key\n")
    [wait] = (await project("run", REFUND, "--json", *shell.model)).json["waits"]
    approve = ("approvals", "approve", wait["id"], "--db", "sqlite:///bank/.pilothouse/runs.db")

    (project.folder / ".env").rename(project.folder / "away")
    assert ("OPENAI_API_KEY" in (await shell(*approve)).error(), project.ledger()) == (True, [])
    (project.folder / "away").rename(project.folder / ".env")
    assert (await shell(*approve, "--set", "amount=3")).code == 0
    assert server.last.headers["authorization"] == "Bearer the-projects-own-key"
    assert project.ledger() == [("ada", 1002, 300)]


async def test_the_banks_large_refund_needs_finance_and_its_monitor_hears_the_command(shell):
    asked = await shell("demo", "--user", "ben", "--ask", 'submit_refund {"order_id": 2003}', "--json", *shell.model)
    [wait] = asked.json["waits"]
    assert "finance" in (await shell("approvals", "approve", wait["id"], "--by", "stranger")).error()
    assert ((await shell("approvals", "approve", wait["id"])).code, shell.ledger()) == (0, [("ben", 2003, 129900)])
    assert "wait_decided" in (shell.folder / ".pilothouse" / "activity.jsonl").read_text()
    assert (await shell("audit", "verify")).code == 0
