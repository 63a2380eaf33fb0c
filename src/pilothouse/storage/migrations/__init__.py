"""Brings a database's tables up to date. Alembic is imported only when they are behind."""

from pathlib import Path
from threading import Lock

import sqlalchemy as sa

from pilothouse.errors import StorageError
from pilothouse.storage.schema import REVISION, VERSION_TABLE

_ALEMBIC = Lock()  # it keeps its connection in a module's globals, so two threads would swap databases


def revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table(VERSION_TABLE):
        return None
    found: str | None = connection.scalar(sa.select(sa.column("version_num")).select_from(sa.table(VERSION_TABLE)))
    return found


def check_readable(found: str | None) -> None:
    if found is not None and found > REVISION:
        raise StorageError(
            f"This database has schema {found}, from a newer Pilothouse; this one reads up to {REVISION}. "
            "Upgrade Pilothouse."
        )


def upgrade(connection: sa.Connection, to: str = REVISION) -> None:
    """Apply what is missing, inside the caller's transaction. The caller keeps other processes out."""
    if (found := revision(connection)) == to:
        return
    check_readable(found)
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
    with _ALEMBIC:
        command.upgrade(config, to)
