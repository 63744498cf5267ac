"""Calls are found alike on both databases, whether they are indexed yet or not."""

import random
from dataclasses import replace
from time import time

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook.protocol.report import CallUsage
from offhook.store import inbox
from offhook.store.call_index import index_calls
from offhook.store.call_lists import CallSearch, count_calls, find_calls, list_calls
from offhook.store.calls import add_private
from offhook.store.erasure import erase
from offhook.store.journal import add_tool_calls
from offhook.store.records import read_record
from offhook.store.search_words import has_terms, may_have_terms, terms_in
from offhook.store.statistics import count_outcomes, read_activity
from offhook.store.summaries import split_summary
from tests.store.made_up import report, start, use_tool

SEARCHES = {
    "marisol": [
        *("Marisol (202) 555-0143", "Okafor, Marisol", '"loose crown"', "mari", "0143", "555-0143"),
        *("202\u2011555\u20110143", "\u202a+1\xa0202 555 0143\u202c", "202.555.0143"),
        *("m.okafor@example.com", "M.Okafor", "BK-7731", "bk7731", "7731", "first-session"),
    ],
    "jose": ["Jose Munoz", "MUÑOZ", "O\u2019Brien", "obrien", "brien", "Strasse", "Ann", "田中"],
    "london": ["020 7946 0123", "0044 20 7946 0123", "+1 415 555 0177", "Łódź", "lodz", "cannot"],
    None: ["arisol", "Marisol Munoz", "redacted", "%", "' OR 1=1 --", 'a:* | "b" NEAR(', "manual"],
}


def found(sql, text="", **search):
    return [call.call_id for call in list_calls(sql, CallSearch(text=text, **search)).calls]


@pytest.mark.parametrize("is_indexed", [False, True])
def test_a_call_is_found_however_its_words_are_typed(sql, is_indexed):
    details = {"full_name": "Marisol Okafor", "email": "m.okafor@example.com"}
    call = start(sql, "marisol", caller="+12025550143", state={"gathered_info": details})
    use_tool(sql, call, "book", {"reason": "A loose crown"}, "See the manual. It is BK-7731.")
    report(sql, call, "From the first session.")
    report(sql, call, "Another one.", session="second")
    said = "Ann O'Brien, Hauptstraße, die Straße, 私は田中です"
    report(sql, start(sql, "jose"), 'A call.\n{"who": "José Muñoz"}', said=said)
    said = "I cannot come to Łódź. My PIN is [redacted]. Ring 415-555-0177."
    report(sql, start(sql, "london", caller="+442079460123"), said=said)
    assert not is_indexed or index_calls(sql) == 3
    expected = {text: [id] if id else [] for id, texts in SEARCHES.items() for text in texts}
    assert {text: found(sql, text) for text in expected} == expected


def test_a_call_in_progress_is_found_and_listed_by_its_name(sql):
    use_tool(sql, start(sql, "live"), "take_message", {"name": "Ines Gill"})
    assert index_calls(sql) == 0
    [call] = list_calls(sql, CallSearch(text="ines")).calls
    assert (call.status, call.name) == ("open", "Ines Gill")


def test_a_tool_call_after_the_report_is_found(sql):
    report(sql, call := start(sql, "late"))
    index_calls(sql)
    use_tool(sql, call, "book", {"slot": "Thursday"})
    assert found(sql, "thursday") == ["late"]
    assert index_calls(sql) == 1
    assert found(sql, "thursday") == ["late"]


def test_a_value_that_becomes_private_leaves_the_index(sql):
    report(sql, start(sql, "call"), "Her word is swordfish.", said="It is swordfish.")
    index_calls(sql)
    add_private(sql, start(sql, "call", agent="second"), [], ["swordfish"])
    assert found(sql, "swordfish") == []
    index_calls(sql)
    assert "swordfish" not in str(sql.run("SELECT words, summary FROM call_words, calls"))


def test_erasing_a_call_erases_its_words(sql):
    report(sql, call := start(sql, "call"), "Unmistakable.")
    index_calls(sql)
    erase(sql, [call])
    assert found(sql, "unmistakable") == sql.run("SELECT * FROM call_words") == []


@pytest.mark.parametrize("wanted", [{"text": "crown"}, {"outcomes": {"booked": "yes"}}])
def test_pages_of_matches_are_in_order_and_skip_nothing(sql, wanted):
    chance, expected = random.Random(1), []
    for number in range(120):
        at, is_match = 1_700_000_000 + chance.choice([0, 0, 0.5, 1, number]), number % 4 > 0
        call = start(sql, f"{chance.random():.9f}", agent=chance.choice("ab"), at=at)
        summary = "A crown." * is_match
        report(sql, call, summary, outcomes={"booked": is_match}, started_at=at)
        expected += [(at, call.call_id)] * is_match
        if number < 100:
            index_calls(sql)
    search, listed = CallSearch(limit=7, **wanted), []
    while search:
        page = list_calls(sql, search)
        listed += [call.call_id for call in page.calls]
        search = page.next and replace(search, before=page.next)
    assert listed == [id for _, id in sorted(expected, reverse=True)]
    assert (count_calls(sql, CallSearch(**wanted)), count_calls(sql, CallSearch(**wanted), 50)) == (
        90,
        50,
    )


