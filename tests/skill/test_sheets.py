import zipfile
from contextlib import suppress
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from offhook.skill.sheets import SheetError, decode_text, parse_sheet, read_sheet
from offhook.skill.sheets.number_formats import display

CLEAN = "Unit,Name,PIN\n4B,Zoë,0042\n5A,Ben,1234\n"
ROWS = [("4B", "Zoë", "0042"), ("5A", "Ben", "1234")]


@pytest.fixture
def excel(tmp_path):
    """Save these rows as a workbook, after `change` has had the worksheet."""

    def save(rows, change=lambda sheet: None):
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        change(book.active)
        book.save(tmp_path / "a.xlsx")
        return tmp_path / "a.xlsx"

    return save


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", ";").replace("\n", "\r\n").encode("cp1252"),
        f"Tenants,,\nPrinted,4 May,\n,,\n{CLEAN},,\n".encode(),
        f"Tenants\nOak Court\nMay\n{CLEAN}".replace("\n", "\n\n").encode(),
        "".join(f",{line},\n" for line in CLEAN.splitlines()).encode(),
        CLEAN.replace("0042", '="0042"').encode(),
    ],
)
def test_a_csv_file_reads_the_same_however_it_was_saved(tmp_path, data):
    (tmp_path / "a.csv").write_bytes(data)
    sheet = read_sheet(tmp_path / "a.csv")
    assert (sheet.columns, sheet.rows) == (("Unit", "Name", "PIN"), ROWS)


def test_a_column_is_found_in_any_case_or_the_others_are_named():
    sheet = parse_sheet(CLEAN)
    assert sheet.cells(" pin") == ["0042", "1234"]
    with pytest.raises(SheetError, match="There are: Unit, Name, PIN"):
        sheet.index("Phone")


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("Item,Lunch,,Dinner,\n,S,L,S,L", "Item,Lunch S,Lunch L,Dinner S,Dinner L"),
        (",Lunch,,Dinner,\nItem,S,L,S,L", "Item,Lunch S,Lunch L,Dinner S,Dinner L"),
        ("Item,A,B,C,D\n,($),($),(kg),", "Item,A ($),B ($),C (kg),D"),
        ("Item,30 min,60 min,90 min,2 hours", "Item,30 min,60 min,90 min,2 hours"),
    ],
)
def test_a_header_of_one_or_two_rows_gives_one_name_for_each_column(header, columns):
    sheet = parse_sheet(f"{header}\nSoup,4,6,5,8\nStew,7,9,8,12\n")
    assert (",".join(sheet.columns), len(sheet.rows)) == (columns, 2)


def test_a_first_row_of_data_is_not_taken_for_a_header():
    with pytest.raises(SheetError, match='"9am-5pm" looks like data'):
        parse_sheet("Monday,9am-5pm\nTuesday,10am-6pm\n")


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (42, "0000", "0042"),
        (2025550143, "General", "2025550143"),
        (2025550143, r"[<=9999999]###\-####;\(###\)\ ###\-####", "(202) 555-0143"),
        (0.1 + 0.2, "General", "0.3"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (2.675, "0.00", "2.68"),
        (-5, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$(5.00)"),
        (0, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "$-"),
        (-5, "0.00;[Red]0.00", "-5.00"),
        (9.5, "#,##0.00\\ [$€-407]", "9.50 €"),
        (0.0825, "0.00%", "8.25%"),
        (45, '0 "min"', "45 min"),
        (1.5, "# ?/?", "1 1/2"),
        (True, "General", "TRUE"),
        (date(2027, 3, 5), "mm-dd-yy", "2027-03-05"),
        (date(2027, 3, 5), "dddd, mmmm d, yyyy", "Friday, March 5, 2027"),
        (datetime(2027, 3, 5, 14, 30), "dd/mm/yyyy hh:mm", "05/03/2027 14:30"),
        (time(17, 5), "h:mm AM/PM", "5:05 PM"),
        (timedelta(hours=26, minutes=5), "[h]:mm", "26:05"),
    ],
)
def test_an_excel_value_is_read_as_it_is_displayed(excel, value, number_format, shown):
    def style(sheet):
        sheet["B2"].number_format = number_format

    assert read_sheet(excel([["Name", "Value"], ["a", value]], style)).rows == [("a", shown)]


def test_merged_cells_count_in_each_place_but_a_merged_title_is_no_header(excel):
    def merge(sheet):
        for cells in ("A1:C1", "A2:A3", "B2:C2", "B4:B5", "B6:C6"):
            sheet.merge_cells(cells)

    rows = [["Menu"], ["Item", "Price"], [None, "S", "L"], ["Tea", 2, 3], ["Cola", None, 4]]
    sheet = read_sheet(excel([*rows, ["Soup", 5]], merge))
    assert sheet.columns == ("Item", "Price S", "Price L")
    assert sheet.rows == [("Tea", "2", "3"), ("Cola", "2", "4"), ("Soup", "5", "5")]
    assert sheet.lines == [4, 5, 6]


