"""What the server keeps about conversations: scenes, hand-offs and uploads."""

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    pass
