"""`pilothouse serve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from pilothouse.cli.options import Db
from pilothouse.errors import NotFound

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop


def serve(
    host: Annotated[str, Option("--host", metavar="ADDRESS", help="Use 0.0.0.0 to let others in.")] = "127.0.0.1",
    port: Annotated[int, Option("--port", metavar="N", min=0, max=65535, help="0 picks a free one.")] = 8000,
    project: Annotated[Path, Option("--project", metavar="DIR", help="The folder with pilothouse.yaml.")] = Path(),
    most_runs: Annotated[int, Option("--most-runs", metavar="N", min=1, help="Past this many at once: 429.")] = 2000,
    drain: Annotated[float, Option("--drain", metavar="SECONDS", min=0, help="How long a stop waits for runs.")] = 20,
    db: Db = None,
) -> None:
    """Serve the project's assistants and the API."""
    import asyncio

    with asyncio.Runner(loop_factory=_new_loop) as runner:
        runner.run(run_server(db, project, host, port, most_runs=most_runs, drain=drain))


def _new_loop() -> "AbstractEventLoop":
    """uvloop's, where it is installed."""
    from uvicorn.loops.auto import auto_loop_factory

    return auto_loop_factory()()


async def run_server(db: str | None, project: Path, host: str, port: int, *, most_runs: int, drain: float) -> None:
    from pilothouse.access import Caller
    from pilothouse.access.credentials import FIRST_ADMIN
    from pilothouse.cli.screen import Screen
    from pilothouse.cli.session import journal_url
    from pilothouse.models.keys import project_folders
    from pilothouse.server import Platform, create_app
    from pilothouse.server.serving import Server, address_of, listen

    if not (folder := project.expanduser().resolve()).is_dir():
        raise NotFound(f"There is no folder {folder}. Give --project the one with pilothouse.yaml.")
    project_folders.append(folder)
    screen = Screen(json=False)
    with listen(host, port) as listener:
        async with Platform(journal_url(db), folder, most_runs=most_runs) as platform:
            address, credentials = address_of(listener), platform.access.credentials
            if key := await credentials.first_admin():
                link = await credentials.add_link(Caller.local("the server"), FIRST_ADMIN)
                screen.say(f"The admin's API key, shown only this once: {key}")
                screen.say(f"To sign in within half an hour: {address}/sign-in#{link}")
            screen.say(f"Serving on {address} (the API is described at {address}/docs)")
            await Server(create_app(platform), platform, drain).serve([listener])
