import pytest
import sqlalchemy as sa

from pilothouse import Runtime
from pilothouse.connectors.mcp import MCPServer, OAuth
from pilothouse.secrets import scrub
from tests.connectors.mcp.calls import UNASKED, result, start
from tests.connectors.mcp.servers.desk import Desk
from tests.connectors.mcp.servers.issuer import Issuer, browse


@pytest.fixture
async def guarded():
    async with Desk(guard=Issuer()) as desk:
        yield desk


async def test_one_sign_in_serves_every_runtime_and_is_kept_sealed_and_renewed(url, guarded):
    issuer, server = guarded.guard, MCPServer("desk", url=guarded.url, oauth=True, **UNASKED)
    async with Runtime(url) as runtime:
        assert "Sign in with: pilothouse mcp login desk" in (await start(runtime, server, "whoami")).reason
        await server.sign_in(runtime, open_url=browse)
        assert (await result(runtime, server, "whoami")).data["auth"] == "Bearer [secret]"
    async with Runtime(url) as runtime, MCPServer("desk", url=guarded.url, oauth=True, **UNASKED) as server:
        assert (await result(runtime, server, "pay", amount=1)).ok
        issuer.valid.clear()
        assert (await result(runtime, server, "pay", amount=2)).ok
        store = (await runtime.worker()).store
        stored = repr(await store.read(lambda db: db.execute(sa.text("SELECT * FROM sign_ins")).all()))
        await server.sign_out(runtime)
        assert "pilothouse mcp login" in (await start(runtime, server, "whoami")).reason
    assert (issuer.grants, guarded.ledger) == (["authorization_code", "refresh_token"], [1, 2])
    assert not any(token in stored for token in issuer.issued)
    assert set(map(scrub, issuer.issued)) == {"[secret]"}


async def test_a_machine_signs_in_by_itself(runtime, guarded, monkeypatch):
    monkeypatch.setenv("DESK_SECRET", "the-machine-s-secret")
    issuer = guarded.url.removesuffix("/mcp")
    oauth = OAuth(grant="client_credentials", issuer=issuer, client_id="robot", client_secret="${DESK_SECRET}")
    assert (await result(runtime, MCPServer("desk", url=guarded.url, oauth=oauth, **UNASKED), "pay", amount=1)).ok
    assert guarded.guard.grants == ["client_credentials"]


async def test_no_sign_in_is_tried_unless_it_is_switched_on(guarded):
    health = await MCPServer("desk", url=guarded.url).health()
    assert "It answered HTTP 401. Check its token or headers, or switch oauth on." in health.problems[0]
