"""Texts and images through the tiny, untrained encoders in tests/saved. Nothing is downloaded."""

import io
import json
import os
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from pillow_heif import from_pillow
from sklearn.base import clone

from evolw import EvolwClassifier, EvolwRegressor, did_unlabeled_help, load, suggest
from evolw.features import texts
from evolw.features.images import ImageInputs
from evolw.features.schema import Schema
from evolw.fitting import columns
from evolw.pretrained import bodies
from evolw.students import base

SAVED = Path(__file__).parent / "saved"
TEXT, IMAGE = SAVED / "tiny-text", SAVED / "tiny-image"
WORDS = {
    "money": ["card", "bank", "money", "refund", "lost", "stolen", "charged"],
    "sport": ["goal", "team", "match", "player", "season", "won"],
    "weather": ["rain", "sun", "wind", "cold", "warm", "cloud"],
}


def sentences(topics, seed=0, words=7):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(WORDS[topic], words)) for topic in topics]


TRUTH = np.array(["money", "sport"] * 60)
TEXTS, Y = sentences(TRUTH), np.where(np.arange(120) < 30, TRUTH, None)
NEW = sentences(TRUTH, seed=1)


def quick(**options):
    return EvolwClassifier(**{"steps": 60, "random_state": 0} | options)


@pytest.fixture
def tiny_defaults(monkeypatch):
    monkeypatch.setattr(texts, "ENGLISH", str(TEXT))
    monkeypatch.setattr(columns, "PHOTOGRAPHS", str(IMAGE))


@pytest.fixture
def encoded(monkeypatch):
    """All texts that reach the network."""
    seen, encode = [], bodies.TextBody.encode
    monkeypatch.setattr(bodies.TextBody, "encode", lambda *given: seen.extend(given[1]) or encode(*given))
    return seen


