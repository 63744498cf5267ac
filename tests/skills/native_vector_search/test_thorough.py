import threading

import pytest

from offhook import ConfigError, Offhook
from offhook_skills.native_vector_search import model_files, reply, skill, thorough
from offhook_skills.native_vector_search.language import SearchLanguage
from offhook_skills.native_vector_search.meaning import Embedder
from offhook_skills.native_vector_search.passages import Passage
from offhook_skills.native_vector_search.skill import NOTHING_FOUND
from offhook_skills.native_vector_search.sounds import SoundIndex
from tests.bench.suites.search_quality import whole_passages
from tests.support.server import write
from tests.support.waiting import wait_for

FAQ = {
    "a.md": "# Pets\nDogs are welcome.\n# Fees\nA visit is $90. Quote code ZQ7 at the desk.\n"
    "# Windows\nWe wash the inside.\n# Laundry\nWe fold one load.\n# Hours\nWe open at nine."
}
MONUMENTS = (
    "Monuments: Granite and bronze markers take ten to fourteen weeks to make. "
    "We can also add a final date to an existing stone for $225."
)
# PyTorch gives these as the first five numbers of tokens 6 and 26, from the published weights.
REFERENCE = {
    MONUMENTS: [0.139, -0.087, 0.002, 0.017, -0.21, 0.116, 0.1, 0.012, 0.188, -0.156],
    f"passage: {MONUMENTS}": [
        -0.801,
        0.729,
        0.313,
        0.417,
        -0.172,
        -1.19,
        0.72,
        0.309,
        0.388,
        -0.113,
    ],
}


@pytest.fixture(scope="module")
def models():
    """The quick model and the two larger ones, which stay loaded for these tests."""
    names = model_files.DEFAULT_MODEL, *model_files.THOROUGH_MODELS
    try:
        return [Embedder.shared(model_files.find_model(name, is_required=True)) for name in names]
    except model_files.ModelUnavailable as error:
        pytest.skip(str(error))


def test_the_converted_models_agree_with_pytorch(models):
    for model, (text, expected) in zip(models[1:], REFERENCE.items(), strict=True):
        numbers = model.tokens(text)[[6, 26], :5].ravel()
        assert numbers == pytest.approx(expected, abs=0.08 * max(map(abs, expected)))


async def test_by_default_it_finds_what_is_misheard_and_nothing_that_is_unrelated(models, library):
    agent = await library(FAQ, in_prompt=False)
    assert not agent.agent.warnings
    assert (await agent.ask("um do you guys do win does")).startswith("Windows")
    assert await agent.ask("Can I bring my puppy?", top_k=1) == "Pets: Dogs are welcome."
    assert "ZQ7" in await agent.ask("zq7")
    assert await agent.ask("Who was the first man on the moon?") == NOTHING_FOUND
    for odd in ("?", "um", "\u200b", "dog " * 250):
        assert await agent.ask(odd)


async def test_a_request_finds_nothing_unless_it_is_for_this_trade(models, library):
    flowers = "Bouquets: We arrange fresh flowers, and bring them to any address in town."
    teeth = "Fillings: Our dentists repair cavities and broken teeth in one visit."
    florist = await library({}, {"id": "florist"}, documents=flowers, in_prompt=False)
    dentist = await library({}, {"id": "dentist"}, documents=teeth, in_prompt=False)
    roses, molar = "can i get a dozen roses for my wife", "um my back molar is killing me"
    assert [await florist.ask(roses), await florist.ask(molar)] == [flowers, NOTHING_FOUND]
    assert [await dentist.ask(roses), await dentist.ask(molar)] == [NOTHING_FOUND, teeth]
    assert await dentist.ask("do you have any fresh lobster in today") == NOTHING_FOUND


async def test_trivia_is_answered_when_the_documents_are_about_it(models, library):
    fact = "Leonardo painted the Mona Lisa, and our copy hangs in room four."
    agent = await library({}, documents=fact, thorough=True)
    assert await agent.ask("who painted the mona lisa") == fact


async def test_an_upper_heading_tells_like_passages_apart(models, library):
    towns = "Ashby", "Brandon", "Corfe", "Denton", "Elgin", "Fenwick"
    page = "".join(f"# {town}\n## Hours\nWe open at nine.\n" for town in towns)
    agent = await library({"a.md": page}, thorough=True)
    assert (await agent.ask("how early could I pop in at the elgin shop")).startswith("Elgin")


async def test_min_score_still_decides_what_finds_nothing(models, library):
    strict = await library(FAQ, in_prompt=False, semantic=True, min_score=0.9)
    assert await strict.ask("can I bring my puppy") == NOTHING_FOUND
    lax = await library(FAQ, in_prompt=False, semantic=True, min_score=0)
    assert await lax.ask("who was the first man on the moon") != NOTHING_FOUND


