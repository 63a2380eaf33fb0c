"""Every operating page, with markup wherever a user, a model or a tool can put it."""

import asyncio

import pytest
from playwright.async_api import expect

from tests.console.browsing import HOSTILE, go, in_browser, open_site, violations
from tests.console.traffic import fill, write_busy_project

pytestmark = in_browser

WITHOUT_USERS_TEXT = {"overview", "playground", "evals", "suggestions", "export"}


@pytest.mark.timeout(300)
async def test_markup_stays_text_and_axe_finds_nothing_serious(console, chromium, tmp_path, monkeypatch):
    monkeypatch.setenv("PILOTHOUSE_SUGGESTIONS_EMBEDDER", "none")
    async with open_site(console, chromium, "memory:", tmp_path / "project", write=write_busy_project) as site:
        views = list((await fill(site.shop, HOSTILE)).items())

        async def look_at(some, **looks):
            page = await site.open("admin", "/nowhere", **looks)
            for name, path in some:
                await go(page, path)
                if name not in WITHOUT_USERS_TEXT:
                    await expect(page.locator("main")).to_contain_text("<img src=")
                if name == "graph":
                    await expect(page.locator(".diagram .node.done", has_text="<img src=hit>")).to_be_visible()
                assert await page.locator("main :is(img, script)").count() == 0, name
                assert await page.locator("main .state[role=alert]").count() == 0, name
                assert await page.evaluate("window.hit") is None, name
                assert await violations(page) == [], name

        await asyncio.gather(look_at(views[::2]), look_at(views[1::2], language="zh-CN", theme="dark"))
