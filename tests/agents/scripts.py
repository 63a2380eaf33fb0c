"""Models that answer from the request alone, so that neither a restart nor timing changes them."""

import json

from pilothouse import Agent
from pilothouse.testing import ScriptedModel


def model_of(turn):
    return ScriptedModel(*[turn] * 60)


def says(name, *calls, text="{results}", **options):
    """An agent that makes `calls` in turn, and then gives `text` with its prompt and their results filled in."""

    def turn(request):
        asked = max(place for place, it in enumerate(request.messages) if it.role == "user")
        results = [it.text for it in request.messages[asked:] if it.role == "tool"]
        if len(results) < len(calls):
            return calls[len(results)]
        return text.format(results="+".join(results), prompt=request.messages[asked].text)

    return Agent(name, model=model_of(turn), **options)


def picks(*names):
    return ScriptedModel(*(json.dumps({"value": name}) for name in names))


def plans(answer, **tasks):
    """A master's model: it gives each worker its task, and then `answer`."""
    plan = json.dumps({"tasks": [{"worker": worker, "task": task} for worker, task in tasks.items()]})
    return model_of(lambda request: plan if request.output else answer)


async def heard(runtime, *arguments, **options):
    """A run, and the text that was streamed."""
    events = [event async for event in runtime.stream(*arguments, **options)]
    return events[-1].run, "".join(event.text for event in events if event.type == "text")


def texts(request):
    return [message.text for message in request.messages]
