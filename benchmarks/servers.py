"""`pilothouse serve` and Agno's AgentOS, each a process on SQLite with one assistant, and a client for each."""

import asyncio
import re
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any
from uuid import uuid4

import aiohttp
import jwt
import psutil

from benchmarks.mock.script import ANSWER
from benchmarks.peers.peer import API_KEY, INSTRUCTIONS, MODELS
from benchmarks.processes import Process, child, python
from benchmarks.workloads import expect

ADMIN_KEY = "the key of this benchmark's admin"
_TOOLS = """
from benchmarks import workloads
from pilothouse import tool

lookup = tool(workloads.lookup)
"""
_CONFIG = """
models:
  mock: {{name: "openai:{model}", base_url: "{url}/v1"}}
toolsets:
  records: tools.py
agents:
  help: {{model: mock, instructions: {instructions}, tools: [records]}}
assistants:
  help: {{agent: help}}
"""


class Served:
    def __init__(self, process: Process, http: aiohttp.ClientSession) -> None:
        self.http, self._process = http, psutil.Process(process.pid)

    def cpu_seconds(self) -> float:
        return sum(self._process.cpu_times()[:2])

    def memory_mb(self) -> float:
        return float(self._process.memory_info().rss / 2**20)

    async def request(self, method: str, path: str, credential: str, **options: Any) -> Any:
        async with self.http.request(method, path, headers=bearer(credential), **options) as response:
            expect(f"{path} answered {await response.text():.200}", response.ok, True)
            return await response.json()

    async def say(self, user: str, conversation: str | None, text: str) -> str:
        """Check the answer, and return the conversation."""
        raise NotImplementedError


class Ours(Served):
    """Each user has a signed token, as on a business's own site."""

    async def add_issuer(self) -> None:
        issuer = {"name": "shop", "longest_life": 86400, "limits": {"per_minute": 10**6}}
        self._secret = (await self.request("POST", "/v1/issuers", ADMIN_KEY, json=issuer))["secret"]
        self._expires = time.time() + 80_000

    def token(self, user: str) -> str:
        return jwt.encode({"iss": "shop", "aud": "pilothouse", "sub": user, "exp": self._expires}, self._secret)

    async def say(self, user: str, conversation: str | None, text: str) -> str:
        message = {"text": text, "conversation": conversation}
        run = await self.request("POST", "/v1/assistants/help/messages", self.token(user), json=message)
        expect("the answer", run["output"], ANSWER)
        return str(run["conversation"])


class AgentOS(Served):
    async def say(self, user: str, conversation: str | None, text: str) -> str:
        form = {"message": text, "stream": "false", "user_id": user, "session_id": conversation or uuid4().hex}
        run = await self.request("POST", "/agents/help/runs", API_KEY, data=form)
        expect("the answer", run["content"].strip(), ANSWER.strip())
        return str(run["session_id"])


def bearer(credential: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {credential}"}


async def _client(process: Process) -> aiohttp.ClientSession:
    while not (address := re.search(r"http://[\d.:]+", line := await asyncio.to_thread(process.stdout.readline))):
        if not line:
            raise RuntimeError("The server did not start. Its error is above.")
    return aiohttp.ClientSession(address[0], connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout())


@asynccontextmanager
async def pilothouse(model_url: str, folder: Path) -> AsyncIterator[Ours]:
    """It goes on with the database that is in the folder, if there is one."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tools.py").write_text(_TOOLS)
    (folder / "pilothouse.yaml").write_text(
        _CONFIG.format(model=MODELS["chat"], url=model_url, instructions=INSTRUCTIONS)
    )
    command = "serve", "--port", "0", "--project", str(folder), "--db", f"sqlite:///{folder}/runs.db"
    with python("pilothouse", *command, PILOTHOUSE_ADMIN_KEY=ADMIN_KEY, PILOTHOUSE_HOME=f"{folder}/home") as process:
        async with await _client(process) as http:
            await (server := Ours(process, http)).add_issuer()
            yield server


@asynccontextmanager
async def agent_os(model_url: str, folder: Path) -> AsyncIterator[AgentOS]:
    with child("peers.agent_os", model_url, str(folder / "agno.db")) as process:
        async with await _client(process) as http:
            yield AgentOS(process, http)
