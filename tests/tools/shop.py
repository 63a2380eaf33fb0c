"""Invented tools and toolsets, and what a scripted agent saw of them."""

import asyncio

from pilothouse import Agent, Tool
from pilothouse.testing import ScriptedModel
from pilothouse.tools import Toolset


def stocked(ran, *names, **options):
    """Tools that note their names in `ran`."""

    def make(name):
        async def act(arguments):
            ran.append(name)
            return "done"

        return Tool(name=name, call=act, **{"description": name.replace("_", " "), "effect": "read", **options})

    return [make(name) for name in names]


class Server(Toolset):
    def __init__(self, name, tools, **options):
        super().__init__(name, **options)
        self.stock, self.up, self.delay, self.loads = tools, True, 0, 0

    async def load(self, scope):
        self.loads += 1
        await asyncio.sleep(self.delay)
        if not self.up:
            raise ConnectionError("refused")
        return self.stock


def offered(agent):
    return [[spec.name for spec in request.tools] for request in agent.model.requests]


def told(agent):
    return agent.model.requests[-1].messages[-1].text


def agent_with(tools, *turns, **options):
    return Agent("clerk", model=ScriptedModel(*turns, unknown_tools=True), tools=tools, **options)
