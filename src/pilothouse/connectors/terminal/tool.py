"""The allow-list, and the limits on a command's environment, time and output."""

import asyncio
import json
import os
import shlex
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from subprocess import PIPE
from typing import Annotated, Any

from pydantic import AfterValidator

from pilothouse.connectors.settings import require_positive
from pilothouse.connectors.terminal.keeper import NOT_STARTED
from pilothouse.errors import ToolError, UsageError
from pilothouse.tools import Tool, tool
from pilothouse.tools.tool import Approvals

_KEEPER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py")))


def terminal_tool(
    allow: Sequence[str],
    *,
    folder: str | Path = ".",
    env: Mapping[str, str] | None = None,
    approval: Approvals = True,
    timeout: float = 30,
    output_limit: int = 100_000,
) -> Tool:
    """`run_command`, for commands that begin with the words of an entry in `allow`, such as "git status".

    There is no shell, unless you allow "sh -c". A command runs in `folder`, and sees only PATH, LANG and `env`.
    """
    require_positive("terminal_tool", timeout=timeout, output_limit=output_limit)
    beginnings = _beginnings(allow)
    listed = "; ".join(map(shlex.join, beginnings))
    place, added = Path(folder).expanduser().absolute(), {name: str(value) for name, value in (env or {}).items()}

    def allowed(command: list[str]) -> list[str]:
        if not any(command[: len(words)] == words for words in beginnings):
            raise ValueError(f"A command is a list of words that begins with one of: {listed}")
        if any("\0" in word for word in command):
            raise ValueError("A command cannot hold a NUL character")
        return command

    @tool(
        description=f"Run a command, and get its exit code and output. It must begin with one of: {listed}",
        approval=approval,
        untrusted=True,
        repeatable=True,
        timeout=timeout + 10,
    )
    async def run_command(
        command: Annotated[list[str], AfterValidator(allowed), "The program and its arguments, one word an item."],
    ) -> dict[str, Any]:
        environment = {"PATH": _search_path(), "LANG": "C.UTF-8", **added}
        return await _run(command, place, environment, timeout, output_limit)

    return run_command


def _beginnings(allow: Sequence[str]) -> list[list[str]]:
    try:
        beginnings = [shlex.split(entry or "") for entry in ([allow] if isinstance(allow, str) else allow)]
    except (ValueError, TypeError, AttributeError):
        beginnings = []
    if not beginnings or not all(beginnings):
        raise UsageError(f'terminal_tool: allow lists how commands may begin, like ["git status"]; not {allow!r:.80}.')
    return beginnings


def _search_path() -> str:
    """Without relative entries, through which a file in the command's folder could pose as a program."""
    return os.pathsep.join(entry for entry in os.get_exec_path() if Path(entry).is_absolute()) or os.defpath


async def _run(command: list[str], folder: Path, env: dict[str, str], timeout: float, limit: int) -> dict[str, Any]:
    try:
        keeper = await asyncio.create_subprocess_exec(
            *_KEEPER, cwd=folder, env={}, stdin=PIPE, stdout=PIPE, stderr=PIPE, start_new_session=True
        )
    except OSError as error:
        raise ToolError(f"A command cannot start in {folder}: {error.strerror}.") from None
    assert keeper.stdin
    assert keeper.stdout
    output = _Output(limit)
    try:
        keeper.stdin.write(json.dumps({"command": command, "env": env}).encode() + b"\n")
        async with asyncio.timeout(timeout):
            while chunk := await keeper.stdout.read(65536):
                output.add(chunk)
    except TimeoutError:
        raise RuntimeError(f"The command was stopped after {timeout:g} s. Its output: {output}") from None
    finally:
        keeper.stdin.close()
        _, complaint = await keeper.communicate()
    if complaint and keeper.returncode == NOT_STARTED:
        raise ToolError(f'"{command[0]}" could not be started: {complaint.decode().strip()}.')
    return {"exit_code": keeper.returncode, "output": str(output)}


class _Output:
    """The start and the end of what a command wrote, as an error is usually at the end."""

    def __init__(self, limit: int) -> None:
        self._half = (limit + 1) // 2
        self._kept = bytearray()
        self.size = 0

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._kept += chunk
        del self._kept[self._half : -self._half]

    def __str__(self) -> str:
        dropped = self.size - len(self._kept)
        gap = f"\n[{dropped:,} bytes left out]\n".encode() if dropped else b""
        return (self._kept[: self._half] + gap + self._kept[self._half :]).decode(errors="replace")
