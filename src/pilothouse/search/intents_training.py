"""A classifier that is trained in the background, once, and kept on the disk under the digest of what made it."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from secrets import token_hex
from typing import TYPE_CHECKING
from zipfile import BadZipFile

import numpy as np

from pilothouse.errors import StorageError
from pilothouse.home import home, home_path
from pilothouse.kernel.values import digest, encode
from pilothouse.search.embedders import Embedder, Vectors
from pilothouse.search.intents_wording import folded

if TYPE_CHECKING:
    from pilothouse.search.classifier import Classifier

_FORMAT = 2  # raise it when the same examples would train another classifier
_KEPT = 64  # files; the least recently used go first
_RETRY_SECONDS = 60

log = logging.getLogger("pilothouse.intents")


class Training:
    """Of a classifier for the `examples` that it `takes`. Each is a text and its label."""

    def __init__(
        self,
        examples: Sequence[tuple[str, int]],
        takes: Callable[[str], bool],
        embedder: Embedder | None,
        precision: float,
    ) -> None:
        self.embedder = embedder
        self.done = False
        self.classifier: Classifier | None = None  # stays None if it takes no example
        self._all, self._takes, self._precision = examples, takes, precision
        self._task: asyncio.Task[None] | None = None
        self._retry_at = 0.0

    async def finish(self) -> None:
        """Raises what keeps it from finishing. A caller who gives up does not stop it."""
        if not self.done:
            await asyncio.shield(self._running())

    async def finishes_within(self, seconds: float) -> bool:
        """A failure is logged, and the next try comes a minute later."""
        if not self.done and time.monotonic() >= self._retry_at:
            await asyncio.wait([self._running()], timeout=seconds)
        return self.done

    def _running(self) -> "asyncio.Task[None]":
        if self._task is None or self._task.done() or self._task.get_loop() is not asyncio.get_running_loop():
            self._task = asyncio.create_task(self._train())
            self._task.add_done_callback(self._note_failure)
        return self._task

    def _note_failure(self, task: "asyncio.Task[None]") -> None:
        if not task.cancelled() and (error := task.exception()):
            self._retry_at = time.monotonic() + _RETRY_SECONDS
            if self.embedder:
                log.warning("Intents are matched by wording alone, without %s. %s", self.embedder.id, error)

    async def _train(self) -> None:
        classifier = await asyncio.to_thread(self._stored)
        if self.embedder and self._examples:
            await self.embedder.ready()
        if classifier is None and self._examples:
            texts = [text for text, _ in self._examples]
            classifier = await asyncio.to_thread(self._fit, await self.embedder.embed(texts) if self.embedder else None)
        self.classifier, self.done = classifier, True

    @cached_property
    def _examples(self) -> list[tuple[str, int]]:
        return [example for example in self._all if self._takes(example[0])]

    @cached_property
    def _file(self) -> Path:
        made_of = _FORMAT, self._examples, self.embedder and self.embedder.id, self._precision
        return home_path() / "intents" / f"{digest(encode(made_of), 16)}.npz"

    def _stored(self) -> "Classifier | None":
        from pilothouse.search.classifier import Classifier

        with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile), self._file.open("rb") as file:
            classifier = Classifier.restore(np.load(file, allow_pickle=False))
            with suppress(OSError):
                os.utime(self._file)
            return classifier
        return None

    def _fit(self, vectors: Vectors | None) -> "Classifier":
        from pilothouse.search.classifier import Classifier

        texts, labels = zip(*self._examples, strict=True)
        classifier = Classifier.train([*map(folded, texts)], labels, vectors, self._precision)
        try:
            _store(classifier, self._file)
        except (OSError, StorageError) as error:
            log.warning("The intents will be trained again at the next start. %s", error)
        return classifier


def _store(classifier: "Classifier", file: Path) -> None:
    home()
    file.parent.mkdir(exist_ok=True)
    draft = file.with_name(f"{token_hex(8)}.npz")
    np.savez(draft, **classifier.arrays())
    draft.replace(file)
    with suppress(FileNotFoundError):  # another process is tidying too
        for old in sorted(file.parent.glob("*.npz"), key=os.path.getmtime)[:-_KEPT]:
            old.unlink()
