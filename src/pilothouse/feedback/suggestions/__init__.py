"""Suggestions: intents, FAQ entries and tools' example requests, proposed from well-rated runs."""

from pilothouse.feedback.suggestions.board import Suggestions
from pilothouse.feedback.suggestions.proposals import KnownIntent
from pilothouse.feedback.suggestions.savings import Saving
from pilothouse.feedback.suggestions.suggestion import Edits, Suggestion

__all__ = ["Edits", "KnownIntent", "Saving", "Suggestion", "Suggestions"]
