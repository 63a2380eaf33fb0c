"""A throwaway runtime, in which nothing is written to the world unless the suite says so."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from functools import partial
from math import inf
from tempfile import TemporaryDirectory
from typing import Any

import sqlalchemy as sa

from pilothouse.feedback.evals.cases import StandIn
from pilothouse.feedback.evals.likeness import mismatch
from pilothouse.kernel.execution import Execution
from pilothouse.kernel.facts import Failure, Finished, Started
from pilothouse.kernel.record import Record
from pilothouse.kernel.run import Run
from pilothouse.kernel.runtime import Runtime
from pilothouse.kernel.spend import UNMETERED
from pilothouse.kernel.values import decode, encode
from pilothouse.kernel.waits import Wait
from pilothouse.kernel.worker import Worker
from pilothouse.storage.accounts import Accounts
from pilothouse.storage.rows import Booked, Booking, Lease
from pilothouse.storage.store import Store
from pilothouse.storage.tables import connections, knowledge, memory
from pilothouse.tools import ToolResult
from pilothouse.tools.names import matcher

STAND_IN = "a stand-in"
"""Who gave the outcome of a step that did not run."""

_ROWS_AT_ONCE = 500
_MOST_DECISIONS = 1000


class Sandbox:
    """`home` is the runtime whose users' roles apply, if there is one."""

    def __init__(self, url: str, home: Worker | None, real_writes: Sequence[str]) -> None:
        self.runtime = Runtime(url, roles=self._roles)
        self.stand_ins: dict[str | None, Sequence[StandIn]] = {}  # by conversation
        self._home = home
        self._is_real = matcher(real_writes).match
        self._reviewers: dict[str, str] = {}  # each with their role

    async def _roles(self, user: str) -> Collection[str]:
        if user in self._reviewers:
            return [self._reviewers[user]]
        return await self._home.roles_of(user) if self._home else ()

    def new_execution(self, worker: Worker, lease: Lease, record: Record, prepared: dict[str, Any]) -> Execution:
        """Every step of a run passes its execution, whichever sub-agent, node or function starts it."""
        execution = Execution(worker, lease, record, prepared)
        execution.stand_in = partial(self._outcome, self.stand_ins.get(record.accepted.conversation, ()))
        return execution

    def _outcome(self, given: Sequence[StandIn], path: str, step: Started) -> Finished | None:
        if step.kind not in UNMETERED:
            return None
        fitting = (it for it in given if it.tool == step.name and not mismatch(it.arguments, decode(step.input) or {}))
        if (chosen := next(fitting, None)) is None:
            if step.effect == "read" or self._is_real(step.name):
                return None
            chosen = StandIn(tool=step.name)
        if chosen.error:
            return Finished(error=Failure("ToolError", chosen.error, refused=True), by=STAND_IN)
        return Finished(encode(ToolResult.of(chosen.result) if step.kind == "tool" else chosen.result), by=STAND_IN)

    async def review(self, run: Run, decision: str) -> Run:
        """Decide each approval that a run asks for, as someone who may. A spent budget is not topped up."""
        for _ in range(_MOST_DECISIONS):
            if (wait := next((it for it in run.waits if it.kind in ("approval", "top_up")), None)) is None:
                break
            said = decision if wait.kind == "approval" else "reject"
            run = await self.runtime.decide(wait.id, said, by=self._reviewer(wait))
        return run

    def _reviewer(self, wait: Wait) -> str | None:
        if wait.rule.confirm:
            return wait.user
        name = f"the eval's {wait.rule.role or 'own'} reviewer {len(wait.agreed) + 1}"
        self._reviewers[name] = wait.rule.role
        return name


class _Unlimited(Accounts):
    """Otherwise a suite's first cases would use up a daily budget for the rest."""

    def book(self, booking: Booking, db: sa.Connection) -> Booked:
        return Booked(dict.fromkeys(booking.limits, inf))


@asynccontextmanager
async def open_sandbox(
    home: Runtime | None, users: Collection[str], real_writes: Sequence[str]
) -> AsyncIterator[Sandbox]:
    """It starts with a copy of `home`'s knowledge, its reviewed tool definitions, and these users' facts."""
    source = await home.worker() if home else None
    with TemporaryDirectory(prefix="pilothouse-eval-") as folder:
        sandbox = Sandbox(f"sqlite:///{folder}/runs.db", source, real_writes)
        async with sandbox.runtime:
            worker = await sandbox.runtime.worker()
            worker.new_execution, worker.accounts = sandbox.new_execution, _Unlimited(worker.store.database)
            if source:
                await source.store.read(partial(_copy, source.store, worker.store, users))
            yield sandbox


def _copy(source: Store, target: Store, users: Collection[str], db: sa.Connection) -> None:
    """All as of one moment. Nothing else uses the new database yet."""
    whole = (knowledge.bases, knowledge.documents, knowledge.chunks, connections.tool_definitions)
    wanted = {table: sa.true() for table in whole} | {memory.facts: memory.facts.c.user.in_(users)}
    if source.database.shared:
        source.database.snapshot(db)
    with target.database.engine.connect() as copy:
        target.database.begin_write(copy, flush=False)
        for table, which in wanted.items():
            rows = db.execute(sa.select(table).where(which).execution_options(yield_per=_ROWS_AT_ONCE))
            for some in rows.mappings().partitions():
                copy.execute(table.insert(), list(map(dict, some)))
        copy.commit()
