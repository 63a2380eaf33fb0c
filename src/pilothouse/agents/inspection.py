"""Exactly what the model saw, rebuilt from the journal."""

from functools import cache, partial
from typing import TYPE_CHECKING

from pilothouse.agents.thread import Thread, groups, speakers
from pilothouse.kernel.facts import Recalled, Started
from pilothouse.kernel.record import parent_of
from pilothouse.kernel.run import RunErased
from pilothouse.kernel.runtime import Runtime
from pilothouse.models import Message, Request
from pilothouse.models.transcript import rebuild

if TYPE_CHECKING:
    from sqlalchemy import Connection


async def model_requests(runtime: Runtime, run_id: str) -> dict[str, Request]:
    """Each request that a run made of a model, by the path of its step, in order."""
    worker = await runtime.worker()
    row = await worker.find(run_id)
    record = await worker.record(row.no, row.id)
    recalls = [fact for fact in record.facts if isinstance(fact, Recalled)]
    past = {it.until: await worker.past.of(record, row.no, it.until) for it in recalls}
    if record.erased or any(run.erased for runs in past.values() for run in runs):
        raise RunErased(
            f"The content of run {row.id}, or of its history, was erased, so its requests cannot be rebuilt."
        )

    @cache
    def messages(agent: str, until: float | None) -> list[Message]:
        thread = Thread()
        if agent in speakers(record):
            thread.add_earlier([] if until is None else past[until])
            thread.add_speakers(record, agent)
        for group in groups(record, agent):
            thread.add(group.message, group.results)
        return thread.messages

    def read(db: "Connection") -> dict[str, Request]:
        text, by_event, until = cache(partial(worker.store.queries.text, db)), dict[int, Request](), None
        for fact in record.facts:
            if isinstance(fact, Recalled):
                until = fact.until
            elif isinstance(fact, Started) and fact.kind == "model":
                thread = messages(parent_of(parent_of(fact.path)), until)
                by_event[fact.seq] = rebuild(fact.input, thread, by_event, text)
        return {record.facts[seq - 1].path: request for seq, request in by_event.items()}

    return await worker.store.read(read)
