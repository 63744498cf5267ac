"""This module turns a `calendar:` option into a calendar. It imports only what that one needs."""

from offhook import AgentInfo
from offhook_skills.appointments.calendars.combined import FeedGroup, WritableWithFeeds
from offhook_skills.appointments.calendars.interface import ReadableCalendar, WritableCalendar
from offhook_skills.appointments.calendars.options import CalendarOptions


def open_calendar(options: CalendarOptions, agent: AgentInfo) -> ReadableCalendar:
    """Return the calendar for a skill's `agent`, without using the network.

    It is a `WritableCalendar` unless the options name only feeds.
    """
    main = _open_writable(options, agent)
    if main and not options.ics:
        return main
    from offhook_skills.appointments.calendars.feed import IcsFeed

    feeds = [IcsFeed(url.get_secret_value(), options.email, agent) for url in options.ics]
    return WritableWithFeeds(main, feeds) if main else FeedGroup(feeds)


def _open_writable(options: CalendarOptions, agent: AgentInfo) -> WritableCalendar | None:
    if options.caldav:
        from offhook_skills.appointments.calendars.caldav import CalDavCalendar

        return CalDavCalendar(options, agent)
    if options.google:
        from offhook_skills.appointments.calendars.google import GoogleCalendar

        return GoogleCalendar(options, agent)
    if options.microsoft:
        from offhook_skills.appointments.calendars.microsoft import MicrosoftCalendar

        return MicrosoftCalendar(options, agent)
    return None
