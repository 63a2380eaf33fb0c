import asyncio
import os
import random
import sys

import numpy as np
import pytest

from pilothouse import Model
from pilothouse.models import ModelError
from pilothouse.models.estimate import estimate_tokens
from pilothouse.search import Embedder
from pilothouse.search.chunking import chunks_of
from tests.models.server import ModelServer, plain
from tests.search.embedder import embedder  # noqa: F401

EMBED = "import asyncio; from pilothouse.search import Embedder; print(asyncio.run(Embedder.of().embed(['a'])).shape)"


async def embed_in_a_process(hub, **more):
    environment = {**os.environ, "HF_ENDPOINT": hub.url, **more}
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", EMBED, env=environment, **pipes)
    return (await process.communicate())[0].decode().strip()


async def test_vectors_keep_their_order_whatever_they_are_embedded_with(embedder):  # noqa: F811
    texts = [f"{'word ' * (n * 7 % 11)}{n}" for n in range(20)]
    together = await embedder.embed(texts)
    assert together.dtype == np.float32
    assert together[13] @ (await embedder.embed([texts[13]], query=True))[0] == pytest.approx(1, abs=1e-5)
    assert [embedder.understands(it) for it in ("Café refund", "我的iPhone坏了怎么办", "возврат")] == [
        True,
        False,
        False,
    ]


async def test_a_query_does_not_wait_for_an_ingestion(embedder):  # noqa: F811
    await embedder.ready()
    ingestion = asyncio.create_task(embedder.embed(["a long text " * 20] * 5_000))
    await asyncio.sleep(0.05)
    assert await asyncio.wait_for(embedder.query("refund"), 5) is not None
    assert not ingestion.done()
    ingestion.cancel()


async def test_a_downloaded_model_contacts_nothing(embedder):  # noqa: F811
    await embedder.ready()
    async with ModelServer(plain({}, 500)) as hub:
        assert await embed_in_a_process(hub) == "(1, 384)"
    assert hub.requests == []


@pytest.mark.parametrize("offline", ["0", "1"])
async def test_a_model_that_cannot_be_downloaded_says_what_to_do(tmp_path, offline):
    async with ModelServer(plain({}, 404)) as hub:
        said = await embed_in_a_process(hub, PILOTHOUSE_CACHE=str(tmp_path), HF_HUB_OFFLINE=offline)
    assert "ModelError: Cannot download Xenova/all-MiniLM-L6-v2" in said.splitlines()[-1]
    assert "set HF_ENDPOINT to a mirror" in said
    assert not any("agent/" in request.headers["User-Agent"] for request in hub.requests)


def test_the_id_follows_what_changes_the_vectors():
    others = [{"base_url": "http://127.0.0.1/v1"}, {"settings": {"dimensions": 8}}, {}]
    assert len({Embedder.of(Model("openai:e", **more)).id for more in others}) == 3
    assert Embedder.of(Model("openai:e", api_key="another-key")).id == Embedder.of("openai:e").id


@pytest.mark.parametrize("vectors", [[[1, 2], [1]], [[], []], [[1e99], [1]]])
@pytest.mark.filterwarnings("ignore:overflow")
async def test_a_servers_broken_vectors_are_refused(vectors):
    async with ModelServer(plain({"data": [{"embedding": vector} for vector in vectors]})) as server:
        with pytest.raises(ModelError, match="one vector of finite numbers"):
            await Embedder.of(Model("openai:e", base_url=server.url)).embed(["a", "b"])


@pytest.mark.parametrize("sentence", ["A fee of 2.5% applies abroad. ", "退款将在三个工作日内到账。", "他说：“可以。”"])
def test_chunks_end_with_sentences(sentence):
    chunks = chunks_of(sentence * 40, 50)
    assert len(chunks) > 3
    assert not any(chunk.replace(sentence, "") for chunk in chunks)


def test_any_text_is_cut_to_size_with_nothing_lost():
    seeded, pieces = random.Random(1), ["word ", "。", "\n", "\n\n", "字" * 90, "x" * 700, " " * 300, ". "]
    for _ in range(100):
        text = "a" + "".join(seeded.choices(pieces, k=30))
        chunks = chunks_of(text, 40)
        assert "".join(chunks) == text
        assert all(0 < estimate_tokens("".join(chunk.split())) <= 40 for chunk in chunks)
