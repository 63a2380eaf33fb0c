"""A whole cluster on loopback, for trying things out and for tests. Nothing in it is set up for production."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from secrets import token_hex, token_urlsafe
from tempfile import TemporaryDirectory
from threading import current_thread, main_thread
from typing import Any

from pilothouse.errors import PilothouseError

SERVERS_VARIABLE = "PILOTHOUSE_SERVERS"
"""Names a folder with PostgreSQL's and Temporal's programs, if they are not on the PATH."""
START_SECONDS = 90


class Process:
    """A child that can be killed, frozen and started again. It is ready once `ready` holds for its new output."""

    def __init__(self, log: Path, command: Sequence[object], ready: Callable[[str], bool], **options: Any) -> None:
        self.log = log
        self.port = 0
        self.stop_signal = signal.SIGTERM
        self._command = [str(word) for word in command]
        self._ready = ready
        self._options = options
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as log:
            self._logged = log.tell()
            self.child = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True, **self._options
            )

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while not self._ready(output := self.log.read_bytes()[self._logged :].decode(errors="replace")):
            if self.child.poll() is not None or time.monotonic() > deadline:
                raise PilothouseError(f"{self.log.stem} did not start. It said: {output[-2000:]}")
            time.sleep(0.05)

    def stop(self, how: signal.Signals | None = None) -> None:
        self.child.send_signal(signal.SIGCONT)
        self.child.send_signal(how or self.stop_signal)
        with suppress(subprocess.TimeoutExpired):
            self.child.wait(40)
        self.child.kill()
        self.child.wait()


def program(name: str) -> str:
    debian = sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True)
    folders = filter(None, [os.environ.get(SERVERS_VARIABLE), os.environ.get("PATH"), *debian])
    if (found := shutil.which(name, path=os.pathsep.join(map(str, folders)))) is None:
        raise PilothouseError(f"{name} is not installed. Put it on the PATH, or name its folder in {SERVERS_VARIABLE}.")
    return str(Path(found).absolute())


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class LocalCluster:
    """PostgreSQL and Temporal's development server, to which replicas and workers can be added."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder = folder
        self._stack = stack
        self._count = 0
        self._password = token_hex(16)
        self.admin_key = f"ph_key_{token_urlsafe(32)}"
        self.journal_key = token_hex(32)
        self.temporal = self._start_temporal()
        self.postgres = self._start_postgres()
        self.url = f"postgresql://postgres:{self._password}@127.0.0.1:{self.postgres.port}/postgres"
        self.address = f"127.0.0.1:{self.temporal.port}"
        self.postgres.wait_until_ready()
        self.temporal.wait_until_ready()

    def _start(
        self, name: str, port: int, command: Sequence[object], ready: Callable[[str], bool], **options: Any
    ) -> Process:
        self._count += 1
        process = Process(self.folder / f"{self._count}-{name}.log", command, ready, **options)
        process.port = port
        self._stack.callback(process.stop)
        return process

    def _start_temporal(self) -> Process:
        temporal, port = program("temporal"), free_port()
        command = [temporal, "server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port]
        command += ["--db-filename", self.folder / "temporal.db", "--log-level", "error"]
        command += ["--sqlite-pragma", "journal_mode=WAL", "--sqlite-pragma", "synchronous=NORMAL"]
        return self._start("temporal", port, command, lambda output: f":{port}" in output and "Server:" in output)

    def _start_postgres(self) -> Process:
        data, port = self.folder / "postgres", free_port()
        data.mkdir(mode=0o700)
        options: dict[str, Any] = {"cwd": data}
        if os.geteuid() == 0:  # PostgreSQL refuses to be root
            options["user"] = "nobody"
            self.folder.chmod(0o711)
            shutil.chown(data, "nobody")
        (password := data / "password").write_text(self._password)
        init = [program("initdb"), "db", "-U", "postgres", "-A", "scram-sha-256", "-E", "UTF8", "--locale=C", "-N"]
        made = subprocess.run([*init, f"--pwfile={password}"], capture_output=True, text=True, **options)
        if made.returncode:
            raise PilothouseError(f"initdb failed. It said: {made.stderr}")
        command = [program("postgres"), "-D", "db", "-p", port, "-h", "127.0.0.1", "-k", "", "-N", 200]
        process = self._start("postgres", port, command, lambda output: "ready to accept" in output, **options)
        process.stop_signal = signal.SIGINT  # SIGTERM would wait for every client
        return process

    @property
    def environment(self) -> dict[str, str]:
        """What makes a command a member."""
        return {
            "PILOTHOUSE_DB": self.url,
            "PILOTHOUSE_TEMPORAL": self.address,
            "PILOTHOUSE_JOURNAL_KEY": self.journal_key,
            "PILOTHOUSE_ADMIN_KEY": self.admin_key,
        }

    def replica(self, project: Path, *options: object, port: int = 0, env: Mapping[str, str] = {}) -> Process:
        port = port or free_port()
        return self._member(["serve", "--project", project, "--port", port, *options], port, "Serving on", env)

    def worker(self, project: Path, *options: object, env: Mapping[str, str] = {}) -> Process:
        return self._member(["worker", "--project", project, *options], 0, "Working on", env)

    def _member(self, arguments: Sequence[object], port: int, ready: str, env: Mapping[str, str]) -> Process:
        inherited = {name: it for name, it in os.environ.items() if not name.startswith("PILOTHOUSE_TEMPORAL")}
        command = [sys.executable, "-m", "pilothouse", *arguments]
        settings = {**inherited, **self.environment, **env}
        return self._start(str(arguments[0]), port, command, lambda output: ready in output, env=settings)


@contextmanager
def local_cluster() -> Iterator[LocalCluster]:
    """Everything is stopped, and its data deleted, when the block ends. SIGTERM and SIGHUP end it as Ctrl-C does."""
    with TemporaryDirectory(prefix="pilothouse-cluster-") as folder, ExitStack() as stack:
        for number in (signal.SIGTERM, signal.SIGHUP) if current_thread() is main_thread() else ():
            stack.callback(signal.signal, number, signal.signal(number, signal.default_int_handler))
        yield LocalCluster(Path(folder), stack)
