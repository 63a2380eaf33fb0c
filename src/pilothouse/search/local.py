"""The embedder that runs on this machine."""

import asyncio
import os
import re
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from pilothouse.search import onnx
from pilothouse.search.embedders import DEFAULT, Embedder, Vectors
from pilothouse.search.text import mostly_latin, normalised

if TYPE_CHECKING:
    from pilothouse.kernel.scope import Scope

_DEFAULT = DEFAULT.partition(":")[2]
_SLICE = 8  # texts embedded in one go; a small job waits for no more than this
_LONGEST = 40_000  # characters, past which no model reads
_BEYOND_LATIN = re.compile(r"multi-?lingual|chinese", re.IGNORECASE)
_WORKERS = max(1, min(8, (os.cpu_count() or 1) - 1))  # one core is left to live runs
_bulk = ThreadPoolExecutor(_WORKERS, "pilothouse-embed")


class LocalEmbedder(Embedder):
    """A fastembed model. It is downloaded at first use, and after that nothing is contacted."""

    def __init__(self, name: str = "") -> None:
        self.name = name or _DEFAULT
        self.id = f"fastembed:{self.name}"

    @property
    def downloaded(self) -> bool:
        return onnx.folder_of(self.name).exists()

    def understands(self, text: str) -> bool:
        return mostly_latin(text) or self._multilingual

    async def ready(self) -> None:
        await self._model()

    async def vectors(self, texts: Sequence[str], query: bool, scope: "Scope | None") -> Vectors:
        model = await self._model()
        if query and len(texts) <= _SLICE:  # someone is waiting, so it does not queue behind documents
            return await asyncio.to_thread(_embed, model, texts, query)
        order = sorted(range(len(texts)), key=lambda at: len(texts[at]))  # like lengths need less padding
        slices = [[texts[at] for at in order[start : start + _SLICE]] for start in range(0, len(order), _SLICE)]
        loop, parts = asyncio.get_running_loop(), list[Vectors]()
        while turn := slices[len(parts) : len(parts) + _WORKERS]:
            parts += await asyncio.gather(*(loop.run_in_executor(_bulk, _embed, model, it, query) for it in turn))
        return np.concatenate(parts)[np.argsort(order)]

    async def _model(self) -> Any:
        return await onnx.loaded(f"embedder:{self.name}", lambda: onnx.opened(_family(), self.name))

    @cached_property
    def _multilingual(self) -> bool:
        if self.name == _DEFAULT:
            return False
        return bool(_BEYOND_LATIN.search(onnx.described(_family(), self.name)["description"]))


def _embed(model: Any, texts: Sequence[str], query: bool) -> Vectors:
    cleaned = [normalised(text[:_LONGEST]) for text in texts]
    return np.stack(list((model.query_embed if query else model.passage_embed)(cleaned)))


@cache
def _family() -> Any:
    from fastembed import TextEmbedding
    from fastembed.common.model_description import ModelSource, PoolingType

    if _DEFAULT not in {model["model"] for model in TextEmbedding.list_supported_models()}:
        TextEmbedding.add_custom_model(_DEFAULT, PoolingType.MEAN, True, ModelSource(hf=_DEFAULT), dim=384)
    return TextEmbedding
