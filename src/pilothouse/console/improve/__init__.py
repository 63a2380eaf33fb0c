"""The pages that turn use into improvement: review, evals, suggestions and training data."""

from pilothouse.console.improve import evals, export, reports, review, suggestions

__all__ = ["evals", "export", "reports", "review", "suggestions"]
