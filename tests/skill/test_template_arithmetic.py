"""Templates calculate with money, codes and dates as a person would. It is March 1, 2027."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook import Harness
from offhook.skill.templates import TemplateFault
from tests.skill.test_templates import text
from tests.support.server import write


@pytest.mark.parametrize(
    ("expression", "gives"),
    [
        ("(10.00 * 1.0825) | round(2)", "10.83"),
        ("(100.005 - 100) | round(2)", "0.01"),
        (
            "[2.5 | round, -2.5 | round, 25 | round(-1), 1.1 | round(2, 'ceil')]",
            "[3.0, -3.0, 30, 1.1]",
        ),
        ("[0.1 + 0.2, [0.1, 0.2] | sum, 0.3 // 0.1, -0.5 % 2, 7 / 2]", "[0.3, 0.3, 3.0, 1.5, 3.5]"),
        ("(19.99 * 100) | int", "1999"),
        ("'%.2f %s' | format(10.825, 0.1)", "10.83 0.1"),
        ("'{:.2f} {a:.2f} {a:>6}'.format(2.675, a=0.125)", "2.68 0.13  0.125"),
        ("(10.00 * 1.0825) | money", "10.83"),
        ("'1234.5' | money", "1234.50"),
        ("-1234.5 | money('$')", "-$1,234.50"),
        ("-0.001 | money", "0.00"),
        ("'a' + 'b'", "ab"),
        ("['60614' in [60614], 60614 in {'60614': 1}, '7' == 7, '12.50' == 12.5] | min", "true"),
        ("['02134' in [2134], '1' == true, '7' != 7, '7' not in [7], '1.0' == '1'] | max", "false"),
        ("[{'id': 7}] | selectattr('id', 'eq', '7') | list | length", "1"),
        ("'7' in result.items | map(attribute='price') or state.a == 1", "false"),
        ("1804192200 | date", "Thursday, March 4, 2027 at 2:30 PM"),
        ("'1804192200000' | date('%H:%M')", "14:30"),
        ("'14:30' | date", "2:30 PM"),
        ("'2027-03-04T14:30' | timestamp", "1804192200"),
        ("now | date_add(days=14)", "2027-03-15T10:30:00-05:00"),
        ("now | date_add(hours=14 * 24)", "2027-03-15T11:30:00-05:00"),
        ("'2027-11-07T01:30-06:00' | date_add(minutes=10)", "2027-11-07T01:40:00-06:00"),
        ("'2027-01-31' | date_add(months=1)", "2027-02-28"),
        ("'2028-02-29' | date_add(years=-1, weeks=1)", "2027-03-07"),
        ("'2027-03-04' | date_add(hours=9)", "2027-03-04T09:00:00-06:00"),
        ("'2027-03-05T03:00Z' | days_until", "3"),
        ("'2027-02-01' | days_until('2027-02-03')", "-2"),
    ],
)
def test_an_expression_gives_what_a_person_would_work_out(expression, gives):
    assert text(f"{{{{ {expression} }}}}") == gives


@pytest.mark.parametrize(
    ("expression", "words"),
    [
        ("result.word | money", "not a number"),
        ("result.none | money", "missing"),
        ("result.a + 1", "result.a is missing"),
        ("result.a == 1", "result.a is missing"),
        ("now | date_add(days=result.a)", "result.a is missing"),
        ("now | days_until(result.none)", "missing"),
        ("0 | date", "Unix time"),
        ("'14:30' | date('%A')", "no date"),
    ],
)
def test_a_value_that_does_not_suit_fails_the_template(expression, words):
    with pytest.raises(TemplateFault, match=words):
        text(f"{{{{ {expression} }}}}")


@given(st.integers(0, 10**7), st.integers(0, 3_000))
def test_a_total_with_tax_agrees_with_whole_number_arithmetic(cents, rate):
    due = (cents * (10_000 + rate) + 5_000) // 10_000
    source = "{% set t = result[0] * (1 + result[1] / 100) %}{{ t | money }} {{ '%.2f' % t }}"
    assert set(text(source, [cents / 100, rate / 100]).split()) == {f"{due // 100}.{due % 100:02}"}


@pytest.mark.parametrize("zips", ["[60614, 02134]", "[60614, 60615]"])
async def test_a_zip_code_is_found_in_a_list_that_was_typed_without_quotes(tmp_path, zips):
    tool = (
        "{name: a, description: A, parameters: [zip], response: '{{ args.zip in global_data.z }}'}"
    )
    yaml = f"prompt: Hi\nglobal_data: {{z: {zips}}}\nskills: {{custom_skills: {{tools: [{tool}]}}}}"
    async with Harness(config=write(tmp_path / "a.yaml", yaml)) as agent:
        said = [(await agent.call("a", zip=code)).response for code in ("60614", "2134")]
    assert said == ["true", "false"]
