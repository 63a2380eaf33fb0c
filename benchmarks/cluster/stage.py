"""What the measurements share: a cluster, the mock model, a ledger outside them, and a client that insists."""

import asyncio
import os
import random
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

import aiohttp
from aiohttp import web

from benchmarks.processes import mock_model
from pilothouse.cluster.local import LocalCluster, Process, local_cluster

PROJECT = Path(__file__).parent / "project"
MESSAGES = "/v1/assistants/clerk/messages"


@dataclass
class Ledger:
    entries: list[tuple[str, int]] = field(default_factory=list)  # by run and round
    approved: set[str] = field(default_factory=set)  # a run is added just before its approval is sent
    unapproved: list[str] = field(default_factory=list)

    async def book(self, request: web.Request) -> web.Response:
        entry = await request.json()
        self.entries.append((entry["run"], entry["round"]))
        if entry["round"] == 1 and entry["run"] not in self.approved:
            self.unapproved.append(entry["run"])
        return web.Response()


@dataclass
class Stage:
    cluster: LocalCluster
    ledger: Ledger
    http: aiohttp.ClientSession
    env: dict[str, str]
    replicas: list[Process] = field(default_factory=list)
    workers: list[Process] = field(default_factory=list)

    async def add(self, *, replicas: int = 0, workers: int = 0, capacity: int = 200, **env: str) -> None:
        env = self.env | env
        self.replicas += [self.cluster.replica(PROJECT, env=env) for _ in range(replicas)]
        self.workers += [self.cluster.worker(PROJECT, "--capacity", capacity, env=env) for _ in range(workers)]
        for member in self.replicas + self.workers:
            await asyncio.to_thread(member.wait_until_ready)

    async def call(self, path: str, body: Any = None, *, key: str = "", patience: float = 60) -> Any:
        """Try replicas at random until one gives an answer that trying again would not change."""
        headers, timeout = {"Idempotency-Key": key} if key else {}, aiohttp.ClientTimeout(patience)
        while True:
            url = f"http://127.0.0.1:{random.choice(self.replicas).port}{path}"
            with suppress(aiohttp.ClientError, TimeoutError):
                method = "GET" if body is None else "POST"
                async with self.http.request(method, url, json=body, headers=headers, timeout=timeout) as reply:
                    if reply.status < 500 and reply.status != 429:
                        return await reply.json()
            await asyncio.sleep(0.2)

    async def ask(self, text: str) -> Any:
        return await self.call(MESSAGES, {"text": text})


@asynccontextmanager
async def staged(write_seconds: float) -> AsyncIterator[Stage]:
    ledger, app = Ledger(), web.Application()
    app.router.add_post("/", ledger.book)
    await (runner := web.AppRunner(app, access_log=None)).setup()
    listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
    await web.SockSite(runner, listener).start()
    try:
        with (
            mock_model() as model,
            local_cluster() as cluster,
            patch.dict(os.environ, PILOTHOUSE_JOURNAL_KEY=cluster.journal_key),
        ):
            env = {"MOCK_URL": model, "WRITE_SECONDS": str(write_seconds), "PILOTHOUSE_HOME": str(cluster.folder)}
            env["LEDGER_URL"] = f"http://127.0.0.1:{listener.getsockname()[1]}/"
            headers = {"Authorization": f"Bearer {cluster.admin_key}"}
            async with aiohttp.ClientSession(headers=headers, connector=aiohttp.TCPConnector(limit=0)) as http:
                yield Stage(cluster, ledger, http, env)
    finally:
        await runner.cleanup()
