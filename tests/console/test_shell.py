from playwright.async_api import expect

from tests.console.browsing import in_browser, violations

pytestmark = in_browser


async def test_an_unknown_page_says_what_to_do(site):
    page = await site.open("admin", "/nowhere", language="zh-CN")
    await expect(page.get_by_role("alert").filter(has_text="请从菜单中选择")).to_be_visible()
    await page.screenshot(path="/tmp/s.png")
    assert await violations(page) == []
