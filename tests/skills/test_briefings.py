"""The date and the opening hours are in each call's prompt, so they need no tool call."""

from datetime import timedelta

from offhook import Harness
from tests.support.custom_tools import MONDAY, with_skills

HOURS = {"mon-fri": "9am-5pm"}


async def briefing(skills):
    async with with_skills(skills) as agent:
        return await agent.new_call().briefing()


async def test_a_call_is_told_the_date_and_when_it_began():
    said = await briefing(["datetime"])
    assert said == "This call began at 10:30 AM on Monday, March 1, 2027, Chicago time."


async def test_a_call_is_told_the_hours():
    assert await briefing({"business_hours": {"hours": HOURS}}) == (
        "Opening hours, as of 10:30 AM: We are open now, until 5 PM today."
        " Today, Monday, March 1, 2027: 9 AM to 5 PM."
        " Usual hours: Monday to Friday 9 AM to 5 PM; Saturday and Sunday closed."
    )


async def test_a_call_is_told_the_holidays_that_are_near_and_a_break_in_full():
    holidays = {"Mar 5": "9am-noon", "Mar 30": {"until": "Apr 6", "name": "Refit"}, "May 3": "off"}
    said = await briefing({"business_hours": {"hours": HOURS, "holidays": holidays}})
    assert said.endswith(
        "Holidays, for the next 30 days only: Friday, March 5 (a holiday): 9 AM to noon;"
        " Tuesday, March 30 to Tuesday, April 6 (Refit): closed."
    )


async def test_each_branch_is_named():
    branch = {"use": "business_hours", "prefix": "east", "timezone": "America/New_York"}
    said = await briefing({"business_hours": {"hours": HOURS}, "east": {"hours": HOURS, **branch}})
    assert "Opening hours, as of 10:30 AM" in said
    assert "Opening hours (east), as of 11:30 AM" in said


async def test_a_briefing_follows_the_clock():
    skills = {"datetime": True, "business_hours": {"hours": HOURS}}
    closing = MONDAY.replace(hour=17, minute=0)
    config = {"timezone": "America/Chicago", "skills": skills}
    async with Harness(config=config, now=closing - timedelta(seconds=1)) as agent:
        before = await agent.new_call().briefing()
        agent.now = closing
        after = await agent.new_call().briefing()
    assert "began at 4:59 PM" in before
    assert "open now" in before
    assert "began at 5:00 PM" in after
    assert "closed now" in after
