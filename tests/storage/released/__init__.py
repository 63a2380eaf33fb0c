"""Databases that releases wrote, as SQL, with the code that began their runs. Every later release must resume them."""

import sqlite3
from contextlib import closing
from pathlib import Path

from pilothouse import Agent, Scope, ask_user, tool

KEY = "the key of the released fixtures"
DUMPS = sorted(Path(__file__).parent.glob("*.sql"))


def load(dump, file):
    with closing(sqlite3.connect(file)) as db:
        db.executescript(dump.read_text("utf-8"))
    Path(f"{file}.key").write_text(KEY)
    return f"sqlite:///{file}"


def agents(model, ledger):
    @tool(approval=True)
    def refund(order_id: int) -> str:
        ledger.append(order_id)
        return "refunded"

    async def payout(scope: Scope, amount: int) -> str:
        await scope.step(ledger.append, amount)
        return f"paid {amount}, {await scope.receive('receipt')}"

    return [Agent("support", model=model, instructions="Be brief.", tools=[refund, ask_user]), payout]
