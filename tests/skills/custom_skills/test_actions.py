import re

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from offhook.skill.templates import Template
from offhook_skills.custom_skills.actions import check_moves
from offhook_skills.custom_skills.expansions import render_defused
from offhook_skills.custom_skills.signatures import METHODS
from tests.protocol.test_result import OUTSIDE_THE_SCHEMA
from tests.support.custom_tools import load_error, run_tool, with_skills, with_tool
from tests.support.oracle import assert_valid

URL = "https://example.com/a"
DESK = "+12025550111"


def verb(name, /, **parameters):
    return {"SWML": {"version": "1.0.0", "sections": {"main": [{name: parameters}]}}}


def final(action):
    return {"transfer": True, **action}


def text(to="+12025550143", body="Hi Ann"):
    return verb("send_sms", to_number=to, from_number="+12025550100", body=body)


def payment(**parameters):
    action = verb("pay", payment_connector_url=URL, **parameters)
    action["SWML"]["sections"]["main"].insert(0, {"set": {"ai_response": "${pay_result}"}})
    return action


def verbs_of(outcome):
    return outcome.actions[0]["SWML"]["sections"]["main"]


CONTEXTS = {
    "default": {"steps": [{"name": "greet", "text": "Greet."}]},
    "sales": {"steps": [{"name": "offer", "text": "Sell."}]},
}
WHO = "{{ args.who }}"
SEVEN = "{{ args.n }}"
# Each action as it is written, and as it is sent if that differs.
EVERY = {
    "add_action": ({"name": "say", "value": "Hi"}, {"say": "Hi"}),
    "say": (f"Hi {WHO}", {"say": "Hi Ann"}),
    "hangup": (None, {"hangup": True}),
    "stop": (True,),
    "hold": (SEVEN, {"hold": 7}),
    "set_global_data": ({"n": SEVEN}, {"set_global_data": {"n": 7}}),
    "unset_global_data": ("n",),
    "set_meta_data": ({"data": WHO}, {"set_meta_data": {"data": "Ann"}}),
    "unset_meta_data": (["n"], {"unset_meta_data": "n"}),
    "toggle_functions": (
        {"act": "off"},
        {"toggle_functions": [{"function": "act", "active": False}]},
    ),
    "playback_bg": ({"file": URL, "wait": True},),
    "stop_playback_bg": (True,),
    "user_input": ("Yes",),
    "change_step": ("next",),
    "change_context": ("sales",),
    "context_switch": ({"system_prompt": "Sell.", "consolidate": True},),
    "swml": ([{"hangup": {}}], verb("hangup")),
    "connect": ("(202) 555-0111", final(verb("connect", to=DESK))),
    "transfer": ({"dest": URL, "final": False}, verb("transfer", dest=URL)),
    "send_sms": ({"body": f"Hi {WHO}"}, text()),
    "play": (f"say:{WHO}", verb("play", url="say:Ann")),
    "record_call": (
        {"stereo": "yes", "beep": "yes"},
        verb("record_call", format="wav", stereo=True, direction="both", beep=True),
    ),
    "stop_record_call": (None, verb("stop_record_call")),
    "send_digits": (SEVEN, verb("send_digits", digits="7")),
    "sip_refer": ("sip:a@example.com", verb("sip_refer", to_uri="sip:a@example.com")),
    "join_room": ("lobby", verb("join_room", name="lobby")),
    "join_conference": (
        {"name": "a", "muted": True},
        verb("join_conference", name="a", muted=True),
    ),
    "tap": ("wss://example.com", verb("tap", uri="wss://example.com", direction="both")),
    "stop_tap": ("a", verb("stop_tap", control_id="a")),
    "pay": (
        {"payment_connector_url": URL, "charge_amount": SEVEN, "ai_response": "${pay_result}"},
        payment(charge_amount="7"),
    ),
    "transfer_script": ("main", {"transfer": {"dest": "main", "summarize": False}}),
    "wait_for_user": ("answer_first",),
    "end_of_speech_timeout": (500,),
    "speech_event_timeout": (900,),
    "add_dynamic_hints": (WHO, {"add_dynamic_hints": ["Ann"]}),
    "clear_dynamic_hints": (None, {"clear_dynamic_hints": {}}),
    "settings": ({"top_p": 0.5}, {"settings": {"top-p": 0.5}}),
    "functions_on_speaker_timeout": (True,),
    "extensive_data": (False,),
    "back_to_back_functions": ("forever",),
    "replace_in_history": (True,),
    "user_event": ({"type": "ready"},),
    "change_voice": ("rime.luna",),
}
PARAMETERS = ["who", {"name": "n", "type": "integer"}]


def with_actions(*actions, contexts=CONTEXTS, **tool):
    tool = {"name": "act", "description": "Acts.", "parameters": PARAMETERS} | tool
    tools = [tool | {"actions": list(actions)}]
    return with_skills({"custom_skills": {"tools": tools}}, contexts=contexts)


