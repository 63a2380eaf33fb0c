"""Reading exports back."""

import json

from pilothouse.feedback import Choice, Export


async def exported(runtime, part="train", **choice):
    data = b"".join([chunk async for chunk in Export(runtime, Choice(**choice)).chunks(part)])
    return [json.loads(line) for line in data.splitlines()]


def said(message):
    """A reply's text, or its calls' arguments, in any format."""
    if message.get("from") == "function_call":
        calls = json.loads(message["value"])
        return [call["arguments"] for call in (calls if isinstance(calls, list) else [calls])]
    arguments = [call["function"]["arguments"] for call in message.get("tool_calls", ())]
    return [json.loads(it) if isinstance(it, str) else it for it in arguments] or message.get(
        "content", message.get("value")
    )


async def learnt(runtime, format="openai", **choice):
    """All that a trainer with its default settings would learn to say."""
    rows = await exported(runtime, format=format, **choice)
    if format == "trl":
        return [said(message) for row in rows for message in row["completion"]]
    if format == "sharegpt":
        return [said(message) for row in rows for message in row["conversations"][1::2]]
    return [said(it) for row in rows for it in row["messages"] if it["role"] == "assistant" and it.get("weight", 1)]
