import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook.protocol import signature
from offhook.protocol.expansion import Verbatim, defuse
from offhook.protocol.requests import (
    BadArguments,
    FetchRequest,
    MalformedRequest,
    SwaigRequest,
    decode,
    read_arguments,
)
from tests.support.fuzz import mutations
from tests.support.phone import sample


def arguments_of(body):
    return read_arguments(decode(json.dumps(body).encode(), SwaigRequest).given)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ({"argument": {"parsed": [{"a": 1}, {"b": 2}], "raw": "ignored"}}, {"a": 1}),
        ({"argument": {"parsed": {"a": 1}}}, {"a": 1}),
        ({"argument": {"parsed": [], "raw": '{"a": 1}'}}, {"a": 1}),
        ({"argument": {"raw": '{"a": 1}', "substituted": "words"}}, {"a": 1}),
        ({"arguments": {"a": 1}}, {"a": 1}),
        ({"argument": {"parsed": [{}], "raw": "{}"}}, {}),
        ({"argument": {"parsed": [{}], "raw": "Sure: {}"}}, {}),
        ({"argument": {"parsed": [], "raw": " "}}, {}),
        ({"argument": {"parsed": None, "raw": ""}}, {}),
        ({}, {}),
    ],
)
def test_every_argument_shape_is_read(body, expected):
    assert arguments_of(body) == expected


@pytest.mark.parametrize(
    "argument",
    [
        {"parsed": [], "raw": '{"a": "cut'},
        {"parsed": [{}], "raw": '{"a": {}, "b'},
        {"parsed": [], "raw": "[1]"},
        {"parsed": ["text"]},
    ],
)
def test_cut_off_or_misshapen_arguments_are_refused(argument):
    with pytest.raises(BadArguments):
        arguments_of({"argument": argument})


@pytest.mark.parametrize("name", [b"Jos\xe9", b"Jos\\ud83d", b"Jos\x01"])
def test_a_broken_character_does_not_cost_the_request(name):
    request = decode(b'{"function": "f", "caller_id_name": "%s"}' % name, SwaigRequest)
    assert request.caller_id_name.startswith("Jos")


def test_deep_nesting_is_refused():
    with pytest.raises(MalformedRequest, match="nested"):
        decode(b'{"argument":' + b"[" * 100_000, SwaigRequest)


@given(
    st.binary(max_size=60) | mutations(sample("swaig_call")).map(lambda v: json.dumps(v).encode())
)
def test_any_body_gives_arguments_or_a_refusal(body):
    with suppress(MalformedRequest, BadArguments):
        assert isinstance(read_arguments(decode(body, SwaigRequest).given), dict)


@given(st.text("$%@{} a"))
def test_defused_text_opens_no_expansion_and_loses_nothing(text):
    defused = defuse(text)
    assert not any(opening in defused for opening in ("${", "%{", "@{"))
    assert defused.replace(" ", "") == text.replace(" ", "")
    assert defuse(Verbatim(text)) == text


def test_signatures_match_the_known_vector():
    key, url = "PSK_example_key_for_tests_01", "https://agent.example.com/"
    body = b'{"call":{"call_id":"c-1","from":"+12025550143"},"vars":{}}'
    headers = {
        b"x-signalwire-signature": b"f7b30ce566d84b135aa9e2b10476d5186c3cd815",
        b"x-signalwire-sha256-signature": (
            b"2fb271d2005a8efe0a474f18e61c928c95df85d9bfa21ac9defe1dc6caf7edca"
        ),
    }
    assert signature.verify(key, [url], body, headers)
    assert not signature.verify(key, [url], body + b" ", headers)
    assert not signature.verify(key, [url], body, {})


@pytest.mark.parametrize("number", [b"Infinity", b"NaN", b"nan", b"-nan", b"-inf", b"1e999"])
def test_a_timing_that_is_no_number_does_not_cost_the_report(number):
    body = b'{"times": [{"tps": %s}], "said": "my \\"nan\\": inf"}' % number
    assert decode(body, dict) == {"times": [{"tps": None}], "said": 'my "nan": inf'}


@pytest.mark.parametrize(("name", "expected"), [("message_fetch", True), ("swml_fetch", False)])
def test_a_text_is_told_from_a_call(name, expected):
    assert decode(json.dumps(sample(name)).encode(), FetchRequest).is_message is expected
