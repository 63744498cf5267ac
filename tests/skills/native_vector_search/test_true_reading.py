"""Prices, ticks and tables mean the same in every format that can hold them."""

import docx
import openpyxl
import pytest
from docx.enum.style import WD_STYLE_TYPE
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.styles import Font

from offhook_skills.native_vector_search.formats.web_page import read_html
from offhook_skills.native_vector_search.passages import to_document

MENU = [
    ["Pizza", "Small", "Large"],
    ["Margherita", "$9", "$14"],
    ["Calzone", "", "$15"],
    ["Wine", "Glass", "Bottle"],
    ["Merlot", "$7", "$28"],
]
MENU_SAID = (
    "Pizza: Margherita, Small: $9, Large: $14. Pizza: Calzone, Large: $15. "
    "Wine: Merlot, Glass: $7, Bottle: $28."
)
INSURERS = "Acme: ticked. Birch: not ticked."


def lines(form):
    return "".join(form.format(*row) + "\n" for row in MENU)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", lines("{},{},{}")),
        ("a.tsv", lines("{}\t{}\t{}")),
        ("a.txt", lines("{:14}{:8}{}")),
        ("a.txt", lines("{}\t{}\t{}")),
        ("a.md", lines("|{}|{}|{}|").replace("\n", "\n|-|-|-|\n", 1)),
        ("a.html", "<table>" + lines("<tr><td>{}<td>{}<td>{}")),
        ("a.html", "<pre>" + lines("{:14}{:8}{}")),
    ],
)
def test_a_row_is_said_with_the_header_above_it(read, name, text):
    assert read(name, text) == ([MENU_SAID], [])


@pytest.mark.parametrize(
    ("html", "said"),
    [
        ("Pie $11<sup>99</sup>", "Pie $11.99."),
        ("Pie <sup>$</sup>11.<sup>99</sup>", "Pie $11.99."),
        ("Pie $11<small>99</small>", "Pie $11.99."),
        ('Pie $11<span style="vertical-align: super">99</span>', "Pie $11.99."),
        ("Pie $11⁹⁹", "Pie $11.99."),
        ("<p>Wash $80<sup>1</sup><p><sup>1</sup> New only.", "Wash $80 (New only)."),
        ("<p>Wash $80<sup>12</sup><p><sup>12</sup> New only.", "Wash $80 (New only)."),
        ("<p>Wash $80<a href=#n><sup>1</sup></a><li id=n>New only", "Wash $80 (New only)."),
        ("<p>Wash $80*<br>* New only", "Wash $80 (New only)."),
        ("Wash $80<sup>1</sup>", "Wash $80 (note 1)."),
        ("1<sup>st</sup> floor, 20 m<sup>2</sup>, H<sub>2</sub>O", "1st floor, 20 m², H2O."),
        ("<span>Combo 1</span><span>12.50</span>", "Combo 1, 12.50."),
        ("<span>Pizza</span><span>9</span><span>14</span>", "Pizza, 9, 14."),
        ("<span class=a>Soup</span><span class=b>with bread</span>", "Soup with bread."),
        ("<span>Par</span><span>king</span> <b>$</b><b>12</b><b>.50</b>", "Parking $12.50."),
        ("<div>Salmon</div><div>24</div>", "Salmon, 24."),
        ("Pie <strike>$9</strike> $7", "Pie $7."),
        ('Pie <i style="text-decoration: line-through">$9</i> $7', "Pie $7."),
        (
            "<style>p .x {text-decoration: line-through}</style><p>Pie <i class=x>$9</i> $7",
            "Pie $7.",
        ),
        ("<li><input type=checkbox checked>Acme<li><input type=checkbox>Birch", INSURERS),
        ("Soup ........ 8", "Soup, 8."),
        ("Steak, 1<sup>1</sup>/<sub>2</sub> lb", "Steak, 1 1/2 lb."),
        ("☐ We deliver. Ask us", "(not ticked) We deliver. Ask us."),
        ("Acme ☒ Birch ☐", "Acme: ticked, Birch: not ticked."),
        ("Fee: <input value=$95><input type=hidden value=key>", "Fee: $95."),
    ],
)
def test_a_pages_type_and_fields_keep_their_meaning(read, html, said):
    assert read("a.html", html) == ([said], [])


