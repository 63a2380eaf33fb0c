"""Think, act and answer as nodes. They are the agent loop's own functions, over one thread for the whole graph."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import partial
from typing import Any

from pilothouse.agents.agent import Agent
from pilothouse.agents.flow import Flow
from pilothouse.agents.graph.node import INPUT, OUTPUT, Fields, Node, Reading, Update, Visit
from pilothouse.agents.graph.shape import THREAD
from pilothouse.agents.output import Misfit
from pilothouse.agents.parts import as_text, input_for
from pilothouse.agents.react import NoAnswer, act, answer, think
from pilothouse.agents.thread import CORRECTION, Thread
from pilothouse.errors import UsageError
from pilothouse.kernel.scope import Scope
from pilothouse.kernel.values import clean
from pilothouse.models import Message, Model, Reply


class Dialogue(Flow):
    """A graph's agent during one run. Its thread has a scope of its own, and the same paths in it as any agent's."""

    thread: Thread

    def __init__(self, agent: Agent, graph: Scope) -> None:
        super().__init__(agent.name, agent.budgets, agent.middleware)
        self.agent = agent
        self.scope = graph.child(THREAD)
        self.scope.speaks = graph.speaks
        self._reply: Reply | None = None
        self._acted = False

    def parts(self) -> Iterable[Any]:
        return self.agent.parts()

    async def work(self, scope: Scope, prompt: Any) -> None:
        self.thread = await self.agent.open(scope, input_for(self.agent, prompt))

    @property
    def reply(self) -> Reply:
        if self._reply is None:
            raise UsageError("It needs a reply, so a think node must come before it.")
        return self._reply

    async def think(self, agent: Agent, prompt: Callable[[], Any], *, quiet: bool) -> Reply:
        """`prompt` begins the thread, and is the next message whenever the model has had the last word."""
        if self._reply is None:
            await self.drive(self.scope, prompt())
        elif self._reply.message.calls and not self._acted:
            raise UsageError("The model's tool calls have no results. A tools node must come between two thoughts.")
        elif not self._reply.message.calls and self._reply.finish == "complete":
            self.thread.add(self._reply.message)
            self.thread.add(Message("user", self.scope.remember(CORRECTION, lambda: as_text(prompt()))))
        self.scope.quiet = quiet
        self._reply, self._acted = await think(agent, self.scope, self.thread), False
        return self._reply

    async def act(self) -> None:
        if self.reply.message.calls and not self._acted:
            self.thread.add(self.reply.message, await act(self.agent, self.scope, self.thread, self.reply))
            self._acted = True


class DialogueNode(Node):
    """It works on the thread of the graph's `agent`."""

    replays = True

    @staticmethod
    def dialogue(visit: Visit) -> Dialogue:
        if visit.dialogue is None:
            raise UsageError("Think, tools and answer nodes need Graph(agent=...).")
        return visit.dialogue


class Think(DialogueNode):
    """One model call. The names of the tools that it calls, if any, are written to `calls`.

    `input` is the user's first message, and the next one whenever the model has answered. `model` and
    `instructions` replace the agent's for this node. Its text is streamed if it `speaks`.
    """

    def __init__(
        self,
        *,
        input: Fields = INPUT,
        calls: str = "calls",
        model: Model | str | None = None,
        instructions: str | None = None,
        speaks: bool = True,
    ) -> None:
        self._input, self._calls = Reading(input), calls
        self._own: dict[str, Any] = {} if model is None else {"model": Model.of(model)}
        self._own |= {} if instructions is None else {"instructions": clean(instructions)}
        self.fields, self.speaks = [*self._input.fields, calls], speaks

    def parts(self) -> Iterable[Any]:
        return self._own.values()

    async def run(self, scope: Scope, visit: Visit) -> Update:
        dialogue = self.dialogue(visit)
        agent = copy(dialogue.agent)
        vars(agent).update(self._own)
        reply = await dialogue.think(agent, partial(self._input.prompt, visit), quiet=scope.quiet)
        return {self._calls: [use.name for use in reply.message.calls]}


class Tools(DialogueNode):
    """Makes the tool calls of the latest reply, with their checks and approvals."""

    async def run(self, scope: Scope, visit: Visit) -> Update:
        await self.dialogue(visit).act()
        return None


class Answer(DialogueNode):
    """Writes the latest reply to `output`, as the agent's output type. One that was cut off or refused is an error."""

    def __init__(self, *, output: str = OUTPUT) -> None:
        self.fields = [output]

    async def run(self, scope: Scope, visit: Visit) -> Update:
        dialogue = self.dialogue(visit)
        if dialogue.reply.message.calls:
            raise UsageError("The latest reply calls tools, so it is no answer. Send it to a tools node.")
        try:
            return {self.fields[0]: answer(dialogue.agent, dialogue.reply, top=False)}
        except Misfit as misfit:
            raise NoAnswer(f"The answer did not fit {dialogue.agent.format.name}: {misfit}") from None
