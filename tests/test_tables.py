import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from pandas.testing import assert_frame_equal

from evolw.data import cells, tables
from evolw.data.tables import read_chunks, read_table
from evolw.features.schema import Schema
from evolw.features.table import TableInputs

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


def scale(inputs, rows):
    return np.concatenate(list(inputs.blocks(rows)))


def assert_reads_clean(path):
    table = read_table([path], ["kind"])
    assert table.labels("kind").tolist() == ["007", None, "None", "007"]
    assert table.schema.describe().kind.tolist() == ["number", "category", "date", "boolean"]
    assert table.schema.describe().outputs.tolist() == [2, 2, 4, 1]
    assert_array_equal(table.rows.iloc[:, 0], [1.125, np.nan, 1200.5, -3])
    sown = np.array(["2024-02-01", "2024-03-25", "2024-04-02", "NaT"], "datetime64[ms]")
    assert_array_equal(table.rows.iloc[:, 2], sown)
    inputs = TableInputs.learn(table.rows, table.schema)
    for rows in 1, 3, None:
        chunks = [scale(inputs, typed) for _, typed in read_chunks(path, table.schema, rows=rows)]
        assert_array_equal(np.concatenate(chunks), scale(inputs, table.rows))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("name", SAVED)
def test_text_as_people_save_it(save, name):
    assert_reads_clean(save(SAVED[name]))


def test_other_formats(save, tmp_path):
    assert_reads_clean(save(gzip.compress(CLEAN.encode()), "table.csv.gz"))
    table = read_table(save(CLEAN), ["kind"])
    frame = table.rows.assign(kind=table.labels("kind")).astype({"town": object, "sold": object})
    frame.set_axis([9, 3, 5, 1]).to_parquet(tmp_path / "table.parquet")
    assert_reads_clean(tmp_path / "table.parquet")
    frame.to_excel(tmp_path / "table.xlsx", index=False, startrow=2, startcol=1)
    assert_reads_clean(tmp_path / "table.xlsx")


def test_labels_merge_only_by_case_and_spaces(save):
    table = read_table(save("x,y\n1,oak\n2,Oak \n3,Oak\n4,NA\n5,-1\n6,7\n7,07\n"), [" Y"])
    with pytest.warns(UserWarning, match="'oak' into 'Oak'"):
        assert table.labels(" Y").tolist() == ["Oak", "Oak", "Oak", "NA", "-1", "7", "07"]
    assert table.numbers(" Y") is None


def test_targets_as_numbers(save):
    first = save("x;price;mass;sold\n1;1.200,50 €;2 kg;true\n2;NA;500 g;false\n3;;1,5 kg;true\n")
    table = read_table([first, save('mass,x\n"1,200.5 kg",4\n', "more.csv")], ["price", "mass", "sold"])
    assert_array_equal(table.numbers("price"), [1200.5, np.nan, np.nan, np.nan])
    assert_array_equal(table.numbers("mass"), [2, 0.5, 1.5, 1200.5])
    assert table.numbers("sold") is None
    assert table.schema.names == ["x"]


def test_a_second_file_follows_the_first(save):
    first = save("id;code;size;age;kind\na;07;1,5;3;u\nb;07;2;3;\nc;x;3;3;v\nd;x;4;3;\n")
    second = save("SIZE;extra;Code;age\n1,125;a;7;4\n", "second.csv")
    third = save("kind,age,size,code\nU,5,2.5,x\n", "third.csv")
    table = read_table([first, second, third], ["kind"])
    assert table.rows.iloc[4:, 1:].to_dict("list") == {"code": ["7", "x"], "size": [1.125, 2.5], "age": [4, 5]}
    assert table.schema.describe().kind.tolist() == ["ignored", "category", "number", "number"]
    assert "'id'" in table.schema.notes()[0]
    with pytest.warns(UserWarning, match="merged"):
        assert table.labels("kind").tolist() == ["u", None, "v", None, None, "u"]
    with pytest.raises(ValueError, match=r"short.csv: missing column 'size'"):
        read_table([first, save("code,age\nx,1\n", "short.csv")], ["kind"])


