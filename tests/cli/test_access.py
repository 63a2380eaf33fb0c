"""On a journal. tests/cli/test_remote.py has the same commands on a server."""

from pilothouse.server import Platform


async def test_a_key_made_before_any_server_ran_signs_in_until_it_is_revoked(shell):
    db = f"sqlite:///{shell.folder}/runs.db"
    assert "There is no journal" in (await shell("keys", "list", "--db", db)).error()
    assert (await shell("users", "add", "mei", "--role", "admin", "--db", db)).out == "mei  admin\n"
    key = (await shell("keys", "add", "mei", "--db", db)).out.strip()
    async with Platform(db, serving=False) as platform:
        caller = await platform.access.identify(key)
    assert (caller.user, caller.roles) == ("mei", {"admin"})
    await shell("keys", "revoke", caller.credential, "--db", db)
    assert [it["revoked"] for it in (await shell("keys", "list", "--json", "--db", db)).json] == [True]
