"""These run `chat --live` and `doctor --live` against a real server and a fake of the chat API."""

import httpx
import pytest

from offhook.config.environment import Settings
from offhook.diagnostics import live_chat
from offhook.diagnostics.assumptions import examine_platform
from offhook.diagnostics.findings import SetupError
from offhook.diagnostics.live_chat import LiveChat, public_address
from offhook.store.database import CallKey
from offhook.store.records import read_record
from tests.fakes.signalwire_chat import Behaviour, FakeSignalWireChat
from tests.fakes.signalwire_rest import TOKEN
from tests.support import clinic
from tests.support.inbox import in_store
from tests.support.phone import CALLER, DIALLED, client, swaig_body
from tests.support.server import PASSWORD, Server, offhook, write

KEY = "PSK-signing-key-1"
EVERYTHING = ("fetch", "tool", "report")
ASSUMPTIONS = ("Credentials", "Echo", "Signatures", "Report")
STEPS = """
prompt: Hello.
skills: {math: }
contexts:
  default:
    steps: [{name: greet, text: Greet the caller., functions: []}]
"""


def started(folder, *arguments, **env):
    server = Server(folder, *arguments, env=env).start()
    yield server
    server.stop()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """This has a signing key, so it refuses an ordinary fetch that is not signed."""
    folder = tmp_path_factory.mktemp("live")
    write(folder / "agent.yaml", f"greeting: Welcome.\n{clinic.YAML}")
    write(folder / "skills/clinic.py", clinic.SKILL)
    yield from started(folder, SIGNALWIRE_SIGNING_KEY=KEY)


@pytest.fixture(scope="module")
def strict(tmp_path_factory):
    """This serves a folder, and requires a signature on everything."""
    folder = tmp_path_factory.mktemp("strict")
    write(folder / "agents/steps.yaml", STEPS)
    write(folder / "agents/other.yaml", "prompt: Hello.\n")
    yield from started(
        folder, "agents", SIGNALWIRE_SIGNING_KEY=KEY, OFFHOOK_REQUIRE_SIGNATURES="true"
    )


@pytest.fixture
def platform():
    with FakeSignalWireChat() as fake:
        yield fake


def env_for(server, platform):
    return server.env | platform.env | {"SWML_PROXY_URL_BASE": server.base}


def open_chat(server, platform):
    return LiveChat.open(f"{server.base}/", Settings.from_env(env_for(server, platform)), CALLER)


async def examine(server, platform, path="/", **switches):
    platform.behaviour = Behaviour(**{"signs": EVERYTHING, "signing_key": KEY} | switches)
    settings = Settings.from_env(env_for(server, platform))
    found = {one.check: one async for one in examine_platform(server.base + path, settings, CALLER)}
    assert all(one.fix for one in found.values() if one.level == "FAIL")
    assert not platform.sessions
    return found


def verdicts(found):
    """H is held, R refuted and N not tested, in the order of `ASSUMPTIONS`."""
    return "".join(found[check].text[0] for check in ASSUMPTIONS)


def command(server, platform, *arguments, input=""):
    done = offhook(*arguments, cwd=server.folder, env=env_for(server, platform), input=input)
    for unwanted in (PASSWORD, TOKEN, "Traceback"):
        assert unwanted not in done.stdout + done.stderr
    return done


@pytest.fixture
def chatted(server, platform):
    """In this run of `chat --live`, the first turn failed and the second made a booking."""
    platform.behaviour.errors = {"chat": -32006}
    return command(server, platform, "chat", "--live", input='Hi\n\nbook {"slot": "9"}\n')


def test_chat_first_warns_that_it_is_billed_and_real(chatted):
    notice = chatted.stdout.splitlines()[0]
    assert "billed" in notice
    assert "tools run for real" in notice


def test_chat_shows_the_greeting_and_each_tool_and_reply(chatted):
    _, _, greeting, *turns, _ = chatted.stdout.splitlines()
    assert greeting == "agent> Welcome."
    assert turns[2].startswith('  book(slot="9")  ok')
    assert turns[-1] == "agent> Booked 9."


def test_chat_fails_if_a_turn_did_and_names_the_error(chatted):
    assert (chatted.returncode, "-32006" in chatted.stderr) == (1, True)


def test_chat_leaves_a_whole_record(server, chatted):
    call = CallKey(chatted.stdout.split()[-1], "agent")
    record = in_store(server, lambda sql: read_record(sql, call))
    assert (record.status, record.caller) == ("reported", CALLER)
    assert [line.text for line in record.transcript] == ['book {"slot": "9"}', "Booked 9."]
    assert record.summary_data == {"topic": "a test"}


def test_doctor_warns_first_and_runs_one_turn(server, platform):
    platform.behaviour = Behaviour(signs=EVERYTHING, signing_key=KEY)
    done = command(server, platform, "doctor", "--live")
    assert "billed" in done.stdout.splitlines()[0]
    assert all(f"ok    {check}: Held." in done.stdout for check in ASSUMPTIONS), done.stdout
    assert (done.returncode, platform.methods.count("chat")) == (0, 1)


