import sqlite3
from contextlib import closing

REFUND = "Please refund order 1002"


async def approve_all(shop):
    """Returns how many waits there were."""
    count = 0
    while waits := (await shop.approver.get("/v1/waits"))["items"]:
        await shop.approver.post(f"/v1/waits/{waits[0]['id']}/decision", {"decision": "approve"})
        count += 1
    return count


def refunds(bank):
    with closing(sqlite3.connect(bank.folder.parent / "home" / "bank.db")) as db:
        return db.execute("SELECT customer, order_id FROM refunds").fetchall()