def test_a_user_sees_and_counts_only_their_agents(sql):
    for agent in ("joy", "joy2"):
        report(sql, start(sql, agent, agent=agent), "A crown.", outcomes={"booked": True})
        inbox.add(sql, inbox.NewItem(agent, agent, agent, inbox.UNKNOWN_WRITE, "Check."))
    index_calls(sql)
    for wanted in ({}, {"text": "crown"}, {"outcomes": {"booked": True}}):
        assert found(sql, agents=["joy"], **wanted) == ["joy"]
        assert found(sql, agents=["joy"], agent="joy2", **wanted) == []
        assert found(sql, agents=[], **wanted) == []
        assert count_calls(sql, CallSearch(agents=["joy"], **wanted)) == 1
    edges = [time() - 60, time() + 60]
    assert read_activity(sql, edges, "", ["ok"], ["joy"]).calls == [1]
    assert count_outcomes(sql, *edges, agents=["joy"]) == {"booked": {"yes": 1}}
    assert count_calls(sql, CallSearch(agents=["joy"], status="needs_checking")) == 1
    assert inbox.count_open(sql, ["joy"]) == len(find_calls(sql, "jo", ["joy"])) == 1


@pytest.mark.parametrize(
    ("state", "tool", "name"),
    [
        ({"gathered_info": {"full_name": "Ann Lee"}}, "book", "Ann Lee"),
        ({"gathered_info": {"last_name": "Lee", "first_name": "Ann"}}, "book", "Ann Lee"),
        ({"pet": {"name": "Rex"}, "pet_name": "Rex"}, "book", "Given"),
        ({}, "load_skill", "Remembered"),
    ],
)
def test_the_name_is_the_callers_own_from_the_surest_source(sql, state, tool, name):
    use_tool(sql, call := start(sql, "call", state=state), tool, {"name": "Given"})
    report(sql, call, outcomes={"caller_name": "Remembered"})
    index_calls(sql)
    assert list_calls(sql, CallSearch()).calls[0].name == name


def test_the_sessions_of_a_call_add_up(sql):
    call = start(sql, "call")
    report(sql, call, usage=CallUsage([900], 1.5, 10), outcomes={"booked": True, "mood": "bad"})
    outcomes = {"booked": None, "mood": "good"}
    report(sql, call, session="next", usage=CallUsage([1100], 1, None, 4), outcomes=outcomes)
    [listed] = list_calls(sql, CallSearch()).calls
    assert listed.usage == CallUsage([900, 1100], 2.5, 10, 4)
    assert listed.outcomes == {"booked": True, "mood": "good"}


@pytest.mark.parametrize(
    ("summary", "prose", "data"),
    [
        ('Ann **booked**.\n\nJSON:\n```json\n{"a": {"b": 1}}\n```', "Ann booked.", {"a": {"b": 1}}),
        ('{"a": "}"} Then {braces}. {"b": 2}', "Then {braces}.", {"a": "}", "b": 2}),
        ('{"a": 1}', "", {"a": 1}),
        ('Cut {"a": {"b": 1}, "c', 'Cut {"a": {"b": 1}, "c', None),
    ],
)
def test_a_summarys_prose_is_told_from_its_json(summary, prose, data):
    assert split_summary(summary) == (prose, data)


@given(st.text(), st.text(st.sampled_from("0123456789 -+()aé'田"), max_size=30))
def test_any_text_finds_itself_and_is_never_ruled_out_wrongly(anything, numbers):
    for text in (anything, numbers):
        assert has_terms(text, terms_in(text))
        assert may_have_terms(text, terms_in(text))


def test_a_tools_requests_are_read_only_on_request_and_masked(sql):
    call = start(sql, "call")
    add_tool_calls(
        sql, [(*call, time(), "book", "ok", 1, '{"requests": [{"a": "ZX-2 swordfish"}]}')]
    )
    add_private(sql, call, [], ["swordfish"])
    assert b"requests" not in msgspec.json.encode(read_record(sql, call))
    assert found(sql, "ZX-2") == []
    [done] = read_record(sql, call, with_requests=True).tool_calls
    assert done.requests == [{"a": "ZX-2 [redacted]"}]
