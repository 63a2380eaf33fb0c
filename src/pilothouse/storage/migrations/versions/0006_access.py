"""Users, their keys and sign-ins, and stored secrets."""

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    pass
