"""A distinct secret in every place that takes one, and a service that fails by repeating them."""

import base64
import re
import sqlite3
from contextlib import closing

import pytest
from aiohttp import web

from offhook import Harness, Offhook, redact
from offhook.config.environment import read_environment
from tests.support.phone import client
from tests.support.server import free_port, write

YAML = """
prompt: Hi.
model: {name: "openai:any", base_url: "${SERVICE}"}
skills:
  weather_api: {base_url: "${SERVICE}"}
  abroad: {use: weather_api, prefix: abroad, base_url: "${SERVICE}", api_key: planted-literal}
  web_search: {base_url: "${SERVICE}"}
  google: {use: web_search, prefix: google, provider: google, base_url: "${SERVICE}"}
  google_maps: {base_url: "${SERVICE}"}
  api_ninjas_trivia: {base_url: "${SERVICE}"}
  spider: {base_url: "${SERVICE}"}
  datasphere: {base_url: "${SERVICE}"}
  claude_skills: {base_url: "${SERVICE}", timeout: 3}
  mcp_gateway:
    startup_seconds: 1
    servers:
      remote: {url: "${SERVICE}/mcp", headers: {X-Key: planted-mcp-header}, tools: [a]}
      local:
        command: sh
        args: [-c, "echo $LOGIN >&2; exit 1"]
        env: {LOGIN: "${MCP_PASSWORD}"}
        tools: [b]
  swml_transfer:
    patterns:
      - {name: desk, destination: "sip:desk:planted-sip-address@pbx.example.com"}
      - {name: lab, destination: "sip:lab@pbx.example.com", username: a, password: planted-sip}
  custom_skills:
    tools:
      - name: headers
        description: Sends headers.
        request:
          url: ${SERVICE}/a?api_key=planted-in-url
          headers: {Authorization: "Bearer ${CLINIC}", X-Api-Key: planted-header}
          query: {token: planted-query}
        errors: {default: "It said {{ result }}"}
      - name: login
        description: Logs in.
        request:
          method: POST
          url: ${SERVICE}/b
          auth: {username: clinic, password: planted-basic}
          json: {password: "${BODY_PASSWORD}"}
        repeatable: true
        save: {answer: "{{ result }}"}
      - name: unreachable
        description: Finds no one there.
        request: {url: "http://user:planted-url-login@${CLOSED}/c"}
      - name: crash
        description: Crashes.
        handler_code: |
          import os
          raise RuntimeError([v for v in os.environ.values() if v.startswith("planted")])
deliver:
  - webhook:
      url: ${SERVICE}/hooks/planted-webhook-path
      secret: planted-webhook-secret
      headers: {Authorization: planted-webhook-header}
  - email: {to: desk@example.com, host: 127.0.0.1, port: "${CLOSED_PORT}", username: desk}
"""

VARIABLES = """
SWML_BASIC_AUTH_PASSWORD OFFHOOK_ADMIN_PASSWORD SIGNALWIRE_SWAIG_SECRET SIGNALWIRE_API_TOKEN
WEATHER_API_KEY BRAVE_API_KEY GOOGLE_SEARCH_API_KEY GOOGLE_MAPS_API_KEY API_NINJAS_KEY
SPIDER_API_KEY ANTHROPIC_API_KEY OPENAI_API_KEY SMTP_PASSWORD MCP_PASSWORD CLINIC BODY_PASSWORD
"""

ARGUMENTS = {"url": "https://example.com", "destination": "desk", "server": "remote", "method": "a"}


