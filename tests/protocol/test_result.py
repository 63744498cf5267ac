import inspect

import pytest

from offhook import SwaigFunctionResult
from offhook.protocol.verb_parameters import OTHER_VERBS, PARAMETERS
from tests.support.oracle import assert_valid, is_valid, verb_parameters

URL = "https://example.com/a.mp3"
IN_THE_SCHEMA = {
    "say": lambda r: r.say("Hi"),
    "hangup": lambda r: r.hangup(),
    "stop": lambda r: r.stop(),
    "hold": lambda r: r.hold(120),
    "set_global_data": lambda r: r.set_global_data({"k": 1}),
    "unset_global_data": lambda r: r.unset_global_data(["a", "b"]),
    "set_meta_data": lambda r: r.set_meta_data({"k": 1}),
    "unset_meta_data": lambda r: r.unset_meta_data("k"),
    "toggle_functions": lambda r: r.toggle_functions({"f": False}),
    "playback_bg": lambda r: r.playback_bg(URL),
    "stop_playback_bg": lambda r: r.stop_playback_bg(),
    "user_input": lambda r: r.user_input("Yes"),
    "change_step": lambda r: r.change_step("next"),
    "change_context": lambda r: r.change_context("sales"),
    "context_switch": lambda r: r.context_switch("p", user_prompt="u", consolidate=True),
    "swml": lambda r: r.swml([{"hangup": {}}]),
    "connect": lambda r: r.connect("+12025550111", from_="+12025550100", timeout=20),
    "transfer": lambda r: r.transfer("https://example.com/other", ai_response="Back"),
    "send_sms": lambda r: r.send_sms(to="+12025550143", from_="+12025550100", body="Hi"),
    "play": lambda r: r.play(URL),
    "record_call": lambda r: r.record_call(control_id="a", stereo=True, beep=True),
    "stop_record_call": lambda r: r.stop_record_call(),
    "send_digits": lambda r: r.send_digits("12#"),
    "sip_refer": lambda r: r.sip_refer("sip:desk@example.com"),
    "join_room": lambda r: r.join_room("lobby"),
    "join_conference": lambda r: r.join_conference("team", muted=True),
    "tap": lambda r: r.tap("wss://example.com/tap", codec="PCMU"),
    "stop_tap": lambda r: r.stop_tap("a"),
    "pay": lambda r: r.pay("https://example.com/pay", charge_amount="9.50"),
}
# The platform's SDK knows these actions, and no schema covers them.
OUTSIDE_THE_SCHEMA = {
    "transfer_script": (("main",), {"transfer": {"dest": "main", "summarize": False}}),
    "wait_for_user": (("answer_first",), {"wait_for_user": "answer_first"}),
    "end_of_speech_timeout": ((500,), {"end_of_speech_timeout": 500}),
    "speech_event_timeout": ((900,), {"speech_event_timeout": 900}),
    "add_dynamic_hints": ((["Maple"],), {"add_dynamic_hints": ["Maple"]}),
    "clear_dynamic_hints": ((), {"clear_dynamic_hints": {}}),
    "settings": ((), {"settings": {}}),
    "functions_on_speaker_timeout": ((), {"functions_on_speaker_timeout": True}),
    "extensive_data": ((False,), {"extensive_data": False}),
    "back_to_back_functions": (("forever",), {"back_to_back_functions": "forever"}),
    "replace_in_history": ((), {"replace_in_history": True}),
    "user_event": (({"a": 1},), {"user_event": {"a": 1}}),
    "change_voice": (("rime.luna",), {"change_voice": "rime.luna"}),
}


@pytest.mark.parametrize("name", IN_THE_SCHEMA)
def test_an_action_is_valid(name):
    actions = IN_THE_SCHEMA[name](SwaigFunctionResult("OK")).to_dict()["action"]
    for action in actions:
        # A known difference: the schema refuses the `transfer` flag beside `SWML`.
        assert_valid({k: v for k, v in action.items() if k != "transfer"}, "Action")


@pytest.mark.parametrize("name", OUTSIDE_THE_SCHEMA)
def test_an_action_that_no_schema_covers_has_its_documented_form(name):
    arguments, action = OUTSIDE_THE_SCHEMA[name]
    assert getattr(SwaigFunctionResult(), name)(*arguments).actions == [action]


def test_every_method_is_checked_above_and_the_oracle_can_refuse():
    methods = {n for n, _ in inspect.getmembers(SwaigFunctionResult, callable) if n[0] != "_"}
    others = {"add_action", "after_speaking", "to_dict"}
    assert methods == {*IN_THE_SCHEMA, *OUTSIDE_THE_SCHEMA, *others}
    assert not is_valid({"playback_bg": URL}, "Action")
    assert not is_valid(SwaigFunctionResult().swml([{"hang_up": {}}]).actions[0], "Action")


def test_a_transfer_waits_for_the_announcement_and_puts_its_flag_first():
    reply = SwaigFunctionResult("One moment.").connect("+12025550111").to_dict()
    assert reply["post_process"] is True
    assert list(reply["action"][0].items())[0] == ("transfer", True)  # noqa: RUF015
    assert "transfer" not in SwaigFunctionResult().connect("+12025550111", final=False).actions[0]


def test_settings_use_the_hyphenated_names():
    assert SwaigFunctionResult().settings(top_p=0.5).actions == [{"settings": {"top-p": 0.5}}]


def test_an_instruction_is_kept_apart_from_the_facts():
    reply = SwaigFunctionResult("Ready.", instruction="Be brief.").to_dict()
    assert reply == {"response": {"tool_result": "Ready.", "tool_prompt": "Be brief."}}


def test_a_hold_that_the_platform_would_alter_is_refused():
    with pytest.raises(ValueError, match="900"):
        SwaigFunctionResult().hold(901)


def test_a_keyword_that_offhook_does_not_know_reaches_the_verb():
    [action] = SwaigFunctionResult().play(URL, volume=2, a_newer_one=1).actions
    assert action["SWML"]["sections"]["main"] == [
        {"play": {"url": URL, "volume": 2, "a_newer_one": 1}}
    ]


def test_every_parameter_in_the_platforms_schema_is_known():
    for verb, names in verb_parameters().items():
        assert verb in OTHER_VERBS or names <= PARAMETERS[verb].keys(), verb
