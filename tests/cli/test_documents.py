import re
import shutil

from tests.support.server import ROOT, offhook, write

PAGE = (ROOT / "docs/document-formats.md").read_text()


def documents(folder, *arguments):
    for name, text in re.findall(r'^```\w+ title="(.+?)"\n(.*?)^```', PAGE, re.M | re.S):
        write(folder / name, text)
    return offhook("documents", *arguments, cwd=folder)


def test_the_command_prints_what_the_docs_show(tmp_path):
    [shown] = re.findall(r"^\$ offhook documents\n(.*?)^```", PAGE, re.M | re.S)
    assert documents(tmp_path).stdout.strip() == shown.strip()


def test_a_file_that_was_left_out_is_named(tmp_path):
    write(tmp_path / "faq/menu.pages", "x")
    assert "menu.pages: left out" in documents(tmp_path).stderr


def test_an_unknown_skill_is_refused_with_those_that_have_documents(tmp_path):
    result = documents(tmp_path, "--skill", "menu")
    assert result.returncode == 1 and "These do: faq" in result.stderr


def test_the_docs_example_of_reading_a_sheet_runs():
    [example] = re.findall(r"^```python\n(.*?)^```", PAGE, re.M | re.S)
    names = {}
    exec(example, names)
    assert names["sheet"].skipped == ["Line 1 is above the header, and was left out."]


def test_an_agent_with_a_pdf_passes_its_scenarios(tmp_path):
    documents(tmp_path)
    shutil.copy(ROOT / "tests/skills/native_vector_search/files/filled-form.pdf", tmp_path / "faq")
    step = "{call: search_documents, args: {query: call-out fee}, expect: {says: '95'}}"
    write(tmp_path / "agent.test.yaml", f"scenarios:\n  - {{name: fee, steps: [{step}]}}")
    result = offhook("test", cwd=tmp_path)
    assert result.returncode == 0, result.stdout
