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


def ods(path, rows_between, tabs=1, text="x", copies=1):
    """Save tabs that each have a small table, and a stray cell in column 1,001."""

    def cell(text, count=1):
        start = f'<table:table-cell table:number-columns-repeated="{count}"'
        value = f' office:value-type="string"><text:p>{text}</text:p></table:table-cell>'
        return start + (value if text else "/>")

    def row(cells, count=1):
        return f'<table:table-row table:number-rows-repeated="{count}">{cells}</table:table-row>'

    rows = row(cell("Item") + cell("Price")) + row(cell("Tea") + cell("2"))
    rows += row(cell("", 1024), rows_between) + row(cell("", 1000) + cell(text), copies)
    rows += row(cell("", 1024), 1_000_000)  # LibreOffice ends a formatted sheet so.
    body = "".join(f'<table:table table:name="T{n}">{rows}</table:table>' for n in range(tabs))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:spreadsheet>{body}</office:spreadsheet>")
    return path


def test_the_empty_cells_that_end_an_ods_file_do_not_count(tmp_path):
    assert read_sheet(ods(tmp_path / "a.ods", 1)).cells("Item")[0] == "Tea"


@pytest.mark.parametrize(
    ("shape", "limit"),
    [
        ((95_000,), "5,000,000 cells"),
        ((3_000, 2), "5,000,000 cells in all"),
        ((1, 1, "x" * 90_000, 4_000), "300 MB"),
    ],
)
def test_a_vast_ods_file_is_refused_before_it_is_opened(tmp_path, monkeypatch, shape, limit):
    monkeypatch.delattr("offhook.skill.sheets.workbook.CalamineWorkbook")
    with pytest.raises(SheetError, match=limit):
        read_sheet(ods(tmp_path / "a.ods", *shape))


@pytest.mark.parametrize(
    ("upper", "lower", "merged"),
    [
        ("Customer,,Order,", "Name,Town,Number,Status", "A1:B1 C1:D1"),
        ("Customer,,,Status", "Name,Town,Number,", "A1:C1 D1:D2"),
        ("Name,Order,,", ",Town,Number,Status", "A1:A2 B1:D1"),
    ],
)
def test_a_column_under_a_merged_header_is_found_by_its_own_name(excel, upper, lower, merged):
    lines = [upper, lower, "Ann,Ely,A1,ready", "Bo,Rye,B2,late"]
    rows = [[cell or None for cell in line.split(",")] for line in lines]
    path = excel(rows, lambda sheet: [sheet.merge_cells(cells) for cells in merged.split()])
    for sheet in (read_sheet(path), parse_sheet("\n".join(lines))):
        assert (sheet.cells("name"), sheet.cells("status")) == (["Ann", "Bo"], ["ready", "late"])


def test_a_title_and_its_date_are_no_part_of_the_header():
    assert parse_sheet(f"Tenants,,,As of May\n{CLEAN}").columns == ("Unit", "Name", "PIN")


def test_a_name_that_two_groups_share_finds_neither():
    sheet = parse_sheet("Unit,Owner,,Tenant,\n,Name,PIN,Name,PIN\n4B,Ann,12,Bo,34\n")
    assert sheet.cells("Tenant PIN") == ["34"]
    with pytest.raises(SheetError, match="Owner PIN"):
        sheet.index("PIN")
