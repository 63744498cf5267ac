"""Each parser reads damaged text, or refuses it with the one error that it declares."""

import random
from contextlib import suppress

import pytest
from fastapi import HTTPException
from pydantic import TypeAdapter, ValidationError

from offhook.simulator.scenarios.patterns import Expectations
from offhook.skill.fields import FieldSpec
from offhook.skill.fields.durations import read_duration
from offhook.skill.hours import Holidays
from offhook.skill.templates import Template, TemplateFault
from offhook.web.cursors import read_cursor
from offhook_skills.orders.money import read_price

ODD = [
    *("", "0", "-1", "9" * 30, "9" * 5000, "1e999", "²", "٣", "\0", "\n", "\xa0", "İ"),
    *("(" * 2000, "{{", "}}", "'", '"', "\\", "[", "*", "/", "%"),
]
HOLIDAYS = TypeAdapter(Holidays)
PARSERS = {
    "duration": (read_duration, "1h 30m", ValueError),
    "price": (read_price, "$1,250.00", ValueError),
    "holidays": (
        lambda text: HOLIDAYS.validate_python(text.split("|")),
        "Dec 25|last Monday of May|2027-12-24",
        ValidationError,
    ),
    "template": (
        lambda text: Template.of(text).text({"a": [1.5]}),
        "{% for x in a %}{{ (x * 2) | round(1) }}{% endfor %}",
        TemplateFault,
    ),
    "scenario pattern": (
        lambda text: Expectations.model_validate({"matches": text, "requests": text}),
        "/a{2}(b|c)+",
        ValidationError,
    ),
    "field pattern": (lambda text: FieldSpec(name="a", pattern=text), "(b|c)+", ValidationError),
    "cursor": (lambda text: read_cursor(text, tuple[float, str]), "WzEuNSwiYSJd", HTTPException),
}


@pytest.mark.parametrize("name", PARSERS)
def test_a_text_with_anything_odd_put_in_is_read_or_refused(name):
    parse, usual, refusal = PARSERS[name]
    parse(usual)
    chance = random.Random(1)
    for odd in ODD:
        for at in chance.sample(range(len(usual)), min(len(usual), 12)):
            with suppress(refusal):
                parse(usual[:at] + odd + usual[at + chance.randrange(2) :])
