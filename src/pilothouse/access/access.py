"""`Access`: from a credential to a `Caller`."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

from pilothouse.access.caller import Caller, Unauthenticated
from pilothouse.access.credentials import Credentials
from pilothouse.access.issuers import Issuers
from pilothouse.access.ledger import Ledger
from pilothouse.access.rates import Rates
from pilothouse.access.secrets import Secrets
from pilothouse.access.users import Users
from pilothouse.storage.store import Store

KEY_PER_MINUTE = 120_000
FAILURES_PER_MINUTE = 20


class Access:
    """Users, credentials, issuers and secrets in one database. A method that takes a `Caller` checks and audits it."""

    def __init__(self, store: Store) -> None:
        self.ledger = Ledger(store)
        self.users = Users(self.ledger)
        self.credentials = Credentials(self.ledger, self.users)
        self.issuers = Issuers(self.ledger, self.users)
        self.secrets = Secrets(self.ledger)
        self.rates = Rates()
        self._failures = Rates("failed sign-ins")

    async def identify(self, text: str | None) -> Caller:
        """Whoever bears this key, session or end user's token, with the roles that they have now."""
        if not text:
            raise Unauthenticated('Send a credential, as "Authorization: Bearer KEY".')
        if text.startswith("eyJ") and text.count(".") == 2:
            return await self.issuers.caller(text)
        found = await self.credentials.find(text, "key", "session")
        if (user := await self.users.find(found.user)) is None or user.disabled:
            raise Unauthenticated("This user is disabled.")
        allowed = user.roles if found.limits.roles is None else found.limits.roles
        roles = frozenset(user.roles).intersection(allowed)
        return Caller(user.name, roles, "key" if found.kind == "key" else "session", found.id, found.limits)

    @contextmanager
    def attempt(self, address: str) -> Iterator[None]:
        """Around a sign-in. After too many failures from one address, the rest are refused untried."""
        self._failures.check(address, FAILURES_PER_MINUTE)
        try:
            yield
        except Unauthenticated:
            self._failures.take(address, FAILURES_PER_MINUTE)
            raise

    async def authenticate(self, text: str | None, address: str = "") -> Caller:
        """`identify`, for a request: it counts towards the caller's rate limit.

        Only a key that a person chose can be guessed, so only such a key is an `attempt`. Otherwise anyone could
        lock out all who share their address.
        """
        guessable = bool(text) and not (text or "").startswith(("ph_key_", "ph_session_", "eyJ"))
        with self.attempt(address) if guessable else nullcontext():
            caller = await self.identify(text)
        await self.rates.count((caller.credential, caller.user), caller.limits.per_minute or KEY_PER_MINUTE)
        return caller
