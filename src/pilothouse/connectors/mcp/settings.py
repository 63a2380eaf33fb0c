"""How to reach a server, with `${VARIABLE}` references that are read only when connecting."""

import re
from typing import Literal
from urllib.parse import parse_qsl, urlsplit

from msgspec import Struct
from msgspec.structs import replace

from pilothouse.connectors.variables import expand, expand_all
from pilothouse.errors import UsageError

Transport = Literal["auto", "http", "sse"]


class OAuth(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How to sign in to a server. With no settings, Pilothouse registers itself and a person signs in once.

    A client that you registered has a `client_id`, its `issuer`, and perhaps a `client_secret` or a PEM `private_key`.
    With `grant="client_credentials"` it signs in by itself. `redirect_uri` is a fixed loopback address, if the issuer
    needs one, and `client_metadata_url` is the address of your Client ID Metadata Document. `resource` is what the
    tokens are for, if that is not the server's URL.
    """

    grant: Literal["authorization_code", "client_credentials"] = "authorization_code"
    issuer: str = ""
    client_id: str = ""
    client_secret: str = ""
    private_key: str = ""
    algorithm: str = "RS256"
    scopes: tuple[str, ...] | None = None
    resource: str = ""
    redirect_uri: str = ""
    client_metadata_url: str = ""

    def __post_init__(self) -> None:
        if (self.client_id or self.client_secret or self.private_key) and not (self.client_id and self.issuer):
            raise UsageError("An OAuth client needs its client_id and its issuer, which alone is sent its secret.")
        if self.grant == "client_credentials" and not (self.client_secret or self.private_key):
            raise UsageError("The client_credentials grant needs a client_secret or a private_key.")

    def __repr__(self) -> str:
        return f"OAuth(grant={self.grant!r}, client_id={self.client_id!r})"


class Settings(Struct, frozen=True, kw_only=True):
    """The arguments of an `MCPServer`."""

    name: str
    command: str
    args: tuple[str, ...]
    env: dict[str, str]
    cwd: str
    url: str
    transport: Transport
    headers: dict[str, str]
    oauth: OAuth | None
    trusted: bool
    errors_are_refusals: bool
    send_user: bool
    user_header: str
    connect_timeout: float

    def __post_init__(self) -> None:
        if not (0 < len(self.name) <= 100 and self.name.isprintable()):
            raise UsageError("Its name must be 1 to 100 printable characters.")
        if bool(self.command) == bool(self.url):
            raise UsageError("Give either a command or a url.")
        if self.command and (self.headers or self.oauth or self.user_header):
            raise UsageError("A command has no headers, token or oauth. Pass its credentials in env.")
        if self.url and not self.url.lower().startswith(("http://", "https://", "${")):
            raise UsageError("Its url must start with http:// or https://.")
        if self.oauth and "authorization" in map(str.lower, self.headers):
            raise UsageError("Give either oauth or a token.")
        if self.user_header and not re.fullmatch(r"[\w-]+", self.user_header, re.ASCII):
            raise UsageError(f"{self.user_header!r} is not the name of a header.")
        if self.user_header and not self.send_user:
            raise UsageError("A user_header needs send_user.")
        if not 0 < self.connect_timeout <= 3600:
            raise UsageError("connect_timeout is a positive number of seconds, at most 3600.")

    def __repr__(self) -> str:
        return f"Settings({self.name!r})"

    def resolved(self) -> "Settings":
        """With the variables' values in place. Those that look like credentials are scrubbed from now on."""
        url, headers = expand(self.url), expand_all(self.headers)
        expand_all(dict(parse_qsl(urlsplit(url).query)))
        for name, value in headers.items():
            if not (value.isascii() and value.isprintable()):
                raise UsageError(f"The header {name} has a character that HTTP does not allow.")
        command, args, cwd = expand(self.command), tuple(map(expand, self.args)), expand(self.cwd)
        return replace(self, command=command, args=args, cwd=cwd, env=expand_all(self.env), url=url, headers=headers)
