import pytest

from offhook_skills.appointments.calendars import CalendarOptions, open_calendar
from tests.fakes.google_calendar import FakeGoogleCalendar
from tests.fakes.microsoft_graph import FakeGraph
from tests.support.caldav import radicale, xandikos  # noqa: F401
from tests.support.calendars import DavStaff, FeedStaff, GoogleStaff, GraphStaff


@pytest.fixture
def staff(request, tmp_path):
    """These are the people who keep a calendar of the kind that the test is given."""
    if request.param == "google":
        with FakeGoogleCalendar() as fake:
            yield GoogleStaff(fake, tmp_path)
        assert fake.violations == []
    elif request.param == "microsoft":
        with FakeGraph() as fake:
            yield GraphStaff(fake)
    elif request.param == "feed":
        yield FeedStaff(request.getfixturevalue("upstream"))
    else:
        yield DavStaff(request.getfixturevalue(request.param))


@pytest.fixture
async def connect():
    opened = []

    def open_one(options, agent):
        opened.append((open_calendar(CalendarOptions(**options), agent), agent))
        return opened[-1][0]

    yield open_one
    for calendar, agent in opened:
        await calendar.close()
        await agent.http.close()


@pytest.fixture
def calendar(staff, connect):
    return connect(staff.options, staff.agent)
