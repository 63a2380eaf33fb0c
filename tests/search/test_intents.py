import asyncio
import time

import pytest

from benchmarks.intents import answered, examples, rows
from pilothouse.errors import UsageError
from pilothouse.home import home_path
from pilothouse.models import ModelError
from pilothouse.search import Intents
from tests.search.embedder import Hashing, embedder  # noqa: F401

BANK = {
    "balance": ["What is my balance?", "How much money do I have?", "我的余额是多少"],
    "lost_card": ["I lost my card", "My card was stolen", "我的银行卡丢了"],
}
NOT_ROUTINE = [
    "What is the balance of power in Europe?",
    "I lost my job",
    "I don't want to know my balance",
    "I haven't lost my card",
    "My balance is not correct",
    "Why is my balance so low?",
    "What is my balance and close my account",
    "I lost my card. What is my balance?",
    "余额宝是什么",
    "我的银行卡没丢",
    "我不想查余额",
    "查余额然后注销账户",
    "",
    "?!",
    'What is my balance {"account": "other"}',
    "\ud800\x00",
    "What is my balance? " * 100,
]


async def names(intents, *texts):
    return [match and match.name for match in [await intents.match(text) for text in texts]]


class Slow(Hashing):
    def __init__(self):
        super().__init__()
        self.arrived = asyncio.Event()

    async def ready(self):
        await self.arrived.wait()


class Absent(Hashing):
    async def ready(self):
        self.seen.append("tried")
        raise ModelError("There is no network.", "connection")


async def test_a_few_examples_in_two_languages_cover_other_wordings(embedder):  # noqa: F811
    intents = Intents(BANK)
    await intents.ready()
    asked = "how much money is left in my account", "my card got stolen yesterday", "查询余额", "银行卡丢了怎么办"
    assert await names(intents, *asked) == ["balance", "lost_card"] * 2
    assert await names(intents, *NOT_ROUTINE) == [None] * len(NOT_ROUTINE)


@pytest.mark.parametrize("taught", [BANK, {"balance": ["What is my balance?"]}])
async def test_a_shared_keyword_is_not_enough(taught):
    intents = Intents(taught, embedder=False)
    assert await names(intents, "Hi, what is my balance please", "ＷＨＡＴ is my balance") == ["balance"] * 2
    assert await names(intents, *NOT_ROUTINE) == [None] * len(NOT_ROUTINE)


async def test_a_rule_must_account_for_the_whole_message():
    intents = Intents(
        {},
        keywords={"balance": ["balance", "余额"], "fees": ["fees"]},
        patterns={"refund": [r"refund order \d+"], "freeze": [".*freeze.*"]},
    )
    asked = "Show my BALANCE, please", "帮我查一下余额", "please refund order １２", "go on and freeze everything"
    assert await names(intents, *asked) == ["balance", "balance", "refund", "freeze"]
    others = "unbalanced", "balance and fees", "did you refund order 7", "don't refund order 7", "do not freeze it"
    assert set(await names(intents, *others, *NOT_ROUTINE)) == {None}


async def test_unrelated_and_contested_examples_match_nothing():
    taught = {"a": ["open an account", "help me"], "b": ["order a card", "Help me!"]}
    intents = Intents(taught, unrelated=["open an account for my child"], embedder=False)
    assert await names(intents, "help me", "please open an account for my child") == [None, None]


async def test_wording_answers_while_the_embedder_loads():
    slow = Slow()
    intents = Intents(BANK, embedder=slow, patience=0.05)
    assert await intents.match("zebra crossing") is None
    assert (await intents.match("so what is my balance")).by == "wording"
    slow.arrived.set()
    await intents.ready()
    assert (await intents.match("so what is my balance")).by == "meaning"


async def test_an_absent_embedder_is_reported_once(caplog):
    absent = Absent()
    intents = Intents(BANK, embedder=absent)
    assert await names(intents, "zebra", "giraffe", "so what is my balance") == [None, None, "balance"]
    assert (absent.seen, caplog.text.count("There is no network")) == (["tried"], 1)
    with pytest.raises(ModelError):
        await intents.ready()


async def test_a_restart_embeds_nothing_unless_something_changed():
    async def embedded(taught, name=""):
        await Intents(taught, embedder=(counting := Hashing(name))).ready()
        return len(counting.seen)

    assert [await embedded(BANK), await embedded(BANK), await embedded(BANK, "other")] == [6, 0, 6]
    assert await embedded({**BANK, "fees": ["Any fees?"]}) == 7
    for file in (home_path() / "intents").iterdir():
        file.write_bytes(file.read_bytes()[:200])
    assert await embedded(BANK) == 6


def test_one_object_serves_one_event_loop_after_another():
    intents = Intents(BANK, embedder=Hashing(), patience=0)
    assert asyncio.run(intents.match("zebra")) is None
    asyncio.run(intents.ready())
    assert asyncio.run(intents.match("so what is my balance")).by == "meaning"


async def test_training_leaves_the_event_loop_free():
    taught = {f"i{n}": [f"topic{n} word{k} thing{k * n % 7}" for k in range(20)] for n in range(30)}
    training, began, turns = asyncio.create_task(Intents(taught, embedder=False).ready()), time.monotonic(), 0
    while not training.done():
        await asyncio.sleep(0.005)
        turns += 1
    assert (time.monotonic() - began) / turns < 0.05


@pytest.mark.parametrize(
    ("taught", "settings", "told"),
    [
        ({}, {}, "from 1 to 50,000"),
        (["hello"], {}, "maps each intent"),
        ({"a": "hello"}, {}, "must be a list"),
        ({"a": []}, {}, "could never match"),
        ({"a": ["hello", None]}, {}, "must each be words"),
        ({}, {"patterns": {"a": ["(?=x)y"]}}, "RE2"),
        ({}, {"patterns": {"a": ["x*"]}}, "matches empty text"),
        ({"a": ["hello"]}, {"precision": 97}, "between 0 and 1"),
    ],
)
def test_a_wrong_setting_is_named(taught, settings, told):
    with pytest.raises(UsageError, match=told):
        Intents(taught, **settings)


@pytest.mark.parametrize(("name", "share", "precision"), [("banking77", 0.6, 0.96), ("crosswoz_zh", 0.85, 0.97)])
async def test_ten_examples_an_intent_answer_most_of_a_public_set(shared_data, embedder, name, share, precision):  # noqa: F811
    intents = Intents(examples(shared_data, name, "train_10"))
    await intents.ready()
    measured = await answered(intents, rows(shared_data, name, "test")[::2])
    assert measured[0] >= share
    assert measured[1] >= precision
    assert (await answered(intents, rows(shared_data, "clinc_oos", "test")[1::4]))[0] <= 0.02
