import pytest

from pilothouse import Agent, Attachment, Budget, Message, Runtime
from pilothouse.agents import model_requests
from pilothouse.agents.graph import (
    END,
    Answer,
    Call,
    Evaluate,
    Graph,
    Retrieve,
    Route,
    Switch,
    Think,
    Tools,
    When,
    chat_graph,
    trails,
)
from pilothouse.knowledge import KnowledgeBase, cited
from pilothouse.oversight import InputGuard, MaskPII
from pilothouse.testing import ScriptedModel, call
from tests.agents.scripts import heard, picks, says, texts
from tests.search.embedder import Hashing

REFUND = call("refund", order_id=7, amount="5")


async def test_the_chat_graph_thinks_acts_answers_and_waits_across_restarts(url, bank):
    model = ScriptedModel("Which order?", REFUND, "Refunded.", "Welcome back.")
    graph = chat_graph(Agent("support", model=model, tools=[bank.refund_tool(approval=True)]))

    async def restarted(action):
        async with Runtime(url, agents=[graph]) as runtime:
            return await action(runtime)

    def say(text):
        return restarted(lambda runtime: runtime.run(graph, text, conversation="c"))

    first = await say("Refund me")
    assert first.waits[0].question == "Which order?"
    [approval] = (await say("Order 7")).waits
    [trail] = trails(await restarted(lambda runtime: runtime.record(first.id)))
    assert (trail.status["act"], trail.visits["think"]) == ("waiting", 2)
    await restarted(lambda runtime: runtime.decide(approval.id, "approve", by="boss"))
    last = await say("Bye!")
    assert (last.id, last.output, len(bank.refunds)) == (first.id, "Refunded.", 1)

    second = await say("Hello again")
    history = ["Refund me", "Which order?", "Order 7", "", '{"refund":1}', "Refunded.", "Hello again"]
    assert texts(model.requests[-1]) == history
    rebuilt = [
        it for run in (first, second) for it in (await restarted(lambda r, run=run: model_requests(r, run.id))).values()
    ]
    assert [it.messages for it in rebuilt] == [it.messages for it in model.requests]


async def test_the_agents_budget_and_middleware_hold_in_its_graph(runtime):
    model = ScriptedModel("Your card is 4111111111111111 indeed")
    graph = chat_graph(Agent("support", model=model, middleware=[MaskPII()], budget=Budget(model_calls=1)))
    run, text = await heard(runtime, graph, "Which card?", conversation="c")
    assert text == run.waits[0].question
    assert "4111111111111111" not in text
    assert "budget of 1 model calls" in (await runtime.run(graph, "More", conversation="c")).reason


async def test_an_input_guard_checks_every_message_of_a_chat(runtime):
    model = ScriptedModel("Hello", "Hello again")
    graph = chat_graph(Agent("support", model=model, middleware=[InputGuard(patterns=["forbidden"])]))
    await runtime.run(graph, "Hi", conversation="c")
    assert (await runtime.run(graph, "something forbidden", conversation="c")).status == "stopped"
    await runtime.run(graph, "Hi again", conversation="c")
    assert texts(model.requests[-1]) == ["Hi", "Hello", "Hi again"]


async def test_a_draft_is_improved_with_feedback_and_only_the_last_is_heard(runtime):
    model = ScriptedModel("a rough draft", "a polite reply")
    graph = Graph(
        "writer",
        agent=Agent("writer", model=model, instructions="Write."),
        nodes={
            "draft": Think(speaks=False),
            "answer": Answer(),
            "judge": Evaluate(lambda text: (float("polite" in text), "Be polite."), feedback="feedback"),
            "again": Think(input="Improve it: {feedback}", instructions="Edit.", speaks=False),
        },
        edges={
            "draft": "answer",
            "answer": "judge",
            "judge": When("score", at_least=0.6, then=END, otherwise="again"),
            "again": "answer",
        },
    )
    run, text = await heard(runtime, graph, "Reply to Ann")
    assert run.output == text == "a polite reply"
    assert texts(model.requests[1]) == ["Reply to Ann", "a rough draft", "Improve it: Be polite."]
    rebuilt = (await model_requests(runtime, run.id)).values()
    assert [(it.instructions, it.messages) for it in rebuilt] == [
        (it.instructions, it.messages) for it in model.requests
    ]
    assert model.requests[1].instructions == "Edit."


async def test_a_routed_agent_speaks_with_the_history_and_the_attachments(runtime):
    cards, notes = says("cards", text="Your card is frozen"), says("notes", text="private notes")
    graph = Graph(
        "desk",
        nodes={
            "route": Route(picks("cards", "cards"), {"cards": "About cards", "other": "Anything else"}),
            "cards": Call(cards, speaks=True),
            "notes": Call(notes, input="output", output="notes"),
        },
        edges={"route": Switch("route", ["cards"], otherwise=END), "cards": "notes", "notes": END},
    )
    run, text = await heard(runtime, graph, "Freeze it", conversation="c")
    assert run.output == text == "Your card is frozen"
    photo = Attachment("image/png", b"png")
    await runtime.run(graph, Message("user", "This one", (photo,)), conversation="c")
    assert texts(cards.model.requests[-1]) == ["Freeze it", "Your card is frozen", "This one"]
    assert cards.model.requests[-1].messages[-1].attachments == (photo,)
    assert texts(notes.model.requests[-1]) == ["Your card is frozen"]


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        ({"a": Think(), "b": Think()}, "tool calls have no results"),
        ({"a": Think(), "b": Answer()}, "calls tools, so it is no answer"),
        ({"a": Tools(), "b": Think()}, "a think node must come before it"),
    ],
)
async def test_a_thread_used_out_of_order_is_an_error(runtime, bank, nodes, reason):
    agent = says("support", REFUND, tools=[bank.refund_tool()])
    run = await runtime.run(Graph("g", agent=agent, nodes=nodes, edges={"a": "b", "b": END}), "Hi")
    assert reason in run.reason
    assert bank.refunds == []


async def test_a_graph_is_an_agents_tool_and_a_tool_is_its_node(runtime, bank):
    nodes = {"pay": Call(bank.refund_tool(approval=True), input=["order_id", "amount"])}
    start = {"read": lambda state: {"order_id": int(state["input"]), "amount": 5}}
    graph = Graph("refunds", nodes=start | nodes, edges={"read": "pay", "pay": END})
    run = await runtime.run(says("front", call("refunds", input="7"), tools=[graph.as_tool()]), "Hi")
    assert (await runtime.decide(run.waits[0].id, "approve", by="boss")).output == '{"refund":1}'


async def test_retrieved_passages_reach_the_model_and_can_be_cited(runtime):
    base = KnowledgeBase(runtime, "faq", embedder=Hashing())
    await base.add_text("Refunds take three days.", id="refunds", title="Refunds")
    await base.add_text("Cards are posted weekly.", id="cards", title="Cards")
    writer = says("writer", text="Three days [1]")
    nodes = {"find": Retrieve(base, k=1), "write": Call(writer, input="{sources}\nQuestion: {input}")}
    run = await runtime.run(Graph("g", nodes=nodes, edges={"find": "write", "write": END}), "How long do refunds take?")
    [prompt] = texts(writer.model.requests[0])
    assert ("Refunds take three days." in prompt, "Cards" in prompt) == (True, False)
    assert [hit.document_id for hit in await cited(runtime, run.id)] == ["refunds"]
