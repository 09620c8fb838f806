"""From no labels to a checked model."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from PIL import Image
from scipy.sparse import csr_array
from sklearn.datasets import load_digits, make_blobs

from evolw import EvolwClassifier, EvolwRegressor, Labeler, load, load_answers, novelty, suggest, suspect_labels
from evolw.advice.report import report_page
from evolw.advice.survey import survey

X, CLOUD = make_blobs(400, n_features=4, centers=5, cluster_std=0.8, random_state=1)
NAMES = np.array(["007", "Crème", "-minus", "true", "e"])


def quick(kind=EvolwClassifier, **options):
    return kind(**{"steps": 100, "random_state": 0} | options)


def read(result):
    assert result.returncode == 0, result.stderr
    return pd.read_csv(io.StringIO(result.stdout), dtype=str, keep_default_na=False)


def answered(result, names=NAMES[CLOUD]):
    rows = read(result)
    assert set(rows["answer"]) == {""}
    return rows.assign(answer=names[rows["row"].astype(int) - 1])


@pytest.fixture
def table(evolw):
    frame = pd.DataFrame(X.round(3)).add_prefix("x")
    frame.to_csv("data.csv", index=False)
    return frame


@pytest.mark.parametrize("with_model", [False, True])
def test_no_labeled_row_or_copy_is_suggested(with_model):
    rows, y = np.tile(X[:60], (3, 1)), np.r_[CLOUD[:50], [np.nan] * 130]
    chosen = suggest(quick().fit(rows, y) if with_model else None, rows, 30, y)
    assert sorted(chosen % 60) == list(range(50, 60))


def test_first_suggestions_for_every_kind_of_input():
    images = np.kron(load_digits().images[:100], np.ones((2, 2)))
    for rows in csr_array(np.tile(X, 80)), images, pd.DataFrame(X).assign(kind=NAMES[CLOUD]), X[:7]:
        assert len(set(suggest(None, rows, 7))) == 7


def test_wrong_numbers_head_the_suspects():
    y = np.where(np.arange(400) < 80, X @ [1, 2, 0, 0], np.nan)
    y[[5, 17]] += 15, -15
    y[30] = 99999
    with pytest.warns(UserWarning, match="99999"):
        model = quick(EvolwRegressor).fit(X, y)
    first = suspect_labels(model, X, y)
    assert first[0] == 30 and set(first[1:3]) == {5, 17} and sorted(first) == list(range(80))
    assert "99999" in report_page(model, X, y)


def test_copies_of_a_row_do_not_vouch_for_its_label():
    rows, y = np.r_[X, X[[3] * 5]], np.r_[CLOUD[:60], [np.nan] * 340, [(CLOUD[3] + 1) % 5] * 5]
    y[3] = y[-1]
    assert set(suspect_labels(quick().fit(rows, y), rows, y)[:6]) == {3, *range(400, 405)}


def test_novelty_survives_saving_and_holds_no_row(tmp_path):
    model = quick().fit(X, np.where((np.arange(400) < 60) & (CLOUD != 2), CLOUD, -1))
    model.save(tmp_path / "model")
    scores = novelty(load(tmp_path / "model"), np.r_[X, [[60] * 4]])
    assert_array_equal(scores, novelty(model, np.r_[X, [[60] * 4]]))
    assert np.median(scores[:-1][CLOUD == 2]) > np.quantile(scores[:-1][CLOUD != 2], 0.9) and scores[-1] > 2
    rows = np.concatenate([*model.inputs_.blocks(X)])
    assert np.abs(rows[:, None] - model.model_.landmarks.places).sum(2).min() > 1e-3


def test_the_report_shows_a_missed_rare_class():
    rng = np.random.default_rng(0)
    is_rare = rng.random(3000) < 0.05
    rows = rng.normal(0.9 * is_rare[:, None], 1, (3000, 2))
    y = np.full(3000, None)
    for name, is_own in ("churn", is_rare), ("stay", ~is_rare):
        y[np.flatnonzero(is_own)[:40]] = name
    page = report_page(quick(class_shares={"churn": 0.05}).fit(rows, y), rows, y)
    assert "would be wrong on\n<b>5.0%</b>" in page and "do not show that the model does better" in page
    assert "of the rows that are “churn”" in page and "Finding the rare class “churn”" in page


def test_a_tuned_encoder_is_not_judged_on_its_own_labels():
    from test_pretrained import TEXT, sentences

    texts, y = sentences(["weather"] * 60), np.arange(60) % 2
    model = quick(encoder=TEXT).fit(texts, y)
    (found,), _ = survey(model, texts, y)
    assert model.model_.encoded[0].encoder.changes and np.mean(found.held_out.argmax(1) == y) < 0.7
    assert model.predict_proba(texts).max(1).mean() < 0.75


def test_two_rounds_through_a_spreadsheet(evolw, table):
    first = answered(evolw("suggest", "data.csv", "-n", 10))
    first.to_csv("first.csv", index=False)
    assert "10 labeled" in evolw("fit", "data.csv", "--labels", "first.csv", "--out", "m", "--steps", 100).stderr

    second = answered(evolw("suggest", "m", "data.csv", "-n", 10, "--labels", "first.csv"))
    assert not set(first["row"]) & set(second["row"])
    second.loc[0, "answer"] = ""
    second["answer"] = second["answer"].replace({"007": 7, "true": True})
    second.astype({"row": int}).sort_values("x1").to_excel("second.xlsx", index=False)
    labels = "--labels", "first.csv", "--labels", "second.xlsx"
    fitted = evolw("fit", "data.csv", "--target", "kind", *labels, "--out", "m", "--steps", 100)
    assert "19 labeled" in fitted.stderr and load("m").classes_.tolist() == sorted(NAMES)
    assert load("m").score(table, NAMES[CLOUD]) > 0.95


def test_answers_for_a_number_and_beside_other_labels(evolw, table):
    prices = (100 + X[:, 0] * 2.5).round(2)
    table.assign(price=np.where(np.arange(400) < 5, prices, np.nan)).to_csv("data.csv", index=False)
    rows = answered(evolw("suggest", "data.csv", "--target", "price"), np.char.replace(prices.astype(str), ".", ","))
    assert rows["row"].astype(int).min() > 5
    rows.to_csv("answers.csv", index=False, sep=";", encoding="cp1252")
    fitted = evolw("fit", "data.csv", "--target", "price", "--labels", "answers.csv", "--out", "m", "--steps", 200)
    assert "25 measured" in fitted.stderr and load("m").score(table, prices) > 0.95


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data, answers: (data[::-1], answers), "The data has changed"),
        (lambda data, answers: (data.assign(x0=data["x0"] + 1), answers), "The data has changed"),
        (lambda data, answers: (data, answers.assign(row=9999)), "row 9999 matches no row of the 400"),
        (lambda data, answers: (data, answers.drop(columns="check")), "has no column 'check'"),
        (lambda data, answers: (data, answers.assign(answer="")), "has a label"),
    ],
)
def test_answers_that_do_not_belong(evolw, table, change, message):
    data, answers = change(table, answered(evolw("suggest", "data.csv", "-n", 6)))
    data.to_csv("data.csv", index=False)
    answers.to_csv("answers.csv", index=False)
    failed = evolw("fit", "data.csv", "--labels", "answers.csv", "--out", "m")
    assert failed.returncode == 1 and message in failed.stderr


def test_the_widget_s_answers_serve_the_command(evolw, table):
    labeler = Labeler(pd.read_csv("data.csv"), "answers.csv")
    other = Labeler(pd.read_csv("data.csv"), "answers.csv")
    for labeling in labeler.labeling, other.labeling:
        for _ in range(6):
            labeling.answer(NAMES[CLOUD[labeling.current()]])
        other.labeling.queue = labeler.labeling.queue
    y = load_answers("answers.csv", table)
    assert pd.notna(y).sum() == 12 and set(y) == {None, *NAMES}
    assert "12 labeled" in evolw("fit", "data.csv", "--labels", "answers.csv", "--out", "m", "--steps", 10).stderr
    with pytest.raises(ValueError, match="would be lost"):
        Labeler(table, "data.csv")


def test_answers_follow_an_image_that_moves(evolw, tmp_path):
    digits, folder = load_digits(n_class=3), tmp_path / "scans"
    (folder / "unlabeled").mkdir(parents=True)
    for index, image in enumerate(digits.images[:90]):
        Image.fromarray((15 * image).astype(np.uint8)).save(folder / f"{index:02}.png")
    answered(evolw("suggest", "scans", "-n", 9), digits.target).to_csv("answers.csv", index=False)
    for path in sorted(folder.glob("*.png"))[::2]:
        path.rename(folder / "unlabeled" / path.name)
    fitted = evolw("fit", "scans", "--labels", "answers.csv", "--out", "m", "--steps", 100, "--report", "r.html")
    assert fitted.returncode == 0, fitted.stderr
    predicted = read(evolw("predict", "m", "scans"))
    assert (predicted["prediction"].astype(int) == digits.target[predicted["file"].str[-6:-4].astype(int)]).mean() > 0.8
