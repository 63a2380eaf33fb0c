from pilothouse import tool

reads = tool(effect="read")


def source(name, says, asked=None, *, effect="read", approval=False):
    """A tool that gives `says`, or raises it, and notes in `asked` that it ran."""

    async def answer(goal: str):
        if asked is not None:
            asked.append(name)
        if isinstance(says, Exception):
            raise says
        return says

    return tool(answer, name=name, description=f"All about {name}.", effect=effect, approval=approval)


def by_length(result):
    return min(len(result) / 10, 1), "Say more."
