"""`Council`: decide, do, score, and again, until the controller has had enough."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal

from pilothouse.agents.council.chains import AT_ONCE
from pilothouse.agents.council.controllers import Controller, Progress, Sequential, Task, as_controller
from pilothouse.agents.council.decisions import decided
from pilothouse.agents.council.evaluators import Evaluating
from pilothouse.agents.council.results import Best, Filter, Result, SkillFailed, count, merit
from pilothouse.agents.council.skills import Skill, as_skill, as_skills, by_name, standard_of
from pilothouse.agents.council.stage import Stage, Staged
from pilothouse.agents.flow import Budgets
from pilothouse.agents.parts import Part, ToolPart
from pilothouse.errors import PilothouseError, UsageError, suggest
from pilothouse.kernel.branches import run_branches
from pilothouse.kernel.calls import Middleware
from pilothouse.kernel.failures import Stop
from pilothouse.kernel.scope import Scope


class Council(Staged):
    """In each round the `controller` picks skills, they run side by side, and the `evaluator` scores their results.

    A score under the `filter`'s threshold leads to up to `retries` more tries with the feedback. If it stays low,
    `on_low` is "next" to ask the controller for another source, or "stop". The answer is the best result, or a list
    if the filter keeps more than one; or else the `answer` skill writes it from the goal and those results.
    """

    def __init__(
        self,
        name: str,
        *,
        skills: Iterable[Part],
        controller: Controller | Callable[..., Any] | None = None,
        evaluator: Evaluating | None = None,
        filter: Filter | None = None,
        retries: int = 0,
        on_low: Literal["next", "stop"] = "next",
        answer: Part | None = None,
        max_rounds: int = 20,
        budget: Budgets = None,
        middleware: Iterable[Middleware] = (),
    ) -> None:
        super().__init__(name, budget, middleware)
        owner = f'Council "{name}"'
        if on_low not in ("next", "stop"):
            raise UsageError(f'{owner}: on_low is "next" or "stop", not {on_low!r:.80}. For a retry, set retries.')
        if not isinstance(filter, Filter | None):
            raise UsageError(f"{owner}: filter is such as Filter(threshold=0.8, top_k=3), not {filter!r:.80}.")
        self.skills = by_name(owner, as_skills(owner, skills))
        self.controller = as_controller(controller or Sequential())
        self.filter = filter or Filter()
        self.standard = standard_of(owner, evaluator, self.filter.threshold, retries)
        self.on_low, self.max_rounds = on_low, count("max_rounds", max_rounds)
        self.answer = None if answer is None else as_skill(answer)
        for named in self.controller.names():
            self._skill(named)

    def parts(self) -> Iterable[Any]:
        judges = self.standard.evaluator.parts() if self.standard.evaluator else ()
        return *self.skills.values(), *self.controller.parts(), *judges, *filter(None, [self.answer])

    async def backstage(self, scope: Scope, goal: Any, stage: Stage) -> Any:
        progress, best = Progress(goal, self.skills, history=stage.history), Best(stage.keep)
        while tasks := await self._decide(scope, progress):
            if len(progress.rounds) == self.max_rounds:
                raise Stop(f"The controller had not finished after max_rounds={self.max_rounds}.", within=scope.path)
            branches = [(scope.child(task.skill), partial(self._do, task, progress, best)) for task in tasks]
            results = [result for tries in await run_branches(branches, AT_ONCE) for result in tries]
            progress = replace(progress, rounds=[*progress.rounds, results])
            if self.on_low == "stop" and not progress.settled and any(result.low for result in results):
                raise _too_low(scope, results)
        return await self._conclude(scope, progress)

    async def _decide(self, scope: Scope, progress: Progress) -> list[Task]:
        async def decide(inner: Scope) -> list[Task]:
            return list(await self.controller.decide(inner, progress))

        return await decided(scope, "decide", decide, list[Task])

    def _skill(self, name: str) -> Skill:
        if name not in self.skills:
            raise UsageError(f'Council "{self.name}" has no skill called "{name}". {suggest(name, self.skills)}')
        return self.skills[name]

    async def _do(self, task: Task, progress: Progress, best: Best, scope: Scope) -> list[Result]:
        skill, given = self._skill(task.skill), progress.goal if task.input is None else task.input
        if refusal := await _ask_before_repeating(scope, skill, given, progress.results):
            return [refusal]
        standard, goal = self.standard, progress.goal
        if skill.standard.evaluator:
            standard = replace(skill.standard, threshold=max(skill.standard.threshold, standard.threshold))
            goal = given
        return await skill.tries(scope, given, goal, standard, best=best)

    async def _conclude(self, scope: Scope, progress: Progress) -> Any:
        """An earlier good result never stands in for a last step that went wrong."""
        results = progress.results
        if not results:
            raise Stop("The controller chose no skill for this goal.", within=scope.path)
        kept = self.filter.keep(results)
        wrong = [it for it in progress.latest if it.blocks or not progress.settled] if kept else results
        if wrong:
            failed = [it for it in wrong if it.error]
            only_low = any(it.low for it in wrong) and not any(it.blocks for it in failed)
            raise _too_low(scope, wrong) if only_low else SkillFailed(failed)
        if self.answer:
            found = [{"skill": it.skill, "result": it.value} for it in kept]
            given = {"goal": progress.text, "results": found}
            return await scope.run(self.answer.perform, given, None, name=self.answer.name)
        return kept[0].value if self.filter.top_k == 1 else [it.value for it in kept]


def _too_low(scope: Scope, results: Sequence[Result]) -> Stop:
    """The feedback stays in the trace: it may quote a draft, and the reason is shown to the caller."""
    best = max((it for it in results if it.low), key=merit)
    wrote = " What it wrote stands, so it was not tried again." * best.wrote
    return Stop(f'No result was good enough: "{best.skill}" scored {merit(best):g}.{wrote}', within=scope.path)


async def _ask_before_repeating(scope: Scope, skill: Skill, given: Any, results: Sequence[Result]) -> Result | None:
    """A skill that went wrong after it wrote runs again only if a person says so. Returns a result if they do not."""
    last = next((it for it in reversed(results) if it.skill == skill.name and (it.good or it.wrote)), None)
    if last is None or last.good:
        return None
    if last.error and isinstance(skill.runnable, ToolPart) and not skill.runnable.tool.durable:
        return None  # the rules for tools see to it
    reason = f"Its last try wrote something and then went wrong; check before you approve. {last.problem}"
    if await scope.approval(f"{skill.name} again", {"input": given}, reason=reason):
        return None
    return Result(skill=skill.name, error=PilothouseError("A person refused to let it run again."), rejected=True)
