"""Every route of the app, with every kind of caller. A route that `RULES` lacks fails the test: add it there."""

from dataclasses import dataclass

from fastapi.routing import iter_route_contexts

from pilothouse.server import streams
from tests.server.shop import PNG, SITE, STAFF, ledger, until

MARK = "anns-private-words"
EVERYONE = {*STAFF, "ann", "bob", "limited"}
TALKERS = EVERYONE - {"auditor"}
READERS = {"admin", "builder", "approver", "auditor"}
CONFIG_READERS, BUILDERS = {"admin", "builder", "auditor"}, {"admin", "builder"}
DECIDERS, AUDITORS, ADMIN, OWNER = {"admin", "approver"}, {"admin", "auditor"}, {"admin"}, {"ann"}
PUBLIC = None


@dataclass
class Rule:
    """Who is let through when the ids in the request are Ann's, and a valid request."""

    allowed: set | None
    body: object = None
    query: str = ""


TEXT, HI = {"text": "hi"}, {"id": "1", "role": "user", "content": "hi"}
BASE = "/v1/knowledge/{base}"
CONVERSATION, RUN = "/v1/conversations/{conversation}", "/v1/runs/{run}"
RULES = {
    "POST /v1/assistants/{assistant}/messages": Rule(OWNER, TEXT | {"conversation": "{conversation}"}),
    "GET /v1/assistants": Rule(EVERYONE),
    "GET /v1/assistants/{assistant}": Rule(EVERYONE),
    "GET /v1/scenes": Rule(CONFIG_READERS),
    "POST /v1/assistants/{assistant}/transcribe": Rule(TALKERS, b"RIFF"),
    "POST /v1/assistants/{assistant}/speak": Rule(TALKERS, TEXT),
    "POST /v1/assistants/{assistant}/uploads": Rule(TALKERS, PNG, "name=a.png"),
    "POST /v1/conversations": Rule(TALKERS, {"assistant": "help"}),
    "GET /v1/conversations": Rule(OWNER | READERS, query="user=ann"),
    f"GET {CONVERSATION}": Rule(OWNER | READERS),
    f"POST {CONVERSATION}/messages": Rule(OWNER, TEXT),
    f"GET {CONVERSATION}/messages": Rule(OWNER | READERS),
    f"GET {CONVERSATION}/events": Rule(OWNER | READERS),
    f"PUT {CONVERSATION}/scene": Rule(OWNER, {"scene": "shop"}),
    f"POST {CONVERSATION}/stop": Rule(OWNER | BUILDERS),
    f"POST {CONVERSATION}/rollback": Rule(OWNER | BUILDERS, {"to": "{run}"}),
    f"POST {CONVERSATION}/handoff": Rule(OWNER),
    "GET /v1/runs": Rule(READERS),
    f"GET {RUN}": Rule(OWNER | READERS),
    f"GET {RUN}/events": Rule(OWNER | READERS),
    f"GET {RUN}/sources/{{n}}": Rule(OWNER | READERS),
    f"POST {RUN}/rating": Rule(OWNER | BUILDERS | DECIDERS, {"score": 1}),
    f"POST {RUN}/cancel": Rule(OWNER | BUILDERS),
    f"POST {RUN}/regenerate": Rule(OWNER, {}),
    f"POST {RUN}/fork": Rule(BUILDERS, {}),
    f"GET {RUN}/trace": Rule(READERS),
    f"GET {RUN}/model-inputs": Rule(READERS),
    f"GET {RUN}/graphs": Rule(READERS),
    "GET /v1/overview": Rule(READERS),
    "POST /v1/overview/rebuild": Rule(ADMIN),
    "GET /v1/waits": Rule(EVERYONE),
    "POST /v1/waits/{wait}/decision": Rule(DECIDERS, {"decision": "reject"}),
    "GET /v1/handoffs": Rule(DECIDERS),
    "POST /v1/handoffs/{conversation}/messages": Rule(DECIDERS, TEXT),
    "POST /v1/handoffs/{conversation}/hand-back": Rule(DECIDERS),
    "GET /v1/uploads": Rule(TALKERS),
    "GET /v1/uploads/{upload}": Rule(OWNER),
    "GET /v1/uploads/{upload}/content": Rule(OWNER),
    "DELETE /v1/uploads/{upload}": Rule(OWNER),
    "GET /v1/facts": Rule(OWNER | READERS, query="user=ann"),
    "POST /v1/facts": Rule(OWNER | BUILDERS, TEXT, "user=ann"),
    "PUT /v1/facts/{fact}": Rule(OWNER | BUILDERS, TEXT, "user=ann"),
    "DELETE /v1/facts/{fact}": Rule(OWNER | BUILDERS, query="user=ann"),
    "GET /v1/knowledge": Rule(CONFIG_READERS),
    f"GET {BASE}/documents": Rule(CONFIG_READERS),
    f"POST {BASE}/documents": Rule(BUILDERS, TEXT),
    f"GET {BASE}/document": Rule(CONFIG_READERS, query="id=policy"),
    f"DELETE {BASE}/document": Rule(BUILDERS, query="id=policy"),
    f"GET {BASE}/chunks": Rule(CONFIG_READERS, query="id=policy"),
    f"POST {BASE}/search": Rule(CONFIG_READERS, TEXT),
    f"POST {BASE}/files": Rule(BUILDERS, b"words", "name=a.txt"),
    f"POST {BASE}/import": Rule(BUILDERS, b"question,answer\nq,a\n", "name=a.csv"),
    f"GET {BASE}/export": Rule(BUILDERS),
    "GET /v1/toolsets": Rule(CONFIG_READERS),
    "GET /v1/toolsets/{toolset}/tools": Rule(CONFIG_READERS),
    "PATCH /v1/toolsets/{toolset}/tools/{tool}": Rule(BUILDERS, {"enabled": True}),
    "POST /v1/toolsets/{toolset}/calls": Rule(BUILDERS, {"tool": "account"}),
    "POST /v1/tools/search": Rule(CONFIG_READERS, TEXT),
    "GET /v1/tools/changes": Rule(CONFIG_READERS),
    "POST /v1/tools/changes/{change}/accept": Rule(BUILDERS),
    "GET /v1/config": Rule(CONFIG_READERS),
    "PUT /v1/config": Rule(BUILDERS, {"document": {}, "base": 0}),
    "POST /v1/config/check": Rule(BUILDERS, {"document": {}}),
    "POST /v1/config/rollback": Rule(BUILDERS, {"to": 1, "base": 0}),
    "GET /v1/config/versions": Rule(CONFIG_READERS),
    "GET /v1/config/versions/{number}": Rule(CONFIG_READERS),
    "GET /v1/config/diff": Rule(CONFIG_READERS, query="before=0&after=1"),
    "GET /v1/config/export": Rule(CONFIG_READERS),
    "GET /v1/config/schema": Rule(CONFIG_READERS),
    "GET /v1/config/parts": Rule(CONFIG_READERS),
    "GET /v1/config/problems": Rule(CONFIG_READERS),
    "GET /v1/config/items/{section}": Rule(CONFIG_READERS),
    "GET /v1/config/items/{section}/{name}": Rule(CONFIG_READERS),
    "PUT /v1/config/items/{section}/{name}": Rule(BUILDERS, {"value": {}, "base": 0}),
    "DELETE /v1/config/items/{section}/{name}": Rule(BUILDERS, query="base=0"),
    "GET /v1/evals/suites": Rule(CONFIG_READERS),
    "PUT /v1/evals/suites/{name}": Rule(BUILDERS, {"cases": [{"input": "hi"}]}),
    "PUT /v1/evals/suites/{name}/file": Rule(BUILDERS, b"- input: hi", "file=a.yaml"),
    "POST /v1/evals/suites/{name}/cases": Rule(BUILDERS, {"run": "{run}"}),
    "GET /v1/evals/suites/{name}": Rule(CONFIG_READERS),
    "POST /v1/evals/reports": Rule(BUILDERS, {"suite": "{name}", "target": "help"}),
    "DELETE /v1/evals/suites/{name}": Rule(BUILDERS),
    "GET /v1/evals/reports": Rule(CONFIG_READERS),
    "GET /v1/evals/reports/{report}": Rule(CONFIG_READERS),
    "GET /v1/evals/reports/{report}/junit": Rule(CONFIG_READERS),
    "DELETE /v1/evals/reports/{report}": Rule(BUILDERS),
    "GET /v1/evals/comparison": Rule(CONFIG_READERS, query="before=none&after=none"),
    "GET /v1/suggestions": Rule(BUILDERS | DECIDERS),
    "POST /v1/suggestions/refresh": Rule(BUILDERS | DECIDERS),
    "GET /v1/suggestions/savings": Rule(BUILDERS | DECIDERS),
    "GET /v1/suggestions/{suggestion}": Rule(BUILDERS | DECIDERS),
    "POST /v1/suggestions/{suggestion}/accept": Rule(BUILDERS | DECIDERS, {}),
    "POST /v1/suggestions/{suggestion}/dismiss": Rule(BUILDERS | DECIDERS),
    "POST /v1/config/models/{model_name}/test": Rule(BUILDERS),
    "GET /v1/config/assistants/{assistant}/abilities": Rule(CONFIG_READERS),
    "GET /v1/recent/calls": Rule(READERS, query="tool=search_returns"),
    "GET /v1/recent/errors": Rule(READERS),
    "GET /v1/budgets": Rule(CONFIG_READERS),
    "GET /v1/caches": Rule(CONFIG_READERS),
    "POST /v1/caches/clear": Rule(BUILDERS),
    "GET /v1/memory/conversations": Rule(READERS),
    "GET /v1/memory/users": Rule(READERS),
    "GET /v1/users": Rule(ADMIN),
    "POST /v1/users": Rule(ADMIN, {"name": "new"}),
    "PATCH /v1/users/{user}": Rule(ADMIN, {}),
    "GET /v1/keys": Rule(ADMIN),
    "POST /v1/keys": Rule(ADMIN, {"user": "user"}),
    "DELETE /v1/keys/{key}": Rule(ADMIN),
    "POST /v1/links": Rule(ADMIN, {"user": "user"}),
    "GET /v1/issuers": Rule(ADMIN),
    "POST /v1/issuers": Rule(ADMIN, {"name": "other"}),
    "DELETE /v1/issuers/{issuer}": Rule(ADMIN),
    "GET /v1/secrets": Rule(CONFIG_READERS),
    "PUT /v1/secrets/{secret}": Rule(ADMIN, {"value": "v"}),
    "DELETE /v1/secrets/{secret}": Rule(ADMIN),
    "GET /v1/audit/acts": Rule(AUDITORS),
    "GET /v1/audit/export": Rule(AUDITORS, query="run_id={run}"),
    "POST /v1/audit/verify": Rule(AUDITORS, {}),
    "POST /v1/audit/erase": Rule(ADMIN, {"user": "ann", "dry_run": True}),
    "POST /v1/audit/retain": Rule(ADMIN, {"days": 1, "dry_run": True}),
    f"GET {RUN}/feedback": Rule(OWNER | READERS),
    f"POST {RUN}/feedback": Rule(OWNER | BUILDERS | DECIDERS, {"score": 1}),
    f"POST {RUN}/corrections/{{correction}}": Rule(BUILDERS | DECIDERS, {"accept": True}),
    "POST /v1/feedback/rankings": Rule(OWNER | BUILDERS | DECIDERS, {"order": []}),
    "GET /v1/feedback/queue": Rule(BUILDERS | DECIDERS),
    "GET /v1/feedback/satisfaction": Rule(READERS),
    "POST /v1/feedback/import": Rule(BUILDERS, b"{}"),
    "GET /v1/feedback/export": Rule(BUILDERS),
    "POST /v1/chat/completions": Rule(OWNER, {"model": "help", "messages": [HI], "conversation": "{conversation}"}),
    "GET /v1/chat/completions/{run}": Rule(OWNER | READERS),
    "GET /v1/models": Rule(EVERYONE),
    "GET /v1/models/{model}": Rule(EVERYONE),
    "POST /v1/assistants/{assistant}/ag-ui": Rule(TALKERS, {"threadId": "t", "runId": "r", "messages": [HI]}),
    "POST /v1/mcp": Rule(EVERYONE, {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}),
    "GET /v1/ids": Rule(READERS, query="start={run}"),
    "POST /v1/config/file": Rule(BUILDERS, {"document": {"no such section": {}}}),
    "GET /v1/me": Rule(EVERYONE),
    "POST /v1/sign-out": Rule(EVERYONE),
    "GET /metrics": Rule(CONFIG_READERS),
    "GET /v1/sign-in": Rule(PUBLIC),
    "POST /v1/sign-in": Rule(PUBLIC),
    "GET /v1/sign-in/oidc": Rule(PUBLIC),
    "GET /v1/sign-in/oidc/callback": Rule(PUBLIC),
    "GET /sign-in": Rule(PUBLIC),
    "GET /sign-in.js": Rule(PUBLIC),
    "GET /healthz": Rule(PUBLIC),
    "GET /readyz": Rule(PUBLIC),
    "GET /openapi.json": Rule(PUBLIC),
    "GET /chat/widget.js": Rule(PUBLIC),
    "GET /chat/static/{file}": Rule(PUBLIC),
    "GET /chat/{assistant}": Rule(PUBLIC),
    "GET /docs": Rule(PUBLIC),
    "GET /docs/{file}": Rule(PUBLIC),
}
NOTHING_THERE = {"POST /v1/tools/changes/{change}/accept"}
NOTHING_THERE |= {it for it in RULES if any(name in it for name in ("{report}", "{suggestion}", "/comparison"))}
NOTHING_THERE |= {"DELETE /v1/evals/suites/{name}"}  # for the second who tries
NOTHING_THERE |= {f"POST {RUN}/corrections/{{correction}}"}
"""Routes that answer 404 to those who are let through."""


