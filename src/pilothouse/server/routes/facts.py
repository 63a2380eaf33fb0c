"""What agents have noted about users. Each route is about the caller, unless staff name a `user`."""

from pydantic import Field

from pilothouse.agents.memory.facts import LONGEST_FACT, Fact
from pilothouse.server.routes.answering import Id
from pilothouse.server.routing import Body, Call, Paged, api_router
from pilothouse.service.paging import Page

router = api_router("facts", prefix="/v1/facts")


class FactText(Body):
    text: str = Field(min_length=1, max_length=LONGEST_FACT)


class NewFact(FactText):
    scene: Id = ""


@router.get("")
async def list_facts(call: Call, paging: Paged, user: str | None = None) -> Page[Fact]:
    return await call.platform.facts.page(call.caller, paging, user=user)


@router.post("", status_code=201)
async def add_fact(call: Call, body: NewFact, user: str | None = None) -> Fact:
    return await call.platform.facts.add(call.caller, body.text, scene=body.scene, user=user)


@router.put("/{fact}")
async def edit_fact(call: Call, fact: str, body: FactText, user: str | None = None) -> Fact:
    return await call.platform.facts.edit(call.caller, fact, body.text, user=user)


@router.delete("/{fact}")
async def erase_fact(call: Call, fact: str, user: str | None = None) -> None:
    await call.platform.facts.erase(call.caller, fact, user=user)
