"""The kernel's crash trial, over a graph, each kind of team, messages, and all of them nested.

python -m tests.agents.teams.crash_trial FOLDER PROGRAM
"""

import asyncio
import sys
from pathlib import Path

from pilothouse import Context, Scope, ToolError, tool
from pilothouse.agents.council import Council
from pilothouse.agents.graph import END, Answer, Call, Choose, Each, Graph, Set, Step, Think, Tools, When
from pilothouse.agents.teams import Collaboration, Deadlock, Master, Network, Pipeline, Post, Router, hand_off
from pilothouse.testing import call
from tests.agents.scripts import model_of, plans, says
from tests.kernel import crash_trial


def writing(outside, **options):
    async def write(ctx: Context, name: str):
        return await outside.act(ctx, "write", name)

    return tool(write, **options)


def writer(outside, name, **options):
    """An agent that makes one write, called as it is."""
    return says(name, call("write", name=name), tools=[writing(outside, **options)])


def graph(outside):
    async def pay(ctx: Context, state):
        await outside.act(ctx, "write", state["name"])

    pays = Step(pay, record=["name"])
    toss = Choose(lambda state: outside.random.choice(["heads", "tails"]), ["heads", "tails"])
    nodes = {
        "split": Set({"names": ["x", "y"], "input": "Go"}),
        "each": Each(pays, over="names", item="name"),
        "think": Think(),
        "tools": Tools(),
        "answer": Answer(),
        "heads": Set({"name": "heads"}),
        "tails": Set({"name": "tails"}),
        "pay": pays,
        "join": Set(),
    }
    edges = {"split": ["each", "think"], "think": When("calls", then="tools", otherwise="answer"), "tools": "think"}
    edges |= {"each": toss, "heads": "pay", "tails": "pay", "pay": "join", "answer": "join", "join": END}
    return Graph("job", nodes=nodes, edges=edges, agent=writer(outside, "refund", approval=True))


def master(outside):
    def refuses(name: str):
        raise ToolError("Closed today.")

    workers = {"closed": refuses, "spare": writing(outside), "b": writer(outside, "b", approval=True)}
    return Master("job", workers, model=plans("done", closed="a", b="Go"), backups={"closed": "spare"})


def pipeline(outside):
    return Pipeline("job", [writer(outside, "a"), writer(outside, "b", approval=True)])


def collaboration(outside):
    waverer = says("waverer")
    waverer.model = model_of(lambda request: "a" if "so far" in request.messages[0].text else "b")

    async def once(scope: Scope, given):
        return await scope.step(outside.act, "write", "a")

    return Collaboration("job", [once, waverer])


def router(outside):
    first = says("first", call("write", name="a"), call("hand_off"), tools=[writing(outside), hand_off])
    model = model_of(lambda request: '{"value": "first"}')
    return Router("job", [first, writer(outside, "b", approval=True)], model=model)


def network(outside):
    async def teller(scope: Scope, name):
        post = Post(scope)
        async with post.lock("till"):
            count = post.get("count", 0)
            await scope.step(outside.act, "write", name)
            post.set("count", count + 1)

    async def boss(scope: Scope, given):
        assert await scope.approval("sign")
        try:
            await Post(scope).request("lead")
        except Deadlock as deadlock:
            return deadlock.cycle

    async def lead(scope: Scope, given):
        Post(scope).notify("ann", "a")
        asked = [("bob", "b"), ("ann", "c"), ("boss", None)]
        answers = await scope.map(lambda branch, it: Post(branch).request(*it), asked)
        return Post(scope).get("count"), answers[-1].payload

    return Network("job", {"lead": lead, "ann": teller, "bob": teller, "boss": boss})


def nested(outside):
    team = Master(
        "team", [writer(outside, "a"), writer(outside, "b", approval=True)], model=plans("done", a="Go", b="Go")
    )
    nodes = {"start here": Set({"input": "Go"}), "team": Call(team)}
    return Council("job", skills=[Graph("graph", nodes=nodes, edges={"start here": "team", "team": END})])


if __name__ == "__main__":
    crash_trial.program = globals()[sys.argv[2]]
    root = Path(sys.argv[1])
    asyncio.run(crash_trial.see_through(root, 0))  # so that no child has anything left to import
    crash_trial.main(root, 1, each=True)
