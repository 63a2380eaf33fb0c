"""The values that cross the store's border."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

Status = Literal["queued", "running", "waiting", "done", "failed", "stopped", "cancelled", "diverged"]
ENDED = frozenset({"done", "failed", "stopped", "cancelled"})
PARKED = frozenset({"waiting", "diverged"})

FORMAT = 1
"""The version of the JSON in an entry's body."""


class Entry(Struct, gc=False):
    """One journal event. Its `link` chains it to the one before."""

    seq: int
    kind: str
    path: str
    at: float
    body: str
    link: bytes = b""


SEAL = "seal"
FORGERY = "forgery"
"""The kind of a seal which says that a run took in a letter that nobody with the key had sent."""


class Seal(Struct, gc=False):
    """A row of the chain across runs: the seal of a run as far as event `seq`, or an act of another `kind`."""

    no: int
    kind: str
    run_id: str
    seq: int
    at: float
    body: str
    link: bytes = b""


class Letter(Struct):
    """An event from outside a run: a decision, a cancel, a late outcome, a rating."""

    kind: str
    path: str
    body: str
    no: int = 0  # its place in the inbox


class Summary(Struct):
    """The columns of a run's row that its events can confirm."""

    no: int
    id: str
    runnable: str
    conversation: str | None
    user: str | None
    status: Status
    created: float
    updated: float
    seq: int


class RunRow(Summary):
    """What the `runs` table says of one run."""

    cancelled: bool
    owner: str | None
    attended: bool  # a live worker holds its lease


class Lease(Struct):
    """The right to append to one run, until a later epoch takes it."""

    no: int
    id: str
    epoch: int
    seq: int
    head: bytes  # the link to go on from
    mail: int = 0
    status: Status = "running"


class Behind(Struct):
    """The run must let an earlier one in its conversation go first."""

    no: int


class NewWait(Struct):
    id: str
    seq: int
    kind: str
    due: float | None = None
    worker: str | None = None  # for a doubt: who started the write


class WaitRow(Struct):
    id: str
    run: RunRow
    entry: Entry
    open: bool
    worker: str | None
    worker_acting: bool


class Batch(Struct):
    """Entries that follow `after`, and the changes to other tables that commit with them."""

    after: int
    entries: list[Entry] = []
    opened: list[NewWait] = []
    closed: list[str] = []
    texts: dict[str, str] = {}
    delivered: list[int] = []  # letters that `entries` now hold


Amounts = Mapping[str, float]
ROUNDING = 1e-10
"""Amounts that differ by less than this are equal."""


class Booking(Struct, frozen=True, kw_only=True):
    """One holder's spend so far, and what it asks to reserve. Totals are absolute, so a repeat changes nothing."""

    account: str
    holder: str
    limits: Amounts
    spend: Amounts
    counted: Amounts  # its spend when it last left the account, or first came to it
    raised: Mapping[str, Amounts] = {}
    in_flight: Amounts = {}  # stays reserved whatever the answer
    need: Amounts = {}  # must fit
    hold: Amounts = {}  # reserved if `need` fits
    usual: Amounts = {}  # one call's worth: some are reserved ahead while there is plenty, to save bookings
    leaving: bool = False


class Booked(Struct, frozen=True):
    held: Amounts
    short_of: str = ""  # the limit that `need` does not fit in
    busy: bool = False  # it would fit, but for what others have reserved
