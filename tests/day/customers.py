"""This module invents the day's customers, plays their calls, and keeps what each was told."""

import random
import re
import time
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from tests.day.deployment import SERVICES
from tests.day.line import Heard, Line

CARD = "4111 1111 1111 1111"
PIN = "0937"

# 202 is left out, since the restaurant blocks a number there.
_AREA_CODES = [*range(203, 211), *range(212, 220), *range(301, 311), *range(312, 321)]
_ERRANDS = {"question": 15, "message": 25, "business": 35, "change": 15, "cancel": 10}
_TRIES_FOR_A_TIME = 4
_EAGER = 3
"""This many customers of each starter want the time whose reminder falls due during the run."""


@dataclass
class Request:
    """This is something that a customer asked for, under the event that it would emit."""

    event: str
    line: Line
    heard: Heard
    words: str
    wanted: object = None
    """This is an appointment's start, or the dish of an order."""
    answered_at: float = field(default_factory=time.time)


@dataclass
class Customer:
    """This is one person, whose name and number nobody else has at that business."""

    starter: str
    name: str
    number: str
    errand: str
    is_eager: bool
    random: random.Random
    lines: list[Line] = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)

    @property
    def calls(self):
        return 2 if self.starter in SERVICES and self.errand in ("change", "cancel") else 1

    def play(self, deployment):
        remark = f"My card is {CARD}." if self.random.random() < 0.3 else "Thank you."
        for is_first in (True, False)[: self.calls]:
            line = Line(deployment, self.starter, self.number, self.random)
            self.lines.append(line)
            said = remark
            if self.errand == "question":
                said += self._ask_a_question(line)
            elif self.errand == "message":
                arguments = {"name": self.name, "message": f"Please ring me. {remark}"}
                self._request(line, "message.taken", "take_message", "is with staff", arguments)
            elif self.starter not in SERVICES:
                self._order(line, remark)
            elif is_first:
                self._book(line, deployment, remark)
            elif self.requests[-1].heard is Heard.DONE:
                self._change_booking(line, deployment)
            line.hang_up(said)

    def _ask_a_question(self, line):
        if self.starter == "property":
            # Callers who give a PIN all at once may be taken for somebody guessing it.
            line.ask("look_up", value="1B", code=PIN)
            return f" My PIN is {PIN}"
        if self.starter in SERVICES:
            line.ask("find_times", service=SERVICES[self.starter], day="next week")
        return ""

    def _book(self, line, deployment, remark):
        starts = [deployment.reminded_start] * self.is_eager + self._starts(deployment)
        arguments = {"name": self.name, "service": SERVICES[self.starter], "note": remark}
        self._try_times(line, "booked", "book_appointment", starts, arguments)

    def _change_booking(self, line, deployment):
        if self.errand == "cancel":
            booked = self.requests[-1].wanted
            self._request(
                line, "appointment.cancelled", "cancel_appointment", "Cancelled: ", {}, booked
            )
        else:
            self._try_times(line, "moved", "move_appointment", self._starts(deployment), {})

    def _starts(self, deployment) -> list[datetime]:
        """Choose times on a few different days. Many are taken, and some are out of hours."""
        days = self.random.sample(range(2, 88), _TRIES_FOR_A_TIME)
        midnight = deployment.now.replace(hour=0, minute=0, second=0)
        return [midnight + timedelta(day, hours=self.random.randrange(8, 17)) for day in days]

    def _try_times(self, line, news, tool, starts, arguments):
        for start in starts:
            when = {"day": f"{start:%B} {start.day}", "time": f"{start:%I %p}".lstrip("0")}
            event, success = f"appointment.{news}", f"{news.capitalize()}: "
            request = self._request(line, event, tool, success, arguments | when, start)
            if request.heard is not Heard.REFUSED or start is starts[-1]:
                return
            self.requests.pop()  # Had it been booked after all, the diary would show it.

    def _order(self, line, remark):
        orders = {"order.placed": [{"item": "Green salad", "note": remark}]}
        if self.errand != "business":
            orders["order.changed"] = [{"item": "Garlic knots"}] * (self.errand == "change")
        for event, items in orders.items():
            words = line.ask("set_order", items=items)
            assert re.search("not placed yet|not cancelled until", words), words
            dish = items[0]["item"] if items else None
            request = self._request(
                line, event, "place_order", r"Order \d+ ", {"name": self.name}, dish
            )
            if request.heard is not Heard.DONE:
                return

    def _request(self, line, event, tool, success, arguments, wanted=None):
        self.requests.append(Request(event, line, *line.write(tool, success, **arguments), wanted))
        return self.requests[-1]


def invent_customers(starters, calls, seed):
    """Return customers who make this many calls to each starter, in the order that they ring."""
    customers = []
    for starter in starters:
        left, index = calls, 0
        while left:
            own = random.Random(f"{seed}/{starter}/{index}")
            (errand,) = own.choices(list(_ERRANDS), _ERRANDS.values())
            is_eager = index < _EAGER
            customer = Customer(
                starter,
                f"Guest {index}",
                f"+1{_AREA_CODES[index // 100]}55501{index % 100:02}",
                "business" if is_eager or left == 1 else errand,
                is_eager,
                own,
            )
            customers.append((index, customer))
            left, index = left - customer.calls, index + 1
    return [customer for _, customer in sorted(customers, key=lambda pair: pair[0])]
