from pathlib import Path

import pytest
from fpdf import FPDF
from PIL import Image

from offhook_skills.native_vector_search.formats.pdf.glyphs import Glyph
from offhook_skills.native_vector_search.formats.pdf.lines import text_lines

FILES = Path(__file__).parent / "files"
SIZES = [["Pizza", "Small", "Large"], ["Margherita", "$9", "$14"], ["Calzone", "", "$15"]]
SIZES_SAID = ["Pizza: Margherita, Small: $9, Large: $14. Pizza: Calzone, Large: $15."]


class Canvas(FPDF):
    """A PDF that is measured in points from the top left."""

    def __init__(self):
        super().__init__(unit="pt")
        self.add_page()

    def put(self, x, y, text, size=11, style=""):
        self.set_font("helvetica", style, size)
        self.text(x, y, text)
        return x + self.get_string_width(text)

    def grid(self, rows, top=100, by_column=False):
        cells = [(x, y, text) for y, row in enumerate(rows) for x, text in enumerate(row) if text]
        for x, y, text in sorted(cells) if by_column else cells:
            self.put(72 + 100 * x, top + 16 * y, text)


@pytest.fixture
def pdf(read):
    document = Canvas()
    document.said = lambda: read("a.pdf", bytes(document.output()))
    return document


@pytest.mark.parametrize("borders", ["ALL", "NONE", "HORIZONTAL_LINES", "NO_HORIZONTAL_LINES"])
@pytest.mark.parametrize("align", ["LEFT", "CENTER", "RIGHT"])
def test_an_empty_cell_keeps_the_next_in_its_column(pdf, borders, align):
    pdf.set_font("helvetica", "", 11)
    with pdf.table(SIZES, borders_layout=borders, text_align=align):
        pass
    assert pdf.said() == (SIZES_SAID, [])


def test_a_table_that_was_written_column_by_column_is_read_row_by_row(pdf):
    pdf.grid(SIZES, by_column=True)
    assert pdf.said() == (SIZES_SAID, [])


def test_a_table_keeps_its_header_on_the_next_page(pdf):
    pdf.grid([*SIZES[:2], ["Bianca", "$8", "$13"]], top=700)
    pdf.add_page()
    pdf.grid([["Calzone", "", "$15"], ["Diavola", "$9", "$16"]])
    said, warnings = pdf.said()
    assert "Pizza: Calzone, Large: $15." in said[0] and not warnings


def test_a_page_whose_columns_have_no_names_is_reported(pdf):
    pdf.grid(SIZES[1:])
    assert "columns on page 1" in pdf.said()[1][0]


def test_two_columns_of_a_menu_are_read_one_after_the_other(pdf):
    for x, dishes in ((72, ["Starters", "Soup", "Olives"]), (320, ["Mains", "Salmon", "Steak"])):
        pdf.put(x, 100, dishes[0], 14, "B")
        for row, dish in enumerate(dishes[1:], 1):
            pdf.put(x, 100 + 16 * row, dish)
            pdf.put(x + 150, 100 + 16 * row, f"${len(dish)}")
    assert pdf.said() == (["Starters: Soup, $4. Olives, $6.", "Mains: Salmon, $6. Steak, $5."], [])


def test_a_price_that_ends_a_page_is_no_page_number(pdf):
    for row, text in enumerate(["Tomato soup", "8", "Grilled salmon", "24"]):
        pdf.put(260, 740 + 20 * row, text)
    assert pdf.said() == (["Tomato soup, 8. Grilled salmon, 24."], [])


def test_raised_figures_are_cents_or_footnotes(pdf):
    pdf.put(pdf.put(72, 100, "Pie $11"), 96, "99", 7)
    pdf.put(pdf.put(72, 120, "Wash $80"), 116, "1", 7)
    pdf.put(pdf.put(72, 196, "1", 7), 200, " New only.")
    assert pdf.said() == (["Pie $11.99. Wash $80 (New only)."], [])


