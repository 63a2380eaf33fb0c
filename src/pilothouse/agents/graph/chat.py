"""The ready-made conversation: think, act, answer, wait for the person."""

from collections.abc import Sequence

from pilothouse.agents.agent import Agent
from pilothouse.agents.graph.dialogue import Answer, Think, Tools
from pilothouse.agents.graph.edges import END, Choose, When
from pilothouse.agents.graph.graph import Graph
from pilothouse.agents.graph.node import named
from pilothouse.agents.graph.nodes import Ask
from pilothouse.oversight import Budget


def chat_graph(
    agent: Agent,
    *,
    name: str | None = None,
    goodbyes: Sequence[str] = ("bye", "goodbye", "再见"),
    max_steps: int = 1000,
) -> Graph:
    """`agent` as a graph that waits for the person after each answer, until they say one of `goodbyes`.

    The whole conversation is one run, within the agent's budget. Its result is the last answer.
    """
    endings = {_bare(word) for word in named(goodbyes)}
    return Graph(
        name or agent.name,
        agent=agent,
        nodes={"think": Think(), "act": Tools(), "answer": Answer(), "wait": Ask("{output}")},
        edges={
            "think": When("calls", then="act", otherwise="answer"),
            "act": "think",
            "answer": "wait",
            "wait": Choose(lambda state: END if _bare(state["input"]) in endings else "think", ["think", END]),
        },
        max_steps=max_steps,
        budget=Budget(model_calls=None, seconds=None),  # the agent's own holds for every call
    )


def _bare(text: str) -> str:
    return text.strip(" \n.!。！").casefold()
