"""The pages for running agents: overview, playground, inbox and runs."""

from pilothouse.console.operate import compare, conversation, inbox, overview, playground, run, runs

__all__ = ["compare", "conversation", "inbox", "overview", "playground", "run", "runs"]