def test_a_struck_out_price_is_not_said_but_an_underlined_one_is(pdf):
    end = pdf.put(pdf.put(72, 100, "Pie "), 100, "$9", style="S")
    pdf.put(end, 100, " $7", style="U")
    assert pdf.said()[0] == ["Pie, $7."]


def test_dots_between_a_dish_and_its_price_are_not_said(pdf):
    pdf.put(72, 100, "Soup ................ 8")
    assert pdf.said() == (["Soup, 8."], [])


def test_drawn_tick_boxes_are_put_into_words(pdf):
    for y, name in ((100, "Acme"), (120, "Birch")):
        pdf.rect(72, y - 9, 10, 10)
        pdf.put(88, y, name)
    pdf.polyline([(74, 96), (76, 99), (81, 92)])
    assert pdf.said() == (["Acme: ticked. Birch: not ticked."], [])


def test_a_slanted_watermark_is_not_said(pdf):
    pdf.put(72, 100, "Parking is free.")
    with pdf.rotation(45, 72, 130):
        pdf.put(72, 130, "DRAFT", 40)
    assert pdf.said() == (["Parking is free."], [])


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("filled-form.pdf", "Call-out fee: $95."),
        ("bad-glyph.pdf", "Parking is free behind the building."),
    ],
)
def test_a_filled_in_form_and_the_text_around_a_bad_glyph_are_read(read, name, said):
    assert read(name, (FILES / name).read_bytes()) == ([said], [])


@pytest.mark.parametrize("angle", [90, 180])
def test_a_page_that_is_not_upright_is_reported(pdf, angle):
    with pdf.rotation(angle, 300, 300):
        pdf.grid(SIZES)
    assert "page 1 is not upright" in pdf.said()[1][0]


def test_a_name_that_is_centred_over_three_columns_names_them_all(pdf):
    pdf.put(180, 84, "Lunch", style="B")
    pdf.put(330, 84, "Dinner", style="B")
    for y, row, style in ((100, ["Dish", *"SMLSML"], "B"), (116, ["Pie", *"123456"], "")):
        for x, text in zip((72, 140, 190, 240, 290, 340, 390), row, strict=True):
            pdf.put(x, y, text, style=style)
    assert pdf.said()[0] == [
        "Dish: Pie, Lunch S: 1, Lunch M: 2, Lunch L: 3, Dinner S: 4, Dinner M: 5, Dinner L: 6."
    ]


def test_a_hyphen_that_has_the_code_of_a_soft_one_is_said():
    glyphs = [Glyph(c, 5 * n, 5 * n + 5, 0, 10, False, n) for n, c in enumerate("Open 9\xad5")]
    assert [line.text for line in text_lines(glyphs)] == ["Open 9-5"]


def test_type_that_is_spaced_out_keeps_its_words_and_prices_whole(pdf):
    pdf.set_char_spacing(3)
    pdf.put(72, 100, "Fish pie $12.50")
    assert pdf.said() == (["Fish pie $12.50."], [])


def test_a_smaller_price_that_touches_its_dish_is_kept_apart(pdf):
    pdf.put(pdf.put(72, 100, "Fish pie", 20), 95, "$35", 14)
    assert pdf.said()[0] == ["Fish pie $35."]


def test_a_letterhead_is_no_part_of_the_header_below_it(pdf):
    pdf.put(72, 40, "Corner Cafe")
    pdf.put(172, 40, "Open daily")
    for x, name in enumerate(SIZES[0]):
        pdf.put(72 + 100 * x, 100, name, style="B")
    pdf.grid(SIZES[1:], top=116)
    assert pdf.said() == ([f"Corner Cafe, Open daily. {SIZES_SAID[0]}"], [])


def test_columns_of_dishes_with_descriptions_are_read_apart_in_any_order(pdf):
    for row in (2, 0, 1):
        for x, name in ((72, "Cake"), (320, "Tart")):
            top = 100 + 70 * row
            pdf.put(x, top, f"{name} {'ABC'[row]}")
            pdf.put(x + 150, top, f"${row + 1}")
            for line, words in enumerate(["Baked today with butter and sugar", "and", "cream"], 1):
                pdf.put(x, top + 14 * line, words)
    [said], _ = pdf.said()
    assert said.startswith("Cake A, $1. Baked today with butter and sugar and cream. Cake B, $2.")


