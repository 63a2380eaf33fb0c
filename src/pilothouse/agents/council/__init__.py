"""The council pattern: controllers decide, skills and chains do, evaluators score, and a filter keeps the best."""

from pilothouse.agents.council.evaluators import EvaluationFailed, Evaluator, ModelJudge, Score, as_evaluator

__all__ = ["EvaluationFailed", "Evaluator", "ModelJudge", "Score", "as_evaluator"]