def routes_of(app):
    found = [(route.methods or ["MOUNT"], route.path_format) for route in iter_route_contexts(app.routes)]
    return {f"{method} {path}" for methods, path in found for method in methods}


async def anns_things(shop):
    """An id for each name in a path. Each of Ann's holds `MARK`."""
    ann, admin = shop.ann, shop.admin
    await admin.post("/v1/knowledge/returns/documents", {"text": "Return a parcel in 30 days [1].", "id": "policy"})
    run, waiting = await ann.say(f'search_returns {{"query": "parcel {MARK}"}}'), await ann.say('refund {"amount": 1}')
    await admin.post("/v1/issuers", {"name": "spare"})
    await admin.json("PUT", "/v1/secrets/SPARE", {"value": "v"})
    return {
        "conversation": run["conversation"],
        "run": run["id"],
        "wait": waiting["waits"][0]["id"],
        "upload": (await ann.post(f"/v1/assistants/help/uploads?name={MARK}.txt", MARK.encode()))["id"],
        "fact": (await ann.post("/v1/facts", {"text": MARK}))["id"],
        "key": (await shop.key()).id,
        "report": "none",
        "suggestion": "none",
        "assistant": "help",
        "n": 1,
        "base": "returns",
        "model_name": "mock",
        "toolset": "shop",
        "tool": "account",
        "change": "none",
        "number": 1,
        "section": "assistants",
        "name": "lender",
        "user": "user",
        "issuer": "spare",
        "secret": "SPARE",
        "correction": "none",
        "file": "start.js",
        "model": "help",
    }


