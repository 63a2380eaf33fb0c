"""One search component for documents, intents, memories and tools: text analysis, embedders and a hybrid index."""

from typing import TYPE_CHECKING

from pilothouse.lazy import exports

if TYPE_CHECKING:
    from pilothouse.search.embedders import Embedder as Embedder
    from pilothouse.search.index import Entry as Entry, Hit as Hit, Index as Index
    from pilothouse.search.intents import Intents as Intents

__getattr__, __all__ = exports(
    __name__,
    {
        "search.embedders": "Embedder",
        "search.index": "Entry Hit Index",
        "search.intents": "Intents",
    },
)
