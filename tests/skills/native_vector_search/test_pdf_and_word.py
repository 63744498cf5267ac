import zipfile

import docx
import pytest
from docx.shared import Pt
from fpdf import FPDF
from pdfminer.pdftypes import PDFStream
from PIL import Image

TWO = ["Parking: Park behind the café.", "Fees: A visit is $90."]


def pdf():
    document = FPDF()
    for heading, text in (line.split(": ") for line in TWO):
        document.add_page()
        for style, size, line in (("B", 16, heading), ("", 11, text), ("", 9, document.page)):
            document.set_font("helvetica", style, size)
            document.cell(text=str(line), h=10, new_x="LMARGIN", new_y="NEXT")
    return document


def test_a_pdf_is_split_at_its_larger_type(read):
    assert read("a.pdf", bytes(pdf().output())) == (TWO, [])


def test_a_scanned_page_is_reported(read):
    document = pdf()
    document.add_page()
    document.image(Image.new("L", (8, 8)))
    said, [warning] = read("a.pdf", bytes(document.output()))
    assert said == TWO and "page 3" in warning


def test_a_pdf_with_a_password_is_reported(read, tmp_path):
    document = pdf()
    document.set_encryption("owner", "secret")
    document.output(tmp_path / "a.pdf")
    assert read("a.pdf") == ([], ["left out, as it has a password; save a copy without one"])


def test_a_word_file_is_split_by_its_heading_styles(read, tmp_path):
    document = docx.Document()
    document.add_heading("Parking")
    document.add_paragraph("Park behind the café.")
    document.add_heading("Fees")
    table = document.add_table(2, 2)
    for cell, text in zip(table._cells, ["Visit", "$90", "X-ray", "$40"], strict=True):
        cell.text = text
    document.save(tmp_path / "a.docx")
    assert read("a.docx") == ([TWO[0], "Fees: Visit, $90. X-ray, $40."], [])


def test_a_word_file_that_unpacks_hugely_is_refused(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * 51 * 2**20)
    assert "unpacks to over 50 MB" in read("a.docx")[1][0]


def pages(*contents):
    """A PDF with these lines, each at a height in millimetres from the top."""
    document = FPDF()
    document.set_font("helvetica", "", 11)
    for lines in contents:
        document.add_page()
        for height, line in lines.items():
            document.text(20, height, line)
    return bytes(document.output())


def test_a_running_footer_is_kept_once_and_out_of_the_sentence_that_it_cuts(read):
    first = {250: "The lot behind the building is free, but", 285: "Call 555-0100 | Page 1 of 2"}
    second = {40: "the street is metered.", 285: "Call 555-0100 | Page 2 of 2"}
    assert read("a.pdf", pages(first, second))[0] == [
        "The lot behind the building is free, but the street is metered.",
        "Call 555-0100.",
    ]


def test_what_a_browser_prints_around_a_page_is_not_said(read):
    printed = {40: "Park behind.", 8: "1/4/27, 11:39 AM Guide", 290: "file:///home/a/b.html 1/1"}
    assert read("a.pdf", pages(printed))[0] == ["Park behind."]


def test_a_line_that_ends_every_page_stays_in_its_place(read):
    said, _ = read("a.pdf", pages({40: "Dogs?", 50: "Yes."}, {40: "Cats?", 50: "Yes."}))
    assert said == ["Dogs? Yes.", "Cats? Yes."]


def test_word_headings_may_be_just_large_and_hidden_text_is_not_said(read, tmp_path):
    document = docx.Document()
    for heading, text in (line.split(": ") for line in TWO):
        document.add_paragraph().add_run(heading).font.size = Pt(18)
        paragraph = document.add_paragraph(text)
        paragraph.add_run(" The gate code is 1234.").font.hidden = True
        paragraph.add_run(" It was $80.").font.double_strike = True
        document.add_comment(paragraph.runs, text="Ask the owner.")
    document.save(tmp_path / "a.docx")
    assert read("a.docx") == (TWO, [])


def test_a_word_file_that_holds_only_a_scan_is_reported(read, tmp_path):
    Image.new("L", (9, 9)).save(tmp_path / "scan.png")
    document = docx.Document()
    document.add_picture(str(tmp_path / "scan.png"))
    document.save(tmp_path / "a.docx")
    assert read("a.docx") == ([], ["left out, as it has only pictures; a scan needs OCR first"])


def test_a_file_that_is_only_named_as_a_pdf_is_reported(read):
    assert "it is not a PDF" in read("a.pdf", "<html>Please sign in</html>")[1][0]


def test_a_web_page_that_is_named_as_text_is_read_without_its_tags(read):
    assert read("a.txt", "<!DOCTYPE html><p>Parking is free.</p>") == (["Parking is free."], [])


def word_menu(path, *lines):
    """Save these lines. One that starts with a digit is a heading of that level."""
    document = docx.Document()
    for line in lines:
        if line[0].isdigit():
            document.add_heading(line[1:], int(line[0]))
        else:
            document.add_paragraph(line)
    document.save(path)


def test_a_description_styled_as_a_heading_stays_with_its_dish(read, tmp_path):
    lines = ["1Mains", "Satay $9", "3With peanuts", "Rice $4", "3Steamed, plain and free of nuts"]
    word_menu(tmp_path / "a.docx", *lines, "1Drinks", "Tea $2")
    mains = "Mains: Satay $9. With peanuts. Rice $4. Steamed, plain and free of nuts."
    assert read("a.docx") == ([mains, "Drinks: Tea $2."], [])


@pytest.mark.parametrize(
    "lines",
    [
        ["1Mains", "Satay $9", "3Peanut sauce", "Rice $4", "3Nut free"],
        ["2Mains", "Satay $9", "2With peanuts", "Rice $4"],
    ],
)
def test_a_heading_that_may_be_a_description_is_reported(read, tmp_path, lines):
    word_menu(tmp_path / "a.docx", *lines)
    [warning] = read("a.docx")[1]
    assert warning.startswith(f'"{lines[2][1:]}" is read as the heading of what follows')


def test_dishes_as_headings_over_their_prices_are_left_alone(read, tmp_path):
    word_menu(tmp_path / "a.docx", "2Satay", "Peanuts, $9", "2Rice", "Plain, $4", "2Tea", "Hot, $2")
    assert read("a.docx") == (["Satay: Peanuts, $9.", "Rice: Plain, $4.", "Tea: Hot, $2."], [])


def test_a_pdf_that_fills_the_memory_is_not_called_damaged(read, monkeypatch):
    def run_out(stream):
        raise MemoryError

    monkeypatch.setattr(PDFStream, "decode", run_out)
    [warning] = read("a.pdf", bytes(pdf().output()))[1]
    assert warning == "left out, as reading it took over 2 GB of memory; split it"
