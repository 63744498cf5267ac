"""What `/health` and `/ready` say about a background task that keeps failing."""

import asyncio

import httpx

from offhook import Offhook


async def test_ready_names_a_failing_task_while_the_server_stays_healthy(tmp_path):
    async def crash():
        raise RuntimeError("It broke.")

    app = Offhook({"prompt": "Hello."}, env={"OFFHOOK_DATA_DIR": str(tmp_path)})
    probe = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
    async with app.lifespan(), probe, asyncio.timeout(30):
        assert (await probe.get("/ready")).json() == {"status": "ok"}
        app.served.runtime.supervisor.start("sweeping", crash)
        while (ready := await probe.get("/ready")).is_success:
            await asyncio.sleep(0.05)
        assert (ready.status_code, "sweeping" in ready.json()["tasks"]) == (503, True)
        assert (await probe.head("/health")).is_success
