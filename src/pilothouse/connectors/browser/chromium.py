"""One Chromium process, which runs for as long as any conversation has a window in it."""

import asyncio
import os
import shutil
import time
from collections.abc import AsyncIterator, Hashable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.async_api import Browser, Error, async_playwright

from pilothouse.connectors.browser.proxy import Proxy
from pilothouse.connectors.browser.window import Window
from pilothouse.errors import ToolError
from pilothouse.web.addresses import AddressRule

_PROGRAMS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_ENVIRONMENT = ("HOME", "TMPDIR", "LANG", "TZ")
_FLAGS = (
    # Nothing but a window's proxy leads out: no lookups of Chromium's own, and no UDP.
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
)
_NO_BYPASS = "<-loopback>"  # or else loopback and link-local addresses would go around the proxy


@dataclass(frozen=True)
class Setup:
    rule: AddressRule
    executable: str | None
    sandbox: bool
    timeout: float
    idle: float
    most: int


class Chromium:
    def __init__(self, setup: Setup) -> None:
        self._setup = setup
        self._windows: dict[Hashable, Window] = {}
        self._browser: Browser | None = None
        self._running = AsyncExitStack()
        self._lock = asyncio.Lock()
        self._sweeper: asyncio.Task[None] | None = None

    @asynccontextmanager
    async def window(self, owner: Hashable, *, create: bool = False) -> AsyncIterator[Window]:
        """The owner's window, for one action at a time."""
        async with self._lock:
            if self._browser and not await _responds(self._browser):
                await self._stop()
            if owner not in self._windows:
                if not create:
                    raise Window.gone()
                self._windows[owner] = await self._open()
            window = self._windows[owner]
            window.users += 1
        try:
            async with window.lock:
                yield window
        finally:
            window.users -= 1
            window.used = time.monotonic()

    async def close(self) -> None:
        async with self._lock:
            await self._stop()

    async def _open(self) -> Window:
        self._sweeper = self._sweeper or asyncio.create_task(self._sweep())
        browser = self._browser = self._browser or await self._launch()
        if len(self._windows) >= self._setup.most:
            if not (resting := self._resting()):
                raise ToolError(f"All {self._setup.most} browser windows are busy.", hint="Try again shortly.")
            await self._windows.pop(resting[0]).close()
        proxy = Proxy(self._setup.rule)
        try:
            context = await browser.new_context(
                proxy={"server": await proxy.start(), "bypass": _NO_BYPASS},
                accept_downloads=False,
                service_workers="block",
            )
        except BaseException:
            proxy.close()
            raise
        return Window(context, proxy, self._setup.timeout)

    async def _launch(self) -> Browser:
        path = _find(self._setup.executable)
        async with AsyncExitStack() as running:
            nowhere = Proxy(AddressRule(sites=()))  # for whatever Chromium asks for outside a window
            server = await nowhere.start()
            running.callback(nowhere.close)
            openers = Path(running.enter_context(TemporaryDirectory()))
            playwright = await running.enter_async_context(async_playwright())
            try:
                browser = await playwright.chromium.launch(
                    executable_path=path,
                    args=_FLAGS,
                    env={**_environment(openers)},
                    proxy={"server": server, "bypass": _NO_BYPASS},
                    chromium_sandbox=self._setup.sandbox,
                )
            except Error as error:
                raise ToolError(f"{path} did not start. {_why(error)}") from None
            self._running = running.pop_all()
        return browser

    def _resting(self) -> list[Hashable]:
        """Those with no action under way, the longest unused first."""
        owners = (owner for owner, window in self._windows.items() if not window.users)
        return sorted(owners, key=lambda owner: self._windows[owner].used)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(self._setup.idle / 4)
            async with self._lock:
                for owner in self._resting():
                    if time.monotonic() - self._windows[owner].used > self._setup.idle:
                        await self._windows.pop(owner).close()
                if not self._windows:
                    self._sweeper = None
                    return await self._stop()

    async def _stop(self) -> None:
        if self._sweeper:
            self._sweeper.cancel()
        for window in self._windows.values():
            window.proxy.close()
        self._windows, self._browser, self._sweeper = {}, None, None
        with suppress(Error):
            await self._running.aclose()  # Playwright closes Chromium as it ends


async def _responds(browser: Browser) -> bool:
    """`is_connected` stays true when Playwright's own process has died."""
    with suppress(Exception):
        async with asyncio.timeout(10):
            await (await browser.new_browser_cdp_session()).detach()
        return True
    return False


def _find(executable: str | None) -> str:
    for program in (executable,) if executable else _PROGRAMS:
        if path := shutil.which(program):
            return path
    raise ToolError(f"{executable or 'Chromium'} was not found. Install Chromium, or give its path as executable=.")


def _environment(folder: Path) -> dict[str, str]:
    """It holds no keys. Links such as mailto: are handed to programs on PATH, so those are made to do nothing."""
    for opener in ("xdg-email", "xdg-open"):
        (folder / opener).symlink_to(shutil.which("true") or "/bin/true")
    kept = {name: os.environ[name] for name in _ENVIRONMENT if name in os.environ}
    return {**kept, "PATH": os.pathsep.join([str(folder), *os.get_exec_path()])}


def _why(error: Error) -> str:
    if "sandboxing failed" in error.message:
        return "Its sandbox needs user namespaces and a user other than root. Inside a container, set sandbox=False."
    return error.message.partition("\n")[0]
