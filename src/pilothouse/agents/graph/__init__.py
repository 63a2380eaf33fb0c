"""Graphs: a typed state, nodes that update it, and edges that say which run next."""

from pilothouse import plugins
from pilothouse.agents.graph.chat import chat_graph
from pilothouse.agents.graph.dialogue import Answer, Think, Tools
from pilothouse.agents.graph.edges import END, Choose, Switch, When
from pilothouse.agents.graph.graph import Graph
from pilothouse.agents.graph.langgraph import LangGraph
from pilothouse.agents.graph.mermaid import Trail, draw_run, trails
from pilothouse.agents.graph.node import Node, Visit
from pilothouse.agents.graph.nodes import Ask, Call, Each, Evaluate, Route, Set, Step
from pilothouse.agents.graph.retrieve import Retrieve
from pilothouse.agents.graph.walk import NodeFailed

__all__ = [
    "END",
    "Answer",
    "Ask",
    "Call",
    "Choose",
    "Each",
    "Evaluate",
    "Graph",
    "LangGraph",
    "Node",
    "NodeFailed",
    "Retrieve",
    "Route",
    "Set",
    "Step",
    "Switch",
    "Think",
    "Tools",
    "Trail",
    "Visit",
    "When",
    "chat_graph",
    "draw_run",
    "trails",
]

for _kind in (Answer, Ask, Call, Each, Evaluate, LangGraph, Retrieve, Route, Set, Step, Think, Tools):
    plugins.register("node", _kind.__name__.lower(), _kind)
plugins.register("node", "agent", Call)
plugins.register("node", "intent", "pilothouse.agents.intents.node:MatchIntent")
