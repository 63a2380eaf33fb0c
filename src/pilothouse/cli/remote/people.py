"""A server's users, keys, issuers and secrets."""

from typing import Any

import msgspec

from pilothouse.access import Caller, Credential, Issuer, Limits, StoredSecret, User
from pilothouse.cli.remote.link import Link, segment


class RemoteAccess:
    """The part of `Access` that the command uses. The server knows its caller by the key, so `caller` is ignored."""

    def __init__(self, link: Link) -> None:
        self.users, self.credentials = _Users(link), _Credentials(link)
        self.issuers, self.secrets = _Issuers(link), _Secrets(link)


class _Group:
    path: str

    def __init__(self, link: Link) -> None:
        self._link = link

    async def remove(self, caller: Caller, name: str) -> None:
        await self._link.send("DELETE", f"{self.path}/{segment(name)}")


class _Users(_Group):
    async def page(self, caller: Caller, *, limit: int, issuer: str) -> list[User]:
        return msgspec.convert(await self._link.items("/users", limit, issuer=issuer), list[User])

    async def add(self, caller: Caller, name: str, roles: list[str]) -> User:
        return msgspec.convert(await self._link.send("POST", "/users", {"name": name, "roles": roles}), User)

    async def change(self, caller: Caller, name: str, **changes: Any) -> User:
        return msgspec.convert(await self._link.send("PATCH", f"/users/{segment(name)}", changes), User)


class _Credentials(_Group):
    path = "/keys"
    revoke = _Group.remove

    async def page(self, caller: Caller, *, user: str | None, limit: int) -> list[Credential]:
        return [*map(_key, await self._link.items(self.path, limit, user=user))]

    async def add_key(self, caller: Caller, user: str, *, limits: Limits, **more: Any) -> tuple[Credential, str]:
        issued = await self._link.send("POST", self.path, {"user": user, "limits": limits.model_dump(), **more})
        return _key(issued["key"]), issued["secret"]

    async def add_link(self, caller: Caller, user: str) -> str:
        return str((await self._link.send("POST", "/links", {"user": user}))["url"].rpartition("#")[2])


def _key(shown: Any) -> Credential:
    return msgspec.convert(shown, Credential, dec_hook=lambda _, limits: Limits(**limits))


class _Issuers(_Group):
    path = "/issuers"

    async def all(self, caller: Caller) -> list[Issuer]:
        return [Issuer(**it) for it in await self._link.items(self.path)]

    async def put(self, caller: Caller, issuer: Issuer) -> Any:
        return (await self._link.send("POST", self.path, issuer.model_dump(mode="json")))["secret"]


class _Secrets(_Group):
    path = "/secrets"

    async def all(self, caller: Caller) -> list[StoredSecret]:
        return msgspec.convert(await self._link.items(self.path), list[StoredSecret])

    async def put(self, caller: Caller, name: str, value: str) -> None:
        await self._link.send("PUT", f"{self.path}/{segment(name)}", {"value": value})
