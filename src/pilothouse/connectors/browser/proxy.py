"""A SOCKS5 proxy on loopback, through which Chromium makes every connection.

Chromium hands over the host's name, so the lookup, the check and the connection all happen here. That covers what
intercepting requests would miss: redirects, WebSockets, workers, and a name that resolves differently twice.
"""

import asyncio
from contextlib import closing, suppress
from ipaddress import ip_address

from pilothouse.web.addresses import AddressRule, FetchError

CONNECT_TIMEOUT = 10
REMEMBERED = 10

# From inside a window, Chromium asks Google about each form, and about its network after a certificate error.
_CHROMIUMS_OWN = ("content-autofill.googleapis.com", "connectivitycheck.gstatic.com")

_NO_LOGIN = b"\x05\x00"
_CONNECTED, _REFUSED = (bytes([5, status, 0, 1, 0, 0, 0, 0, 0, 0]) for status in (0, 2))
_NAME, _ADDRESS_SIZES = 3, {1: 4, 4: 16}

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Proxy:
    def __init__(self, rule: AddressRule) -> None:
        self._rule = rule
        self._failures: dict[str, None] = {}
        self._tunnels: set[asyncio.Task[None]] = set()

    async def start(self) -> str:
        """Returns its address."""
        self._server = await asyncio.start_server(self._accept, "127.0.0.1", 0)
        return f"socks5://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def close(self) -> None:
        self._server.close()
        for tunnel in self._tunnels:
            tunnel.cancel()

    def take_failures(self) -> list[str]:
        """Why connections were not made, since this was last asked."""
        failures, self._failures = list(self._failures), {}
        return failures

    def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        tunnel = asyncio.create_task(self._serve(reader, writer))
        self._tunnels.add(tunnel)
        tunnel.add_done_callback(self._tunnels.discard)

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(OSError, EOFError, ValueError):
            async with asyncio.timeout(CONNECT_TIMEOUT):
                host, port = await _destination(reader, writer)
            if host in _CHROMIUMS_OWN:
                return
            try:
                far_reader, far_writer = await self._connect(host, port)
            except FetchError as error:
                if len(self._failures) < REMEMBERED:
                    self._failures[str(error)] = None
                writer.write(_REFUSED)
                return
            with closing(far_writer):
                writer.write(_CONNECTED)
                await asyncio.gather(_copy(reader, far_writer), _copy(far_reader, writer))

    async def _connect(self, host: str, port: int) -> Streams:
        for address in await self._rule.addresses(host, port):
            with suppress(OSError):
                async with asyncio.timeout(CONNECT_TIMEOUT):
                    return await asyncio.open_connection(address, port)
        raise FetchError(f"{host}:{port} does not accept connections.")


async def _destination(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> tuple[str, int]:
    version, methods = await reader.readexactly(2)
    if version != 5:
        raise ValueError("not SOCKS5")
    await reader.readexactly(methods)
    writer.write(_NO_LOGIN)
    _, command, _, kind = await reader.readexactly(4)
    if command != 1 or kind not in (_NAME, *_ADDRESS_SIZES):
        raise ValueError("not a request to connect")
    named = await reader.readexactly(_ADDRESS_SIZES.get(kind) or (await reader.readexactly(1))[0])
    return named.decode("ascii") if kind == _NAME else str(ip_address(named)), int.from_bytes(
        await reader.readexactly(2)
    )


async def _copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with closing(writer), suppress(OSError):
        while chunk := await reader.read(65536):
            writer.write(chunk)
            await writer.drain()
