"""Whispers, pressing 1, phones that ring together, rotas and voicemail, walked in the simulator."""

from datetime import datetime
from itertools import product

import pytest

from offhook.simulator.far_ends import FarEnds, Phone
from tests.skills.test_swml_transfer import CHICAGO, agent
from tests.support.custom_tools import load_error
from tests.support.oracle import assert_valid
from tests.support.phone import client
from tests.support.server import ADMIN
from tests.support.waiting import wait_for

ANA, BEN = "+12025550111", "+12025550112"
ON_CALL = {
    "name": "on call",
    "destination": [ANA, BEN],
    "whisper": "{{ summary }}",
    "fallback": "voicemail",
}
RECORDED = {"params": {"control_id": "a", "state": "finished", "url": "https://example.com/a.wav"}}


async def transfer(harness, far_ends, summary="Ann has a leak."):
    call = harness.new_call()
    call.far_ends = far_ends
    outcome = await harness.call("transfer_call", destination="on call", summary=summary)
    assert_valid({"SWML": outcome.actions[0]["SWML"]}, "Action")
    assert "unknown" not in [happening.verb for happening in call.platform_events]
    return call


def results(call, verb):
    return [
        (one.parameters.get("to"), one.result) for one in call.platform_events if one.verb == verb
    ]


@pytest.mark.parametrize(
    ("accept", "unconfirmed"), [(False, "next"), *product([True], ["next", "failed", "connected"])]
)
async def test_no_branch_drops_a_caller_who_has_spoken_to_nobody(accept, unconfirmed):
    phones = (Phone(answers=False), Phone(presses=""), Phone(presses="2"), Phone(presses="1"))
    async with agent(ON_CALL | {"accept": accept}) as harness:
        for ana, ben in product(phones, repeat=2):
            ends = FarEnds(phones={ANA: ana, BEN: ben}, after_declining=unconfirmed)
            call = await transfer(harness, ends)
            spoke = [to for to, result in results(call, "connect") if result == "connected"]
            assert spoke or results(call, "record") or not call.ended
            assert not (accept and spoke and ends.phone(spoke[0]).presses != "1")
            assert not (spoke and results(call, "record"))


async def test_a_decline_that_counts_as_connected_still_leads_to_voicemail():
    async with agent(ON_CALL | {"accept": True}) as harness:
        phones = {ANA: Phone(answers=False), BEN: Phone(presses="2")}
        call = await transfer(harness, FarEnds(phones=phones, after_declining="connected"))
        assert 'transfer them to "voicemail"' in call.told
        await harness.call("transfer_call", destination="voicemail")
        assert results(call, "record")


async def test_only_the_person_who_answers_hears_the_whisper_and_it_stays_text():
    async with agent(ON_CALL | {"accept": True}) as harness:
        call = await transfer(
            harness, FarEnds(phones={ANA: Phone(answers=False)}), "Ann ${envs.key}."
        )
    heard = [(one.party, one.speech) for one in call.platform_events if one.speech]
    assert heard == [(BEN, "Ann $ {envs.key}. Press 1 to take this call.")]


async def test_a_whisper_that_cannot_be_filled_does_not_stop_the_transfer():
    async with agent(ON_CALL | {"whisper": "{{ state.name }} calls."}) as harness:
        call = await transfer(harness, FarEnds())
    assert [one.speech for one in call.platform_events if one.speech] == ["Ann has a leak."]


async def test_a_summary_is_asked_for_only_where_it_is_whispered():
    for pattern, is_asked in ((ON_CALL, True), ({"name": "desk", "destination": ANA}, False)):
        async with agent(pattern) as harness:
            assert (
                "summary" in harness.agent.tools["transfer_call"].schema["properties"]
            ) == is_asked


@pytest.mark.parametrize(
    ("kind", "moment", "rung"),
    [
        ("weekly", (1, 11, 8, 59), ANA),
        ("weekly", (1, 11, 9, 0), BEN),
        ("weekly", (3, 15, 8, 59), BEN),
        ("weekly", (3, 15, 9, 0), ANA),
        ("daily", (1, 5, 9, 0), BEN),
        ("daily", (1, 4, 8, 0), BEN),
    ],
)
async def test_a_rota_turns_by_the_clock_on_the_wall(kind, moment, rung):
    pattern = {"name": "on call", "rota": {kind: [ANA, BEN], "from": "2027-01-04 09:00"}}
    async with agent(pattern, now=datetime(2027, *moment, tzinfo=CHICAGO)) as harness:
        assert results(await transfer(harness, FarEnds()), "connect") == [(rung, "connected")]


