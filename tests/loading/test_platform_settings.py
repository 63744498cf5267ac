"""The platform's own settings: what is accepted, and what `offhook check` says of mistakes."""

import pytest

from offhook import ConfigError, Harness
from tests.support.oracle import ai_of, assert_valid, document_of
from tests.support.server import write

ENGLISH = "languages: [{name: English, code: en-US, voice: rime.luna}]"
ASK = "{key: a, question: 'A?'}"


async def load(tmp_path, text):
    async with Harness(config=write(tmp_path / "a.yaml", f"prompt: Hi.\n{text}"), env={}) as one:
        return one.agent


async def errors(tmp_path, text):
    with pytest.raises(ConfigError) as raised:
        await load(tmp_path, text)
    return [(problem.line, problem.message) for problem in raised.value.problems]


def context(step="", options=""):
    return f"contexts: {{default: {{steps: [{{name: ask, text: Ask., {step}}}], {options}}}}}"


@pytest.mark.parametrize(
    ("typed", "sent"),
    [
        ("inactivity_timeout: 0", 0),
        ("acknowledge_interruptions: 3", 3),
        ("acknowledge_interruptions: 1", 1),
        ("acknowledge_interruptions: yes", True),
        ("utility_model: gpt-4.1-nano", "gpt-4.1-nano"),
        ("auto_correct: true", True),
        ("enable_text_normalization: off", "off"),
        ("enable_text_normalization: false", "false"),
        ("turn_filler_min_ms: 300", 300),
    ],
)
async def test_a_documented_param_is_sent_as_typed(tmp_path, typed, sent):
    params = ai_of(document_of(await load(tmp_path, f"params: {{{typed}}}")))["params"]
    assert repr(params[typed.partition(":")[0]]) == repr(sent)


async def test_a_language_takes_several_codes_and_the_newer_options(tmp_path):
    text = "languages: {name: A, code: [en, no], voice: v, turn_fillers: Mm., auto_emotion: yes}"
    [language] = ai_of(document_of(await load(tmp_path, text)))["languages"]
    assert language["code"] == ["en", "no"]
    assert (language["turn_fillers"], language["auto_emotion"]) == (["Mm."], True)


async def test_the_newer_verbs_are_accepted(tmp_path):
    agent = await load(tmp_path, "before_ai: [transcribe, {stream: {url: 'wss://example.com'}}]")
    assert agent.config.before_ai == [{"transcribe": {}}, {"stream": {"url": "wss://example.com"}}]


async def test_playing_before_the_answer_does_not_answer(tmp_path):
    document = document_of(await load(tmp_path, "before_answer: [{play: 'ring:us'}]"))
    assert_valid(document)
    assert document["sections"]["main"][:2] == [
        {"play": {"auto_answer": False, "urls": ["ring:us"]}},
        {"answer": {}},
    ]


async def test_multilingual_keeps_a_list_of_fillers_for_the_platform_to_translate(tmp_path):
    text = (
        "multilingual: {languages: {language: no, voice: v}, fillers: Hm., turn_fillers: {no: A}}"
    )
    assert ai_of(document_of(await load(tmp_path, text)))["multilingual"] == {
        "languages": [{"language": "no", "voice": "v"}],
        "fillers": ["Hm."],
        "turn_fillers": {"no": ["A"]},
    }


async def test_the_wait_file_plays_for_each_tool(tmp_path):
    text = "wait_file: https://example.com/a.mp3\nwait_file_loops: 2\nskills: [math, joke]"
    document = document_of(await load(tmp_path, text))
    assert_valid(document)
    waits = [(f["wait_file"], f["wait_file_loops"]) for f in ai_of(document)["SWAIG"]["functions"]]
    assert waits == [("https://example.com/a.mp3", 2)] * 2


