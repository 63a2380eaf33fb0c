"""One GET, held to the address rule at every hop, and to limits on size and time."""

import asyncio
import socket
from collections.abc import Iterable
from dataclasses import dataclass, field

import aiohttp
from aiohttp.abc import AbstractResolver, ResolveResult
from yarl import URL

from pilothouse.web.addresses import AddressRefused, AddressRule, FetchError, web_url

__all__ = ["AddressRefused", "FetchError", "Fetched", "fetch", "read_body"]

LIMIT = 10_000_000
REDIRECTS = 5


@dataclass(frozen=True)
class Fetched:
    url: str  # after any redirects
    media_type: str
    charset: str | None
    body: bytes = field(repr=False)


async def fetch(
    url: str, *, allow: Iterable[str] | AddressRule = (), limit: int = LIMIT, timeout: float = 30
) -> Fetched:
    """Read a public address, or one that `allow` names. Raises `FetchError`, or its subclass `AddressRefused`.

    `limit` counts bytes after decompression, and `timeout` the seconds of the whole exchange.
    """
    rule = allow if isinstance(allow, AddressRule) else AddressRule(allow)
    target = web_url(url)
    try:
        async with asyncio.timeout(timeout):
            for _ in range(REDIRECTS + 1):
                if isinstance(reached := await _get(target, rule, limit), Fetched):
                    return reached
                target = reached
    except TimeoutError:
        raise FetchError(f"{_shown(target)} was not read within {timeout:g} s.") from None
    except (aiohttp.ClientError, OSError) as error:
        raise FetchError(f"{_shown(target)} could not be read: {str(error) or type(error).__name__}") from None
    raise FetchError(f"{_shown(web_url(url))} redirects more than {REDIRECTS} times.")


async def read_body(response: aiohttp.ClientResponse, limit: int) -> bytes:
    """The decompressed body. Raises `FetchError` as soon as it passes `limit` bytes."""
    body = bytearray()
    async for chunk in response.content.iter_any():
        body += chunk
        if len(body) > limit:
            raise FetchError(f"{_shown(response.url)} is larger than the limit of {limit:,} bytes.")
    return bytes(body)


async def _get(url: URL, rule: AddressRule, limit: int) -> Fetched | URL:
    """The content, or where it has moved to."""
    checked = _Checked(await rule.addresses(url.raw_host or "", url.port or 0))
    connector = aiohttp.TCPConnector(resolver=checked)
    async with (
        aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout()) as session,
        session.get(url, headers={"user-agent": "pilothouse"}, allow_redirects=False) as response,
    ):
        if response.status in (301, 302, 303, 307, 308) and "location" in response.headers:
            return web_url(response.headers["location"], url)
        if response.status >= 300:
            raise FetchError(f"{_shown(url)} answered with status {response.status}.")
        return Fetched(str(url), response.content_type, response.charset, await read_body(response, limit))


class _Checked(AbstractResolver):
    """Answers with the addresses that passed the rule, so that the name is not looked up again."""

    def __init__(self, addresses: list[str]) -> None:
        self._addresses = addresses

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        families = {address: socket.AF_INET6 if ":" in address else socket.AF_INET for address in self._addresses}
        return [
            ResolveResult(hostname=host, host=address, port=port, family=kind, proto=0, flags=socket.AI_NUMERICHOST)
            for address, kind in families.items()
        ]

    async def close(self) -> None:
        pass


def _shown(url: URL) -> str:
    """Without the query, which may hold a key."""
    return f"{url.with_query(None).with_fragment(None)!s:.200}"
