"""Facts that agents keep about users."""

import sqlalchemy as sa

from pilothouse.storage.schema import metadata

facts = sa.Table(
    "facts",
    metadata,
    sa.Column("user", sa.Text, primary_key=True, info={"erase": True}),
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("scene", sa.Text, nullable=False),
    sa.Column("agent", sa.Text, nullable=False),
    sa.Column("text", sa.Text, nullable=False),  # JSON
    sa.Column("by", sa.Text, nullable=False),
    sa.Column("updated", sa.Double, nullable=False),
    sa.Column("embedder", sa.Text),  # null until a search needs the vector
    sa.Column("vector", sa.LargeBinary),
)