async def attempt(client, route, ids):
    """The status, and the body unless it is an open stream."""
    (method, path), rule = route.split(), RULES[route]
    if isinstance(body := rule.body, dict):
        body = {name: it.format(**ids) if isinstance(it, str) else it for name, it in body.items()}
        body |= {"order": [ids["run"]] * 2} if "order" in body else {}
    sent = {"content": body} if isinstance(body, bytes) else {"json": body}
    async with client.http.stream(
        method, f"{path}?{rule.query}".format(**ids), headers=client.headers, **sent
    ) as reply:
        streaming = reply.headers.get("content-type", "").startswith("text/event-stream")
        return reply.status_code, "" if streaming else (await reply.aread()).decode(errors="replace")


async def test_every_route_with_every_caller(any_shop):
    shop, wrong = any_shop, []
    assert routes_of(shop.app) == RULES.keys()
    revoked, ids = await shop.key("admin"), await anns_things(shop)
    await shop.admin.json("DELETE", f"/v1/keys/{revoked.id}")
    expired = shop.client(shop.token("ann", exp=1))
    callers = {name: shop.clients.get(name) for name in EVERYONE} | {
        "limited": await shop.key("admin", assistants=["help"])
    }

    for route, rule in RULES.items():  # first all who must be refused, so that Ann's things are all still there
        for name, client in {"nobody": shop.nobody, "revoked": revoked, "expired": expired, **callers}.items():
            if rule.allowed is PUBLIC or name not in rule.allowed:
                status, text = await attempt(client, route, ids)
                refusals = (403, 404) if name in callers else (401,)
                if MARK in text or status >= 500 or (rule.allowed is not PUBLIC and status not in refusals):
                    wrong.append((route, name, status, text[:200]))
    for route, rule in RULES.items():
        for name in sorted(rule.allowed or ()):
            status, text = await attempt(callers[name], route, ids)
            refused = status in (401, 403) or (status == 404 and route not in NOTHING_THERE)
            if refused or status >= 500 or (MARK in text and name not in OWNER | READERS):
                wrong.append((route, name, status, text[:200]))
            if route.startswith("DELETE") or route.endswith(("/handoff", "/regenerate")):
                ids = await anns_things(shop)
    assert wrong == []
    assert ledger(shop.folder) == []


