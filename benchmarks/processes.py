"""The benchmark's own child processes."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

ROOT = Path(__file__).parent.parent

Process = subprocess.Popen[str]


def child(module: str, *arguments: str) -> AbstractContextManager[Process]:
    """Run a module of this package."""
    return python(f"benchmarks.{module}", *arguments)


@contextmanager
def python(module: str, *arguments: str, **variables: str) -> Iterator[Process]:
    """Run a module. If it is still running when the block ends, it gets SIGKILL."""
    command = [sys.executable, "-m", module, *arguments]
    # With no bytecode cache, start-up time and peak memory would measure Python's compiler.
    env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"} | variables
    with subprocess.Popen(command, cwd=ROOT, env=env, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def mock_model() -> Iterator[str]:
    """Start the mock model, and give its address."""
    with child("mock") as process:
        url = process.stdout.readline().strip()
        if not url:
            raise RuntimeError("The mock model did not start. Its error is above.")
        yield url
