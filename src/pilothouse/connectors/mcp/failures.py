"""What a failed request proves. Only a request that provably never ran counts as refused, or is sent again."""

import re

import httpx2
import mcp_types as types
from mcp.client.oauth import AuthorizationRequiredError, OAuthError
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from pilothouse.connectors.mcp.transports import Errand
from pilothouse.errors import PilothouseError

_UNSENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout)
_REFUSING_STATUSES = (401, 403, 404, 405, 413, 415, 429)
# The SDK itself says INVALID_REQUEST or PARSE_ERROR of an answer that it cannot read, so those prove nothing.
_REFUSING_CODES = (
    types.METHOD_NOT_FOUND,
    types.INVALID_PARAMS,
    types.MISSING_REQUIRED_CLIENT_CAPABILITY,
    types.URL_ELICITATION_REQUIRED,
)
# TypeScript servers say INVALID_PARAMS also after a tool has run, if what it returned does not fit its schema.
_ABOUT_OUTPUT = re.compile(r"output (schema|validation)|structured content", re.IGNORECASE)


class Unavailable(PilothouseError):
    """The server cannot be reached, or will not list its tools."""


class ServerError(PilothouseError):
    """A call failed after the server may have begun it."""


def is_stale(error: Exception, errand: Errand, *, has_session: bool) -> bool:
    """Whether the request never ran, and would fare better on a new connection."""
    if isinstance(error, SessionNotFoundError):
        return True
    if errand.accepted or not isinstance(error, MCPError):
        return False
    forgotten = has_session and errand.status in (400, 404)  # many servers say 400 of a session that they have lost
    outdated = error.code in (types.HEADER_MISMATCH, types.UNSUPPORTED_PROTOCOL_VERSION)
    return forgotten or outdated or isinstance(error.__cause__, _UNSENT)


def is_refusal(error: Exception, errand: Errand) -> bool:
    if isinstance(error, OAuthError) or errand.status in _REFUSING_STATUSES:
        return True
    return isinstance(error, MCPError) and error.code in _REFUSING_CODES and not _ABOUT_OUTPUT.search(error.message)


def root_of(error: BaseException) -> BaseException:
    return root_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error


def describe(error: BaseException, status: int, server: str) -> str:
    """In words for whoever must mend it. It never quotes the URL, which may hold a key."""
    if isinstance(error, AuthorizationRequiredError):
        return f"{error}. Sign in with: pilothouse mcp login {server}"
    if isinstance(error, OAuthError):
        return f"Signing in failed: {error}."
    if isinstance(error, httpx2.HTTPStatusError):
        status, error = error.response.status_code, Exception(error.response.reason_phrase)
    if status in (401, 403):
        return f"It answered HTTP {status}. Check its token or headers, or switch oauth on."
    if isinstance(error, ConnectionClosedError) and error.__cause__:
        error = error.__cause__
    text = str(error).partition("\n")[0].rstrip(".") or type(error).__name__
    if isinstance(error, MCPError) and error.code == types.URL_ELICITATION_REQUIRED:
        text = f"{text}. The user must first open a page: {error.data}"
    return f"It answered HTTP {status}: {text}." if status >= 400 else f"{text}."
