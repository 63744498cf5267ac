"""Parameters, state, Python and hooks."""

import json

import pytest
from aiohttp import web

from offhook import Harness
from tests.fakes.http import drop
from tests.support.custom_tools import load_error, run_tool, with_skills, with_tool
from tests.support.oracle import assert_valid, document_of
from tests.support.server import write

PARAMETERS = [
    {"name": "room", "enum": ["Blue Room", "red_room"], "required": True},
    {"name": "minutes", "type": "integer", "minimum": 15, "maximum": 90, "default": 30},
    {"name": "code", "pattern": r"^[A-Z]{3}$"},
    {"name": "day", "type": "date", "minimum": "today", "default": "tomorrow"},
    {"name": "quiet", "type": "yes/no", "default": False},
    {"name": "guests", "type": "list", "items": "email", "max_length": 2},
]


async def test_parameters_are_described_to_the_platform_and_take_their_defaults():
    async with with_tool(parameters=PARAMETERS, response="{{ args }}") as harness:
        assert_valid(document_of(harness.agent))
        schema = harness.agent.tools["act"].parameters.schema
        outcome = await harness.call(
            "act", room="red room", minutes=None, code="", guests="ann at example dot com", extra=1
        )
    assert schema["required"] == ["room"]
    assert schema["properties"]["room"]["enum"] == ["Blue Room", "red_room"]
    assert schema["properties"]["minutes"]["type"] == "integer"
    assert json.loads(outcome.response) == {
        "room": "red_room",
        "minutes": 30,
        "day": "2027-03-02",
        "quiet": False,
        "guests": ["ann@example.com"],
    }


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"room": " "}, "room: is required"),
        ({"room": "green"}, "room: should be one of: Blue Room, red_room"),
        ({"minutes": 5}, "minutes: should be at least 15"),
        ({"minutes": 20.5}, "minutes: should be a whole number"),
        ({"minutes": True}, "minutes: should be a number"),
        ({"code": "ABCD"}, "code: does not match the pattern"),
        ({"code": {"a": 1}}, "code: should be a single value"),
        ({"day": "yesterday"}, "day: should be on or after Monday, March 1, 2027"),
        ({"guests": ["a@example.com", "b"]}, "guests: item 2 should be a whole email"),
        ({"guests": ["a@example.com"] * 3}, "guests: should have at most 2 items"),
    ],
)
async def test_a_bad_argument_names_its_field_and_sends_nothing(upstream, given, words):
    outcome = await run_tool(
        {"room": "blue room"} | given, parameters=PARAMETERS, request=upstream.url
    )
    assert (outcome.status, upstream.requests) == ("invalid", [])
    assert words in outcome.response


@pytest.mark.parametrize(
    ("tool", "words"),
    [
        ({"response": None}, 'needs a "response"'),
        ({"request": "http://127.0.0.1/", "handler_code": "pass"}, "not both"),
        ({"errors": {404: "No."}}, 'needs a "request"'),
        ({"request": "http://127.0.0.1/", "errors": {99: "No."}}, "a status such as 404"),
        ({"parameters": ["a", "a"]}, "used 2 times"),
        ({"parameters": ["slot"], "required": ["slots"]}, 'did you mean "slot"?'),
        ({"parameters": [{"name": "a", "minimum": "1"}]}, "needs the type integer"),
        ({"parameters": [{"name": "a", "pattern": "("}]}, "not a valid regular expression"),
        ({"parameters": [{"name": "a", "type": "int", "default": "x"}]}, "its default should be"),
        ({"handler_code": "yield 1"}, "use return"),
        ({"name": "hangup_hook"}, "keeps the tool name"),
    ],
)
async def test_a_faulty_tool_is_a_load_error(tool, words):
    assert words in await load_error(with_tool(**{"response": "Hi."} | tool))


