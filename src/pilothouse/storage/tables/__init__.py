"""The tables beside the journal. Change one together with a migration and `schema.REVISION`."""

from pilothouse.storage.schema import metadata
from pilothouse.storage.tables import connections, knowledge, memory, teams

__all__ = ["connections", "knowledge", "memory", "metadata", "teams"]
