"""The audit trail, erasure and retention."""

from collections.abc import AsyncIterator
from datetime import timedelta
from typing import Literal

from fastapi import Response
from fastapi.responses import StreamingResponse
from pydantic import AwareDatetime, Field

from pilothouse.access.caller import Name
from pilothouse.oversight.audit.entries import AuditEntry
from pilothouse.oversight.audit.reports import Erasure, Verification
from pilothouse.server.routes.answering import Id, Note
from pilothouse.server.routing import Body, Call, Paged, api_router, download
from pilothouse.service.paging import Page

router = api_router("audit", prefix="/v1/audit")


class Check(Body):
    checkpoint: Id | None = Field(default=None, description="An earlier check's, to find a journal that was set back.")


class Purge(Body):
    reason: Note = ""
    dry_run: bool = False


class UserErasure(Purge):
    user: Name


class Retention(Purge):
    days: float = Field(ge=0, le=36_500)


@router.get("/acts")
async def list_acts(call: Call, paging: Paged) -> Page[AuditEntry]:
    """What was done outside runs, such as to users, keys and configuration; the latest first."""
    return await call.platform.audit.acts(call.caller, paging)


@router.get("/export", response_class=Response)
async def export_trail(
    call: Call,
    format: Literal["jsonl", "csv"] = "jsonl",
    user: str | None = None,
    agent: str | None = None,
    run_id: str | None = None,
    since: AwareDatetime | None = None,
    until: AwareDatetime | None = None,
) -> Response:
    """Every line of the trail that the filters let through."""
    lines = call.platform.audit.export(
        call.caller, format, user=user, agent=agent, run_id=run_id, since=since, until=until
    )
    first = [await anext(lines, ""), await anext(lines, "")]  # a bad filter is refused after CSV's heading

    async def whole() -> AsyncIterator[str]:
        yield "".join(first)
        async for line in lines:
            yield line

    return StreamingResponse(whole(), media_type="application/octet-stream", headers=download(f"audit.{format}"))


@router.post("/verify")
async def verify_trail(call: Call, body: Check) -> Verification:
    """All is well if there are no `findings`."""
    return await call.platform.audit.verify(call.caller, body.checkpoint)


@router.post("/erase")
async def erase_user(call: Call, body: UserErasure) -> Erasure:
    """Erase for good the content of a user's ended runs, with their conversations, uploads and facts."""
    return await call.platform.audit.erase(call.caller, body.user, reason=body.reason, dry_run=body.dry_run)


@router.post("/retain")
async def retain(call: Call, body: Retention) -> Erasure:
    """Erase for good the content of runs, and the uploads, that are older than `days`."""
    return await call.platform.audit.retain(call.caller, timedelta(body.days), reason=body.reason, dry_run=body.dry_run)
