"""These tests race 200 callers for 20 overlapping slots, across two real servers."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, time, timedelta
from itertools import pairwise
from time import sleep

from tests.support.caldav import radicale  # noqa: F401
from tests.support.phone import CALLER, client
from tests.support.server import ADMIN

DAY = datetime.now(UTC).date() + timedelta(7)
LENGTH, BUFFER = timedelta(minutes=40), timedelta(minutes=10)
SLOTS = [datetime.combine(DAY, time(9), UTC) + timedelta(minutes=15 * n) for n in range(20)]


def agent(**more):
    options = {"hours": {"daily": "9am-5pm"}, "services": {"cut": "40m"}, "buffer": "10m"} | more
    return json.dumps({"prompt": "Hi.", "timezone": "UTC", "skills": {"appointments": options}})


def diary_of(server):
    view = f"{server.base}/api/v1/agents/agent/skills/appointments/views/diary"
    span = {"start": f"{DAY}T00:00", "end": f"{DAY}T23:59"}
    return client.get(view, params=span, auth=ADMIN).raise_for_status().json()["items"]


def race(replicas):
    """Return the start of each booking that a caller was told of, by its reference."""
    phones = [replicas[n % 2].dial(caller=f"+1{202 + n}5550143") for n in range(200)]

    def book(n):
        slot = SLOTS[n * 7 // 2 % 20]
        asked = {"day": str(DAY), "time": f"{slot:%I:%M %p}", "name": f"Caller {n}"}
        for _ in range(100):
            said = phones[n].says("book_appointment", **asked)
            if "cannot be read just now" in said:  # A slow machine swamps the calendar's server.
                sleep(n / 10)
            elif "still in progress" not in said:
                break
        return slot, said

    with ThreadPoolExecutor(200) as pool:
        answers = list(pool.map(book, range(200)))
    told = {re.search(r"\d{10}", said)[0]: at for at, said in answers if said.startswith("Booked")}
    losers = [(at, said) for at, said in answers if not said.startswith("Booked")]
    assert {at for at, _ in answers} == set(SLOTS)
    assert [said for _, said in losers if "Nearest for cut" not in said] == []
    assert all(
        later - earlier >= LENGTH + BUFFER for earlier, later in pairwise(sorted(told.values()))
    )
    assert all(any(abs(at - won) < LENGTH + BUFFER for won in told.values()) for at, _ in losers)
    for replica in replicas:
        assert {
            row["id"]: datetime.fromisoformat(row["start"]) for row in diary_of(replica)
        } == told
    return told


def test_no_two_callers_overlap_in_the_diary(serve, database_env):
    assert len(race([serve(agent(), env=database_env), serve(env=database_env)])) >= 3


def test_no_two_callers_overlap_on_radicale(serve, radicale):  # noqa: F811
    calendar = radicale.new_calendar()
    told = race([serve(agent(calendar=calendar.options)), serve()])
    assert sorted(event.decoded("dtstart") for event in calendar.events()) == sorted(told.values())


def test_forgetting_a_caller_erases_who_they_are_and_keeps_their_time_taken(serve):
    server = serve(agent(remind="24h"))
    asked = {"day": str(DAY), "time": "9 AM", "name": "Josephine", "note": "Allergic"}
    assert server.dial().says("book_appointment", **asked).startswith("Booked")
    assert server.cli("calls", "forget", CALLER).returncode == 0
    [row] = diary_of(server)
    assert (row["name"], row["phone"], row["note"]) == ("Details erased", "", "")
    assert "No appointment" in server.dial().says("find_my_appointments")
    assert "is not free" in server.dial().says("book_appointment", **asked)
