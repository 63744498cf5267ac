"""This module holds what customers were told against the evidence, and names each fault."""

import json
import re
from collections import Counter, defaultdict
from datetime import datetime
from itertools import pairwise

from tests.day.customers import CARD, PIN
from tests.day.deployment import LINES, MAILBOX, OWNER, SECRETS, SERVICES, TEXTED_TO_OWNER
from tests.day.line import Heard

_SECRET = re.compile("|".join(map(re.escape, SECRETS)))
_PRIVATE = re.compile(rf"{CARD.replace(' ', ' ?')}|(?<![\w.-]){PIN}(?![\w-])")
_NUMBER = re.compile(r"\+1\d{10}")
_CALL_ID = re.compile(r"^Call: (\S+)", re.MULTILINE)
_NEEDS_CHECKING = ("unknown_write", "failed_booking")
_BUSINESSES = {
    "Shear Joy": "salon",
    "Maple Dental": "clinic",
    "Sample Court Apartments": "property",
    "Dripless Plumbing": "trades",
    "Example Street Pizza": "restaurant",
}


def audit(deployment, customers, evidence):
    """Return a sentence for each promise that was broken or doubled, and for each leak."""
    books = Books(deployment, evidence)
    faults = [
        f"{customer.starter}, {customer.name}: {fault}"
        for customer in customers
        for fault in books.check(customer)
    ]
    faults += [
        *_overlaps("the diary", evidence.diary),
        *_overlaps("a calendar", evidence.calendars),
    ]
    return [*faults, *_shared_numbers(evidence), *_leaks(customers, evidence)]


class Books:
    """This is the evidence, sorted by the call or the customer that it is about."""

    def __init__(self, deployment, evidence):
        self._deployment = deployment
        self._records = _grouped(evidence.records, lambda record: record["call_id"])
        self._inbox = _grouped(evidence.inbox, lambda item: (item["call_id"], item["kind"]))
        self._inbox_ids = {item["id"] for item in evidence.inbox}
        self._unsent = _grouped(
            (item for item in evidence.inbox if item["kind"] == "failed_text"),
            lambda item: (item["agent"], item["details"]["to"]),
        )
        self._diary = _grouped(evidence.diary, _customer_of)
        self._calendars = _grouped(evidence.calendars, _customer_of)
        self._mailed_calls = Counter(_CALL_ID.findall("\n".join(evidence.mails)))
        self._events = _grouped(evidence.webhooks.values(), _topic)
        self._texts = _grouped(evidence.texts, lambda text: (text["from"], text["to"]))
        to_owner = (text["body"] for text in evidence.texts if text["to"] == OWNER)
        self._notices = {
            "slack": _grouped(evidence.slack, _subject),
            "email": _grouped(
                (one for one in evidence.mails if not _CALL_ID.search(one)), _subject
            ),
            "sms": _grouped(to_owner, _subject),
        }

    def check(self, customer):
        for line in customer.lines:
            yield from self._check_call(line)
        done = []
        for request in customer.requests:
            events = [
                body
                for topic in (request.line.id, customer.number)
                for body in self._events[topic, request.event]
            ]
            if any(body["data"].get("by") == "calendar" for body in events):
                yield f"{request.event} is put down to staff, who changed nothing"
            yield from self._check_outcome(request, len(events))
            if events or request.heard is Heard.DONE:
                done.append(request)
                yield from self._check_notices(customer, request)
        if customer.errand == "message":
            items = self._inbox[customer.lines[0].id, "message"]
            yield from _count("the message in the inbox", len(items), len(done))
        elif customer.starter in SERVICES:
            yield from self._check_diary(customer, done)
            yield from self._check_confirmations(customer, done)
            yield from self._check_reminder(customer, done)
        else:
            yield from self._check_order(customer, done)

    def _check_call(self, line):
        reported = [one for one in self._records[line.id] if one["status"] == "reported"]
        yield from _count("the call's report", len(reported))
        yield from _count("the webhook of the call", len(self._events[line.id, "call.completed"]))
        is_shown = self._is_in_inbox(line, "email", "call.completed")
        yield from _count("the mail of the call", self._mailed_calls[line.id], not is_shown, 1)
        for record in reported:
            yield from _count("the call's session", len(record["sessions"]))
            for one in record["deliveries"]:
                if one["status"] != "delivered" and one["id"] not in self._inbox_ids:
                    yield f"a delivery by {one['kind']} is still {one['status']}"

    def _check_outcome(self, request, events):
        """The webhook shows whether a request was carried out, and all else must agree with it."""
        least, most = {Heard.DONE: (1, 1), Heard.REFUSED: (0, 0)}.get(request.heard, (0, 1))
        what = f"the webhook of {request.event} (the caller heard {request.words!r})"
        yield from _count(what, events, least, most)
        if request.heard is Heard.NEEDS_CHECKING and not events:
            # Once the calendar shows that it failed, the item asks staff to call the customer.
            found = any(self._inbox[request.line.id, kind] for kind in _NEEDS_CHECKING)
            yield from _count("the inbox item of a write that needs checking", found)
        if request.heard is Heard.APOLOGY:
            yield f"the tool for {request.event} crashed"

    def _check_notices(self, customer, request):
        word = "Message" if request.event == "message.taken" else _news(request)
        for kind in ("slack", "email", "sms")[: 2 + (request.event in TEXTED_TO_OWNER)]:
            notices = self._notices[kind][customer.starter, customer.number]
            count = sum(word in notice.partition("\n")[0] for notice in notices)
            is_shown = self._is_in_inbox(request.line, kind, request.event) or any(
                item["person"] == customer.number
                and request.event in item["title"]
                and (MAILBOX in item["title"]) == (kind == "email")
                for item in self._inbox["", "failed_delivery"]
            )
            yield from _count(f"the {kind} notice of {request.event}", count, not is_shown, 1)

    def _is_in_inbox(self, line, kind, event):
        """Say whether the inbox shows that a call's event did not reach a kind of destination."""
        return any(
            (one["kind"], one.get("event", "call.completed")) == (kind, event)
            and one["id"] in self._inbox_ids
            for record in self._records[line.id]
            for one in record["deliveries"]
        )

    def _check_diary(self, customer, done):
        rows = self._diary[customer.starter, customer.number]
        found = [(datetime.fromisoformat(row["start"]), row["status"]) for row in rows]
        wanted = [(start, "booked")] if (start := _standing(done)) else []
        if found != wanted:
            yield f"the diary has {found} and not {wanted}"
        if self._deployment.calendars and customer.starter == "salon":
            events = self._calendars[customer.starter, customer.number]
            found, wanted = (
                [(one["staff"], one["start"]) for one in side] for side in (events, rows)
            )
            if found != wanted:
                yield f"the calendars have {found} and not {wanted}"

    def _check_confirmations(self, customer, done):
        for news in ("booked", "moved", "cancelled"):
            made = [request for request in done if request.event == f"appointment.{news}"]
            sent, is_shown = self._texted(customer, f" {news}.")
            # A later change withdraws a confirmation that has not gone out yet.
            is_owed = bool(made) and made[0] is done[-1] and not is_shown
            yield from _count(f"the text that says {news}", sent, is_owed, len(made))

    def _check_reminder(self, customer, done):
        start, due = self._deployment.reminded_start, self._deployment.reminders_due.timestamp()
        sent, is_shown = self._texted(customer, "Reminder:")
        is_owed = (
            _standing(done) == start and done[-1].heard is Heard.DONE and done[-1].answered_at < due
        )
        could_be = any(request.wanted == start for request in done)
        yield from _count("the reminder", sent, is_owed and not is_shown, could_be)

    def _texted(self, customer, words):
        """Count the customer's texts with these words, and say whether the inbox has one."""
        sent = self._texts[LINES[customer.starter], customer.number]
        unsent = self._unsent[customer.starter, customer.number]
        is_shown = any(words in item["details"]["text"] for item in unsent)
        return sum(words in text["body"] for text in sent), is_shown

    def _check_order(self, customer, done):
        items = self._inbox[customer.lines[0].id, "order"]
        yield from _count("the order in the inbox", len(items), bool(done))
        if items and done and (done[-1].wanted or "is cancelled") not in json.dumps(items[0]):
            yield f"the inbox has {items[0]['details']} and not {done[-1].wanted}"
        for news in ("placed", "changed", "cancelled"):
            is_made = any(_news(request) == news for request in done)
            sent, is_shown = self._texted(customer, f" is {news}")
            yield from _count(f"the text that says {news}", sent, is_made and not is_shown, is_made)
        for request in (request for request in done if request.heard is Heard.DONE):
            number = re.search(r"Order \d+ ", request.words)[0]
            if items and not items[0]["title"].startswith(number):
                yield f"the caller heard {number}but the inbox has {items[0]['title']}"


