"""The tools with which an agent offers another scene, or gives the conversation to staff."""

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from pilothouse.catalog.policy import Bounds
from pilothouse.errors import ToolError
from pilothouse.kernel.scope import Scope
from pilothouse.tools import tool

if TYPE_CHECKING:
    from pilothouse.catalog.policy import Reach

_PASSAGES = 5


@tool(effect="read", pinned=True)
def hand_off_to_staff(reason: str) -> dict[str, str]:
    """Give the conversation to a member of staff, when the user asks for a person or you cannot help.

    Args:
        reason: What the user needs, in a sentence.
    """
    return {"hand_off": reason}


@tool(effect="read", pinned=True)
async def offer_scene(scope: Scope, request: str) -> dict[str, Any]:
    """Find the service area that fits a request, and offer the user to switch to it.

    Args:
        request: What the user wants, in their own words.
    """
    bounds = Bounds.of(scope)
    if bounds is None or not (votes := await _votes(scope, await bounds.reach(), request)):
        raise ToolError("No other area fits this request.", hint="Answer it here.")
    scene = (await bounds.reach()).assembly.scenes[max(votes, key=votes.__getitem__)]
    return {"offer_scene": scene.path, "title": scene.title}


async def _votes(scope: Scope, reach: "Reach", request: str) -> dict[str, float]:
    """For each scene below the run's: the passages found in it, and the words that it shares with the request."""
    from pilothouse.search.text import terms

    assembly, wanted, votes = reach.assembly, set(terms(request)), defaultdict[str, float](float)
    below = {scene.path: scene for scene in assembly.scenes.within(reach.scene) if scene.path != reach.scene}
    for path, scene in below.items():
        votes[path] += len(wanted & set(terms(f"{scene.title} {scene.description}"))) / max(len(wanted), 1)
    for name in reach.bases(scope.record.accepted.runnable) if below else ():
        owners = [path for path in below if name in (assembly.scenes.specs[path].knowledge or ())]
        for place, hit in enumerate(await assembly.knowledge(name).search(request, _PASSAGES, scope=scope), 1):
            for path in [hit.scene] if hit.scene in below else owners:
                votes[path] += hit.score / place**2
    return {path: vote for path, vote in votes.items() if vote > 0}
