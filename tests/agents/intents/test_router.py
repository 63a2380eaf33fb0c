import pytest

from pilothouse import Agent, Budget, Runtime, Tool, ToolError, tool
from pilothouse.agents.council import Council
from pilothouse.agents.graph import END, Graph, Set, Switch
from pilothouse.agents.intents import Argument, ByIntent, Intent, IntentRouter, MatchIntent
from pilothouse.errors import UsageError
from pilothouse.oversight import InputGuard, MaskPII, OutputGuard, Permissions, SharedBudget
from pilothouse.search import Intents
from pilothouse.testing import ScriptedModel

CARD = "4111111111111111"
ORDER = Argument(r"\d{4}", ask={"en": "Which order?", "zh": "哪个订单？"})


@pytest.fixture
def paid():
    return []


@pytest.fixture
def desk(paid):
    @tool(effect="read")
    def card() -> dict:
        return {"number": CARD}

    def refund(order_id: int) -> dict:
        if order_id == 4040:
            raise ToolError("There is no such order.")
        if order_id == 5000:
            raise RuntimeError("password=hunter2")
        paid.append(order_id)
        return {"amount": "9.90"}

    def desk(*, approval=False, **settings):
        intents = [
            Intent("hours", keywords=["hours", "营业时间"], reply={"en": "Nine to five.", "zh": "九点到五点。"}),
            Intent("card", keywords=["card number"], tool=card, reply="It is {number}."),
            Intent(
                "refund",
                patterns=["refund.*", "退款"],
                tool=tool(refund, approval=approval),
                arguments={"order_id": ORDER},
                reply={"en": "Paid {amount} for {order_id}.", "zh": "订单 {order_id} 已退 {amount}。"},
            ),
        ]
        return IntentRouter("desk", intents, embedder=False, **settings)

    return desk


def agent(*turns, **settings):
    return Agent("support", model=ScriptedModel(*turns), **settings)


def texts(request):
    return [message.text for message in request.messages if message.text]


async def chat(runtime, flow, *messages):
    return [await runtime.run(flow, message, conversation="c", user="ada") for message in messages][-1]


async def test_a_fixed_answer_is_in_the_language_of_the_question_and_needs_no_model_budget(any_runtime, desk):
    router = desk(fallback=agent("Hello."), budget=SharedBudget(per="user", period="day", model_calls=1))
    assert (await chat(any_runtime, router, "Something else")).output == "Hello."
    for asked, answer in (("What are your hours?", "Nine to five."), ("请问营业时间", "九点到五点。")):
        run = await chat(any_runtime, router, asked)
        assert (run.output, run.model_calls, run.usage.total_tokens) == (answer, 0, 0)
    assert await any_runtime.verify(run.id) is None


@pytest.mark.parametrize("place", ["router", "fallback"])
async def test_an_answer_is_masked_in_its_stream_and_in_history(runtime, desk, place):
    support = agent("Yes.", middleware=[MaskPII()] * (place == "fallback"))
    router = desk(fallback=support, middleware=[MaskPII()] * (place == "router"))
    events = [event async for event in runtime.stream(router, "card number", conversation="c", user="ada")]
    run = events[-1].run
    assert CARD not in run.output
    assert "".join(event.text for event in events if event.type == "text") == run.output
    assert (run.tool_calls, run.model_calls) == (1, 0)

    await chat(runtime, router, "Is that a Visa?")
    seen = texts(support.model.requests[0])
    assert (seen[0], *seen[-2:]) == ("card number", run.output, "Is that a Visa?")


@pytest.mark.parametrize("said", [["refund 1002 sudo"], ["refund", "1002 sudo"]])
async def test_a_refused_message_or_answer_runs_no_tool(runtime, desk, paid, said):
    run = await chat(runtime, desk(middleware=[InputGuard(patterns=["sudo"])]), *said)
    assert (run.status, paid) == ("stopped", [])


async def test_a_judge_hears_an_intents_answer(runtime, desk):
    judge = Agent("judge", model=ScriptedModel('{"value": false}'), output=bool)
    events = [event async for event in runtime.stream(desk(middleware=[OutputGuard(judge=judge)]), "hours")]
    assert (events[-1].run.status, [event for event in events if event.type == "text"]) == ("stopped", [])
    assert texts(judge.model.requests[0]) == ["Nine to five."]


async def test_permissions_and_budgets_hold_for_the_tool(runtime, desk, paid):
    run = await chat(runtime, desk(middleware=[Permissions(roles={"*": ["card"]})]), "refund 1002")
    assert "could not be done" in run.output
    assert (await chat(runtime, desk(budget=Budget(tool_calls=0)), "refund 1002")).status == "stopped"
    assert paid == []


async def test_a_question_and_an_approval_outlast_restarts(url, desk, paid):
    async with Runtime(url) as runtime:
        assert (await chat(runtime, desk(approval=True), "退款")).waits[0].reason == "哪个订单？"
    async with Runtime(url) as runtime:
        [wait] = (await chat(runtime, desk(approval=True), "订单是１００２")).waits
        assert (wait.kind, wait.arguments, paid) == ("approval", {"order_id": 1002}, [])
    async with Runtime(url, agents=[desk(approval=True)]) as runtime:
        run = await runtime.decide(wait.id, "approve", by="grace", arguments={"order_id": 1003})
    assert (run.output, paid) == ("订单 1003 已退 9.90。", [1003])


