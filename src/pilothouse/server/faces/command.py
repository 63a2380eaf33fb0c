"""What `pilothouse --server` needs beyond the REST API."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import Query

from pilothouse.catalog import Version
from pilothouse.server.routes.answering import Note
from pilothouse.server.routing import Body, Call, api_router

router = api_router("command")


class ConfigFile(Body):
    document: dict[str, Any]
    force: bool = False
    note: Note = ""


@dataclass(frozen=True)
class Match:
    kind: str
    id: str


@router.get("/ids")
async def complete_id(
    call: Call, start: Annotated[str, Query(max_length=200)], of: Literal["runs", "waits"] = "runs"
) -> Match:
    """For staff: the only run whose id begins so; with `of=waits`, the only wait or run."""
    kinds = ("wait", "run") if of == "waits" else ("run",)
    return Match(*await call.platform.runs.complete(call.caller, start, *kinds))


@router.post("/config/file")
async def apply_config_file(call: Call, body: ConfigFile) -> Version:
    """Apply what has changed in pilothouse.yaml since it was last applied, and keep what has changed elsewhere."""
    return await call.platform.config.sync(call.caller, body.document, force=body.force, note=body.note)
