import re
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gaworkbench._files import parse_numbers, read_cells, read_table, read_text

CLEAN = "name,size\n서울,1.5\nNA,2\n007,30\n"
EXPECTED = (["서울", "NA", "007"], [1.5, 2, 30])


def read(path, decimal=None, **options):
    table = read_table(path, lambda keys: "size" in keys, "Name a column size.", **options)
    return table.texts(table.column("name")), table.numbers(table.column("size"), decimal).tolist()


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.strip().encode(),
        CLEAN.replace("\n", "  \n\n,\n").encode(),
        CLEAN.replace(",", ";").replace(".", ",").encode(),
        ("sep=;\n" + CLEAN.replace(",", ";")).encode(),
        ("Cities, by size\n\n" + CLEAN).encode(),
        ' Name , SIZE (km),note\n"서울" ,"1,5",a\nNA,"2"\n007,30,"b, c"\n'.replace('" ,', '",').encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "t.csv").write_bytes(saved)
    assert read(tmp_path / "t.csv") == EXPECTED


def test_another_encoding_is_asked_for_and_not_guessed(tmp_path):
    (tmp_path / "t.csv").write_bytes(CLEAN.encode("cp949"))
    with pytest.raises(ValueError, match=r"t\.csv, line 2.*encoding='cp949'"):
        read(tmp_path / "t.csv")
    assert read(tmp_path / "t.csv", encoding="cp949") == EXPECTED


@pytest.mark.parametrize("decimal", [None, ".", ","])
def test_a_workbooks_numbers_have_no_decimal_mark(tmp_path, decimal):
    workbook = openpyxl.Workbook()
    for row in [["Cities"], [], ["name", "size"], ["007", 1.234], [12, 2]]:
        workbook.active.append(row)
    workbook.save(tmp_path / "T.XLSX")
    assert read(tmp_path / "T.XLSX", decimal) == (["007", "12"], [1.234, 2])


def test_every_cell_of_a_merged_range_has_its_value(tmp_path):
    workbook = openpyxl.Workbook()
    for row in [["a", "b"], [1, None, None, "c"]]:
        workbook.active.append(row)
    for cells in ("B1:C1", "A2:B3", "E1:F1"):
        workbook.active.merge_cells(cells)
    workbook.save(tmp_path / "t.xlsx")
    rows = read_cells(tmp_path / "t.xlsx").to_numpy().tolist()
    assert rows == [["a", "b", "b", ""], ["1", "1", "", "c"], ["1", "1", "", ""]]


def test_a_formula_with_no_saved_value_is_refused(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append([1, "=A1+1"])
    workbook.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match="cell B1 has no saved value"):
        read_cells(tmp_path / "t.xlsx")
    with zipfile.ZipFile(tmp_path / "t.xlsx") as draft, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as saved:
        for name in draft.namelist():
            saved.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>2</v>", draft.read(name)))
    assert read_cells(tmp_path / "saved.xlsx").to_numpy().tolist() == [["1", "2"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('name,size\na,"1,234"\n', r"line 2, column 'size'.*decimal="),
        ("name;size\na;1,5\nb;2.5\n", r"line 2.*decimal="),
        ("name,size\na,1\nb,\n", r"line 3.*an empty cell"),
        ("name,size\na,nan\n", "line 2.*expected a number"),
        ("name,size\na,1_0\n", "line 2.*expected a number"),
        ("name,size\na,1\nb,1,5\n", "line 3: 3 cells under a header of 2"),
        ('name,size\n"a,1\nb,2\n', "line 2.*quotes"),
        ("name,size,Size \na,1,2\n".replace("size,", "SIZE,"), "2 columns named 'size'"),
        ("", "is empty"),
    ],
)
def test_a_doubtful_table_names_the_place(tmp_path, text, message):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read(tmp_path / "t.csv")


@given(st.lists(st.floats(allow_nan=False), min_size=1))
def test_numbers_come_back_as_written(numbers):
    assert parse_numbers([repr(number) for number in numbers], str).tolist() == numbers
    assert parse_numbers([repr(number).replace(".", ",") for number in numbers], str, ",").tolist() == numbers


def test_the_size_limit_holds_before_reading(tmp_path):
    with (tmp_path / "big.csv").open("wb") as file:
        file.truncate(256 * 2**20 + 1)
    with pytest.raises(ValueError, match="limit is 256 MiB"):
        read_text(tmp_path / "big.csv")
    with zipfile.ZipFile(tmp_path / "small.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(tmp_path / "big.csv", "xl/worksheets/sheet1.xml")
    with pytest.raises(ValueError, match="limit of 256 MiB"):
        read(tmp_path / "small.xlsx")


def test_the_limit_on_rows_names_the_columns_only_if_they_set_it(tmp_path):
    (tmp_path / "long.csv").write_text("a,b,c\n" * 1000)
    with pytest.raises(ValueError, match=r"10 rows, which is the limit\. "):
        read_cells(tmp_path / "long.csv", max_rows=10)
    (tmp_path / "wide.csv").write_text("a," * 19_999 + "a\n" + "a,a\n" * 2000)
    with pytest.raises(ValueError, match="1,000 rows, which is the limit with 20,000 columns"):
        read_cells(tmp_path / "wide.csv")
