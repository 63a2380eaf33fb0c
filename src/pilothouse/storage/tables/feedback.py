"""An index of the feedback in the journal. It holds no comment or correction, and can be rebuilt."""

import sqlalchemy as sa

from pilothouse.storage.schema import Number, metadata

# One row for each run that has feedback.
rated_runs = sa.Table(
    "rated_runs",
    metadata,
    sa.Column("run", Number, primary_key=True, autoincrement=False),
    sa.Column("user", sa.Text, info={"erase": True}),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("assistant", sa.Text, nullable=False),
    sa.Column("scene", sa.Text, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("score", sa.Double),
    sa.Column("user_score", sa.Double),
    sa.Column("reviewed", sa.Boolean, nullable=False),
    sa.Column("flagged", sa.Boolean, nullable=False),
    sa.Column("proposed", sa.Boolean, nullable=False),
    sa.Index("rated_runs_by_time", "created"),
)

# A rated run's tags, which have no score, and its mean score in each dimension.
rated_marks = sa.Table(
    "rated_marks",
    metadata,
    sa.Column("run", Number, primary_key=True, autoincrement=False),
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("user", sa.Text, info={"erase": True}),
    sa.Column("score", sa.Double),
)

# One row: the last seal that the index has taken in.
rated_until = sa.Table(
    "rated_until",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("seal", Number, nullable=False),
)
