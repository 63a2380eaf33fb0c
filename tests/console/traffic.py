"""A day at the shop, which gives every page something to show."""

import json

from tests.server.shop import write_project


def write_busy_project(folder, model_url):
    """The shop, with prices, a graph, and a write that outlasts its timeout."""
    write_project(folder, model_url)
    file, tools = folder / "pilothouse.yaml", folder / "shop_tools.py"
    graph = """agents:
  loop:
    kind: graph
    agent: clerk
    nodes: {think: {kind: think}, tools: {kind: tools}, "<img src=hit>": {kind: answer}}
    edges: {think: {field: calls, then: tools, otherwise: "<img src=hit>"}, tools: think, "<img src=hit>": end}
"""
    config = file.read_text().replace("agents:\n", graph).replace("retry:", "price: {input: 100, output: 400}, retry:")
    file.write_text(config.replace("scenes:\n", "scenes:\n  lab: {agent: loop}\n") + "  looper: {scene: lab}\n")
    tools.write_text(tools.read_text().replace("@tool\n", "@tool(timeout=0.2)\n"))
    return folder


async def fill(shop, text):
    """Puts `text` wherever users, models and tools can. Returns the path of each view."""
    marked = shop.client(shop.token(text[:190]))
    said = await marked.say(text)
    await marked.post(f"/v1/runs/{said['id']}/feedback", {"score": 0, "comment": text, "correction": text})
    ordered = await marked.say(f"order {json.dumps({'item': text})}", "looper")
    fork = await shop.admin.post(f"/v1/runs/{ordered['id']}/fork", {"input": "account {}"})
    await marked.say('refund {"amount": 5}')
    await marked.say(f"order {json.dumps({'item': text, 'seconds': 60})}")
    await marked.say("broken {}")
    handed = await marked.say(f"hand_off_to_staff {json.dumps({'reason': text})}")
    looked = await marked.say(f"order {json.dumps({'item': text})}")
    await shop.admin.say("account {}")
    await shop.admin.post("/v1/evals/suites/daily/cases", {"run": said["id"]})
    plan = {"suite": "daily", "target": "help"}
    first, second = [(await shop.admin.post("/v1/evals/reports", plan))["id"] for _ in range(2)]
    await shop.admin.get(f"/v1/evals/reports/{second}", wait=True)
    await ask_often(shop)
    await shop.admin.post("/v1/suggestions/refresh")
    return {
        "overview": "/",
        "playground": "/playground",
        "runs": "/runs",
        "model": f"/runs/{said['id']}?step=model%230/0",
        "tool": f"/runs/{looked['id']}?step=act%230/order%230/0",
        "graph": f"/runs/{ordered['id']}",
        "compare": f"/compare?a={ordered['id']}&b={fork['id']}",
        "approvals": "/inbox",
        "doubts": "/inbox?tab=in_doubt",
        "hand-offs": "/inbox?tab=hand_off",
        "conversation": f"/inbox/{handed['conversation']}",
        "review": "/review",
        "evals": "/evals",
        "suite": "/evals/suites/daily",
        "report": f"/evals/reports/{second}?beside={first}",
        "suggestions": "/suggestions",
        "export": "/export",
    }


async def ask_often(shop):
    for number in range(6):
        user = shop.client(shop.token(f"customer-{number}"))
        run = await user.say("When do you open?")
        await user.post(f"/v1/runs/{run['id']}/rating", {"score": 1})
