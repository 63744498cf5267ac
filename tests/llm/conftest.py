import pytest

from tests.fakes.models import FAKES, FakeAnthropic, FakeOpenAI


@pytest.fixture(params=FAKES)
def provider(request):
    """Each provider in turn. No request may break its rules."""
    with FAKES[request.param]() as fake:
        yield fake
    assert fake.refusals == []


@pytest.fixture
def model():
    with FakeOpenAI() as fake:
        yield fake
    assert fake.refusals == []


@pytest.fixture
def claude():
    with FakeAnthropic() as fake:
        yield fake
    assert fake.refusals == []


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