def test_the_schema_keeps_each_columns_notation(save):
    rows = "".join(f"{weight},5 kg;{day}/03/{year}\n" for weight, day, year in [(1, 25, 38), (2, 26, 55), (3, 27, 71)])
    table = read_table(save("weight;born\n" + rows))
    assert table.rows.born.dt.year.tolist() == [1938, 1955, 1971]
    ((_, typed),) = read_chunks(save("born;weight\n01/02/40;1,250 g\n22000;2\n", "new.csv"), table.schema)
    assert typed.born.tolist() == [pd.Timestamp("1940-02-01"), pd.Timestamp("1960-03-25")]
    assert typed.weight.tolist() == [0.00125, 2]


def test_chosen_kinds_decide_how_cells_are_read(save):
    path = save("zip;when;size\n1.234;01/02/2024;1\n1.234;03/02/2024;2\n2.345;;4\n2.345;;3\n")
    table = read_table(path, kinds={"ZIP": "category", "when": "ignored"})
    assert table.schema.describe().kind.tolist() == ["category", "ignored", "number"]
    assert table.rows.zip[0] == "1.234"


def test_predictions_fed_back_may_be_absent_from_other_files(save):
    first = save("x,y,prediction,confidence\n1,a,a,0.9\n2,b,a,0.6\n4,b,b,0.7\n5,b,b,0.8\n")
    table = read_table([first, save("x\n3\n", "more.csv")], ["y"])
    assert [column.name for column in table.schema.used] == ["x"]


def test_text_columns_give_no_clues(save):
    assert read_table(save('size,rooms\n1.125,"1,2"\n2.250,hall\n')).rows["size"].tolist() == [1.125, 2.25]


def test_columns_with_no_clue_at_first_are_read_by_later_ones(save, monkeypatch):
    monkeypatch.setattr(cells, "_BLOCK_CELLS", 20)
    path = save("size,sown\n" + "0,\n" * 30 + '"1,250",01/02/2020\n"2,5",25/02/2020\n')
    table = read_table(path)
    assert table.rows.iloc[30].tolist() == [1.25, pd.Timestamp("2020-02-01")]
    assert_frame_equal(pd.concat(typed for _, typed in read_chunks(path, table.schema)), table.rows)


def test_late_clues_count(save, monkeypatch):
    monkeypatch.setattr(cells, "_BLOCK_CELLS", 20)
    schema = Schema.learn(pd.DataFrame({"size": [1.0, 2]}))
    path = save("size;town\n" + "1,125;Caen\n" * 300 + "0,5;Sète\n")
    as_typed, typed = map(pd.concat, zip(*read_chunks(path, schema, rows=100), strict=True))
    assert as_typed.loc[300].tolist() == ["0,5", "Sète"]
    assert_frame_equal(typed, pd.DataFrame({"size": [1.125] * 300 + [0.5]}))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n", "no rows"),
        ("x,z\n1,2\n", "missing column 'y'; the columns are 'x', 'z'"),
        ("x,y,y\n1,2,3\n", "two columns named 'y'"),
        ("x;y\n1.234;a\n2;b\n", "'1.234' may mean 1.234 or 1234"),
        ("x,y\n01/02/2024,a\n", "'01/02/2024' may have the day or the month first"),
    ],
)
def test_refusals_name_the_cause(save, content, message):
    with pytest.raises(ValueError, match=message):
        read_table(save(content), ["y"])


@pytest.mark.parametrize("limit", ["MOST_ROWS", "MOST_CELLS", "MOST_BYTES"])
def test_limits(save, monkeypatch, limit):
    monkeypatch.setattr(tables, limit, 3)
    with pytest.raises(ValueError, match=r"over the limit of.* 3\b"):
        read_table(save(CLEAN))
