"""A bank's support agent. Every tool acts for `ctx.user`, whom the caller signed in and the model cannot choose."""

from datetime import timedelta
from decimal import Decimal
from pathlib import Path

from bank import Bank, Record, payable
from ruamel.yaml import YAML

from pilothouse import Agent, Approval, Budget, Context, ToolError, ask_user, tool
from pilothouse.agents.intents import Intent, IntentRouter
from pilothouse.home import home, os_user
from pilothouse.knowledge import KnowledgeBase
from pilothouse.models import LastResort
from pilothouse.models.keys import configured
from pilothouse.oversight import Grounded, InputGuard, JsonLines, MaskPII, Permissions, SharedBudget

# The `pilothouse` command reads these two. Remove DEFAULT_USER before you connect real customers.
DEFAULT_USER = "ada"
SUGGESTIONS = ["What is my balance?", "List my orders", "Please refund order 1002", "银行卡丢了怎么办？"]

HERE = Path(__file__).parent
bank = Bank(home() / "bank.db")

# The command hands these two to its runtime. ROLES may be a function that asks your own directory.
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


search_knowledge = KnowledgeBase(None, "bank-faq", sources=[HERE / "faq.csv"]).as_tool(
    "search_knowledge", "Look up the bank's FAQ: ATM limit, fees, opening hours, cards, interest, policies.", k=2
)


@tool(effect="idempotent")
def transfer_to_human(ctx: Context, reason: str) -> Record:
    """Transfer the customer to a human agent."""
    with bank.account(ctx.user) as account:
        return account.open_ticket(ctx.idempotency_key, reason)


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


NO_MODEL = """\
No model is available, so I can answer only routine questions, such as about your balance, orders or fees.
当前没有可用的模型，只能回答余额、订单、手续费等常见问题。
To add one (添加模型): pip install "pilothouse[local]", or set PILOTHOUSE_MODEL=openai:NAME and its key."""

support = Agent(
    "support",
    model=configured("PILOTHOUSE_MODEL") or "local:",
    instructions="You are a bank's support assistant. Use the tools to look things up. Be brief and polite.",
    tools=[
        search_user,
        search_orders,
        get_order_detail,
        check_balance,
        search_transactions,
        reset_password,
        search_knowledge,
        transfer_to_human,
        submit_refund,
        ask_user,
    ],
    budget=[
        Budget(model_calls=15, tokens=200_000),
        SharedBudget(per="user", period="day", model_calls=500, top_up="finance"),
    ],
    middleware=[
        InputGuard(),
        MaskPII(),
        Permissions(roles={"*": ["search_knowledge", "ask_user"], "signed_in": ["*"]}),
        Grounded("order_id"),
        LastResort(NO_MODEL, provider="local"),  # a model that you name fails with its own reason
    ],
)


def intent(tool: str | None = None, **settings) -> Intent:
    """An entry of intents.yaml, which names its tool."""
    tools = {one.name: one for one in support.tools}
    return Intent(tool=tool and tools[tool], **settings)


# Routine requests are answered here with no model, under the same guards and permissions. The rest go to `support`.
routine = YAML(typ="safe").load(HERE / "intents.yaml")
desk = IntentRouter(
    "desk", [intent(**entry) for entry in routine["intents"]], unrelated=routine["unrelated"], fallback=support
)
