"""An example as a row of each trainer's format."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import groupby
from typing import Any

import msgspec
from msgspec import Raw

from pilothouse.feedback.datasets.choice import Choice
from pilothouse.feedback.datasets.example import Example, Unusable
from pilothouse.models import Message, Request, ToolUse
from pilothouse.models.protocols.bodies import object_arguments
from pilothouse.models.request import Offer, alias

Row = dict[str, Any]

_json = msgspec.json.encode


def row_of(example: Example, choice: Choice) -> Row:
    """Its values are ready for msgspec to encode."""
    return _FORMATS[choice.format](example, choice)


def _openai(example: Example, choice: Choice) -> Row:
    prompt, chat = example.prompt, partial(_chat, choice)
    messages: list[Any] = [*_system(prompt), *map(chat, prompt.messages)]
    tools = {"tools": Raw(_tools(prompt.tools))} if prompt.tools else {}
    if example.rejected:
        outputs = {"preferred_output": [chat(example.reply)], "non_preferred_output": [chat(example.rejected)]}
        return {"input": {"messages": messages, **tools}, **outputs}
    first = len(messages) - len(prompt.messages)
    for at, message in enumerate(prompt.messages):
        if message.role == "assistant" and at not in example.learnt:
            messages[first + at] = chat(message, weight=0)
    return {"messages": [*messages, chat(example.reply)], **tools}


def _trl(example: Example, choice: Choice) -> Row:
    """`tools` is JSON text, as TRL allows, so that schemas of different shapes can share a column."""
    prompt, chat = example.prompt, partial(_chat, choice)
    row: Row = {"prompt": [*_system(prompt), *map(chat, prompt.messages)]}
    if example.rejected:
        row |= {"chosen": [chat(example.reply)], "rejected": [chat(example.rejected)]}
    else:
        row["completion"] = [chat(example.reply)]
    row |= {"label": example.desirable} if choice.kind == "labels" else {}
    return row | ({} if choice.kind == "qa" else {"tools": _tools(prompt.tools).decode()})


def _system(prompt: Request) -> list[Row]:
    return [{"role": "system", "content": prompt.instructions}] if prompt.instructions else []


def _tools(offer: Offer) -> bytes:
    return offer.encoded("export", lambda it: _json([{"type": "function", "function": one} for one in _declared(it)]))


def _declared(offer: Offer) -> list[Row]:
    return [{"name": alias(it.name), "description": it.description, "parameters": it.parameters} for it in offer]


def _chat(choice: Choice, message: Message, weight: int = 1) -> Raw:
    """A message, encoded once for all the rows that have it."""

    def encode(message: Message) -> Raw:
        row: Row = {"role": message.role, "content": message.text}
        row |= {"reasoning_content": message.reasoning} if message.reasoning and choice.reasoning else {}
        row |= {"tool_calls": [_tool_call(use, choice) for use in message.calls]} if message.calls else {}
        row |= {"tool_call_id": message.call_id} if message.role == "tool" else {}
        row |= {"name": alias(message.tool)} if message.role == "tool" and choice.format == "trl" else {}
        return Raw(_json(row if weight else row | {"weight": 0}))

    return message.encoded(f"export {choice.format} {choice.reasoning} {weight}", encode)


def _tool_call(use: ToolUse, choice: Choice) -> Row:
    """OpenAI takes arguments as text, and chat templates as an object."""
    function = (
        _function(use) if choice.format == "trl" else {"name": alias(use.name), "arguments": object_arguments(use)}
    )
    return {"id": use.id, "type": "function", "function": function}


def _function(use: ToolUse) -> Row:
    one_line = msgspec.json.format(object_arguments(use), indent=0)
    return {"name": alias(use.name), "arguments": Raw(one_line)}


def _sharegpt(example: Example, choice: Choice) -> Row:
    prompt, said = example.prompt, partial(_said, choice)
    turns = list(_alternating(prompt.messages, said))
    row: Row = {"conversations": turns}
    if example.rejected:
        row |= {"chosen": said(example.reply), "rejected": said(example.rejected)}
    else:
        turns.append(said(example.reply))
    row |= {"kto_tag": example.desirable} if choice.kind == "labels" else {}
    return row | {
        "system": prompt.instructions,
        "tools": _json(_declared(prompt.tools)).decode() if prompt.tools else "",
    }


def _alternating(messages: Sequence[Message], said: Callable[[Message], Row]) -> Iterator[Row]:
    """LLaMA-Factory wants the model's turn in every second place, so the results of one reply's calls share one."""
    sides = [(role, list(group)) for role, group in groupby(messages, lambda message: message.role)]
    for at, (role, group) in enumerate(sides):
        if (role == "assistant") != at % 2 or (role == "assistant" and (len(group) > 1 or at == len(sides) - 1)):
            raise Unusable("conversations that do not take turns, which ShareGPT cannot hold")
        texts = [message.text for message in group]
        if role == "assistant":
            yield said(group[0])
        elif role == "tool":
            yield {"from": "observation", "value": _json(texts).decode() if texts[1:] else texts[0]}
        else:
            yield {"from": "human", "value": "\n\n".join(texts)}


def _said(choice: Choice, message: Message) -> Row:
    thought = f"<think>\n{message.reasoning}\n</think>\n\n" if message.reasoning and choice.reasoning else ""
    if not (calls := [_function(use) for use in message.calls]):
        return {"from": "gpt", "value": thought + message.text}
    return {"from": "function_call", "value": thought + _json(calls if calls[1:] else calls[0]).decode()}


_FORMATS: dict[str, Callable[[Example, Choice], Row]] = {"openai": _openai, "trl": _trl, "sharegpt": _sharegpt}
