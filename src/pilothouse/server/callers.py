"""From a request to its `Caller`."""

from starlette.requests import HTTPConnection

from pilothouse.access import Caller, Unauthenticated
from pilothouse.service.platform import Platform

SESSION_COOKIE = "pilothouse_session"


def platform_of(request: HTTPConnection) -> Platform:
    platform: Platform = request.scope["pilothouse.platform"]
    return platform


def address_of(request: HTTPConnection) -> str:
    return request.client.host if request.client else ""


def is_same_origin(request: HTTPConnection) -> bool:
    """Browsers send Sec-Fetch-Site to secure addresses, and Origin with every request that can change something."""
    if site := request.headers.get("sec-fetch-site"):
        return site in ("same-origin", "none")
    if origin := request.headers.get("origin"):
        return origin.partition("://")[2] == request.headers.get("host")
    return request.scope.get("method") in ("GET", "HEAD")


def credential_of(request: HTTPConnection) -> str | None:
    """A bearer token, or else the session cookie, which counts only for our own pages."""
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return token.strip()
    if (session := request.cookies.get(SESSION_COOKIE)) and not is_same_origin(request):
        raise Unauthenticated("A session cookie counts only for requests from this server's own pages.")
    return session


async def authenticate(request: HTTPConnection, *, counted: bool = True) -> Caller:
    """`counted`: towards the caller's rate limit."""
    platform, credential = platform_of(request), credential_of(request)
    access = platform.access
    caller = await (access.authenticate(credential, address_of(request)) if counted else access.identify(credential))
    if (origin := request.headers.get("origin")) and not is_same_origin(request):
        return await platform.assistants.from_origin(caller, origin.lower())
    return caller
