"""The pages for building and governing on the journal of `benchmarks.console`: `python -m benchmarks.console_building`.

Every conversation in it is made one with an assistant, and one agent has 100 intents.
"""

import argparse
import asyncio
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.async_api import async_playwright

from benchmarks.console import build, show
from pilothouse.access import Caller
from pilothouse.console import Console
from pilothouse.server import Platform, create_app
from pilothouse.server.serving import Server, address_of, listen

PAGES = [
    *("/agents/edit?name=shop", "/agents/edit?name=desk", "/intents", "/assistants/edit?name=help", "/versions/1"),
    *("/tools", "/tools/tool?set=orders&name=find_order", "/knowledge/base?name=faq", "/memory", "/memory?agent=desk"),
    *("/memory/~1", "/access", "/audit", "/system", "/system?tab=budgets"),
]
INTENTS = [{"name": f"topic_{number}", "keywords": [f"topic{number}"], "reply": "Yes."} for number in range(100)]
CONFIGURATION = {
    "models": {"main": {"name": "openai:unused", "base_url": "http://127.0.0.1:9/v1"}},  # no page calls it
    "toolsets": {"orders": {"module": "benchmarks.exports"}},
    "knowledge": {"faq": {"embedder": "none"}},
    "agents": {
        "shop": {"model": "main", "tools": ["orders"], "budget": {"per": "user", "period": "day", "model_calls": 9}},
        "desk": {"kind": "intents", "intents": INTENTS, "embedder": False, "fallback": "shop"},
    },
    "assistants": {"help": {"agent": "desk"}},
}
CHATS = """INSERT OR IGNORE INTO chats (id, user, assistant, scene, created, updated)
    SELECT conversation, user, 'help', '', min(created), max(created) FROM runs
    WHERE conversation IS NOT NULL AND user IS NOT NULL GROUP BY conversation"""


async def visit(platform: Platform, address: str, times: int) -> None:
    admin = Caller.local("the benchmark")
    await platform.config.apply(admin, CONFIGURATION, base=(await platform.config.version(admin)).number)
    await platform.people.credentials.first_admin()
    session = await platform.people.credentials.add_session("admin")
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = await browser.new_page(base_url=address)
        page.set_default_timeout(300_000)
        await page.context.add_cookies([{"name": "pilothouse_session", "value": session, "url": address}])
        await show(page, "/agents/new", 1, " (first: loads NiceGUI and the schema)")
        for path in PAGES:
            await show(page, path, times)


async def main(folder: Path, runs: int, times: int) -> None:
    if not (file := folder / "runs.db").exists():
        await build(file, runs)
    with closing(sqlite3.connect(file)) as db, db:
        db.execute(CHATS)
    with listen("127.0.0.1", 0) as listener:
        async with Platform(f"sqlite:///{file}", Path.cwd()) as platform, Console() as console:
            server = Server(console.mount(create_app(platform)), platform, 0)
            serving = asyncio.create_task(server.serve([listener]))
            await visit(platform, address_of(listener), times)
            server.should_exit = True
            await serving


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--times", type=int, default=3, help="Each figure is the median of this many.")
    parser.add_argument("--folder", type=Path, help="Keep the journal here, and use it again.")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        asyncio.run(main(given.folder or Path(scratch), given.runs, given.times))
