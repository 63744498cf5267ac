import re

import pytest

from offhook import ConfigError, Harness
from tests.support.phone import client, sample
from tests.support.server import ROOT, offhook, write
from tests.support.waiting import wait_for

JOY, CUTS, SPARE = "+12025550100", "+12025550101", "+12025550102"
TEMPLATE = """\
name: "{{ vars.shop }}"
prompt: You answer for {{ vars.shop }}.
hints: [perm, tint]
params: {end_of_speech_timeout: 700}
skills:
  math:
  joke:
"""


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def load(tmp_path):
    async def load(own, template=TEMPLATE, env=None):
        write(tmp_path / "templates/salon.yaml", template)
        config = write(tmp_path / "joy.yaml", f"extends: templates/salon.yaml\n{own}")
        async with Harness(config=config, env=env or {}) as harness:
            return harness.agent

    return load


def business(shop, *numbers, more=""):
    listed = ", ".join(numbers)
    return f"extends: templates/salon.yaml\nvars: {{shop: {shop}}}\nnumbers: [{listed}]\n{more}"


async def test_mappings_merge_and_anything_else_replaces(load):
    agent = await load(
        "vars: {shop: Joy}\nhints: [fade]\nparams: {wait_for_user: true}\n"
        "skills: {joke: false, datetime: }"
    )
    assert (agent.config.name, list(agent.skills)) == ("Joy", ["math", "datetime"])
    assert [hint.hint for hint in agent.config.hints] == ["fade"]
    assert agent.config.params.wire() == {"end_of_speech_timeout": 700, "wait_for_user": True}
    assert agent.prompt.startswith("You answer for Joy.")


async def test_an_agent_can_add_to_a_templates_list_of_skills(load):
    agent = await load("skills: {joke: }", "prompt: Hi.\nskills: [math]")
    assert list(agent.skills) == ["math", "joke"]


async def test_a_config_that_is_written_in_python_can_extend_a_file(tmp_path):
    write(tmp_path / "salon.yaml", TEMPLATE)
    async with Harness(config={"extends": "salon.yaml", "vars": {"shop": "Joy"}}) as harness:
        assert harness.agent.config.name == "Joy"


async def test_an_id_and_numbers_are_never_inherited(load):
    agent = await load("", f"prompt: Hi.\nid: salon\nnumbers: [{JOY}]")
    assert (agent.id, agent.config.numbers, len(agent.warnings)) == ("joy", [], 2)


async def test_a_path_is_relative_to_the_file_that_it_is_written_in(load, tmp_path):
    for folder in (tmp_path, tmp_path / "templates"):
        write(folder / "pests.txt", CUTS)
        write(folder / "own.txt", SPARE)
    write(tmp_path / "templates/base.yaml", "skills: {callers: {block: [./pests.txt]}}")
    template = """\
        extends: base.yaml
        prompt: Hi.
        skills: {second: {use: callers, block: "{{ vars.list }}"}}
        """
    agent = await load("vars: {list: own.txt}", template)
    assert agent.skills["callers"].config.block == [tmp_path / "templates/pests.txt"]
    assert agent.skills["second"].config.block == [tmp_path / "own.txt"]


async def test_vars_reach_every_part_of_a_template_and_keep_their_type(load):
    template = """\
        prompt: Hi.
        name: "{{ vars.shop | upper }} {{ vars.branch | default('HQ') }}"
        timezone: "{{ vars.zone }}"
        global_data: {price: "${{ vars.price }}", twice: "{{ vars.price * 2 }}"}
        skills:
          joke: "{{ vars.jokes }}"
          business_hours: {hours: "{{ vars.hours }}"}
          custom_skills:
            tools:
              - name: quote
                description: Quote.
                parameters: [{name: n, type: integer}]
                response: >-
                  {{ vars.shop }}: {{ args.n * vars.price }}{% if vars.jokes %}!{% endif %}
        """
    own = (
        "vars: {shop: 'Joy {{ a }}', zone: '${ZONE}', price: 4.50, jokes: false,"
        " hours: {mon: 9am-5pm}}"
    )
    agent = await load(own, template, {"ZONE": "Europe/Paris"})
    assert (agent.config.name, agent.config.timezone) == ("JOY {{ A }} HQ", "Europe/Paris")
    assert agent.config.global_data == {"price": "$4.50", "twice": 9}
    assert list(agent.skills) == ["business_hours", "custom_skills"]
    async with Harness(config="joy.yaml", env={"ZONE": "UTC"}) as harness:
        assert (await harness.call("quote", n=3)).response == "Joy {{ a }}: 13.5"


