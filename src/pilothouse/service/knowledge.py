"""The database that holds knowledge bases."""

from pilothouse.errors import NotFound
from pilothouse.kernel.runtime import Runtime
from pilothouse.service.journals import is_journal, journal_file


def knowledge_runtime(url: str | None, *, create: bool = False) -> Runtime:
    """Only adding makes a database. A missing default one reads as empty, and any other missing file is an error."""
    file = journal_file(url)
    absent = file is not None and not is_journal(file) and not create
    if absent and url is not None:
        raise NotFound(f"There is no journal at {file}. Check --db and PILOTHOUSE_DB.")
    return Runtime("memory:" if absent else url)
