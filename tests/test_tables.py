import csv
import gzip
import io
import re
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from evolw.cli.sources import write_rows
from evolw.data import cells, delimited, tables
from evolw.data.tables import read_chunks, read_table
from evolw.features.columns import Columns

CLEAN = """size,town,sown,sold,kind
1.125,Sète,2024-02-01,yes,007
,Sète,2024-03-25,no,
1200.5,Caen,2024-04-02,yes,None
-3,Caen,,no,007
"""
EUROPEAN = """size;town;sown;sold;kind
1,125;Sète;01/02/2024;yes;007
;Sète;25/03/2024;no;
1.200,5;Caen;02/04/2024;yes;None
-3;Caen;;no;007
"""
SAVED = {
    "semicolons": EUROPEAN.encode(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows": EUROPEAN.replace("\n", "\r\n").encode("cp1252"),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "title": ("Kind\nExported, 2024\n\n" + EUROPEAN).encode(),
    "separator line": ("sep=;\n" + EUROPEAN).encode(),
    "empty rows": CLEAN.replace("\n", "\n,,,,\n\n").encode(),
    "spaces": CLEAN.replace(",", " , ").encode(),
    "upper case": CLEAN.upper().replace("NONE", "None").encode(),
    "missing words": CLEAN.replace("\n,", "\n?,").replace(",,", ",NA,").encode(),
    "short row": CLEAN.replace("no,\n", "no\n").encode(),
    "trailing separator": CLEAN.replace("\n", ",\n").encode(),
    "month first": CLEAN.replace("2024-02-01", "2/1/24").replace("2024-03-25", "3/25/24").encode(),
    "month name": CLEAN.replace("2024-02-01", '"Feb 1, 2024"').encode(),
    "minus sign": CLEAN.replace("-3", "−3").encode(),
    "total": (CLEAN + "Total,,,,\n").encode(),
}


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def assert_reads_clean(path):
    frame = read_table(path, "kind")
    assert frame.pop("kind").tolist() == ["007", None, "None", "007"]
    columns = Columns.learn(frame)
    assert columns.describe().kind.tolist() == ["number", "category", "date", "boolean"]
    assert [column.levels for column in columns.used] == [(), ("caen", "sète"), (), ()]
    assert_array_equal(frame.iloc[:, 0], [1.125, np.nan, 1200.5, -3])
    assert_array_equal(frame.iloc[:, 2], np.array(["2024-02-01", "2024-03-25", "2024-04-02", "NaT"], "datetime64[ms]"))
    for rows in 1, 3, None:
        chunks = [columns.encode(typed) for _, typed in read_chunks(path, columns, rows)]
        assert_array_equal(np.concatenate(chunks)[:4], columns.encode(frame))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", SAVED)
def test_text_as_people_save_it(save, name):
    assert_reads_clean(save(SAVED[name]))


def test_other_formats(save, tmp_path):
    assert_reads_clean(save(gzip.compress(CLEAN.encode()), "table.csv.gz"))
    frame = read_table(save(CLEAN), "kind").astype({"town": object}).set_axis([9, 3, 5, 1])
    frame.to_parquet(tmp_path / "table.parquet")
    assert_reads_clean(tmp_path / "table.parquet")
    with pd.ExcelWriter(tmp_path / "table.xlsx", engine="openpyxl") as workbook:
        pd.DataFrame({"note": ["see the next sheet"]}).to_excel(workbook, sheet_name="About")
        frame.to_excel(workbook, sheet_name="Data", index=False, startrow=2, startcol=1)
    assert_reads_clean(tmp_path / "table.xlsx")


def test_labels_merge_only_by_case_and_spaces(save):
    with pytest.warns(UserWarning, match="'oak' into 'Oak'"):
        frame = read_table(save("x,y\n1,oak\n2,Oak \n3,Oak\n4,NA\n5,-1\n6,7\n7,07\n"), " Y")
    assert frame[" Y"].tolist() == ["Oak", "Oak", "Oak", "NA", "-1", "7", "07"]


def test_a_second_file_follows_the_first(save):
    columns = Columns.learn(read_table(save("id;code;size;age\na;07;1,5;3\nb;07;2;3\nc;x;3;3\nd;x;4;3\n")))
    second = read_table(save("SIZE;extra;Code;age\n1,125;a;7;4\n"), "kind", columns)
    assert second.to_dict("list") == {"code": ["7"], "size": [1.125], "age": [4], "kind": [None]}


def test_text_columns_give_no_clues(save):
    frame = read_table(save('size,rooms\n1.125,"1,2"\n2.250,hall\n'))
    assert frame["size"].tolist() == [1.125, 2.25]


def test_columns_with_no_clue_at_first_are_read_by_later_ones(save, monkeypatch):
    monkeypatch.setattr(cells, "_BLOCK_CELLS", 20)
    path = save("size,sown\n" + "0,\n" * 30 + '"1,250",01/02/2020\n"2,5",25/02/2020\n')
    whole = read_table(path)
    assert whole.iloc[30].tolist() == [1.25, pd.Timestamp("2020-02-01")]
    assert_frame_equal(pd.concat(typed for _, typed in read_chunks(path, Columns.learn(whole))), whole)


def test_a_repeated_header_with_quotes_is_passed_over(save):
    assert len(read_table(save(('"""a""",y\n' + "0,0\n" * 5) * 2))) == 10


def test_bytes_and_broken_text_are_categories():
    frame = pd.DataFrame({"bytes": [b"1", b"2"] * 9, "broken": ["a\udce9", "b"] * 9}, dtype=object)
    assert [column.kind for column in Columns.learn(frame).columns] == ["category", "category"]


def test_late_clues_count(save, monkeypatch):
    monkeypatch.setattr(cells, "_BLOCK_CELLS", 20)
    columns = Columns.learn(pd.DataFrame({"size": [1.0, 2]}))
    path = save(("size;town\n" + "1,125;Caen\n" * 3000 + "0,5;Sète\n").encode("cp1252"))
    with pytest.warns(UserWarning, match="Windows-1252"):
        as_typed, typed = map(pd.concat, zip(*read_chunks(path, columns, rows=1000), strict=True))
    assert as_typed.loc[3000].tolist() == ["0,5", "Sète"]
    assert_frame_equal(typed, pd.DataFrame({"size": [1.125] * 3000 + [0.5]}))


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("", "a.csv", "is empty"),
        ("x,y\n", "a.csv", "no rows"),
        ("x,z\n1,2\n", "a.csv", "missing column 'y'; the columns are 'x', 'z'"),
        ("x,y,y\n1,2,3\n", "a.csv", "two columns named 'y'"),
        ("x;y\n1.234;a\n2;b\n", "a.csv", "'1.234' may mean 1.234 or 1234"),
        ("x,y\n01/02/2024,a\n", "a.csv", "'01/02/2024' may have the day or the month first"),
        ("x,y\n1,a\n2,b\n3,5,a\n", "a.csv", "row 4: 3 cells"),
        ('x,y\n1,"a\n2,b\n', "a.csv", "line 2: a quotation mark"),
        (b"PK\3\4\0\0\0\0\xff", "a.csv", "not text"),
        ("x,y\n1,a\0\n", "a.csv", "not text"),
        (CLEAN, "a.xlsx", "cannot read"),
        (CLEAN, "a.parquet", "cannot read"),
        (CLEAN, "a.csv.gz", "cannot read"),
    ],
)
def test_refusals_name_the_cause(save, content, name, message):
    with pytest.raises(ValueError, match=message):
        read_table(save(content, name), "y")


