import asyncio
import os
import signal
import sys

import psutil
import pytest
from aiohttp import ClientSession, web

from offhook import ConfigError, Harness
from offhook.telemetry import metrics
from offhook_skills.mcp_gateway import connection
from tests.fakes.http import hang
from tests.fakes.mcp_service import FakeMcp
from tests.support.mcp import MCP, McpServer
from tests.support.oracle import ai_of, assert_valid, document_of

TOOLS = ["find_slots", "book", "echo.all-back", "variable", "pid"]


@pytest.fixture
def start(tmp_path):
    servers = []

    def make(transport, up=True, **env):
        servers.append(McpServer(tmp_path, transport, **env))
        return servers[-1].start() if up else servers[-1]

    yield make
    for server in servers:
        server.stop()


@pytest.fixture(params=["stdio", "http"])
def clinic(request, start):
    return start(request.param)


def agent(server, tools=TOOLS, config=None, env=None, **options):
    servers = {"clinic": getattr(server, "options", server) | {"tools": tools}}
    gateway = {"servers": servers, "startup_seconds": 90, "timeout": 30} | options
    skills = {"math": None, "mcp_gateway": gateway}
    return Harness(config={"skills": skills, **(config or {})}, env=env or {})


def invoke(harness, method, params=None):
    return harness.call("mcp_invoke", server="clinic", method=method, params=params)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.02)


async def test_listed_tools_become_ordinary_functions_of_the_document(clinic):
    async with agent(clinic) as h:
        document = document_of(h.agent)
        assert_valid(document)
        assert "${" not in str(document)
        functions = {f["function"]: f for f in ai_of(document)["SWAIG"]["functions"]}
        assert list(functions)[1:] == [*TOOLS[:2], "echo_all_back", *TOOLS[3:], "mcp_invoke"]
        assert functions["find_slots"]["parameters"]["required"] == ["day"]
        assert [name for name, tool in h.agent.tools.items() if tool.writes] == ["book"]


async def test_a_listed_tool_answers_directly_and_through_invoke(clinic):
    async with agent(clinic) as h:
        assert (await h.call("find_slots", day="Mon")).response == "Mon 9:00, Mon 10:00"
        for params in ({"day": "Mon", "limit": 1}, '{"day": "Mon", "limit": 1}'):
            assert (await invoke(h, "find_slots", params)).reply == {"response": "Mon 9:00"}
        assert (await invoke(h, "echo.all-back", {"items": ["${x}", 2]})).response == "$ {x} 2"
        long = await invoke(h, "echo_all_back", {"items": ["x"], "times": 9_000})
        assert long.response.endswith("[cut to 8000 of 9000 characters]")


async def test_bad_arguments_are_refused_alike_by_either_route(start):
    async with agent(start("http")) as h:
        refused = await h.call("find_slots", day="Mon", limit=9)
        assert (refused.status, "limit" in refused.response) == ("invalid", True)
        through = await invoke(h, "find_slots", {"day": "Mon", "limit": 9})
        assert through.response == refused.response


async def test_a_tool_that_is_not_listed_cannot_be_reached(clinic):
    async with agent(clinic) as h:
        for unlisted in ("erase_everything", "calculate", "mcp_invoke"):
            assert "cannot be used" in (await invoke(h, unlisted)).response
        assert (await h.call("erase_everything")).status == "unavailable"
        assert not clinic.bookings


async def test_a_write_happens_once_by_either_route(clinic):
    async with agent(clinic) as h:
        nine, ten = {"slot": "nine"}, {"slot": "ten"}
        await asyncio.gather(h.call("book", **nine), invoke(h, "book", nine))
        assert "already done" in (await invoke(h, "book", nine)).response
        h.new_call()
        await invoke(h, "book", ten)
        assert (await h.call("book", **ten)).status == "repeated"

        for _ in range(2):
            refused = await h.call("book", slot="taken")
            assert (refused.status, refused.response) == ("failed", "That slot is taken.")
            assert (await h.call("book", slot="crash")).status == "unknown"
    assert clinic.bookings == ["nine", "ten", "crash"]


async def test_slow_tools_meet_their_deadline_and_a_slow_write_is_collected_later(clinic):
    async with agent(clinic, timeout=1) as h:
        slow = {"slot": "nine", "seconds": 1.8}
        read, write = await asyncio.gather(
            h.call("echo_all_back", items=[], seconds=60), invoke(h, "book", slow)
        )
        assert not read.ok
        assert "still in progress" in write.response
        while (write := await h.call("book", **slow)).status == "in_progress":
            pass
        assert (write.response, clinic.bookings) == ("Booked nine.", ["nine"])


