"""A traceback quotes no private value, even of a tool or a job that never read them."""

import pytest

from offhook import Call, Event, Harness, Skill, on, tool
from offhook.store import crash_log


class Clumsy(Skill):
    """Crashes."""

    @tool
    def log_in(self, pin: str) -> str:
        """Log in."""
        return "Welcome."

    @tool
    def stumble(self, words: str) -> str:
        """Crash."""
        raise ValueError(words)

    @tool
    def pass_on(self, words: str, call: Call) -> str:
        """Have a handler crash."""
        call.emit("words.said", {"words": words})
        return "Done."

    @on("words.said")
    async def heard(self, event: Event) -> None:
        raise ValueError(event.data["words"])


@pytest.mark.parametrize("crashing", ["pass_on", "stumble"])
async def test_an_earlier_private_value_is_masked_in_a_traceback(monkeypatch, crashing):
    logged = []
    monkeypatch.setattr(crash_log.log, "error", lambda _, **line: logged.append(line))
    async with Harness(Clumsy()) as harness:
        await harness.call("log_in", pin="48213")
        await harness.call(crashing, words="It is 48213.")
        await harness.run_jobs()
    assert logged[0]["exception"].endswith("ValueError: It is [redacted].\n")
