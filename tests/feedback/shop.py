"""A small agent whose runs the feedback tests rate."""

from pilothouse import Agent, tool
from pilothouse.testing import ScriptedModel, call

LOOKUP = "act#0/find_order#0"


@tool(effect="read")
def find_order(order: int) -> dict:
    """Look up an order."""
    return {"order": order, "state": "shipped"}


def shop(*turns, **options):
    return Agent("shop", model=ScriptedModel(*turns), **{"instructions": "Be brief.", "tools": [find_order], **options})


async def looked_up(runtime, order=7, answer="It has shipped.", **options):
    agent = shop(call("find_order", order=order), answer)
    return (await runtime.run(agent, f"Where is order {order}?", **options)).id


async def answered(runtime, question, answer, **options):
    return (await runtime.run(shop(answer), question, **options)).id
