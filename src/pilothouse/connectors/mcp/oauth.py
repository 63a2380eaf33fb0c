"""Signing in with OAuth. The SDK runs the flows; their tokens are kept, sealed, in the journal's database."""

import json
import time
import uuid
import weakref
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

import sqlalchemy as sa
from mcp.client import oauth as sdk

from pilothouse.connectors.mcp.settings import OAuth, Settings
from pilothouse.connectors.variables import expand
from pilothouse.errors import UsageError
from pilothouse.secrets import Secret
from pilothouse.storage.store import Store
from pilothouse.storage.tables.connections import sign_ins
from pilothouse.storage.vault import Vault

OpenUrl = Callable[[str], Awaitable[object]]

_CREDENTIALS = ("access_token", "refresh_token", "id_token", "client_secret", "registration_access_token")
_CHALLENGE_SECONDS = 30 * 86400


class _SealedStore:
    """The SDK's `OAuthStore`. Its compare-and-set lets one process at a time use a refresh token."""

    def __init__(self, store: Store) -> None:
        self._store: Store = weakref.proxy(store)  # a connection ends when its store is gone
        self._vault = Vault(store)

    async def get(self, key: sdk.StoreKey, /) -> str | None:
        sealed = await self._store.read(partial(_sealed, str(key)))
        return None if sealed is None else _guarded(key, self._vault.open(sealed))

    async def compare_and_set(
        self, key: sdk.StoreKey, expected: str | None, value: str | None, ttl: int | None, /
    ) -> bool:
        row = {"sealed": self._vault.seal(_guarded(key, value or "")), "expires": ttl and time.time() + ttl}

        def work(db: sa.Connection) -> bool:
            db.execute(sign_ins.delete().where(sign_ins.c.expires <= time.time()))
            sealed = _sealed(str(key), db)
            if (sealed and self._vault.open(sealed)) != expected:
                return False
            unchanged = sa.and_(sign_ins.c.key == str(key), sign_ins.c.sealed == sealed)
            if sealed is None:
                change = self._store.database.insert(sign_ins).values(key=str(key), **row).on_conflict_do_nothing()
            else:
                change = (sign_ins.delete() if value is None else sign_ins.update().values(row)).where(unchanged)
            return db.execute(change.returning(sign_ins.c.key)).first() is not None

        return await self._store.write(work)


def _sealed(key: str, db: sa.Connection) -> str | None:
    live = sa.or_(sign_ins.c.expires.is_(None), sign_ins.c.expires > time.time())
    sealed: str | None = db.scalar(sa.select(sign_ins.c.sealed).where(sign_ins.c.key == key, live))
    return sealed


def _guarded(key: sdk.StoreKey, text: str) -> str:
    """Make a secret of each credential in a stored value."""

    def guard(fields: dict[str, Any]) -> None:
        for name in _CREDENTIALS:
            if isinstance(fields.get(name), str):
                Secret(fields[name], renews=(str(key), name))

    with suppress(ValueError):
        json.loads(text, object_hook=guard)
    return text


class Account:
    """One server's sign-in, which every run and every process on the database shares."""

    def __init__(self, settings: Settings, store: Store) -> None:
        assert settings.oauth is not None
        url = expand(settings.url)
        self._store = _SealedStore(store)
        self._challenge = sdk.StoreKey(kind="challenge", id=f"{settings.name} {url}")
        try:
            app = sdk.OAuthApp(
                "Pilothouse",
                store=self._store,
                authorization_handler=self._leave_for_a_person,
                client_metadata_url=expand(settings.oauth.client_metadata_url) or None,
                server_settings={url: _server_settings(settings.oauth)},
            )
        except ValueError as error:
            raise UsageError(f"Its oauth settings cannot be used: {error}.") from None
        self.auth = app.auth(url, user_id=settings.name)

    async def _leave_for_a_person(self, auth: sdk.UserAuth, challenge: sdk.Challenge | None) -> None:
        """A run opens no browser. The challenge is kept, so that the next sign-in asks for the scopes it names."""
        if challenge:
            before = await self._store.get(self._challenge)
            await self._store.compare_and_set(self._challenge, before, challenge.model_dump_json(), _CHALLENGE_SECONDS)
        more = challenge and challenge.insufficient_scope
        raise sdk.AuthorizationRequiredError("It needs wider scopes" if more else "It needs a sign-in")

    async def sign_in(self, open_url: OpenUrl | None) -> None:
        try:
            if (await self.auth.get_settings()).grant:
                await self.auth.refresh()
                return
            kept = await self._store.get(self._challenge)
            challenge = sdk.Challenge.model_validate_json(kept) if kept else None
            await sdk.authorize_in_browser(self.auth, challenge, open_url=open_url)
        except sdk.OAuthError as error:
            raise UsageError(f"Signing in failed: {error}.") from None


def _server_settings(oauth: OAuth) -> sdk.ServerSettings:
    issuer, machine = expand(oauth.issuer) or None, oauth.grant == "client_credentials"
    client = None
    if issuer and oauth.client_id:
        key = expand(oauth.private_key, "private_key")
        client = sdk.RegisteredClient(
            issuer=issuer,
            client_id=expand(oauth.client_id),
            client_secret=expand(oauth.client_secret, "client_secret") or None,
            assertion_provider=partial(_assertion, expand(oauth.client_id), key, oauth.algorithm) if key else None,
        )
    return sdk.ServerSettings(
        client=client,
        issuer=issuer,
        grant=sdk.client_credentials if machine else None,
        scopes=(oauth.scopes or ()) if machine else oauth.scopes,
        resource=expand(oauth.resource) or None,
        redirect_uri=oauth.redirect_uri or None,
        # Telling issuers apart by the redirect's path is needless when there can be only one.
        allow_fixed_redirect_uri=issuer is not None,
    )


async def _assertion(client_id: str, key: str, algorithm: str, audience: str) -> str:
    import jwt

    now = int(time.time())
    claims = {"iss": client_id, "sub": client_id, "aud": audience, "iat": now, "exp": now + 300}
    return jwt.encode(claims | {"jti": uuid.uuid4().hex}, key, algorithm)
