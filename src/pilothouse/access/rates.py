"""Rate limits: a bucket for each caller, which holds a minute's requests and refills evenly."""

import time
from collections import OrderedDict
from collections.abc import Hashable

from pilothouse.access.caller import TooFast


class Rates:
    def __init__(self, what: str = "requests") -> None:
        self._what = what
        self._full_at: OrderedDict[Hashable, float] = OrderedDict()

    def check(self, who: Hashable, per_minute: int) -> float:
        """Raise `TooFast` unless there is room for one more. Returns when the bucket would then be full again."""
        now = time.monotonic()
        full_at = max(self._full_at.get(who, now), now) + 60 / per_minute
        if (early := full_at - now - 60) > 1e-6:
            raise self.refusal(per_minute, early)
        return full_at

    def refusal(self, per_minute: int, early: float) -> TooFast:
        return TooFast(f"The limit is {per_minute:,} {self._what} a minute. Try again in {early:.1f} s.", early)

    async def count(self, who: Hashable, per_minute: int) -> None:
        """`take`, for a limit that replicas may share."""
        self.take(who, per_minute)

    def take(self, who: Hashable, per_minute: int) -> None:
        """Count one, or raise `TooFast`."""
        now, buckets = time.monotonic(), self._full_at
        buckets[who] = self.check(who, per_minute)
        buckets.move_to_end(who)
        while next(iter(buckets.values())) < now:  # a full bucket need not be kept
            buckets.popitem(last=False)
