"""A menu's file is read as people save it, or is refused with its cause."""

import pytest
from openpyxl import Workbook

from offhook_skills.orders.menu_files import read_menu

COLA = [["Item", "Price"], ["Cola", "2.50"]]
ALIASES = f"A: &a {{aliases: [{'a,' * 1000}]}}\n" + "".join(f"B{n}: *a\n" for n in range(600))


def workbook(path, **tabs):
    book = Workbook()
    for name, rows in tabs.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_the_one_tab_with_prices_is_the_menu(tmp_path):
    menu, warnings = read_menu(workbook(tmp_path / "a.xlsx", Notes=[["Hi"]], Food=COLA), "en")
    assert list(menu) == ["Cola"]
    assert warnings == ["these tabs have no Price column, and are not read: Notes"]


def test_several_tabs_with_prices_are_refused(tmp_path):
    with pytest.raises(ValueError, match=r"on one tab.*Lunch, Dinner"):
        read_menu(workbook(tmp_path / "a.xlsx", Lunch=COLA, Dinner=COLA), "en")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_yaml_menu_is_read_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "a.yaml").write_text("Crêpe: 9.10\r\n", encoding)
    assert str(read_menu(tmp_path / "a.yaml", "en")[0]["Crêpe"].price) == "9.10"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "Item,Price\n" + "Cola,2\n" * 50_000, "limited to 50,000 rows"),
        ("a.yaml", "#" * 2**21 + "\n", "limited to 2 MiB"),
        ("a.yaml", ALIASES, "limited to 500,000 values"),
        ("a.yaml", "Cola: " + "[" * 100_000, "line 1: .*nesting"),
        ("a.yaml", "Cola:\n\tprice: 2", "line 2: not valid YAML.*ordinary spaces"),
    ],
    ids=["rows", "bytes", "aliases", "depth", "tab"],
)
def test_a_menu_that_is_past_a_limit_or_broken_is_refused(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_menu(tmp_path / name, "en")


@pytest.mark.parametrize(
    "text",
    [
        "Item,Price,,,Sold out\n,S,M,L,\nCola,2,3,4,no\nTea,1,2,3,no",
        "Item,Calories,,Price ($),,\n,S,L,S,M,L\nCola,90,180,2,3,4",
        "Item,Drinks,,\n,S,M,L\nCola,2,3,4",
    ],
)
def test_sizes_may_stand_under_a_merged_name(tmp_path, text):
    (tmp_path / "a.csv").write_text(text)
    assert read_menu(tmp_path / "a.csv", "en")[0]["Cola"].sizes == {"s": 2, "m": 3, "l": 4}


def test_two_prices_for_one_size_are_refused(tmp_path):
    (tmp_path / "a.csv").write_text("Item,Lunch,,Dinner,\n,S,L,S,L\nCola,2,3,4,6")
    with pytest.raises(ValueError, match="same size"):
        read_menu(tmp_path / "a.csv", "en")