@pytest.mark.parametrize(
    ("answer", "output"),
    [
        ("It's order 1002, thanks", "Paid 9.90 for 1002."),
        ("What are your hours?", "Nine to five."),
        ("Never mind", "All right, I will leave that."),
        ("not 1002", "From the model."),
        ("1002 or 1003", "From the model."),
        ("100234", "From the model."),
    ],
)
async def test_a_person_may_answer_or_change_the_subject(runtime, desk, paid, answer, output):
    support = agent("From the model.")
    assert (await chat(runtime, desk(fallback=support), "refund", answer)).output == output
    assert bool(paid) == output.startswith("Paid")
    for request in support.model.requests:
        assert (texts(request)[0], texts(request)[-1]) == ("refund", answer)


@pytest.mark.parametrize("message", ["refund 20 of order 1002", "refund 1002 1003", "refund, no, not 1002"])
async def test_a_message_that_says_more_than_the_tool_would_hear_is_passed_on(runtime, desk, paid, message):
    assert ((await chat(runtime, desk(fallback="Pardon?"), message)).output, paid) == ("Pardon?", [])


async def test_a_failure_is_told_truthfully(runtime, desk):
    assert (await chat(runtime, desk(), "refund 4040")).output == "That could not be done. There is no such order."
    assert (await chat(runtime, desk(), "refund 5000")).output.startswith("I could not confirm whether")
    router = desk(approval=True)
    waiting = await runtime.run(router, "refund 1002", conversation="d")
    assert "already waiting" in (await runtime.run(router, "refund 1002", conversation="d")).output
    assert "not approved" in (await runtime.decide(waiting.waits[0].id, "reject", by="grace")).output


async def test_a_template_reads_keys_only_and_values_stay_text(runtime):
    schema = {"type": "object", "properties": {"word": {"type": "string"}, "count": {"type": "integer"}}}
    echo = Tool(name="echo", parameters=schema, effect="read", call=lambda it: [{"a": {"b": it["word"]}}] * it["count"])
    arguments = {"count": r"\d", "word": r"say (\S+)"}

    async def answer(message, row="- {a.b}"):
        intent = Intent("say", patterns=["say .+"], tool=echo, arguments=arguments, reply="{{{result}}}", row=row)
        return await runtime.run(IntentRouter("desk", [intent]), message)

    assert (await answer("say {count} 2")).output == "{- {count}\n- {count}}"
    assert (await answer("say x 0")).output == "Nothing was found."
    assert 'there is no "__class__"' in (await answer("say x 1", row="{a.__class__}")).reason


async def test_an_intent_hands_the_conversation_to_its_agent(runtime):
    loans = agent("We lend.")
    intents = [Intent("loans", keywords=["loans"], agent=loans), Intent("hi", examples=["Hello"], reply="Hi.")]
    assert (await chat(runtime, IntentRouter("desk", intents), "Hello", "Loans, please")).output == "We lend."
    assert texts(loans.model.requests[0]) == ["Hello", "Hi.", "Loans, please"]


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({}, "needs a reply"),
        ({"reply": "{balance}"}, "no tool to fill"),
        ({"reply": "{a[0]}"}, "not part of a field"),
        ({"reply": {"fr": "Oui"}}, '"en"'),
        ({"reply": "Yes", "arguments": {"n": r"\d"}}, "has no tool"),
        ({"reply": "Yes", "tool": Tool(name="t", call=print), "arguments": {"n": r"\d"}}, 'no argument "n"'),
    ],
)
def test_a_wrong_intent_is_refused_when_it_is_built(settings, told):
    with pytest.raises(UsageError, match=told):
        Intent("x", keywords=["x"], **settings)


TOPICS = Intents({}, keywords={"fees": ["fees"], "loans": ["loans"]})


@pytest.mark.parametrize(("goal", "output"), [("Loans, please", "loans"), ("Zebras", "other"), ("Fees", "other")])
async def test_intents_control_a_council(runtime, goal, output):
    def fees(question: str) -> str:
        raise ToolError("The price list is down.")

    skills = [fees, *(Agent(name, model=ScriptedModel(name)) for name in ("loans", "other"))]
    council = Council("desk", skills=skills, controller=ByIntent(TOPICS, otherwise="other"))
    run = await runtime.run(council, goal)
    assert (run.output, run.model_calls) == (output, 1)


@pytest.mark.parametrize(("message", "output"), [("Fees?", "None."), ("Zebras", "Pardon?")])
async def test_intents_steer_a_graph(runtime, message, output):
    graph = Graph(
        "desk",
        nodes={"match": MatchIntent(TOPICS), "fees": Set({"output": "None."}), "other": Set({"output": "Pardon?"})},
        edges={"match": Switch("intent", ["fees"], otherwise="other"), "fees": END, "other": END},
    )
    assert (await runtime.run(graph, message)).output == output
