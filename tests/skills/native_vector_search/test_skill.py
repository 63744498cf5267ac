import asyncio
import gc
import re
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook import ConfigError, Harness
from offhook_skills.native_vector_search import keywords, skill
from offhook_skills.native_vector_search import library as libraries
from offhook_skills.native_vector_search.language import SearchLanguage
from offhook_skills.native_vector_search.passages import Passage
from offhook_skills.native_vector_search.skill import NOTHING_FOUND_SEE_PROMPT as NOTHING_FOUND
from offhook_skills.native_vector_search.spelling import likeness
from tests.support.server import ROOT, write
from tests.support.waiting import wait_for

FAQ = {
    "visit.md": "# Parking\nPark behind the building.\n# Internet\nThe Wi-Fi is free.",
    "more/money.csv": "Question,Answer,Keywords\nDo you take cards?,All but Amex.,visa\n",
}
PARKING = "Parking: Park behind the building."


@pytest.mark.parametrize(
    "question, reply",
    [
        ("um where can I get parked", PARKING),
        ("do you have wifi", "Internet: The Wi-Fi is free."),
        ("is there WI-FI?", "Internet: The Wi-Fi is free."),
        ("do you take Visa", "Do you take cards? All but Amex."),
        ("do you take dogs", NOTHING_FOUND),
        ("who designed the oldest building in Paris", NOTHING_FOUND),
        ("what is the", NOTHING_FOUND),
        ('heading:"(* AND', NOTHING_FOUND),
    ],
)
async def test_a_question_gets_its_passage_or_nothing(library, question, reply):
    assert await (await library(FAQ)).ask(question) == reply


async def test_inline_documents_are_searched_with_their_metadata(library):
    refunds = {"id": "faq-3", "text": "Refunds take 5-7 days.", "metadata": {"category": "billing"}}
    agent = await library(FAQ, documents=[refunds, "We close at 5."])
    assert await agent.ask("billing") == await agent.ask("how long for a refund") == refunds["text"]
    assert await agent.ask("when do you close") == "We close at 5."


async def test_a_short_fact_is_found_by_a_question_with_a_word_of_its_own(library):
    facts = {
        "I forgot my password": "To reset your password, open Settings.",
        "I need to cancel my appointment": "Please cancel a day ahead.",
        "where can I park my car": "Parking is free behind the building.",
    }
    agent = await library({}, documents=list(facts.values()))
    assert {question: await agent.ask(question) for question in facts} == facts
    assert await agent.ask("do you have free wifi") == NOTHING_FOUND


async def test_top_k_overrides_max_results(library):
    agent = await library({}, documents=[f"Lot {n} has parking." for n in range(6)], max_results=2)
    assert (await agent.ask("parking")).count("Lot") == 2
    assert (await agent.ask("parking", top_k=5)).count("Lot") == 5
    assert (await agent.call("search_documents", query="x", top_k=0)).status == "invalid"


@pytest.mark.parametrize("words, passages", [(1, 10), (65, 4), (130, 3)])
async def test_a_reply_holds_many_short_passages_or_a_few_long_ones(library, words, passages):
    lots = [f"Lot {n} has parking, {'very ' * words}near." for n in range(12)]
    agent = await library({}, documents=lots, semantic=False)
    assert (await agent.ask("parking")).count("Lot") == passages


@pytest.mark.parametrize("question", ["do you do pass ports", "is it for the d m v"])
async def test_a_word_that_was_heard_in_pieces_is_found(library, question):
    fact = "We take photos for passports and the DMV."
    assert await (await library(FAQ, documents=fact)).ask(question) == fact


async def test_min_score_sets_how_good_a_match_must_be(library):
    agent = await library(FAQ, min_score=0)
    assert await agent.ask("who designed the oldest building in Paris") == PARKING


@pytest.mark.parametrize(
    "code, text, question",
    [
        ("es-MX", "Aceptamos devoluciones en la tienda.", "¿puedo hacer una devolucion?"),
        ("de-DE", "Die Parkplätze sind kostenlos.", "Wo ist der Parkplatz?"),
        ("fr-FR", "Les chiens sont acceptés.", "est-ce que vous acceptez un chien"),
        ("ja-JP", "駐車場は建物の裏にあります。", "駐車場はありますか"),
        ("pl-PL", "Parking jest za budynkiem.", "parking"),
    ],
)
async def test_the_agents_language_decides_the_stemming(library, code, text, question):
    agent = await library(
        {"a.txt": text}, {"languages": [{"name": "x", "code": code, "voice": "v"}]}
    )
    assert await agent.ask(question) == text


async def test_files_that_are_left_out_are_named_and_the_rest_serve(library):
    litter = {".DS_Store": "x", "~$fees.docx": "x", "visit.md~": "x"}
    agent = await library(FAQ | litter | {"fees.pptx": "x", "more/torn.pdf": "x"})
    warnings = [str(warning) for warning in agent.agent.warnings]
    assert [re.search(r"(\S+): left out", w)[1] for w in warnings] == ["fees.pptx", "more/torn.pdf"]
    assert await agent.ask("parking") == PARKING


