"""Suggested intents, FAQ entries and examples. There is no way to accept several at once."""

from pilothouse.feedback.suggestions import Edits, Saving, Suggestion
from pilothouse.feedback.suggestions.suggestion import State
from pilothouse.server.routing import Call, Paged, api_router
from pilothouse.service.paging import Page

router = api_router("suggestions", prefix="/v1/suggestions")


@router.get("")
async def list_suggestions(call: Call, paging: Paged, state: State = "open") -> Page[Suggestion]:
    return paging.slice(await call.platform.suggestions.all(call.caller, state))


@router.post("/refresh")
async def refresh_suggestions(call: Call) -> None:
    """Work out the open suggestions anew, from the ratings as they stand."""
    await call.platform.suggestions.refresh(call.caller)


@router.get("/savings")
async def list_savings(call: Call, paging: Paged) -> Page[Saving]:
    return paging.slice(await call.platform.suggestions.saved(call.caller))


@router.get("/{suggestion}")
async def get_suggestion(call: Call, suggestion: str) -> Suggestion:
    return await call.platform.suggestions.get(call.caller, suggestion)


@router.post("/{suggestion}/accept")
async def accept_suggestion(call: Call, suggestion: str, body: Edits) -> Suggestion:
    """Send {} to accept it as it is."""
    return await call.platform.suggestions.accept(call.caller, suggestion, body)


@router.post("/{suggestion}/dismiss")
async def dismiss_suggestion(call: Call, suggestion: str) -> Suggestion:
    return await call.platform.suggestions.dismiss(call.caller, suggestion)
