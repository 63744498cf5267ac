import csv
import io
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from offhook import ToolError
from offhook.skill.sheets import grid
from offhook_skills._tables.reading import parse
from offhook_skills._tables.table import read_number

CLEAN = "name,revenue\nAlpha,1200.5\nBeta,75\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n") + ",,,\n",
        f"```csv\n{CLEAN}```\n",
        f"Sales in 2026\n\n{CLEAN}",
        CLEAN + "name,revenue\n",
        CLEAN + "Total,1275.5\n",
        CLEAN + "Total revenue,1276\n",
        "name,revenue\nAlpha,1200.5\nAlpha Total,1200.5\nBeta,75\nSubtotal,75\nGrand Total,1275.5",
        "name,revenue\nTotal,1275.5\nAlpha,1200.5\nBeta,75\n",
        "sep=;\nname;revenue\nAlpha;1200,5\nBeta;75\n",
        "name;revenue\nAlpha;1.200,50 €\nBeta;75,00 €\n",
        "name;revenue\nAlpha;1\u202f200,50\nBeta;75\n",
        '"name","revenue"\n"Alpha"," $1,200.50 "\n"Beta","USD 75"\n',
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(text):
    table = parse(text)
    assert (table.cells("name"), table.numbers("Revenue")) == (["Alpha", "Beta"], [1200.5, 75])


@pytest.mark.parametrize("firm", ["Total", "Total Wine"])
def test_a_firm_called_total_is_a_row(firm):
    assert parse(f"{CLEAN}{firm},300\n").numbers("revenue") == [1200.5, 75, 300]


def test_a_no_break_space_makes_no_label_of_its_own():
    assert parse("city,n\nNew York,1\nNew\xa0York,2\n").cells("city") == ["New York"] * 2


def test_a_total_may_stand_in_a_column_of_numbers_beside_an_average():
    table = parse("year,units,price\n2025,1,10\n2026,2,20\nTotal,3,15\n")
    assert (table.numbers("year"), table.note) == (
        [2025, 2026],
        "Line 4 is a total, and was left out.",
    )


@pytest.mark.parametrize("header", ["region,2024,2025,2026", "question,1,2,3", ",a,a,b"])
def test_a_header_may_hold_years_steps_gaps_and_repeats(header):
    table = parse(f"{header}\nx,5,7,6\ny,1,2,4\n")
    assert list(table.columns.values()) == [["x", "y"], ["5", "1"], ["7", "2"], ["6", "4"]]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("\n\n", "is empty"),
        ("name,revenue\n", "header but no rows"),
        ("Alpha,50000\nBeta,75000\n", 'Line 1 should name the columns, but "50000"'),
        ("name,revenue\nAlpha,1,200\nBeta,2,300\n", "put quotes around values with commas"),
        (CLEAN + "Gamma,1,200\n", "Line 4 has 3 cells"),
        (CLEAN + '"Gamma,1\nDelta,2\n', "Check its quotes"),
        (CLEAN + "Gamma,#DIV/0!\n", 'On line 4, "#DIV/0!" under revenue is not a number'),
        ("name;revenue\nAlpha;1.200\n", "could be 1.2 or 1200"),
        (CLEAN.encode("utf-16-le").decode(), "Export the file as CSV in UTF-8"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_cause(text, told):
    with pytest.raises(ToolError, match=told):
        parse(text).numbers("revenue")


def test_a_table_past_a_limit_is_refused(monkeypatch):
    with pytest.raises(ToolError, match="20,000,000 characters"):
        parse("a,b\n" * 5_000_001)
    with pytest.raises(ToolError, match="20,000 columns"):
        parse(("a," * 20_001 + "\n") * 2)
    monkeypatch.setattr(grid, "MOST_CELLS", 100)
    with pytest.raises(ToolError, match="100 cells"):
        parse("a,b\n" + "1,2\n" * 51)


@pytest.mark.parametrize(
    ("cell", "number"),
    [
        ("(1,300)", -1300),
        ("$ (5.50)", -5.5),
        ("\u22122", -2),
        ("12 %", 12),
        ("1,23,456", 123456),
        ("1'000", 1000),
        ("1.5E+3", 1500),
        ("$ -", 0),
        ("-", None),
        ("N/A", None),
    ],
)
def test_numbers_are_read_as_spreadsheets_show_them(cell, number):
    assert read_number(cell, "point") == number


@pytest.mark.parametrize("cell", ["JAN 2026", "555 0100", "2026-01", "1,5", "inf", "1e999", "$"])
def test_text_is_no_number(cell):
    with pytest.raises(ValueError, match=r"\S"):
        read_number(cell, "point")


@given(
    st.lists(
        st.tuples(st.text('ab,;"\n é', max_size=6), st.floats(-1e9, 1e9)), min_size=1, max_size=6
    ),
    st.sampled_from(",;\t|"),
)
def test_what_a_spreadsheet_writes_is_read_back(rows, delimiter):
    rows = [(f"x{text}x", number) for text, number in rows]
    saved = io.StringIO()
    csv.writer(saved, delimiter=delimiter).writerows([("name", "value"), *rows])
    table = parse(saved.getvalue(), "point")
    assert list(zip(table.cells("name"), table.numbers("value"), strict=True)) == rows


@given(st.lists(st.sampled_from([*'a1.,;"\n\n\r\t -²', "Total", "sep=", "```"])).map("".join))
def test_any_text_gives_a_whole_table_or_a_refusal(text):
    with suppress(ToolError):
        table = parse(text)
        for name in table.columns:
            assert len(table.cells(name)) == len(table.numbers(name)) == len(table.lines)
