"""Hourly sums of the journal."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    measures = ("runs", "ended", "resolved", "failed", "calls", "errors", "tokens", "cost", "unpriced", "seconds")
    op.create_table(
        "tallies",
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("hour", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("currency", sa.Text(), primary_key=True),
        *(sa.Column(measure, sa.Double(), nullable=False) for measure in measures),
    )
    op.create_table(
        "tallied_runs",
        sa.Column("run", Number, primary_key=True, autoincrement=False),
        sa.Column("seq", sa.Integer(), nullable=False),
    )
    op.create_table(
        "tallied_until",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("seal", Number, nullable=False),
    )
