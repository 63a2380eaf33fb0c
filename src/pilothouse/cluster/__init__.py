"""Many machines: PostgreSQL holds the journal, and Temporal decides which worker executes each run."""

from pilothouse.cluster.scheduler import Temporal, work

__all__ = ["Temporal", "work"]
