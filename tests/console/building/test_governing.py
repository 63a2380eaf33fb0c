from playwright.async_api import expect

from tests.console.browsing import go, in_browser
from tests.console.building.filling import fill, follow, pick, press, sees, stored
from tests.server.shop import ROOT

pytestmark = in_browser


async def test_a_new_key_is_shown_once_and_a_secret_never(site):
    page = await site.open("admin", "/access")
    await press(page, "New user")
    await fill(page, Name="mei")
    await press(page, "Save")
    await expect(page.get_by_role("cell", name="mei")).to_be_visible()

    await follow(page, "API keys")
    await press(page, "New key")
    await fill(page, Name="kiosk")
    await pick(page, "User", "mei")
    await press(page, "Save")
    key = await page.get_by_text("ph_key_").inner_text()
    await press(page, "Done")
    await expect(page.get_by_text("ph_key_")).to_have_count(0)
    assert (await site.shop.client(key).get("/v1/me"))["user"] == "mei"
    await press(page.get_by_role("row").filter(has_text="kiosk"), "Revoke")
    await press(page.get_by_role("dialog"), "Revoke")
    await sees(page, "Revoked")
    assert await site.shop.client(key).status("GET", "/v1/me") == 401
    assert key not in await page.content()

    await follow(page, "Secrets")
    await press(page, "New secret")
    await fill(page, Name="CRM_TOKEN", Value="hunter2-hunter2")
    await press(page, "Save")
    await sees(page, "${CRM_TOKEN}")
    assert (await site.platform.people.secrets.resolve("CRM_TOKEN")).reveal() == "hunter2-hunter2"
    await go(page, "/audit")
    await press(page, "Verify")
    await sees(page, "All is as it was written")
    await sees(page, "secret_set")
    assert "hunter2" not in await page.content()


async def test_a_fact_is_edited_and_a_user_is_erased_after_a_count(site):
    run = await site.shop.ann.say("account {}")
    await site.shop.ann.post("/v1/facts", {"text": "Likes tea."})
    page = await site.open("admin", "/memory?tab=facts&user=ann")
    await press(page, "Edit")
    await fill(page, Fact="Likes coffee.")
    await press(page, "Save")
    await expect(page.get_by_role("cell", name="Likes coffee.")).to_be_visible()

    await go(page, "/system?tab=retention")
    await fill(page, User="ann")
    await press(page, "Count, then erase")
    await sees(page, "The content of 1 runs will be erased")
    assert not (await site.shop.admin.get(f"/v1/runs/{run['id']}"))["erased"]
    await press(page, "Erase")
    await sees(page, "1 runs were erased")
    assert (await site.shop.admin.get(f"/v1/runs/{run['id']}"))["erased"]


async def test_a_demoted_builders_open_page_changes_nothing(site, monkeypatch):
    monkeypatch.setattr("pilothouse.console.visit.WATCH_SECONDS", 3600)  # or the page would go before the click
    page, before = await site.open("builder", "/tools/set?name=shop"), await stored(site, "toolsets")
    switch = page.get_by_role("switch", name="refund needs approval")
    await expect(switch).to_be_checked()
    await site.platform.people.users.change(ROOT, "builder", roles=["auditor"])
    await switch.click()
    await sees(page, "This needs the role admin or builder.")
    await expect(switch).to_be_checked()
    assert await stored(site, "toolsets") == before

    await go(page, "/agents/edit?name=clerk")
    await sees(page, "only a builder or an admin can save")
    assert (await page.request.get("/console/access")).status == 403