@pytest.mark.parametrize(
    ("module", "limit"),
    [(tables, "MOST_ROWS"), (tables, "MOST_CELLS"), (tables, "MOST_BYTES"), (cells, "MOST_COLUMNS")],
)
def test_limits(save, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 3)
    with pytest.raises(ValueError, match=r"over the limit of.* 3\b"):
        read_table(save(CLEAN))


CELLS = st.sampled_from(
    ["a", "b", "1", "", " ", " 1", "é ", "---", '"a"', '"b"', '"1,2"', '" 1"', '""', '"x""y"', ' "1"']
)
ODD_CELLS = st.sampled_from(['"', '"1', '1"', '"1"2', '"1\n2"', "\ufeff1", "\t", "1,2", "\r"])


@settings(max_examples=300)
@given(
    st.lists(st.lists(st.one_of(CELLS, CELLS, CELLS, ODD_CELLS), min_size=2, max_size=2), max_size=4),
    st.sampled_from(",;\t|"),
    st.sampled_from(["\n", "\r\n"]),
    st.integers(1, 3),
)
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_splitting_in_bulk_changes_nothing(tmp_path_factory, rows, separator, newline, size):
    path = tmp_path_factory.getbasetemp() / "lines.csv"
    path.write_bytes(newline.join(map(separator.join, [["a", "b"], *[["0", "0"]] * 9, *rows])).encode())

    def read():
        try:
            return [block.to_numpy().tolist() for block in cells.CellFile(path, ["a"]).blocks(size)]
        except ValueError as error:
            return str(error)

    in_bulk = read()
    with mock.patch.object(delimited, "_split_in_bulk", return_value=None):
        assert in_bulk == read()


@settings(max_examples=200)
@given(st.lists(st.text('a1.-+=@,"\r\n\v\xa0\u202f é', max_size=4), min_size=1, max_size=5))
def test_written_cells_read_back_and_are_never_formulas(texts):
    write_rows(pd.DataFrame({"cell": texts}), {"row": np.arange(len(texts))}, file := io.StringIO(), header=False)
    for text, (cell, _) in zip(texts, csv.reader(io.StringIO(file.getvalue(), newline="")), strict=True):
        is_formula = text.lstrip().startswith(tuple("=+-@")) and not re.fullmatch(r"\s*[-+][\d\s.,]*", text)
        assert cell == "'" * is_formula + text
