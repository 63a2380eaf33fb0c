from base64 import b64encode

import pytest
from aiohttp import web

SCHEMES = {
    "header": {"type": "apiKey", "in": "header", "name": "X-Key"},
    "query": {"type": "apiKey", "in": "query", "name": "key"},
    "cookie": {"type": "apiKey", "in": "cookie", "name": "sid"},
    "basic": {"type": "http", "scheme": "basic"},
    "bearer": {"type": "http", "scheme": "Bearer"},
    "oauth": {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token"}}},
}
CLIENT = {"client_id": "app", "client_secret": "s3cret"}


@pytest.fixture
def secured(describe):
    def tool(required, auth, **operation):
        root = {"components": {"securitySchemes": SCHEMES}, "security": required}
        return describe({"/x": {"post": operation}}, root=root, auth=auth)[0]

    return tool


def token(value):
    return web.json_response({"access_token": value, "expires_in": 3600})


async def test_the_first_requirement_that_can_be_met_is_sent_and_no_other(secured, api, call):
    auth = {"header": "h", "query": "q&q", "cookie": "c=", "bearer": "b"}
    await call(secured([{}, {"basic": []}, {"header": [], "query": [], "cookie": []}, {"bearer": []}], auth))
    sent = [api.last.target, *map(api.last.headers.get, ("x-key", "cookie", "authorization"))]
    assert sent == ["/x?key=q%26q", "h", "sid=c=", None]
    await call(secured([{"bearer": []}], auth, security=[]))
    assert "authorization" not in api.last.headers


@pytest.mark.parametrize("credential", ["li:pw", {"username": "li", "password": "pw"}])
async def test_basic(credential, secured, api, call):
    await call(secured([{"basic": []}], {"basic": credential}))
    assert api.last.headers["authorization"] == f"Basic {b64encode(b'li:pw').decode()}"


async def test_a_variable_is_read_at_each_call_and_its_value_never_reaches_the_model(secured, api, call, monkeypatch):
    tool = secured([{"bearer": []}], {"bearer": "${LEDGER_PASS}"})
    assert ("LEDGER_PASS is not set" in (await call(tool)).message, api.seen) == (True, [])
    monkeypatch.setenv("LEDGER_PASS", "a-long-ledger-token")
    api.replies.append(web.json_response({"error": "a-long-ledger-token is stale"}, status=401))
    result = await call(tool)
    assert api.last.headers["authorization"] == "Bearer a-long-ledger-token"
    assert (result.status, result.data) == ("refused", {"error": "[secret] is stale"})


async def test_a_client_signs_in_once_and_again_when_its_token_is_refused(secured, api, call):
    tool = secured([{"oauth": ["pay", "read"]}], {"oauth": CLIENT})
    api.replies += [token("one"), web.Response(), web.Response(status=401), token("two")]
    assert [(await call(tool)).ok, (await call(tool)).ok] == [True, True]
    login = ("/token", f"Basic {b64encode(b'app:s3cret').decode()}")
    sent = [(seen.target, seen.headers["authorization"]) for seen in api.seen]
    assert sent == [login, ("/x", "Bearer one"), ("/x", "Bearer one"), login, ("/x", "Bearer two")]
    assert api.seen[0].body == b"grant_type=client_credentials&scope=pay+read"


async def test_a_failed_sign_in_sends_no_request(secured, api, elsewhere, call):
    elsewhere.replies += [web.json_response({"error": "invalid_client"}, status=401) for _ in range(2)]
    result = await call(secured([{"oauth": []}], {"oauth": CLIENT | {"token_url": elsewhere.url}}))
    assert (result.status, "invalid_client" in result.message, api.seen) == ("refused", True, [])
    assert b"client_secret=s3cret" in elsewhere.last.body


async def test_a_description_cannot_send_the_secret_to_another_host(describe, elsewhere, call):
    scheme = {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": elsewhere.url}}}
    [tool] = describe({"/x": {"get": {}}}, root={"components": {"securitySchemes": {"o": scheme}}}, auth={"o": CLIENT})
    assert ("token_url" in (await call(tool)).message, elsewhere.seen) == (True, [])


@pytest.mark.parametrize(
    ("auth", "problem"),
    [("key", "which scheme"), ({"baerer": "b"}, 'Did you mean "bearer"'), ({"header": CLIENT}, "form")],
)
def test_wrong_credentials_are_refused_at_import(auth, problem, secured):
    with pytest.raises(ValueError, match=problem):
        secured([], auth)
