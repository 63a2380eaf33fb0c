import pytest

AGENT = """
from pathlib import Path
from pilothouse import Agent, tool

def log(line):
    with Path("log").open("a") as file:
        print(line, file=file)

@tool(compensate=lambda room: log(f"cancel {room}"))
def book(room: int):
    log(f"book {room}")
    return "booked"

agent = Agent("hotel", model="openai:m", instructions="Be brief.", tools=[book])
"""


@pytest.fixture
async def booked(shell):
    (shell.folder / "agent.py").write_text(AGENT)
    say = ("run", "--conversation", "c", "--json", *shell.model)
    return [(await shell(*say, text)).json["id"] for text in ("Hi", 'book {"room": 7}')]


async def test_fork_edits_a_result_and_asks_before_a_repeat(shell, booked):
    fork = ("runs", "fork", booked[1], "--json", *shell.model)
    edited = (await shell(*fork, "--at", "act#0/book#0", "--result", "full")).json
    assert (edited["output"], edited["fork_of"]) == ("Result: full", booked[1])
    assert "forked" in (await shell("runs", "show", edited["id"])).out
    assert "already run" in (await shell(*fork)).json["waits"][0]["reason"]
    assert "act#0/book#0" in (await shell(*fork[:3], "--at", "act#0/bok#0")).error()
    assert (shell.folder / "log").read_text() == "book 7\n"


async def test_replay_shows_an_edited_prompt(shell, booked):
    assert (await shell("runs", "replay", booked[1], "--json")).json["same"]
    (shell.folder / "agent.py").write_text(AGENT.replace("brief", "kind"))
    replayed = await shell("runs", "replay", booked[1])
    assert replayed.code == 1
    assert "+instructions: Be kind." in replayed.out


async def test_rollback_compensates(shell, booked):
    done = (await shell("runs", "rollback", booked[0], "--compensate", "--json")).json
    assert done["undone"] == booked[1:]
    assert (shell.folder / "log").read_text() == "book 7\ncancel 7\n"
