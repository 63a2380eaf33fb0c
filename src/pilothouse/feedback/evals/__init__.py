"""Evals: cases that an agent must pass, run apart from production."""

from pilothouse.feedback.evals.archive import Archive
from pilothouse.feedback.evals.cases import Case, ExpectedCall, Probe, StandIn, Suite
from pilothouse.feedback.evals.comparison import Comparison, compare
from pilothouse.feedback.evals.files import load_suite
from pilothouse.feedback.evals.junit import junit
from pilothouse.feedback.evals.recording import case_from_run
from pilothouse.feedback.evals.results import Report, Summary, Trial
from pilothouse.feedback.evals.running import evaluate

__all__ = [
    "Archive",
    "Case",
    "Comparison",
    "ExpectedCall",
    "Probe",
    "Report",
    "StandIn",
    "Suite",
    "Summary",
    "Trial",
    "case_from_run",
    "compare",
    "evaluate",
    "junit",
    "load_suite",
]
