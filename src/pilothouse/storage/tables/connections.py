"""What is known of outside tools: reviewed definitions and sign-ins."""

import sqlalchemy as sa

from pilothouse.storage.schema import metadata

# A tool's definition as it was first seen or last accepted, and the one that its server has now, if that differs.
# A server chooses its tools' names, so `tool` is JSON text too.
tool_definitions = sa.Table(
    "tool_definitions",
    metadata,
    sa.Column("server", sa.Text, primary_key=True),
    sa.Column("tool", sa.Text, primary_key=True),
    sa.Column("reviewed", sa.Text, nullable=False),
    sa.Column("changed", sa.Text),
    sa.Column("reviewer", sa.Text),
    sa.Column("since", sa.Double, nullable=False),
)

# OAuth tokens, registrations and sign-ins under way, sealed by the vault.
sign_ins = sa.Table(
    "sign_ins",
    metadata,
    sa.Column("key", sa.Text, primary_key=True),
    sa.Column("sealed", sa.Text, nullable=False),
    sa.Column("expires", sa.Double),
)