async def act(*actions, **tool):
    async with with_actions(*actions, **tool) as harness:
        return await harness.call("act", who="Ann", n=7)


@pytest.mark.parametrize("name", sorted(METHODS.keys() - {"after_speaking"}))
async def test_every_action_can_be_written_in_yaml(name):
    written, *sent = EVERY[name]
    [action] = (await act({name: written}, writes=False)).actions
    assert action == (sent[0] if sent else {name: written})
    if name not in OUTSIDE_THE_SCHEMA:
        # A known difference: the schema refuses the `transfer` flag beside `SWML`.
        assert_valid({key: value for key, value in action.items() if key != "transfer"}, "Action")


async def test_actions_keep_their_order_and_can_wait_for_the_agent():
    reply = (await act({"say": "Bye"}, "stop", "after_speaking", instruction="Be brief.")).reply
    assert reply == {
        "response": {"tool_result": "Done.", "tool_prompt": "Be brief."},
        "action": [{"say": "Bye"}, {"stop": True}],
        "post_process": True,
    }


@pytest.mark.parametrize(
    ("when", "holds"),
    [
        ("{{ args.n > 5 }}", True),
        ("{{ args.who }}", True),
        ("{{ args.n - 7 }}", False),
        ("{{ 'no' }}", False),
        ("{{ state.vip }}", False),
        ("{{ [1] | select('even') }}", False),
        ("{% if args.n > 9 %}yes{% endif %}", False),
        (False, False),
    ],
)
async def test_an_action_can_have_a_condition(when, holds):
    outcome = await act({"say": "Hi", "when": when})
    assert (outcome.status, bool(outcome.actions)) == ("ok", holds)


@pytest.mark.parametrize(
    ("action", "words"),
    [
        ("hang_up", 'did you mean "hangup"?'),
        ({"hangup": False}, "takes no value"),
        ({"connect": {"timeout": 5}}, 'needs "to"'),
        ({"connect": {"to": DESK, "wisper": "hi"}}, 'unknown option "wisper"'),
        ({"connect": {"to": "{{ call.caller }}", "timeout": "long"}}, "timeout should be"),
        ({"connect": {"to": DESK, "confirm": [{"ply": "say:Hi"}]}}, 'did you mean "play"?'),
        ({"pay": {"payment_connector_url": URL, "amount": "12.00"}}, 'mean "charge_amount"?'),
        ({"pay": {"payment_connector_url": URL, "charge_amount": "$12"}}, "such as 12.50"),
        ({"swml": [{"conect": {"to": DESK}}]}, 'did you mean "connect"?'),
        ({"swml": [{"send_sms": {"to": DESK, "body": WHO}}]}, 'unknown parameter "to"'),
        ({"swml": [{"connect": {"parallel": [{"too": DESK}]}}]}, 'did you mean "to"?'),
        ({"swml": [{"switch": {"variable": "a", "case": {"b": ["hang"]}}}]}, 'mean "hangup"?'),
        ({"swml": [{"cond": [{"when": "a", "than": []}]}]}, 'did you mean "then"?'),
        ({"swml": {"sections": {"main": [{"play": {}}]}}}, "play needs url or urls"),
        ({"swml": "hangup"}, "give a list of verbs"),
        ({"swml": []}, "give a list of verbs"),
        ({"swml": {"connect": {"to": DESK}}}, "give a list of verbs"),
        ({"send_sms": {"bdy": "Hi"}}, 'did you mean "body"?'),
        ({"send_sms": {"to": "desk", "body": WHO}}, "not a number"),
        ({"send_sms": None, "body": "Hi"}, "indent its parameters"),
        ({"send_sms": {"to": DESK}}, "needs a body"),
        ({"settings": {"top_p": 50}}, "less than or equal to 1"),
        ({"end_of_speech_timeout": 0}, "greater than 0"),
        ({"hold": 1000}, "0 to 900"),
        ({"record_call": {"format": "ogg"}}, "'wav'"),
        ({"say": "Hi", "when": "args.n > 5"}, "should be a template"),
    ],
)
async def test_a_faulty_action_is_a_load_error(action, words):
    assert words in await load_error(with_tool(parameters=PARAMETERS, actions=[action]))


@pytest.mark.parametrize(
    "action",
    [
        {"connect": WHO},
        {"connect": "{% set to = args.who %}{{ to }}"},
        {"connect": "{{ args['w' ~ 'ho'] }}"},
        {"connect": "{{ state.gathered_info.phone }}"},
        {"send_sms": {"to": WHO, "body": "Hi"}},
        {"send_sms": {"media": [WHO]}},
        {"playback_bg": f"https://example.com/{WHO}"},
        {"transfer": "{{ global_data.next }}"},
        {"join_room": WHO},
        {"connect": "${global_data.gathered_info.phone}"},
        {"connect": {"to": DESK, "transfer_after_bridge": WHO}},
        {"swml": [{"connect": {"to": WHO}}]},
        {"add_action": {"name": "transfer", "value": {"dest": WHO}}},
    ],
)
async def test_the_model_picks_no_address(action):
    error = await load_error(with_tool(parameters=PARAMETERS, actions=[action]))
    assert "would let the model choose any address" in error


