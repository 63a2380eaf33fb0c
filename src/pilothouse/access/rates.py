"""Rate limits: a bucket for each caller, which holds a minute's requests and refills evenly."""

import time
from collections import OrderedDict
from collections.abc import Hashable

from pilothouse.access.caller import TooFast


class Rates:
    def __init__(self) -> None:
        self._full_at: OrderedDict[Hashable, float] = OrderedDict()

    def take(self, who: Hashable, per_minute: int) -> None:
        """Count one request, or raise `TooFast`."""
        now, buckets = time.monotonic(), self._full_at
        full_at = max(buckets.get(who, now), now) + 60 / per_minute
        if (early := full_at - now - 60) > 1e-6:
            raise TooFast(f"The limit is {per_minute:,} requests a minute. Try again in {early:.1f} s.", early)
        buckets[who] = full_at
        buckets.move_to_end(who)
        while next(iter(buckets.values())) < now:  # a full bucket need not be kept
            buckets.popitem(last=False)
