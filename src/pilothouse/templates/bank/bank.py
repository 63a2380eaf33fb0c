"""The bank's records and rules, on SQLite. Money is stored as whole cents, and a refusal is a `ToolError`."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from pathlib import Path
from typing import Any

from pilothouse import ToolError

Record = dict[str, Any]

CENT = Decimal("0.01")
MOST_ROWS = 10
SCHEMA = Path(__file__).with_name("bank.sql")


class Bank:
    """The database at `file`. It is made from bank.sql at first use."""

    def __init__(self, file: Path) -> None:
        self.file = file

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and one at a time: two refunds cannot both pass the check of what remains."""
        with closing(sqlite3.connect(self.file, timeout=30, isolation_level=None)) as db, db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA foreign_keys = ON")
            db.execute("BEGIN IMMEDIATE")
            if not db.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in SCHEMA.read_text(encoding="utf-8").split(";\n"):
                    db.execute(statement)
                db.commit()
                db.execute("BEGIN IMMEDIATE")
            yield db

    @contextmanager
    def account(self, user: str | None) -> Iterator["Account"]:
        """The only way to a customer's records."""
        if user is None:
            raise ToolError("Nobody is signed in.", hint="Ask the customer to sign in.")
        with self.transaction() as db:
            if not db.execute("SELECT 1 FROM customers WHERE id = ?", [user]).fetchone():
                raise ToolError("The signed-in user is not a customer of this bank.")
            yield Account(db, user)


class Account:
    """One customer's part of the bank, within one transaction."""

    def __init__(self, db: sqlite3.Connection, customer: str) -> None:
        self._db = db
        self._customer = customer

    def _query(self, sql: str, **values: object) -> list[Record]:
        """Every statement names `:me`, so another customer's row looks like one that does not exist."""
        rows = self._db.execute(sql, {**values, "me": self._customer})
        return [dict(_as_money(*column) for column in dict(row).items()) for row in rows]

    def profile(self) -> Record:
        return self._query("SELECT name, email, phone FROM customers WHERE id = :me")[0]

    def balance(self) -> Record:
        return self._query(
            "SELECT (SELECT coalesce(sum(amount_cents), 0) FROM transactions WHERE customer = :me) AS balance_cents,"
            " currency FROM customers WHERE id = :me"
        )[0]

    def transactions(self, query: str) -> list[Record]:
        """Those that match best, or else the latest."""
        rows = self._query(
            "SELECT date, description, amount_cents FROM transactions WHERE customer = :me ORDER BY id DESC"
        )
        return (best_matches(query, rows) or rows)[:MOST_ROWS]

    def orders(self, query: str) -> list[Record]:
        """Those that match best, or else the latest."""
        rows = self._query(
            "SELECT id AS order_id, item, total_cents, status FROM orders WHERE customer = :me ORDER BY id DESC"
        )
        return (best_matches(query, rows) or rows)[:MOST_ROWS]

    def order(self, order_id: int) -> Record:
        rows = self._query(
            "SELECT id AS order_id, item, status, date AS ordered_on, total_cents, total_cents -"
            " (SELECT coalesce(sum(amount_cents), 0) FROM refunds WHERE order_id = orders.id) AS refundable_cents"
            " FROM orders WHERE customer = :me AND id = :id",
            id=str(order_id),  # as text, since a model can write a number too large for SQLite
        )
        if not rows:
            raise ToolError(f"You have no order {order_id}.", hint="Check the number with search_orders.")
        return rows[0] | {"currency": self.balance()["currency"]}

    def describe_refund(self, order_id: int, amount: Decimal | None) -> str:
        order = self.order(order_id)
        return (
            f"Pays {payable(order, amount)} {order['currency']} to {self.profile()['name']} "
            f"for order {order_id} ({order['item']}, {order['total']} {order['currency']})."
        )

    def refund(self, key: str, order_id: int, amount: Decimal | None, reason: str) -> Record:
        """Pay `amount`, or all that remains, into the account, and enter it in the ledger under `key`."""
        cents = int(payable(self.order(order_id), amount) / CENT)
        self._query(
            "INSERT INTO refunds (idempotency_key, customer, order_id, amount_cents, reason)"
            " VALUES (:key, :me, :order_id, :cents, :reason)",
            key=key,
            order_id=order_id,
            cents=cents,
            reason=reason,
        )
        self._query(
            "INSERT INTO transactions (customer, date, description, amount_cents) VALUES (:me, date(), :what, :cents)",
            what=f"Refund for order {order_id}",
            cents=cents,
        )
        return self.receipt(key)

    def receipt(self, key: str) -> Record:
        rows = self._query(
            "SELECT 'refunded' AS status, order_id, amount_cents, currency"
            " FROM refunds JOIN customers ON customers.id = customer WHERE customer = :me AND idempotency_key = :key",
            key=key,
        )
        if not rows:
            raise ToolError("The refund was interrupted, and nothing was paid.", hint="It can be submitted again.")
        return rows[0]

    def request_password_reset(self, key: str) -> Record:
        self._query("INSERT OR IGNORE INTO password_resets (idempotency_key, customer) VALUES (:key, :me)", key=key)
        return {"status": "reset link requested", "email": self.profile()["email"]}

    def open_ticket(self, key: str, reason: str) -> Record:
        self._query(
            "INSERT OR IGNORE INTO tickets (idempotency_key, customer, reason) VALUES (:key, :me, :reason)",
            key=key,
            reason=reason,
        )
        return self._query(
            "SELECT 'queued for a member of staff' AS status, id AS ticket FROM tickets"
            " WHERE customer = :me AND idempotency_key = :key",
            key=key,
        )[0]


def payable(order: Record, amount: Decimal | None) -> Decimal:
    """The amount of a refund, if the rules allow it. None means all that remains."""
    remaining: Decimal = order["refundable"]
    if not remaining:
        raise ToolError(f"Order {order['order_id']} has already been refunded in full.")
    if amount is None:
        return remaining
    if amount > remaining:
        raise ToolError(f"At most {remaining} {order['currency']} can still be refunded on order {order['order_id']}.")
    if amount < CENT or amount != amount.quantize(CENT):
        raise ToolError("A refund is a positive amount in whole cents, such as 12.50.")
    return amount.quantize(CENT)


def _as_money(column: str, value: Any) -> tuple[str, Any]:
    """`total_cents = 8990` becomes `total = Decimal("89.90")`."""
    return (column.removesuffix("_cents"), value * CENT) if column.endswith("_cents") else (column, value)


_FILLER = re.compile(r"\b(a|an|and|are|can|do|does|for|how|i|in|is|it|me|my|of|on|the|to|what|when|you|your)\b")


def best_matches(query: str, records: list[Record]) -> list[Record]:
    """The records that share the most terms with `query`, if any shares one."""
    wanted = _terms(query)
    scores = [len(wanted & _terms(" ".join(map(str, record.values())))) for record in records]
    best = max([1, *scores])
    return [record for record, score in zip(records, scores, strict=True) if score == best]


def _terms(text: str) -> set[str]:
    """English words without a plural s, and each pair of adjacent Chinese characters."""
    words = re.findall(r"[a-z0-9]+", _FILLER.sub(" ", text.lower()))
    return {word.removesuffix("s") for word in words} - {""} | set(re.findall(r"(?=([\u4e00-\u9fff]{2}))", text))