def test_a_description_in_larger_type_is_not_the_heading_of_the_next_dish(pdf):
    for row, dish in enumerate(["Carrot", "Lemon", "Plum"]):
        pdf.put(72, 100 + 80 * row, dish, 16, "B")
        pdf.put(250, 100 + 80 * row, "$40", 13)
        pdf.put(72, 120 + 80 * row, "A moist cake with", 13)
        pdf.put(72, 136 + 80 * row, "white icing", 13)
    pdf.put(72, 400, "We need two days of notice for every order. " * 3, 8)
    assert "Carrot, $40. A moist cake with white icing. Lemon, $40." in pdf.said()[0][0]


def test_a_price_that_was_written_last_stays_at_the_foot_of_its_column(pdf):
    for x, name in ((72, "Tea"), (320, "Soda")):
        pdf.put(x, 100, name, 14, "B")
        for row, flavour in enumerate(["Peach", "Mango", "Lime"], 1):
            pdf.put(x, 100 + 14 * row, flavour)
    pdf.put(72, 156, "$3.25")
    assert pdf.said()[0] == ["Tea: Peach. Mango. Lime, $3.25.", "Soda: Peach. Mango. Lime."]


def test_the_price_in_a_heading_is_not_said_over_other_dishes(pdf):
    pdf.put(72, 100, "Dumplings $4.90", 14, "B")
    pdf.put(72, 120, "They are steamed, and come with a sauce.")
    pdf.put(72, 150, "Onion rings $5.50")
    assert pdf.said()[0] == [
        "Dumplings $4.90. They are steamed, and come with a sauce. Onion rings $5.50."
    ]


def test_words_that_were_printed_as_pictures_are_reported(pdf):
    pdf.image(Image.new("L", (60, 10)), 72, 91, 60, 10)
    pdf.put(135, 100, "$4.50")
    assert "some words on page 1 seem to be pictures" in pdf.said()[1][0]


def test_a_page_whose_words_are_outlines_is_reported(pdf):
    for x in range(600):
        pdf.polygon([(x, 200), (x + 1, 210), (x, 205)])
    pdf.put(72, 100, "$4.50")
    assert "a picture fills much of page 1" in pdf.said()[1][0]


def test_a_page_that_was_written_in_no_order_is_reported(pdf):
    for row in (5, 0, 3, 7, 1, 6, 2, 4):
        pdf.put(72 + 20 * row, 100 + 40 * row, f"Offer {row}")
    assert "columns on page 1" in pdf.said()[1][0]


def test_lists_that_stand_side_by_side_as_if_they_were_rows_are_reported(pdf):
    pdf.grid([[f"Wrap {n}", "$4", f"Cookie {n}"] for n in "ABC"], by_column=True)
    said, warnings = pdf.said()
    assert "$4, Cookie" not in said[0] or "columns on page 1" in warnings[0]


def test_a_price_that_nearly_touches_the_next_cell_stays_in_its_column(pdf):
    for x, name in ((72, "Dish"), (150, "Price"), (200, "Nuts")):
        pdf.put(x, 100, name, style="B")
    pdf.put(72, 116, "Satay")
    pdf.put(163, 116, "$14.00")
    pdf.put(200, 116, "yes")
    assert pdf.said() == (["Dish: Satay, Price: $14.00, Nuts: yes."], [])


def test_what_was_cropped_off_a_page_is_not_said(pdf, read):
    pdf.put(72, 100, "Pie $9")
    pdf.put(72, 700, "Our cost is $2")
    cropped = bytes(pdf.output()).replace(b"/MediaBox", b"/CropBox [0 400 595 842] /MediaBox")
    assert read("b.pdf", cropped) == (["Pie $9."], [])
