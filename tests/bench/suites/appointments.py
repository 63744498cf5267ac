"""The CPU time of finding and booking times, for 20 staff with a long history."""

import asyncio
import random
import statistics
from datetime import timedelta
from functools import partial
from time import process_time

from offhook_skills.appointments import Appointments
from offhook_skills.appointments.records import Appointment, Customer, Placement
from tests.bench.load import table
from tests.support.appointments import MONDAY, Salon

STAFF = [f"Member {n}" for n in range(20)]
EACH_DAY = 10
"""Each member has this many of a day's twelve 45-minute times booked."""
DAYS_AHEAD = 60
SEARCHES = {
    "as soon as possible": {},
    "on one day": {"day": "Friday"},
    "near a time": {"day": "March 17", "time": "2:10 PM"},
    "with one member": {"day": "Friday", "staff": STAFF[7]},
    "for a service that fits nowhere for 60 days": {"service": "colour"},
}


def fill_day(diary, day):
    opening, chance = int((MONDAY + timedelta(day, hours=-1)).timestamp()), random.Random(day)
    for staff in STAFF:
        for slot in chance.sample(range(12), EACH_DAY):
            place = Placement(staff, opening + slot * 2_700, opening + (slot + 1) * 2_700)
            number = f"+1202{chance.randrange(10**7):07}"
            booked = Appointment(diary.new_reference(), "haircut", place, "booked")
            diary.save(booked, Customer("Jo", "", number, number))


def copy_into_the_past(sql, copies):
    """Copy the rows of the days ahead to earlier days, which is far quicker than booking them.

    No search reads these rows, so only their number and their keys matter.
    """
    earlier = "printf('day/%07d', substr(key, 5, 7) - ?1 * ?2) || substr(key, 12)"
    for copy in copies:
        sql.run(
            f"""INSERT INTO skill_data SELECT agent, skill,
                iif(key LIKE 'day/%', {earlier}, key || '/' || ?1),
                value, person, needed_until, expires_at FROM originals""",
            *(copy, DAYS_AHEAD + 1),
        )


async def cpu_ms(salon, tool, arguments, expect, repeat=50):
    began = process_time()
    for _ in range(repeat):
        assert expect in (await salon.new_call().run(tool, arguments)).response
    return (process_time() - began) / repeat * 1_000


async def first_search_ms(salon):
    """A skill that is set up afresh remembers neither its hours nor the days that are full."""
    await salon.runtime.load({"appointments": Appointments(salon.skill.config)})
    return await cpu_ms(salon, "find_times", {"service": "colour"}, " for ", repeat=1)


async def measure():
    services, columns = {"haircut": "45m", "colour": "2h"}, []
    async with Salon(staff=STAFF, services=services, hours={"daily": "9am-6pm"}) as salon:
        for day in range(DAYS_AHEAD):
            await salon.skill.store.change(fill_day, day)
        database = salon.runtime.store.database
        keep = "CREATE TABLE originals AS SELECT * FROM skill_data WHERE key NOT LIKE 'stamp/%'"
        await database.write(lambda sql: sql.run(keep))
        for copies in (range(1, 5), range(5, 50)):
            await asyncio.wrap_future(
                database.start_write(partial(copy_into_the_past, copies=copies))
            )
            column = [statistics.median([await first_search_ms(salon) for _ in range(5)])]
            column += [
                await cpu_ms(salon, "find_times", asked, " for ") for asked in SEARCHES.values()
            ]
            taken = {"day": "Friday", "time": "2:20 PM", "name": "Jo", "service": "haircut"}
            columns.append([*column, await cpu_ms(salon, "book_appointment", taken, "Nearest")])
    first = "the first find_times that fits nowhere for 60 days"
    labels = [
        first,
        *(f"find_times {label}" for label in SEARCHES),
        "a refused booking, with offers",
    ]
    table(
        ("CPU ms for each tool call", "60,000 appointments", "600,000"),
        zip(labels, *columns, strict=True),
    )


def run(folder):
    asyncio.run(measure())
