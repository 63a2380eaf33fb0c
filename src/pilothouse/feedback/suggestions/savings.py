"""The model calls that accepted intents have saved, counted in the journal."""

from collections import Counter
from collections.abc import Sequence

import sqlalchemy as sa
from pydantic import BaseModel

from pilothouse.feedback.suggestions.evidence import MATCH_PATH, match_in
from pilothouse.feedback.suggestions.suggestion import Suggestion
from pilothouse.kernel import facts
from pilothouse.kernel.facts import KINDS, Finished
from pilothouse.storage.schema import events, runs


class Saving(BaseModel):
    """`model_calls` is an estimate: the runs `answered`, times the calls that such a question took before."""

    intent: str
    answered: int
    model_calls: int


def savings(accepted: Sequence[Suggestion], db: sa.Connection) -> list[Saving]:
    """The greatest first. Runs whose content was erased are not counted."""
    intents = {it.name: (it, it.decided.timestamp()) for it in accepted if it.kind == "intent" and it.decided}
    if not intents:
        return []
    query = (
        sa.select(events.c.at, events.c.body)
        .join(runs, runs.c.no == events.c.run)
        .where(runs.c.status == "done", runs.c.created >= min(since for _, since in intents.values()))
        .where(events.c.kind == KINDS[Finished], events.c.path.endswith(MATCH_PATH, autoescape=True))
    )
    answered = Counter[str]()
    for at, body in db.execute(query.execution_options(yield_per=1000)):
        outcome = facts.parse(KINDS[Finished], body)
        match = match_in(outcome) if isinstance(outcome, Finished) else None
        if match and match.name in intents and at >= intents[match.name][1]:
            answered[match.name] += 1
    found = (
        Saving(intent=name, answered=answered[name], model_calls=round(answered[name] * it.model_calls / it.asked))
        for name, (it, _) in intents.items()
    )
    return sorted(found, key=lambda it: -it.model_calls)
