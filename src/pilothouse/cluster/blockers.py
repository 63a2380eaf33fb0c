"""A process that freezes inside a transaction keeps its locks, and every run's end needs one of them."""

import sqlalchemy as sa

from pilothouse.kernel.failures import log

SILENT_SECONDS = 3

_CUT_OFF = sa.text(f"""
    SELECT pid, pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE usename = current_user AND application_name = current_setting('application_name')
      AND wait_event_type = 'Client' AND xact_start IS NOT NULL
      AND state_change < now() - interval '{SILENT_SECONDS} seconds'
      AND pid IN (
        SELECT unnest(pg_blocking_pids(pid)) FROM pg_stat_activity
        WHERE wait_event_type = 'Lock' AND datname = current_database()
      )
""")


def cut_off_blockers(db: sa.Connection) -> None:
    """End each of Pilothouse's own sessions that has fallen silent in a transaction which others wait for."""
    for pid, _ in db.execute(_CUT_OFF):
        log.warning("PostgreSQL session %s was ended: its process held a lock, and had stalled.", pid)
