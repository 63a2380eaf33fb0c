"""Users, their keys and sign-ins, and stored secrets."""

import sqlalchemy as sa

from pilothouse.storage.schema import metadata

# Staff, and the end users whom a business system has vouched for: one table, so that no name is both.
users = sa.Table(
    "users",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("issuer", sa.Text, nullable=False),  # empty for staff
    sa.Column("roles", sa.Text, nullable=False),  # JSON
    sa.Column("disabled", sa.Boolean, nullable=False),
    sa.Column("subject", sa.Text, unique=True),  # who they are at the identity provider
    sa.Column("created", sa.Double, nullable=False),
    sa.Index("users_by_issuer", "issuer", "name"),
)

# API keys, browser sessions and sign-in links, each known only by a keyed hash.
credentials = sa.Table(
    "credentials",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("digest", sa.Text, nullable=False, unique=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("user", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("limits", sa.Text, nullable=False),  # JSON
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("expires", sa.Double),
    sa.Column("revoked", sa.Boolean, nullable=False),
    sa.Index("credentials_by_user", "user"),
)

# The business systems that sign tokens for their end users.
issuers = sa.Table(
    "issuers",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("settings", sa.Text, nullable=False),  # JSON
    sa.Column("sealed", sa.Text),  # the shared secret, unless it has a public key
)

secrets = sa.Table(
    "secrets",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("sealed", sa.Text, nullable=False),
    sa.Column("by", sa.Text, nullable=False),
    sa.Column("updated", sa.Double, nullable=False),
)
