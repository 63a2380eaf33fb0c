"""What the rows hold, and the files."""

import csv
import json
import random
from datetime import UTC, datetime, timedelta

import pytest
from openpyxl import load_workbook

from pilothouse import Agent, tool
from pilothouse.agents import ask_user, model_requests
from pilothouse.agents.intents import Intent, IntentRouter
from pilothouse.agents.memory import Compaction
from pilothouse.errors import UsageError
from pilothouse.feedback import Choice, Export, Feedback
from pilothouse.models import Attachment, Message, ModelCall
from pilothouse.oversight import Audit, MaskPII, Placeholders
from pilothouse.testing import ScriptedModel, call
from tests.feedback.datasets.rows import exported, learnt, said
from tests.feedback.shop import LOOKUP, answered, find_order, looked_up, shop

CARD, OTHER_CARD = "4111 1111 1111 1111", "5500 0000 0000 0004"


async def test_a_row_has_instructions_schemas_calls_results_and_reasoning(any_runtime):
    thought = Message("assistant", calls=(call("find_order", order=7),), reasoning="Look first.")
    await any_runtime.rate((await any_runtime.run(shop(thought, "Shipped."), "Order 7?")).id, score=1, by="ann")
    [row] = await exported(any_runtime)
    system, user, asked, result, answer = row["messages"]
    assert (system["content"], user["content"], answer) == (
        "Be brief.",
        "Order 7?",
        {"role": "assistant", "content": "Shipped."},
    )
    assert (asked["reasoning_content"], said(asked)) == ("Look first.", [{"order": 7}])
    assert result == {
        "role": "tool",
        "content": '{"order":7,"state":"shipped"}',
        "tool_call_id": asked["tool_calls"][0]["id"],
    }
    assert row["tools"][0]["function"]["parameters"] == find_order.parameters
    assert "Look first" not in str(await exported(any_runtime, reasoning=False))

    [row] = await exported(any_runtime, format="sharegpt")
    assert [it["from"] for it in row["conversations"]] == ["human", "function_call", "observation", "gpt"]
    assert row["conversations"][1]["value"].startswith("<think>\nLook first.\n</think>")
    assert json.loads(row["tools"])[0]["name"] == "find_order"


@pytest.mark.parametrize("seed", range(6))
async def test_prompts_are_what_the_model_was_sent_whatever_happened_to_the_conversation(runtime, seed):
    @tool(approval=True, repeatable=True)
    def pay(n: int) -> str:
        return f"paid {n}"

    async def forgetful(given, next):
        """As compaction and narrowing do, it changes what is sent."""
        if not isinstance(given, ModelCall) or len(given.request.messages) % 3:
            return await next(given)
        request = given.request.replace(messages=[Message("user", "Summary"), *given.request.messages[1:]])
        return await next(given.replace(request=request))

    def reply(request):
        number = len(model.requests)
        return call("pay", n=number) if request.messages[-1].text.startswith("pay") else f"Answer {number}"

    chance, model, conversation, done = random.Random(seed), ScriptedModel(*[reply] * 200), "c", []
    agent = Agent("shop", model=model, tools=[pay], middleware=[forgetful])
    runtime.register(agent)
    for turn in range(25):
        move, waits = (
            chance.choice(["say"] * 4 + ["pay", "approve", "again", "back", "fork", "rate"]),
            await runtime.waits(),
        )
        own = [row.id for row in await runtime.runs(conversation=conversation)]
        if move == "approve" and waits:
            await runtime.decide(waits[0].id, "approve", by="ann")
        elif move == "again" and own:
            await runtime.fork(own[0], replace=True)
        elif move == "back" and own:
            await runtime.rollback(conversation, to=chance.choice(own))
        elif move == "fork" and own:
            conversation = (await runtime.fork(chance.choice(own))).id
        elif move == "rate" and own:
            await runtime.rate(chance.choice(own), score=1, by="bob")
        else:
            await runtime.run(agent, f"{'pay' if move == 'pay' else 'say'} {turn}", conversation=conversation)
    for row in await runtime.runs(status=("done", "cancelled")):
        await runtime.rate(row.id, score=1, by="ann")
        done += [[it.text for it in request.messages] for request in (await model_requests(runtime, row.id)).values()]
    rows = await exported(runtime, format="trl")
    prompts = [[it["content"] for it in row["prompt"]] for row in rows]
    assert len(rows) > 8
    assert sorted(prompts) == sorted(done)
    assert all(prompt in [[it.text for it in request.messages] for request in model.requests] for prompt in prompts)
    assert sorted(map(str, await learnt(runtime))) == sorted(str(said(*row["completion"])) for row in rows)


