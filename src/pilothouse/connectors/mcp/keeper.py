"""`python keeper.py PARENT COMMAND...`: runs a server, and ends its whole process group when either of them ends.

It is started as the leader of a new group. Being a process of its own, it still acts when its parent is killed.
"""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

POLL_SECONDS = 0.1
GRACE_SECONDS = 1.5


def keep(parent: int, command: list[str]) -> None:
    terminated: list[int] = []
    signal.signal(signal.SIGTERM, lambda number, frame: terminated.append(number))
    try:
        server = subprocess.Popen(command)
    except OSError as error:
        sys.exit(f"{command[0]} cannot be started: {error.strerror}.")
    try:
        os.close(0)  # the pipes must break when the server dies
        os.close(1)
        while server.poll() is None and os.getppid() == parent and not terminated:
            time.sleep(POLL_SECONDS)
        if server.returncode:
            os.write(2, f"It exited with status {server.returncode}.\n".encode())
    finally:
        os.killpg(0, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            server.wait(GRACE_SECONDS)
        time.sleep(POLL_SECONDS)
        os.killpg(0, signal.SIGKILL)


if __name__ == "__main__":
    keep(int(sys.argv[1]), sys.argv[2:])
