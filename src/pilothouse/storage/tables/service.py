"""What the server keeps about conversations: their assistants and scenes, hand-offs and uploads."""

import sqlalchemy as sa

from pilothouse.storage.schema import Number, metadata, runs

# A conversation with an assistant. What was said in it is in the journal.
chats = sa.Table(
    "chats",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("user", sa.Text, nullable=False, info={"erase": True}),
    sa.Column("assistant", sa.Text, nullable=False),
    sa.Column("scene", sa.Text, nullable=False),
    sa.Column("earlier_scenes", sa.Text),  # JSON
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("updated", sa.Double, nullable=False),
    sa.Column("handed_off", sa.Double),  # since when it is with staff
    sa.Column("handoff_run", Number),  # the number of the last run that handed it off
    sa.Column("staff", sa.Text),  # who replied last
    sa.Index("chats_by_time", "updated", "id"),
    sa.Index("chats_by_user", "user", "updated", "id"),
    sa.Index("chats_by_assistant", "assistant", "updated", "id"),
    sa.Index("chats_by_scene", "scene", "updated", "id"),
    sa.Index("chats_handed_off", "handed_off", "id"),
)

uploads = sa.Table(
    "uploads",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("user", sa.Text, nullable=False, info={"erase": True}),
    sa.Column("assistant", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("media_type", sa.Text, nullable=False),
    sa.Column("size", sa.Integer, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("text", sa.Text),  # JSON: what a document says; none for an image
    sa.Column("data", sa.LargeBinary, nullable=False),
    sa.Index("uploads_by_user", "user", "id"),
)

sa.Index("runs_by_user", runs.c.user, runs.c.no)
sa.Index("runs_by_agent", runs.c.runnable, runs.c.no)
