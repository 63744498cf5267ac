import asyncio

import pytest

from offhook import Harness, Playbook, SkillSet


@pytest.mark.parametrize("fault", [RuntimeError, asyncio.CancelledError, SystemExit])
async def test_the_refresher_logs_any_exception_and_goes_on(fault, capsys):
    loads, recovered = [], asyncio.Event()

    async def load():
        loads.append(None)
        if len(loads) == 2:
            raise fault
        if len(loads) > 2:
            recovered.set()
        return [Playbook("offers", "Discounts", "Mention one.")]

    async with Harness(SkillSet(playbooks=load, refresh_seconds=0.01)):
        await asyncio.wait_for(recovered.wait(), 30)
    assert "playbooks not refreshed" in capsys.readouterr().err
