"""How access data is changed and read: each change is audited, and each answer is remembered for a moment."""

import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from datetime import UTC, datetime
from typing import Any, TypeVar

from sqlalchemy import Connection

from pilothouse.access.caller import Caller
from pilothouse.errors import UsageError
from pilothouse.kernel.runtime import LONGEST_NAME
from pilothouse.kernel.values import encode
from pilothouse.oversight.audit.entries import Act
from pilothouse.storage.seals import add_act
from pilothouse.storage.store import Store, Work

T = TypeVar("T")

STALE_SECONDS = 1.0
"""How long after another process's change, such as a revocation, this one may still not know of it."""
_MOST_REMEMBERED = 20_000


class Ledger:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._known: OrderedDict[Hashable, tuple[float, Any]] = OrderedDict()

    async def change(self, caller: Caller, action: str, what: Any, work: Work[T]) -> T:
        """Do `work` and enter it in the audit trail, in one transaction."""

        def audited(db: Connection) -> T:
            done = work(db)
            add_act(db, action, bytes(encode(Act(caller.user, input=what))).decode())
            return done

        try:
            return await self.store.write(audited)
        finally:
            self.forget()

    def forget(self) -> None:
        self._known = OrderedDict()  # a look-up that is under way fills the old one

    def forget_one(self, key: Hashable) -> None:
        self._known.pop(key, None)

    async def recall(self, key: Hashable, look_up: Callable[[], Awaitable[T]]) -> T:
        known, now = self._known, time.monotonic()
        if (held := known.get(key)) is None or held[0] < now:
            held = now + STALE_SECONDS, await look_up()
            known.pop(key, None)
            known[key] = held
            while len(known) > _MOST_REMEMBERED or (known and next(iter(known.values()))[0] < now):
                known.popitem(last=False)
        found: T = held[1]
        return found


def checked(what: str, name: object) -> str:
    if not isinstance(name, str) or not 0 < len(name) <= LONGEST_NAME or not name.isprintable() or name != name.strip():
        raise UsageError(f"{what} has 1 to {LONGEST_NAME} printable characters and no outer space; not {name!r:.80}.")
    return name


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)
