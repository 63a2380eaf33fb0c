from pilothouse import Runtime
from pilothouse.agents.graph import END, Ask, Call, Graph


async def test_runs_graph_draws_a_run_without_its_code(shell, sqlite_url):
    async def plain(scope):
        return 1

    inner = Graph("inner", nodes={"ask": Ask("Which?")}, edges={"ask": END})
    async with Runtime(sqlite_url) as runtime:
        await runtime.run(Graph("outer", nodes={"sub": Call(inner)}, edges={"sub": END}), "Hi", run_id="drawn")
        await runtime.run(plain, run_id="plain")

    outer = await shell("runs", "graph", "drawn", "--db", sqlite_url)
    assert outer.out.startswith("flowchart TD\n")
    assert 'n1["sub"]' in outer.out
    assert "sub#0/inner#0" in outer.err
    inside = (await shell("runs", "graph", "drawn", "--at", "sub#0/inner#0", "--json", "--db", sqlite_url)).json
    assert (inside["graph"], inside["status"]) == ("inner", {"ask": "waiting"})
    assert "has not entered a graph" in (await shell("runs", "graph", "plain", "--db", sqlite_url)).error()
