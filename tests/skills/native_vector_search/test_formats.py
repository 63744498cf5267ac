import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook.skill.sheets import SheetError, parse_grid
from offhook_skills.native_vector_search import reading
from offhook_skills.native_vector_search.formats.markdown import read_markdown
from offhook_skills.native_vector_search.formats.sheet import read_sheets
from offhook_skills.native_vector_search.formats.web_page import read_html
from offhook_skills.native_vector_search.passages import LONGEST_PASSAGE, read_text, to_document

TWO = ["Parking: Park behind the café.", "Fees: A visit is $90."]
ASKED = ["Where do I park? Behind the café, on the left.", "Is it free? Yes."]
SHEET = 'Question,Answer\nWhere do I park?,"Behind the café, on the left."\nIs it free?,Yes.\n'
PLAIN = "Parking\nPark behind\nthe café.\n\nFees\nA visit is $90.\n"


@pytest.mark.parametrize(
    "name, text",
    [
        ("a.md", "# Parking\nPark [behind](http://x.test) the *café*.\n# Fees\nA visit is $90"),
        ("a.md", "#Parking\nPark behind the café.\n#Fees\nA visit is ~~$80~~ $90."),
        ("a.md", "**Parking**\n\nPark behind the café.\n\n**Fees**\nA visit is $90."),
        (
            "a.md",
            "---\ntitle: x\n---\nParking\n===\nPark behind the café.<!-- no -->\n\n# "
            "Fees\nA visit is $90.",
        ),
        (
            "a.HTM",
            "<nav>Home</nav><h2>Parking</h2><p>Park <b>be</b>hind<br>the "
            "caf&eacute;.<script>x</script><h2>Fees</h2><p>A visit is $90.",
        ),
        (
            "a.html",
            "<details><summary>Parking</summary>Park behind the "
            "café.</details><details><summary>Fees</summary>A visit is $90.</details>",
        ),
        (
            "a.html",
            "<button><h3>Parking</h3></button><div hidden>Park behind the "
            "café.</div><h3>Fees</h3>A visit is $90.",
        ),
        ("a.html", "<p><b>Parking</b><br>Park behind the café.<p><b>Fees</b><br>A visit is $90."),
        ("a.txt", PLAIN),
        ("a.txt", PLAIN.replace("é", "e\u0301").replace("$90", "\x1b[1m$90\x1b[0m")),
        ("a.txt", "Parking\n-------\n\nPark behind the café.\n\nFees\n---\n- A visit is $90"),
    ],
)
def test_a_document_is_split_by_heading_and_loses_its_markup(read, name, text):
    assert read(name, text) == (TWO, [])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_encodings_and_line_endings_change_nothing(read, encoding, ending):
    assert read("a.txt", PLAIN.replace("\n", ending).encode(encoding)) == (TWO, [])
    assert read("a.csv", SHEET.replace("\n", ending).encode(encoding)) == (ASKED, [])


def test_an_old_windows_file_is_read_in_the_code_page_of_its_language(read):
    text = "Парковка находится за зданием."
    assert read("a.txt", text.encode("cp1251"), "ru") == ([text], [])


def test_a_passage_names_the_headings_above_it(read):
    said, _ = read("a.md", "# Whitening\n## Cost\n$300\n## Closed in July\n# Braces\nFrom age 9.")
    assert said == ["Whitening, Cost: $300.", "Whitening: Closed in July.", "Braces: From age 9."]


@pytest.mark.parametrize(
    "name, form",
    [("a.txt", "{}\n{}\n"), ("a.md", "**{}**\n{}\n"), ("a.html", "<p><strong>{}</strong> {}")],
)
def test_questions_are_split_with_no_blank_line_between_them(read, name, form):
    pairs = (line.replace("? ", "?|").split("|") for line in ASKED)
    assert read(name, "".join(form.format(*pair) for pair in pairs)) == (ASKED, [])


def test_the_lines_of_a_price_list_do_not_run_together(read):
    assert read("a.txt", "Fees\nVisit\t$90\nX-ray\t$40")[0] == ["Fees: Visit, $90. X-ray, $40."]


def test_a_pages_footer_is_no_part_of_its_last_section(read):
    said, _ = read("a.html", "<h2>Fees</h2>A visit is $90.<footer>Call 555-0100.</footer>")
    assert said == [TWO[1], "Call 555-0100."]


def test_each_row_of_a_table_names_its_columns(read):
    table = (
        "<table><tr><th>Day<th>Morning<th>Evening<tr><td>Mon<td rowspan=2>open<td>shut"
        "<tr><td>Tue<td>open</table>"
    )
    assert read("a.html", table)[0] == [
        "Day: Mon, Morning: open, Evening: shut. Day: Tue, Morning: open, Evening: open."
    ]


