import asyncio

import numpy as np
import pytest

from pilothouse import UsageError
from pilothouse.search import Entry, Index
from tests.search.embedder import Hashing, embedder  # noqa: F401


async def keys(index, text, k=10, **options):
    return [hit.key for hit in await index.search(text, k, **options)]


async def test_meaning_finds_what_words_miss_and_chinese_goes_by_words_alone(embedder):  # noqa: F811
    index = Index(embedder)
    texts = {"refund": "Refunds take three days", "card": "Report a stolen card", "退款": "退款将在三个工作日内到账"}
    await index.add([*(Entry(key, text) for key, text in texts.items()), Entry("挂失", "银行卡丢失后请立即挂失")])
    first = (await index.search("when do I get my money back"))[0]
    assert (first.key, first.keyword) == ("refund", 0)
    assert [(hit.key, hit.vector) for hit in await index.search("退款")] == [("退款", None)]


@pytest.mark.parametrize("query", ["REFUNDED", "ｒｅｆｕｎｄ", "cafe", "账", 'title:"refund" AND (*', "\0refund\ud800"])
async def test_a_query_is_plain_text_in_any_form(query):
    index = Index("none")
    await index.add([Entry("a", "getRefunds at the Café 到账"), Entry("b", "something else")])
    assert await keys(index, query) == ["a"]


@pytest.mark.parametrize("weight", [0, 0.5, 1])
async def test_filters_apply_before_ranking(weight):
    index = Index(Hashing())
    others = [Entry(f"other{n}", "card fee", ["bob", "en"]) for n in range(500)]
    await index.add([*others, Entry("mine", "a long note that names a fee once", ["ann", "en"])])
    assert await keys(index, "card fee", where=[["ann", "cy"], ["en"]], vector_weight=weight) == ["mine"]
    assert await keys(index, "card fee", where=[["ann"], ["zh"]], vector_weight=weight) == []
    assert await keys(index, "card fee", where=[[]], vector_weight=weight) == []


async def test_a_key_is_replaced_and_removed_with_all_its_parts():
    index = Index(Hashing())
    await index.add([Entry("a", "apples", ["x"]), Entry("a", "pears", ["x"]), Entry("b", "plums")])
    assert [(hit.key, hit.part) for hit in await index.search("pears", 1)] == [("a", 1)]
    await index.add([Entry("a", "figs")])
    assert await keys(index, "pears apples", vector_weight=0) == []
    await index.remove("b")
    await index.add([Entry("c", "dates"), Entry("d", "limes")])
    assert await keys(index, "dates", where=[["x"]]) == []
    assert await index.keys() == {"a", "c", "d"}


async def test_many_parts_of_one_key_do_not_crowd_out_other_keys():
    index = Index("none")
    await index.add([*[Entry("many", "fee")] * 300, Entry("one", "a fee among other words")])
    assert await keys(index, "fee", 2) == ["many", "one"]


async def test_a_folder_opens_again_with_nothing_embedded(tmp_path):
    first = Index(Hashing(), folder=tmp_path)
    await first.add([Entry(word, word, [word[0]]) for word in ("apples", "pears", "plums")])
    await first.remove("apples")
    again = Index(Hashing(), folder=tmp_path)
    assert await again.search("plums", where=[["p"]]) == await first.search("plums")
    assert again.embedder.seen == ["plums"]
    await again.add([Entry("figs", "figs")])
    assert await again.keys() == {"pears", "plums", "figs"}


async def test_stored_vectors_are_used_and_others_of_another_length_refused():
    index = Index(Hashing())
    await index.add([Entry("a", "apples", vector=(await Hashing().embed(["pears"]))[0])])
    assert index.embedder.seen == []
    assert (await index.search("pears"))[0].vector == pytest.approx(1)
    with pytest.raises(UsageError, match="3 and 64 numbers"):
        await index.add([Entry("a", "apples", vector=np.ones(3))])
    assert await index.keys() == {"a"}


async def test_searches_during_changes_never_cross_labels():
    index = Index(Hashing())

    async def churn(user):
        for n in range(15):
            await index.add([Entry(f"{user}{n}", "secret", [user])], remove=[f"{user}{n - 1}"])
            assert await keys(index, "secret", where=[[user]]) == [f"{user}{n}"]

    await asyncio.gather(*map(churn, ["ann", "bob", "cy"]))
