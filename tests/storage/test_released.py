import pytest

from pilothouse import Runtime
from pilothouse.agents import model_requests
from pilothouse.oversight import Audit
from pilothouse.testing import ScriptedModel
from tests.storage.released import DUMPS, agents, load


@pytest.mark.parametrize("dump", DUMPS, ids=lambda dump: dump.stem)
async def test_a_released_database_opens_and_its_waiting_runs_go_on(dump, tmp_path):
    model, ledger = ScriptedModel("Refunded.", "Blocked."), []
    async with Runtime(load(dump, tmp_path / "runs.db"), agents=agents(model, ledger)) as runtime:
        waits = {wait.run_id: wait.id for wait in await runtime.waits()}
        assert (await runtime.decide(waits["approval"], "approve", by="staff")).output == "Refunded."
        assert [it.text for it in model.requests[0].messages] == ["你好", "你好。", "Refund 7", "", "refunded"]
        assert (await runtime.run("support", "The red one", conversation="c2", user="c-2")).output == "Blocked."
        assert (await runtime.decide(waits["message"], "answer", result="R1")).output == "paid 5, R1"
        assert ledger == [7]
        assert [it.instructions for it in (await model_requests(runtime, "approval")).values()] == ["Be brief."] * 2
        assert (await Audit(runtime).verify()).ok