async def test_an_address_may_come_from_an_enum_the_result_or_a_tool_that_allows_any(upstream):
    upstream.script = [web.json_response({"phone": "202-555-0111"})]
    listed = [{"name": "who", "enum": ["Ann"]}]
    outcomes = [
        await act({"connect": "{{ {'Ann': '+12025550111'}[args.who] }}"}, parameters=listed),
        await act({"connect": "{{ result.phone }}"}, request=upstream.url),
        await run_tool({"who": DESK}, actions=[{"connect": WHO}], allow_arbitrary=True),
    ]
    assert [outcome.actions for outcome in outcomes] == [[final(verb("connect", to=DESK))]] * 3


async def test_a_tool_that_texts_is_a_write_and_its_words_stay_text():
    async with with_tool(parameters=["who"], actions=[{"send_sms": {"body": WHO}}]) as harness:
        first, again = [await harness.call("act", who="${envs.key}") for _ in range(2)]
        too_long = await harness.call("act", who="x" * 1601)
        harness.new_call(caller="sip:ann@example.com")
        untextable = await harness.call("act", who="Hi")
    assert first.actions[0] == text(body="$ {envs.key}")
    assert [o.status for o in (again, too_long, untextable)] == ["repeated", "failed", "failed"]
    assert "at most 1,600" in too_long.response
    assert "not a number that can be used for texts" in untextable.response


async def test_toggling_an_unknown_tool_is_a_warning():
    async with with_tool(actions=[{"toggle_functions": {"acts": True}}]) as harness:
        assert 'unknown tool "acts"; did you mean "act"?' in str(harness.agent.warnings[0])


async def test_a_payment_tells_the_model_its_result_and_sends_strings():
    options = {"charge_amount": 12.5, "security_code": "no", "postal_code": True, "timeout": SEVEN}
    told, paid = verbs_of(await act({"pay": {"payment_connector_url": URL, **options}}))
    assert "${pay_result}" in told["set"]["ai_response"]
    assert paid["pay"] == {
        "payment_connector_url": URL,
        "charge_amount": "12.50",
        "security_code": "false",
        "postal_code": "true",
        "timeout": "7",
    }


async def test_a_payment_whose_amount_was_left_out_is_not_started():
    pay = {"pay": {"payment_connector_url": URL, "charge_amount": SEVEN}}
    async with with_actions(pay) as harness:
        outcome = await harness.call("act")
    assert 'no value for "charge_amount"' in outcome.response


@pytest.mark.parametrize(
    ("typed", "who", "sent"),
    [
        ("Hear ${record_url}", "", "Hear ${record_url}"),
        (f"{WHO} left ${{record_url}}", "${envs.key}", "$ {envs.key} left ${record_url}"),
        (f"Pay ${WHO}", "{envs.key}", "Pay $ {envs.key}"),
        (f"{WHO}{WHO}", "{envs.key}$", "{envs.key}$ {envs.key}$"),
        (f"${{envs.{WHO} }}", "key", "$ {envs.key }"),
        (WHO, "%{envs.key}", "% {envs.key}"),
    ],
)
async def test_only_the_expansions_that_the_operator_typed_pass(typed, who, sent):
    sms = {"to_number": DESK, "from_number": DESK, "body": typed}
    async with with_actions({"swml": ["record", {"send_sms": sms}]}) as harness:
        outcome = await harness.call("act", who=who or "Ann")
    assert verbs_of(outcome) == [{"record": {}}, {"send_sms": sms | {"body": sent}}]


@given(
    st.lists(st.sampled_from(["$", "%", " {x}", "} ", "${own}", "{{ a }}", "{{ b }}"]), min_size=1),
    *[st.text("$%@{}x\0", max_size=5)] * 2,
)
def test_no_value_makes_an_expansion_or_undoes_one(pieces, a, b):
    typed = "".join(pieces).replace("${{", "$ {{").replace("%{{", "% {{")
    sent = render_defused(Template.of(typed), {"a": a, "b": b})
    assert re.findall(r"[$%@]\{.{0,4}", sent) == ["${own}"] * pieces.count("${own}")


@pytest.mark.parametrize(
    ("action", "contexts", "words"),
    [
        ({"change_step": "ofer"}, CONTEXTS, 'unknown step "ofer"; did you mean "offer"?'),
        ({"change_context": {"name": "sale"}}, CONTEXTS, 'did you mean "sales"?'),
        ({"change_step": "next"}, {}, "the agent has no contexts"),
    ],
)
async def test_a_move_to_a_place_that_is_not_there_is_found(action, contexts, words):
    async with with_actions({"say": "Hi"}, contexts=contexts) as harness:
        [spec] = harness.agent.skills["custom_skills"].config.tools
        [fault] = check_moves([spec.model_copy(update={"actions": [action]})], harness.agent)
    assert words in str(fault)
