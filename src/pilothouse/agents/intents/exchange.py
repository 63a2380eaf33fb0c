"""An intent's part in a conversation.

It is journalled as an agent's thread is, with prepared replies in the model's place. So guards and masks, streaming
and the conversation's history all work on it unchanged, while no model step starts and no model call is counted.
"""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pilothouse.agents.intents.arguments import typed
from pilothouse.agents.intents.intent import Intent
from pilothouse.agents.intents.recognition import SOURCE
from pilothouse.agents.intents.templates import language_of
from pilothouse.agents.thread import MODEL_CALL, Thread, open_thread
from pilothouse.agents.toolbox import ask_user
from pilothouse.agents.voice import Voice
from pilothouse.kernel.calls import Call, Frame, Middleware, Next
from pilothouse.kernel.record import path_of, segment
from pilothouse.kernel.scope import Scope
from pilothouse.kernel.usage import NOTHING
from pilothouse.kernel.values import decode, digest, encode
from pilothouse.models import Message, Model, ModelCall, Reply, Request, ToolUse
from pilothouse.models.call import make_model_call
from pilothouse.search.intents import Match
from pilothouse.search.intents_wording import is_dismissal
from pilothouse.tools import Tool, ToolResult, call_tool
from pilothouse.tools.arguments import parse
from pilothouse.tools.writes import REPLY_SCOPE

_DROPPED = {"en": "All right, I will leave that.", "zh": "好的，已取消。"}

# What middleware finds in `call.model`. Nothing calls it.
_NO_MODEL = Model("local:")
_NO_MODEL.name = "intent"


@dataclass(frozen=True)
class NewSubject:
    """What the person said in place of an answer."""

    text: str
    match: Match | None


class _Concluded(Exception):
    def __init__(self, outcome: str | NewSubject) -> None:
        self.outcome = outcome


class Exchange:
    """One use of an intent. `found` has the arguments that the message gave; `recognise` matches a later answer."""

    def __init__(
        self,
        intent: Intent,
        found: Mapping[str, str],
        middleware: Iterable[Middleware],
        recognise: Callable[[Scope, str], Awaitable[Match | None]],
    ) -> None:
        self.name = intent.name
        self._intent, self._found, self._middleware, self._recognise = intent, dict(found), middleware, recognise

    async def drive(self, scope: Scope, message: Message) -> str | NewSubject:
        scope.use(*self._middleware)
        filtered = any(getattr(one, "depth", 0) < _Prepared.depth for one in scope.middleware)
        turns = _Turns(scope, await open_thread(scope, message, filtered=filtered))
        self._language = language_of(message.text)
        try:
            answer = await self._answer(turns)
        except _Concluded as concluded:
            return concluded.outcome
        return (await turns.say(Message("assistant", answer))).text

    async def _answer(self, turns: "_Turns") -> str:
        intent, language = self._intent, self._language
        if intent.tool is None:
            return intent.answer(language, {}, ToolResult())
        for name, argument in intent.arguments.items():
            if name not in self._found and argument.ask:
                question = argument.ask.fill(language, self._found)
                _, heard = await turns.call(ask_user, {"question": question})
                if not heard.ok:
                    return intent.answer(language, self._found, heard)
                if is_dismissal(answer := str(heard.data)):
                    return _DROPPED[language]
                match, value = await self._recognise(turns.scope, answer), argument.answered_by(answer, question)
                if value is None or (match and match.name != intent.name and value == answer.strip()):
                    raise _Concluded(NewSubject(answer, match))
                self._found[name] = value
        schemas = intent.tool.parameters.get("properties", {})
        arguments = {name: typed(value, schemas[name]) for name, value in self._found.items()}
        return intent.answer(language, *await turns.call(intent.tool, {**intent.values, **arguments}))


@dataclass(frozen=True)
class _Prepared:
    """Middleware that gives `draft` as the reply of one call. A call that a judge makes meanwhile passes on."""

    depth = 1  # inside guards, masks and the user's own; outside what serves a model, such as budgets and caches
    frame: Frame
    draft: Message

    async def __call__(self, call: Call, next: Next) -> Any:
        return Reply(self.draft, NOTHING, source=SOURCE) if call.scope is self.frame else await next(call)


@dataclass(frozen=True)
class _Turns:
    scope: Scope
    thread: Thread

    async def say(self, draft: Message) -> Message:
        """`draft`, as it leaves the middleware."""
        frame, thread = Frame(self.scope, MODEL_CALL), self.thread
        if recorded := frame.replay(Reply):
            return recorded.message
        frame.use(Voice(frame), _Prepared(frame, draft))
        request = Request(list(thread.messages))
        call = ModelCall(
            scope=frame, name=_NO_MODEL.name, model=_NO_MODEL, request=request, transcript=thread.transcript
        )
        return (await make_model_call(call)).message

    async def call(self, tool: Tool, arguments: Mapping[str, Any]) -> tuple[dict[str, Any], ToolResult]:
        """The arguments that the tool was really given, which a reviewer may have changed, and its result."""
        record = self.scope.record
        place = digest(f"{record.id} {self.scope.path} {len(self.thread.messages)}")
        use = ToolUse(f"call_{place}", tool.name, bytes(encode(arguments)).decode())
        said = await self.say(Message("assistant", calls=(use,)))
        if not said.calls:  # middleware answered in its place
            raise _Concluded(said.text)
        turn, given = self.scope.child(REPLY_SCOPE), parse(said.calls[0].arguments)
        result = await call_tool(turn, tool, **given)
        self.thread.add(said, [result])
        started = record.started.get(f"{path_of(turn.path, segment(tool.name), 0)}/0")
        return decode(started.input) if started else given, result
