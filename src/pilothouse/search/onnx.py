"""fastembed's ONNX models: downloaded once into the model cache, loaded once a process, and run off the event loop."""

import asyncio
import os
import shutil
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from filelock import FileLock

from pilothouse.errors import UsageError, suggest
from pilothouse.models import ModelError
from pilothouse.models.local.names import HubModel

T = TypeVar("T")

PINNED = {"Xenova/all-MiniLM-L6-v2": "751bff37182d3f1213fa05d7196b954e230abad9"}

_SETTINGS = ["config.json", "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json"]
_loading: dict[str, Future[Any]] = {}
_lock = threading.Lock()

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # read when onnxruntime is first imported


def folder_of(name: str) -> Path:
    """Where the model called `name` is kept. The folder exists only once the model in it is whole."""
    return HubModel(name, "onnx").folder


async def loaded(name: str, load: Callable[[], T]) -> T:
    """What `load` gives, which is called once, on a thread that cannot keep the process alive. A failure is retried."""
    with _lock:
        future = _loading.get(name)
        if future is None or (future.done() and future.exception()):
            future = _loading[name] = Future()
            future.set_running_or_notify_cancel()  # so that one waiter who gives up cancels nobody else
            threading.Thread(target=partial(_settle, future, load), name="pilothouse-load", daemon=True).start()
    model: T = future.result() if future.done() else await asyncio.wrap_future(future)
    return model


def _settle(future: Future[T], load: Callable[[], T]) -> None:
    try:
        future.set_result(load())
    except Exception as error:
        future.set_exception(error)


def described(family: Any, name: str) -> dict[str, Any]:
    """fastembed's description of one model of a `family`, such as `TextEmbedding`."""
    known: dict[str, dict[str, Any]] = {model["model"]: model for model in family.list_supported_models()}
    if name not in known:
        raise UsageError(f'fastembed has no such model as "{name}". {suggest(name, known)}')
    return known[name]


def opened(family: Any, name: str) -> Any:
    """The model, on one thread a call: callers share out the cores themselves."""
    description, folder = described(family, name), folder_of(name)
    if not folder.exists():
        _fetch(description, folder)
    try:
        return family(name, cache_dir=str(folder), threads=1, specific_model_path=str(folder))
    except Exception as error:  # onnxruntime and tokenizers share no class of error
        raise UsageError(f"Cannot load {name}: {error}. Delete {folder} to download it again.") from error


def _fetch(description: dict[str, Any], folder: Path) -> None:
    partial = Path(f"{folder}.partial")
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                _download(description, partial, folder)
                shutil.rmtree(partial / ".cache", ignore_errors=True)
                partial.rename(folder)
    except OSError as error:
        raise UsageError(
            f"Cannot store {description['model']} in {folder.parent}: {error.strerror or error}. "
            "Make room there, or set PILOTHOUSE_CACHE to another folder."
        ) from error


def _download(description: dict[str, Any], partial: Path, folder: Path) -> None:
    from huggingface_hub import constants, snapshot_download

    constants.HF_HUB_DISABLE_TELEMETRY = True
    repo, weights = description["sources"]["hf"], [description["model_file"], *description["additional_files"]]
    try:
        snapshot_download(repo, revision=PINNED.get(repo), local_dir=partial, allow_patterns=[*_SETTINGS, *weights])
        if not all((partial / file).exists() for file in [*weights, "tokenizer.json"]):  # offline, it returns a part
            raise ConnectionError("the download is not complete")
    except Exception as error:  # the hub raises its own errors, its HTTP client's and OSError
        if isinstance(error, OSError) and error.errno:
            raise
        reason = str(error.__cause__ or error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise ModelError(
            f"Cannot download {repo} from {constants.ENDPOINT}: {reason}. Check the network and HF_HUB_OFFLINE, "
            f"set HF_ENDPOINT to a mirror, or copy {folder} from a machine that has it.",
            "connection",
        ) from error
