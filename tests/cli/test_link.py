import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from offhook.diagnostics.deployment import is_local
from offhook.diagnostics.findings import SetupError
from offhook.diagnostics.link import e164
from offhook.signalwire.resources import masked
from tests.deploy.tls import Authority, TlsFront
from tests.fakes.http import drop
from tests.fakes.signalwire_rest import TOKEN, FakeSignalWireRest, invalid
from tests.support.server import PASSWORD, free_port, offhook, write

NUMBER = "+12025550100"
PUBLIC = "https://agent.example.com"
LINKED = f"https://signalwire:{PASSWORD}@agent.example.com/"
CHANGES = 3  # One for calls, and two for texts.
YAML = "prompt: Hello.\n"


@pytest.fixture
def rest():
    with FakeSignalWireRest(page_size=2) as fake:
        fake.add(NUMBER, name="Front desk")
        yield fake


@pytest.fixture
def internet(tmp_path):
    """Leads the public URL to a port on loopback, where at first nothing listens."""
    authority = Authority(tmp_path)
    with TlsFront(authority.issue("agent.example.com"), as_proxy=True) as front:
        front.ports = [free_port()]
        front.env = authority.env | {"HTTPS_PROXY": f"http://127.0.0.1:{front.port}"}
        yield front


@pytest.fixture
def link(tmp_path, rest, internet):
    write(tmp_path / "agent.yaml", YAML)
    usual = {"SWML_PROXY_URL_BASE": PUBLIC, "SWML_BASIC_AUTH_PASSWORD": PASSWORD}

    def run(*arguments, input="", **env):
        env = rest.env | internet.env | usual | env
        done = offhook("link", *arguments, cwd=tmp_path, env=env, input=input)
        done.text = done.stdout + done.stderr
        for unwanted in (PASSWORD, TOKEN, "Traceback"):
            assert unwanted not in done.text
        return done

    return run


@pytest.fixture
def linked_elsewhere(rest):
    old = "https://old:old-secret@old.example.com/swml?key=old-key"
    rest.numbers[0].update(call_handler="relay_script", call_relay_script_url=old)


@pytest.mark.parametrize("answer", ["n\n", "\n", ""])
def test_it_shows_what_it_replaces_and_changes_nothing_without_a_yes(
    link, rest, linked_elsewhere, answer
):
    done = link(NUMBER, input=answer)
    assert done.returncode == 1
    assert "now: https://old.example.com/swml?... (relay_script)" in done.text
    assert f"new: {PUBLIC}/" in done.text
    assert not rest.changes


def test_a_yes_points_calls_and_texts_here_once(link, rest, linked_elsewhere):
    assert link(NUMBER, input="y\n").returncode == 0
    assert rest.numbers[0]["call_relay_script_url"] == LINKED
    assert rest.url_for_texts(rest.numbers[0]) == f"{LINKED}sms"
    assert "already points" in link(NUMBER).text
    assert len(rest.changes) == CHANGES


def test_the_number_gets_the_url_that_the_running_server_accepts(link, rest, internet, serve):
    generated = {"SWML_BASIC_AUTH_PASSWORD": None, "SWML_PROXY_URL_BASE": None}
    server = serve(env=generated)
    internet.ports = [server.port]
    done = link("(202) 555-0100", "--yes", "--url", PUBLIC, **generated)
    assert (done.returncode, done.stderr) == (0, "")
    assert rest.numbers[0]["call_handler"] == "relay_script"
    printed = server.cli("url").stdout.replace("http://", "https://")
    assert rest.numbers[0]["call_relay_script_url"].partition("@")[0] + "@" in printed

    wrong = link(NUMBER, "--yes")
    assert wrong.returncode == 1
    assert "refuses the operator's login" in wrong.text
    assert len(rest.changes) == CHANGES


def test_an_agent_that_cannot_be_reached_from_here_is_a_warning(link):
    done = link(NUMBER, "--yes")
    assert done.returncode == 0
    assert "Calls fail until it answers" in done.stderr


def test_only_the_equal_number_is_changed_on_whichever_page_it_is(link, rest):
    for digit in range(5):
        rest.add(f"+49301234567{digit}")
    wanted = rest.add("+49301234567")
    assert link("+49 30 1234567", "--yes").returncode == 0
    assert [number for number in rest.numbers if number["call_handler"]] == [wanted]

    rest.numbers.remove(wanted)
    assert "has no number +49301234567" in link("+49301234567", "--yes").text
    assert len(rest.changes) == CHANGES


def test_the_token_does_not_follow_a_page_link_to_another_host(link, rest, upstream):
    links = {"next": f"{upstream.url}/api/relay/rest/phone_numbers?page_number=0"}
    rest.script = [web.json_response({"data": [], "links": links})]
    assert link(NUMBER, "--yes").returncode == 0
    assert not upstream.requests