async def test_an_edit_is_read_alone_and_the_quick_search_serves_if_that_is_slow(
    models, library, tmp_path, monkeypatch
):
    agent = await library(FAQ, semantic=True)
    read, released, real = [], threading.Event(), thorough.ModelPair.passage

    def passage(self, text):
        read.append(text)
        assert released.wait(30)
        return real(self, text)

    monkeypatch.setattr(thorough.ModelPair, "passage", passage)
    monkeypatch.setattr(skill, "THOROUGH_WAIT_SECONDS", 0.01)
    write(tmp_path / "faq/a.md", FAQ["a.md"].replace("Dogs", "Cats"))
    await agent.host.load()
    assert "larger models are still" in str(agent.agent.warnings[0])
    assert (await agent.ask("can I bring my kitten")).startswith("Pets: Cats")
    released.set()
    wait_for(lambda: agent.agent.skills["native_vector_search"]._edition.thorough)
    assert read == ["Pets: Cats are welcome."]
    assert (await agent.ask("do you do win does")).startswith("Windows")


async def test_a_server_starts_without_waiting_for_the_larger_models(models, tmp_path, monkeypatch):
    released, real = threading.Event(), thorough.ModelPair.passage
    monkeypatch.setattr(
        thorough.ModelPair, "passage", lambda *given: released.wait(30) and real(*given)
    )
    monkeypatch.setattr(skill, "THOROUGH_WAIT_SECONDS", None)
    options = "{documents: Dogs are welcome., in_prompt: false}"
    write(tmp_path / "agent.yaml", f"prompt: a\nskills: {{native_vector_search: {options}}}")
    app = Offhook(tmp_path / "agent.yaml", env={"OFFHOOK_DATA_DIR": str(tmp_path / "data")})
    async with app.lifespan():
        [search] = app.list_skills()
        assert search.find("can I bring my puppy") and not search._edition.thorough
        released.set()
        wait_for(lambda: search._edition.thorough)


async def test_missing_larger_models_warn_unless_they_are_asked_for(models, library, monkeypatch):
    def download(model):
        raise ConnectionError

    monkeypatch.setattr(model_files, "_in_folder", lambda folder: None)
    monkeypatch.setattr(model_files, "_downloads", {})
    monkeypatch.setattr(model_files, "_download", download)
    agent = await library(FAQ, semantic=True)
    assert "without the larger models: cannot download" in str(agent.agent.warnings[0])
    assert await agent.ask("can I bring my puppy") == "Pets: Dogs are welcome."
    with pytest.raises(ConfigError, match="cannot download"):
        await library(FAQ, thorough=True)


async def test_the_quick_search_serves_if_the_larger_models_crash(models, library, monkeypatch):
    def passage(self, text):
        raise MemoryError

    monkeypatch.setattr(thorough.ModelPair, "passage", passage)
    agent = await library(FAQ, semantic=True)
    assert "without the larger models: MemoryError" in str(agent.agent.warnings[0])
    assert await agent.ask("can I bring my puppy") == "Pets: Dogs are welcome."


@pytest.mark.parametrize(
    "options, cause",
    [({"semantic": False}, "by meaning"), ({"language": "es"}, "English"), ({}, "too much")],
)
async def test_what_it_cannot_search_fails_the_load(models, library, monkeypatch, options, cause):
    monkeypatch.setattr(skill, "LARGEST_THOROUGH", 10)
    with pytest.raises(ConfigError, match=cause):
        await library(FAQ, thorough=True, **options)


@pytest.mark.parametrize(
    "question, places",
    [
        ("we have four paul bearers", [0]),
        ("should I pack a launch", [1]),
        ("is it the same lady", []),
        ("is lunch included", []),
    ],
)
def test_only_a_misheard_word_is_matched_by_sound(question, places):
    texts = ["Pallbearers are free.", "We serve lunch.", "We fold one load."]
    assert list(SoundIndex(texts, SearchLanguage("en")).search(question)) == places


def test_a_reply_is_short_when_one_passage_wins_and_long_when_none_does():
    ranked = [Passage(f"Topic {number}", "word " * 40) for number in range(30)]
    clear = dict.fromkeys(ranked, 0.001) | {ranked[0]: 0.97}
    assert reply.worth_saying(ranked, clear) == ranked[:3]
    flat = reply.worth_saying(ranked, dict.fromkeys(ranked, 1 / 30))
    assert 2_400 < len(reply.written(flat)) <= 2_700


def test_shared_headings_are_said_once_and_stay_with_their_passages():
    said = reply.written(
        [
            Passage("Hours", "Nine to five.", "Uptown"),
            Passage("Hours", "Ten to six.", "Downtown"),
            Passage("", "We take cards."),
            Passage("Parking", "None.", "Uptown"),
        ]
    )
    assert whole_passages(said) == [
        ("Uptown", "Hours: Nine to five."),
        ("Uptown", "Parking: None."),
        ("", "Downtown, Hours: Ten to six."),
        ("", "We take cards."),
    ]