async def test_every_fault_is_reported_at_once_on_its_own_line(tmp_path):
    yaml = """\
        prompt: Hi.
        skills:
          custom_skills:
            tools:
              - name: one
                description: One.
                parameters: [slot]
                response: "{{ args.slto }}"
                actions:
                  - say: Hi.
                  - hang_up
              - name: two
                description: Two.
                handler_code: |
                  a = 1
                  return a +
        """
    error = await load_error(Harness(config=write(tmp_path / "agent.yaml", yaml)))
    assert [line.split(":")[1] for line in error.splitlines()] == ["8", "11", "16"]


async def test_defaults_mean_what_was_typed(tmp_path):
    yaml = """
        prompt: Hi.
        skills:
          custom_skills:
            tools:
              - name: act
                description: Acts.
                parameters:
                  - {name: version, default: 1.10}
                  - {name: zip, default: 01234}
                  - {name: answer, enum: [yes, no], default: no}
                  - {name: quiet, type: boolean, default: no}
                  - {name: price, type: number, minimum: 0.5, default: 1.10}
                response: "{{ args.values() | list }}"
        """
    async with Harness(config=write(tmp_path / "agent.yaml", yaml)) as harness:
        assert (await harness.call("act")).response == '["1.10", "01234", "no", false, 1.1]'


async def test_a_tool_runs_only_once_the_state_holds_what_it_requires():
    verify = {
        "name": "verify",
        "description": "Verifies.",
        "parameters": ["pin"],
        "save": {"verified": "{{ args.pin == '4711' }}", "tries": "{{ state.tries | d(0) + 1 }}"},
    }
    async with with_tool(verify, requires="verified", response="{{ state.tries }}") as harness:
        assert (await harness.call("act")).status == "unmet"
        await harness.call("verify", pin="1234")
        assert (await harness.call("act")).status == "unmet"
        await harness.call("verify", pin="4711")
        assert (await harness.call("act")).response == "2"
        harness.new_call()
        assert (await harness.call("act")).status == "unmet"


async def test_requiring_a_misspelt_key_is_a_warning():
    async with with_tool(requires="bookng", save={"booking": 1}) as harness:
        assert 'did you mean "booking"?' in str(harness.agent.warnings[0])


@pytest.mark.parametrize(
    ("code", "status", "said"),
    [
        ("return f\"Hi {args['who']} at {call.caller}\"", "ok", "Hi Ann at +12025550143"),
        ("import math\nreturn {'root': math.isqrt(49)}", "ok", '{"root": 7}'),
        ("import asyncio\nawait asyncio.sleep(0)\nreturn 'Awaited'", "ok", "Awaited"),
        ("return '''a\n  b'''", "ok", "a\n  b"),
        ("return str(len('${HOME}{{ 1 }}'))", "ok", "14"),
        ("# Nothing yet.", "ok", "Done."),
        ("raise ToolError('Not today.')", "failed", "Not today."),
        ("return args['absent']", "error", "Sorry, something went wrong"),
        ("import time\ntime.sleep(2)", "timeout", "That took too long"),
    ],
)
async def test_handler_code_is_the_body_of_a_function(code, status, said):
    seconds = 0.1 if status == "timeout" else 8
    outcome = await run_tool({"who": "Ann"}, handler_code=code, timeout=seconds)
    assert (outcome.status, outcome.response[: len(said)]) == (status, said)


async def test_handler_code_can_keep_state_act_once_and_feed_templates():
    code = "call.state['n'] = call.state.get('n', 0) + 1\nreturn SwaigFunctionResult('Hi').say('a')"
    tool = {"response": "{{ result }} {{ state.n }}", "actions": ["stop"], "writes": True}
    async with with_tool(handler_code=code, **tool) as harness:
        first, again = await harness.call("act"), await harness.call("act")
        assert await harness.state() == {"n": 1}
    assert (first.response, first.actions[:2]) == ("Hi 1", [{"say": "a"}, {"stop": True}])
    assert again.status == "repeated"


