"""The tool calls that each common job needs, played through the starters.

No model runs here. Each job lists the tool calls that a model could make for it, and they are made
one by one until the model has been told the answer. A job whose answer is in the prompt makes none.
"""

import asyncio
from dataclasses import dataclass, field
from datetime import datetime

from offhook import Harness
from tests.bench.load import table
from tests.support.server import ROOT

TEMPLATES = ROOT / "app/offhook/cli/starter/templates"
PAUSE_SECONDS = 1.1
A_TUESDAY = datetime.fromisoformat("2027-03-02T12:00-06:00")

HAIRCUT = {"service": "haircut", "day": "Friday"}
FIND = ("find_times", HAIRCUT | {"time": "afternoon"})
BOOK = ("book_appointment", HAIRCUT | {"time": "2 PM", "name": "Jo"})
MOVE = ("move_appointment", {"day": "Saturday", "time": "10 AM"})
ITEMS = [{"item": "Margherita", "size": "large", "extras": ["olives"]}, {"item": "Cola"}]
ORDER = [("set_order", {"items": ITEMS}), ("place_order", {"name": "Jo"})]
PARKING = ("search_documents", {"query": "where can I park"})
BALANCE = ("look_up", {"value": "1B", "code": "0937"})
MESSAGE = ("take_message", {"name": "Ann", "message": "The dishwasher does not drain."})
TRANSFER = ("transfer_call", {"destination": "on call", "summary": "A pipe has burst."})


@dataclass
class CallerWish:
    """This is one job that a caller wants done. `earlier` is what they did on the call before."""

    name: str
    starter: str
    answer: str
    tools: list = field(default_factory=list)
    earlier: list = field(default_factory=list)


WISHES = [
    CallerWish("The date", "clinic", "Tuesday, March 2, 2027", [("get_datetime", {})]),
    CallerWish("The hours", "salon", "Saturday 9 AM to 4 PM", [("get_business_hours", {})]),
    CallerWish("A small FAQ", "clinic", "Parking is free in the lot", [PARKING]),
    CallerWish("A price on the menu", "restaurant", "$14.50"),
    CallerWish("A returning caller's name", "restaurant", "Hello again, Jo", earlier=ORDER),
    CallerWish(
        "When the caller is booked",
        "salon",
        "Friday, March 5 at 2 PM",
        [("find_my_appointments", {})],
        earlier=[BOOK],
    ),
    CallerWish("A booking at a time that the caller names", "salon", "Booked: haircut", [BOOK]),
    CallerWish("A booking from the times offered", "salon", "Booked: haircut", [FIND, BOOK]),
    CallerWish("A move", "salon", "Saturday, March 6 at 10 AM", [MOVE], earlier=[BOOK]),
    CallerWish(
        "A cancellation", "salon", "Cancelled: haircut", [("cancel_appointment", {})], [BOOK]
    ),
    CallerWish("A whole order", "restaurant", "101", ORDER),
    CallerWish("A balance, behind a PIN", "property", "$1,250.00", [BALANCE]),
    CallerWish("A message", "property", "The message is", [MESSAGE]),
    CallerWish("A warm transfer", "trades", "Transferring to on call", [TRANSFER]),
]


async def count_tool_calls(wish):
    config = TEMPLATES / wish.starter / "agent.yaml"
    async with Harness(config=config, env={}, now=A_TUESDAY) as harness:
        if wish.earlier:
            for name, arguments in wish.earlier:
                await harness.call(name, **arguments)
            await harness.end_call()
        call = harness.new_call()
        await call.answer()
        assert all(name in call.active_tools for name, _ in wish.tools), list(call.active_tools)
        told, count = f"{call.greeting}\n{call.prompt}", 0
        while wish.answer not in told:
            assert count < len(wish.tools), f"{wish.name} was not answered: {told}"
            outcome = await call.use(*wish.tools[count])
            assert outcome.status == "ok", outcome.response
            told, count = outcome.response, count + 1
    return count


def run(folder):
    rows = []
    for wish in WISHES:
        count = asyncio.run(count_tool_calls(wish))
        rows.append((wish.name, wish.starter, count, f"{count * PAUSE_SECONDS:.1f}"))
    table(("Job", "Starter", "Tool calls", f"Seconds of pause, at {PAUSE_SECONDS} each"), rows)
