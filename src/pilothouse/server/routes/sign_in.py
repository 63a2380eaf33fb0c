"""Signing a browser in with a link, a key or an identity provider, and out again."""

from dataclasses import dataclass
from importlib.resources import files

from fastapi import Response
from fastapi.responses import HTMLResponse, RedirectResponse
from pydantic import Field

from pilothouse.access import Forbidden, Limits
from pilothouse.access.credentials import SESSION
from pilothouse.access.sign_on import ATTEMPT_SECONDS, SignOn
from pilothouse.errors import NotFound, UsageError
from pilothouse.server.callers import SESSION_COOKIE, address_of, is_same_origin
from pilothouse.server.routing import Body, Call, api_router

router = api_router("sign-in")
public = api_router("sign-in", prefix="", public=True, largest_body=2**14)

_ATTEMPT_COOKIE = "pilothouse_sign_on"
_POLICY = "default-src 'none'; script-src 'self'; connect-src 'self'; style-src 'unsafe-inline'; frame-ancestors 'none'"
_PAGES = files("pilothouse.server") / "pages"


class Proof(Body):
    secret: str = Field(max_length=1000, description="An API key, or what follows the # of a sign-in link.")


@dataclass(frozen=True)
class Me:
    user: str
    roles: list[str]
    permissions: list[str]
    kind: str
    limits: Limits


@dataclass(frozen=True)
class Ways:
    single_sign_on: bool


@router.get("/me")
async def who_am_i(call: Call) -> Me:
    caller = call.caller
    return Me(caller.user, sorted(caller.roles), sorted(caller.permissions), caller.kind, caller.limits)


@router.post("/sign-out")
async def sign_out(call: Call) -> Response:
    if call.caller.kind != "session":
        raise UsageError("Only a browser's session can be signed out. An admin can revoke a key.")
    await call.platform.people.credentials.revoke(call.caller, call.caller.credential)
    return _with_cookie(call, Response(None, 204), SESSION_COOKIE, "", 0)


@public.get("/v1/sign-in")
async def ways_to_sign_in(call: Call) -> Ways:
    return Ways(call.platform.sign_on is not None)


@public.post("/v1/sign-in", status_code=204)
async def sign_in(call: Call, body: Proof) -> Response:
    """Sets the session cookie, which lasts 12 hours."""
    if "origin" in call.headers and not is_same_origin(call):
        raise Forbidden("Sign in on this server's own page.")
    with call.platform.access.attempt(address_of(call)):
        session = await call.platform.people.credentials.sign_in(body.secret)
    return _with_session(call, Response(None, 204), session)


@public.get("/v1/sign-in/oidc", status_code=303, response_class=Response)
async def begin_single_sign_on(call: Call) -> Response:
    """Sends the browser to the identity provider."""
    url, attempt = await _sign_on(call).begin(f"{call.home}/v1/sign-in/oidc/callback")
    return _with_cookie(call, RedirectResponse(url, 303), _ATTEMPT_COOKIE, attempt, ATTEMPT_SECONDS)


@public.get("/v1/sign-in/oidc/callback", status_code=303, response_class=Response)
async def finish_single_sign_on(call: Call) -> Response:
    """Where the identity provider sends the browser back to."""
    with call.platform.access.attempt(address_of(call)):
        session = await _sign_on(call).finish(call.query_params, call.cookies.get(_ATTEMPT_COOKIE, ""))
    # By way of our own page: a browser that comes straight from the provider counts as another site's.
    onward = RedirectResponse(f"{call.home}/sign-in", 303)
    return _with_session(call, _with_cookie(call, onward, _ATTEMPT_COOKIE, "", 0), session)


@public.get("/sign-in", include_in_schema=False)
async def page() -> Response:
    """A link's token follows its #, so no log holds it, and a mail scanner that opens the link does not use it up."""
    return HTMLResponse((_PAGES / "sign-in.html").read_bytes(), headers={"Content-Security-Policy": _POLICY})


@public.get("/sign-in.js", include_in_schema=False)
async def script() -> Response:
    return Response((_PAGES / "sign-in.js").read_bytes(), media_type="text/javascript")


def _sign_on(call: Call) -> SignOn:
    if call.platform.sign_on is None:
        raise NotFound("Single sign-on is not set up. It needs PILOTHOUSE_OIDC_ISSUER and PILOTHOUSE_OIDC_CLIENT_ID.")
    return call.platform.sign_on


def _with_session(call: Call, response: Response, session: str) -> Response:
    return _with_cookie(call, response, SESSION_COOKIE, session, int(SESSION.total_seconds()))


def _with_cookie(call: Call, response: Response, name: str, value: str, seconds: int) -> Response:
    path, secure = call.scope.get("root_path") or "/", call.home.startswith("https:")
    response.set_cookie(name, value, seconds, path=path, secure=secure, httponly=True, samesite="lax")
    return response
