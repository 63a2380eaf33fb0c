"""A script that runs one command, and ends everything that the command started.

It ends them when the command exits, or when its own input closes, which also happens if Pilothouse is killed.
Its input's first line is the JSON of the command and its environment. It imports only the standard library.
"""

import ctypes
import json
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

NOT_STARTED = 127
_SET_CHILD_SUBREAPER = 36


def main() -> int:
    order = json.loads(sys.stdin.buffer.readline())
    if sys.platform == "linux":  # processes that detach themselves then become our children, not init's
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    try:
        command = subprocess.Popen(
            order["command"], env=order["env"], stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT, process_group=0
        )
    except OSError as error:
        print(error.strerror, file=sys.stderr)  # the command's own errors go to stdout
        return NOT_STARTED
    threading.Thread(target=_kill_when_abandoned, args=(command,), daemon=True).start()
    status = command.wait()
    with suppress(OSError):
        os.killpg(command.pid, signal.SIGKILL)
    while orphans := _children():
        for orphan in orphans:
            os.kill(orphan, signal.SIGKILL)
            os.waitpid(orphan, 0)
    return status if status >= 0 else 128 - status


def _kill_when_abandoned(command: "subprocess.Popen[bytes]") -> None:
    os.read(0, 1)
    command.kill()


def _children() -> list[int]:
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, IndexError):
            if int((process / "stat").read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                found.append(int(process.name))
    return found


if __name__ == "__main__":
    sys.exit(main())
