"""`create_app`: the routers, in one list, around a `Platform`."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

import pilothouse
from pilothouse.errors import PilothouseError
from pilothouse.server import reference
from pilothouse.server.chat import page as chat
from pilothouse.server.errors import answer_error
from pilothouse.server.faces import ag_ui, command, mcp, openai
from pilothouse.server.gateway import Gateway
from pilothouse.server.routes import (
    assistants,
    audit,
    config,
    conversations,
    evals,
    facts,
    feedback,
    health,
    inbox,
    knowledge,
    overview,
    people,
    runs,
    sign_in,
    suggestions,
    tools,
    upkeep,
    uploads,
)
from pilothouse.service.platform import Platform

# A request tries them in order, so the busiest come first.
ROUTERS = [
    assistants.router,
    conversations.router,
    runs.router,
    *(face.router for face in (openai, ag_ui, mcp, command)),
    inbox.router,
    uploads.router,
    facts.router,
    knowledge.router,
    tools.router,
    config.router,
    evals.router,
    suggestions.router,
    overview.router,
    people.router,
    audit.router,
    upkeep.router,
    feedback.router,
    sign_in.router,
    sign_in.public,
    health.router,
    health.public,
    reference.router,
    chat.router,
]


def create_app(platform: Platform) -> FastAPI:
    """The API as an ASGI app, which opens and closes the platform as it starts and stops.

    A mounted app is told of neither. It opens the platform at its first request, unless your own lifespan does
    `async with platform`, which also resumes runs at once and hands them back in good order.
    """

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with platform:
            yield

    app = FastAPI(
        title="Pilothouse",
        version=pilothouse.__version__,
        lifespan=lifespan,
        openapi_url=None,
        redirect_slashes=False,
        exception_handlers=dict.fromkeys((PilothouseError, RequestValidationError, HTTPException), answer_error),
        telemetry={
            "tracing": False,
            "metrics": False,
            "logs": False,
            "operation_spans": False,
            "auto_configure": False,
        },
    )
    for router in ROUTERS:
        app.include_router(router)
    app.add_middleware(Gateway, platform=platform)
    return app