@pytest.mark.parametrize(
    "text",
    [
        "Question;Answer\nWhere do I park?;Behind the café, on the left.\nIs it free?;Yes.",
        "sep=;\nFrage;Antwort\nWhere do I park?;Behind the café, on the left.\nIs it free?;Yes.",
        "Q\tA\nWhere do I park?\tBehind the café, on the left.\n\t\nIs it free?\tYes.",
        "Questions and answers,\nExported in May,\n,\n" + SHEET + ",\n,\n",
        SHEET.replace("Question,Answer\n", ""),
        SHEET.replace("Question,Answer", "What they say,What we say"),
        SHEET.replace("Question,Answer", " CUSTOMER_QUESTION: ,answerText*"),
        SHEET.replace("café, on", "café,\non"),
        SHEET + "Question,Answer\n",
        SHEET.replace("Yes.", "<p>Yes.</p>").replace("the café", "the&nbsp;<b>café</b>"),
        SHEET.replace("Is it free?", "**Is it free?**").replace("left", "[left](https://x.test)"),
        'Question ID,Our answer,Notes,Question\n1,"Behind the café, on the '
        'left.",Private,Where do I park?\n2,Yes.,,Is it free?',
    ],
)
def test_a_sheet_reads_the_same_however_it_was_saved(read, text):
    assert read("a.csv", text) == (ASKED, [])


@pytest.mark.parametrize(
    "row, cause",
    [("Open late?,", "has no answer"), ("Open late?,No, never", "more cells than")],
)
def test_a_bad_row_is_reported_by_line_and_the_rest_are_kept(read, row, cause):
    said, [warning] = read("a.csv", SHEET + row)
    assert said == ASKED
    assert "line 4" in warning and cause in warning


@pytest.mark.parametrize(
    "name, content, cause",
    [
        ("a.csv", SHEET + 'Why?,"Because\nHow?,So', "line 4 has a stray or unclosed quote"),
        ("a.txt", bytes(range(256)) * 4, "not plain text"),
        ("a.txt", r"{\rtf1\ansi Parking}", "not plain text"),
        ("a.md", "\n", "has no text"),
        ("a.csv", "", "has no text"),
        ("a.pdf", "%PDF-1.4 and no more", "damaged"),
        ("a.docx", "not a zip", "damaged or has a password"),
        ("a.txt", b"x" * (reading.LARGEST_TEXT_MB * 2**20 + 1), "over 20 MB"),
    ],
    ids=lambda value: str(value[:12]),
)
def test_a_file_that_cannot_be_read_says_why(read, name, content, cause):
    said, [warning] = read(name, content)
    assert not said and cause in warning


def from_markdown(text):
    return to_document(read_markdown(text))


def from_html(text):
    return to_document(read_html(text))


def read_sheet(text):
    return to_document(read_sheets([parse_grid(text)]))


words = st.text("abcXYZé", min_size=1, max_size=9)
sentences = st.lists(words, min_size=1, max_size=12).map(" ".join)
marks = st.sampled_from([" ", " ", "\n", "\n\n", ". ", "?\n", "\n# ", "\n- ", "\n---\n", ":\n"])


@given(st.lists(st.tuples(words, marks), max_size=200), st.sampled_from([read_text, from_markdown]))
def test_no_word_is_lost(pieces, reader):
    passages = reader("".join(f"w{word}{mark}" for word, mark in pieces)).passages
    said = " ".join(passage.spoken() for passage in passages)
    assert all(f"w{word}" in said for word, _ in pieces)


@given(
    st.text(max_size=60), st.integers(1, 60), st.sampled_from([read_text, from_markdown, from_html])
)
def test_any_text_gives_passages_of_a_speakable_length(text, times, reader):
    assert all(0 < len(p.text) <= LONGEST_PASSAGE for p in reader(text * times).passages)


@given(
    st.lists(st.tuples(sentences, sentences, st.sampled_from(',;"|')), min_size=1),
    st.sampled_from(",;\t"),
)
def test_a_sheet_gives_back_what_was_written(rows, delimiter):
    pairs = [(f"{question}?", f"{answer}{mark} so.") for question, answer, mark in rows]
    saved = io.StringIO()
    csv.writer(saved, delimiter=delimiter).writerows([("Question", "Answer"), *pairs])
    assert [(p.heading, p.text) for p in read_sheet(saved.getvalue()).passages] == pairs


@given(st.sampled_from(["", "Q,A\n"]), st.text('QAx?,;"\n\t '))
def test_any_sheet_is_read_or_refused_with_a_reason(head, text):
    try:
        assert all(passage.text for passage in read_sheet(head + text).passages)
    except SheetError as error:
        assert "quotes" in str(error)


@given(
    st.lists(
        st.sampled_from(
            ["café", "we’re", "£5", "€9", "–", "naïve", "open", "½", "“ok”", "°F", "™"]
        ),
        min_size=1,
    )
)
def test_utf_8_is_never_taken_for_something_else(parts):
    text = " ".join(parts)
    assert reading._decode(text.encode(), "en") == text
