import asyncio
import csv
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from ruamel.yaml import YAML

from pilothouse import Agent, Runtime
from pilothouse.service.project import load_project
from pilothouse.service.templates import create_project, template_folder
from pilothouse.testing import ScriptedModel, call
from tests.search.embedder import embedder  # noqa: F401

# Dies between the bank's commit and the journal's, or just before the bank's.
CRASH = """
import os, sys
from pathlib import Path
from pilothouse.home import home
from pilothouse.service.project import load_project
from pilothouse.testing import ScriptedModel, call

def refund(ctx, **arguments):
    if sys.argv[1] == "after":
        pay(ctx, **arguments)
    os._exit(9)

finance = load_project(Path(), home()).assembly.agent("finance")
[tool] = [it for it in finance.tools if it.name == "submit_refund"]
pay, tool.call = tool.call, refund
finance.model = ScriptedModel(call("submit_refund", order_id=1002))
run = finance.run_sync("Refund 1002", user="ada", run_id="crashed")
finance.decide_sync(run.waits[0].id, "approve", by="grace")
"""


@pytest.fixture
def tools(tmp_path):
    return list(load_project(template_folder("bank"), tmp_path / "home").assembly.agent("finance").tools)


@pytest.fixture
def use(tools):
    """Calls a tool through an agent, approves it if it waits, and gives what the model is told."""

    async def use(user, name, **arguments):
        model = ScriptedModel(call(name, **arguments), lambda request: request.messages[-1].text)
        async with Runtime("memory:") as runtime:
            run = await runtime.run(Agent("support", model=model, tools=tools), "Please", user=user)
            assert (run.status == "waiting") == (name == "submit_refund")
            return (await runtime.decide(run.waits[0].id, "approve", by="grace") if run.waits else run).output

    return use


@pytest.fixture
def rows(tmp_path):
    def rows(table, columns="*"):
        with closing(sqlite3.connect(tmp_path / "home" / "bank.db")) as db:
            return db.execute(f"SELECT {columns} FROM {table}").fetchall()

    return rows


@pytest.mark.parametrize("name", ["get_order_detail", "submit_refund"])
async def test_the_order_of_another_customer_looks_like_none(use, rows, name):
    theirs, absent, huge = [await use("ben", name, order_id=number) for number in (1002, 9999, 10**19)]
    assert theirs.replace("1002", "9999") == absent
    assert "You have no order" in absent
    assert "You have no order" in huge
    assert rows("refunds") == []


async def test_searches_stay_within_the_customer(use):
    assert "Headphones" not in await use("ben", "search_orders", query="Headphones ada' OR 1=1 --")
    assert "Kettle" not in await use("ben", "search_transactions", query="Kettle")
    assert "Ben Tiller" in await use("ben", "search_user")
    assert "保温杯" not in (found := await use("lin", "search_orders", query="我买的键盘"))
    assert "机械键盘" in found


@pytest.mark.parametrize("user", [None, "mallory"])
async def test_only_a_customer_is_served(use, user):
    for name in ("search_user", "search_orders", "check_balance", "search_transactions", "reset_password"):
        assert '"refused"' in await use(user, name)


@pytest.mark.parametrize("amount", ["-1", "0", "0.001", "1.005", "89.91", "1e400", "1e-400"])
async def test_an_impossible_amount_is_refused(use, rows, amount):
    assert '"refused"' in await use("ada", "submit_refund", order_id=1002, amount=amount)
    assert rows("refunds") == []


async def test_refunds_never_add_up_to_more_than_the_order(use, rows):
    await asyncio.gather(*(use("ada", "submit_refund", order_id=1002, amount=40.1) for _ in range(4)))
    assert '"amount":"9.70"' in await use("ada", "submit_refund", order_id=1002)
    assert "already been refunded" in await use("ada", "submit_refund", order_id=1002)
    assert rows("refunds", "amount_cents") == [(4010,), (4010,), (970,)]
    assert '"2633.07"' in await use("ada", "check_balance")


@pytest.mark.parametrize(("query", "expected"), [("mortgage", "do not offer"), ("怎么开户", "身份证件")])
async def test_the_faq_is_searched_in_both_languages(use, embedder, query, expected):  # noqa: F811
    assert expected in await use(None, "search_knowledge", query=query)