async def test_a_conversation_is_one_row_until_its_tools_or_its_agent_change(runtime):
    first, second = shop("One.", "Two."), Agent("cards", model=ScriptedModel("Three."), instructions="Cards.")

    async def desk(scope, text):
        return await scope.hand_over(second if "card" in text else first, text)

    for text in ("1", "2", "card"):
        await runtime.run(desk, text, conversation="c")
    rows = await exported(runtime, unrated=True)
    weights = [[it.get("weight", 1) for it in row["messages"] if it["role"] == "assistant"] for row in rows]
    assert (weights, ["tools" in row for row in rows]) == ([[1, 1], [0, 0, 1]], [True, False])


async def test_an_intents_answer_is_a_question_and_answer_but_no_example(runtime, tmp_path):
    router = IntentRouter("desk", [Intent("hours", keywords=["open"], reply="Nine to five.")], embedder=False)
    await runtime.rate((await runtime.run(router, "open")).id, score=1, by="ann")
    report = await Export(runtime).write(tmp_path / "out.jsonl")
    assert (list(report.rows.values()), list(report.left_out.values())) == ([0], [1])
    assert await learnt(runtime, "trl", kind="qa") == ["Nine to five."]


async def test_a_value_has_one_name_throughout_a_conversation(runtime):
    @tool(effect="read")
    def card(number: str) -> dict:
        return {"cards": [OTHER_CARD, number], "owner": "eve@example.com"}

    thought = Message("assistant", f"{CARD} is fine.", reasoning=f"Not {OTHER_CARD}")
    agent = shop(
        call("card", number=CARD), thought, tools=[card], instructions="She is eve@example.com.", middleware=[MaskPII()]
    )
    await runtime.rate((await runtime.run(agent, f"Check {CARD}")).id, score=1, by="ann")
    [row] = await exported(runtime)
    assert [said(it) for it in row["messages"]] == [
        "She is [EMAIL_1].",
        "Check [CARD_1]",
        [{"number": "[CARD_1]"}],
        '{"cards":["[CARD_2]","[CARD_1]"],"owner":"[EMAIL_1]"}',
        "[CARD_1] is fine.",
    ]
    assert row["messages"][-1]["reasoning_content"] == "Not [CARD_2]"
    assert (await learnt(runtime, mask=False))[-1] == f"{CARD} is fine."
    assert "4111" not in str(await exported(runtime, kind="qa", format="jsonl"))


async def test_a_model_that_saw_placeholders_is_taught_with_them(runtime):
    run = await runtime.run(shop("[CARD_1] is blocked.", middleware=[Placeholders()]), f"Block {CARD}")
    await runtime.rate(run.id, score=1, by="ann")
    [row] = await exported(runtime, mask=False)
    assert (run.output, [said(it) for it in row["messages"][1:]]) == (
        f"{CARD} is blocked.",
        ["Block [CARD_1]", "[CARD_1] is blocked."],
    )
    await Feedback(runtime).rate(run.id, by="ann", correction=f"{CARD} is frozen.")
    assert await exported(runtime) == []


async def test_filters(any_runtime):
    feedback, now = Feedback(any_runtime), datetime.now(UTC)
    for name, scene, label in (
        ("a", "bank", {"tags": ["gold"]}),
        ("b", "bank/cards", {"staff": False}),
        ("c", "banks", {}),
    ):
        run = await answered(any_runtime, "Hi", name, labels={"scene": scene, "assistant": name}, conversation=name)
        await feedback.rate(run, by="ann", score=0.6 if name == "c" else 1, **label)
    for filters, expected in (
        ({"scene": "bank"}, "ab"),
        ({"assistant": "b"}, "b"),
        ({"tag": "gold"}, "a"),
        ({"min_score": 0.8}, "ab"),
        ({"rated_by": "staff"}, "ac"),
        ({"agent": "other"}, ""),
        ({"since": now, "until": now + timedelta(hours=1), "agent": "shop"}, "abc"),
        ({"until": now}, ""),
    ):
        assert "".join(await learnt(any_runtime, **filters)) == expected, filters


