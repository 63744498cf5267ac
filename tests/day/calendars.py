"""This module gives the salon's staff calendars on a real CalDAV server, and reads them back."""

import re
from contextlib import contextmanager
from datetime import timedelta

from tests.support.caldav import DavServer
from tests.support.calendars import Entry, ics

STAFF = ("Ana", "Ben")

_WEEKS = 14
_NUMBER = re.compile(r"\+1\d{10}")


class StaffCalendars:
    """These are the calendars. Offhook reaches them by the gateway, and the audit directly."""

    def __init__(self, folder, gateway, now):
        self._folder, self._gateway = folder, gateway
        friday = now + timedelta(days=(4 - now.weekday()) % 7)
        self._own_event = Entry(friday.replace(hour=14, minute=30, second=0), weeks=_WEEKS)
        """Each member keeps this hour of every week for something of their own."""

    @contextmanager
    def running(self):
        self._folder.mkdir(parents=True)
        with DavServer("radicale", self._folder) as server:
            self._gateway.target = server.url
            self._calendars = {name: server.new_calendar(name) for name in STAFF}
            for calendar in self._calendars.values():
                calendar.put("own", ics(*self._own_event.as_ics()))
            yield self

    def staff_options(self):
        """Return what the `staff` of `appointments` needs, to book in these calendars."""
        gateway = self._gateway
        return {
            name: {
                "calendar": one.options | {"caldav": one.url.replace(gateway.target, gateway.url)}
            }
            for name, one in self._calendars.items()
        }

    def rows(self, but_not):
        """List every event but those with these ids, in the form of the diary's rows."""
        own, rows = self._own_event, []
        for staff, calendar in self._calendars.items():
            times = [(start, start + own.length, "") for start in own.starts()]
            times += [
                (event.start, event.end, str(event["DESCRIPTION"]))
                for event in calendar.events()
                if "RRULE" not in event and event["UID"].partition("@")[0] not in but_not
            ]
            rows += [_row(staff, *one, own.start.tzinfo) for one in times]
        return rows


def _row(staff, start, end, description, zone):
    number = _NUMBER.search(description)
    return {
        "agent": "salon",
        "staff": staff,
        "start": start.astimezone(zone).isoformat(),
        "end": end.astimezone(zone).isoformat(),
        "phone": number[0] if number else "",
        "note": description,
    }
