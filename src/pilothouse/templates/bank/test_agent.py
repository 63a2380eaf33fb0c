"""Run these with `pytest`. A script stands in for the model; the tools, the approval and the bank are real."""

import agent
import pytest
from bank import Bank

from pilothouse.testing import ScriptedModel, call


@pytest.fixture(autouse=True)
def fresh_bank(tmp_path, monkeypatch):
    monkeypatch.setenv("PILOTHOUSE_HOME", str(tmp_path))
    monkeypatch.setattr(agent, "bank", Bank(tmp_path / "bank.db"))


def ledger():
    with agent.bank.transaction() as db:
        return [tuple(row) for row in db.execute("SELECT order_id, amount_cents FROM refunds")]


def test_a_refund_is_paid_only_after_approval():
    run = agent.desk.run_sync("Please refund order 1002", user="ada")
    assert (run.status, ledger()) == ("waiting", [])

    run = agent.desk.decide_sync(run.waits[0].id, "approve", by="reviewer")
    assert (run.status, run.model_calls, ledger()) == ("done", 0, [(1002, 8990)])


def test_a_customer_cannot_read_the_order_of_another(monkeypatch):
    with ScriptedModel(call("get_order_detail", order_id=1002), "I cannot find it.") as model:
        monkeypatch.setattr(agent.support, "model", model)
        agent.support.run_sync("Show me order 1002", user="ben")

    assert "You have no order 1002" in model.requests[-1].messages[-1].text
