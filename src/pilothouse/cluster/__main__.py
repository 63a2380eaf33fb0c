"""`python -m pilothouse.cluster`: PostgreSQL, Temporal, two replicas and two workers on loopback, until Ctrl-C."""

import argparse
import signal
import sys
from contextlib import suppress
from pathlib import Path

from pilothouse.cluster.local import local_cluster
from pilothouse.errors import PilothouseError
from pilothouse.service.templates import create_project


def run(project: Path | None, port: int) -> None:
    with local_cluster() as cluster:
        if project is None:
            create_project(project := cluster.folder / "bank", "bank")
        members = [cluster.replica(project, port=port and port + n) for n in range(2)]
        members += [cluster.worker(project) for _ in range(2)]
        for member in members:
            member.wait_until_ready()
        print("Replicas:", *(f"http://127.0.0.1:{member.port}" for member in members[:2]))
        print("Workers, by process id:", *(member.child.pid for member in members[2:]))
        print(f"Logs: {cluster.folder}\nFor another shell:")
        print("  export", *(f"{name}={value}" for name, value in cluster.environment.items()))
        print("Ctrl-C stops everything, and deletes its data.", flush=True)
        signal.pause()


parser = argparse.ArgumentParser(prog="python -m pilothouse.cluster", description="Try a cluster on this machine.")
parser.add_argument("--project", type=Path, help="default: a copy of the bank template")
parser.add_argument("--port", type=int, default=8001, help="of the first replica; 0 picks free ones (default: 8001)")
arguments = parser.parse_args()
try:
    with suppress(KeyboardInterrupt):
        run(arguments.project, arguments.port)
except PilothouseError as error:
    sys.exit(f"Error: {error}")
