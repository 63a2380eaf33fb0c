"""`python -m benchmarks.peers.agent_os MODEL_URL DB` prints the address of Agno's AgentOS, and serves it."""

import socket
import sys

import openai
import uvicorn
from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai import OpenAIChat
from agno.os import AgentOS

from benchmarks.peers.peer import API_KEY, INSTRUCTIONS, MODELS
from benchmarks.workloads import lookup

url, file = sys.argv[1:]
client = openai.AsyncOpenAI(base_url=f"{url}/v1", api_key=API_KEY, http_client=openai.DefaultAioHttpClient())
agent = Agent(
    id="help",
    model=OpenAIChat(id=MODELS["chat"], api_key=API_KEY, base_url=f"{url}/v1", async_client=client),
    instructions=INSTRUCTIONS,
    tools=[lookup],
    db=SqliteDb(db_file=file),  # under this load, AsyncSqliteDb fails to store some runs: "database is locked"
    add_history_to_context=True,
    telemetry=False,
)
app = AgentOS(agents=[agent], telemetry=False).get_app()
listener = socket.create_server(("127.0.0.1", 0), backlog=4096)
listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
uvicorn.Server(uvicorn.Config(app, access_log=False, log_level="error", timeout_keep_alive=75)).run([listener])