async def test_a_write_that_loses_its_server_is_unknown_and_the_server_is_reconnected(clinic):
    async with agent(clinic) as h:
        assert (await h.call("book", slot="fatal")).status == "unknown"
        assert (await h.call("calculate", expression="1+1")).ok
        await asyncio.to_thread(clinic.start)
        assert (await h.call("find_slots", day="Mon")).ok
        assert "not known" in (await invoke(h, "book", {"slot": "fatal"})).response
    assert clinic.bookings == ["fatal"]


async def test_a_child_that_dies_while_idle_is_replaced_and_none_is_left_behind(start):
    clinic = start("stdio")
    async with agent(clinic) as h:
        first = int((await h.call("pid")).response)
        os.kill(first, signal.SIGKILL)
        await until(lambda: not psutil.pid_exists(first))
        await asyncio.sleep(0.05)
        assert (await h.call("book", slot="nine")).status == "ok"
        second = int((await h.call("pid")).response)
    assert not psutil.pid_exists(second)


@pytest.mark.parametrize("kind", [{}, {"LEGACY": "1"}], ids=["stateless", "with sessions"])
async def test_a_write_that_never_reached_the_server_may_run_later(start, kind):
    clinic = start("http", **kind)
    async with agent(clinic) as h:
        await asyncio.to_thread(clinic.start)
        assert (await h.call("book", slot="nine")).status == "ok"
        clinic.stop()
        for _ in range(2):
            await asyncio.sleep(0.05)
            down = await h.call("book", slot="ten")
            assert (down.status, down.response) == ("failed", "The service could not be reached.")
        await asyncio.to_thread(clinic.start)
        assert (await h.call("book", slot="ten")).status == "ok"
    assert clinic.bookings == ["nine", "ten"]


async def test_a_server_that_is_down_at_start_gets_its_tools_when_it_is_up(start):
    clinic = start("http", up=False)
    steps = [{"name": "a", "text": "-"}, {"name": "b", "text": "-", "functions": ["book"]}]

    def step_b():
        return ai_of(document_of(h.agent))["prompt"]["contexts"]["default"]["steps"][1]["functions"]

    config = {"contexts": {"default": {"steps": steps}}, "hooks": {"start": "pid"}}
    async with agent(clinic, config=config) as h:
        assert "cannot be reached" in str(h.agent.warnings[0])
        assert (list(h.agent.tools), step_b()) == (["calculate", "mcp_invoke"], [])
        assert "could not be reached" in (await invoke(h, "book", {"slot": "nine"})).response
        await asyncio.to_thread(clinic.start)
        await until(lambda: "book" in h.agent.tools)
        assert (h.agent.warnings, step_b(), len(h.agent.hooks)) == ([], ["book"], 1)
        assert (await invoke(h, "book", {"slot": "nine"})).response == "Booked nine."


async def test_the_agent_follows_a_change_in_the_servers_tools(monkeypatch):
    monkeypatch.setattr(connection, "CHECK_SECONDS", 0.05)
    with FakeMcp() as fake:
        async with MCP.agent(fake) as h:
            fake.server.remove_tool("look_up")
            await until(lambda: "look_up" not in h.agent.tools)
            fake.server.add_tool(lambda: "Ten.", name="look_up")
            await until(lambda: "look_up" in h.agent.tools)
            assert (await h.call("look_up")).response == "Ten."


async def test_a_failed_call_is_counted_as_an_upstream_error(start):
    def counted():
        [errors] = metrics.upstream_errors.collect()
        return sum(s.value for s in errors.samples if s.name.endswith("_total"))

    server = start("http")
    async with agent(server) as h:
        server.stop()
        before = counted()
        assert not (await h.call("pid")).ok
        assert counted() == before + 1


async def test_servers_that_hang_or_cannot_start_cost_only_themselves(upstream, tmp_path):
    upstream.answer = hang
    silent = "import os, time; open('pid', 'w').write(str(os.getpid())); time.sleep(99)"
    servers = {
        "hangs": {"url": upstream.url, "tools": "a"},
        "silent": {
            "command": sys.executable,
            "args": ["-c", f"import os; os.chdir({str(tmp_path)!r}); {silent}"],
            "tools": "b",
        },
        "absent": {"command": "no-such-program --flag", "tools": "c"},
    }
    async with agent({}, servers=servers, startup_seconds=1) as h:
        assert (await h.call("calculate", expression="1+1")).ok
        warnings = [str(warning) for warning in h.agent.warnings]
        await until((tmp_path / "pid").exists)
    assert len(warnings) == 3
    assert 'put any arguments under "args"' in warnings[0]
    assert not psutil.pid_exists(int((tmp_path / "pid").read_text()))


