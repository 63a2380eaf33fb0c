"""Calls under way on one session, and the questions that a server asks in the middle of them.

Before revision 2026-07-28 a question is a request from the server, and the call stays open until it is answered.
"""

import asyncio
import contextvars
import time
import uuid
from collections.abc import Callable, Coroutine
from contextlib import nullcontext
from typing import Any

import mcp_types as types

from pilothouse.connectors.mcp.background import spawn
from pilothouse.connectors.mcp.transports import Errand, errand
from pilothouse.loops import resolve

HOLD_SECONDS = 3600.0
"""How long a call stays open, whether the server is silent or a person is."""
SORT_OUT_SECONDS = 20.0
"""How long a question may wait to be matched with its call, and how long a cancelled call may still ask one."""

Answered = types.CallToolResult | types.InputRequiredResult

held: dict[str, "Exchange"] = {}
"""The calls of this process that wait for a person, by the ticket that the journal has."""


class Exchange(Errand):
    def __init__(self, tool: str, user: str | None, send: Callable[[], Coroutine[Any, Any, Answered]]) -> None:
        super().__init__(user)
        self.tool = tool
        self.ticket = ""
        self._question: asyncio.Future[types.ElicitRequestParams] = asyncio.Future()
        self._reply: asyncio.Future[types.ElicitResult] | None = None
        self._one_question = asyncio.Lock()
        context = contextvars.copy_context()
        context.run(errand.set, self)
        self.task = spawn(send(), context)
        self.task.add_done_callback(self._withdraw)

    def _withdraw(self, task: object) -> None:
        if self._reply:
            resolve(self._reply, types.ElicitResult(action="cancel"))

    @property
    def waiting(self) -> bool:
        """Whether the server still waits for an answer."""
        return self._reply is not None and not self._reply.done() and not self.task.done()

    async def next(self) -> Answered | types.ElicitRequestParams:
        """The call's result, or the server's next question. After a question it is `held`."""
        either: list[asyncio.Future[Any]] = [self.task, self._question]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        except asyncio.CancelledError:
            self.task.cancel()
            raise
        if self.task.done():
            if self.task.cancelled():
                raise ConnectionAbortedError("The connection was closed")
            return self.task.result()
        question, self._question, self.ticket = self._question.result(), asyncio.Future(), uuid.uuid4().hex
        held[self.ticket] = self
        asyncio.get_running_loop().call_later(HOLD_SECONDS, held.pop, self.ticket, None)
        return question

    async def ask(self, question: types.ElicitRequestParams) -> types.ElicitResult:
        async with self._one_question:
            self._reply = asyncio.Future()
            if self._question.done():  # the server withdrew a question that nobody has seen
                self._question = asyncio.Future()
            self._question.set_result(question)
            return await self._reply

    def answer(self, result: types.ElicitResult) -> bool:
        """False if the server no longer waits for it: it has ended the call, or gone on to another question."""
        if self._reply is None or not self.waiting or self._question.done():
            return False
        self._reply.set_result(result)
        return True


class Exchanges:
    def __init__(self) -> None:
        self._open: set[Exchange] = set()
        self._idle: Callable[[], None] | None = None
        self._askers: set[str] = set()
        self._turn = asyncio.Lock()
        self._unplaced = 0
        self._unclear_until = 0.0

    def turn(self, tool: str) -> asyncio.Lock | nullcontext[None]:
        """Tools whose questions do not say which call they belong to take turns, up to their first question."""
        return self._turn if tool in self._askers else nullcontext()

    def add(self, exchange: Exchange) -> Exchange:
        self._open.add(exchange)
        exchange.task.add_done_callback(lambda _: self._remove(exchange))
        return exchange

    def _remove(self, exchange: Exchange) -> None:
        self._open.discard(exchange)
        if exchange.task.cancelled():
            self._unclear_until = time.monotonic() + SORT_OUT_SECONDS
        if self._idle:
            self.when_idle(self._idle)

    def when_idle(self, then: Callable[[], None]) -> None:
        self._idle = then
        if not self._open:
            then()

    async def elicit(self, context: Any, params: types.ElicitRequestParams) -> types.ElicitResult | types.ErrorData:
        owner = errand.get()  # known if the question came in the call's own HTTP response
        if isinstance(owner, Exchange) or (owner := await self._sort_out()):
            return await owner.ask(params)
        return types.ErrorData(code=types.INVALID_REQUEST, message="It is not clear which call asks this. Call again.")

    async def _sort_out(self) -> Exchange | None:
        """The call that asked cannot end, so it is the one that is left. A guess could ask the wrong user."""
        suspects = {exchange for exchange in self._open if not exchange.waiting}
        self._unplaced += 1
        try:
            for _ in range(round(SORT_OUT_SECONDS / 0.02)):
                suspects &= self._open
                if len(suspects) <= self._unplaced:
                    break
                await asyncio.sleep(0.02)
            self._askers |= {exchange.tool for exchange in suspects}
            return suspects.pop() if len(suspects) == 1 and time.monotonic() > self._unclear_until else None
        finally:
            self._unplaced -= 1
