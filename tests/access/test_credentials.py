import asyncio
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

from pilothouse import Conflict, Runtime
from pilothouse.access import Access, Caller, Forbidden, Issuer, Limits, Permission, TooFast, Unauthenticated
from pilothouse.oversight import Audit
from tests.faults import sql

ROOT = Caller.local("root")


async def key_for(access, name, *roles, **options):
    await access.users.add(ROOT, name, roles)
    return await access.credentials.add_key(ROOT, name, **options)


def token(secret, algorithm="HS256", **claims):
    usual = {"iss": "shop", "aud": "pilothouse", "sub": "c-1", "exp": time.time() + 60}
    return jwt.encode({name: it for name, it in (usual | claims).items() if it is not None}, secret, algorithm)


async def test_the_first_start_makes_one_admin_who_cannot_be_removed(access):
    made = await asyncio.gather(*(access.credentials.first_admin() for _ in range(3)))
    [key] = filter(None, made)
    admin = await access.identify(key)
    assert admin.permissions == set(Permission)
    for change in ({"roles": ["builder"]}, {"disabled": True}):
        with pytest.raises(Conflict, match="last admin"):
            await access.users.change(admin, "admin", **change)


async def test_a_given_admin_key_stays_revoked(access):
    assert await access.credentials.first_admin("a-long-admin-key") is None
    await access.credentials.revoke(ROOT, (await access.identify("a-long-admin-key")).credential)
    await access.credentials.first_admin("a-long-admin-key")
    with pytest.raises(Unauthenticated, match="revoked"):
        await access.identify("a-long-admin-key")


async def test_a_key_follows_its_users_roles_and_ends_with_its_sessions(access):
    made, key = await key_for(access, "ann", "Builder", "finance")
    session = await access.credentials.sign_in(key)
    assert (await access.identify(key)).may(Permission.CONFIGURE)
    await access.users.change(ROOT, "ann", roles=["user"])
    with pytest.raises(Forbidden, match="admin or builder"):
        (await access.identify(session)).require(Permission.CONFIGURE)
    await access.credentials.revoke(ROOT, made.id)
    for text in (key, session, "nonsense", "", "eyJ.a.b", "\ud800"):
        with pytest.raises(Unauthenticated):
            await access.identify(text)


async def test_a_scoped_key_only_chats_within_its_scope_and_rate(access):
    _, key = await key_for(access, "app", "admin", limits=Limits(scenes=["bank/cards"], per_minute=2))
    caller = await access.authenticate(key)
    assert caller.permissions == {Permission.CHAT}
    reached = [caller.limits.reaches("a", it) for it in ("bank/cards", "bank/cards/lost", "bank", "bank/cards2")]
    assert reached == [True, True, False, False]
    await access.authenticate(key)
    with pytest.raises(TooFast) as refused:
        await access.authenticate(key)
    assert 29 < refused.value.retry_after <= 30


async def test_a_key_expires_and_a_link_works_once(access):
    _, key = await key_for(access, "ann", "user", expires=0.01)
    await asyncio.sleep(0.02)
    with pytest.raises(Unauthenticated, match="expired"):
        await access.identify(key)
    link = await access.credentials.add_link(ROOT, "ann")
    with pytest.raises(Unauthenticated):
        await access.identify(link)
    tries = await asyncio.gather(*(access.credentials.sign_in(link) for _ in range(3)), return_exceptions=True)
    assert sorted(type(it).__name__ for it in tries) == ["Unauthenticated", "Unauthenticated", "str"]


async def test_another_process_learns_of_a_revocation_and_no_secret_is_stored_in_the_clear(url):
    async with Runtime(url) as one, Runtime(url) as two:
        here, there = Access((await one.worker()).store), Access((await two.worker()).store)
        made, key = await key_for(here, "ann", "user")
        await here.secrets.put(ROOT, "CRM_TOKEN", "crm-secret-value\n")
        shared = await here.issuers.put(ROOT, Issuer(name="shop"))
        assert (await there.secrets.resolve("CRM_TOKEN")).reveal() == "crm-secret-value"
        await there.identify(key)
        await here.credentials.revoke(ROOT, made.id)
        await asyncio.sleep(1.05)
        with pytest.raises(Unauthenticated):
            await there.identify(key)
        acts = [(it.action, it.actor) async for it in Audit(one).entries()]
    assert ("credential_revoked", "root") in acts
    stored = str([sql(url, f"SELECT * FROM {table}") for table in ("credentials", "secrets", "issuers", "seals")])
    assert not [it for it in (key, shared, "crm-secret-value") if it in stored]


async def test_an_end_users_token_gives_a_name_and_business_roles_only(access):
    secret = await access.issuers.put(ROOT, Issuer(name="shop", roles=["vip"]))
    caller = await access.identify(token(secret, roles=["vip", "admin", "finance"]))
    assert (caller.user, caller.roles, caller.permissions) == ("c-1", {"user", "vip"}, {Permission.CHAT})
    assert await access.users.roles_of("c-1") == ("vip",)
    with pytest.raises(Conflict):
        await access.users.add(ROOT, "c-1", ["admin"])


@pytest.mark.parametrize(
    "claims",
    [
        {"exp": 1},
        {"exp": None},
        {"exp": 4e9},
        {"aud": "other"},
        {"iss": "other"},
        {"iss": None},
        {"sub": "ann"},
        {"sub": ""},
        {"sub": "a\x00"},
        {"algorithm": "none"},
        {"secret": "x" * 48},
    ],
)
async def test_a_wrong_token_is_refused(runtime, claims):
    access = Access((await runtime.worker()).store)
    await access.users.add(ROOT, "ann", ["admin"])
    secret = await access.issuers.put(ROOT, Issuer(name="shop"))
    with pytest.raises(Unauthenticated):
        await access.identify(token(**{"secret": None if "algorithm" in claims else secret, **claims}))


async def test_two_issuers_cannot_share_a_user(access):
    private = ec.generate_private_key(ec.SECP256R1())
    pem = private.public_key().public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo).decode()
    await access.identify(token(await access.issuers.put(ROOT, Issuer(name="shop"))))
    await access.issuers.put(ROOT, Issuer(name="app", public_key=pem))
    with pytest.raises(Unauthenticated, match="prefix"):
        await access.identify(token(private, "ES256", iss="app"))
    await access.issuers.put(ROOT, Issuer(name="app", public_key=pem, prefix="app:"))
    assert (await access.identify(token(private, "ES256", iss="app"))).user == "app:c-1"
