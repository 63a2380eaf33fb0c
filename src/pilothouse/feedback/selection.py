"""Conditions on runs that the review queue and exports share."""

import sqlalchemy as sa

from pilothouse.feedback.labels import EVENT_KINDS
from pilothouse.kernel.values import encode
from pilothouse.storage.schema import events, runs

HAS_FEEDBACK = sa.exists().where(events.c.run == runs.c.no, events.c.kind.in_(EVENT_KINDS))


def within(scene: str, outer: str) -> bool:
    return f"{scene}/".startswith(f"{outer}/")


def may_be_labelled(name: str, value: str) -> sa.ColumnElement[bool]:
    """True of every run whose label begins with `value`, and of few others: it only searches the first event's text."""
    sought = bytes(encode({name: value})).decode()[1:-2]
    return sa.exists().where(
        events.c.run == runs.c.no, events.c.seq == 1, events.c.body.contains(sought, autoescape=True)
    )