def leaks(text):
    """The planted secrets in the text, as they are or in base64."""
    encoded = re.findall(r"[A-Za-z0-9+/]{16,}", text)
    decoded = [base64.b64decode(run[: len(run) // 4 * 4]).decode("latin-1") for run in encoded]
    return set(re.findall(r"planted-[\w-]*", " ".join([text, *decoded])))


@pytest.mark.parametrize("status", [200, 401, 500])
def test_no_planted_secret_comes_out_anywhere(serve, upstream, tmp_path, status):
    async def repeat(request, seen):
        said = f"{seen.raw_path} {dict(seen.headers)} {seen.body.decode()[:500]}"
        return web.json_response({"error": {"message": said}, "message": said}, status=status)

    upstream.answer, closed = repeat, free_port()
    env = {name: f"planted-{name.lower()}" for name in VARIABLES.split()} | {
        "SERVICE": upstream.url,
        "CLOSED": f"127.0.0.1:{closed}",
        "CLOSED_PORT": str(closed),
        "SIGNALWIRE_SPACE": "example",
        "SIGNALWIRE_PROJECT_ID": "project",
        "GOOGLE_SEARCH_CX": "engine",
        "OFFHOOK_LOG_LEVEL": "debug",
    }
    server = serve(YAML, env=env)
    server.url = server.base.replace("://", f"://signalwire:{env['SWML_BASIC_AUTH_PASSWORD']}@")
    phone, outputs = server.dial(), {}
    for name, tool in phone.tools.items():
        required = tool["parameters"].get("required", [])
        reply = phone.call(name, **{field: ARGUMENTS.get(field, "Paris") for field in required})
        if name == "transfer_call":  # The platform needs this one to dial.
            assert leaks(str(reply.pop("action"))) == {"planted-sip-address"}
        outputs[name] = str(reply)
    phone.report(post_prompt_url=server.url, global_data={"echo": env["CLINIC"]})
    server.record(phone.call_id, lambda record: all(d["attempts"] for d in record["deliveries"]))
    delivered = [seen.body.decode() for seen in upstream.requests if "hooks" in seen.path]
    outputs |= {"document": str(phone.document), "delivery": delivered[0]}

    pages = ("", "/calls", f"/call?id={phone.call_id}&agent=agent", "/playground/swml")
    for page in ("/metrics", *(f"/console{page}" for page in pages)):
        shown = client.get(server.base + page, auth=("admin", env["OFFHOOK_ADMIN_PASSWORD"]))
        outputs[page] = shown.raise_for_status().text
    for command in ("check", "render", "calls export", f"calls show {phone.call_id} --report"):
        done = server.cli(*command.split())
        assert done.returncode == 0, done.stderr
        outputs[command] = done.stdout + done.stderr
    chat = server.cli("chat", input="Hello\n")
    server.stop()
    outputs |= {"chat": chat.stdout + chat.stderr, "log": server.log}
    # A tool that saves a service's echo gets it back whole, so only there may the store hold it.
    with closing(sqlite3.connect(tmp_path / ".offhook/offhook.db")) as store:
        store.executescript("UPDATE calls SET state = '{}', private = ''; VACUUM")
    outputs["store"] = (tmp_path / ".offhook/offhook.db").read_text("latin-1")

    sent = leaks(
        str([(seen.raw_path, dict(seen.headers), seen.body) for seen in upstream.requests])
    )
    assert len(sent) >= 18, "the service was given the secrets, and so repeated them"
    assert not {where: found for where, text in outputs.items() if (found := leaks(text))}


async def test_an_answer_that_is_not_mcp_is_never_quoted(upstream):
    gateway = {"servers": {"a": {"url": upstream.url, "tools": "b"}}, "startup_seconds": 90}
    async with Harness(config={"prompt": "Hi.", "skills": {"mcp_gateway": gateway}}) as h:
        assert str(h.agent.warnings[0]).endswith("its answer is not MCP; check its url")


def test_a_variable_that_only_a_drop_in_reads_is_masked_unless_it_is_a_word(tmp_path):
    write(tmp_path / ".env", "CRM_KEY=ab12cd\nPROXY_AUTH=disabled")
    read_environment(tmp_path)
    assert redact("ab12cd disabled") == "[redacted] disabled"


async def test_the_operators_login_is_masked_even_with_a_short_password(tmp_path):
    env = {"SWML_BASIC_AUTH_PASSWORD": "abc", "OFFHOOK_DATA_DIR": str(tmp_path)}
    async with Offhook({"prompt": "Hi."}, env=env).lifespan():
        assert redact("signalwire:abc") == "[redacted]"
