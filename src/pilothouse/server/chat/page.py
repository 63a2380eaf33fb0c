"""Serving the page and its files. They hold nothing private, so they take no credential."""

import re
from pathlib import Path

from fastapi import Response
from fastapi.responses import FileResponse
from starlette.staticfiles import StaticFiles

from pilothouse.server.routing import Call, api_router

router = api_router("chat", prefix="/chat", public=True)

_FOLDER = Path(__file__).parent
_FILES = StaticFiles(directory=_FOLDER / "static")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src blob: data:; "
    "media-src blob:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types answer"
)
_SOURCE = re.compile(r"\*|https?://[a-z0-9.:-]+")  # anything else could add to the policy


@router.get("/widget.js", include_in_schema=False)
async def widget(call: Call) -> Response:
    return await asset(call, "widget.js")


@router.get("/static/{file}", include_in_schema=False)
async def asset(call: Call, file: str) -> Response:
    response = await _FILES.get_response(file, call.scope)
    response.headers["Cache-Control"] = "no-cache"
    return response


@router.get("/{assistant}", include_in_schema=False)
async def page(call: Call, assistant: str) -> Response:
    sites = filter(_SOURCE.fullmatch, sorted(await call.platform.assistants.origins(assistant)))
    policy = " ".join([f"{_POLICY}; frame-ancestors 'self'", *sites])
    headers = {"Content-Security-Policy": policy, "Referrer-Policy": "no-referrer"}
    return FileResponse(_FOLDER / "page.html", headers=headers)
