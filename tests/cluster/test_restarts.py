import asyncio
import os
import signal

import psycopg
import pytest

from pilothouse import Conflict, Runtime
from tests.faults import until
from tests.kernel.test_steps import did_not_happen, killed_inside, one_step


async def restart(servers):
    servers.postgres.stop()
    servers.postgres.start()
    servers.postgres.wait_until_ready()


async def crash_one_session(servers):
    """The server ends all others and recovers, and its start time stays the same."""

    def starts():
        return servers.postgres.log.read_text().count("ready to accept")

    before = starts()
    with psycopg.connect(servers.url, autocommit=True) as session:
        os.kill(session.info.backend_pid, signal.SIGKILL)
    await until(lambda: starts() > before, 60)


@pytest.mark.parametrize("fault", [restart, crash_one_session])
async def test_after_postgresql_has_lost_its_locks_a_silent_worker_is_not_taken_for_dead(members, servers, fault):
    await asyncio.sleep(1.1)  # so that the server's own start is clearly before the write
    await killed_inside(members.url)
    await fault(servers)
    async with Runtime(members.url, agents=[one_step(lambda: "again", reconcile=did_not_happen)]) as runtime:
        [wait] = (await runtime.resume("r")).waits
        assert wait.may_be_running
        with pytest.raises(Conflict, match="may still be running"):
            await runtime.decide(wait.id, "retry", by="ops")
        assert (await runtime.decide(wait.id, "retry", by="ops", force=True)).output == "again"
