from dataclasses import replace

import pytest

from tests.day.customers import CARD
from tests.day.deployment import OWNER, SECRETS, STARTERS
from tests.day.line import Heard
from tests.day.play import play_day

CALLS = 24


@pytest.fixture(scope="module")
def day(tmp_path_factory, cluster):
    folder = tmp_path_factory.mktemp("day")
    return play_day(folder, cluster, STARTERS, calls=CALLS, rounds=1, seed=1, remind_within=30)


def test_a_bad_day_breaks_no_promise_and_leaks_nothing(day):
    assert not (faults := day.faults()), "\n".join(faults)


def test_callers_of_every_starter_were_promised_things(day):
    promised = {
        (customer.starter, request.event)
        for customer in day.customers
        for request in customer.requests
        if request.heard is Heard.DONE
    }
    assert {starter for starter, event in promised if event != "message.taken"} == set(STARTERS)
    assert {starter for starter, event in promised if event == "message.taken"} == set(STARTERS)


def without(things, **fields):
    return [thing for thing in things if not fields.items() <= thing.items()]


def doubled(things, **fields):
    return things + [thing for thing in things if fields.items() <= thing.items()]


FORGERIES = {
    "the diary has []": lambda e: {"diary": e.diary[1:]},
    "has two appointments": lambda e: {"diary": [*e.diary, e.diary[0]]},
    "the order in the inbox is missing": lambda e: {"inbox": without(e.inbox, kind="order")},
    "orders have the number": lambda e: {"inbox": doubled(e.inbox, kind="order")},
    "the message in the inbox is missing": lambda e: {"inbox": without(e.inbox, kind="message")},
    "the message in the inbox exists 2": lambda e: {"inbox": doubled(e.inbox, kind="message")},
    "the text that says booked is missing": lambda e: {"texts": []},
    "the text that says booked exists 2": lambda e: {"texts": e.texts * 2},
    "the sms notice of order.placed exists 2": lambda e: {"texts": doubled(e.texts, to=OWNER)},
    "the slack notice of message.taken is missing": lambda e: {"slack": []},
    "the slack notice of message.taken exists 2": lambda e: {"slack": e.slack * 2},
    "the mail of the call is missing": lambda e: {"mails": []},
    "the mail of the call exists 2": lambda e: {"mails": e.mails * 2},
    "the email notice of message.taken is missing": lambda e: {"mails": []},
    "the email notice of message.taken exists 2": lambda e: {"mails": e.mails * 2},
    "a mail shows": lambda e: {"mails": [mail + CARD for mail in e.mails]},
    "is still failed": lambda e: {"inbox": without(e.inbox, kind="failed_delivery")},
    "the webhook of the call is missing": lambda e: {"webhooks": {}},
    "the webhook of the call exists 2": lambda e: {
        "webhooks": e.webhooks | {f"{id}-again": body for id, body in e.webhooks.items()}
    },
    "the call's report is missing": lambda e: {"records": []},
    "the logs shows": lambda e: {"outputs": {"the logs": f"Bearer {SECRETS[0]}"}},
    "the diary shows": lambda e: {"diary": [row | {"note": CARD} for row in e.diary]},
}


def test_the_audit_finds_what_is_lost_doubled_or_leaked(day):
    # These are not parameters, since each worker that took one would play the day again.
    for fault, forge in FORGERIES.items():
        forged = replace(day, evidence=replace(day.evidence, **forge(day.evidence)))
        assert any(fault in found for found in forged.faults()), fault