def test_an_agent_of_a_folder_is_picked_by_name(link, rest, tmp_path, internet, serve):
    files = {f"agents/{name}.yaml": YAML for name in ("sales", "support")}
    server = serve(None, "agents", files=files, env={"SWML_PROXY_URL_BASE": f"{PUBLIC}/phone"})
    internet.ports = [server.port]

    def run(*arguments):
        return link(NUMBER, "--yes", *arguments, SWML_PROXY_URL_BASE=f"{PUBLIC}/phone")

    assert "--agent with one of: sales, support" in run("-c", "agents").text
    assert 'no agent "sale"' in run("-c", "agents", "--agent", "sale").text
    assert "name that folder" in run("-c", "agents/sales.yaml").text
    assert not rest.changes
    assert run("-c", "agents", "--agent", "support").returncode == 0
    assert rest.numbers[0]["call_relay_script_url"] == f"{LINKED}phone/support/"
    assert rest.url_for_texts(rest.numbers[0]) == f"{LINKED}phone/support/sms"


def test_texts_can_be_left_alone_and_pointed_later(link, rest):
    number = rest.numbers[0]
    number.update(message_request_url="https://inbox.example.com/?key=old-key")
    number.update(message_handler="laml_webhooks", messaging_handler_resource_id="another-kind")
    assert link(NUMBER, "--yes", "--no-texts").returncode == 0
    assert len(rest.changes) == 1

    rest.script = [rest.answer, rest.answer, web.Response(status=403)]
    refused = link(NUMBER, "--yes")
    assert "texts now: https://inbox.example.com/?..." in refused.text
    assert (refused.returncode, "Calls come here, but texts do not" in refused.text) == (1, True)
    assert link(NUMBER, "--yes").returncode == 0
    assert rest.url_for_texts(number) == f"{LINKED}sms"


def test_a_number_that_takes_no_texts_has_only_its_calls_pointed(link, rest):
    rest.numbers[0]["capabilities"] = ["voice"]
    assert (link(NUMBER, "--yes").returncode, len(rest.changes)) == (0, 1)


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"SWML_PROXY_URL_BASE": None}, "No public URL"),
        ({"SWML_PROXY_URL_BASE": "https://localhost:3000"}, "is a local address"),
        ({"SWML_PROXY_URL_BASE": "http://agent.example.com"}, "has no TLS"),
        ({"SIGNALWIRE_API_TOKEN": None}, "credentials are not all set"),
        ({"SWML_BASIC_AUTH_PASSWORD": None}, "password is not known here"),
    ],
)
def test_a_setup_that_cannot_work_is_refused_before_any_request(link, rest, env, words):
    done = link(NUMBER, "--yes", **env)
    assert done.returncode == 1
    assert words in done.stderr
    assert "Fix: " in done.stderr
    assert not rest.requests


def test_the_apis_errors_are_explained(link, rest):
    def fails(*script, **env):
        rest.script = list(script)
        done = link(NUMBER, "--yes", **env)
        assert done.returncode == 1
        return done.stderr

    assert "Numbers scope" in fails(SIGNALWIRE_API_TOKEN="another-token")
    assert "could not be reached" in fails(SIGNALWIRE_SPACE=f"http://127.0.0.1:{free_port()}")
    assert "Check SIGNALWIRE_SPACE" in fails(web.Response(text="<html>Log in</html>"))
    assert "Wait a minute" in fails(web.Response(status=429))
    assert "is too long" in fails(rest.answer, invalid("url", f"{LINKED} is too long"))
    assert "Run this again" in fails(rest.answer, drop)
    assert "goes to nothing" in fails(rest.answer, web.json_response(rest.numbers[0]))


def test_local_hosts_are_told_from_public_ones():
    local = "localhost a.localhost 127.0.0.1 127.1 0.0.0.0 10.1.2.3 192.168.1.9 100.64.0.1 [::1]"
    for host in (*local.split(), "[fd00::1]", "offhook", "laptop.local.", "host.docker.internal"):
        assert is_local(f"https://{host}:8443/x"), host
    for host in ("agent.example.com", "localhost.example.com", "a-b.trycloudflare.com"):
        assert not is_local(f"https://{host}"), host


@given(st.text("0123456789+-(). x\u202a", max_size=20) | st.text())
def test_any_text_is_a_number_in_its_one_spelling_or_is_refused(typed):
    try:
        number = e164(typed)
    except SetupError as fault:
        assert "country code" in fault.fix
    else:
        assert number[0] == "+"
        assert number[1:].isdigit()


@given(st.text("ab:@/?#%"), st.sampled_from(["", "/path"]), st.text("ab=&@/?"))
def test_no_login_or_query_of_an_old_url_is_shown(password, path, query):
    shown = masked(f"https://user:Z{password}Z@host.example{path}?Z{query}Z")
    is_ambiguous = "?" in password or "@" in query
    assert shown == ("https://..." if is_ambiguous else f"https://host.example{path}?...")
