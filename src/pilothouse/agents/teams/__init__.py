"""Teams of agents, and the messages between them."""

from pilothouse.agents.teams.collaboration import Collaboration, NoAgreement
from pilothouse.agents.teams.ledger import Envelope
from pilothouse.agents.teams.master import Master, Report, WorkerFailed
from pilothouse.agents.teams.network import Network
from pilothouse.agents.teams.office import Deadlock, MessageFailed, RequestTimeout
from pilothouse.agents.teams.pipeline import Pipeline
from pilothouse.agents.teams.post import Post
from pilothouse.agents.teams.router import Router, hand_off
from pilothouse.agents.teams.tools import message_tools

__all__ = [
    "Collaboration",
    "Deadlock",
    "Envelope",
    "Master",
    "MessageFailed",
    "Network",
    "NoAgreement",
    "Pipeline",
    "Post",
    "Report",
    "RequestTimeout",
    "Router",
    "WorkerFailed",
    "hand_off",
    "message_tools",
]
