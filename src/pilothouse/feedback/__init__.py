"""Ratings, and what becomes of them: a review queue, training data, evals and suggestions."""

from typing import TYPE_CHECKING

from pilothouse.lazy import exports

if TYPE_CHECKING:
    from pilothouse.feedback.datasets.choice import Choice as Choice
    from pilothouse.feedback.datasets.export import Export as Export
    from pilothouse.feedback.importing import import_conversations as import_conversations
    from pilothouse.feedback.labels import Correction as Correction, Label as Label, Ranking as Ranking, Sheet as Sheet
    from pilothouse.feedback.ratings import Feedback as Feedback
    from pilothouse.feedback.review import Review as Review

__getattr__, __all__ = exports(
    __name__,
    {
        "feedback.datasets.choice": "Choice",
        "feedback.datasets.export": "Export",
        "feedback.importing": "import_conversations",
        "feedback.labels": "Correction Label Ranking Sheet",
        "feedback.ratings": "Feedback",
        "feedback.review": "Review",
    },
)
