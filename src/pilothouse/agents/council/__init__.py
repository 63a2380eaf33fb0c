"""The council pattern: controllers decide, skills and chains do, evaluators score, and a filter keeps the best."""

from pilothouse.agents.council.chains import If, Map, Parallel, Sequence, While
from pilothouse.agents.council.choice import ModelController
from pilothouse.agents.council.controllers import Controller, Progress, Rules, Sequential, Task
from pilothouse.agents.council.council import Council
from pilothouse.agents.council.evaluators import EvaluationFailed, Evaluator, ModelJudge, Score, as_evaluator
from pilothouse.agents.council.results import Filter, Result, SkillFailed
from pilothouse.agents.council.skills import Skill

__all__ = [
    "Controller",
    "Council",
    "EvaluationFailed",
    "Evaluator",
    "Filter",
    "If",
    "Map",
    "ModelController",
    "ModelJudge",
    "Parallel",
    "Progress",
    "Result",
    "Rules",
    "Score",
    "Sequence",
    "Sequential",
    "Skill",
    "SkillFailed",
    "Task",
    "While",
    "as_evaluator",
]
