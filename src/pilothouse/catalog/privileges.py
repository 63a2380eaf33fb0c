"""What only a caller with CONFIGURE_HOST may configure. It is checked before anything is imported, read or started."""

import json
import re
import socket
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from ipaddress import ip_address
from typing import Any

from yarl import URL

from pilothouse.access import Forbidden
from pilothouse.catalog.documents import Where, dotted
from pilothouse.models.presets import presets
from pilothouse.web.addresses import Hosts, is_public

_ADDRESS = re.compile(r"(^|_)(url|uri|issuer|endpoint|host|address)$")


class NeedsHost(Forbidden):
    def __init__(self, where: Where, reason: str) -> None:
        self.where, self.advice = where, f"Only an admin may add or change this, because it {reason}."
        super().__init__(f"{dotted(where)}: {self.advice} Nothing was changed.")


class Privileges:
    """Notes each use of the host that a document makes. With `standing`, a use that is not among those is refused."""

    def __init__(self, standing: Collection[str] | None = None) -> None:
        self.used: set[str] = set()
        self._standing = standing

    def require(self, where: Where, what: Any, reason: Callable[[], str] | str) -> None:
        """`reason` says why `what` needs the host, or is empty if it turns out not to."""
        self.used.add(use := json.dumps([where, what], sort_keys=True))
        if self._standing is None or use in self._standing:
            return
        if why := reason if isinstance(reason, str) else reason():
            raise NeedsHost(where, why)


def private_address(settings: Any, allow: Sequence[str]) -> str:
    """Why the addresses among these settings need the host, or "" if they are allowed, or public and use TLS.

    A name's owner can later point it at a private host. That host has no certificate for it, so it is sent nothing.
    """
    for typed in _addresses(settings):
        try:
            url = URL(typed.strip() if "://" in typed else f"https://{typed.strip()}")
            host, port = url.raw_host or "", url.port or 443
        except ValueError:
            return "has an address that cannot be checked"
        if Hosts("allow", allow).cover(host, port):
            continue
        if url.scheme not in ("https", "wss"):
            return f"reaches {host:.100} without https, and that is not in project.allow"
        if not _is_public(host, port):
            return f"reaches {host:.100}, which is not a public address, nor in project.allow"
    return ""


def _addresses(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _addresses(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _addresses(item, name)
    elif value and isinstance(value, str | int | float) and _ADDRESS.search(name):
        yield str(value)


def _is_public(host: str, port: int) -> bool:
    """A name that cannot be looked up is not known to be."""
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        return False
    return all(is_public(ip_address(entry[4][0])) for entry in found)


def model_needs_host(settings: Mapping[str, Any]) -> str:
    provider = str(settings.get("name")).strip().lower().partition(":")[0]
    if provider == "local":
        return "starts a process on the server"
    if (preset := presets().get(provider)) is None:
        changed = settings.keys() & {"base_url", "options", "headers"}
        return "could send the server's own credentials elsewhere" if changed else ""
    if not settings.get("base_url") and settings.get("headers"):
        return "adds headers to requests that carry the server's key"
    return "reaches the server's own machine" if not settings.get("base_url") and "//localhost" in preset.url else ""
