import threading

import pytest

from offhook import ConfigError
from offhook_skills.native_vector_search import model_files
from offhook_skills.native_vector_search.skill import NOTHING_FOUND_TRY_HEADINGS
from tests.support.server import offhook, write

FAQ = {"a.md": "# Fees\nA visit is $90.\n# Pets\nDogs are welcome.\n# Vaccinations\nBring proof."}
YAML = "prompt: Hi\nskills:\n  native_vector_search: {documents: Dogs welcome., in_prompt: false}"


@pytest.fixture
def hub(monkeypatch):
    """The machine has no model, and each download fails once `answered` is set."""
    answered = threading.Event()
    answered.attempts = []

    def download(model):
        answered.attempts.append(model)
        assert answered.wait(30)
        raise ConnectionError

    monkeypatch.setattr(model_files, "_in_folder", lambda folder: None)
    monkeypatch.setattr(model_files, "_in_cache", lambda model: None)
    monkeypatch.setattr(model_files, "_downloads", {})
    monkeypatch.setattr(model_files, "_download", download)
    answered.set()
    yield answered
    answered.set()


async def test_a_miss_gets_the_nearest_headings_and_they_find_the_answer(hub, library):
    agent = await library(FAQ, in_prompt=False)
    assert "keywords alone" in str(agent.agent.warnings[0])
    advice, *headings = (await agent.ask("does he need his vaxination")).splitlines()
    assert advice == NOTHING_FOUND_TRY_HEADINGS and headings == ["Vaccinations", "Fees", "Pets"]
    assert await agent.ask(headings[0]) == "Vaccinations: Bring proof."


async def test_the_list_of_headings_stays_short(hub, library):
    agent = await library({"a.md": "".join(f"# Topic {n}\nText.\n" for n in range(900))})
    assert 1_000 < len(await agent.ask("puppy")) < 1_500


async def test_a_slow_download_holds_up_no_agent_and_is_started_once(hub, library, monkeypatch):
    hub.clear()
    monkeypatch.setattr(model_files, "DOWNLOAD_WAIT_SECONDS", 0.05)
    for name in "ab":
        agent = await library(FAQ, {"name": name}, in_prompt=False)
        assert "it has taken over" in str(agent.agent.warnings[0])
    assert hub.attempts == [model_files.DEFAULT_MODEL]


@pytest.mark.parametrize("options", [{"semantic": True}, {"model": "a/b"}])
async def test_a_model_that_the_config_asks_for_is_required(hub, library, options):
    with pytest.raises(ConfigError, match="set model_directory"):
        await library(FAQ, in_prompt=False, **options)


async def test_another_language_is_searched_by_keywords_with_a_warning(hub, library):
    agent = await library({"a.txt": "Aceptamos perros."}, in_prompt=False, language="es")
    assert "knows only English" in str(agent.agent.warnings[0]) and not hub.attempts
    assert await agent.ask("perro") == "Aceptamos perros."


def test_check_passes_and_says_that_the_hub_refused(upstream, tmp_path):
    write(tmp_path / "agent.yaml", YAML)
    env = {"HF_ENDPOINT": upstream.url, "HF_HOME": str(tmp_path / "hub")}
    checked = offhook("check", cwd=tmp_path, env=env)
    assert checked.returncode == 0 and "keywords alone" in checked.stdout + checked.stderr


def test_scenarios_run_by_keywords_and_reach_no_hub(upstream, tmp_path):
    write(tmp_path / "agent.yaml", YAML)
    step = "{call: search_documents, args: {query: dogs}, expect: {says: welcome}}"
    write(tmp_path / "tests/faq.yaml", f"- name: Dogs\n  steps: [{step}]")
    env = {"HF_ENDPOINT": upstream.url, "HF_HOME": str(tmp_path / "hub")}
    tested = offhook("test", cwd=tmp_path, env=env)
    assert tested.returncode == 0, tested.stdout + tested.stderr
    assert not upstream.requests