def _count(what, found, least=1, most=None):
    if found < least:
        yield f"{what} is missing"
    elif found > (most := least if most is None else most):
        yield f"{what} exists {found} times, and {most:d} at most was right"


def _news(request):
    """Return the word for what a request did. An order that is left with no dish is cancelled."""
    return request.event.partition(".")[2] if request.wanted else "cancelled"


def _standing(done):
    """Return the start of the appointment that these changes leave, if they leave one."""
    return done[-1].wanted if done and done[-1].event != "appointment.cancelled" else None


def _subject(notice):
    return _BUSINESSES[notice.partition(":")[0]], _NUMBER.search(notice)[0]


def _topic(webhook):
    """Return a webhook's call and type. A booking that a job finished has only its customer."""
    data = webhook["data"]
    return webhook.get("call_id") or data.get("call_id") or data["phone"], webhook["type"]


def _customer_of(row):
    return row["agent"], row["phone"]


def _grouped(things, key):
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return groups


def _overlaps(place, rows):
    for (agent, staff), own in _grouped(rows, lambda row: (row["agent"], row["staff"])).items():
        for one, following in pairwise(sorted(own, key=lambda row: row["start"])):
            if following["start"] < one["end"]:
                yield f"{agent}: {staff} has two appointments in {place} at {following['start']}"


def _shared_numbers(evidence):
    orders = (item for item in evidence.inbox if item["kind"] == "order")
    for number, count in Counter(item["title"].split()[1] for item in orders).items():
        if count > 1:
            yield f"{count} orders have the number {number}"


def _leaks(customers, evidence):
    lines = [line for customer in customers for line in customer.lines]
    places = evidence.outputs | {
        "offhook calls export": json.dumps(evidence.records),
        "the inbox": json.dumps(evidence.inbox),
        "the diary": json.dumps(evidence.diary),
        "a calendar": json.dumps(evidence.calendars),
        "a mail": "\n".join(evidence.mails),
    }
    searches = [(*place, pattern) for place in places.items() for pattern in (_SECRET, _PRIVATE)]
    # The model has heard the caller's own words already, so only secrets count in a reply.
    searches.append(("a reply", json.dumps([line.replies for line in lines]), _SECRET))
    for place, text, pattern in searches:
        if found := pattern.search(text):
            yield f"{place} shows {text[max(0, found.start() - 150) : found.end()]!r}"