@pytest.mark.parametrize(
    ("rows", "said"),
    [
        ("<th>Dish<th>Nuts<tr><td>Satay<td><img src=t.png alt=yes>", "Dish: Satay, Nuts: yes."),
        ('<th>Dish<th>Nuts<tr><td>Rice<td><i class="fa fa-times"></i>', "Dish: Rice, Nuts: no."),
        ("<th>Dish<th>Nuts<tr><td>Satay<td>✔", "Dish: Satay, Nuts: yes."),
        (
            "<th rowspan=2>Dish<th colspan=2>Lunch<tr><th>S<th>L<tr><td>Pie<td><td>$9",
            "Dish: Pie, Lunch L: $9.",
        ),
        ("<td class=h>Firm<td class=h>Covers<tr><td>Acme<td>All", "Firm: Acme, Covers: All."),
        ("<th>Item<th>100<th>250<tr><td>Cards<td><td>$30", "Item: Cards, 250: $30."),
        ("<th>Pizza<th>S<tr><th colspan=2>Drinks<tr><td>Cola<td>$2", "Drinks: Cola, S: $2."),
        ("<th>Firm<th>Fee<tr><td><s>Birch</s><td>$5<tr><td>Acme<td>$6", "Firm: Acme, Fee: $6."),
        (
            "<th>Dish<th>Fee<tr><td>Pie<sup>1</sup><td>$9<tr><td colspan=2><sup>1</sup> Fridays",
            "Dish: Pie (Fridays), Fee: $9.",
        ),
        ("<th>Monday<th>Closed<tr><td>Tuesday<td>9-5", "Monday, Closed. Tuesday, 9-5."),
    ],
)
def test_a_pages_table_keeps_its_meaning(read, rows, said):
    page = f"<style>.h {{font-weight: 700}}</style><table><tr>{rows}</table>"
    assert read("a.html", page) == ([said], [])


def test_a_picture_in_a_cell_that_has_no_words_is_reported(read):
    _, [warning] = read("a.html", "<table><tr><th>Dish<th>Nuts<tr><td>Satay<td><img src=a.png>")
    assert "table 1 has pictures" in warning


@pytest.mark.parametrize("name", ["a.md", "a.txt"])
def test_typed_tick_boxes_are_put_into_words(read, name):
    assert read(name, "- [x] Acme\n- [ ] Birch") == ([INSURERS], [])


def test_a_markdown_footnote_is_said_where_it_is_referred_to(read):
    assert read("a.md", "Wash $80[^1]\n\n[^1]: New only.")[0] == ["Wash $80 (New only)."]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("Service,Price,Minutes\nCleaning,$80,30", "Service: Cleaning, Price: $80, Minutes: 30."),
        ("Fees,\nService,Price\nCleaning,$80", "Fees: Service: Cleaning, Price: $80."),
        ("Cleaning,$80,30\nFilling,$150,45", "Cleaning, $80, 30. Filling, $150, 45."),
        ("Acme,PPO,Ohio\nBirch,HMO,Ohio", "Acme, PPO, Ohio. Birch, HMO, Ohio."),
        ("Item,Fee,Time\n,-,min\nWash,$8,30", "Item: Wash, Fee: $8, Time min: 30."),
        ("Dish,Nuts\nSatay,ü", "Dish: Satay, Nuts: yes."),
        ("Acme\nBirch\nCedar, Inc", "Acme. Birch. Cedar, Inc."),
        ("Question,Answer EN,Answer ES\nWhy?,So,Pues", "Why? Answer EN: So. Answer ES: Pues."),
    ],
)
def test_any_sheet_is_read_with_a_header_or_without(read, text, said):
    assert read("a.csv", text) == ([said], [])


