"""The browser's six tools, each with its own switch."""

from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from typing import Annotated, Any, Unpack

from pydantic import Field

from pilothouse.connectors.browser.chromium import Chromium, Setup
from pilothouse.connectors.browser.links import named_by_knowledge
from pilothouse.connectors.browser.window import Target, Window
from pilothouse.connectors.settings import WebAddress, approval_of_addresses, require_positive, switched
from pilothouse.errors import ToolError, UsageError
from pilothouse.kernel.scope import Scope
from pilothouse.kernel.steps import Context
from pilothouse.loops import PerLoop
from pilothouse.models.messages import Attachment
from pilothouse.tools import ToolResult, Toolset, tool
from pilothouse.tools.names import listed
from pilothouse.tools.toolset import ToolsetOptions
from pilothouse.web.addresses import AddressRefused, AddressRule, web_url

PageAddress = Annotated[str, "The address of the page in front, as you last read it."]
Role = Annotated[str, Field(pattern="^[a-z]+$"), "The element's role in the page's outline, such as button or text."]
Name = Annotated[str, "The element's exact name or text."]
Nth = Annotated[int | None, Field(ge=1), "Which one, from 1, if several are alike."]


class Browser(Toolset):
    """Chromium, with its own tabs and cookies for each conversation and user.

    `open_tab` opens only `pages`, by name, and the addresses that a knowledge search gave. `go_to_url` lets
    the model type any address. `sites` and `allow` are as in `fetch_tool`, and hold for every request of a page.
    A window is closed after `idle` seconds, or to make room when there are `windows` of them.
    """

    def __init__(
        self,
        name: str = "browser",
        *,
        pages: Mapping[str, str] | None = None,
        sites: Sequence[str] | None = None,
        allow: Sequence[str] = (),
        open_tab: bool = True,
        read: bool = True,
        go_to_url: bool = False,
        click: bool = False,
        type: bool = False,
        screenshot: bool = False,
        executable: str | None = None,
        sandbox: bool = True,
        timeout: float = 20,
        idle: float = 900,
        windows: int = 8,
        **options: Unpack[ToolsetOptions],
    ) -> None:
        require_positive("Browser", timeout=timeout, idle=idle, windows=windows)
        try:
            self._pages = {str(title): web_url(url) for title, url in (pages or {}).items()}
        except AddressRefused as error:
            raise UsageError(f"Browser: pages maps names to addresses. {error}") from None
        homes = [str(url.origin()) for url in self._pages.values()]
        rule = AddressRule(allow, None if sites is None else [*listed(sites), *homes])
        setup = Setup(rule, executable, sandbox, timeout, idle, windows)
        self._chromium = PerLoop(lambda: Chromium(setup), Chromium.close)
        names = f", or one of these names: {', '.join(self._pages)}" if self._pages else ""
        self._how_to_open = f"Give the exact url of a source that a knowledge search found{names}."
        self._patience = 2 * timeout + 30  # to start Chromium, load a page and read it
        opening = f"Open a page in a browser tab, and read it. {self._how_to_open}"
        # Pinned, because a request is about what a page says, so a search among many tools would not find these.
        opens = partial(tool, effect="read", untrusted=True, pinned=True)
        looks = partial(opens, timeout=self._patience)
        acts = partial(looks, effect="write", approval=True, repeatable=True)
        tools = [
            opens(self._open_tab, name="open_tab", description=opening),
            looks(self._go_to_url, name="go_to_url", approval=approval_of_addresses(rule, None)),
            looks(self._read_page, name="read_page"),
            looks(self._screenshot, name="screenshot"),
            acts(self._click, name="click"),
            acts(self._type_text, name="type_text"),
        ]
        switches = {"go_to_url": go_to_url, "read_page": read, "click": click, "type_text": type}
        super().__init__(name, tools, **switched(options, open_tab=open_tab, screenshot=screenshot, **switches))

    async def close(self) -> None:
        await (await self._chromium.get()).close()

    @asynccontextmanager
    async def _window(self, ctx: Context, *, create: bool = False) -> AsyncIterator[Window]:
        owner = (ctx.user, ctx.conversation, ctx.run_id if ctx.conversation is None else None)
        async with (await self._chromium.get()).window(owner, create=create) as window:
            yield window

    async def _open_tab(self, scope: Scope, page: str) -> dict[str, Any]:
        if page not in self._pages and not await named_by_knowledge(scope, page):
            raise ToolError(f'"{page:.200}" is not a page that you may open.', hint=self._how_to_open)
        url = str(self._pages.get(page, page))
        return await scope.step(self._load_tab, url, name="load", effect="read", timeout=self._patience)

    async def _load_tab(self, ctx: Context, typed: str) -> dict[str, Any]:
        try:
            url = web_url(typed)
        except AddressRefused as error:
            raise ToolError(str(error)) from None
        async with self._window(ctx, create=True) as window:
            return await window.open_tab(str(url))

    async def _go_to_url(self, ctx: Context, url: WebAddress) -> dict[str, Any]:
        """Go to a web address in the browser's front tab, and read the page."""
        async with self._window(ctx, create=True) as window:
            return await window.go_to(url)

    async def _read_page(
        self, ctx: Context, tab: Annotated[str, "Another tab's address, to bring it to the front."] = ""
    ) -> dict[str, Any]:
        """Read the page in the browser's front tab, as an outline of its text, links, buttons and fields."""
        async with self._window(ctx) as window:
            if tab:
                window.bring_forward(tab)
            return await window.read()

    async def _screenshot(self, ctx: Context) -> ToolResult:
        """Take a picture of the browser's front tab."""
        async with self._window(ctx) as window:
            picture = Attachment("image/jpeg", await window.screenshot(), name="screenshot.jpg")
        return ToolResult(data="The screenshot is attached.", attachments=(picture,))

    async def _click(
        self,
        ctx: Context,
        url: PageAddress,
        role: Role,
        name: Name,
        nth: Nth = None,
        confirm: Annotated[bool, "Answer OK if the page then asks for confirmation."] = False,
    ) -> dict[str, Any]:
        """Click a link, a button or other element of the page in the browser, and read the page again."""
        async with self._window(ctx) as window:
            return await window.click(Target(url, role, name, nth), confirm=confirm)

    async def _type_text(
        self,
        ctx: Context,
        url: PageAddress,
        role: Role,
        name: Name,
        text: str,
        nth: Nth = None,
        submit: Annotated[bool, "Press Enter afterwards."] = False,
    ) -> dict[str, Any]:
        """Replace the text of a field of the page in the browser, or choose an option from a list by its label."""
        async with self._window(ctx) as window:
            return await window.type(Target(url, role, name, nth), text, submit=submit)