def photos(folder, count=24, side=80, labeled=8):
    """Reddish and bluish noise, the first few in their classes' folders."""
    rng, paths, truth = np.random.default_rng(0), [], np.array(["red", "blue"] * (count // 2))
    for index, colour in enumerate(truth):
        pixels = rng.integers(120, size=(side, side, 3)) + 130 * np.array([colour == "red", 0, colour == "blue"])
        paths.append(folder / (colour if index < labeled else "unlabeled") / f"a photo of {index}.png")
        paths[-1].parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.astype(np.uint8)).save(paths[-1])
    return paths, truth, np.where(np.arange(count) < labeled, truth, None)


def test_every_container_of_texts_gives_one_model(tiny_defaults):
    import polars as pl

    expected = quick().fit(TEXTS, Y).predict_proba(NEW)
    assert (expected.argmax(1) == (TRUTH == "sport")).mean() > 0.95
    for wrap in (
        np.array,
        tuple,
        pd.Series,
        lambda cells: pd.Series(cells, index=np.arange(120)[::-1], name="note", dtype="string"),
        lambda cells: pl.Series("note", cells),
        lambda cells: pd.DataFrame({"id": [f"T-{row}" for row in range(120)], "note": cells}),
    ):
        model = quick().fit(wrap(TEXTS), Y)
        assert_allclose(model.predict_proba(wrap(NEW)), expected, atol=1e-4)
        assert_allclose(model.predict_proba(NEW), expected, atol=1e-4)
    assert_allclose(model.predict_proba({"note": NEW[0]}), expected[:1], atol=1e-4)
    assert_allclose(quick().fit(TEXTS[:30], Y[:30], TEXTS[30:]).predict_proba(NEW[0]), expected[:1], atol=1e-4)


def test_odd_texts_are_read():
    odd = [None, "", np.nan, "\ud83d half", "\x00", "🙂", "goal " * 50_000, 12345]
    model = quick(encoder=TEXT).fit([*TEXTS, *odd], [*Y, *[None] * len(odd)])
    assert np.isfinite(model.predict_proba(["card", *odd])).all()
    assert model.predict(["goal team " * 50_000]) == ["sport"]
    assert_allclose(model.predict_proba([None, "card"])[0], model.predict_proba([None])[0])


def test_a_long_text_is_read_beyond_the_first_window():
    model = quick(encoder=TEXT).fit(TEXTS, Y)
    assert model.predict([" ".join(sentences(["money"] * 5 + ["sport"] * 40))]) == ["sport"]


def test_numbers_from_texts():
    rng = np.random.default_rng(0)
    share = rng.integers(11, size=200)
    mixed = [" ".join([*rng.choice(WORDS["money"], k), *rng.choice(WORDS["sport"], 10 - k)]) for k in share]
    model = EvolwRegressor(encoder=TEXT, random_state=0).fit(mixed[:60], share[:60], mixed[60:150])
    assert model.score(mixed[150:], share[150:]) > 0.8


def test_a_text_that_says_nothing_leaves_the_model_as_it_was(encoded):
    table = pd.DataFrame({"amount": np.random.default_rng(0).normal(2 * (TRUTH == "money"))})
    noisy = table.assign(remark=sentences(["weather"] * 120))
    with pytest.warns(UserWarning, match=r"'remark' \(says nothing about the labels"):
        model = quick(encoder=TEXT).fit(noisy, Y)
    assert_array_equal(model.predict_proba(table), quick().fit(table, Y).predict_proba(table))
    assert len(set(encoded)) < 45
    assert quick(encoder=TEXT, columns={"remark": "text"}).fit(noisy, Y).model_.encoded


def test_one_label_a_class_does_not_silence_a_text():
    table = pd.DataFrame({"note": TEXTS, "amount": np.random.default_rng(0).normal(size=120)})
    assert quick(encoder=TEXT).fit(table[:2], Y[:2], table[2:]).model_.encoded


def test_a_text_and_a_column_that_each_tell_half():
    rng = np.random.default_rng(0)
    topic, is_large = np.array(["money", "sport"] * 200), rng.random(400) < 0.5
    table = pd.DataFrame({"note": sentences(topic), "amount": rng.normal(5 * is_large), "noise": rng.normal(size=400)})
    y = 2 * (topic == "money") + is_large
    assert quick(encoder=TEXT, steps=200).fit(table[:40], y[:40], table[40:300]).score(table[300:], y[300:]) > 0.9


def test_names_ids_and_paths_are_no_texts():
    rows = range(200)
    table = pd.DataFrame(
        {
            "name": [f"{chr(65 + row % 26)}anders{chr(97 + row // 26)}, Mrs. Anna Maria" for row in rows],
            "id": [f"ORD {row:05} EU" for row in rows],
            "email": [f"user{row}@example.org" for row in rows],
            "scan": [f"sorted by hand/{'paid' if row % 2 else 'not paid'}/scan number {row}.jpg" for row in rows],
            "file": [f"C:\\my files\\not paid yet\\the letter {row}.docx" for row in rows],
            "note": sentences(["money"] * 200),
        }
    )
    assert [column.name for column in Schema.learn(table).used] == ["note"]


def test_each_text_is_encoded_once(encoded, tmp_path):
    model = quick(encoder=TEXT).fit(TEXTS * 2, [*Y, *Y])
    assert max(map(encoded.count, TEXTS)) == 2 and len(encoded) < 135  # a few also in floats, to check the bytes
    encoded.clear()
    suggest(clone(model).fit(TEXTS * 2, [*Y, *Y]), TEXTS, 5, Y)
    model.save(tmp_path / "model")
    load(tmp_path / "model").predict(TEXTS)
    assert not encoded
    did_unlabeled_help(model, TEXTS, Y, folds=2)
    assert len(encoded) <= 16  # the labeled rows alone are checked in floats anew


def test_the_cache_is_private_and_holds_no_text(tmp_path, monkeypatch):
    monkeypatch.setenv("EVOLW_CACHE", str(folder := tmp_path / "new"))
    expected = quick(encoder=TEXT).fit(TEXTS, Y).predict_proba(NEW)
    (file,) = folder.iterdir()
    assert b"card" not in file.read_bytes()
    assert os.name == "nt" or (folder.stat().st_mode & 0o077, file.stat().st_mode & 0o077) == (0, 0)

    (tmp_path / "vectors.sqlite").write_bytes(b"damaged" * 1000)
    monkeypatch.setenv("EVOLW_CACHE", str(tmp_path))
    with pytest.warns(UserWarning, match="cannot be used"):
        assert_array_equal(quick(encoder=TEXT).fit(TEXTS, Y).predict_proba(NEW), expected)


def test_unlabeled_texts_are_sampled(encoded, monkeypatch):
    from dataclasses import replace

    monkeypatch.setitem(base.EFFORTS, "normal", replace(base.EFFORTS["normal"], most_encoded=20))
    monkeypatch.setattr(columns, "_NEIGHBOURS", 5)
    quick(encoder=TEXT).fit(TEXTS, Y)
    assert 50 <= len(set(encoded)) <= 63


def test_a_tuned_model_predicts_the_same_after_loading(tmp_path, monkeypatch):
    model = quick(encoder=TEXT, effort="high").fit(TEXTS, Y)
    assert model.model_.encoded[0].encoder.changes
    model.save(tmp_path / "model")
    expected = model.predict_proba(NEW)
    assert not np.allclose(
        model.model_.encoded[0].vectors(NEW), quick(encoder=TEXT).fit(TEXTS, Y).inputs_.encoded[0].vectors(NEW)
    )
    monkeypatch.setenv("EVOLW_CACHE", str(tmp_path / "other"))
    monkeypatch.setattr("evolw.pretrained.encoder._loaded", {})
    for again in load(tmp_path / "model"), pickle.loads(pickle.dumps(model)):
        assert_allclose(again.predict_proba(NEW[::-1])[::-1], expected, atol=1e-5)
    assert load(tmp_path / "model").encoder == str(TEXT)


def test_an_encoder_that_moved_or_changed(tmp_path):
    model = quick(encoder=shutil.copytree(TEXT, tmp_path / "here")).fit(TEXTS, Y)
    model.save(tmp_path / "model")
    expected, there = model.predict_proba(NEW), (tmp_path / "here").rename(tmp_path / "there")
    with pytest.raises(OSError, match="is not there; name its place"):
        load(tmp_path / "model").predict(NEW)
    assert_array_equal(load(tmp_path / "model", encoder=there).predict_proba(NEW), expected)
    shutil.copy(IMAGE / "model.safetensors", there)
    with pytest.raises(ValueError, match="not those that the model was fitted with"):
        load(tmp_path / "model", encoder=there).predict(NEW)


def test_an_encoder_s_own_code_is_not_run(tmp_path):
    folder = shutil.copytree(TEXT, tmp_path / "encoder")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((folder / "config.json").read_text())
    own = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config | own))
    with pytest.raises(ValueError, match="cannot be loaded as an encoder of texts"):
        quick(encoder=folder).fit(TEXTS, Y)
    assert not (tmp_path / "ran").exists()


