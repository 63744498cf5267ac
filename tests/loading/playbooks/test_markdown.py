import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook.loading.playbooks.markdown import LARGEST_FILE, UnreadablePlaybook, read_skill_file


def skill(frontmatter, body="Be kind."):
    return f"---\n{frontmatter}\n---\n{body}\n".encode()


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Use when: a caller wants a refund", "Use when: a caller wants a refund"),
        ("Use when: this\n  or: that", "Use when: this or: that"),
        ("\n  On the next line", "On the next line"),
        (
            "Wrapped without\nan indent, see\nhttps://a.example",
            "Wrapped without an indent, see https://a.example",
        ),
        (">-\n  Folded: over\n  # two lines", "Folded: over # two lines"),
        ("|\n  Kept\n  apart", "Kept apart"),
        ('"Quoted: \\"yes\\""  # why', 'Quoted: "yes"'),
        ("'It''s fine'", "It's fine"),
        ('"Refund" requests', '"Refund" requests'),
        ("[Beta] Refunds", "[Beta] Refunds"),
        ("`git` and @mentions, *bold* & 100%", "`git` and @mentions, *bold* & 100%"),
        ("Form #7 requests # a comment", "Form #7 requests"),
        ("no", "no"),
    ],
)
def test_a_description_means_what_was_typed(written, meant):
    file = read_skill_file(skill(f"description: {written}\nname: refunds"))
    assert (file.name, file.description, file.body) == ("refunds", meant, "Be kind.")


def test_other_keys_cannot_spoil_a_file():
    others = "argument-hint: [a] [b]\nmetadata:\n  name: other\n  description: x\ntags:\n- a"
    file = read_skill_file(skill(f"name: refunds\n{others}\ndescription: Refunds"))
    assert (file.name, file.description) == ("refunds", "Refunds")


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_a_file_reads_the_same_however_it_was_saved(ending):
    clean = skill("name: café\ndescription: Été", "One\n\n---\n\nTwo")
    saved = "\ufeff\n" + clean.decode().replace("---\n", "--- \n", 2)
    assert read_skill_file(saved.replace("\n", ending).encode()) == read_skill_file(clean)


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        (b"# Refunds", 1, 'should start with "---"'),
        (b"\n---\nname: a", 2, "closing"),
        (skill("name: a\ndescription: [open"), 3, "not valid YAML"),
        (skill("name: a\ndescription: [a, b]"), 3, "should be text"),
        (skill("name: a\nname: b"), 3, "repeated"),
        (skill("name: a") + b"caf\xe9", 5, "UTF-8"),
        (skill("name: a", "x" * LARGEST_FILE), 0, "256 KiB"),
    ],
    ids=range(7),
)
def test_a_fault_is_named_with_its_line(content, line, words):
    with pytest.raises(UnreadablePlaybook, match=words) as caught:
        read_skill_file(content)
    assert caught.value.line == line


@given(st.text(st.characters(min_codepoint=32, max_codepoint=0x2FF)))
def test_any_quoted_description_comes_back(text):
    file = read_skill_file(skill(f"description: {json.dumps(text)}"))
    assert file.description == " ".join(text.split())


@given(st.lists(st.sampled_from([*"\n\n :#\"'[]{}|>&*!\t\0a", "---", "name:", "description:"])))
def test_any_frontmatter_is_read_or_refused_in_words(pieces):
    with suppress(UnreadablePlaybook):
        assert read_skill_file(skill("".join(pieces))).body.endswith("Be kind.")
