import asyncio
import sys
import threading
from typing import Annotated

import pytest
from pydantic import BaseModel, Field, SecretStr

from offhook import (
    Call,
    FromEnv,
    Harness,
    Skill,
    SkillConfig,
    SwaigFunctionResult,
    ToolError,
    Verbatim,
    keep_secret,
    tool,
)

KEY = "planted/key+1"


class Probe(Skill):
    """Misbehaves on request."""

    class Config(SkillConfig):
        api_key: Annotated[SecretStr | None, FromEnv("PROBE_KEY")] = None

    release = threading.Event()

    @tool
    async def echo(self, text: str, times: int = 1):
        said = text * times
        return SwaigFunctionResult(said).say(said).set_global_data({said: [said]})

    @tool
    async def expand(self):
        return SwaigFunctionResult(Verbatim("${a}")).say(Verbatim("${a}") + "!")

    @tool
    async def dial(self):
        return SwaigFunctionResult().connect(f"sip:desk:{KEY}@example.com")

    @tool
    def fail(self, how: str):
        if how == "exit":
            sys.exit(1)
        raise {"tool": ToolError, "stop": StopIteration, "timeout": TimeoutError}[how](f"Key {KEY}")

    @tool
    async def cancel(self):
        raise asyncio.CancelledError

    @tool(timeout=0.05)
    async def sleep(self):
        await asyncio.sleep(60)

    @tool(timeout=0.2)
    def stick(self):
        self.release.wait(60)

    @tool
    def quick(self):
        return {"a": 1}

    @tool
    async def keep(self, call: Call, fail: bool = False):
        store(call)
        if fail:
            raise ToolError("No.")

    @tool(requires=["kept"])
    async def guarded(self):
        return "Ran."

    @tool(writes=True)
    async def ticket(self, n: int, call: Call):
        return await call.state.change("tickets", lambda count: count + 1, 0)


def store(call):
    call.state["kept"] = True


@pytest.fixture
async def probe():
    async with Harness(Probe(api_key=KEY)) as harness:
        yield harness


async def test_expansions_are_defused_in_every_string(probe):
    outcome = await probe.call("echo", text="{envs.x}$", times=2)
    said = "{envs.x}$ {envs.x}$"
    assert outcome.reply == {
        "response": said,
        "action": [{"say": said}, {"set_global_data": {said: [said]}}],
    }


async def test_verbatim_is_the_one_way_out_and_does_not_survive_joining(probe):
    assert (await probe.call("expand")).reply == {"response": "${a}", "action": [{"say": "$ {a}!"}]}


@pytest.mark.parametrize("spelling", [KEY, "planted%2Fkey%2B1", "cGxhbnRlZC9rZXkrMQ=="])
async def test_a_secret_is_masked_however_it_is_spelt(probe, spelling):
    assert "planted" not in str((await probe.call("echo", text=spelling)).reply)
    assert (await probe.call("echo", text=spelling)).response.startswith("[redacted]")


async def test_an_address_that_the_platform_must_dial_keeps_its_credentials(probe):
    assert KEY in str((await probe.call("dial")).actions)


async def test_long_text_is_cut_and_says_so(probe):
    response = (await probe.call("echo", text="a", times=9_000)).response
    assert response == "a" * 8_000 + "... [cut to 8000 of 9000 characters]"


async def test_only_a_tool_error_reaches_the_model(probe, capsys):
    assert (await probe.call("fail", how="tool")).response == "Key [redacted]"
    for how in ("stop", "timeout", "exit"):
        outcome = await probe.call("fail", how=how)
        assert (outcome.status, "Key" in outcome.response) == ("error", False)
    assert (await probe.call("cancel")).status == "error"
    log = capsys.readouterr().err
    assert "TimeoutError: Key [redacted]" in log
    assert KEY not in log


async def test_a_slow_tool_is_stopped_at_its_deadline(probe):
    assert (await probe.call("sleep")).status == "timeout"


async def test_a_hundred_stuck_tools_hold_up_no_other(probe):
    stuck = await asyncio.gather(*(probe.call("stick") for _ in range(100)))
    quick = await probe.call("quick")
    Probe.release.set()
    assert {outcome.status for outcome in stuck} == {"timeout"}
    assert quick.response == '{"a":1}'


async def test_saved_state_opens_what_requires_it(probe):
    assert (await probe.call("guarded")).response == "guarded cannot run yet. It needs kept first."
    await probe.call("keep")
    assert (await probe.call("guarded")).response == "Ran."
    probe.new_call()
    assert await probe.state() == {}


async def test_parallel_writes_share_a_counter(probe):
    outcomes = await asyncio.gather(*(probe.call("ticket", n=n) for n in range(20)))
    assert sorted(int(outcome.response) for outcome in outcomes) == list(range(1, 21))
    assert await probe.state() == {"tickets": 20}


async def test_a_missing_key_warns_at_load_and_is_explained_when_called():
    async with Harness(Probe()) as harness:
        [warning] = harness.agent.warnings
        outcome = await harness.call("quick")
    assert "PROBE_KEY" in str(warning)
    assert outcome.response == "quick is not configured: it needs PROBE_KEY."


async def test_writes_are_told_apart_by_all_that_their_arguments_hold():
    class Card(BaseModel):
        number: str = Field(repr=False)
        limits: dict[str, int] = {}

    class Bank(Skill):
        @tool(writes=True)
        async def pay(self, pin: SecretStr, card: Card, seats: dict[int, str]): ...

    first = {"pin": "1", "card": {"number": "4", "limits": {"a": 1, "b": 2}}, "seats": {"1": "a"}}
    changes = [{}, {"pin": "2"}, {"card": first["card"] | {"number": "5"}}]
    reordered = {"card": {"limits": {"b": 2, "a": 1}, "number": "4"}}
    async with Harness(Bank()) as harness:
        assert (await harness.call("pay", **first | reordered)).status == "ok"
        statuses = [(await harness.call("pay", **first | change)).status for change in changes]
    assert statuses == ["repeated", "ok", "ok"]


async def test_a_weak_password_garbles_no_receipt_that_a_tool_passes_on():
    class Relay(Skill):
        @tool(writes=True)
        async def book(self): ...

        @tool
        async def relay(self, call: Call):
            outcome = await call.agent.run("book", {})
            result = SwaigFunctionResult(outcome.status)
            result.actions += outcome.actions
            return result

    keep_secret("offhook")
    async with Harness(Relay()) as harness:
        assert [(await harness.call("relay")).response for _ in range(2)] == ["ok", "repeated"]