@pytest.mark.skipif(not os.environ.get("HF_HUB_OFFLINE"), reason="the hub is within reach")
def test_without_a_network_the_message_says_how_to_go_on(evolw):
    pd.DataFrame({"note": TEXTS, "amount": np.linspace(0, 1, 120) ** 2, "topic": Y}).to_csv("t.csv", index=False)
    failed = evolw("fit", "t.csv", "--target", "topic", "--out", "m")
    assert failed.returncode == 1
    assert "--local-dir FOLDER" in failed.stderr and "--column 'note=ignored'" in failed.stderr
    assert evolw("fit", "t.csv", "--target", "topic", "--out", "m", "--column", "note=ignored").returncode == 0


def test_the_wrong_encoder_is_named(tmp_path):
    paths, _, y = photos(tmp_path)
    for encoder, X, message in [
        (IMAGE, TEXTS[:24], "cannot be loaded as an encoder of texts"),
        (TEXT, paths, "cannot be loaded as an encoder of images"),
        (TEXT, np.random.default_rng(0).normal(size=(24, 2)), "X has none"),
        (TEXT, pd.DataFrame({"a": paths, "b": TEXTS[:24]}), "name one by column, of 'a', 'b'"),
        ({"c": TEXT}, pd.DataFrame({"b": TEXTS[:24]}), "missing column 'c'"),
    ]:
        with pytest.raises(ValueError, match=message):
            quick(encoder=encoder).fit(X, y)


