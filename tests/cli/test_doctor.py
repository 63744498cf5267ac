import re
import sqlite3
from contextlib import ExitStack, closing

import pytest
from aiohttp import web

from tests.deploy.tls import Authority, TlsFront
from tests.support import clinic, postgres
from tests.support.programs import need
from tests.support.server import PASSWORD, free_port, offhook, write

KEY = {"SIGNALWIRE_SIGNING_KEY": "PSK-signing-key-1"}
NEEDS_A_KEY = '''
from offhook import Skill, tool

class Crm(Skill):
    """Looks callers up."""

    required_env = ("CRM_KEY",)

    @tool
    def look_up(self) -> str:
        """Look the caller up."""
        return "Found."
'''


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


@pytest.fixture
def front(authority):
    with ExitStack() as exits:

        def start(**certificate):
            started = exits.enter_context(TlsFront(authority.issue(**certificate)))
            started.url = f"https://localhost:{started.port}"
            return started

        yield start


@pytest.fixture
def doctor(tmp_path, authority):
    write(tmp_path / "agent.yaml", "prompt: Hello.\n")

    def run(url, *arguments, cwd=tmp_path, **env):
        usual = {"SWML_PROXY_URL_BASE": url, "SWML_BASIC_AUTH_PASSWORD": PASSWORD}
        done = offhook("doctor", *arguments, cwd=cwd, env=authority.env | usual | env)
        assert "Traceback" not in done.stderr, done.stderr
        assert PASSWORD not in done.stdout + done.stderr
        found = re.findall(
            r"^(ok|warn|FAIL) +((?:\w+: )??[A-Z]\w+): (.*(?:\n +.*)*)", done.stdout, re.M
        )
        done.passed, done.warned, done.failed = (
            {check: text for level, check, text in found if level == wanted}
            for wanted in ("ok", "warn", "FAIL")
        )
        assert all("Fix: " in text for text in done.failed.values())
        assert done.returncode == bool(done.failed), done.stderr
        return done

    return run


@pytest.fixture
def deploy(serve, front):
    """A server behind TLS, which knows its public URL."""

    def start(*arguments, env=None, **options):
        public = front()
        server = serve(*arguments, env={"SWML_PROXY_URL_BASE": public.url} | (env or {}), **options)
        public.ports = [server.port]
        return public, server

    return start


def test_a_sound_deployment_passes_with_no_write_and_no_record(doctor, deploy, tmp_path):
    env = KEY | {"OFFHOOK_REQUIRE_SIGNATURES": "true", "SWML_BASIC_AUTH_PASSWORD": None}
    public, server = deploy(clinic.YAML, files=clinic.FILES, env=env)
    done = doctor(public.url, **env)
    assert set(done.passed) == {"TLS", "Store", "Keys", "Auth", "Document", "Webhooks"}
    assert not done.failed
    assert "local address" in done.warned["Address"]

    server.stop()
    assert clinic.effects(tmp_path) == []
    with closing(sqlite3.connect(tmp_path / ".offhook/offhook.db")) as sql:
        tables = [
            row[0] for row in sql.execute("SELECT name FROM sqlite_master WHERE type='table'")
        ]
        filled = {name for name in tables if sql.execute(f"SELECT 1 FROM {name}").fetchone()}
    assert "calls" in tables
    upkeep = {
        "secrets",
        "probe",
        "offhook_format",
        "agents",
        "word_index_data",
        "word_index_config",
    }
    assert filled <= upkeep


@pytest.mark.parametrize(
    ("certificate", "env", "words"),
    [
        ({"days": (-90, -1)}, {}, "Renew the certificate"),
        ({"days": (1, 90)}, {}, "clock"),
        ({"host": "other.example.com"}, {}, "for this host name"),
        ({}, {"SSL_CERT_FILE": None}, "whole chain"),
    ],
)
def test_a_bad_certificate_is_named_and_gets_no_request(doctor, front, certificate, env, words):
    public = front(**certificate)
    assert words in doctor(public.url, **env).failed["TLS"]
    assert public.traffic == b""


@pytest.mark.parametrize(("days", "warns"), [((-85, 5), True), ((-2, 4), False)])
def test_a_certificate_that_is_overdue_for_renewal_is_a_warning(
    doctor, front, upstream, days, warns
):
    public = front(days=days)
    public.ports = [upstream.port]
    assert ("TLS" in doctor(public.url).warned) == warns


