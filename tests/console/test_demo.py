"""`pilothouse demo` as a newcomer meets it: a process of its own, and the two links that it prints."""

import re
import signal

from playwright.async_api import expect

from tests.cli.command import Shell, read_until
from tests.console.browsing import in_browser

pytestmark = in_browser


async def test_one_browser_is_both_the_customer_and_the_approver(chromium, tmp_path):
    shell = Shell(tmp_path, ())
    demo = await shell.start("demo", "--port", 0, "--model", "local:/no/such/model.gguf")
    try:
        links = re.findall(r"http://\S+", await read_until(demo.stdout, "Ctrl-C"))
        async with await chromium.new_context() as browser:
            customer, approver = await browser.new_page(), await browser.new_page()
            await customer.goto(links[0])
            await approver.goto(links[1])
            chat = customer.frame_locator("iframe")
            await chat.get_by_role("button", name="Please refund order 1002").click()
            await expect(customer.get_by_role("option", name="Approval submit_refund")).to_contain_text("Waiting")

            await approver.get_by_role("button", name="Approve", exact=True).click()
            await approver.get_by_role("dialog").get_by_role("button", name="Approve").click()
            await expect(chat.get_by_text("Order 1002 is refunded").first).to_be_visible()
            await expect(customer.locator(".badge", has_text="Done")).to_be_visible()
    finally:
        demo.send_signal(signal.SIGINT)
        _, errors = await demo.communicate()
    assert (demo.returncode, errors, shell.ledger()) == (0, b"", [("ada", 1002, 8990)])
