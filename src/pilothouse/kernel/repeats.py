"""Why a write needs a person after a fork or a rollback: it may have been made in a past that the run cannot see."""

from collections.abc import Sequence

from msgspec import Raw

from pilothouse.kernel.approvals import recorded
from pilothouse.kernel.record import Record, ancestors

ROLLED_BACK = "The same call was made in a turn that was rolled back, and it was not undone."


def after_fork(record: Record, earlier: Sequence[Record], name: str) -> str:
    """In the later turns of a fork's own conversation it holds until one of them has made that write."""
    if record.forked and (objection := record.forked.objection(name)):
        return objection
    for place, run in enumerate(earlier):
        fork = run.forked
        branched_off = fork and fork.history is not None and name in fork.wrote
        if fork and branched_off and not any(it.name == name for since in earlier[place:] for it in since.writes()):
            return fork.objection(name)
    return ""


def after_rollback(earlier: Sequence[Record], name: str, given: Raw) -> str:
    """For a step that is no tool call. It holds until a turn that stands has had that step."""
    if any(run.undone for run in earlier):
        for run in reversed(earlier):
            steps = run.writes() if run.undone else run.started.values()
            if any(step.name == name and step.input == given for step in steps):
                return ROLLED_BACK if run.undone else ""
    return ""


def was_warned(record: Record, call: str) -> bool:
    """Whether a person approved this call of a duplicated run, having been told that it is one."""
    mark = record.duplicated
    return mark is not None and any(
        asked.seq > mark.seq and asked.reason.startswith(mark.reason) and not record.decided[asked.path].expired
        for asked in recorded(record, call)
    )


def is_inside_approved(record: Record, path: str, reason: str) -> bool:
    """Whether a step belongs to a call that was put to a person for this reason. A rejected call has no steps."""
    return any(reason in asked.reason for call in ancestors(path) for asked in recorded(record, call))
