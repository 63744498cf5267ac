"""This module assembles the skill's parts, checks its options, and holds its jobs."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from offhook import JobError, OptionError, Peers, Skill, did_you_mean, job
from offhook.skill.fields import for_texts
from offhook.skill.hours import KeepsHours, Schedule
from offhook_skills.appointments.announcer import Announcer
from offhook_skills.appointments.bookings import Bookings
from offhook_skills.appointments.calendars import open_calendar
from offhook_skills.appointments.calendars.interface import CalendarError
from offhook_skills.appointments.diary import DAY, Diary, DiaryStore
from offhook_skills.appointments.holds import BookingJobs, Holds
from offhook_skills.appointments.occupancy import Occupancy
from offhook_skills.appointments.options import AppointmentsConfig
from offhook_skills.appointments.records import Placement
from offhook_skills.appointments.staff_calendar import StaffCalendar
from offhook_skills.appointments.wording import write_appointment

_WATCH_STEP = 31 * DAY


def business_hours_of(skills: Mapping[str, object]) -> Schedule | None:
    """Return the hours of `business_hours`, or of the only skill of that kind."""
    hours = KeepsHours.among(skills)
    return next(iter(hours.values())) if len(hours) == 1 else hours.get("business_hours")


class AppointmentsBase(Skill):
    """This is what the callers' tools and the staff's views share."""

    Config = AppointmentsConfig
    config: AppointmentsConfig

    async def setup(self) -> None:
        config = self.config
        self._calendars: dict[str, StaffCalendar] = {}
        for name, member in config.members.items():
            if member.calendar:
                try:
                    client = open_calendar(member.calendar, self.agent)
                except OptionError as error:
                    raise OptionError(str(error), *_path_to_calendar(name), *error.path) from None
                self._calendars[name] = StaffCalendar(member.calendar, client)
        self.store = DiaryStore(self)
        self.announcer = Announcer(self, config, self.send_reminder, self.review_reminders)
        self.occupancy = Occupancy(self.store, self._calendars, self.announcer)
        jobs = BookingJobs(self.settle_booking, self.remove_event, self.watch_calendars)
        self._holds = Holds(config, self._calendars, self.announcer, jobs)
        self.bookings = Bookings(self.store, self.occupancy, self._holds)

    async def cleanup(self) -> None:
        for calendar in self._calendars.values():
            await calendar.client.close()

    def check(self, peers: Peers) -> Iterable[OptionError | str]:
        config, business = self.config, business_hours_of(peers.skills)
        if not (business or config.hours or all(one.hours for one in config.members.values())):
            yield OptionError("give hours, such as {mon-fri: 9am-5pm}, or add business_hours")
        if business and business.zone != self.agent.timezone:
            yield OptionError(
                f"business_hours is in {business.zone}, but appointments are in the agent's"
                f" timezone; put timezone: {business.zone} at the top of the file"
            )
        if config.notice >= config.horizon:
            yield OptionError("horizon must be longer than notice", "horizon")
        if config.from_ and not for_texts(config.from_, self.agent.region, receiving=False):
            yield OptionError("from: give a number such as +12025550100", "from")
        if config.remind and not self.announcer.can_text_later:
            yield (
                "reminders need SIGNALWIRE_SPACE, SIGNALWIRE_PROJECT_ID and SIGNALWIRE_API_TOKEN;"
                " until they are set, each reminder goes to the inbox"
            )
        if not config.secure:
            yield "with secure: false, anyone who reaches the server can claim a caller's number"
        yield from self._check_staff()

    def _check_staff(self) -> Iterator[OptionError]:
        config = self.config
        known = [name.casefold() for name in config.staff]
        if len(set(known)) < len(known):
            yield OptionError("two members of staff have the same name", "staff")
        if config.staff and config.calendar:
            yield OptionError("with staff, give each member a calendar of their own", "calendar")
        for service, offered in config.services.items():
            for name in (name for name in offered.staff if name.casefold() not in known):
                hint = did_you_mean(name, known) or "; add them under staff"
                yield OptionError(
                    f'"{name}" is not on the staff{hint}', "services", service, "staff"
                )
        writers = [one.digest for one in self._calendars.values() if one.is_writable]
        if len(set(writers)) < len(writers):
            yield OptionError(
                "two members of staff share one calendar; give each their own", "staff"
            )

    @job
    async def settle_booking(self, reference: str, key: str) -> None:
        """Finish or undo a change whose calendar never answered."""
        with _retried(f"It is not known whether appointment {reference} reached its calendar."):
            await self.bookings.settle(reference, key)

    @job(give_up_after=6 * 3_600)
    async def remove_event(self, place: Placement) -> None:
        """Take an event that is no longer wanted out of its calendar."""
        what = write_appointment("appointment", place, self.agent.now())
        with _retried(f"The {what} is off, but is still in the calendar. Please delete it there."):
            await self.bookings.remove_event(place)

    @job(give_up_after=3 * 3_600)
    async def send_reminder(self, reference: str) -> None:
        """Remind a customer, once the calendar has confirmed that the time still stands."""
        if not (stored := await self.store.read(Diary.appointment, reference)):
            return
        what = write_appointment(stored.service, stored.place, self.agent.now())
        with _retried(f"No reminder was sent for the {what}."):
            await self.occupancy.follow(stored)
        if stored.place.starts <= self.agent.clock():
            raise JobError(f"It became too late to send a reminder for the {what}.", final=True)
        await self.store.change(self.announcer.send_reminder, stored)

    @job(timeout=300)
    async def review_reminders(self) -> None:
        """Bring the reminders of earlier bookings into line with a `remind` that has changed."""
        if until := await self.store.change(self.announcer.begin_review):
            for start in range(int(self.agent.clock()), until + 1, DAY):
                await self.store.change(self.announcer.plan_again, start, start + DAY)
            await self.store.change(self.announcer.end_review)

    @job(timeout=300)
    async def watch_calendars(self) -> None:
        """Notice what staff have moved or deleted, for as long as any outside event lies ahead."""
        now = int(self.agent.clock())
        ends = await self.store.change(self._keep_watching)
        for staff, end in ends.items():
            for start in range(now, end, _WATCH_STEP):
                await self.occupancy.busy_times([staff], start, min(start + _WATCH_STEP, end))

    def _keep_watching(self, diary: Diary) -> dict[str, int]:
        """Return when each calendar's last event ends, and come back later if there is one."""
        ends = {
            staff: max(ends)
            for staff, times in diary.taken(diary.now, diary.now + 800 * DAY).items()
            if staff in self._calendars and (ends := [one.ends for one in times if one.event_id])
        }
        if ends:
            self._holds.watch_later(diary)
        return ends


def _path_to_calendar(staff: str) -> tuple[str, ...]:
    return ("staff", staff, "calendar") if staff else ("calendar",)


@contextmanager
def _retried(consequence: str) -> Iterator[None]:
    try:
        yield
    except CalendarError as error:
        raise JobError(f"{consequence} {error}") from None
