import msgspec
import pytest
from hypothesis import given

from offhook.protocol.report import CallUsage, Report, read_report
from tests.support.fuzz import mutations
from tests.support.phone import sample


def test_a_chats_transcript_leaves_out_the_summary_that_ends_its_log():
    log = [{"role": "assistant", "content": text} for text in ("Hello.", "Nothing was asked.")]
    body = {"raw_messages": log, "post_prompt_data": {"raw": "Nothing was asked."}}
    report = read_report(body | {"conversation_type": "chat"})
    assert [turn.text for turn in report.transcript] == ["Hello."]


def test_a_report_is_read():
    report = read_report(sample("post_prompt"))
    assert (report.parties.caller, report.parties.dialled) == ("+12025550143", "+12025550100")
    assert report.ended_at - report.started_at == pytest.approx(129.27, abs=0.01)
    assert report.summary.startswith("Marisol Okafor confirmed")
    assert [turn.speaker for turn in report.transcript[:2]] == ["agent", "caller"]
    assert [done.tool for done in report.platform_calls] == ["hangup"]


@pytest.mark.parametrize(
    "answer", [{"parsed": [{"a": 1}]}, {"parsed": {"a": 1}}, {"raw": '```json\n{"a": 1}\n```'}]
)
def test_a_json_summary_is_found_in_each_form(answer):
    assert read_report({"post_prompt_data": answer}).summary_data == {"a": 1}


@given(mutations(sample("post_prompt")).filter(lambda body: isinstance(body, dict)))
def test_no_odd_field_costs_a_report(body):
    assert isinstance(read_report(body).summary, str)


@given(mutations(sample("post_prompt_failures")).filter(lambda body: isinstance(body, dict)))
def test_a_report_with_odd_fields_can_be_stored_and_read_back(body):
    report = read_report(body)
    assert msgspec.json.decode(msgspec.json.encode(report), type=Report).usage == report.usage


def test_the_transcript_ends_where_the_session_did():
    report = read_report(sample("post_prompt"))
    assert report.transcript[-1].text == "Thanks, Marisol. See you on Thursday."


def test_the_entry_that_ends_the_session_says_who_ended_it():
    assert read_report(sample("post_prompt")).ended_by == "assistant"


def test_a_call_that_went_well_has_no_problems():
    report = read_report(sample("post_prompt"))
    assert (report.results, report.problems) == ({"send_sms_result": "success"}, [])


def test_each_failure_is_one_sentence_with_its_cause():
    assert read_report(sample("post_prompt_failures")).problems == [
        "A payment did not go through: payment connector error.",
        "A text was not sent: The sending number has no campaign.",
        "A transfer did not connect: no_answer.",
    ]


@pytest.mark.parametrize(
    ("error", "expected"),
    [
        ('{"method": "play", "message": "No file."}', "run the play step: No file."),
        ("not JSON", "run a step: not JSON."),
    ],
)
def test_a_script_error_with_no_result_is_a_problem(error, expected):
    report = read_report({"SWMLVars": {"script_error": error}})
    assert report.problems == [f"SignalWire could not {expected}"]


def test_a_voicemail_has_its_address():
    assert read_report(sample("post_prompt_failures")).voicemail_url.endswith("/voicemail.wav")


def test_a_wait_runs_from_the_last_word_to_the_answer_and_not_to_a_filler():
    assert read_report(sample("post_prompt_failures")).usage == CallUsage([2300, 1450, 1200])


def test_minutes_and_tokens_are_read():
    usage = read_report(sample("post_prompt")).usage
    assert (usage.minutes, usage.input_tokens, usage.output_tokens) == (3, 31840, 550)


def test_a_report_stored_by_an_earlier_version_opens():
    assert msgspec.json.decode('{"summary": "Hi"}', type=Report).usage == CallUsage()