def test_nothing_is_billed_until_one_agent_of_a_folder_is_named(strict, platform):
    done = command(strict, platform, "doctor", "agents", "--live")
    assert (done.returncode, platform.requests) == (1, [])
    assert "--agent with one of: other, steps" in done.stderr


@pytest.mark.parametrize(
    "switches",
    [
        {"fetch_method": "GET"},
        {"fetch_names": None},
        {"fetch_names": "other", "under_other_id": ("tool", "report")},
        {"under_other_id": (), "names_conversation": False},
        {"logins": "when challenged"},
        {"signs": EVERYTHING, "signing_key": KEY, "fetch_method": "GET"},
    ],
)
async def test_a_conversation_works_under_each_reading_of_the_docs(server, platform, switches):
    platform.behaviour = Behaviour(**switches)
    before = len(clinic.effects(server.folder))
    async with open_chat(server, platform) as chat:
        assert await chat.begin() == "Welcome."
        assert await chat.say("who {}") == f"{CALLER} to {DIALLED}"
        await chat.say('note {"field": "name", "value": "Ana"}')
        await chat.say('book {"slot": "9"}')
        assert "already done" in await chat.say('book {"slot": "9"}')
        await chat.hang_up()
        progress = await chat.wait_for_report()
    assert progress.is_reported
    assert [done.tool for done in progress.tool_calls] == ["who", "note", "book", "book"]
    assert clinic.effects(server.folder)[before:] == ["book 9 Ana"]


@pytest.mark.parametrize(
    ("switches", "expected", "words"),
    [
        ({}, "HHHH", "fetch, tool call and report had a valid signature"),
        ({"logins": "when challenged"}, "HHHH", "own login"),
        ({"signs": ("fetch",)}, "HHHH", "The tool call and report had none"),
        ({"signs": ()}, "HHNH", "No signed request"),
        ({"calls_tools": False}, "HNHH", "fewer got through"),
        ({"function_key": "name"}, "HNHH", "FAIL  Tools: The server answered a tool call with 400"),
        ({"echoes_global_data": False}, "HRHH", "swaig_set_global_data"),
        ({"reports": False}, "HHHR", "None came"),
        ({"logins": "never"}, "RNHR", "Authorization header"),
        ({"mangles_call_logins": True}, "RNHR", "does not know"),
        ({"names_conversation": False}, "RHHR", "report named another call"),
        ({"signing_key": "another"}, "HNRR", "this project's signing key"),
        ({"errors": {"chat": 502}}, "HNHH", "Tools may have run"),
        ({"errors": {"create_conversation": -32003}}, "NNNN", "-32003"),
        ({"is_verified": False}, "NNNN", "trial mode"),
    ],
)
async def test_each_assumption_is_judged_by_what_the_server_saw(
    server, platform, monkeypatch, switches, expected, words
):
    monkeypatch.setattr(live_chat, "REPORT_SECONDS", 0)
    found = await examine(server, platform, **switches)
    assert verdicts(found) == expected
    assert words in "\n".join(map(str, found.values()))


async def test_a_missing_scope_is_named(server, platform):
    platform.scopes.remove("chat")
    assert "Chat scope" in (await examine(server, platform))["Conversation"].fix


async def test_the_check_tool_can_be_called_in_a_step_that_allows_no_tools(strict, platform):
    assert verdicts(await examine(strict, platform, "/steps/")) == "HHHH"


async def test_required_signatures_that_do_not_come_are_refuted(strict, platform):
    found = await examine(strict, platform, "/other/", signs=("fetch",))
    assert "Unset OFFHOOK_REQUIRE_SIGNATURES" in found["Signatures"].fix


async def test_a_ticket_opens_one_document_until_its_chat_ends(server, platform):
    async with open_chat(server, platform) as chat, open_chat(server, platform) as other:
        await chat.begin()
        [url] = map(httpx.URL, platform.config_urls)
        assert PASSWORD not in str(url)
        assert url.password not in url.query.decode()
        assert client.get(url).status_code == 200
        assert client.get(url.copy_with(password="wrong")).status_code == 401
        assert client.get(url.copy_set_param("id", other.id)).status_code == 401
        tool_call = swaig_body(chat.id, "count")
        for path in ("/", "/swaig", "/live_chat/swaig", "/live_chat/control"):
            assert client.post(url.copy_with(path=path), json=tool_call).status_code == 401
    assert client.get(url).status_code == 401
    assert url.password not in server.log


def test_the_password_alone_gets_no_ticket_from_a_server_that_has_a_signing_key(server):
    assert (
        client.post(f"{server.url}/live_chat/control", json={"action": "start"}).status_code == 403
    )


def test_a_local_address_is_refused_before_anything_is_sent(tmp_path):
    env = {
        "SIGNALWIRE_SPACE": "example",
        "SIGNALWIRE_PROJECT_ID": "p",
        "SIGNALWIRE_API_TOKEN": TOKEN,
    }
    settings = Settings.from_env(env | {"SWML_PROXY_URL_BASE": "http://localhost:3000"})
    with pytest.raises(SetupError, match="local address"):
        public_address(tmp_path / "agent.yaml", None, settings)