async def test_duplicates_go_and_a_conversation_stays_on_one_side_with_its_forks(runtime, tmp_path):
    for number in range(30):
        for text in ("first", "second"):
            run = await answered(runtime, f"{text} {number}", f"{number}", conversation=f"c{number}")
        await runtime.fork(run, agent=shop(f"{number} "))
    for _ in range(2):
        await answered(runtime, "same", "same")
    report = await Export(runtime, Choice(format="trl", unrated=True, test_share=0.3)).write(tmp_path / "d.jsonl")
    train, test = (
        {said(*json.loads(line)["completion"]).strip() for line in (tmp_path / name).read_text().splitlines()}
        for name in ("d.jsonl", "d.test.jsonl")
    )
    assert (train & test, len(train | test), 3 < len(test) < 16) == (set(), 31, True)
    assert (sum(report.rows.values()), report.left_out) == (91, {"duplicates": 1})


async def test_an_erased_user_is_left_out_even_where_erasure_had_to_spare_a_run(runtime):
    await runtime.rate(await looked_up(runtime, user="eve"), score=1, by="ann")
    agent = shop(call("ask_user", question="Which?"), "Done.", tools=[ask_user])
    waiting = await runtime.run(agent, "Help", user="eve")
    assert (await Audit(runtime).erase("eve", by="dpo")).spared_runs == 1
    await runtime.decide(waiting.waits[0].id, "answer", result="That", by="eve", agent=agent)
    await answered(runtime, "Hi", "Hello.", user="bob")
    assert await learnt(runtime, unrated=True) == ["Hello."]


async def test_what_cannot_be_used_is_counted(runtime, tmp_path):
    photo = Message("user", "See", (Attachment("image/png", b"png"),))
    await runtime.rate((await runtime.run(shop("A cat."), photo)).id, score=1, by="ann")
    await Feedback(runtime).rate(await looked_up(runtime), by="ann", step=LOOKUP, correction=call("track"))
    causes = (await Export(runtime).write(tmp_path / "out.jsonl")).left_out
    assert [("image" in cause, "not offered" in cause) for cause in causes] == [(True, False), (False, True)]


async def test_formulas_stay_text_in_tables(runtime, tmp_path):
    await runtime.rate(await answered(runtime, "=1+1", '=HYPERLINK("x")\x07'), score=1, by="ann")
    for format in ("csv", "xlsx"):
        await Export(runtime, Choice(kind="qa", format=format)).write(tmp_path / f"qa.{format}")
    [row] = csv.DictReader((tmp_path / "qa.csv").read_text("utf-8-sig").splitlines())
    assert (row["question"], row["answer"][:3], row["score"]) == ("'=1+1", "'=H", "1.0")
    cell = load_workbook(tmp_path / "qa.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
    streamed = b"".join([it async for it in Export(runtime, Choice(kind="qa", format="csv")).chunks()])
    assert streamed == (tmp_path / "qa.csv").read_bytes()


async def test_a_file_with_content_is_kept_unless_told_otherwise(runtime, tmp_path):
    (out := tmp_path / "out.jsonl").write_text("mine")
    with pytest.raises(UsageError, match="already exists"):
        await Export(runtime).write(out)
    assert out.read_text() == "mine"
    await Export(runtime).write(out, overwrite=True)
    assert out.read_text() == ""


@pytest.mark.parametrize(
    ("choice", "problem"),
    [
        ({"format": "sharegtp"}, 'Did you mean "sharegpt"'),
        ({"format": "csv"}, 'only the kind "qa"'),
        ({"kind": "labels"}, "OpenAI has no format"),
        ({"min_score": 0}, "never a training target"),
        ({"test_share": 1}, "below 1"),
        ({"scene": "a\0"}, "printable"),
    ],
)
def test_a_wrong_choice_says_why(choice, problem):
    with pytest.raises(UsageError, match=problem):
        Choice(**choice)


async def test_a_compacted_conversation_is_exported_with_its_summary_but_the_summary_is_not_learnt(runtime):
    answers, summariser = [f"Answer {n}. " + "word " * 400 for n in range(6)], ScriptedModel(*["In short."] * 9)
    agent = shop(*answers, middleware=[Compaction(window=2000, model=summariser)])
    for number in range(6):
        await runtime.rate((await runtime.run(agent, f"Question {number}", conversation="c")).id, score=1, by="ann")
    prompts = [[it["content"] for it in row["prompt"][1:]] for row in await exported(runtime, format="trl")]
    assert prompts == [[it.text for it in request.messages] for request in agent.model.requests]
    assert "In short." in str(prompts[-1])
    assert await learnt(runtime) == answers
