import errno
import io
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.datasets import load_iris

FIT = ["--target", "species", "--steps", 60, "--out", "model.evolw"]
NAMES = np.array(["007", "None", "Crème"], dtype=object)
SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def table(tmp_path):
    frame = load_iris(as_frame=True).frame
    frame = frame.drop(columns="target").assign(species=np.where(frame.index % 10, "", NAMES[frame["target"]]))
    frame.insert(0, "plant", [f"p{row:03}" for row in frame.index])
    frame.to_csv(tmp_path / "iris.csv", index=False)
    return frame


def read(result):
    assert result.returncode == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout), dtype=str, keep_default_na=False)


def test_from_a_table_to_predictions(evolw, table, tmp_path):
    fitted = evolw("fit", "iris.csv", *FIT, "--report", "report.html")
    assert (fitted.returncode, fitted.stdout) == (0, "")
    for line in "150 rows: 15 labeled, 135 unlabeled", "007 (5), Crème (5), None (5)", "ignored columns: plant":
        assert line in fitted.stderr
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Expect it to be wrong on" in page and page.count("data:image/png") >= 2

    predicted = read(evolw("predict", "model.evolw", "iris.csv"))
    assert predicted.columns.tolist() == [*table.columns, "prediction", "confidence"]
    assert predicted["plant"].tolist() == table["plant"].tolist()
    assert (predicted["prediction"] == NAMES[load_iris().target]).mean() > 0.85

    suggested = read(evolw("suggest", "model.evolw", "iris.csv", "-n", 7))
    assert suggested["plant"].nunique() == 7 and set(suggested["species"]) == {""}
    assert suggested["plant"].tolist() == table["plant"][suggested["row"].astype(int) - 1].tolist()
    assert len(read(evolw("suggest", "model.evolw", "iris.csv", "-n", 500))) == 134  # two flowers are alike


def test_other_ways_to_save_the_table_give_the_same_predictions(evolw, table, tmp_path):
    european = "Iris survey\r\n\r\n" + table.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
    (tmp_path / "european.csv").write_bytes(european.encode("cp1252"))
    table.to_excel(tmp_path / "iris.xlsx", index=False)
    table.replace({"species": {"": "-1"}}).to_parquet(tmp_path / "marked.parquet")
    results = []
    for name, *options in ["iris.csv"], ["european.csv"], ["iris.xlsx"], ["marked.parquet", "--marker=-1"]:
        assert evolw("fit", name, *FIT, *options).returncode == 0
        results.append(read(evolw("predict", "model.evolw", name))[["prediction", "confidence"]])
    assert all(result.equals(results[0]) for result in results)


def test_targets_as_other_programs_save_them(evolw, table, tmp_path):
    def fit(labels, *options):
        table.assign(species=labels).to_csv(tmp_path / "iris.csv", index=False)
        return evolw("fit", "iris.csv", *FIT, *options)

    from_r = table["species"].replace("", "NA")
    assert fit(from_r).returncode == 1 and "135 unlabeled" in fit(from_r, "--marker=NA").stderr
    assert "2 classes: 0 (2), 1 (2)" in fit(["0.0", "1.0", "0", "1"] + [""] * 146).stderr
    assert "species is predicted as a number" in fit(np.arange(150) / 7).stderr


def test_more_unlabeled_rows_from_a_second_file(evolw, table, tmp_path):
    table[table["species"] != ""].to_csv(tmp_path / "labeled.csv", index=False)
    table.iloc[:100, 4:0:-1].to_csv(tmp_path / "more.tsv", sep="\t", index=False)
    assert "15 labeled, 100 unlabeled" in evolw("fit", "labeled.csv", *FIT, "--unlabeled", "more.tsv").stderr
    assert len(read(evolw("predict", "model.evolw", "more.tsv"))) == 100


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit nothing.csv --target species --out m", "nothing.csv does not exist"),
        ("fit iris.csv --out m", "--target"),
        ("fit iris.csv --target kind --out m", "missing column 'kind'"),
        ("fit iris.csv --target species --out iris.csv", "would be overwritten"),
        ("fit iris.csv --target species --out m --report ./iris.csv", "would be overwritten"),
        ("fit iris.csv --target species --out m --report m", "its own path"),
        ("fit iris.csv --target species --out no/m", "no folder"),
        ("predict iris.csv iris.csv", "not an evolw model"),
    ],
)
def test_a_mistake_gets_one_line_and_loses_nothing(evolw, table, tmp_path, arguments, message):
    before = (tmp_path / "iris.csv").read_bytes()
    result = evolw(*arguments.split())
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr and len(result.stderr.splitlines()) == 1
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


@pytest.mark.parametrize("accident", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()])
def test_an_earlier_model_survives_a_failed_write(evolw, table, tmp_path, monkeypatch, accident):
    def fail(descriptor):
        raise accident

    earlier = (SAVED / "format1-table.evolw").read_bytes()
    (tmp_path / "model.evolw").write_bytes(earlier)
    monkeypatch.setattr(os, "fsync", fail)
    assert evolw("fit", "iris.csv", *FIT).returncode != 0
    assert (tmp_path / "model.evolw").read_bytes() == earlier and len(list(tmp_path.iterdir())) == 2


def test_from_an_image_folder_to_predictions(evolw, tmp_path):
    rng = np.random.default_rng(0)
    for index in range(60):
        kind, size = ["across", "down"][index % 2], rng.integers(12, 20)
        stripes = np.tile(200 * (np.arange(size) * 4 // size % 2) + rng.integers(40, size=size), (size, 1))
        folder = tmp_path / "scans" / (kind if index < 6 else "unlabeled" if index < 30 else "")
        folder.mkdir(parents=True, exist_ok=True)
        image = Image.fromarray(np.uint8(stripes if kind == "down" else stripes.T))
        image.convert("RGB" if index % 3 else "L").save(folder / f"{index}-{kind}.png")
    (tmp_path / "scans" / "notes.txt").write_text("not an image")

    assert "60 images: 6 labeled, 54 unlabeled" in evolw("fit", "scans", "--out", "m", "--steps", 60).stderr
    predicted = read(evolw("predict", "m", "scans"))
    assert [name.split("-")[-1] for name in predicted["file"]] == [f"{kind}.png" for kind in predicted["prediction"]]
    assert read(evolw("suggest", "m", "scans", "-n", 3))["folder"].tolist() == [""] * 3

    assert "overwritten" in evolw("fit", "scans", "--out", "scans/down/1-down.png").stderr
    (tmp_path / "scans" / "broken.png").write_bytes(b"\x89PNG")
    assert "broken.png" in evolw("fit", "scans", "--out", "m").stderr