def test_an_address_that_cannot_work_is_explained_and_the_config_is_still_checked(doctor, upstream):
    assert "plain HTTP" in doctor(f"https://127.0.0.1:{upstream.port}").failed["TLS"]
    assert "Start Offhook" in doctor(f"https://127.0.0.1:{free_port()}").failed["Address"]
    assert (
        "has no TLS"
        in doctor("http://agent.example.com", HTTP_PROXY=upstream.url).failed["Address"]
    )
    done = doctor(None)
    assert "SWML_PROXY_URL_BASE" in done.failed["Address"]
    assert "Keys" in done.passed


@pytest.mark.parametrize(
    ("status", "headers", "words"),
    [
        (200, {}, "Point this address at Offhook"),
        (301, {"Location": "/elsewhere"}, "follows no redirect"),
        (401, {"WWW-Authenticate": 'Basic realm="Staff"'}, "login of its own"),
        (502, {}, "that the proxy forwards to"),
    ],
)
def test_what_is_not_offhook_is_never_shown_the_password(doctor, upstream, status, headers, words):
    async def answer(request, seen):
        return web.Response(status=status, headers=headers, text="Welcome")

    upstream.answer = answer
    assert words in doctor(upstream.url).failed["Auth"]
    assert not any("Authorization" in seen.headers for seen in upstream.requests)


def test_a_wrong_password_or_signing_key_is_named(doctor, deploy):
    public, _ = deploy(env=KEY)
    wrong = doctor(public.url, SWML_BASIC_AUTH_PASSWORD="another-password", **KEY)
    assert "refuses the operator's login" in wrong.failed["Auth"]
    for key in (None, "PSK-another-key"):
        done = doctor(public.url, SIGNALWIRE_SIGNING_KEY=key)
        assert "SIGNALWIRE_SIGNING_KEY" in done.failed["Auth"]


def test_from_another_machine_it_needs_the_password_and_makes_no_store(doctor, deploy, tmp_path):
    public, _ = deploy()
    laptop = write(tmp_path / "laptop/agent.yaml", "prompt: Hello.\nskills: [math]").parent
    unknown = doctor(public.url, cwd=laptop, SWML_BASIC_AUTH_PASSWORD=None)
    assert "password is not known here" in unknown.failed["Auth"]
    done = doctor(None, "--url", f"localhost:{public.port}", cwd=laptop, **KEY)
    assert not done.failed
    assert "no signature" in done.warned["Auth"]
    assert "differ in these tools: calculate" in done.warned["Document"]
    assert [file.name for file in laptop.iterdir()] == ["agent.yaml"]


def test_webhooks_that_lead_elsewhere_fail_and_are_sent_nothing(doctor, deploy, upstream):
    public, _ = deploy(env={"SWML_PROXY_URL_BASE": upstream.url})
    failure = doctor(public.url).failed["Webhooks"]
    assert f"to {upstream.url}/swaig, not {public.url}/swaig" in failure
    assert not upstream.requests


def test_replicas_that_refuse_each_others_calls_fail(doctor, deploy, serve):
    public, first = deploy()
    public.ports.append(serve(env=first.env | {"OFFHOOK_DATA_DIR": "other"}).port)
    assert "every replica" in doctor(public.url).failed["Webhooks"]


def test_a_database_that_is_down_fails_while_the_rest_is_checked(doctor, deploy):
    need(postgres.programs(), "PostgreSQL")
    with postgres.Cluster() as cluster:
        env = {"OFFHOOK_DATABASE_URL": cluster.new_database()}
        public, _ = deploy(env=env)
        cluster.stop()
        done = doctor(public.url, **env)
        assert list(done.failed) == ["Store"]
        assert "Webhooks" in done.passed
        generated = doctor(public.url, SWML_BASIC_AUTH_PASSWORD=None, **env)
        assert "cannot be used from here" in generated.failed["Store"]


def test_each_agent_of_a_folder_is_checked_by_itself(doctor, deploy):
    files = {
        "agents/sales.yaml": "prompt: Hello.\nskills: [math]",
        "agents/support.yaml": "prompt: Hello.\nskills: [crm]",
        "agents/broken.yaml": "prompt: Hello.\nskills: [maths]",
        "agents/skills/crm.py": NEEDS_A_KEY,
    }
    public, _ = deploy(None, "agents", files=files)
    done = doctor(public.url, "agents")
    assert set(done.failed) == {"broken: Config", "broken: Auth", "support: Keys"}
    assert "broken.yaml:2" in done.failed["broken: Config"]
    assert "did not load" in done.failed["broken: Auth"]
    assert "Set CRM_KEY" in done.failed["support: Keys"]
    assert {"sales: Webhooks", "support: Webhooks"} <= set(done.passed)
    assert list(done.warned) == ["Address"]
