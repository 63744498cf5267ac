import json
import subprocess
import sys
from datetime import UTC, datetime
from textwrap import dedent

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook import Briefing, ConfigError, Harness, Skill
from offhook.cli.common import sample_opening
from offhook.loading.template_pieces import cut
from offhook.protocol.expansion import has_expansion
from offhook.skill.templates import Template
from tests.support.oracle import ai_of, assert_valid
from tests.support.server import write

NOW = datetime(2027, 1, 4, 15, 30, tzinfo=UTC)
CALLER = "+12025550143"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Knows(Skill):
    """Gives whatever the test says as the caller's name."""

    told = None

    def caller_defaults(self):
        return {"name": None}

    def briefing(self, call):
        return Briefing(caller={"name": self.told})


async def opened(tmp_path, yaml, name=None, caller=CALLER, env=None):
    """Return the `ai` of a call's document, having checked it against the platform's schema."""
    knows = Knows()
    knows.told = name
    config = write(tmp_path / "agent.yaml", yaml)
    async with Harness(knows, config=config, now=NOW, env=env or {}) as harness:
        opening = await sample_opening(harness, caller)
    document = json.loads(opening.document(b"https://a.example"))
    assert_valid(document)
    ai = ai_of(document)
    assert opening.greeting == ai["params"].get("static_greeting", "")
    assert opening.prompt == ai["prompt"].get("text", opening.prompt)
    return ai


async def test_the_greeting_and_the_prompt_read_all_five_names(tmp_path):
    yaml = """\
        timezone: America/Chicago
        vars: {shop: Shear Joy, price: 4.50, staff: [Ana, Ben]}
        global_data: {town: Elgin}
        greeting: "Good {{ 'morning' if now.hour < 12 else 'day' }}, {{ caller.name }}."
        prompt: |
          {{ vars.shop }} in {{ global_data.town }} charges ${{ vars.price }}.
          {% for one in vars.staff %}{{ one }};{% endfor %} {{ call.caller }} ${global_data.later}
        """
    ai = await opened(tmp_path, yaml, "Dee")
    assert ai["params"]["static_greeting"] == "Good morning, Dee."
    assert ai["prompt"]["text"] == (
        f"Shear Joy in Elgin charges $4.50.\nAna;Ben; {CALLER} ${{global_data.later}}"
    )


async def test_each_call_gets_its_own_words():
    prompt = "{{ caller.name }} {{ call.caller }} {{ now.hour }} {{ '2027-01-09' | days_until }}"
    async with Harness(knows := Knows(), config={"prompt": prompt}, now=NOW) as harness:
        prompts = []
        for name, caller, hours in ("Dee", "+1", 0), (None, "+1", 0), (None, "+2", 25):
            knows.told = name
            await harness.advance(hours * 3600)
            document = (await sample_opening(harness, caller)).document(b"https://a.example")
            prompts.append(ai_of(json.loads(document))["prompt"]["text"])
    assert prompts == ["Dee +1 15 5", "+1 15 5", "+2 16 4"]


async def test_sections_and_bullets_that_come_out_empty_are_left_out(tmp_path):
    yaml = """\
        greeting: "{{ caller.name }}"
        prompt:
          - {title: Role, bullets: [Be brief., "{{ caller.name }}"]}
          - title: Who
            subsections: [{title: Name, body: "{% if caller.name %}It is she.{% endif %}"}]
        """
    unknown, known = await opened(tmp_path, yaml), await opened(tmp_path, yaml, "Dee")
    assert unknown["prompt"]["pom"] == [{"title": "Role", "bullets": ["Be brief."]}]
    assert "static_greeting" not in unknown["params"]
    assert known["prompt"]["pom"][0]["bullets"] == ["Be brief.", "Dee"]
    assert known["prompt"]["pom"][1]["subsections"][0]["body"] == "It is she."


@pytest.mark.parametrize(
    "name", ["${envs.key}", "{envs.key}", "$", "%{x} @{y}", "$\0{x}", "{{ 7 * 7 }}", '"\ud800\\']
)
async def test_outside_text_stays_text_whatever_stands_beside_it(tmp_path, name):
    yaml = "prompt: 'a ${{ caller.name }}{{ caller.name }}{x}'\ngreeting: '%{{ caller.name }}'"
    ai = await opened(tmp_path, yaml, name)
    for text in ai["prompt"]["text"], ai["params"]["static_greeting"]:
        assert not has_expansion(text)
        assert "49" not in text


async def test_a_secret_is_masked_wherever_it_comes_from(tmp_path):
    yaml = "vars: {k: '${CRM_API_KEY}'}\nprompt: '{{ vars.k }} {{ caller.name }} ${CRM_API_KEY}'"
    ai = await opened(tmp_path, yaml, "sk-123456789", env={"CRM_API_KEY": "sk-123456789"})
    assert ai["prompt"]["text"] == "[redacted] [redacted] [redacted]"