async def test_the_options_of_steps_and_contexts_reach_the_document(tmp_path):
    step = "history: hide, skip_to_next_step: no, reset: {system_prompt: A., consolidate: yes}"
    options = "initial_step: ask, prompt: B., user_prompt: C., valid_contexts: default"
    prompt = ai_of(document_of(await load(tmp_path, context(step, options))))["prompt"]
    [sent] = prompt["contexts"]["default"].pop("steps")
    assert (sent["history"], sent["skip_to_next_step"]) == ("hide", False)
    assert sent["reset"] == {"system_prompt": "A.", "consolidate": True}
    assert prompt["contexts"]["default"] == {
        "initial_step": "ask",
        "prompt": "B.",
        "user_prompt": "C.",
        "valid_contexts": ["default"],
    }


async def test_two_contexts_need_no_default(tmp_path):
    steps = "{steps: [{name: a, text: A.}]}"
    agent = await load(tmp_path, f"contexts: {{sales: {steps}, support: {steps}}}")
    assert list(ai_of(document_of(agent))["prompt"]["contexts"]) == ["sales", "support"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("params: {inactivity_timeout: 5}", "must be 0 (off), or from 10000 to 3600000"),
        ("before_ai: [{play: {urll: a}}]", 'unknown parameter "urll" for play; did you mean "url"'),
        ("languages: {name: A, code: en, voice: }", 'languages needs "voice"'),
        ("before_answer: [record_call]", "record_call cannot run before the call is answered"),
        ("multilingual: {languages: [{language: en}]}", 'the language "en" needs a voice'),
        ("after_ai: [{label: top}, {goto: {label: tip}}]", 'unknown label "tip"; did you mean'),
        (context(options="initial_step: task"), 'unknown step "task"; did you mean "ask"?'),
        (context(options="valid_contexts: sales"), 'unknown context "sales"'),
        (context(options="prompt: A., text: B."), 'give one of "text", "pom" and "prompt"'),
        (context("history: hidden"), 'did you mean "hide"?'),
        (context(f"gather_info: {{questions: [{ASK}, {ASK}]}}"), 'two questions have the key "a"'),
        (context("gather_info: {questions: []}"), "at least 1"),
        (context(f"gather_info: {{questions: {ASK}, completion_action: b}}"), 'unknown step "b"'),
        (context(f"gather_info: {{questions: {ASK}, completion_action: next_step}}"), "the last"),
        (context("gather_info: {questions: {key: a, question: A, functions: f}}"), 'tool "f"'),
    ],
)
async def test_a_mistake_is_a_load_error(tmp_path, text, words):
    [(line, message)] = await errors(tmp_path, text)
    assert line == 2
    assert words in message


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("greeting: Hi.\nparams: {static_greeting: Yo.}", "greeting is never spoken"),
        ("params: {ai_volume: 1}\nextra_params: {ai_volume: 2}", "under params too"),
        ("params: {save_conversation: true}", "does nothing without conversation_id"),
        ("params: {auto_correct: true}", "needs enable_text_normalization: off"),
        (f"{ENGLISH}\nmultilingual: {{languages: {{language: en, voice: v}}}}", "is ignored"),
        ("before_ai: [hangup]", "before the agent can answer"),
        (f"{ENGLISH}\nskills: {{math: {{fillers: {{en: [Hm.]}}}}}}", "list them under en-US"),
        ("greeting: ${global_data.shpo}\nglobal_data: {shop: A}", 'did you mean "shop"?'),
        ("includes: {url: u, functions: calculate}\nskills: [math]", "one of your tools"),
    ],
)
async def test_a_setting_with_no_effect_is_a_warning(tmp_path, text, words):
    [warning] = (await load(tmp_path, text)).warnings
    assert words in warning.message


async def test_a_fault_in_one_tool_does_not_hide_a_fault_in_another(tmp_path):
    text = """skills:
  custom_skills:
    tools:
      - {name: first, description: A., response: A., timout: 3}
      - name: second
        description: B.
        response: "{{ now | dat }}"
hooks: {start: first}
"""
    (key_line, key), (filter_line, unknown_filter) = await errors(tmp_path, text)
    assert (key_line, filter_line) == (5, 8)
    assert 'unknown option "timout"' in key
    assert 'unknown filter "dat"' in unknown_filter
