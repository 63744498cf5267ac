import pytest

from offhook import Harness, PromptSection, Skill, tool
from tests.support.oracle import ai_of, assert_valid, document_of
from tests.support.server import write

EVERYTHING = """
name: 1984
timezone: America/Chicago
greeting: Hello ${global_data.shop}.
prompt:
  temperature: 0.3
  pom:
    - {title: Role, body: Answer., bullets: [One, 2], numbered: yes}
    - title: Rules
      subsections: [{title: Money, bullets: No cards.}]
post_prompt: Sum up.
languages: [{name: Norsk, code: no, voice: rime.luna, function_fillers: [Vent.]}]
hints: [Maple, {hint: Dr, pattern: doctor, replace: Dr}]
pronounce: [{replace: MTB, with: mountain bike}]
params: {wait_for_user: yes, end_of_speech_timeout: 700, hard_stop_time: 5m, ai_volume: "${vars.v}"}
global_data: {shop: Maple, zip: 01234, phone: +15551234567, opens: 9:30, chairs: 3, open: true}
answer: {max_duration: 3600}
record: {format: mp3, stereo: on}
fillers: {check_time: [One moment.]}
native_functions: [check_time]
includes: [{url: "https://u:include-password@example.com/swaig", functions: [remote]}]
before_ai: [{play: {url: "say:Welcome"}}, {send_digits: {digits: 123}}]
after_ai: [hangup]
hooks: {start: get_datetime, end: tell_joke}
contexts:
  default:
    steps:
      - {name: ask, text: Ask., functions: [calculate, remote], valid_steps: [done]}
      - {name: done, pom: [{title: End, body: Bye.}], functions: none, valid_contexts: [sales]}
  sales:
    isolated: true
    steps: [{name: sell, text: Sell., end: true}]
skills:
  datetime:
  joke: {fillers: [Let me think.]}
  math:
  sums: {use: math, prefix: shop, description: For prices.}
"""


async def render(tmp_path, yaml, *skills, env=None):
    async with Harness(*skills, config=write(tmp_path / "a.yaml", yaml), env=env or {}) as harness:
        return document_of(harness.agent)


@pytest.fixture
async def everything(tmp_path):
    return await render(tmp_path, EVERYTHING)


def test_a_document_with_everything_is_valid(everything):
    assert_valid(everything)


def test_the_verbs_come_in_the_order_of_a_call(everything):
    verbs = [next(iter(verb)) for verb in everything["sections"]["main"]]
    assert verbs == ["answer", "record_call", "play", "send_digits", "ai", "hangup"]


def test_values_mean_what_was_typed(everything):
    ai = ai_of(everything)
    assert ai["languages"][0]["code"] == "no"
    assert ai["global_data"] == {
        "shop": "Maple",
        "zip": "01234",
        "phone": "+15551234567",
        "opens": "9:30",
        "chairs": 3,
        "open": True,
    }
    assert ai["params"]["wait_for_user"] is True
    assert ai["params"]["static_greeting"] == "Hello ${global_data.shop}."
    assert ai["prompt"]["pom"][0]["bullets"] == ["One", "2"]
    assert ai["prompt"]["contexts"]["default"]["steps"][1]["functions"] == []


def test_each_tool_and_hook_is_a_function_with_its_skills_options(everything):
    functions = {one["function"]: one for one in ai_of(everything)["SWAIG"]["functions"]}
    assert list(functions) == [
        *("get_datetime", "tell_joke", "calculate", "shop_calculate"),
        *("startup_hook", "hangup_hook"),
    ]
    assert functions["shop_calculate"]["description"].endswith("For prices.")
    assert functions["tell_joke"]["fillers"] == {"default": ["Let me think."]}
    assert len({function["meta_data_token"] for function in functions.values()}) == 1


def test_an_include_keeps_the_password_in_its_url(everything):
    assert "include-password" in ai_of(everything)["SWAIG"]["includes"][0]["url"]


async def test_the_known_differences_from_the_schema_are_the_only_ones(tmp_path):
    document = await render(
        tmp_path,
        """
        prompt: Hi.
        mcp_servers: [{url: "https://example.com/mcp"}]
        fillers: {pause_conversation: [Pausing.]}
        contexts: {default: {enter_fillers: [Right.], steps: [{name: a, text: A.}]}}
        skills: {math: {fillers: {en-US: [Hm.], auto: [Hm.]}}}
        """,
    )
    swaig, context = ai_of(document)["SWAIG"], ai_of(document)["prompt"]["contexts"]["default"]

    # The schema lacks mcp_servers and pause_conversation, which the docs describe.
    assert swaig.pop("mcp_servers") == [{"url": "https://example.com/mcp"}]
    assert swaig.pop("internal_fillers") == {"pause_conversation": {"default": ["Pausing."]}}
    # It allows one language per filler map, and not "auto".
    assert swaig["functions"][0]["fillers"].pop("auto") == ["Hm."]
    # It wants a context's fillers in a list, where the docs and the SDK have the map alone.
    context["enter_fillers"] = [context["enter_fillers"]]
    assert_valid(document)


async def test_the_least_config_still_reports_its_calls(tmp_path):
    document = await render(tmp_path, "prompt: Hi.")
    assert_valid(document)
    assert ai_of(document)["post_prompt"]["text"]
    assert ai_of(document)["post_prompt_url"] == "https://user:token@agent.example.com/post_prompt"


async def test_a_skill_adds_its_sections_hints_and_data(tmp_path):
    class Stock(Skill):
        @tool(active=False, fillers={"en-US": ["Checking."]})
        def look(self): ...

        def prompt_sections(self):
            return [PromptSection(title="Stock", bullets=["Look.", "Tell."], numbered=True)]

        def hints(self):
            return ["widget"]

        def global_data(self):
            return {"low": 10, "shop": "theirs"}

    ai = ai_of(await render(tmp_path, "prompt: Hi.\nglobal_data: {shop: ours}", Stock()))
    assert ai["prompt"]["text"] == "Hi.\n\n## Stock\n\n1. Look.\n2. Tell."
    assert (ai["hints"], ai["global_data"]) == (["widget"], {"low": 10, "shop": "ours"})
    assert ai["SWAIG"]["functions"][0]["active"] is False


async def test_a_secret_never_reaches_the_prompt(tmp_path):
    env = {"CRM_TOKEN": "crm-token-1", "SHOP": "Maple Dental"}
    ai = ai_of(await render(tmp_path, "prompt: ${SHOP} ${CRM_TOKEN} ${CITY:-Tulsa}", env=env))
    assert ai["prompt"]["text"] == "Maple Dental [redacted] Tulsa"
