from playwright.async_api import expect

from tests.console.browsing import in_browser, open_site
from tests.console.traffic import write_busy_project
from tests.server.shop import ledger

pytestmark = in_browser


async def decide(page, button, verb=None, **fields):
    await page.get_by_role("button", name=button, exact=True).click()
    dialog = page.get_by_role("dialog")
    for label, value in fields.items():
        await dialog.get_by_label(label).fill(value)
    await dialog.get_by_role("button", name=verb or button).click()
    await expect(dialog).to_have_count(0)


async def test_a_refund_is_edited_and_approved_in_another_browser_and_its_answer_appears(site):
    approver, customer = await site.open("approver", "/inbox"), await site.open("user", "/playground")
    chat = customer.frame_locator("iframe")
    await chat.get_by_role("textbox", name="Message").fill('refund {"amount": 500}')
    await customer.keyboard.press("Enter")

    await expect(approver.locator(".code.whole")).to_contain_text("500")
    await decide(approver, "Edit and approve", "Approve", amount="50")
    await expect(chat.get_by_text("refunded 50").first).to_be_visible()
    await expect(approver.get_by_text("Nothing waits here")).to_be_visible()
    assert ledger(site.shop.folder) == ["refund user 50"]


async def test_a_rejection_reaches_the_run_and_a_hand_off_is_answered_and_handed_back(site):
    shop, page = site.shop, await site.open("approver", "/inbox")
    turn = await shop.ann.say('refund {"amount": 5}')
    await decide(page, "Reject", Reason="Too late")
    assert "Too late" in (await shop.ann.get(f"/v1/runs/{turn['id']}", wait=True))["output"]
    assert ledger(shop.folder) == []

    chat = (await shop.bob.say('hand_off_to_staff {"reason": "He is upset"}'))["conversation"]
    await page.get_by_role("link", name="Hand-offs 1").click()
    await page.get_by_role("row").filter(has_text="He is upset").get_by_role("link").click()
    await page.get_by_label("Your reply").fill("I am here.")
    await page.get_by_role("button", name="Send").click()
    await shop.bob.say("At last", conversation=chat)
    await expect(page.locator(".said", has_text="At last")).to_be_visible()
    await page.get_by_role("button", name="Hand back").click()
    await expect(page.get_by_text("The assistant has this conversation")).to_be_visible()
    assert "I am here." in [it["message"] for it in (await shop.bob.get(f"/v1/conversations/{chat}/messages"))["items"]]


async def test_a_write_in_doubt_is_resolved_with_its_result(console, chromium, tmp_path):
    async with open_site(console, chromium, "memory:", tmp_path / "project", write=write_busy_project) as site:
        turn = await site.shop.ann.say('order {"item": "tea", "seconds": 100}')
        page = await site.open("approver", "/inbox?tab=in_doubt")
        await decide(page, "It took effect", result="Order 7")
        assert "Order 7" in (await site.shop.ann.get(f"/v1/runs/{turn['id']}", wait=True))["output"]
        assert ledger(site.shop.folder) == ["order ann tea"]
