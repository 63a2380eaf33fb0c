"""The shop's tools. Each refuses what the policy forbids, and every change waits for approval."""

import ast
import operator
from collections import Counter
from typing import Annotated, Literal

from pydantic import Field
from shop import Record, Shop, opened, original

from pilothouse import Context, ToolError, tool

Items = Annotated[list[str], Field(min_length=1)]
NOT_MADE = "The change was interrupted, and was not made."
_OPERATORS = {ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: operator.truediv}


def _receipt(ctx: Context) -> Record:
    """After a crash, this tells whether a change was made, so that nobody need be asked."""
    with opened(ctx) as shop:
        if found := shop.receipt():
            return found
    raise ToolError(NOT_MADE, hint="Make the call again.")


reads = tool(effect="read")
changes = tool(approval=True, reconcile=_receipt)


@reads
def find_user_id_by_email(ctx: Context, email: str) -> str:
    """Identify a customer by their email address."""
    return _user_id(ctx, lambda user: [user["email"]], [email])


@reads
def find_user_id_by_name_zip(ctx: Context, first_name: str, last_name: str, zip: str) -> str:
    """Identify a customer by their name and zip code."""

    def known(user: Record) -> list[str]:
        return [user["name"]["first_name"], user["name"]["last_name"], user["address"]["zip"]]

    return _user_id(ctx, known, [first_name, last_name, zip])


def _user_id(ctx: Context, known, given: list[str]) -> str:
    with opened(ctx) as shop:
        for user in shop.users():
            if [text.casefold() for text in known(user)] == [text.strip().casefold() for text in given]:
                return user["user_id"]
    raise ToolError("No customer has those details.")


@reads
def get_user_details(ctx: Context, user_id: str) -> Record:
    """Get a customer's address, payment methods and order ids."""
    with opened(ctx) as shop:
        return shop.get("users", user_id)


@reads
def get_order_details(ctx: Context, order_id: str) -> Record:
    """Get an order's status, items, address and payments. Its id is such as #W0000000."""
    with opened(ctx) as shop:
        return shop.get("orders", order_id)


@reads
def get_product_details(ctx: Context, product_id: str) -> Record:
    """Get a product's variants, each with its item id, options, price and availability."""
    with opened(ctx) as shop:
        return shop.get("products", product_id)


@reads
def list_all_product_types() -> dict[str, str]:
    """Get the product id for each product's name."""
    return dict(sorted((product["name"], id) for id, product in original()["products"].items()))


@reads
def calculate(expression: Annotated[str, Field(max_length=500)]) -> float:
    """Work out a sum with + - * / and brackets, to two decimals."""

    def value(node: ast.expr) -> float:
        match node:
            case ast.Constant(int() | float() as number):
                return number
            case ast.UnaryOp(ast.USub(), operand):
                return -value(operand)
            case ast.BinOp(left, sign, right) if type(sign) in _OPERATORS:
                return _OPERATORS[type(sign)](value(left), value(right))
        raise SyntaxError

    try:
        return round(value(ast.parse(expression.strip(), mode="eval").body), 2)
    except (SyntaxError, ArithmeticError):
        raise ToolError("That is not a sum of numbers with + - * / and brackets.") from None


@reads
def transfer_to_human_agents(summary: str) -> str:
    """Pass the customer to a person, with a summary of what they want. Only for what no other tool can do."""
    return "The customer has been transferred."


@changes
def cancel_pending_order(
    ctx: Context, order_id: str, reason: Literal["no longer needed", "ordered by mistake"]
) -> Record:
    """Cancel a pending order, and refund it to the way that it was paid."""
    with opened(ctx) as shop:
        order = _order(shop, order_id, "pending")
        for method, amount in _paid(order).items():
            _charge(shop, order, method, -amount)
        order.update(status="cancelled", cancel_reason=reason)
        return shop.commit(order)


@changes
def modify_pending_order_address(
    ctx: Context, order_id: str, address1: str, address2: str, city: str, state: str, country: str, zip: str
) -> Record:
    """Change where a pending order is shipped. Do this before any change to its items."""
    with opened(ctx) as shop:
        order = _order(shop, order_id, "pending")
        order["address"].update(address1=address1, address2=address2, city=city, state=state, country=country, zip=zip)
        return shop.commit(order)


@changes
def modify_user_address(
    ctx: Context, user_id: str, address1: str, address2: str, city: str, state: str, country: str, zip: str
) -> Record:
    """Change a customer's default address. Their orders keep theirs."""
    with opened(ctx) as shop:
        user = shop.get("users", user_id)
        user["address"].update(address1=address1, address2=address2, city=city, state=state, country=country, zip=zip)
        return shop.commit(user)


@changes
def modify_pending_order_payment(ctx: Context, order_id: str, payment_method_id: str) -> Record:
    """Pay for a pending order in another way, and refund the first."""
    with opened(ctx) as shop:
        order = _order(shop, order_id, "pending")
        if payment_method_id in (paid := _paid(order)):
            raise ToolError("The order is already paid that way.")
        _charge(shop, order, payment_method_id, sum(paid.values()))
        for method, amount in paid.items():
            _charge(shop, order, method, -amount)
        return shop.commit(order)


