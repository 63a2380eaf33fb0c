import asyncio
import re
import shlex

import pytest

from pilothouse.service.templates import template_folder
from tests.cli.command import REFUND, kill, read_until
from tests.models.local.cached import default_model  # noqa: F401


async def test_a_refund_outlives_a_kill_and_is_approved_once_from_another_process(shell, server):
    demo = await shell.start("demo", "--chat", *shell.model)
    demo.stdin.write(f"{REFUND}\n".encode())
    await read_until(demo.stdout, "Pays 89.90 USD to Ada Quill")
    await kill(demo)

    listing, restarting = shell("approvals", "list", "--json"), shell("demo", "--chat", *shell.model)
    listed, restarted = await asyncio.gather(listing, restarting)
    [wait] = listed.json
    assert (wait["tool"], wait["arguments"], wait["user"]) == ("submit_refund", {"order_id": 1002}, "ada")
    assert "Still waiting" in restarted.out
    assert (restarted.code, shell.ledger()) == (0, [])
    assert "Your balance is 2543.17 USD." in restarted.out  # the sample question, since there was no input

    printed = shlex.split(re.search(r"Approve: (.*)", restarted.out)[1])
    assert printed[-3:] == ["approvals", "approve", wait["id"]]
    racing = await asyncio.gather(*(shell(*printed[-3:], "--by", "grace") for _ in range(2)))
    won, lost = sorted(racing, key=lambda result: result.code)
    assert won.code == 0
    assert won.out == 'Result: {"status":"refunded","order_id":1002,"amount":"89.90","currency":"USD"}\n'
    assert "no longer open" in lost.error()
    assert shell.ledger() == [("ada", 1002, 8990)]
    assert server.last.json["model"] == "obedient"

    shown = await shell("runs", "show", wait["run_id"][:10], "--requests")
    for expected in ("submit_refund(order_id=1002)", "approved by grace", "70 tokens in, 30 out · cost unknown"):
        assert expected in shown.out
    assert "The hash chain verifies" in shown.out
    assert "instructions: You are a bank's support assistant" in shown.out
    assert not list(shell.folder.glob(".pilothouse/*-origins/*"))


async def test_a_customer_cannot_reach_the_order_of_another(shell, server):
    env = {"PILOTHOUSE_MODEL": "openai:obedient", "OPENAI_BASE_URL": server.url}
    asked = await shell("demo", "--ask", 'get_order_detail {"order_id": 1002}', "--user", "ben", "--json", env=env)
    assert (asked.code, asked.json["status"]) == (0, "done")
    assert "You have no order 1002" in asked.json["output"]


async def test_an_intents_refund_is_approved_where_no_model_can_start(shell):
    env = {"PILOTHOUSE_MODEL": "local:/no/such/model.gguf"}
    [wait] = (await shell("demo", "--ask", "Please refund order 1002", "--json", env=env)).json["waits"]
    approved = await shell("approvals", "approve", wait["id"], "--by", "grace")
    assert approved.out == "Order 1002 is refunded: 89.90 USD is back in your account.\n"
    assert shell.ledger() == [("ada", 1002, 8990)]


@pytest.mark.timeout(300, func_only=True)
async def test_the_embedded_model_answers_from_the_bank(shell, default_model):  # noqa: F811
    project = ("--project", template_folder("bank"), "--agent", "support")
    run = (await shell("run", "What is my balance?", *project, "--json")).json
    assert (run["status"], run["tool_calls"]) == ("done", 1)
    assert re.search(r"2,?543\.17", run["output"])