async def test_the_operator_can_rename_and_reclassify_and_is_warned_of_unusable_tools(start):
    tools = [{"name": "pid", "rename": "who", "writes": True}, "find_slots", "bok", "plant"]
    clinic = start("stdio").options | {"prefix": "desk"}
    async with agent(clinic, tools, invoke=False, lazy=True) as h:
        warnings = "\n".join(map(str, h.agent.warnings))
        assert 'has no tool "bok"; did you mean "book"?' in warnings
        assert '"plant" is left out' in warnings
        assert h.agent.tools["who"].writes
        await h.call("load_skill", name="mcp_gateway")
        assert set(h.conversation.active_tools) == {
            "calculate",
            "who",
            "desk_find_slots",
            "load_skill",
        }


async def test_a_child_gets_only_its_own_variables_and_cannot_give_them_away(start, monkeypatch):
    monkeypatch.setenv("OURS", "not-for-children")
    clinic = start("stdio", DB="${DB}", API_TOKEN="planted-token", CITY="Springfield")
    async with agent(clinic, env={"DB": "planted-address"}) as h:
        names = ("OURS", "DB", "API_TOKEN", "CITY")
        told = [(await h.call("variable", name=name)).response[6:-1] for name in names]
    assert told == ["unset", "[redacted]", "[redacted]", "Springfield"]


async def test_a_failing_childs_last_words_are_logged_without_its_secrets(capfd, caplog):
    script = "import os, sys; key = os.environ['X']; print(key); sys.exit('bad login ' + key)"
    child = {
        "command": sys.executable,
        "args": ["-c", script],
        "env": {"X": "planted-1\nplanted-2"},
    }
    async with agent(child) as h:
        shown = f"{h.agent.warnings} {capfd.readouterr()} {caplog.text}"
    assert "bad login [redacted]" in shown
    assert "planted" not in shown


async def test_headers_are_sent_and_never_shown(start, capfd):
    clinic = start("http", TOKEN="planted-right", JSON="1")
    async with agent(clinic.options | {"headers": {"Authorization": "Bearer planted-wrong"}}) as h:
        assert "HTTP 401; check its headers" in str(h.agent.warnings[0])
    async with agent(clinic.options | {"headers": {"Authorization": "Bearer planted-right"}}) as h:
        assert (await h.call("variable", name="TOKEN")).response == "It is [redacted]."
    assert "planted" not in str(capfd.readouterr())


async def test_each_http_failure_has_its_own_words_and_only_a_5xx_is_in_doubt(start, upstream):
    clinic, statuses = start("http", JSON="1"), []

    async def proxy(request, seen):
        if statuses and seen.json["method"] == "tools/call":
            return web.Response(status=statuses.pop(), text="<html>No</html>")
        async with (
            ClientSession() as session,
            session.post(clinic.options["url"], data=seen.body, headers=seen.headers) as reply,
        ):
            return web.Response(body=await reply.read(), content_type=reply.content_type)

    upstream.answer = proxy
    async with agent({"url": upstream.url}) as h:
        for status, outcome, words in (
            (401, "failed", "did not accept our key"),
            (429, "failed", "too many requests"),
            (502, "unknown", "having trouble"),
        ):
            statuses.append(status)
            booked = await h.call("book", slot="nine")
            assert (booked.status, words in booked.response) == (outcome, True)


@pytest.mark.parametrize(
    ("server", "words"),
    [
        ({}, 'either "url" or "command"'),
        ({"url": "localhost:1"}, "url should look like"),
        ({"command": "x", "headers": {"A": "b"}}, '"headers" does not go with "command"'),
        ({"url": "http://127.0.0.1", "headers": {"A": "b\nc"}}, "cannot be sent"),
        ({"command": "no-such-program"}, 'math also has a tool "calculate"'),
    ],
)
async def test_a_faulty_server_is_a_load_error(server, words):
    with pytest.raises(ConfigError, match=words):
        await agent(server, ["calculate"]).__aenter__()


async def test_a_required_null_is_sent_and_a_resource_link_comes_back(start):
    async with agent(start("stdio"), ["leaflet"]) as h:
        for outcome in (
            await h.call("leaflet", topic=None),
            await invoke(h, "leaflet", {"topic": None}),
        ):
            assert outcome.response.splitlines() == [
                "The topic is None.",
                "Link to Leaflet (Aftercare): https://example.com/a.pdf",
            ]
