"""Knowledge bases, their documents and chunks. Search indexes are derived from these rows."""

import sqlalchemy as sa

from pilothouse.storage.schema import Number, metadata

# `edition` names one way of cutting and embedding the documents. Re-indexing builds the next beside it.
bases = sa.Table(
    "knowledge_bases",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("edition", sa.Text, nullable=False),
    sa.Column("revision", Number, nullable=False),  # counts changes to the documents
    sa.Column("removal", Number, nullable=False),  # the last revision that took one away
    sa.Column("settings", sa.Text, nullable=False),
)

# One version of a document, which never changes. It has no `key` while it is being written or cleared away.
documents = sa.Table(
    "knowledge_documents",
    metadata,
    sa.Column("version", sa.Text, primary_key=True),
    sa.Column("base", sa.Text, nullable=False),
    sa.Column("edition", sa.Text, nullable=False),
    sa.Column("key", sa.Text),
    sa.Column("revision", Number, nullable=False),
    sa.Column("expires", sa.Double),  # when a version with no key may be cleared away
    sa.Column("chunks", sa.Integer, nullable=False),
    sa.Column("digest", sa.Text, nullable=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Index("knowledge_documents_by_key", "edition", "key", unique=True),
    sa.Index("knowledge_documents_by_revision", "edition", "revision"),
    sa.Index("knowledge_documents_by_expiry", "expires"),
)

chunks = sa.Table(
    "knowledge_chunks",
    metadata,
    sa.Column("version", sa.Text, primary_key=True),
    sa.Column("n", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("body", sa.Text, nullable=False),
    sa.Column("vector", sa.LargeBinary),  # little-endian float32
)
