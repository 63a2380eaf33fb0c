from typing import TypedDict

import pytest

from pilothouse.agents.graph import END, Graph, LangGraph

langgraph = pytest.importorskip("langgraph.graph")


class State(TypedDict):
    text: str
    words: int


def graph_around(node, **options):
    builder = langgraph.StateGraph(State).add_node("inner", node).add_edge(langgraph.START, "inner")
    nodes = {"legacy": LangGraph(builder.compile(**options), input="text", output="words")}
    return Graph("g", nodes=nodes, edges={"legacy": END})


async def test_a_compiled_graph_is_one_step_and_a_write(runtime):
    run = await runtime.run(graph_around(lambda state: {"words": len(state["text"].split())}), {"text": "one two"})
    assert run.output == {"text": "one two", "words": 2}
    assert [(it.name, it.effect) for it in (await runtime.record(run.id)).started.values()] == [("langgraph", "write")]


async def test_an_interrupt_is_not_taken_for_a_result(runtime):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import interrupt

    graph = graph_around(lambda state: {"words": interrupt("How many?")}, checkpointer=InMemorySaver())
    assert "interrupted itself" in (await runtime.run(graph, {"text": "one"})).reason