@pytest.mark.parametrize(
    "prompt", ["{% raw %}{{ a }}{% endraw %}", "{{ '{{' }} a }}", "${A}", "{{ vars.a }}"]
)
async def test_tags_can_be_kept_as_text(tmp_path, prompt):
    yaml = f"vars: {{a: '{{{{ a }}}}'}}\nprompt: |\n  {prompt}"
    ai = await opened(tmp_path, yaml, env={"A": "{{ a }}"})
    assert ai["prompt"]["text"].strip() == "{{ a }}"


async def test_a_tag_that_fails_on_a_call_costs_only_itself(tmp_path):
    yaml = "prompt: 'Before. {{ caller.name | date }} After {{ call.caller }}.'"
    ai = await opened(tmp_path, yaml, "no date")
    assert ai["prompt"]["text"] == f"Before.  After {CALLER}."


async def test_an_unknown_value_leaves_a_blank_in_its_block(tmp_path):
    yaml = "prompt: '{% if now.year %}We are shut, {{ caller.name }}{{ call.caller }}.{% endif %}'"
    assert (await opened(tmp_path, yaml, caller="anonymous"))["prompt"]["text"] == "We are shut, ."


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("{{ caler.name }}", 'unknown name "caler"; did you mean "caller"'),
        ("{{ caller.nmae }}", 'caller has no "nmae"; did you mean "name"?'),
        ("{{ call.number }}", 'call has no "number"'),
        ("{{ now.weekday }}", "write now.weekday()"),
        ("{{ state.name }}", 'unknown name "state"'),
        ("{{ vars.shpo }}", 'vars.shpo is not set; did you mean "shop"?'),
        ("{% if vars.other %}a{% endif %}", "vars.other is not set"),
        ("{{ now | dat }}", 'unknown filter "dat"'),
        ("{{ vars.shop | date }}", "a date is neither"),
        ('Say {{"a": 1}}', "between {% raw %} and {% endraw %}"),
        ("{% include 'x' %}", "the only tags are"),
    ],
)
async def test_a_mistake_is_a_load_error_on_its_own_line(tmp_path, line, said):
    yaml = f"vars: {{shop: Joy}}\nprompt: |\n  One {{{{ now.year }}}}.\n  {line}\n  Three."
    with pytest.raises(ConfigError) as error:
        await opened(tmp_path, yaml)
    assert {problem.line for problem in error.value.problems} == {4}
    assert said in str(error.value)


async def test_values_that_are_always_empty_get_a_warning():
    config = {"prompt": "Hi {{ caller.name }} {{ global_data.order }}"}
    async with Harness(config=config) as harness:
        assert [warning.message for warning in harness.agent.warnings] == [
            "prompt: caller is always empty; add the callers skill",
            "prompt: global_data.order is empty when a call starts; for a value that a tool"
            " sets, write ${global_data.order}",
        ]


async def test_a_template_that_is_the_same_on_every_call_is_rendered_once():
    config = {"prompt": "{{ vars.a | upper }} {{ global_data.b }}", "vars": {"a": "x"}}
    async with Harness(config=config | {"global_data": {"b": 2}}) as harness:
        assert (harness.agent.template, harness.agent.prompt) == (None, "X 2")


def test_an_agent_without_a_template_does_not_import_jinja():
    program = """
        import asyncio, sys, offhook
        async def main():
            async with offhook.Harness(config={"prompt": "Hi ${a}.", "greeting": "Hi."}):
                print("jinja2" in sys.modules)
        asyncio.run(main())
    """
    assert subprocess.check_output([sys.executable, "-c", dedent(program)], text=True) == "False\n"


_PIECES = st.recursive(
    st.sampled_from(
        [
            *("a", " \n ", "{{ x }}", "{{- x -}}", "{# no #}", "{% raw %}{{ x }}{% endraw %}"),
            *("{% set x = x + 1 %}", "{%- set y = x -%}", "{{ y }}", "{{ x if x > 1 }}"),
        ]
    ),
    lambda inner: st.builds(
        lambda form, pieces: form.replace("*", "".join(pieces)),
        st.sampled_from(
            ["{% if x > 1 %}*{% else -%} b{% endif %}", "{% for i in [1, 2] %}*{%- endfor %}"]
        ),
        st.lists(inner, max_size=3),
    ),
)


@given(st.lists(_PIECES, max_size=6).map(lambda pieces: "{{ x }}" + "".join(pieces)))
def test_the_pieces_of_a_template_say_what_the_whole_says(source):
    scope = {"x": 1, "y": 5}
    pieces = [
        piece.source if piece.is_text else Template.of(piece.source).text(scope)
        for piece in cut(source)
    ]
    whole = source.replace("{{ x if x > 1 }}", "{{ x if x > 1 else '' }}")
    assert "".join(pieces) == Template.of(whole).text(scope)


async def test_a_multilingual_agent_tells_its_skills_the_starting_language():
    voices = {"languages": [{"language": "default", "voice": "rime.spore"}], "start_language": "es"}
    async with Harness(config={"multilingual": voices}) as harness:
        assert harness.host.info.language == "es"
