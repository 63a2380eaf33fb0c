"""Intents: routine requests, answered with no model."""

from typing import TYPE_CHECKING

from pilothouse.lazy import exports

if TYPE_CHECKING:
    from pilothouse.agents.intents.arguments import Argument as Argument
    from pilothouse.agents.intents.controller import ByIntent as ByIntent
    from pilothouse.agents.intents.intent import Intent as Intent
    from pilothouse.agents.intents.node import MatchIntent as MatchIntent
    from pilothouse.agents.intents.router import IntentRouter as IntentRouter

__getattr__, __all__ = exports(
    __name__,
    {
        "agents.intents.arguments": "Argument",
        "agents.intents.controller": "ByIntent",
        "agents.intents.intent": "Intent",
        "agents.intents.node": "MatchIntent",
        "agents.intents.router": "IntentRouter",
    },
)

MATCHING = "match_intent"
"""The name of the step that records a match."""
