"""Versions of the configuration."""

import sqlalchemy as sa

from pilothouse.storage.schema import metadata

config_versions = sa.Table(
    "config_versions",
    metadata,
    sa.Column("number", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("document", sa.Text, nullable=False),  # JSON
    sa.Column("file", sa.Text),  # JSON: what the file itself said, if the version came from one
    sa.Column("by", sa.Text, nullable=False),
    sa.Column("note", sa.Text, nullable=False),  # JSON
    sa.Column("created", sa.Double, nullable=False),
)
