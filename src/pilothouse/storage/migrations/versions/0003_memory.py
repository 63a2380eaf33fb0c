"""Facts about users, and conversations that were rolled back."""

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    pass
