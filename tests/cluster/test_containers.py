"""No container is built here. The Compose files are read by Compose, and their commands are run directly."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from pilothouse.cluster.local import free_port, program

ROOT = Path(__file__).parents[2]
PROJECT = """
agents:
  desk:
    kind: python
    object: desk:echo
assistants:
  help: {agent: desk}
"""
DESK = """
from pilothouse.agents.teams import Pipeline
echo = Pipeline("desk", {"shout": lambda text: text.upper()})
"""


def compose(file, **variables):
    command = [program("docker-compose"), "-f", ROOT / "deploy" / file, "config", "--format", "json"]
    inherited = {name: it for name, it in os.environ.items() if not name.startswith("PILOTHOUSE_")}
    return subprocess.run(command, env=inherited | variables, capture_output=True, text=True)


def dockerfile(instruction):
    return json.loads(re.search(rf"^{instruction} (\[.*\])$", (ROOT / "Dockerfile").read_text(), re.M)[1])


def here(command, port, new_port):
    return [word.replace("0.0.0.0", "127.0.0.1").replace(str(port), str(new_port)) for word in command]


@pytest.mark.parametrize("file", ["compose.yaml", "compose.cluster.yaml"])
def test_nothing_starts_with_a_default_secret_or_is_published_beyond_loopback(file):
    assert "Set P" in compose(file).stderr
    given = dict.fromkeys(("POSTGRES_PASSWORD", "PILOTHOUSE_JOURNAL_KEY", "PILOTHOUSE_ADMIN_KEY"), "x")
    services = json.loads(compose(file, PROJECT="/project", **given).stdout)["services"]
    assert {port["host_ip"] for it in services.values() for port in it.get("ports", ())} == {"127.0.0.1"}


def test_the_clusters_commands_serve_a_message_and_pass_their_health_checks(servers, tmp_path):
    (tmp_path / "pilothouse.yaml").write_text(PROJECT)
    (tmp_path / "desk.py").write_text(DESK)
    read = compose("compose.cluster.yaml", PROJECT=str(tmp_path), POSTGRES_PASSWORD="x", **servers.environment)
    api, worker = (json.loads(read.stdout)["services"][name] for name in ("api", "worker"))
    assert api["environment"].keys() == servers.environment.keys()
    assert api["command"] == dockerfile("CMD")
    ports, env = {8000: free_port(), 9464: free_port()}, {"PILOTHOUSE_HOME": str(tmp_path / "home")}
    members = [servers.replica(tmp_path, *here(api["command"][1:], 8000, ports[8000]), env=env)]
    members += [servers.worker(tmp_path, *here(worker["command"][1:], 9464, ports[9464]), env=env)]
    try:
        for member in members:
            member.wait_until_ready()
        sent = httpx2.post(
            f"http://127.0.0.1:{ports[8000]}/v1/assistants/help/messages",
            json={"text": "hello"},
            headers={"authorization": f"Bearer {servers.admin_key}"},
            timeout=60,
        )
        assert sent.json()["output"] == "HELLO"
        for port, check in ((8000, dockerfile("  CMD")), (9464, worker["healthcheck"]["test"][1:])):
            subprocess.run([sys.executable, *here(check[1:], port, ports[port])], check=True)
    finally:
        for member in members:
            member.stop()
