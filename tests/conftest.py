import gc
import os

import pytest
from hypothesis import HealthCheck, settings

from offhook.telemetry import secrets
from tests.fakes.http import FakeHttp
from tests.support import postgres, processes
from tests.support.programs import need
from tests.support.server import Server, clean_env, write

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("FUZZ_EXAMPLES", 100)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Many tests spend their time waiting, so two more workers keep the cores busy."""
    return (yield) + 2


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """Imports make millions of objects that last, so the garbage collector need not visit them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(20_000)
        gc.enable()


@pytest.fixture(scope="session", autouse=True)
def _commands_are_forked():
    with processes.forking(clean_env()):
        yield


@pytest.fixture(autouse=True)
def _secrets_end_with_their_test(monkeypatch):
    own = {skill: dict(known) for skill, known in secrets._process._by_skill.items()}
    monkeypatch.setattr(secrets._process, "_by_skill", own)
    secrets._forget_spellings()


@pytest.fixture
def serve(tmp_path):
    """Start a real server on this YAML, with any other files by path. It stops with the test."""
    servers = []

    def start(yaml=None, *arguments, files=None, wait=True, **options):
        if yaml:
            write(tmp_path / "agent.yaml", yaml)
        for name, text in (files or {}).items():
            write(tmp_path / name, text)
        servers.append(Server(tmp_path, *arguments, **options))
        return servers[-1].start(wait)

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def upstream():
    with FakeHttp() as fake:
        yield fake


@pytest.fixture(scope="session")
def cluster():
    need(postgres.programs(), "PostgreSQL")
    with postgres.Cluster(durable=False) as running:
        yield running


@pytest.fixture(params=["sqlite", "postgres"])
def database_env(request):
    """The variables for an empty store, once for each kind."""
    if request.param == "sqlite":
        return {}
    return {"OFFHOOK_DATABASE_URL": request.getfixturevalue("cluster").new_database()}