async def test_another_users_things_look_like_things_that_do_not_exist(shop):
    ids = await anns_things(shop)
    for name, path in {"conversation": "conversations", "run": "runs", "upload": "uploads"}.items():
        real, unreal = [(await shop.bob.request("GET", f"/v1/{path}/{id}")).text for id in (ids[name], "none")]
        assert real.replace(ids[name], "none") == unreal
    assert await shop.bob.status("POST", "/v1/assistants/help/messages", {"uploads": [ids["upload"]]}) == 404
    assert await shop.bob.status("DELETE", f"/v1/facts/{ids['fact']}") == 404
    for path in ("conversations", "waits", "uploads", "facts"):
        assert (await shop.bob.get(f"/v1/{path}"))["items"] == []


async def test_nothing_crosses_users_through_memory_the_cache_or_streams(shop):
    item = await shop.admin.get("/v1/config/items/agents/clerk")
    cached = item["value"] | {"middleware": [{"kind": "cache"}]}
    await shop.admin.json("PUT", "/v1/config/items/agents/clerk", {"value": cached, "base": item["version"]})
    await shop.ann.post("/v1/facts", {"text": f"She likes {MARK}", "scene": "shop"})
    bobs = await shop.bob.say("hello")
    async with shop.bob.stream(f"/v1/conversations/{bobs['conversation']}/events") as events:
        await until(events, lambda it: it.type == "run")
        assert '"user":"ann"' in (await shop.ann.say("account {}"))["output"]
        assert MARK in shop.model.last.body.decode()
        seen = len(shop.model.requests)
        assert '"user":"bob"' in (await shop.bob.say("account {}"))["output"]
        last = await shop.bob.say("bye", conversation=bobs["conversation"])
        assert (await until(events, lambda it: it.type == "run")).data["id"] == last["id"]
    assert all(MARK.encode() not in it.body for it in shop.model.requests[seen:])


