"""A catalog on a project folder, with a loopback model that does what the user's message spells out."""

from contextlib import asynccontextmanager
from dataclasses import dataclass

from pilothouse import Runtime
from pilothouse.access import Access, Caller
from pilothouse.catalog import Catalog
from tests.cli.command import obedient
from tests.models.server import ModelServer

ADMIN = Caller.local("root")
BUILDER = Caller("bo", frozenset({"builder"}), "key")

TOOLS = '''
import asyncio
from pilothouse import tool

PAID, ENTERED, GO = [], asyncio.Event(), asyncio.Event()

@tool(effect="read")
def balance() -> str:
    """The balance."""
    return "5 USD"

@tool(approval=True)
def pay(amount: int) -> str:
    """Pay."""
    PAID.append(amount)
    return "paid"

@tool(effect="read")
async def slow() -> str:
    """Takes a while."""
    ENTERED.set()
    await GO.wait()
    return "late"

def shout(input):
    return {"output": input["input"].upper()}
'''

BASIC = """
toolsets: {bank: tools.py}
agents:
  support: {model: main, instructions: First, tools: [bank]}
assistants:
  help: {agent: support}
"""


@dataclass
class Site:
    runtime: Runtime
    access: Access
    catalog: Catalog
    server: ModelServer

    def whole(self, text):
        return f'models:\n  main: {{name: "openai:mock", base_url: "{self.server.url}"}}\n{text}'

    async def apply(self, text, caller=ADMIN):
        return await self.catalog.apply(caller, self.whole(text), base=(await self.catalog.current()).number)

    async def put(self, section, name, item, caller=ADMIN):
        return await self.catalog.put(caller, section, name, item, base=(await self.catalog.current()).number)

    async def change(self, section, name, caller=ADMIN, /, **settings):
        item = (await self.catalog.current()).document[section][name]
        return await self.put(
            section, name, {**({"module": item} if isinstance(item, str) else item), **settings}, caller
        )

    async def ask(self, message, assistant="help", **options):
        flow, labels = await (await self.catalog.assembly()).entry(assistant, **options)
        return await self.runtime.run(flow, message, user="ada", labels=labels)

    @property
    def tools(self):
        return self.catalog.code.module("tools.py")

    @property
    def offered(self):
        return [it["function"]["name"] for it in self.server.last.json.get("tools", ())]


@asynccontextmanager
async def opened(url, folder, server=None):
    async with ModelServer(obedient) as own, Runtime(url) as runtime:
        access = Access((await runtime.worker()).store)
        catalog = Catalog(runtime, access, folder=folder)
        runtime.roster.resolver = catalog.resolve
        try:
            yield Site(runtime, access, catalog, server or own)
        finally:
            await catalog.close()