def test_images_are_read_by_their_pixels_alone(tmp_path):
    paths, truth, y = photos(tmp_path)
    model = quick(encoder=IMAGE).fit(paths, y)
    assert_array_equal(model.predict(paths), truth)
    misfiled = shutil.copy(paths[9], tmp_path / "red" / "red.png")
    assert_array_equal(model.predict_proba([misfiled]), model.predict_proba([paths[9]]))
    from_pillow(Image.open(paths[10])).save(misfiled := tmp_path / "IMG_1.HEIC")
    assert model.predict([misfiled]) == ["red"]

    shutil.copy(paths[10], paths[9])
    assert model.predict([paths[9]]) == ["red"]
    paths[9].write_bytes(b"cut short")
    for path in paths[9], tmp_path / "gone.png":
        with pytest.raises(ValueError, match=f"cannot read the image .*{path.name}"):
            model.predict([paths[0], path])


def test_the_labels_choose_between_edges_and_the_encoder(tmp_path, tiny_defaults):
    paths, _, y = photos(tmp_path / "colours")
    assert quick(steps=10).fit(paths, y).model_.encoded

    rng = np.random.default_rng(0)
    for index, path in enumerate(paths):  # stripes too fine for the tiny encoder, on any colour
        stripes = np.tile(np.arange(84) // 3 % 2, (84, 1)).transpose(index % 2, 1 - index % 2)
        Image.fromarray((40 * stripes[..., None] + rng.integers(200, size=3)).astype(np.uint8)).save(path)
    model = quick(steps=10).fit(pd.DataFrame({"id": range(24), "scan": paths}), np.arange(24) % 2)
    assert isinstance(model.inputs_, ImageInputs)
    model.save(tmp_path / "model")
    assert_array_equal(
        load(tmp_path / "model").predict_proba(paths), model.predict_proba(pd.DataFrame({"scan": paths}))
    )


def test_a_folder_of_photographs_on_the_command_line(tmp_path, evolw, tiny_defaults):
    paths, truth, _ = photos(tmp_path / "photos")
    fitted = evolw("fit", "photos", "--out", "m", "--steps", 60)
    assert f"file is read by {IMAGE}" in fitted.stderr
    predicted = pd.read_csv(io.StringIO(evolw("predict", "m", "photos").stdout))
    assert dict(zip(predicted["file"], predicted["prediction"], strict=True)) == {
        str(path.relative_to(tmp_path)): colour for path, colour in zip(paths, truth, strict=True)
    }
    assert pd.read_csv(io.StringIO(evolw("suggest", "m", "photos", "-n", 3).stdout))["folder"].isna().sum() == 3
    assert "read as 16 × 16 pixels" in evolw("fit", "photos", "--out", "m", "--steps", 10, "--side", 16).stderr


def test_a_table_with_texts_and_images_on_the_command_line(tmp_path, evolw):
    paths, colours, _ = photos(tmp_path / "shop", count=60, side=20)
    topics = np.array(["money", "money", "sport", "sport"] * 15)
    truth = pd.Series(colours) + " " + topics
    table = {"photo": [path.relative_to(tmp_path / "shop") for path in paths], "note": sentences(topics)}
    pd.DataFrame(table | {"kind": truth[:24].reindex(range(60))}).to_csv("shop/items.csv", index=False, sep=";")
    encoders = "--encoder", f"Photo={IMAGE}", "--encoder", f"note={TEXT}"
    fitted = evolw("fit", "shop/items.csv", "--target", "kind", "--out", "m", "--steps", 100, *encoders)
    assert fitted.returncode == 0, fitted.stderr
    assert (
        pd.read_csv(io.StringIO(evolw("predict", "m", "shop/items.csv").stdout))["prediction"] == truth
    ).mean() > 0.9