async def test_an_empty_folder_is_a_warning(library):
    agent = await library({})
    assert "nothing to search" in str(agent.agent.warnings[0])
    assert await agent.ask("parking") == skill.NOTHING_FOUND


async def test_a_missing_folder_fails_the_load_at_its_line(tmp_path):
    yaml = "prompt: Hi\nskills:\n  native_vector_search:\n    directory: gone"
    with pytest.raises(ConfigError, match=r"agent.yaml:4: .*gone does not exist"):
        await Harness(config=write(tmp_path / "agent.yaml", yaml)).__aenter__()


async def test_a_missing_extra_names_the_install_command(library, monkeypatch):
    monkeypatch.setitem(sys.modules, "pdfplumber", None)
    with pytest.raises(ConfigError, match=r'python.* -m pip install.* ".\[documents\]"'):
        await library({"a.pdf": "x"})


async def test_too_many_passages_are_refused(library, monkeypatch):
    monkeypatch.setattr(libraries, "MOST_PASSAGES", 2)
    with pytest.raises(ConfigError, match="over 2 passages"):
        await library(FAQ)


async def test_a_link_that_loops_is_followed_once(library, tmp_path):
    (tmp_path / "faq").mkdir()
    (tmp_path / "faq/again").symlink_to(tmp_path / "faq")
    agent = await library(FAQ)
    assert await agent.ask("parking") == PARKING and not agent.agent.warnings


@pytest.mark.parametrize("afresh_below", [0, 3_000])
async def test_a_reload_reads_only_what_changed_and_keeps_nothing_old(
    library, tmp_path, monkeypatch, afresh_below
):
    monkeypatch.setattr(keywords, "_ALWAYS_AFRESH", afresh_below)
    filler = "\n".join(f"# Topic {n}\nFiller." for n in range(3_000))
    files = FAQ | {"filler.md": filler[: 60_000 if not afresh_below else 200]}
    agent = await library(files, semantic=False)
    read, real = [], libraries.read_files
    monkeypatch.setattr(
        libraries, "read_files", lambda paths, code: real(read.extend(paths) or paths, code)
    )
    first = agent.agent.skills["native_vector_search"]

    async def edit(times):
        for number in range(times):
            write(tmp_path / "faq/visit.md", f"# Parking\nUse lot {'A' * (number + 1)}.")
            await agent.host.load()
            assert await agent.ask("parking") == f"Parking: Use lot {'A' * (number + 1)}."
        await agent.host.settle()
        gc.collect()
        return sum(
            isinstance(o, libraries.LoadedCollection | libraries.Library) for o in gc.get_objects()
        )

    assert await edit(2) >= await edit(10)
    assert {path.name for path in read} == {"visit.md"}
    assert len(first._library._documents) == 3 and len(first._library._keywords._held) == 4
    assert (await agent.ask("wifi")).startswith("Nothing found")
    assert first.find("parking")[0].spoken() == PARKING, "calls in progress keep their documents"


async def test_the_index_goes_when_its_agent_does(tmp_path):
    async with Harness(
        config={"skills": {"gone": {"use": "native_vector_search", "documents": "Hi."}}}
    ):
        assert any("gone" in str(key) for key in skill._libraries)
    await asyncio.sleep(0.01)
    gc.collect()
    assert not any("gone" in str(key) for key in skill._libraries)


@given(st.text(max_size=200))
def test_any_question_can_be_asked(question):
    index = keywords.KeywordIndex(SearchLanguage("en")).update(
        {1: [Passage("a-b", "0 1 x")]}, lambda: None
    )
    assert all(0 < match.coverage <= 1 for match in index.search(question, 3))
    assert "".join(index.rejoined(question).split()) == "".join(question.split())
    assert all(0 <= share <= 1 for share in likeness(question, ["a-b", "", question]))


def test_a_running_server_follows_edits_additions_and_removals(serve, tmp_path):
    yaml = "prompt: Hi\nskills:\n  faq: {use: native_vector_search, directory: faq}"
    phone = serve(yaml, files={f"faq/{name}": text for name, text in FAQ.items()}).dial()
    assert phone.says("search_documents", query="parking") == PARKING
    write(tmp_path / "faq/new.txt", "Parking is on the roof.")
    (tmp_path / "faq/visit.md").unlink()
    wait_for(lambda: phone.says("search_documents", query="parking") == "Parking is on the roof.")


async def test_the_example_in_the_docs_gives_the_reply_that_they_show(tmp_path):
    page = (ROOT / "docs/documents.md").read_text()
    blocks = dict(re.findall(r'```\w+ title="(.+?)"\n(.*?)```', page, re.S))
    for name in ("agent.yaml", "faq/visiting.md"):
        write(tmp_path / name, blocks[name])
    async with Harness(config=tmp_path / "agent.yaml") as agent:
        reply = await agent.call("search_documents", query="where do I park")
    assert f'"response": "{reply.response}"' in page