async def test_the_prompt_gets_a_section_only_when_asked():
    tools = [{"name": "act", "description": "Acts.", "response": "Hi."}]
    prompts = []
    for options in ({}, {"prompt_title": "Desk"}, {"prompt_body": "Use them."}):
        async with with_skills({"custom_skills": {"tools": tools, **options}}) as harness:
            prompts.append(harness.agent.prompt)
    assert ["act: Acts." in prompt for prompt in prompts] == [False, True, False]
    assert "Use them." in prompts[2]


SECRETS = {
    "URL_KEY": "url+secret/1",
    "HEADER": "header-secret-2",
    "BODY_TOKEN": "body-secret-3",
    "LOGIN": "login-secret-4",
}
SERVED = """
    prompt: Hi.
    hooks: {start: greet, end: log_call}
    skills:
      custom_skills:
        tools:
          - name: greet
            description: Looks the caller up.
            active: false
            request: {url: "${API}/people", query: {phone: "{{ call.caller }}"}}
            response: The caller is {{ result.name }}.
            save: {person: "{{ result.id }}"}
          - name: log_call
            description: Logs the call.
            active: false
            request: {method: POST, url: "${API}/calls", json: {person: "{{ state.person }}"}}
          - name: echo
            description: Shows the answer.
            parameters: [n]
            request: &request
              method: POST
              url: ${API}/echo?key=${URL_KEY}
              headers: {X-Login: "${HEADER}", X-Api-Key: literal-secret-5}
              auth: {username: desk, password: "${LOGIN}"}
              json: {token: "${BODY_TOKEN}"}
            errors: {400: "{{ result }}"}
            actions: [{say: "{{ result }}"}, {set_global_data: {all: "{{ result }}"}}]
          - name: misread
            description: Misreads the answer.
            request: *request
            response: "{{ result.text.split(1) }}"
            instruction: "{{ result.text | float }}"
            save: {a: "{{ '%d' % result.text }}", b: "{{ result.text | date }}"}
          - name: crash
            description: Crashes.
            handler_code: |
              import os
              raise RuntimeError(os.environ["URL_KEY"])
    """


def test_hooks_know_the_caller_at_the_start_and_write_once_at_the_end(serve, upstream):
    upstream.script = [web.json_response({"id": 7, "name": "Ann"})]
    phone = serve(SERVED, env={"API": upstream.url, **SECRETS}).dial()
    assert_valid(phone.document)
    assert {"startup_hook", "hangup_hook"} <= phone.tools.keys()
    assert phone.says("startup_hook") == "The caller is Ann."
    assert phone.send("hangup_hook").json() == phone.send("hangup_hook").json()
    lookup, log = upstream.requests
    assert (lookup.query, log.json) == ({"phone": phone.caller}, {"person": 7})


def test_no_secret_leaves_when_the_upstream_echoes_them_and_everything_fails(serve, upstream):
    def echo(status):
        async def answer(request, seen):
            text = f"{seen.raw_path} {seen.query} {dict(seen.headers)} {seen.body}"
            return web.json_response({"text": text}, status=status)

        return answer

    upstream.script = [echo(200), echo(400), echo(500), drop, echo(200)]
    server = serve(SERVED, env={"API": upstream.url, **SECRETS})
    phone = server.dial()
    replies = [phone.call("echo", n=n) for n in range(4)]
    replies += [phone.call("misread"), phone.call("crash")]
    record = server.record(phone.call_id, lambda record: "crash" in json.dumps(record))
    shown = json.dumps([phone.document, replies, record, server.log])
    assert "[redacted]" in replies[0]["response"] and "[redacted]" in replies[1]["response"]
    assert "template failed" in server.log and "RuntimeError" in server.log
    basic = upstream.requests[0].headers["Authorization"].removeprefix("Basic ")
    assert not [secret for secret in ("secret-", "secret/", "secret%", basic) if secret in shown]
