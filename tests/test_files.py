import csv
import gzip
import io
import json
import re
import subprocess
import sys
import zipfile
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evolw.data import cells, delimited
from evolw.data.cells import CellFile
from evolw.data.output import write_rows

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def shops(rows=40, kinds=("no", "yes")):
    rng = np.random.default_rng(0)
    numbers = {"sales": rng.integers(100, 999, rows), "area": rng.integers(10, 99, rows) + 0.25}
    labels = [kinds[index % 2] if index < rows // 2 else "" for index in range(rows)]
    return pd.DataFrame({"shop": [f"S{index}" for index in range(rows)], **numbers, "kind": labels})


SHOPS = shops()
TEXT = SHOPS.to_csv(index=False, lineterminator="\n")


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.fixture
def workbook(tmp_path):
    def workbook(sheets, edit=lambda book: None, **options):
        with pd.ExcelWriter(tmp_path / "book.xlsx", engine="openpyxl") as writer:
            for name, frame in sheets.items():
                frame.to_excel(writer, sheet_name=name, index=False, **options)
            edit(writer.book)
        return tmp_path / "book.xlsx"

    return workbook


def read(path, wanted=("kind",), rows=None, **options):
    return pd.concat(CellFile(path, wanted, **options).blocks(rows), ignore_index=True)


def assert_holds(frame, expected=SHOPS):
    assert frame[list(expected)].to_dict("list") == expected.astype(str).to_dict("list")


@pytest.mark.parametrize("wanted", [["kind"], []])
@pytest.mark.parametrize("labels", ["some", "none"])
@pytest.mark.parametrize(
    "form",
    [
        {"sep": " ", "index_label": False, "quoting": csv.QUOTE_NONNUMERIC},
        {"sep": " ", "index": False},
        {"sep": "\t", "index_label": False},
        {"sep": ",", "index_label": False},
        {"sep": ",", "quoting": csv.QUOTE_NONNUMERIC},
        {"sep": ";", "decimal": ","},
    ],
)
def test_the_forms_that_r_writes(save, form, labels, wanted):
    table = SHOPS.assign(kind=SHOPS["kind"] if labels == "some" else "").set_axis(SHOPS.index + 1)
    frame = read(save(table.to_csv(**form)), wanted)
    assert_holds(frame.assign(area=frame["area"].str.replace(",", ".")), table)


def test_quotation_marks_as_r_escapes_them(save):
    frame = read(save('"size" "kind"\n"Mazda RX4" 1 "a \\"b\\" c"\n"Fiat" NA "C:\\dir"\n'))
    assert frame.to_numpy().tolist() == [["Mazda RX4", "1", 'a "b" c'], ["Fiat", "NA", "C:\\dir"]]


def test_a_separator_at_each_rows_end_shifts_nothing(save):
    assert read(save("id,kind\n1,a,\n2,b,\n3,a,\n"))["kind"].tolist() == ["a", "b", "a"]


@pytest.mark.parametrize("wanted", [["the text"], []])
def test_one_column_of_sentences_is_not_split(save, wanted):
    texts = ["very good", "not good at all", "bad; very bad", "fine", "so so"]
    assert read(save("\n".join(["the text", *texts])), wanted)["the text"].tolist() == texts


@pytest.mark.parametrize(
    ("encoding", "kinds"),
    [
        ("cp1251", ("остался", "ушёл")),
        ("cp1251", ("да", "нет")),
        ("gbk", ("是", "否")),
        ("gbk", ("合格", "不合格")),
        ("cp950", ("台北", "高雄")),
        ("cp932", ("継続", "解約")),
        ("cp932", ("はい", "いいえ")),
        ("cp949", ("정상", "불량")),
        ("cp1252", ("sí", "no")),
        ("cp1252", ("Sète", "Genève")),
        ("cp1252", ("groß", "klein")),
        ("cp1252", ("não", "sim")),
        ("utf-8", ("Ã©", "是")),
        ("utf-8-sig", ("no", "yes")),
        ("utf-16", ("да", "нет")),
        ("utf-16-le", ("no", "yes")),
    ],
)
def test_encodings(save, encoding, kinds):
    table = shops(300, kinds)
    assert_holds(read(save(table.to_csv(index=False, sep=";").encode(encoding))), table)


def test_the_encoding_can_be_given(save):
    path = save("town;kind\nŁódź;a\n".encode("cp1250"))
    assert read(path, encoding="windows-1250")["town"].tolist() == ["Łódź"]
    assert CellFile(path, encoding="windows-1250").summary == "text in cp1250, separated by ';'"
    for name, message in ("polish", "got 'polish'"), ("hex", "got 'hex'"), ("utf8", "not text in utf-8"):
        with pytest.raises(ValueError, match=message):
            read(path, encoding=name)


def under_the_header(*lines):
    return TEXT.replace("\n", "\n" + "".join(f"{line}\n" for line in lines), 1)


def with_subtotals(table, size, caption="Subtotal"):
    lines = [",".join(table)]
    for start in range(0, len(table), size):
        group = table[start : start + size]
        lines += group.to_csv(index=False, header=False).splitlines()
        lines.append(f"{caption.format(start)},{group.sales.sum()},{group.area.sum()},")
    return "\n".join([*lines, f"Grand Total,{table.sales.sum()},{table.area.sum()},"])


ASIDES = {
    "units": under_the_header(",EUR,m2,"),
    "one unit": under_the_header("-,-,[m²],-"),
    "no units": under_the_header(",-,-,"),
    "unrounded mean": TEXT + f"Average,{SHOPS.sales.mean() + 1e-9},{SHOPS.area.mean() - 1e-9},\n",
    "questions": under_the_header("Which shop?,How much did it sell in 2024?,How large is it?,Is it open?"),
    "qualtrics": under_the_header("Shop,Sales,Area,Kind", ",".join(['"{""ImportId"":""QID1""}"'] * 4)),
    "total": TEXT + f"Total,{SHOPS.sales.sum()},{SHOPS.area.sum()},\n",
    "stale total": TEXT + "TOTAL:,99999,,\n",
    "total without values": TEXT + "Total,,,\n",
    "total without a caption": TEXT + f",{SHOPS.sales.sum()},{SHOPS.area.sum()},\n",
    "total in any language": TEXT + f"Yhteensä,{SHOPS.sales.sum()},{SHOPS.area.sum()},\n",
    "statistics": TEXT
    + "".join(f"{name},{SHOPS.sales.agg(name):.1f},{SHOPS.area.agg(name):.1f},\n" for name in ("mean", "std", "max")),
    "subtotals": with_subtotals(SHOPS, 10),
    "named subtotals": with_subtotals(SHOPS, 7, "Group {} Total"),
    "footnotes": TEXT + f"Total,{SHOPS.sales.sum()},,\n\nSource: head office, 2024\n* estimated\nAll in euros\n",
}


@pytest.mark.parametrize("name", ASIDES)
def test_rows_that_are_not_data_are_left_out_with_a_note(save, name):
    for rows in 1, None:
        with pytest.warns(UserWarning, match="left out") as notes:
            assert_holds(read(save(ASIDES[name]), rows=rows))
        assert len(notes) == 1


def test_subtotals_across_blocks(save, monkeypatch):
    monkeypatch.setattr(cells, "_BLOCK_CELLS", 4 * 25)
    assert_holds(read(save(with_subtotals(table := shops(200), 9, "G{} total"))), table)


REAL = {
    "an oil company": TEXT + "Total,500,50.25,\n",
    "a large labeled oil company": TEXT + "Total,50000,50.25,yes\n",
    "a person": TEXT + "Max,500,50.25,\n",
    "a gap": TEXT + "S99,,,\n",
    "a name alone": TEXT + "Corner Shop,,,\n",
    "a grade": "grade,score,kind\n" + "".join(f"{['Good', 'Average'][n % 2]},{n % 3 + 1},\n" for n in range(60)),
    "a grade with a middling score": "grade,year,score,kind\n" + "Poor,2024,1,\nGood,2024,3,\nAverage,2024,2,\n" * 9,
    "a person with top marks": "name,marks,kind\nAnn,100,\nBo,80,\nMax,100,\nCy,90,\n",
    "minutes": "wait,size,kind\n" + "5,1,\n" * 30 + "10 min,1,\n",
    "a first row without numbers": under_the_header("S99,refused,refused,"),
    "a first row of missing values": under_the_header("new,n/a,unknown,"),
    "a labeled first row of words": under_the_header("new,tbd,tbd,yes"),
    "unlabeled texts": "text,kind\n" + "good,a\nbad,b\n" * 20 + "Note: this is the best that I have had,\n* wow,\n",
    "a word among numbers": "size,kind\n" + "1,a\n2,b\n" * 20 + "refused,\n",
    "one row": "shop,sales,kind\nTotal,3,\n",
}


@pytest.mark.parametrize("name", REAL)
def test_real_rows_are_never_left_out(save, name):
    assert len(read(save(REAL[name]))) == REAL[name].count("\n") - 1


def hide(name):
    def edit(book):
        book.active, book[name].sheet_state = 1, "hidden"

    return edit


def test_hidden_empty_and_explanatory_sheets_are_passed_over(workbook):
    codebook = pd.DataFrame({"column": list(SHOPS), "meaning": "...", "type": "any", "unit": "-", "by": "us"})
    others = {"Empty": pd.DataFrame(), "About": pd.DataFrame({"Read me": ["A sentence."] * 30}), "Codes": codebook}
    counts = SHOPS["kind"].value_counts().reset_index()
    path = workbook({"Old": SHOPS[:9], **others, "Counts": counts, "Data": SHOPS}, hide("Old"))
    for wanted in ["kind"], ["sales", "area"], []:
        assert CellFile(path, wanted).summary == "sheet Data"
    assert_holds(read(path))
    assert_holds(read(path, sheet="old"), SHOPS[:9])


def test_continued_sheets_are_all_read(workbook):
    path = workbook({"May": SHOPS[:5], "June": SHOPS[5:20].iloc[:, ::-1], "July": SHOPS[20:].drop(columns="kind")})
    for wanted in ["kind"], ["sales", "area"]:
        assert CellFile(path, wanted).summary == "sheets May, June, July"
        assert_holds(read(path, wanted))


def test_rival_sheets_are_named(workbook):
    path = workbook({"Shops": SHOPS, "Stalls": SHOPS.set_axis(["stall", "rent", "width", "kind"], axis=1)})
    with pytest.raises(ValueError, match=r"'Shops', 'Stalls'.*--sheet"):
        read(path)
    with pytest.raises(ValueError, match="no sheet 'Kiosks'; its sheets are 'Shops', 'Stalls'"):
        read(path, sheet="Kiosks")
    assert_holds(read(path, sheet="Shops"))
    assert_holds(read(path, ["sales", "area"]))


def test_a_merged_label_counts_for_each_of_its_rows(workbook):
    def merge(book):
        sheet = book["Data"]
        sheet["B2"], sheet["E3"], sheet["C3"] = "Shops in 2024", "kind", "Size"
        for cells_ in "B2:E2", "C3:D3", "E3:E4", "E5:E7":
            sheet.merge_cells(cells_)

    frame = read(workbook({"Data": SHOPS}, merge, startrow=3, startcol=1))
    assert_holds(frame, SHOPS.assign(kind=["no"] * 3 + SHOPS["kind"].tolist()[3:]))


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_merged_cells_in_an_open_document(save):
    def cell(text, more=""):
        return f'<table:table-cell office:value-type="string" {more}><text:p>{text}</text:p></table:table-cell>'

    merged = cell("oak", 'table:number-rows-spanned="2"')
    rows = [cell("x") + cell("kind"), cell(1) + merged, cell(2) + "<table:covered-table-cell/>", cell(3)]
    spaces = " ".join(f'xmlns:{n}="urn:oasis:names:tc:opendocument:xmlns:{n}:1.0"' for n in ("office", "table", "text"))
    body = "".join(f"<table:table-row>{row}</table:table-row>" for row in rows)
    content = (
        f'<office:document-content {spaces}><table:table table:name="A">{body}</table:table></office:document-content>'
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    path = save(zipped({"mimetype": kind, "content.xml": content, "META-INF/manifest.xml": "<m/>"}), "a.ods")
    assert read(path)["kind"].tolist() == ["oak", "oak", ""]


@pytest.mark.parametrize("name", ["a.jsonl", "a.ndjson.gz", "a.txt"])
def test_json_lines(save, name):
    records = [{"n": 1, "v": [1, 2.5]}, {"n": None, "shop": {"town": "Sète"}}, {"kind": "007", "n": 3}]
    text = "\n\n".join(json.dumps(record, ensure_ascii=False) for record in records).encode()
    frame = read(save(gzip.compress(text) if name.endswith(".gz") else text, name), rows=1)
    assert list(frame) == ["n", "v", "shop.town", "kind"]
    assert frame["n"].fillna(0).tolist() == [1, 0, 3]
    assert frame.iloc[:, 1:].to_numpy().tolist() == [[[1, 2.5], None, None], [None, "Sète", None], [None, None, "007"]]


def test_the_content_counts_for_more_than_the_name(save, workbook):
    assert_holds(read(save(workbook({"Data": SHOPS}).read_bytes(), "book.csv")))
    assert_holds(read(save(TEXT.replace(",", "\t"), "export.xls")))
    assert_holds(read(save(gzip.compress(TEXT.encode()))))
    assert len(read(save(SHOPS.to_parquet()))) == len(SHOPS)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("<html><body><table></table></body></html>", "a.xls", "web page"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + "EncryptedPackage".encode("utf-16-le"), "a.xlsx", "password"),
        (zipped({"a.csv": TEXT}), "a.zip", "zip archive.*unpack"),
        (zipped({"xl/workbook.xml": "<a/>"})[:60], "a.xlsx", "damaged or cut short"),
        (TEXT, "a.xlsx", "not a workbook"),
        (gzip.compress(TEXT.encode())[:90], "a.csv.gz", "ended before"),
        ("%PDF-1.7\n", "a.csv", "a PDF"),
        ("x,kind\n" + "a" * 200_000 + ",b\n", "a.csv", "line 2: a cell is over the limit of 131,072 characters$"),
        ('{"kind": 1}\n{"kind": \n', "a.jsonl", "line 2: each line must be one whole JSON object"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "bytes",
)
def test_refusals_name_the_real_cause(save, content, name, message):
    with pytest.raises(ValueError, match=message):
        read(save(content, name))


def test_a_csv_imports_no_other_formats_library(save):
    script = f"""import sys, evolw.data.output, evolw.data.cells as cells
list(cells.CellFile({str(save(TEXT))!r}).blocks())
print({{"torch", "scipy", "sklearn", "PIL", "python_calamine", "pyarrow.parquet"}} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


CELLS = st.sampled_from(["a", "b", "1", "", " ", " 1", "é ", "---", '"a"', '"1,2"', '" 1"', '""', '"x""y"', ' "1"'])
ODD_CELLS = st.sampled_from(['"', '"1', '1"', '"1"2', '"1\n2"', "\ufeff1", "\t", "1,2", "\r"])


@settings(max_examples=200)
@given(
    st.lists(st.lists(st.one_of(CELLS, CELLS, CELLS, ODD_CELLS), min_size=2, max_size=2), max_size=4),
    st.sampled_from(",;\t|"),
    st.integers(1, 3),
)
def test_splitting_in_bulk_changes_nothing(tmp_path_factory, rows, separator, size):
    path = tmp_path_factory.getbasetemp() / "lines.csv"
    path.write_bytes("\r\n".join(map(separator.join, [["a", "b"], *[["0", "0"]] * 9, *rows])).encode())

    def outcome():
        try:
            with mock.patch.object(cells, "_MOST_BLOCK_ROWS", size):
                return read(path, ["a"]).to_numpy().tolist()
        except ValueError as error:
            return str(error)

    in_bulk = outcome()
    with mock.patch.object(delimited, "_split_in_bulk", return_value=None):
        assert in_bulk == outcome()


def written(frame):
    write_rows(frame, {"row": np.arange(len(frame))}, file := io.StringIO(), header=False)
    return file.getvalue()


@settings(max_examples=300)
@given(st.lists(st.text('a1.-+=@,;"\t\r\n\v\xa0\u202f é', max_size=5), min_size=1, max_size=5))
def test_written_text_is_never_a_formula_however_it_is_split(texts):
    cells_ = [row[0] for row in csv.reader(io.StringIO(written(pd.DataFrame({"cell": texts})), newline=""))]
    assert [cell.replace("'", "") for cell in cells_] == texts
    for piece in re.split(r"[;\t\r\n]", ";".join(cells_)):
        is_formula = re.match(r'[\s"]*[=+@-]', piece.lstrip("'")) and not re.fullmatch(r"'?\s*[-+][\d\s.,]*", piece)
        assert piece.startswith("'") == bool(is_formula)


def test_lists_are_written_as_json():
    frame = pd.DataFrame({"a": [np.array([-1.5, 2]), None], "b": [["é"], {"k": np.int64(1)}]})
    assert list(csv.reader(io.StringIO(written(frame)))) == [["[-1.5, 2.0]", '["é"]', "0"], ["", '{"k": 1}', "1"]]
