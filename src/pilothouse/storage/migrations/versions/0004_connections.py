"""What is known of outside tools: reviewed definitions and sign-ins."""

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    pass