@changes
def modify_pending_order_items(
    ctx: Context, order_id: str, item_ids: Items, new_item_ids: Items, payment_method_id: str
) -> Record:
    """Swap a pending order's items for other variants of the same products. The order cannot be changed again.

    Args:
        item_ids: Every item to swap. Repeat an id for each of several alike.
        new_item_ids: What each becomes, in the same order.
        payment_method_id: Pays the difference in price, or is refunded it.
    """
    with opened(ctx) as shop:
        order = _order(shop, order_id, "pending")
        swaps = _swaps(shop, order, item_ids, new_item_ids)
        _charge(shop, order, payment_method_id, _difference(swaps))
        for item, variant in swaps:
            item.update(item_id=variant["item_id"], price=variant["price"], options=variant["options"])
        order["status"] = "pending (items modified)"
        return shop.commit(order)


@changes
def exchange_delivered_order_items(
    ctx: Context, order_id: str, item_ids: Items, new_item_ids: Items, payment_method_id: str
) -> Record:
    """Ask to exchange a delivered order's items for other variants of the same products. Once for each order.

    Args:
        item_ids: Every item to exchange. Repeat an id for each of several alike.
        new_item_ids: What each becomes, in the same order.
        payment_method_id: Pays the difference in price, or is refunded it.
    """
    with opened(ctx) as shop:
        order = _order(shop, order_id, "delivered")
        difference = _difference(_swaps(shop, order, item_ids, new_item_ids))
        _method(shop, order, payment_method_id, covering=difference)
        order.update(
            status="exchange requested",
            exchange_items=sorted(item_ids),
            exchange_new_items=sorted(new_item_ids),
            exchange_payment_method_id=payment_method_id,
            exchange_price_difference=difference,
        )
        return shop.commit(order)


@changes
def return_delivered_order_items(ctx: Context, order_id: str, item_ids: Items, payment_method_id: str) -> Record:
    """Ask to return a delivered order's items. Once for each order.

    Args:
        item_ids: Every item to return. Repeat an id for each of several alike.
        payment_method_id: Gets the refund: the way that the order was paid, or a gift card.
    """
    with opened(ctx) as shop:
        order = _order(shop, order_id, "delivered")
        _items(order, item_ids)
        if _method(shop, order, payment_method_id)["source"] != "gift_card" and payment_method_id not in _paid(order):
            raise ToolError("A refund goes to the way that the order was paid, or to a gift card.")
        order.update(
            status="return requested", return_items=sorted(item_ids), return_payment_method_id=payment_method_id
        )
        return shop.commit(order)


def _order(shop: Shop, order_id: str, status: str) -> Record:
    if (order := shop.get("orders", order_id))["status"] != status:
        raise ToolError(f"This needs an order that is {status}, and {order_id} is {order['status']}.")
    return order


def _items(order: Record, item_ids: list[str]) -> list[Record]:
    left, found = list(order["items"]), []
    for id in item_ids:
        if id not in (ids := [item["item_id"] for item in left]):
            raise ToolError(f"The order does not have item {id}, or not that many of it.")
        found.append(left.pop(ids.index(id)))
    return found


def _swaps(shop: Shop, order: Record, item_ids: list[str], new_item_ids: list[str]) -> list[tuple[Record, Record]]:
    if len(item_ids) != len(new_item_ids):
        raise ToolError("Give one new item for each item.")
    swaps = []
    for item, id in zip(_items(order, item_ids), new_item_ids, strict=True):
        variant = shop.get("products", item["product_id"])["variants"].get(id)
        if variant is None or not variant["available"]:
            raise ToolError(f"Item {id} is not an available variant of {item['name']}.")
        if id == item["item_id"]:
            raise ToolError(f"The new item must have other options than item {id} has.")
        swaps.append((item, variant))
    return swaps


def _difference(swaps: list[tuple[Record, Record]]) -> float:
    return round(sum(variant["price"] - item["price"] for item, variant in swaps), 2)


def _paid(order: Record) -> dict[str, float]:
    """What has been paid by each method, less what was refunded to it."""
    net = Counter[str]()
    for it in order["payment_history"]:
        net[it["payment_method_id"]] += it["amount"] if it["transaction_type"] == "payment" else -it["amount"]
    return {method: round(amount, 2) for method, amount in net.items() if round(amount, 2) > 0}


def _method(shop: Shop, order: Record, id: str, *, covering: float = 0) -> Record:
    if (method := shop.get("users", order["user_id"])["payment_methods"].get(id)) is None:
        raise ToolError(f"The customer has no payment method {id}.")
    if method["source"] == "gift_card" and method["balance"] < covering:
        raise ToolError(f"The gift card has {method['balance']:.2f}, which does not cover {covering:.2f}.")
    return method


def _charge(shop: Shop, order: Record, method_id: str, amount: float) -> None:
    """A negative amount is a refund. A gift card's balance changes at once."""
    amount = round(amount, 2)
    if (method := _method(shop, order, method_id, covering=amount))["source"] == "gift_card":
        method["balance"] = round(method["balance"] - amount, 2)
    kind = "payment" if amount > 0 else "refund"
    order["payment_history"].append({"transaction_type": kind, "amount": abs(amount), "payment_method_id": method_id})
