"""Hourly sums of the journal, for the overview. They name no user, and can be rebuilt."""

import sqlalchemy as sa

from pilothouse.storage.schema import Number, metadata

MEASURES = ("runs", "ended", "resolved", "failed", "calls", "errors", "tokens", "cost", "unpriced", "seconds")

# `kind` is "agent", "model" or "tool"; or "response", with a band of response times as its `name`.
tallies = sa.Table(
    "tallies",
    metadata,
    sa.Column("kind", sa.Text, primary_key=True),
    sa.Column("hour", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("currency", sa.Text, primary_key=True),
    *(sa.Column(measure, sa.Double, nullable=False) for measure in MEASURES),
)

# The last event of each run that is in the sums.
tallied_runs = sa.Table(
    "tallied_runs",
    metadata,
    sa.Column("run", Number, primary_key=True, autoincrement=False),
    sa.Column("seq", sa.Integer, nullable=False),
)

# One row: the last seal that is in the sums.
tallied_until = sa.Table(
    "tallied_until",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("seal", Number, nullable=False),
)
