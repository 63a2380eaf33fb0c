"""Credentials for a description's security schemes. They are read at each call, and no model sees them."""

import time
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import quote_plus, urlencode

from yarl import URL

from pilothouse.connectors.openapi.document import Document, Json
from pilothouse.connectors.openapi.exchange import ApiError, send
from pilothouse.connectors.openapi.request import Request
from pilothouse.connectors.openapi.styles import escape
from pilothouse.connectors.variables import expand
from pilothouse.errors import ToolError, UsageError, suggest
from pilothouse.secrets import Secret

Credential = str | Mapping[str, str]

CLIENT_FIELDS = {"client_id", "client_secret", "token_url", "scope"}
EARLY = 30  # seconds before a token expires at which it is renewed


@dataclass(repr=False)
class Auth:
    """`given` maps a scheme's name to its credential; a bare string is for the description's only scheme."""

    schemes: dict[str, Json]
    given: Mapping[str, Credential]
    _tokens: dict[tuple[str, str], tuple[str, float]] = field(default_factory=dict)

    @classmethod
    def of(cls, document: Document, given: str | Mapping[str, Credential] | None) -> "Auth":
        schemes = {name: document.resolve(one) for name, one in document.component("securitySchemes").items()}
        if not schemes and given:
            raise UsageError('The description has no security scheme. Use headers={"Authorization": ...} instead.')
        if isinstance(given, str):
            if len(schemes) > 1:
                raise UsageError(f"Say which scheme the credential is for: auth={{NAME: ...}}. {suggest('', schemes)}")
            given = dict.fromkeys(schemes, given)
        for name, credential in (given or {}).items():
            if name not in schemes:
                raise UsageError(f'The description has no security scheme "{name}". {suggest(name, schemes)}')
            _check(name, schemes[name], credential)
        return cls(schemes, given or {})

    @property
    def places(self) -> list[tuple[str, str]]:
        """Where the keys that we hold go, as (place, name)."""
        held = (self.schemes[name] for name in self.given)
        return [(scheme["in"], scheme["name"]) for scheme in held if scheme["type"] == "apiKey"]

    async def sign(self, request: Request, requirements: Sequence[Json] | None) -> None:
        """Meet the first requirement that we can. A description that states none gets every credential."""
        choices = [dict.fromkeys(self.given)] if requirements is None else requirements
        for name, scopes in next((one for one in choices if one and one.keys() <= self.given.keys()), {}).items():
            scheme, credential = self.schemes[name], self.given[name]
            kind = str(scheme.get("scheme", "bearer")).capitalize()
            if not isinstance(credential, str) and scheme["type"] == "http":
                request.set_header(
                    "authorization", _basic(f"{expand(credential['username'])}:", credential["password"])
                )
            elif not isinstance(credential, str):
                token = await self._token(name, credential, scopes or (), request.base)
                request.set_header("authorization", f"Bearer {token}")
            elif scheme["type"] == "apiKey":
                request.add(scheme["in"], scheme["name"], _secret(credential))
            else:
                value = _basic("", credential) if kind == "Basic" else f"{kind} {_secret(credential)}"
                request.set_header("authorization", value)

    def forget_tokens(self) -> bool:
        """After a 401. Says whether there were any, so that a new one might help."""
        had_any = bool(self._tokens)
        self._tokens.clear()
        return had_any

    async def _token(self, name: str, client: Mapping[str, str], scopes: Sequence[str], base: URL) -> str:
        scope = client.get("scope", " ".join(scopes))
        token, expires = self._tokens.get((name, scope), ("", 0.0))
        if time.monotonic() >= expires:
            token, lifetime = await _sign_in(_token_url(self.schemes[name], client, base), client, scope)
            Secret(token, renews=(id(self), name, scope))
            self._tokens[name, scope] = token, time.monotonic() + max(lifetime - EARLY, lifetime / 2)
        return token


def _check(name: str, scheme: Json, credential: Credential) -> None:
    kind = str(scheme.get("scheme", "")).lower() if scheme.get("type") == "http" else scheme.get("type")
    if kind in ("mutualTLS", "digest", "negotiate", None) or (kind == "apiKey" and not scheme.keys() >= {"in", "name"}):
        raise UsageError(f'The security scheme "{name}" ({kind}) is incomplete or not supported.')
    if isinstance(credential, str):
        return
    fields = set(credential) if isinstance(credential, Mapping) else set()
    if kind == "basic" and fields == {"username", "password"}:
        return
    if kind not in ("oauth2", "openIdConnect") or not {"client_id", "client_secret"} <= fields <= CLIENT_FIELDS:
        forms = "text, {username, password} for basic, or {client_id, client_secret, token_url, scope} for OAuth"
        raise UsageError(f'The credential for "{name}" ({kind}) has the wrong form. It is {forms}.')


def _secret(reference: str) -> str:
    value = expand(reference)
    Secret(escape(value))
    return Secret(value).reveal()


def _basic(user: str, password: str) -> str:
    return f"Basic {Secret(b64encode((user + _secret(password)).encode()).decode()).reveal()}"


def _token_url(scheme: Json, client: Mapping[str, str], base: URL) -> URL:
    """A description does not get to choose another host for the client's secret."""
    if "token_url" in client:
        return base.join(URL(expand(client["token_url"])))
    declared = ((scheme.get("flows") or {}).get("clientCredentials") or {}).get("tokenUrl")
    if not declared or (url := base.join(URL(declared))).origin() != base.origin():
        raise UsageError(f"Give the OAuth client a token_url. The description names {declared or 'none'}.")
    return url


async def _sign_in(url: URL, client: Mapping[str, str], scope: str) -> tuple[str, float]:
    """A token and its lifetime. The client's secret goes in a header, or in the form if the server refuses that."""
    login = {"client_id": expand(client["client_id"]), "client_secret": _secret(client["client_secret"])}
    form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
    headers = {"content-type": "application/x-www-form-urlencoded", "accept": "application/json"}
    basic = {"authorization": _basic(f"{quote_plus(login['client_id'])}:", quote_plus(login["client_secret"]))}
    try:
        reply = await send(Request("POST", url, headers=headers | basic, body=urlencode(form).encode()), 2**20)
        if reply.status in (400, 401):
            reply = await send(Request("POST", url, headers=headers, body=urlencode(form | login).encode()), 2**20)
    except ApiError as error:
        raise ToolError(f"Signing in failed, so nothing was sent: {error}") from None
    answer = reply.content if isinstance(reply.content, dict) else {}
    if reply.status != 200 or not isinstance(token := answer.get("access_token"), str):
        cause = f"{url.origin()} answered {reply.status} {answer.get('error', 'with no token')!s:.100}"
        raise ToolError(f"Signing in failed, so nothing was sent: {cause}.")
    lifetime = str(answer.get("expires_in"))
    return token, float(lifetime) if lifetime.isdecimal() else 300
