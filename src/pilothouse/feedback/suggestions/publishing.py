"""An accepted suggestion, as a change to a configuration."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

from pilothouse.agents.flow import Flow
from pilothouse.catalog import Assembly
from pilothouse.catalog.documents import Document
from pilothouse.errors import Conflict, UsageError, suggest
from pilothouse.feedback.suggestions.clusters import wording_of
from pilothouse.feedback.suggestions.proposals import KnownIntent
from pilothouse.feedback.suggestions.suggestion import Suggestion

_ROUTER = "intents"
# Above the default: examples from traffic lack the questions that a router got wrong, so they flatter it.
_PRECISION = 0.985


def known_intents(assembly: Assembly) -> Iterator[KnownIntent]:
    """Those with a fixed reply, wherever they answer first."""
    places = [(name, "") for name in assembly.names("agents") if name not in assembly.assistants]
    for name, spec in assembly.assistants.items():
        places += [(name, path) for path in {spec.scene, *(it.path for it in assembly.scenes.within(spec.scene))}]
    for assistant, scene in places:
        item = assembly.document["agents"][_flow(assembly, assistant, scene).name]
        unrelated = _texts(item, "unrelated")
        for intent in item["intents"] if item.get("kind") == _ROUTER else ():
            if (reply := intent.get("reply")) and not intent.get("tool"):
                replies = [*map(str, reply.values() if isinstance(reply, dict) else [reply])]
                yield KnownIntent(intent["name"], replies, _texts(intent, "examples"), assistant, scene, unrelated)


def changed(assembly: Assembly, suggestion: Suggestion) -> Document:
    """The assembly's document, with the intent or the examples."""
    if any("${" in text for text in (suggestion.answer, *suggestion.examples, *suggestion.unrelated)):
        raise UsageError('A configuration would read "${" as a variable. Take it out of the answer and the examples.')
    document, flow = deepcopy(assembly.document), _flow(assembly, suggestion.assistant, suggestion.scene)
    if suggestion.kind == "tool_examples":
        _teach_tool(document, assembly, flow, suggestion)
        return document
    if (router := document["agents"][flow.name]).get("kind") != _ROUTER:
        router = _put_router_before(document, assembly, flow.name, suggestion)
    intents = router["intents"]
    same = next((it for it in intents if it["name"] == suggestion.name), None)
    if suggestion.kind == "intent_examples" and same:
        same["examples"] = [*dict.fromkeys([*_texts(same, "examples"), *suggestion.examples])]
    elif suggestion.kind == "intent" and not same:
        reply = suggestion.answer.replace("{", "{{").replace("}", "}}")
        intents.append({"name": suggestion.name, "reply": reply, "examples": suggestion.examples})
    else:
        problem = "already has an intent" if same else "no longer has the intent"
        raise Conflict(f'"{flow.name}" {problem} "{suggestion.name}". Nothing was changed.')
    taught = {wording_of(text) for intent in intents for text in _texts(intent, "examples")}
    near_misses = dict.fromkeys([*_texts(router, "unrelated"), *suggestion.unrelated])
    router["unrelated"] = [text for text in near_misses if wording_of(text) not in taught]
    return document


def bases_of(assembly: Assembly, suggestion: Suggestion) -> list[str]:
    """The knowledge bases that its assistant searches."""
    agent = _flow(assembly, suggestion.assistant, suggestion.scene).name
    return assembly.reach("", suggestion.scene, "").bases(agent)


def base_for(assembly: Assembly, suggestion: Suggestion) -> str:
    """The one of those, if there is just one."""
    if len(bases := bases_of(assembly, suggestion)) != 1:
        known = ", ".join(assembly.names("knowledge")) or "none"
        raise UsageError(f"Say which knowledge base gets the entry. The configuration has: {known}.")
    return bases[0]


def _texts(item: dict[str, Any], key: str) -> list[str]:
    given = item.get(key) or []
    return list(map(str, given if isinstance(given, list) else [given]))


def _flow(assembly: Assembly, assistant: str, scene: str) -> Flow:
    if assistant in assembly.assistants:
        return assembly.assistant_entry(assistant, scene=scene).flow
    if assistant not in assembly.names("agents"):
        raise UsageError(f'"{assistant}" is not in the stored configuration. Copy the suggestion into it by hand.')
    return assembly.agent(assistant)


def _put_router_before(document: Document, assembly: Assembly, agent: str, suggestion: Suggestion) -> dict[str, Any]:
    """A new router takes the agent's place for this assistant or scene alone."""
    if (spec := assembly.assistants.get(suggestion.assistant)) is None:
        raise UsageError(f'"{agent}" has no intents, and the runs came through no assistant that could be given some.')
    scene, number = suggestion.scene or spec.scene, 1
    while (name := f"{agent[:50]}-intents{f'-{number}' * (number > 1)}") in document["agents"]:
        number += 1
    router = document["agents"][name] = {"kind": _ROUTER, "fallback": agent, "precision": _PRECISION, "intents": []}
    section, key = ("assistants", suggestion.assistant) if scene == spec.scene else ("scenes", scene)
    document[section][key]["agent"] = name
    if scene and assembly.scenes.listed(scene, "agents")[1] is None:  # the scene admits only the agents that it lists
        there = document["scenes"][scene]
        there["agents"] = [*dict.fromkeys([*_texts(there, "agents"), agent, name])]
    return router


def _teach_tool(document: Document, assembly: Assembly, flow: Flow, suggestion: Suggestion) -> None:
    sets = [assembly.toolset(name) for section, name in assembly.used_by(flow.name) if section == "toolsets"]
    tools = {tool.name: tool for toolset in sets for tool in toolset.known}
    if (tool := tools.get(suggestion.name)) is None or tool.member is None:
        raise UsageError(f'No toolset of "{flow.name}" has "{suggestion.name}". {suggest(suggestion.name, tools)}')
    settings = document["toolsets"][tool.member.toolset].setdefault("settings", {})
    own = settings.get(tool.member.name, {})  # it keeps its place: moved last, it would overrule patterns after it
    settings[tool.member.name] = {**own, "examples": [*dict.fromkeys([*tool.examples, *suggestion.examples])]}
