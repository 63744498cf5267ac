import json

import pytest

from offhook import ConfigError, keep_secret
from tests.support.server import offhook, write

GUIDE = "# Guide\n## Parking\nPark behind the building.\n## Pets\nDogs are welcome."


def section(agent):
    (documents,) = agent.agent.skills["native_vector_search"].prompt_sections()
    return documents


def facts(characters):
    return [f"Fact {number:04} {'x' * 89}." for number in range(characters // 100)]


async def test_a_small_collection_is_in_the_prompt_with_each_heading_once(library):
    hidden = {"text": "We close at 5.", "id": "never-said"}
    documents = section(await library({"a.md": GUIDE}, documents=[hidden]))
    assert documents.bullets == ["We close at 5."]
    assert [(part.title, part.bullets) for part in documents.subsections] == [
        ("Guide", ["Parking: Park behind the building.", "Pets: Dogs are welcome."])
    ]
    assert "search_documents" not in documents.body


@pytest.mark.parametrize(
    "characters, in_prompt, is_there",
    [(8_000, None, True), (8_100, None, False), (8_100, True, True), (100, False, False)],
)
async def test_size_decides_unless_the_option_does(library, characters, in_prompt, is_there):
    agent = await library({}, documents=facts(characters), in_prompt=in_prompt, semantic=False)
    assert section(agent).bullets == (facts(characters) if is_there else [])
    assert ("search_documents" in section(agent).body) != is_there
    assert ("in your prompt" in agent.agent.tools["search_documents"].description) == is_there
    assert "Fact 0000" in await agent.ask("fact 0000")


async def test_a_collection_too_large_for_any_prompt_is_refused(library):
    with pytest.raises(ConfigError, match="over 100,000 characters"):
        await library({"a.txt": "\n\n".join(facts(101_000))}, in_prompt=True)


async def test_a_folder_that_grows_leaves_the_prompt(library, tmp_path):
    agent = await library({"a.md": GUIDE}, semantic=False)
    write(tmp_path / "faq/b.txt", "\n\n".join(facts(8_000)))
    await agent.host.load()
    assert not section(agent).subsections and "search_documents" in section(agent).body


async def test_a_key_in_a_document_is_masked_as_it_is_in_a_reply(library):
    keep_secret("sk-live-0123456789")
    agent = await library({"a.txt": "The key is sk-live-0123456789."})
    assert "The key is" in str(section(agent)) and "0123456789" not in str(section(agent))


def test_the_served_prompt_has_a_documents_text_as_text(serve):
    yaml = "prompt: Hi\nskills:\n  faq: {use: native_vector_search, directory: faq}"
    text = "# Top ${a}\n## Under %{b}\nSay ${global_data.pin} and {{ 6 * 7 }}."
    served = json.dumps(serve(yaml, files={"faq/a.md": text}).dial().document)
    assert (
        "Top $ {a}" in served and "Under % {b}: Say $ {global_data.pin} and {{ 6 * 7 }}." in served
    )


def test_a_small_collection_loads_none_of_the_models_libraries(tmp_path):
    write(tmp_path / "agent.yaml", "prompt: Hi\nskills:\n  native_vector_search: {documents: Hi.}")
    checked = offhook("check", cwd=tmp_path, env={"PYTHONPROFILEIMPORTTIME": "1"})
    imported = {line.rpartition("|")[2].strip() for line in checked.stderr.splitlines()}
    assert checked.returncode == 0 and "tantivy" in imported
    assert not imported & {"numpy", "onnxruntime", "tokenizers", "huggingface_hub"}
