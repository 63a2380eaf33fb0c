"""What the server keeps about conversations: scenes, hand-offs and uploads."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.create_table(
        "chats",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("assistant", sa.Text(), nullable=False),
        sa.Column("scene", sa.Text(), nullable=False),
        sa.Column("earlier_scenes", sa.Text()),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("updated", sa.Double(), nullable=False),
        sa.Column("handed_off", sa.Double()),
        sa.Column("handoff_run", sa.BigInteger().with_variant(sa.Integer(), "sqlite")),
        sa.Column("staff", sa.Text()),
    )
    op.create_index("chats_by_time", "chats", ["updated", "id"])
    for column in ("user", "assistant", "scene"):
        op.create_index(f"chats_by_{column}", "chats", [column, "updated", "id"])
    op.create_index("chats_handed_off", "chats", ["handed_off", "id"])
    op.create_table(
        "uploads",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("user", sa.Text(), nullable=False),
        sa.Column("assistant", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("media_type", sa.Text(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("text", sa.Text()),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.create_index("uploads_by_user", "uploads", ["user", "id"])
    op.create_index("runs_by_user", "runs", ["user", "no"])
    op.create_index("runs_by_agent", "runs", ["runnable", "no"])
