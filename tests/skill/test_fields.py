"""Field types, as callers say them. Today is Monday, March 1, 2027."""

import json
from contextlib import suppress
from datetime import date

import phonenumbers
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook.skill.fields import Reader, ValueSpec
from tests.support.custom_tools import MONDAY
from tests.support.fuzz import json_values


def reader(kind, region="US", **rules):
    return Reader(ValueSpec(type=kind, **rules), region, lambda: MONDAY)


UNDERSTOOD = {
    "email": {
        "ann@example.com": [
            "ann at example dot com",
            "Ann@Example.com.",
            "It's ann at example.com",
            "my email is ann@example.com",
            "A N N at example dot C O M",
            "A-N-N at example dot com",
            "a, n, n, at sign example full stop com",
            "ann @ example.com",
            "<ann@example.com>",
        ],
        "ann.lee_85+x@mail.example.co.uk": [
            "ann dot lee underscore 85 plus x at mail dot example dot co dot uk"
        ],
        "o'neil-b@my-example.com": ["o apostrophe neil dash b at my hyphen example dot com"],
        "dot.at@example.com": ["dot.at@example.com"],
        "email@example.com": ["email at example dot com"],
    },
    "phone": {
        "+12025550143": [
            "(202) 555-0143",
            "202.555.0143",
            2025550143,
            "1 202 555 0143",
            "two oh two, five five five, oh one four three",
            "two zero two triple five zero one forty-three",
            "two oh two five fifty-five oh one forty three",
            "two hundred and two, five five five, zero one four three",
            "plus one two oh two five double five oh one four three",
        ],
        "+18005550199": ["one eight hundred five five five oh one nine nine"],
        "+12025551200": ["two oh two five five five twelve hundred"],
        "+447700900123": ["+44 7700 900123", "011 44 7700 900123", "+44 (0)7700 900123"],
    },
    "date": {
        "2027-03-01": ["today", "this afternoon", "tonight", "this Monday", "March 1"],
        "2027-03-02": ["Tomorrow.", "tomorrow morning", "tomorrow night", "Tuesday", "the second"],
        "2027-03-03": ["the day after tomorrow", "in two days", "3/3", "Wed, March 3rd"],
        "2027-03-05": ["on Friday", "this coming Friday", "Friday the fifth", "2027-03-05"],
        "2027-03-09": ["a week from tomorrow", "next week Tuesday", "Tuesday of next week"],
        "2027-03-23": ["the twenty-third of March", "March twenty third", "3/23", "23/3/2027"],
        "2028-02-29": ["Feb. 29"],
        "1985-05-21": ["May twenty first, nineteen eighty-five", "21 May 1985", "5/21/1985"],
        "2005-05-04": ["May fourth two thousand and five", "May 4th, twenty oh five"],
    },
    "number": {
        1200: ["1,200", "twelve hundred", "one thousand two hundred", 1200.0],
        2.5: ["two point five", "2.5", 2.5],
        100: ["a hundred"],
        25: ["twenty-five", "Twenty five."],
        -3: ["minus three", "-3"],
        0: ["zero", 0],
    },
    "yes/no": {
        True: ["Yes, please.", "yeah", "That's right", True],
        False: ["No thanks", "nope", False],
    },
}
ASKED_AGAIN = {
    "email": {
        "whole email address": ["ann", "ann at example", "ann at at example dot com", "a..b@c.de"],
        "more than one way": [
            "ann two at example dot com",
            "a double n at example dot com",
            "a as in apple at example dot com",
            "um ann at example dot com",
            "ann at example dot com please",
            "write to ann@example.com",
        ],
    },
    "phone": {"area code": ["555-0143", "202 555 014", "call me", "0" * 10]},
    "date": {
        "ask the caller which": ["3/4", "04/05/2027", "next Friday", "Monday"],
        "does not match": ["Friday, March 4"],
        "not a day of the calendar": ["February 30", "2027-13-01"],
        "needs the year": ["3/23/27"],
        "should be one day": ["next week", "March", "soon", "99999 fortnights ago"],
    },
    "number": {
        "should be a number": ["1,5", "two or three", "one two", "nan", "5 kg"],
        "too large": ["1e999"],
    },
    "yes/no": {"yes or no": ["maybe", "not sure", "yes and no"]},
}


def cases(table):
    return [(kind, said, key) for kind in table for key in table[kind] for said in table[kind][key]]


@pytest.mark.parametrize(("kind", "said", "value"), cases(UNDERSTOOD))
def test_a_value_is_understood(kind, said, value):
    assert json.dumps(reader(kind).read(said)) == json.dumps(value)


@pytest.mark.parametrize(("kind", "said", "words"), cases(ASKED_AGAIN))
def test_a_doubtful_value_is_asked_again(kind, said, words):
    with pytest.raises(ValueError, match=words):
        reader(kind).read(said)


def test_a_local_number_belongs_to_the_region():
    said = "oh double seven double oh, nine double oh, one two three"
    assert reader("phone", "GB").read(said) == "+447700900123"


def test_a_date_that_must_be_past_needs_its_year():
    born = reader("date", maximum="today")
    assert born.read("Friday") == "2027-02-26"
    with pytest.raises(ValueError, match="needs the year"):
        born.read("March 3")


def test_a_pattern_that_backtracks_without_end_is_given_up_on():
    for pattern in (r"^(a|aa)+$", r"^(\w+\s?)*$", r"(a*)*\1b"):
        with pytest.raises(ValueError, match="does not match"):
            reader("text", validation=pattern).read("a" * 9_000 + "!")


def test_long_input_is_refused_with_its_limit():
    for kind, given_, limit in (
        ("text", "a" * 10_001, "10,000 characters"),
        ("email", "a " * 10**6, "300 characters"),
        ("list", ["a"] * 201, "200 items"),
    ):
        with pytest.raises(ValueError, match=limit):
            reader(kind).read(given_)


_WORDS = """at dot double oh one five twenty hundred thousand and a point minus plus next this last
    week friday march the of in days ago from tomorrow first 0 3 31 2027 1e9 / - . , + @ ٣ ² İ"""
_talk = st.builds(str.join, st.sampled_from([" ", ""]), st.lists(st.sampled_from(_WORDS.split())))


@pytest.mark.parametrize("kind", ["text", "integer", "list", *UNDERSTOOD])
@given(said=_talk | json_values)
def test_anything_is_refused_or_read_into_a_form_that_reads_as_itself(kind, said):
    field, value = reader(kind), None
    with suppress(ValueError):
        value = field.read(said)
    assert value is None or (field.read(value) == value and field.say(value) is not None)


@given(st.dates(date(1900, 1, 1), date(2100, 1, 1)))
def test_a_date_that_is_read_back_is_understood(day):
    field = reader("date")
    assert field.read(field.say(day.isoformat())) == day.isoformat()


@given(st.sampled_from(sorted(phonenumbers.SUPPORTED_REGIONS)))
def test_a_local_number_is_understood_digit_by_digit_in_any_region(region):
    number = phonenumbers.example_number(region)
    local = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.NATIONAL)
    names = ["oh", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"]
    said = " ".join(names[int(digit)] for digit in local if digit.isdigit())
    e164 = phonenumbers.format_number(number, phonenumbers.PhoneNumberFormat.E164)
    assert reader("phone", region).read(said) == e164
