"""What is known of outside tools: reviewed definitions and sign-ins."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "tool_definitions",
        sa.Column("server", sa.Text(), primary_key=True),
        sa.Column("tool", sa.Text(), primary_key=True),
        sa.Column("reviewed", sa.Text(), nullable=False),
        sa.Column("changed", sa.Text()),
        sa.Column("reviewer", sa.Text()),
        sa.Column("since", sa.Double(), nullable=False),
    )
    op.create_table(
        "sign_ins",
        sa.Column("key", sa.Text(), primary_key=True),
        sa.Column("sealed", sa.Text(), nullable=False),
        sa.Column("expires", sa.Double()),
    )
