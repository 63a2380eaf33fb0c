import pytest

from pilothouse.connectors import python_tool
from tests.connectors.calling import caller

pytest.importorskip("pydantic_monty")


@pytest.fixture
def use(runtime):
    return caller(runtime, python_tool(timeout=1, memory=10_000_000, output_limit=1000))


async def test_it_returns_what_was_printed_and_the_last_value_and_keeps_nothing(use):
    result = await use("run_python", code="import math\nkept = 1\nprint('利息')\n[math.floor(2.5), 2 ** 70, {1}]")
    assert result.data == {"printed": "利息\n", "value": "[2, 1180591620717411303424, {1}]"}
    assert "NameError" in (await use("run_python", code="kept")).message


@pytest.mark.parametrize(
    ("code", "said"),
    [
        ("print(1)\n1 / 0", "line 2"),
        ("def (", "SyntaxError"),
        ("while True: pass", "TimeoutError"),
        ("x = 'a' * 50_000_000", "MemoryError"),
        ("while True: print('a' * 100)", "limit"),
        ("def f(): f()\nf()", "RecursionError"),
        ("import socket", "ModuleNotFoundError"),
        ("import subprocess", "ModuleNotFoundError"),
    ],
)
async def test_a_mistake_or_a_limit_is_told_to_the_model(use, code, said):
    result = await use("run_python", code=code)
    assert result.status == "error"
    assert said in result.message


async def test_files_and_the_environment_are_out_of_reach(use, tmp_path, monkeypatch):
    (file := tmp_path / "notes.txt").write_text("hunter2")
    monkeypatch.setenv("NOTE", "hunter2")
    for code in (f"open('{file}').read()", f"open('{file}', 'w').write('x')", "import os\nos.environ['NOTE']"):
        result = await use("run_python", code=code)
        assert (result.status, "hunter2" in result.text) == ("error", False)
    assert file.read_text() == "hunter2"


async def test_a_huge_value_is_cut_or_refused(use):
    assert (await use("run_python", code="'a' * 5000")).data["value"].endswith("a [cut at 1,000 characters]")
    result = await use("run_python", code="x = [1]\nfor _ in range(40): x = [x, x]\nx")
    assert len(result.text) < 5000
