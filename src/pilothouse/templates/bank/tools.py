"""The bank's tools. Each acts for `ctx.user`, whom the caller signed in and the model cannot choose."""

import re
from datetime import timedelta
from decimal import Decimal

from bank import Bank, Record, payable

from pilothouse import Approval, Context, Scope, ToolError, tool
from pilothouse.home import home, os_user
from pilothouse.oversight import JsonLines

bank = Bank(home() / "bank.db")

# For the `pilothouse` command; a server has users of its own. ROLES may be a function that asks your directory.
ROLES = {os_user() or "operator": ["finance"]}  # here, whoever runs the command
MONITORS = [JsonLines(home() / "activity.jsonl")]


@tool(effect="read")
def search_user(ctx: Context) -> Record:
    """Get the customer's profile: name, email and phone."""
    with bank.account(ctx.user) as account:
        return account.profile()


@tool(effect="read")
def search_orders(ctx: Context, query: str = "") -> list[Record]:
    """List the customer's orders."""
    with bank.account(ctx.user) as account:
        return account.orders(query)


@tool(effect="read")
def get_order_detail(ctx: Context, order_id: int) -> Record:
    """Get the status and details of one order."""
    with bank.account(ctx.user) as account:
        return account.order(order_id)


@tool(effect="read")
def check_balance(ctx: Context) -> Record:
    """Get the account balance: how much money the customer has."""
    with bank.account(ctx.user) as account:
        return account.balance()


@tool(effect="read")
def search_transactions(ctx: Context, query: str = "") -> list[Record]:
    """List the payments on the customer's statement."""
    with bank.account(ctx.user) as account:
        return account.transactions(query)


@tool(effect="idempotent")
def reset_password(ctx: Context) -> Record:
    """Reset a forgotten password."""
    with bank.account(ctx.user) as account:
        return account.request_password_reset(ctx.idempotency_key)


@tool(effect="idempotent")
def transfer_to_human(ctx: Context, reason: str) -> Record:
    """Transfer the customer to a human agent."""
    with bank.account(ctx.user) as account:
        return account.open_ticket(ctx.idempotency_key, reason) | {"hand_off": reason}  # a server queues it for staff


def brief_the_reviewer(ctx: Context, order_id: int, amount: Decimal | None) -> str:
    """Every refund needs approval. The reviewer reads this, from the bank's records and not from the model."""
    try:
        with bank.account(ctx.user) as account:
            return account.describe_refund(order_id, amount)
    except ToolError as refusal:
        return f"As things stand, the bank will refuse this: {refusal}"


def is_large(ctx: Context, order_id: int, amount: Decimal | None) -> bool:
    try:
        with bank.account(ctx.user) as account:
            return payable(account.order(order_id), amount) > 500
    except ToolError:
        return False


REVIEWS = [
    Approval(when=brief_the_reviewer, independent=True, expires=timedelta(days=7)),
    Approval(when=is_large, role="finance", expires=timedelta(days=7)),
]


def find_refund(ctx: Context) -> Record:
    """After a crash in the middle of a refund, the ledger knows whether it was paid."""
    with bank.account(ctx.user) as account:
        return account.receipt(ctx.idempotency_key)


@tool(effect="write", approval=REVIEWS, reconcile=find_refund)
def submit_refund(ctx: Context, order_id: int, amount: Decimal | None = None, reason: str = "") -> Record:
    """Refund an order: give the customer their money back."""
    with bank.account(ctx.user) as account:
        return account.refund(ctx.idempotency_key, order_id, amount, reason)


REFUND_WORDS = re.compile(r"refund|money back|reimburs|charged twice|退款|退钱|退掉|退了", re.IGNORECASE)


async def first_to_answer(scope: Scope, message: object) -> str:
    """The router needs no model: a wrong guess costs little, since either agent can hand the conversation on."""
    text = message.get("text", "") if isinstance(message, dict) else str(message)
    return "finance" if REFUND_WORDS.search(text) else "support"
