"""The kernel's crash trial, over a council with every kind of chain and controller.

python -m tests.agents.council.crash_trial FOLDER SEED each|grouped
"""

import json
import sys
from pathlib import Path

from pilothouse import Agent, Context, Scope, tool
from pilothouse.agents.council import Council, If, Map, ModelController, Parallel, Rules, Sequence, Skill, Task, While
from pilothouse.testing import ScriptedModel, call
from tests.kernel import crash_trial


def by_prompt(reply):
    """A model whose turn depends on the prompt alone, so that it survives a restart."""
    return ScriptedModel(*[lambda request: reply(request.messages[0].text)] * 20)


def program(outside):
    async def act(ctx: Context, name: str):
        return await outside.act(ctx, "write", name)

    def writes(name):
        return Sequence([Skill(constant(name)), tool(act)], name=name)

    def constant(value):
        async def give(scope: Scope, _):
            return value

        return give

    async def longer(scope: Scope, name):
        return f"{name}+"

    async def toss(scope: Scope, _):
        """Each process gives its own answers, as code that is not pure would."""
        return outside.random.random() < 0.5

    payer = Agent("payer", model=crash_trial.by_history(call("act", name="refund")), tools=[tool(act, approval=True)])
    drafter = by_prompt(lambda prompt: "revised" if "earlier attempt" in prompt else "draft")
    judge = by_prompt(lambda it: json.dumps({"relevance": 9, "accuracy": 9, "completeness": 9, "feedback": ""}))
    chooser = by_prompt(lambda prompt: '{"choices": [{"skill": "payer", "confidence": 9}]}')
    chosen = Council("chosen", skills=[writes("never"), payer], controller=ModelController(chooser), evaluator=judge)
    ruled = Council(
        "ruled",
        skills=[Skill(drafter, name="draft")],
        controller=Rules({"": "draft"}),
        retries=1,
        evaluator=lambda result: result == "revised",
    )
    mapped = Sequence([constant(["a", "b"]), Map(tool(act), limit=2)], name="mapped")
    looped = Sequence([constant("w"), While(lambda name: len(name) < 3, Sequence([longer, tool(act)]))], name="looped")
    tossed = If(toss, writes("heads"), writes("tails"), name="tossed")
    middle = Council("middle", skills=[Parallel([chosen, ruled, mapped, looped, tossed])])

    async def fickle(scope: Scope, progress):
        steps = [Task("act", "left" if await toss(scope, None) else "right"), Task("middle")]
        return steps[len(progress.rounds) :][:1]

    return Council("job", skills=[tool(act), middle], controller=fickle)


if __name__ == "__main__":
    crash_trial.program = program
    crash_trial.main(Path(sys.argv[1]), int(sys.argv[2]), sys.argv[3] == "each")