async def test_a_var_that_is_sent_as_a_credential_is_a_secret(load):
    template = """\
        prompt: Never say {{ vars.crm }}.
        skills:
          custom_skills:
            tools:
              - name: ask
                description: Ask.
                request:
                  url: https://a.example
                  headers: {Authorization: "Bearer {{ vars.crm }}"}
        """
    assert "k3y-0123456" not in (await load("vars: {crm: k3y-0123456}", template)).prompt


@pytest.mark.parametrize(
    ("own", "template", "said"),
    [
        ("", "prompt: Hi.\nskills: [mth]", 'templates/salon.yaml:2: unknown skill "mth"'),
        ("skills: {math: {a: 1}}", "prompt: Hi.\nskills: [math]", 'joy.yaml:2: unknown option "a"'),
        ("", "prompt: [", "templates/salon.yaml:2: not valid YAML"),
        ("", "- a", "templates/salon.yaml:1: a template should hold options"),
        ("", "prompt: |\n  a\n  {{ b }}", 'templates/salon.yaml:3: prompt: unknown name "b"'),
        ("", TEMPLATE, "templates/salon.yaml:1: vars.shop is not set; set it in joy.yaml"),
        ("vars: {z: Mars}", "prompt: a\ntimezone: '{{ vars.z }}'", "joy.yaml:2: timezone: unknown"),
        ("", "extends: ../joy.yaml", "salon.yaml:1: extends: these files go in a circle: joy.yaml"),
        ("", "extends: salon.yaml", "go in a circle"),
        ("", "extends: no.yaml", "salon.yaml:1: extends: there is no file templates/no.yaml"),
        ("", "extends: [a, b]", "should be the path of one YAML file"),
        ("id: a/b", "prompt: Hi.", "joy.yaml:2: id: should be letters"),
        ("numbers:\n- 555-0100", "prompt: Hi.", "joy.yaml:3: numbers: should be a whole phone"),
    ],
)
async def test_an_error_names_the_file_that_it_is_in(load, own, template, said):
    with pytest.raises(ConfigError) as error:
        await load(own, template)
    assert said in str(error.value)


async def test_the_guides_folder_loads(tmp_path):
    page = (ROOT / "docs/many-businesses.md").read_text()
    for name, text in re.findall(r'```yaml title="(.+?)"\n(.*?)```', page, re.DOTALL):
        write(tmp_path / name, text)
    async with Harness(config="shear-joy.yaml") as joy, Harness(config="cuts.yaml") as cuts:
        assert (await joy.conversation.opening()).greeting == "Thanks for calling Shear Joy."
        assert (joy.agent.id, cuts.agent.id) == ("joy", "cuts")
        assert list(cuts.agent.config.vars["hours"]) == ["tue-sat", "sun"]


def test_check_refuses_two_agents_with_one_number_or_id(tmp_path):
    write(tmp_path / "templates/salon.yaml", TEMPLATE)
    write(tmp_path / "a.yaml", business("A", JOY))
    write(tmp_path / "b.yaml", business("B", "(202) 555-0100"))
    write(tmp_path / "c.yaml", business("C", more="id: a"))
    checked = offhook("check", ".", cwd=tmp_path)
    assert checked.returncode == 1
    assert "a.yaml: OK." in checked.stdout
    assert f"b.yaml:3: a.yaml has the number {JOY} too" in checked.stdout
    assert 'c.yaml:4: a.yaml is served at "/a"' in checked.stdout


def test_render_shows_what_one_caller_would_get(tmp_path):
    write(tmp_path / "templates/salon.yaml", TEMPLATE)
    write(tmp_path / "agent.yaml", business("Joy", JOY, more="greeting: Hi {{ call.caller }}."))
    rendered = offhook("render", "--caller", CUTS, cwd=tmp_path).stdout
    assert f'"static_greeting": "Hi {CUTS}."' in rendered


