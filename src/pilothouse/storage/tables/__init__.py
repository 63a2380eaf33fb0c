"""The tables beside the journal. Change one together with a migration and `schema.REVISION`.

A column with `info={"erase": True}` names a user, and its rows are deleted when that user is erased.
"""

from pilothouse.storage.schema import metadata
from pilothouse.storage.tables import (
    access,
    catalog,
    connections,
    evals,
    feedback,
    knowledge,
    memory,
    overview,
    service,
)

__all__ = [
    "access",
    "catalog",
    "connections",
    "evals",
    "feedback",
    "knowledge",
    "memory",
    "metadata",
    "overview",
    "service",
]
