import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook.simulator.scenarios.differences import differences
from offhook.simulator.scenarios.network import request_differences
from offhook.simulator.scenarios.patterns import RequestPattern
from tests.support.shop import ordering


async def test_every_kind_of_expectation_can_hold(run):
    passed, output = await run(
        ordering("""
            status: ok
            says: [ORDERED  tea]
            never_says: sold out
            response: Ordered tea.
            matches: ^Ordered \\w+
            actions: [{set_global_data: {last: tea}}]
            state: {order: {id: 7}, other: null}
            global_data: {last: tea}
            requests:
              - url: POST https://shop.example.com/ord*
                query: {v: 2}
                headers: {x-key: test-shop-key, cookie: null}
                json: {count: 1, by: +12025550143}
        """)
    )
    assert passed, output
    assert output.endswith("1 passed, 0 failed")


@pytest.mark.parametrize(
    ("expectation", "expected", "got"),
    [
        ("status: failed", "failed", 'ok: "Ordered tea."'),
        ("says: coffee", 'a reply with "coffee"', '"Ordered tea."'),
        ("never_says: [TEA]", 'a reply without "TEA"', '"Ordered tea."'),
        ("response: Ordered", '"Ordered"', '"Ordered tea."'),
        ("matches: ^tea", "a reply that matches ^tea", '"Ordered tea."'),
        ("actions: []", "none", "set_global_data"),
        ("actions: hangup", "hangup", "set_global_data"),
        ("actions: {set_global_data: {last: jam}}", '"jam"', '"tea"'),
        ("requests: []", "none", "POST https://shop.example.com/orders?v=2 {"),
        ("requests: GET /orders", "GET /orders", "POST /orders"),
        ("requests: /orders?v=3", '"3"', '"2"'),
        ('requests: {url: /orders, json: {count: "1"}}', '"1"', "1"),
        ("requests: {url: /orders, json: {count: true}}", "true", "1"),
        ("state: {ordr: 7}", "7", "nothing (it has order)"),
        ("state: {}", "{}", '{"order": {"id": 7}}'),
        ("global_data: {last: null}", "nothing", '"tea"'),
        ("step: pay", '"pay"', "nothing"),
    ],
)
async def test_a_wrong_expectation_fails_with_its_line_and_a_diff(run, expectation, expected, got):
    passed, output = await run(ordering(expectation))
    assert not passed
    assert "tests/a.yaml:6: step 1, order" in output
    assert f"- expected {expected}\n          + got      {got}" in output


values = st.recursive(
    st.booleans() | st.integers(0, 2) | st.text("a1", max_size=1),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from("ab"), inner),
)


@given(values, values)
def test_two_values_match_both_ways_only_if_they_are_the_same(one, other):
    def canonical(value):
        if isinstance(value, dict):
            return {key: canonical(item) for key, item in value.items()}
        return [*map(canonical, value)] if isinstance(value, list) else repr(value)

    assert not any(differences(one, one))
    match = not any(differences(one, other)) and not any(differences(other, one))
    assert match == (canonical(one) == canonical(other))


@pytest.mark.parametrize("part", ["query", "form"])
@pytest.mark.parametrize(
    "expected, sent, holds",
    [
        (["a", "b"], "tag=a&tag=b", True),
        (["a", "b"], "tag=a,b", False),
        ("a,b", "tag=a&tag=b", False),
        (["a"], "tag=a", True),
        ("", "tag=", True),
        (None, "tag=", False),
    ],
)
def test_a_repeated_field_is_a_list(part, expected, sent, holds):
    request = httpx.Request("POST", f"https://example.com/?{sent}", content=sent)
    pattern = RequestPattern.model_validate({"url": "/", part: {"tag": expected}})
    assert any(request_differences(pattern, request)) != holds
