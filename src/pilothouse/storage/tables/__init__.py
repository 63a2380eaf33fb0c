"""The tables beside the journal. Change one together with a migration and `schema.REVISION`."""

from pilothouse.storage.schema import metadata
from pilothouse.storage.tables import access, catalog, connections, knowledge, memory, service, teams

__all__ = ["access", "catalog", "connections", "knowledge", "memory", "metadata", "service", "teams"]
