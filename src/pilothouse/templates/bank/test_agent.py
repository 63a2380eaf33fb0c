"""Run these with `pytest`. A script stands in for the model; the tools, the approval and the bank are real."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from pilothouse.service.project import load_project
from pilothouse.testing import ScriptedModel, call


@pytest.fixture
def project(tmp_path, monkeypatch):
    """The project, with a fresh bank and journal."""
    monkeypatch.setenv("PILOTHOUSE_HOME", str(tmp_path))
    return load_project(Path(__file__).parent, tmp_path)


def ledger(home):
    with closing(sqlite3.connect(home / "bank.db")) as db:
        return db.execute("SELECT order_id, amount_cents FROM refunds").fetchall()


def test_a_refund_is_paid_only_after_approval(project, tmp_path):
    assistant = project.choose("bank")
    run = assistant.run_sync("Please refund order 1002", user="ada")
    assert (run.status, ledger(tmp_path)) == ("waiting", [])

    run = assistant.decide_sync(run.waits[0].id, "approve", by="reviewer")
    assert (run.status, run.model_calls, ledger(tmp_path)) == ("done", 0, [(1002, 8990)])


def test_a_customer_cannot_read_the_order_of_another(project):
    support = project.assembly.agent("support")
    with ScriptedModel(call("get_order_detail", order_id=1002), "I cannot find it.") as support.model:
        support.run_sync("Show me order 1002", user="ben")

    assert "You have no order 1002" in support.model.requests[-1].messages[-1].text
