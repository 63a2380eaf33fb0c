from playwright.async_api import expect

from tests.console.browsing import in_browser, violations
from tests.server.chat.visiting import button, open_visits, say

pytestmark = in_browser
STORED = """() => {
  try {
    return [{ ...localStorage }, { ...sessionStorage }, document.cookie];
  } catch (denied) {
    return denied.name;
  }
}"""


async def test_a_site_talks_as_its_own_user_whose_token_is_renewed_and_never_stored(visits):
    visits.tokens = [visits.shop.token("ann", exp=1)]
    page, chat = await visits.embedded()
    await expect(chat.get_by_role("textbox")).to_be_focused()
    await say(chat, "account {}")
    await expect(chat.locator(".answer")).to_contain_text('"user":"ann"')
    assert "eyJ" not in str([await frame.evaluate(STORED) for frame in page.frames])
    assert await violations(page) == []
    await page.reload()
    await expect(chat.locator(".answer")).to_contain_text('"user":"ann"')
    await button(chat, "Speak").click()
    await expect(button(chat, "Speak")).to_have_attribute("aria-pressed", "true")

    visits.tokens = [visits.shop.token("bob")] * 2  # who has signed in to the site by the time Ann's is refused
    await page.route("**/v1/conversations?*", lambda route: route.fulfill(status=401), times=1)
    await button(chat, "History").click()
    await expect(chat.get_by_role("heading", name="Hello")).to_be_visible()
    await chat.get_by_role("textbox").press("Escape")
    await expect(page.locator("iframe")).to_be_hidden()
    await expect(button(page, "Chat with us")).to_be_focused()

    visits.tokens = [""]  # nobody is signed in to it
    await page.evaluate("PilothouseChat.reset(), PilothouseChat.open()")
    await expect(chat.get_by_role("alert")).to_contain_text("Sign in to this site")


async def test_a_token_can_be_an_attribute_and_only_a_listed_site_can_frame_the_page(chromium_with_devices, tmp_path):
    async with open_visits(chromium_with_devices, tmp_path / "project", "127.0.0.1") as visits:
        page, chat = await visits.embedded("admin", query="fixed&lang=zh-CN")
        await expect(button(chat, "发送")).to_be_visible()
        visits.tokens = [""]
        await page.goto(visits.site)
        await expect(chat.get_by_role("alert")).to_contain_text("Sign in to this site")  # the cookie does not count
        await page.goto(visits.stranger)
        async with page.expect_console_message(lambda it: "frame-ancestors" in it.text):
            await button(page, "Chat with us").click()
        await expect(chat.get_by_role("textbox")).to_have_count(0)
        visits.problems.clear()


async def test_a_token_that_was_on_its_way_at_a_reset_is_dropped(visits):
    page, chat = await visits.embedded()
    await expect(chat.get_by_role("textbox")).to_be_visible()
    await page.evaluate("() => { window.asked = []; shopToken = () => new Promise((give) => asked.push(give)) }")
    for count in (1, 2):
        await page.evaluate("PilothouseChat.reset()")
        await page.wait_for_function(f"() => asked.length === {count}")
    await page.evaluate(
        "(tokens) => asked.forEach((give, n) => give(tokens[n]))", [*map(visits.shop.token, ("ann", "bob"))]
    )
    await say(chat, "account {}")
    await expect(chat.locator(".answer")).to_contain_text('"user":"bob"')