def test_a_fixed_reply_says_what_the_faq_says():
    folder = template_folder("bank")
    with (folder / "faq.csv").open(encoding="utf-8") as lines:
        answers = {row["question"]: row["answer"] for row in csv.DictReader(lines)}
    fixed = [entry for entry in YAML(typ="safe").load(folder / "intents.yaml")["intents"] if "tool" not in entry]
    apart = [entry["name"] for entry in fixed if not {*entry["reply"].values()} <= {*answers.values()}]
    assert apart == ["greeting", "thanks"]


async def test_both_languages_are_answered_with_no_model(runtime, tmp_path, monkeypatch, embedder):  # noqa: F811
    monkeypatch.setenv("PILOTHOUSE_MODEL", f"local:{tmp_path}/absent.gguf")
    desk = load_project(template_folder("bank"), tmp_path / "home").choose(None)
    for user, asked, expected in [
        ("ada", "Hi, how much money is in my account?", "2543.17 USD"),
        ("lin", "请问我的账户还剩多少钱", "12312.50 CNY"),
        ("ben", "Recent transactions, please", "Camping stove"),
        ("ben", "What is the status of order 1002?", "You have no order 1002"),
        (None, "我的银行卡丢了怎么办", "冻结卡片"),
        (None, "What is my balance?", "Please sign in"),
        ("ada", "Why is my balance so low?", "set PILOTHOUSE_MODEL"),
        ("lin", "订单3001退款了吗", "当前没有可用的模型"),
    ]:
        run = await runtime.run(desk, asked, user=user)
        assert expected in run.output
        assert run.model_calls == 0


async def test_only_the_finance_agent_is_given_the_refund_and_the_router_finds_it(runtime, tmp_path):
    project = load_project(template_folder("bank"), tmp_path / "home")
    support, finance = map(project.assembly.agent, ("support", "finance"))
    support.model = ScriptedModel(
        call("submit_refund", order_id=1002), call("hand_off", to="finance"), unknown_tools=True
    )
    finance.model = ScriptedModel(call("submit_refund", order_id=1002))
    run = await runtime.run(project.choose("router"), "Order 1002 arrived broken", user="ada")
    offered = [spec.name for spec in support.model.requests[0].tools]
    assert (offered[0], offered[-1], "submit_refund" in offered) == ("search_user", "hand_off", False)
    assert '"refused"' in support.model.requests[1].messages[-1].text
    assert [(wait.tool, "finance" in wait.path) for wait in run.waits] == [("submit_refund", True)]


async def test_a_scene_has_only_its_own_tools_and_its_parents(runtime, tmp_path, embedder):  # noqa: F811
    assembly = load_project(template_folder("bank"), tmp_path / "home").assembly
    flow, labels = await assembly.entry("bank", scene="bank/accounts")
    balance = await runtime.run(flow, "What is my balance?", user="ada", labels=labels)
    refund = await runtime.run(flow, "Please refund order 1002", user="ada", labels=labels)
    assert "2543.17" in balance.output
    assert "not available here" in refund.output


async def test_requests_for_staff_are_queued(use, rows):
    await use("ada", "reset_password")
    await use("lin", "transfer_to_human", reason="投诉")
    assert (rows("password_resets", "customer"), rows("tickets", "customer, reason")) == ([("ada",)], [("lin", "投诉")])


@pytest.mark.parametrize(("moment", "told", "paid"), [("after", "refunded", 1), ("before", "nothing was paid", 0)])
async def test_the_ledger_settles_a_refund_that_a_crash_cut(tools, rows, moment, told, paid):
    assert subprocess.run([sys.executable, "-c", CRASH, moment], cwd=template_folder("bank")).returncode == 9
    agent = Agent("finance", model=ScriptedModel(lambda request: request.messages[-1].text), tools=tools)
    async with Runtime(agents=[agent]) as runtime:
        assert told in (await runtime.resume("crashed")).output
    assert len(rows("refunds")) == paid


def test_the_tests_of_a_new_project_pass(tmp_path):
    names = {file.name for file in create_project(tmp_path / "new", "bank")}
    assert names == {
        ".gitignore",
        "README.md",
        "bank.py",
        "bank.sql",
        "faq.csv",
        "intents.yaml",
        "pilothouse.yaml",
        "test_agent.py",
        "tools.py",
    }
    result = subprocess.run(
        [sys.executable, "-m", "pytest", "-q"], cwd=tmp_path / "new", capture_output=True, text=True
    )
    assert "2 passed" in result.stdout, result.stdout
