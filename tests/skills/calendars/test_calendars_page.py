"""The examples of docs/calendars.md that need keys book an appointment through the skill."""

import re

import pytest

from offhook import Harness
from tests.fakes.microsoft_graph import LOGIN
from tests.support.calendars import OWNER, TITLE, Entry, Rerouted, at
from tests.support.server import ROOT, write

ENV = {
    "GOOGLE_APPLICATION_CREDENTIALS": "key.json",
    "AZURE_TENANT_ID": LOGIN["tenant"],
    "AZURE_CLIENT_ID": LOGIN["client_id"],
    "AZURE_CLIENT_SECRET": LOGIN["client_secret"],
    "ELI_FEED_URL": "webcal://feed.example/eli",
    "SCHOOL_FEED_URL": "https://feed.example/school",
    "GYM_FEED_URL": "https://feed.example/gym",
}


def example(folder, name, fake):
    page = (ROOT / "docs/calendars.md").read_text()
    [block] = [each for each in re.findall(r"```yaml.*?\n(.*?)```", page, re.S) if name in each]
    config = "prompt: Hi.\ntimezone: America/Chicago\n" + re.sub(r"\w+@example\.com", OWNER, block)
    file = write(folder / "agent.yaml", config)
    return Harness(config=file, env=ENV, now=at(1, 10), transport=Rerouted(fake))


@pytest.mark.parametrize(
    ("staff", "name"), [("google", "Cy"), ("microsoft", "Dee")], indirect=["staff"]
)
async def test_a_caller_books_around_another_event_without_hearing_of_it(staff, name, tmp_path):
    staff.add(Entry(at(2, 9)))
    async with example(tmp_path, name, staff.fake) as harness:
        taken = await harness.call("book_appointment", day="March 2", time="9 AM", name="Jo")
        assert len(staff.fake.events) == 1
        await harness.call("book_appointment", day="March 2", time="10 AM", name="Jo")
        assert len(staff.fake.events) == 2
    assert "10 AM" in taken.response
    assert TITLE not in taken.response


@pytest.mark.parametrize("staff", ["google"], indirect=True)
async def test_the_example_with_feeds_loads_without_the_network(staff, tmp_path):
    async with example(tmp_path, "Eli", staff.fake) as harness:
        assert "find_times" in harness.agent.tools
    assert staff.fake.requests == []
