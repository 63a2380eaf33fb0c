from dataclasses import dataclass

import pytest

from pilothouse import Agent, Context, Scope, tool
from pilothouse.agents.parts import ToolFailed, as_runnable, as_text, input_for
from pilothouse.errors import ToolError, UsageError
from pilothouse.models import Attachment, Message
from pilothouse.testing import ScriptedModel


@dataclass
class Order:
    id: int


def add(a: int, b: int = 10) -> int:
    return a + b


def number_of(order: Order) -> int:
    return order.id


def whoami(ctx: Context) -> str:
    return ctx.user


async def durable(scope: Scope, given):
    return [given]


def calling(part):
    runnable = as_runnable(part)

    async def caller(scope: Scope, given=None):
        return await scope.run(runnable, input_for(runnable, given))

    return caller


@pytest.mark.parametrize(
    ("part", "given", "expected"),
    [
        (add, {"a": 1, "b": 2}, 3),
        (add, 1, 11),
        (number_of, {"id": 7}, 7),
        (number_of, {"order": {"id": 7}}, 7),
        (whoami, {"ignored": True}, "ann"),
        (lambda text: text.upper(), Message("user", "hi"), "HI"),
        (durable, {"a": 1}, [{"a": 1}]),
        (lambda scope, given: scope.run(durable, given), 2, [2]),
    ],
)
async def test_a_function_gets_the_input_in_the_shape_that_it_takes(runtime, part, given, expected):
    assert (await runtime.run(calling(part), given, user="ann")).output == expected


async def test_a_model_reads_other_values_as_json_and_keeps_attachments(runtime):
    model = ScriptedModel("one", "two")
    picture = Message("user", "Look", attachments=(Attachment("image/png", b"png"),))
    caller = calling(model)
    assert (await runtime.run(caller, {"城市": [1]})).output == "one"
    await runtime.run(caller, picture)
    assert [request.messages for request in model.requests] == [[Message("user", '{"城市":[1]}')], [picture]]
    assert as_text(picture) == "Look"


async def test_a_tool_keeps_its_approval(runtime):
    run = await runtime.run(calling(tool(add, approval=True)), 1)
    assert run.waits[0].arguments == {"a": 1}
    assert (await runtime.decide(run.waits[0].id, "approve", by="bo")).output == 11


async def test_a_result_that_is_not_ok_raises_with_its_detail(runtime):
    def pay(amount: int):
        raise ToolError("Too much.", data={"limit": 5})

    async def caller(scope: Scope):
        with pytest.raises(ToolFailed, match='pay ended with the status "refused"') as caught:
            await scope.run(as_runnable(pay), 9)
        return caught.value.result.data

    assert (await runtime.run(caller)).output == {"limit": 5}


async def test_one_value_for_two_arguments_is_explained(runtime):
    run = await runtime.run(calling(lambda a, b: a), 1)
    assert "takes a, b, so its input must be a dict" in run.reason


def test_a_flow_stays_itself_and_other_things_are_refused():
    agent = Agent("a", model=ScriptedModel())
    assert as_runnable(agent) is agent
    with pytest.raises(UsageError, match="not 'openai:gpt'"):
        as_runnable("openai:gpt")
