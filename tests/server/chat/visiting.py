"""The chat page in real Chromium: by itself, and in an invented business site on another loopback origin."""

import json
from contextlib import AsyncExitStack, asynccontextmanager
from io import BytesIO
from wave import open as open_wave

from aiohttp import web

from tests.console.browsing import HOSTILE
from tests.models.server import Answer, events
from tests.models.wires import answer, chat_chunk
from tests.server.shop import SITE, mock_model, open_shop, write_project

STORY = "## Your orders\n\n| Item | Price |\n| --- | --: |\n| **Tea** | 4 |\n\nAsk `get_order_detail` for more."
FEATURES = """    title: Shop help
    suggestions: [Tell me a story]
    thinking: true
    video: true
    deep_search: true
    researcher: clerk
    upload: true
"""
SITE_PAGE = """<!doctype html><html lang="%s"><title>An invented shop</title>
<meta name="viewport" content="width=device-width, initial-scale=1"><main><h1>An invented shop</h1></main>
<script>window.shopToken = () => fetch("/token").then((reply) => reply.text())</script>
<script src="%s/chat/widget.js" data-assistant="help" %s></script>"""


def silence(seconds):
    with open_wave(sound := BytesIO(), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(int(16_000 * seconds)))
    return sound.getvalue()


def piece(text, finish=None):
    return chat_chunk(finish, content=text)


def model(received):
    """The shop's, which also tells a story: at once, slowly, or without end."""
    if received.path.endswith("/speech"):
        return Answer([silence(0.3)], content_type="audio/wav")
    last = None if received.path.endswith("/transcriptions") else received.json["messages"][-1]["content"]
    if last == "Tell me a story":
        return answer("openai", received.json.get("stream", False), STORY)
    if last == "slowly":
        return events(piece("It **began**"), 1.5, piece(" and ended."), piece("", "stop"), "[DONE]")
    if last == "endlessly":
        return events(piece("One.\n\nTwo.\n\n"), 0.15, piece(STORY), 0.15, piece(" Then came"), then="stall")
    if last == HOSTILE:
        return answer("openai", received.json.get("stream", False), HOSTILE, thinking=HOSTILE)
    if isinstance(last, str) and "Parcels can" in last:
        return answer("openai", received.json.get("stream", False), "You have 30 days [1]. Not `[1]`, nor [7].")
    return mock_model(received)


class Visits:
    """`problems` has each script error, breach of the page's policy, and request that should not have been made."""

    def __init__(self, chromium, closers):
        self._chromium, self._closers = chromium, closers
        self.problems, self.addresses, self.tokens = [], [], []
        self.shop, self.site, self.stranger = None, "", ""

    async def browser(self, user=None, **settings):
        """Signed in with a cookie, if there is a `user`."""
        context = await self._chromium.new_context(**{"locale": "en-US", **settings})
        self._closers.push_async_callback(context.close)
        context.set_default_timeout(20_000)
        context.on("request", lambda request: self.addresses.append(request.url))
        if user:
            session = await self.shop.platform.people.credentials.add_session(user)
            await context.add_cookies([{"name": "pilothouse_session", "value": session, "url": self.shop.url}])
        page = await context.new_page()
        page.on("pageerror", lambda error: self.problems.append(error.stack or str(error)))
        page.on("console", lambda it: "Content Security Policy" in it.text and self.problems.append(it.text))
        return page

    async def open(self, user="user", path="help", **settings):
        page = await self.browser(user, **settings)
        await page.goto(f"{self.shop.url}/chat/{path}")
        return page

    async def embedded(self, user=None, query="", **settings):
        """The site's page, and the widget's frame in it, opened."""
        page = await self.browser(user, **settings)
        await page.goto(f"{self.site}/?{query}")
        await page.get_by_role("button").click()
        return page, page.frame_locator("iframe")

    async def latest(self, user="user"):
        """The turns of a user's latest conversation, as staff see them."""
        conversation = (await self.shop.admin.get("/v1/conversations", user=user))["items"][0]
        return (await self.shop.admin.get(f"/v1/conversations/{conversation['id']}/messages"))["items"]

    async def serve_site(self, host):
        """It hands out `tokens` in order, and then Ann's."""

        async def handle(request):
            token = self.tokens.pop(0) if self.tokens and request.path == "/token" else self.shop.token("ann")
            given = f'data-token="{token}"' if "fixed" in request.query else 'data-token-from="shopToken"'
            page = SITE_PAGE % (request.query.get("lang", "en"), self.shop.url, given)
            return web.Response(text=token if request.path == "/token" else page, content_type="text/html")

        runner = web.ServerRunner(web.Server(handle), shutdown_timeout=0.1)
        await runner.setup()
        self._closers.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return f"http://{host}:{runner.addresses[0][1]}"

    def write(self, folder, model_url):
        file = write_project(folder, model_url) / "pilothouse.yaml"
        text = file.read_text().replace(SITE, self.site).replace("    upload: true\n", FEATURES)
        named = json.dumps(HOSTILE)
        file.write_text(f"{text}  odd: {{scene: shop, title: {named}, greeting: {named}, suggestions: [{named}]}}\n")


@asynccontextmanager
async def open_visits(chromium, folder, host="localhost"):
    """With the `host` 127.0.0.1 the site differs from the server only by its port, so a browser would send cookies."""
    async with AsyncExitStack() as closers:
        visits = Visits(chromium, closers)
        visits.site, visits.stranger = await visits.serve_site(host), await visits.serve_site(host)
        visits.shop = await closers.enter_async_context(open_shop("memory:", folder, model=model, write=visits.write))
        yield visits
    ours = (visits.shop.url, visits.site, visits.stranger, "blob:", "data:")
    assert [it for it in visits.addresses if not it.startswith(ours) or it.endswith("/hit") or "eyJ" in it] == []
    assert not visits.problems, visits.problems


async def say(page, text):
    """Once the last answer has ended."""
    await page.get_by_role("textbox", name="Message").fill(text)
    await page.get_by_role("button", name="Send", exact=True).click()


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)