def test_what_is_hidden_or_struck_out_is_not_read(excel):
    def hide(sheet):
        sheet.column_dimensions["C"].hidden = sheet.row_dimensions[3].hidden = True
        sheet["B4"].font = Font(strike=True)
        sheet["B2"] = CellRichText(TextBlock(InlineFont(strike=True), "$3"), " $2")
        sheet.parent.create_sheet("Costs").append(["secret"])
        sheet.parent["Costs"].sheet_state = "hidden"

    rows = [["Item", "Price", "Cost"], ["Tea", 0, 1], ["Old", 5, 1], ["Cola", 4, 1]]
    assert read_sheet(excel(rows, hide)).rows == [("Tea", "$2"), ("Cola", "")]


def test_rows_that_a_filter_hides_are_read(excel):
    def filter_rows(sheet):
        sheet.auto_filter.ref = "A1:B3"
        sheet.auto_filter.add_filter_column(0, ["Tea"])
        sheet.row_dimensions[3].hidden = True

    assert len(read_sheet(excel([["A", "B"], ["Tea", 2], ["Cola", 3]], filter_rows)).rows) == 2


@pytest.mark.parametrize(("cell", "told"), [("=1+1", "no saved result"), ("#N/A", "an error")])
def test_a_cell_without_a_value_is_reported(excel, cell, told):
    sheet = read_sheet(excel([["Item", "Price"], ["Tea", 2], ["Cola", cell]]))
    assert sheet.rows[1] == ("Cola", "")
    assert "Row 3" in sheet.warnings[0] and told in sheet.warnings[0]


def test_one_of_several_sheets_is_chosen_by_name(excel):
    path = excel([["A", "B"]], lambda sheet: sheet.parent.create_sheet("May").append(["C", "D"]))
    assert read_sheet(path, "may").columns == ("C", "D")
    with pytest.raises(SheetError, match="The sheets are: Sheet, May"):
        read_sheet(path)


def test_a_stray_cell_far_away_is_refused_before_it_fills_the_memory(excel):
    with pytest.raises(SheetError, match="too large"):
        read_sheet(excel([["A", "B"]], lambda sheet: sheet.cell(1_000_000, 16_000, "x")))


def test_a_missing_or_damaged_file_is_refused_with_its_cause(tmp_path):
    with pytest.raises(SheetError, match="cannot be opened"):
        read_sheet(tmp_path / "a.xlsx")
    with zipfile.ZipFile(tmp_path / "a.xlsx", "w") as archive:
        archive.writestr("xl/workbook.xml", "<")
    with pytest.raises(SheetError, match="damaged"):
        read_sheet(tmp_path / "a.xlsx")


@given(st.floats(-1e18, 1e18), st.text('0#?.,%;"\\/ $[]<=1Ee+_*@', max_size=12))
def test_any_number_format_gives_tidy_text(number, number_format):
    shown = display(number, number_format)
    assert shown == shown.strip()


@given(st.text('ab1,;"\n\t ', max_size=40))
def test_any_text_gives_a_whole_table_or_a_refusal(text):
    with suppress(SheetError):
        sheet = parse_sheet(text)
        assert all(len(row) == len(set(sheet.columns)) for row in sheet.rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["£5", "Café", "name,price\nCrème brûlée,€7.50\n", "a,b\n½,°\n"])
def test_a_short_text_keeps_its_accents_and_signs(text, encoding):
    assert decode_text(text.encode(encoding)) == text


def test_a_workbook_is_read_by_what_it_holds_and_not_by_its_name(excel):
    path = excel([("Unit", "Name", "PIN"), *ROWS])
    assert read_sheet(path.rename(path.with_suffix(".xls"))).rows == ROWS


def test_a_web_page_that_is_named_as_csv_is_refused(tmp_path):
    (tmp_path / "a.csv").write_text("<!DOCTYPE html>\n<p>Sign in, please</p>\n<p>a, b</p>")
    with pytest.raises(SheetError, match="is a web page"):
        read_sheet(tmp_path / "a.csv")


def test_a_workbook_with_any_byte_damaged_is_read_or_refused(excel):
    path = excel([("Unit", "Name", "PIN"), *ROWS])
    whole = path.read_bytes()
    for at in range(4, len(whole), 23):
        path.write_bytes(whole[:at] + b"\xff" + whole[at + 1 :])
        with suppress(SheetError):
            assert read_sheet(path).rows == ROWS