@pytest.fixture
def salons(serve):
    files = {
        "templates/salon.yaml": TEMPLATE,
        "Shear Joy.yaml": business("Joy", JOY, more="id: joy"),
        "cuts.yaml": business("Cuts", CUTS),
    }
    return serve(None, ".", files=files)


def fetched(url, number, **details):
    fetch = sample("swml_fetch")
    fetch["call"] |= {"to": number, "to_number": number} | details
    return client.post(url, json=fetch)


def wait_for_answer(server, number, words):
    wait_for(lambda: words in fetched(server.url, number).text)


def test_a_call_goes_to_the_agent_whose_number_was_dialled(salons):
    phone = salons.dial(dialled=JOY)
    assert phone.swaig_url.endswith("/joy/swaig")
    assert "4" in phone.says("calculate", expression="2+2")
    assert salons.record(phone.call_id)["agent"] == "joy"
    assert "for Cuts." in fetched(salons.url, f"sip:{CUTS}@example.com").text


def test_an_outbound_call_goes_to_the_agent_whose_number_it_is_from(salons):
    assert "for Cuts." in fetched(salons.url, SPARE, direction="outbound", from_number=CUTS).text


def test_routing_by_number_needs_a_known_number_and_the_password(salons):
    assert fetched(salons.url, SPARE).status_code == 404
    assert fetched(salons.base, JOY).status_code == 401


def test_a_text_is_routed_by_its_number(salons):
    text = sample("message_fetch")
    for number, status in (CUTS, 200), (SPARE, 404):
        text["message"]["to"] = number
        assert client.post(f"{salons.url}/sms", json=text).status_code == status


def test_an_agent_has_a_url_by_its_id_and_a_template_has_none(salons):
    assert "/joy\n" in salons.cli("url", ".").stdout
    assert client.get(f"{salons.url}/salon").status_code == 404


def test_an_edit_of_a_template_reaches_every_agent(salons, tmp_path):
    write(tmp_path / "templates/salon.yaml", TEMPLATE.replace("answer for", "speak for"))
    wait_for_answer(salons, JOY, "speak for Joy.")
    wait_for_answer(salons, CUTS, "speak for Cuts.")


def test_a_copy_takes_no_number_from_the_agent_that_is_running(salons, tmp_path):
    write(tmp_path / "a copy.yaml", business("Copy", JOY, more="id: copy"))
    wait_for(lambda: "has the number" in salons.log)
    assert "for Joy." in fetched(salons.url, JOY).text


def test_the_first_half_of_a_swap_of_numbers_waits_for_the_second(salons, tmp_path):
    write(tmp_path / "cuts.yaml", business("Cuts", JOY))
    wait_for(lambda: "cuts.yaml:3" in salons.log)
    assert "for Cuts." in fetched(salons.url, CUTS).text
    write(tmp_path / "Shear Joy.yaml", business("Joy", CUTS, more="id: joy"))
    wait_for_answer(salons, CUTS, "for Joy.")
    wait_for_answer(salons, JOY, "for Cuts.")


def test_a_call_does_not_notice_that_its_agents_file_is_renamed(salons, tmp_path):
    phone = salons.dial(dialled=JOY)
    (tmp_path / "Shear Joy.yaml").rename(tmp_path / "renamed.yaml")
    while "agent removed" not in salons.log:
        assert "4" in phone.says("calculate", expression="2+2")
    assert "4" in phone.says("calculate", expression="2+2")


def test_a_new_id_moves_the_agent_to_a_new_url(salons, tmp_path):
    write(tmp_path / "cuts.yaml", business("Cuts", CUTS, more="id: trims"))
    wait_for_answer(salons, CUTS, "/trims/swaig")
    assert client.get(f"{salons.url}/cuts").status_code == 404


async def test_a_var_is_filled_in_among_tags_that_are_never_closed(load):
    opened = "{% a " * 20_000
    template = f'prompt: Hi.\nglobal_data: {{x: "{opened}{{{{ vars.shop }}}} {{{{ b"}}\n'
    agent = await load("vars: {shop: Joy}", template)
    assert agent.config.global_data == {"x": f"{opened}Joy {{{{ b"}