async def test_nothing_crosses_scenes_through_search_memory_or_history(shop):
    add = "/v1/knowledge/{}/documents".format
    await shop.builder.post(add("returns"), {"text": f"A parcel {MARK}"})
    await shop.builder.post(add("loans"), {"text": f"A parcel elsewhere {MARK}", "scene": "shop/returns"})
    await shop.builder.post(add("loans"), {"text": f"A parcel for staff {MARK}", "access": ["finance"]})
    await shop.builder.post(add("loans"), {"text": "A parcel loan"})
    await shop.user.post("/v1/facts", {"text": MARK, "scene": "shop/returns"})
    wide = await shop.user.say('search_returns {"query": "parcel"}', scene="shop/returns")
    assert MARK in wide["output"]
    narrow, seen = await shop.key("user", scenes=["shop/loans"]), len(shop.model.requests)
    await narrow.say('search_returns {"query": "parcel"}')
    assert "A parcel loan" in (await narrow.say('search_loans {"query": "parcel"}', "lender"))["output"]
    assert all(MARK.encode() not in it.body for it in shop.model.requests[seen:])
    assert await narrow.status("POST", "/v1/assistants/help/messages", TEXT | {"scene": "shop/returns"}) == 404
    assert await narrow.status("GET", f"/v1/runs/{wide['id']}") == 404
    assert {it["scene"] for it in (await narrow.get("/v1/conversations"))["items"]} == {"shop/loans"}
    assert (await narrow.get("/v1/facts"))["items"] == []
    # The model has the whole history, so a conversation that was ever outside the key's scenes is out of its reach.
    await shop.user.json("PUT", f"/v1/conversations/{wide['conversation']}/scene", {"scene": "shop/loans"})
    assert await narrow.status("POST", f"/v1/conversations/{wide['conversation']}/messages", TEXT) == 404
    assert wide["conversation"] not in str(await narrow.get("/v1/conversations"))


