"""The few statements that every step needs, compiled once and run on the driver's own cursor."""

from collections import namedtuple
from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import sqlalchemy as sa

Values = Mapping[str, Any]


class Prepared:
    """Going through SQLAlchemy each time costs several times what SQLite spends on these statements.

    Every parameter must be given, and values are not converted: a boolean may come back as 0 or 1.
    """

    def __init__(self, statement: sa.ClauseElement, dialect: sa.Dialect, **options: Any) -> None:
        compiled: Any = statement.compile(dialect=dialect, **options)
        names: Sequence[str] = compiled.positiontup if compiled.positional else []
        self._sql = str(compiled)
        self._arrange: Callable[[Values], Any] = itemgetter(*names) if names else dict
        if len(names) == 1:  # of one name, `itemgetter` gives no tuple
            self._arrange = lambda values: (values[names[0]],)

    def run(self, db: sa.Connection, values: Values) -> list[Any]:
        """The rows that the statement returns."""
        cursor = db.connection.cursor()
        cursor.execute(self._sql, self._arrange(values))
        return list(cursor.fetchall())

    def run_many(self, db: sa.Connection, rows: Sequence[Values]) -> None:
        db.connection.cursor().executemany(self._sql, list(map(self._arrange, rows)))


class PreparedQuery(Prepared):
    """Its rows have their columns' names, and it keeps the values that are written in it, such as its limit."""

    def __init__(self, query: sa.Select[Any], dialect: sa.Dialect) -> None:
        super().__init__(query, dialect)
        self._written = dict(query.compile(dialect=dialect).params)
        self._row: Any = namedtuple("Row", query.selected_columns.keys())  # type: ignore[misc]

    def run(self, db: sa.Connection, values: Values) -> list[Any]:
        return list(map(self._row._make, super().run(db, {**self._written, **values})))

    def first(self, db: sa.Connection, **values: Any) -> Any:
        return next(iter(self.run(db, values)), None)
