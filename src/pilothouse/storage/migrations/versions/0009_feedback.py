"""An index of the feedback in the journal."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

Number = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "rated_runs",
        sa.Column("run", Number, primary_key=True, autoincrement=False),
        sa.Column("user", sa.Text()),
        sa.Column("agent", sa.Text(), nullable=False),
        sa.Column("assistant", sa.Text(), nullable=False),
        sa.Column("scene", sa.Text(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("score", sa.Double()),
        sa.Column("user_score", sa.Double()),
        sa.Column("reviewed", sa.Boolean(), nullable=False),
        sa.Column("flagged", sa.Boolean(), nullable=False),
        sa.Column("proposed", sa.Boolean(), nullable=False),
    )
    op.create_index("rated_runs_by_time", "rated_runs", ["created"])
    op.create_table(
        "rated_marks",
        sa.Column("run", Number, primary_key=True, autoincrement=False),
        sa.Column("kind", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("user", sa.Text()),
        sa.Column("score", sa.Double()),
    )
    op.create_table(
        "rated_until",
        sa.Column("id", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("seal", Number, nullable=False),
    )
