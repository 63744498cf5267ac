from contextlib import suppress
from datetime import UTC, datetime
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook import Harness, ToolError
from offhook_skills.joke import JOKES
from offhook_skills.math import evaluate, spoken


@pytest.fixture
async def agent():
    config = {"timezone": "America/Chicago", "skills": ["datetime", "math", "joke"]}
    async with Harness(config=config, now=datetime(2027, 7, 3, 5, 5, tzinfo=UTC)) as harness:
        yield harness


@pytest.mark.parametrize(
    ("timezone", "expected"),
    [
        (None, "It is 12:05 AM on Saturday, July 3, 2027, Chicago time."),
        ("america/los angeles", "It is 10:05 PM on Friday, July 2, 2027, Los Angeles time."),
        ("EST", "It is 1:05 AM on Saturday, July 3, 2027, New York time."),
        ("Eastern Standard Time", "It is 1:05 AM on Saturday, July 3, 2027, New York time."),
        ("San Juan", '"San Juan" is not a timezone. Give an IANA name, like Europe/Paris.'),
        ("Tokyo", "It is 2:05 PM on Saturday, July 3, 2027, Tokyo time."),
        ("../etc", '"../etc" is not a timezone. Give an IANA name, like Europe/Paris.'),
    ],
)
async def test_the_time_is_fit_to_be_spoken(agent, timezone, expected):
    assert (await agent.call("get_datetime", timezone=timezone)).response == expected


async def test_a_joke_comes_from_its_category(agent):
    assert (await agent.call("tell_joke", category="Dad")).response in JOKES["dad"]
    assert (await agent.call("tell_joke")).ok
    assert (
        "'general', 'programming' or 'dad'"
        in (await agent.call("tell_joke", category="x")).response
    )


@pytest.mark.parametrize(
    ("expression", "answer"),
    [
        ("0.1+0.2", "0.3"),
        ("2 + 3 * (4 - 1)", "11"),
        ("2^3^2", "512"),
        ("-2^2", "-4"),
        ("2^-2", "0.25"),
        ("10 - 4 - 3", "3"),
        ("7.5 % 2", "1.5"),
        ("6 % -3", "0"),
        ("1/3", "about 0.333333333333"),
        ("1/3*3", "1"),
        ("27^(1/3)", "3"),
        ("(-8)^(1/3)", "-2"),
        ("2^0.5", "about 1.41421356237"),
        ("10^100 + 1 - 10^100", "1"),
        ("2^100", "1267650600228229401496703205376"),
        ("10^100", "1 times 10 to the power of 100"),
        ("1.0001^10000", "about 2.71814592683"),
        ("100000000000000/3", "about 33333333333333.33"),
        ("6 × 7", "42"),
    ],
)
async def test_arithmetic_is_exact(agent, expression, answer):
    assert (
        await agent.call("calculate", expression=expression)
    ).response == f"The answer is {answer}."


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("1/0", "divides by zero"),
        ("5 % (2-2)", "divides by zero"),
        ("0^-1", "divides by zero"),
        ("((9^999)^999)^999", "too large"),
        ("9^9^9^9", "too large"),
        ("1e9999", "too large"),
        ("(-4)^0.5", "no real answer"),
        ("1,000 + 1", '"," is unexpected'),
        ("15% of 80", "write 15 percent as 0.15"),
        ("200 * 15% + 10", "write 15 percent as 0.15"),
        ("80 - 20% - 5", "write 15 percent as 0.15"),
        ("(1", "ends too early"),
        ("__import__('os')", "unexpected"),
        ("(" * 400 + "1" + ")" * 400, "nested too deeply"),
        ("1+" * 600 + "1", "at most 1000 characters"),
    ],
    ids=lambda value: value[:20],
)
async def test_what_has_no_answer_is_explained(agent, expression, words):
    outcome = await agent.call("calculate", expression=expression)
    assert not outcome.ok
    assert words in outcome.response


@given(st.text("0123456789.e+-*/^%() ", max_size=30))
def test_any_expression_is_answered_or_explained(expression):
    with suppress(ToolError):
        assert spoken(evaluate(expression))


@given(st.lists(st.tuples(st.sampled_from("+-*/%"), st.integers(1, 999)), max_size=8))
def test_precedence_agrees_with_python(terms):
    ours = "7" + "".join(f"{sign}{number}" for sign, number in terms)
    pythons = "F(7)" + "".join(f"{sign}F({number})" for sign, number in terms)
    assert Fraction(*evaluate(ours)) == eval(pythons, {"F": Fraction})
