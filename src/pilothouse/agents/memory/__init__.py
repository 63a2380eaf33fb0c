"""What an agent keeps: a conversation within the model's window, and facts about a user beyond it."""

from typing import TYPE_CHECKING

from pilothouse.lazy import exports

if TYPE_CHECKING:
    from pilothouse.agents.memory.compaction import Compaction as Compaction
    from pilothouse.agents.memory.facts import Fact as Fact, Facts as Facts
    from pilothouse.agents.memory.toolset import Memory as Memory
else:
    __getattr__, __all__ = exports(
        __name__,
        {
            "agents.memory.compaction": "Compaction",
            "agents.memory.facts": "Fact Facts",
            "agents.memory.toolset": "Memory",
        },
    )
