"""Users, keys, issuers and secrets."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from pilothouse.access import Credential, Issuer, Limits, StoredSecret, User
from pilothouse.access.caller import Name
from pilothouse.access.secrets import LONGEST_SECRET
from pilothouse.server.routing import Body, Call, Paged, api_router
from pilothouse.service.paging import Page, Word

router = api_router("people")


class NewUser(Body):
    name: Name
    roles: list[Name] = Field(default=["user"])


class UserChange(Body):
    roles: list[Name] | None = None
    disabled: bool | None = None


class NewKey(Body):
    user: Name
    name: Name = "key"
    limits: Limits = Limits()
    expires: Annotated[float, Field(gt=0, le=300_000_000)] | None = Field(default=None, description="Seconds from now.")


class NewLink(Body):
    user: Name


class SecretValue(Body):
    value: str = Field(min_length=1, max_length=LONGEST_SECRET)


@dataclass(frozen=True)
class IssuedKey:
    """`secret` is shown only this once."""

    key: Credential
    secret: str


@dataclass(frozen=True)
class Link:
    url: str


@dataclass(frozen=True)
class SharedSecret:
    """What to sign tokens with, shown only this once. It is null for an issuer with a public key."""

    secret: str | None


@router.get("/users")
async def list_users(call: Call, paging: Paged, issuer: str = "") -> Page[User]:
    """Staff, or the end users of one `issuer`."""
    after = paging.place(Word) or ""
    found = await call.platform.people.users.page(call.caller, after=after, limit=paging.fetch, issuer=issuer)
    return paging.whole(found, lambda user: user.name)


@router.post("/users", status_code=201)
async def add_user(call: Call, body: NewUser) -> User:
    return await call.platform.people.users.add(call.caller, body.name, body.roles)


@router.patch("/users/{user:path}")
async def change_user(call: Call, user: str, body: UserChange) -> User:
    """Disabling a user also ends their keys and sessions for good."""
    return await call.platform.people.users.change(call.caller, user, roles=body.roles, disabled=body.disabled)


@router.get("/keys")
async def list_keys(call: Call, paging: Paged, user: str | None = None) -> Page[Credential]:
    after = paging.place(Word) or ""
    found = await call.platform.people.credentials.page(call.caller, user=user, after=after, limit=paging.fetch)
    return paging.whole(found, lambda key: key.id)


@router.post("/keys", status_code=201)
async def add_key(call: Call, body: NewKey) -> IssuedKey:
    add = call.platform.people.credentials.add_key
    return IssuedKey(*await add(call.caller, body.user, name=body.name, limits=body.limits, expires=body.expires))


@router.delete("/keys/{key}")
async def revoke_key(call: Call, key: str) -> None:
    """Its open streams end too, and so do the sessions that were opened with it."""
    await call.platform.people.credentials.revoke(call.caller, key)


@router.post("/links", status_code=201)
async def add_link(call: Call, body: NewLink) -> Link:
    """A link that signs a user in once, within half an hour."""
    token = await call.platform.people.credentials.add_link(call.caller, body.user)
    return Link(f"{call.home}/sign-in#{token}")


@router.get("/issuers")
async def list_issuers(call: Call, paging: Paged) -> Page[Issuer]:
    return paging.slice(await call.platform.people.issuers.all(call.caller))


@router.post("/issuers")
async def put_issuer(call: Call, body: Issuer) -> SharedSecret:
    """Add or replace a business system that signs tokens for its end users."""
    return SharedSecret(await call.platform.people.issuers.put(call.caller, body))


@router.delete("/issuers/{issuer:path}")
async def remove_issuer(call: Call, issuer: str) -> None:
    await call.platform.people.issuers.remove(call.caller, issuer)


@router.get("/secrets")
async def list_secrets(call: Call, paging: Paged) -> Page[StoredSecret]:
    """Their names. No route gives a value."""
    return paging.slice(await call.platform.people.secrets.all(call.caller))


@router.put("/secrets/{secret}")
async def put_secret(call: Call, secret: str, body: SecretValue) -> None:
    await call.platform.people.secrets.put(call.caller, secret, body.value)


@router.delete("/secrets/{secret}")
async def remove_secret(call: Call, secret: str) -> None:
    await call.platform.people.secrets.remove(call.caller, secret)