async def test_a_key_keeps_to_its_toolsets_even_by_regenerating_or_answering(shop):
    narrow = await shop.key("user", toolsets=["notes"])
    assert "ordered" not in (await narrow.say('order {"item": "tea"}'))["output"]
    wide = await shop.user.say('ask_user {"question": "Which?"}')
    assert await narrow.status("POST", f"/v1/runs/{wide['id']}/regenerate", {}) == 403
    answer = {"decision": "answer", "result": 'order {"item": "tea"}'}
    assert await narrow.status("POST", f"/v1/waits/{wide['waits'][0]['id']}/decision", answer) == 403
    assert await narrow.status("POST", f"/v1/conversations/{wide['conversation']}/messages", TEXT) == 403
    assert ledger(shop.folder) == []


async def test_another_site_reaches_only_the_assistants_that_allow_it(shop):
    asking = {"Access-Control-Request-Method": "POST"}
    for origin, allowed in ((SITE, SITE), ("https://other.example", None)):
        reply = await shop.nobody.request("OPTIONS", "/v1/conversations", headers={"Origin": origin, **asking})
        assert reply.headers.get("access-control-allow-origin") == allowed
        assert "access-control-allow-credentials" not in reply.headers
    site = {"Origin": SITE}
    assert await shop.admin.status("POST", "/v1/assistants/help/messages", TEXT, headers=site) == 200
    assert await shop.admin.status("POST", "/v1/assistants/lender/messages", TEXT, headers=site) == 404
    assert await shop.admin.status("GET", "/v1/users", headers=site) == 403


async def test_a_demoted_users_stream_ends(shop, monkeypatch):
    monkeypatch.setattr(streams, "CHECK_SECONDS", 0.02)
    run = await shop.ann.say("hi")
    async with shop.approver.stream(f"/v1/conversations/{run['conversation']}/events") as events:
        await shop.admin.json("PATCH", "/v1/users/approver", {"roles": ["user"]})
        assert [it async for it in events][-1].type == "error"