def test_each_sheet_of_a_workbook_is_read_under_its_name(read, tmp_path):
    book = openpyxl.Workbook()
    for row in MENU:
        book.active.append(row)
    fees = book.create_sheet("Fees")
    for row in (["Service", "Price"], ["Cleaning", 80], ["Whitening", 300]):
        fees.append(row)
    fees["B2"].number_format = '"$"0.00'
    fees["A3"].font = Font(strike=True)
    book.save(tmp_path / "a.xlsx")
    assert read("a.xlsx") == ([MENU_SAID, "Fees: Service: Cleaning, Price: $80.00."], [])


@pytest.fixture
def word(read, tmp_path):
    """Give an empty Word document, and a function that reads it."""
    document = docx.Document()

    def save_and_read():
        document.save(tmp_path / "a.docx")
        return read("a.docx")

    return document, save_and_read


def test_words_tick_boxes_are_put_into_words(word):
    document, read_it = word
    for name, state in (("Acme", 1), ("Birch", 0)):
        box = (
            f'<w:sdt {nsdecls("w", "w14")}><w:sdtPr><w14:checkbox><w14:checked w14:val="{state}"/>'
            "</w14:checkbox></w:sdtPr><w:sdtContent><w:r><w:t>x</w:t></w:r></w:sdtContent></w:sdt>"
        )
        paragraph = document.add_paragraph()
        paragraph._p.append(parse_xml(box))
        paragraph.add_run(name)
    assert read_it() == ([INSURERS], [])


def test_words_named_styles_strike_out_text_and_make_headers(word):
    document, read_it = word
    document.styles.add_style("Old", WD_STYLE_TYPE.CHARACTER).font.strike = True
    document.styles.add_style("Head", WD_STYLE_TYPE.PARAGRAPH).font.bold = True
    paragraph = document.add_paragraph("Pie ")
    paragraph.add_run("$9", style="Old")
    paragraph.add_run(" $11")
    paragraph.add_run("99").font.superscript = True
    table = document.add_table(2, 2)
    for cell, text in zip(table._cells, ["Firm", "Covers", "Acme", "All"], strict=True):
        cell.text = text
    for cell in table.rows[0].cells:
        cell.paragraphs[0].style = "Head"
    assert read_it() == (["Pie $11.99. Firm: Acme, Covers: All."], [])


def test_a_table_typed_with_tabs_in_word_is_a_table(word):
    document, read_it = word
    for row in MENU:
        document.add_paragraph("\t".join(row))
    assert read_it() == ([MENU_SAID], [])


@given(st.lists(st.lists(st.none() | st.integers(1, 99), min_size=3, max_size=3), min_size=1))
def test_each_price_is_said_with_its_own_row_and_column(prices):
    rows = "".join(
        f"<tr><td>Dish {chr(97 + n % 26)}" + "".join(f"<td>{f'${p}' if p else ''}" for p in row)
        for n, row in enumerate(prices)
    )
    document = to_document(read_html(f"<table><tr><th>Dish<th>S<th>M<th>L{rows}"))
    said = " ".join(passage.text for passage in document.passages)
    for n, row in enumerate(prices):
        named = [f", {size}: ${price}" for size, price in zip("SML", row, strict=True) if price]
        assert f"Dish {chr(97 + n % 26)}{''.join(named)}." in said


@given(
    st.lists(
        st.sampled_from(
            "<table> <tr> <td> <th> <td+colspan=3> <td+rowspan=2> <sup> </sup> <b> <p> <br> <pre> "
            "<s> <span> </span> <img> a Mon $9 1 * ☐ ✓ ¹ | \t".replace("\t", "&#9;").split()
        ),
        max_size=30,
    )
)
def test_no_working_mark_is_left_in_what_is_said(parts):
    document = to_document(read_html("".join(parts).replace("+", " ")))
    assert all(passage.spoken().isprintable() for passage in document.passages)