@pytest.mark.parametrize(
    ("rota", "moment", "rung"),
    [
        ({"mon-fri": ANA, "sat-sun": BEN}, (3, 12, 23, 59), ANA),
        ({"mon-fri": ANA, "sat-sun": BEN}, (3, 13, 0, 0), BEN),
        ({"daily": ANA, "Sunday": [BEN]}, (3, 14, 12, 0), BEN),
        ({"weekdays": ANA, "weekends": BEN, "changes_at": "8:00"}, (3, 15, 7, 59), BEN),
        ({"weekdays": ANA, "weekends": BEN, "changes_at": "8am"}, (3, 15, 8, 0), ANA),
        ({"weekdays": ANA, "weekends": BEN, "changes_at": "17:30"}, (3, 13, 17, 0), ANA),
        ({"weekdays": ANA, "weekends": BEN, "changes_at": "12:00"}, (3, 13, 11, 0), ANA),
    ],
)
async def test_a_rota_by_weekday_rings_that_days_phone(rota, moment, rung):
    now = datetime(2027, *moment, tzinfo=CHICAGO)
    async with agent({"name": "on call", "rota": rota}, now=now) as harness:
        assert results(await transfer(harness, FarEnds()), "connect") == [(rung, "connected")]


async def test_a_placeholder_is_neither_whispered_nor_said_to_the_caller():
    async with agent(ON_CALL) as harness:
        asked = {"destination": "on call", "summary": "N/A", "message": "none"}
        outcome = await harness.call("transfer_call", **asked)
    assert "Please hold" in outcome.response and "N/A" not in str(outcome.actions)


async def test_a_voicemail_lands_in_the_inbox_once():
    async with agent(ON_CALL) as harness:
        call = await transfer(harness, FarEnds(answers=False))
        [url] = [
            one.parameters["status_url"] for one in call.platform_events if one.verb == "record"
        ]
        started = {"params": RECORDED["params"] | {"state": "recording"}}
        for body in (started, RECORDED, RECORDED | {"timestamp": 2}):
            await harness.call_back(url, body)
        [item] = await harness.inbox()
    assert (item.title, item.details) == (
        "Voicemail for on call",
        {"recording_url": "https://example.com/a.wav"},
    )
    assert [event.type for event in harness.events] == ["voicemail.left"]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"whisper": "{{ sumary }}"}, 'did you mean "summary"'),
        ({"destination": "https://example.com/a"}, "only a phone can be asked first"),
        ({"destination": [ANA, "https://example.com/a"]}, "only phones and SIP addresses"),
        ({"destination": [], "rota": {"weekly": [ANA]}}, 'needs "from"'),
        ({"destination": [], "rota": {"mon-sat": ANA}}, "Sunday has none"),
        ({"destination": [], "rota": {"mon-fri": ANA, "fri-sun": BEN}}, "both give phones"),
        ({"destination": [], "rota": {"mon-fri": ANA, "wekend": BEN}}, 'mean "weekend"'),
        ({"destination": [], "rota": {"daily": ANA, "changes_at": 8}}, "changes_at"),
        ({"fallback": "voicemial"}, 'did you mean "voicemail"'),
    ],
)
async def test_a_mistake_is_a_load_error(change, words):
    assert words in await load_error(agent(ON_CALL | change))


def test_a_recording_that_ends_after_the_report_reaches_the_inbox(serve):
    server = serve("""
        prompt: a
        skills:
          swml_transfer:
            patterns:
              - name: on call
                rota: {weekly: [+12025550111, +12025550112], from: 2027-01-04 09:00}
                fallback: voicemail
    """)
    phone = server.dial()
    [action] = phone.call("transfer_call", destination="on call")["action"]
    phone.report()
    unanswered = action["SWML"]["sections"]["main"][1]["switch"]["default"]
    client.post(unanswered[1]["record"]["status_url"], json=RECORDED).raise_for_status()
    [item] = wait_for(lambda: client.get(f"{server.base}/api/v1/inbox", auth=ADMIN).json()["items"])
    assert (item["kind"], item["call_id"], action["transfer"]) == ("voicemail", phone.call_id, True)


async def test_a_voicemail_with_an_odd_id_is_kept():
    async with agent(ON_CALL) as harness:
        call = await transfer(harness, FarEnds(answers=False))
        url = next(e.parameters["status_url"] for e in call.platform_events if e.verb == "record")
        await harness.call_back(url, {"params": RECORDED["params"] | {"control_id": "a\0"}})
        assert [item.title for item in await harness.inbox()] == ["Voicemail for on call"]
