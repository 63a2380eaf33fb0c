"""Knowledge bases, their documents and chunks."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

NUMBER = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "knowledge_bases",
        sa.Column("id", sa.Text(), primary_key=True),
        sa.Column("name", sa.Text(), nullable=False, unique=True),
        sa.Column("edition", sa.Text(), nullable=False),
        sa.Column("revision", NUMBER, nullable=False),
        sa.Column("removal", NUMBER, nullable=False),
        sa.Column("settings", sa.Text(), nullable=False),
    )
    op.create_table(
        "knowledge_documents",
        sa.Column("version", sa.Text(), primary_key=True),
        sa.Column("base", sa.Text(), nullable=False),
        sa.Column("edition", sa.Text(), nullable=False),
        sa.Column("key", sa.Text()),
        sa.Column("revision", NUMBER, nullable=False),
        sa.Column("expires", sa.Double()),
        sa.Column("chunks", sa.Integer(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("body", sa.Text(), nullable=False),
    )
    op.create_index("knowledge_documents_by_key", "knowledge_documents", ["edition", "key"], unique=True)
    op.create_index("knowledge_documents_by_revision", "knowledge_documents", ["edition", "revision"])
    op.create_index("knowledge_documents_by_expiry", "knowledge_documents", ["expires"])
    op.create_table(
        "knowledge_chunks",
        sa.Column("version", sa.Text(), primary_key=True),
        sa.Column("n", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("body", sa.Text(), nullable=False),
        sa.Column("vector", sa.LargeBinary()),
    )
