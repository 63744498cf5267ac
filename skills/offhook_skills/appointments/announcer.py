"""This module tells others of a change to the diary, through events, texts and reminders."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Any, Literal, NamedTuple

from offhook import Call, SignalWireAccount, Skill
from offhook.skill.fields import for_texts
from offhook_skills.appointments.diary import DAY, Diary, moment
from offhook_skills.appointments.options import AppointmentsConfig
from offhook_skills.appointments.records import Appointment, ChangeRequest, Customer, Placement
from offhook_skills.appointments.wording import write_appointment
from offhook_skills.appointments.working_hours import local_seconds

ChangeKind = Literal["booked", "moved", "cancelled"]

_FIRST_TEXT, _LAST_TEXT = time(8), time(20, 30)
"""Texts stop at 21:00, and the half hour before that leaves room for another try."""
_LEAST_WARNING = 1_800
_HOUR = 3_600
_PLAN = "reminders"
_SENTENCES = {
    "booked": "Your {} is booked.",
    "moved": "Your appointment has moved. It is now: {}.",
    "cancelled": "Your {} is cancelled.",
    "reminder": "Reminder: {}. Call us if you cannot come. Reply STOP to end these texts.",
}


class CustomerText(NamedTuple):
    """This is a text that may be sent to a customer."""

    to: str
    from_: str
    body: str


@dataclass(frozen=True)
class ReminderPlan:
    """This is stored to tell whether the waiting reminders still fit the `remind` option."""

    lead: int | None
    """All reminders were planned this many seconds ahead. It is None if they differ."""
    until: int = 0
    """This is the start of the last appointment that may have one."""


class Announcer:
    """This announces each change in the transaction that makes it, so that none is missed."""

    def __init__(
        self,
        skill: Skill,
        config: AppointmentsConfig,
        remind: Callable[..., Any],
        review: Callable[..., Any],
    ) -> None:
        self._agent = skill.agent
        self._config = config
        self._remind = remind
        self._review = review
        self._lead = int(config.remind.total_seconds()) if config.remind else 0
        self.can_text_later = SignalWireAccount.of(skill.agent.env).is_complete
        """Without SignalWire's REST API, a text can only go out as an action of a call."""

    def announce(
        self,
        diary: Diary,
        kind: ChangeKind,
        appointment: Appointment,
        request: ChangeRequest,
        before: Placement | None = None,
    ) -> None:
        reference, data = appointment.reference, diary.data
        customer = diary.customer(reference) or Customer("")
        details = self._details(appointment, customer, before) | {"by": request.by}
        data.emit(f"appointment.{kind}", details, call=request.call, person=customer.number)

        data.unschedule(self._remind, reference)
        data.cancel_text(f"reminder/{reference}")
        data.cancel_text(f"confirmation/{reference}")
        text = None if request.by == "calendar" else self.confirmation(diary, kind, appointment)
        if text and (self.can_text_later or not request.call):
            data.send_text(
                **text._asdict(),
                key=f"confirmation/{reference}",
                daytime_only=not request.call,
                expires_at=moment(appointment.place.ends),
                call=request.call,
            )
        if kind != "cancelled" and customer.number:
            has_just_heard = bool(text) or kind == "booked" or request.by == "caller"
            self._plan_reminder(diary, appointment, customer.number, has_just_heard)
            plan = self._plan(diary)
            lead = self._lead if plan.lead == self._lead else None
            diary.data.set(_PLAN, ReminderPlan(lead, max(plan.until, appointment.place.starts)))
            self._review_later(diary)

    def begin_review(self, diary: Diary) -> int | None:
        """If `remind` has changed, return the time up to which reminders must be planned again."""
        plan = self._plan(diary)
        if plan.until <= diary.now:
            return None
        self._review_later(diary)
        return None if plan.lead == self._lead else plan.until

    def plan_again(self, diary: Diary, start: int, end: int) -> None:
        """Plan the reminders of a span anew. One that was sent is not sent again."""
        for appointment in diary.between(start, end):
            customer = diary.customer(appointment.reference)
            if appointment.status == "booked" and customer and customer.number:
                diary.data.unschedule(self._remind, appointment.reference)
                self._plan_reminder(diary, appointment, customer.number, has_just_heard=False)

    def end_review(self, diary: Diary) -> None:
        diary.data.set(_PLAN, ReminderPlan(self._lead, self._plan(diary).until))

    def _plan(self, diary: Diary) -> ReminderPlan:
        return ReminderPlan(**diary.data.get(_PLAN, {"lead": self._lead}))

    def _review_later(self, diary: Diary) -> None:
        """Schedule a review on the hour, so that a steady run of bookings cannot put it off."""
        diary.data.schedule(self._review, at=moment((diary.now // _HOUR + 1) * _HOUR), key="review")

    def _plan_reminder(
        self, diary: Diary, appointment: Appointment, number: str, has_just_heard: bool
    ) -> None:
        if due := self._reminder_time(appointment.place.starts, diary.now, has_just_heard):
            key = appointment.reference
            arguments = {"reference": key}
            diary.data.schedule(self._remind, arguments, at=moment(due), key=key, person=number)

    def report_failure(
        self, diary: Diary, held: Appointment, cause: str, key: str, call: Call | None = None
    ) -> None:
        """Ask staff to call a customer whose booking or move did not reach the calendar."""
        customer = diary.customer(held.reference) or Customer("")
        what = "A booking was not made" if held.status == "held" else "An appointment was not moved"
        target = held.pending.target if held.pending else held.place
        wanted = write_appointment(held.service, target, self._agent.now())
        diary.data.add_to_inbox(
            "failed_booking",
            f"{what}. Please call the customer.",
            {"name": customer.name, "callback": customer.number, "wanted": wanted, "error": cause},
            key=key,
            call=call,
            person=customer.number,
        )

    def confirmation(
        self, diary: Diary, kind: ChangeKind, appointment: Appointment
    ) -> CustomerText | None:
        is_wanted = self._config.confirm and appointment.place.ends > diary.now
        return self._text(diary, kind, appointment) if is_wanted else None

    def send_reminder(self, diary: Diary, checked: Appointment) -> None:
        """Send the reminder once, unless the appointment has changed since it was checked."""
        reference, starts = checked.reference, checked.place.starts
        current, sent = diary.appointment(reference), f"reminded/{reference}"
        if not (self._config.remind and current and current.status == "booked"):
            return
        if current.place.starts != starts or diary.data.get(sent) == starts:
            return
        diary.data.set(sent, starts, expires=starts - diary.now + DAY)
        if text := self._text(diary, "reminder", current):
            key, expires_at = f"reminder/{reference}", moment(starts)
            diary.data.send_text(
                **text._asdict(), key=key, daytime_only=True, expires_at=expires_at
            )

    def _reminder_time(self, starts: int, now: int, has_just_heard: bool) -> int | None:
        """Choose the time by day that is next after the wanted one, or else the evening before."""
        if not self._config.remind:
            return None
        due = starts - self._lead
        if starts <= now or (due <= now and has_just_heard):
            return None
        zone, due = self._agent.timezone, max(due, now)
        local = datetime.fromtimestamp(due, zone)
        if _FIRST_TEXT <= local.time() <= _LAST_TEXT:
            return due
        eve = local.date() - timedelta(local.time() < _FIRST_TEXT)
        morning = local_seconds(eve + timedelta(1), _FIRST_TEXT, zone)
        evening = local_seconds(eve, _LAST_TEXT, zone)
        if morning <= starts - _LEAST_WARNING:
            return morning
        return evening if evening > now else None

    def _text(self, diary: Diary, kind: str, appointment: Appointment) -> CustomerText | None:
        config, region = self._config, self._agent.region
        if not (customer := diary.customer(appointment.reference)):
            return None
        to = for_texts(customer.number, region, receiving=True)
        sender = for_texts(config.from_ or customer.line, region, receiving=False)
        if not (to and sender and diary.data.may_text(to, sender)):
            return None
        what = write_appointment(appointment.service, appointment.place, self._agent.now())
        words = _SENTENCES[kind].format(what)
        body = f"{config.business}: {words}" if config.business else self._agent.sign(words)
        return CustomerText(to, sender, body)

    def _details(
        self, appointment: Appointment, customer: Customer, before: Placement | None
    ) -> dict[str, Any]:
        place, zone = appointment.place, self._agent.timezone
        details = {
            "reference": appointment.reference,
            "name": customer.name,
            "phone": customer.number or None,
            "service": appointment.service,
            "staff": place.staff or None,
            "start": datetime.fromtimestamp(place.starts, zone),
            "end": datetime.fromtimestamp(place.ends, zone),
            "note": customer.note or None,
        }
        if before:
            details["previous_start"] = datetime.fromtimestamp(before.starts, zone)
        return details
