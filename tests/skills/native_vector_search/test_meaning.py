import shutil
import sys
import threading
from functools import partial

import pytest

from offhook import ConfigError
from offhook_skills.native_vector_search import library as libraries
from offhook_skills.native_vector_search import meaning, model_files
from offhook_skills.native_vector_search.model_files import DEFAULT_MODEL
from offhook_skills.native_vector_search.skill import NOTHING_FOUND
from tests.bench.suites import search_quality
from tests.support.models import hub_env
from tests.support.server import write
from tests.support.waiting import wait_for

FAQ = {"a.md": "# Pets\nDogs are welcome.\n# Fees\nA visit is $90. Quote code ZQ7 at the desk."}


@pytest.fixture(scope="module")
def model():
    """The folder that the default model was downloaded to."""
    try:
        return model_files.find_model(DEFAULT_MODEL, is_required=True).tokenizer.parent
    except model_files.ModelUnavailable as error:
        pytest.skip(str(error))


@pytest.fixture
def library(library):
    """These tests are of the quick search, so they do without the larger models."""
    return partial(library, thorough=False)


def test_a_large_collection_is_searched_by_meaning_by_default(model, serve):
    folder = search_quality.SETS / "tuning"
    files = {
        f"faq/{name}.md": (folder / name / "documents/faq.md").read_text()
        for name in ("winery", "optician")
    }
    yaml = "prompt: Hi\nskills:\n  native_vector_search: {directory: faq, thorough: false}"
    phone = serve(yaml, files=files, env=hub_env()).dial()
    assert "leashed dogs" in phone.says("search_documents", query="um is my puppy okay to come")
    assert phone.says("search_documents", query="who won the election") == NOTHING_FOUND


async def test_a_code_that_means_nothing_to_the_model_is_found(model, library):
    assert "ZQ7" in await (await library(FAQ, in_prompt=False)).ask("zq7")


async def test_a_business_may_deal_in_a_subject_that_is_unrelated_to_others(model, library):
    fact = "Our attorneys appear in court for traffic offenses."
    agent = await library({}, documents=fact, in_prompt=False)
    assert await agent.ask("I have to see a judge next week") == fact


async def test_a_min_score_for_keywords_is_not_applied_to_meaning(model, library):
    agent = await library(FAQ, in_prompt=False, min_score=0.9)
    assert "min_score is not used" in str(agent.agent.warnings[0])
    assert await agent.ask("can I bring my puppy") == "Pets: Dogs are welcome."
    agent = await library(FAQ, in_prompt=False, min_score=0.9, semantic=True)
    assert await agent.ask("can I bring my puppy") == NOTHING_FOUND


async def test_agents_share_one_loaded_model_and_the_index_of_one_folder(model, library):
    options = {"b": {}, "c": {"documents": [{"text": "We sell stamps."}]}}
    agents = [await library(FAQ, {"id": "a"}, in_prompt=False)]
    agents += [await library({}, {"id": id}, in_prompt=False, **options[id]) for id in options]
    first, second, other = (each.agent.skills["native_vector_search"]._edition for each in agents)
    assert first.meanings is second.meanings
    assert len(other.passages) == len(first.passages) + 1
    assert other.meanings._embedder is first.meanings._embedder


async def test_a_model_beside_the_packages_needs_no_hub(model, library, tmp_path, monkeypatch):
    shutil.copytree(model, tmp_path / "installed/nobody/model")
    monkeypatch.setattr(model_files, "INSTALLED_MODELS", tmp_path / "installed")
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    agent = await library(FAQ, in_prompt=False, model="nobody/model")
    assert await agent.ask("can I bring my puppy") == "Pets: Dogs are welcome."


async def test_the_model_can_come_from_a_folder(model, library, tmp_path):
    shutil.copytree(model, tmp_path / "model")
    agent = await library(FAQ, semantic=True, model_directory=str(tmp_path / "model"))
    assert await agent.ask("can I bring my puppy") == "Pets: Dogs are welcome."


async def test_an_edit_embeds_only_the_passage_that_changed(model, library, tmp_path, monkeypatch):
    agent = await library(FAQ, semantic=True)
    embedded, real = [], meaning.Embedder.embed
    monkeypatch.setattr(
        meaning.Embedder, "embed", lambda self, text: real(self, embedded.append(text) or text)
    )
    write(tmp_path / "faq/a.md", FAQ["a.md"].replace("Dogs", "Cats"))
    await agent.host.load()
    assert embedded == ["Pets: Cats are welcome.", "Cats are welcome."]
    kept = agent.agent.skills["native_vector_search"]._library._meanings._vectors
    assert not any("Dogs" in text for text in kept)


async def test_an_empty_folder_finds_nothing(model, library):
    assert await (await library({}, semantic=True)).ask("pets") == NOTHING_FOUND


@pytest.mark.parametrize(
    "options, cause",
    [
        ({"language": "es"}, "knows only English"),
        ({"model": "a/b", "model_directory": "gone"}, "not both"),
        ({"model_directory": "gone"}, "has no tokenizer.json"),
    ],
)
async def test_a_model_that_will_not_do_fails_the_load(library, options, cause):
    with pytest.raises(ConfigError, match=cause):
        await library(FAQ, semantic=True, **options)


@pytest.fixture
def gate(monkeypatch):
    """Every folder counts as large, and each passage waits for a release before it is embedded."""
    gate, real = threading.Semaphore(0), meaning.Embedder.embed
    gate.embedded = []

    def embed(self, text):
        if threading.current_thread().name == "offhook-embedding":
            gate.embedded.append(text)
            assert gate.acquire(timeout=30)
        return real(self, text)

    monkeypatch.setattr(libraries, "MOST_EMBEDDED_AT_LOAD", 1)
    monkeypatch.setattr(meaning.Embedder, "embed", embed)
    return gate


def embedding_ends():
    wait_for(lambda: all(thread.name != "offhook-embedding" for thread in threading.enumerate()))


async def test_a_large_folder_answers_by_keywords_until_it_is_embedded(model, library, gate):
    agent = await library(FAQ, semantic=True, min_score=0.2)
    assert "2 passages are being embedded" in str(agent.agent.warnings[0])
    assert await agent.ask("are dogs allowed") == "Pets: Dogs are welcome."
    assert (await agent.ask("can my puppy wait by the desk")).startswith("Nothing found")
    gate.release(100)
    embedding_ends()
    assert await agent.ask("can I bring my puppy") == "Pets: Dogs are welcome."


async def test_embedding_stops_with_its_agent(model, library, gate):
    agent = await library(FAQ, semantic=True)
    wait_for(lambda: gate.embedded)
    await agent.host.close()
    gate.release(2)
    embedding_ends()
    assert len(gate.embedded) == 1


async def test_a_single_sentence_is_found_by_its_meaning(model, library):
    fact = "Parking is free behind the building."
    agent = await library({}, semantic=True, documents=fact)
    assert await agent.ask("where do I leave my car") == fact
