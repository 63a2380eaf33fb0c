import json

from playwright.async_api import expect

from tests.console.browsing import go, in_browser, open_site, violations
from tests.console.traffic import ask_often
from tests.server.shop import ROOT

pytestmark = in_browser


async def test_the_queue_is_worked_by_keyboard_and_its_ratings_are_exported(site):
    shop = site.shop
    older, newer = await shop.ann.say("First question"), await shop.bob.say("Second question")
    await shop.ann.post(f"/v1/runs/{older['id']}/feedback", {"correction": "A better answer"})
    page = await site.open("builder", "/review?tab=unreviewed")
    await expect(page.locator(".said")).to_have_text("Second question")
    await page.keyboard.press("g")
    await expect(page.locator(".said")).to_have_text("First question")
    await page.keyboard.press("a")
    await expect(page.get_by_text("Accepted")).to_be_visible()
    await page.keyboard.press("c")
    await page.get_by_label("Comment").fill("Too curt")
    await page.wait_for_function("!document.getAnimations().length")
    assert await violations(page) == []
    await page.get_by_role("dialog").get_by_role("button", name="Save").click()
    await expect(page.locator(".remark", has_text="Too curt")).to_be_visible()
    assert (await shop.admin.get(f"/v1/runs/{newer['id']}/feedback"))["score"] == 1

    await go(page, "/export")
    async with page.expect_download() as download:
        await page.get_by_role("button", name="Download", exact=True).click()
    lines = (await (await download.value).path()).read_text().splitlines()
    answers = {json.loads(line)["messages"][-1]["content"] for line in lines}
    assert answers == {"A better answer", "You said: Second question"}

    log = {"messages": [{"role": "user", "content": "From a log"}, {"role": "assistant", "content": "Yes"}]}
    file = {"name": "<img src=hit>.jsonl", "mimeType": "text/plain", "buffer": json.dumps(log).encode()}
    async with page.expect_file_chooser() as chooser:
        await page.get_by_role("button", name="Choose a file").click()
    await (await chooser.value).set_files(file)
    await expect(page.get_by_role("heading", name=file["name"])).to_be_visible()
    assert [it["message"] for it in (await shop.admin.get("/v1/runs", agent="imported"))["items"]] == ["From a log"]


async def test_a_run_becomes_a_case_on_which_two_versions_are_compared(site):
    run = await site.shop.ann.say("account {}")
    intents = [{"name": "no", "keywords": ["account"], "reply": "No."}]
    curt = {"kind": "intents", "intents": intents, "fallback": "clerk", "embedder": "none"}
    await site.platform.config.put(ROOT, "agents", "curt", curt, base=1)
    await site.platform.config.put(ROOT, "scenes", "shop", {"agent": "curt"}, base=2)
    page = await site.open("builder", f"/runs/{run['id']}")
    await page.get_by_role("button", name="Save as an eval case").click()
    await page.get_by_role("dialog").get_by_role("button", name="Save").click()
    await expect(page.get_by_text("Saved in the suite regressions.")).to_be_visible()

    await go(page, "/evals")
    await page.get_by_role("button", name="Run the suite").click()
    await page.get_by_role("combobox", name="Side by side with").click()
    await page.get_by_role("option", name="v1").click()
    await page.get_by_role("button", name="Start").click()
    await expect(page.get_by_text("Worse")).to_be_visible()
    await expect(page.locator(".figure strong")).to_have_text(["100%", "0%"])


async def test_a_suggestion_is_edited_and_accepted(console, chromium, tmp_path, monkeypatch):
    monkeypatch.setenv("PILOTHOUSE_SUGGESTIONS_EMBEDDER", "none")
    async with open_site(console, chromium, "memory:", tmp_path / "project") as site:
        await ask_often(site.shop)
        page = await site.open("approver", "/suggestions")
        await page.get_by_role("button", name="Search for suggestions").click()
        await page.get_by_role("button", name="Review and accept").click()
        await page.get_by_label("Its answer").fill("At nine.")
        await page.get_by_role("dialog").get_by_role("button", name="Accept").click()
        await expect(page.get_by_text("No suggestions here")).to_be_visible()
        assert (await site.shop.ann.say("When do you open?"))["output"] == "At nine."
        await page.get_by_role("link", name="Accepted").click()
        await expect(page.get_by_text("1 model calls saved")).to_be_visible()
