"""What members tell one another through LISTEN/NOTIFY. A notice only hurries things: the tables are the truth.

Notices are sent outside the writer's transactions, because PostgreSQL commits those that notify one at a time.
They are encrypted, because any role that can connect to a database may listen.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress

import msgspec
import psycopg
from msgspec import Struct

from pilothouse.errors import StorageError
from pilothouse.storage.database import ACTS_CHANNEL
from pilothouse.storage.store import Store
from pilothouse.storage.vault import Vault

GATHER_SECONDS = 0.01
_LONGEST_PAYLOAD = 7900
_MORE = "~"  # ends each part of a batch but the last
_NOTIFY = "SELECT pg_notify(%s, part) FROM unnest(%s::text[]) AS part"

Connection = psycopg.AsyncConnection[tuple[object, ...]]


class Notice(Struct, tag=True, array_like=True):
    """One member's notices reach each of the others in order."""


class Watched(Notice):
    """Someone streams these runs. It is repeated for as long as that holds."""

    runs: list[int]


class Moved(Notice):
    """A run's events are committed as far as `seq`."""

    run: int
    seq: int
    released: bool


class Said(Notice):
    """Live text, which belongs after the event `seq`."""

    run: int
    seq: int
    worker: str
    kind: str
    text: str
    path: str


class Changed(Notice):
    """Something outside any run has changed, such as the configuration or a key."""


class Missed(Notice):
    """This member has stopped listening, or listens again."""


_read = msgspec.json.Decoder(list[Watched | Moved | Said]).decode


class Notices:
    """`send` and `listen` each hold a connection, and raise when it is lost."""

    def __init__(self, store: Store, channel: str, hear: Callable[[Notice], None]) -> None:
        self._database = store.database
        self._vault = Vault(store)
        self._channel = channel
        self._hear = hear
        self._outbox: list[Notice] = []
        self._posted = asyncio.Event()
        self._sent = asyncio.Event()
        self.listening = asyncio.Event()

    def post(self, notice: Notice) -> None:
        self._outbox.append(notice)
        self._posted.set()

    async def flush(self, longest: float = 0.5) -> None:
        """Wait, but not for long, until what has been posted is sent."""
        with suppress(TimeoutError):
            async with asyncio.timeout(longest):
                for _ in range(2):  # the batch that is on its way may not have it all
                    if self._outbox:
                        self._sent.clear()
                        await self._sent.wait()

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator[Connection]:
        engine = self._database.engine
        _, settings = engine.dialect.create_connect_args(engine.url)
        settings = {name: value for name, value in settings.items() if name != "context"}
        try:
            async with await psycopg.AsyncConnection.connect(**settings, autocommit=True) as connection:
                yield connection
        except psycopg.Error as error:
            raise self._database.failure("reach", error) from None

    async def send(self) -> None:
        self._outbox = [notice for notice in self._outbox if not isinstance(notice, Watched)]
        async with self._connected() as connection:
            await connection.execute("SET synchronous_commit = off")
            while True:
                if batch := self._outbox[:]:
                    await connection.execute(_NOTIFY, [self._channel, self._parts(batch)])
                    del self._outbox[: len(batch)]
                    self._sent.set()
                    await asyncio.sleep(GATHER_SECONDS)
                else:
                    self._posted.clear()
                    await self._posted.wait()

    def _parts(self, batch: list[Notice]) -> list[str]:
        """They are sent in one transaction, so they arrive together."""
        sealed = self._vault.seal(msgspec.json.encode(batch).decode())
        *first, last = (sealed[at : at + _LONGEST_PAYLOAD] for at in range(0, len(sealed), _LONGEST_PAYLOAD))
        return [*(part + _MORE for part in first), last]

    async def listen(self) -> None:
        async with self._connected() as connection:
            await connection.execute(f"LISTEN {ACTS_CHANNEL}; LISTEN {self._channel}".encode())
            self.listening.set()
            self._hear(Missed())
            try:
                await self._receive(connection)
            except psycopg.Error:
                self._hear(Missed())
                raise

    async def _receive(self, connection: Connection) -> None:
        parts: list[str] = []
        async for heard in connection.notifies():
            if heard.channel == ACTS_CHANNEL:
                self._hear(Changed())
                continue
            parts.append(heard.payload.removesuffix(_MORE))
            if not heard.payload.endswith(_MORE):
                self._deliver("".join(parts))
                parts = []

    def _deliver(self, sealed: str) -> None:
        try:
            batch = _read(self._vault.open(sealed))
        except (StorageError, msgspec.DecodeError):  # not from a member, or from one of a later release
            return
        for notice in batch:
            self._hear(notice)
