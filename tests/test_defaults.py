"""Small tables with a known answer, which a fit at its defaults must find."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.datasets import make_circles, make_moons

from evolw import EvolwClassifier, load

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def noise(rng, columns=4, rows=1200):
    return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")


def error_on_new_rows(X, truth, labels=100):
    seen = 3 * len(truth) // 4
    y = np.where(np.arange(seen) < labels, truth[:seen], np.nan)
    return np.mean(EvolwClassifier(random_state=0).fit(X[:seen], y).predict(X[seen:]) != truth[seen:])


@pytest.mark.parametrize("shape", [make_moons, lambda *a, **k: make_circles(*a, **k, factor=0.5)])
def test_curved_clusters_from_four_labels_each(shape):
    errors = []
    for seed in range(3):
        X, truth = shape(800, noise=0.06, random_state=seed)
        order = np.argsort(pd.Series(truth).groupby(truth).cumcount(), kind="stable")
        errors.append(error_on_new_rows(X[order], truth[order], labels=8))
    assert np.mean(errors) < 0.02


@pytest.mark.parametrize(("columns", "most"), [(150, 0.05), (600, 0.1)])
def test_one_column_decides_among_many(rng, columns, most):
    X = noise(rng, columns, 2000)
    assert error_on_new_rows(X, (X["x3"] > 0).to_numpy()) < most


def test_a_flag_decides(rng):
    truth = rng.random(1200) < 0.5
    assert error_on_new_rows(noise(rng, 30).assign(flag=truth), truth) == 0


def test_clusters_that_have_nothing_to_do_with_the_classes(rng):
    X = noise(rng).assign(region=rng.choice(list("abcd"), 1200), far=20 * rng.integers(2, size=1200))
    assert error_on_new_rows(X, (X["x0"] > 0).to_numpy()) < 0.06


@pytest.mark.parametrize("count", [1, 90])
def test_stand_ins_in_unlabeled_rows(rng, count):
    income = rng.normal(50_000, 10_000, 1200)
    truth, income[200 : 200 + count] = income > 50_000, 999_999_999
    assert error_on_new_rows(noise(rng).assign(income=income), truth) < 0.06


def test_codes_that_look_like_numbers(rng):
    place = rng.integers(12, size=1200)
    codes = rng.choice(np.arange(10_000, 99_999), 12, replace=False)[place]
    assert error_on_new_rows(noise(rng).assign(zip=codes), place % 2) < 0.05


def test_repeating_rows_changes_nothing(rng):
    X = noise(rng, rows=300)
    y = np.where(X.index < 40, X["x0"] > 0, np.nan)
    once, thrice = (EvolwClassifier(random_state=0).fit(pd.concat([X] * n), np.tile(y, n)) for n in (1, 3))
    assert np.mean(once.predict(X) == thrice.predict(X)) > 0.97


@pytest.mark.parametrize("vocabulary", [250, 5000])
def test_a_wide_sparse_matrix(rng, vocabulary):
    truth = rng.integers(3, size=1600)
    words = np.c_[
        rng.integers(120, vocabulary, size=(1600, 20)), 40 * truth[:, None] + rng.integers(40, size=(1600, 4))
    ]
    X = sp.csr_array((np.ones(words.size), words.ravel(), np.arange(1601) * 24), (1600, 5000))
    assert error_on_new_rows(X, truth, labels=60) < 0.05


def rare_class(rng):
    truth = np.r_[np.arange(60) % 2, rng.random(4000) < 0.05]
    return rng.normal(size=(4060, 4)) + 1.8 * truth[:, None] * [1, 1, 0, 0], truth


@pytest.mark.parametrize("known", [None, {1: 0.05}])
def test_a_rare_class_with_as_many_labels_as_the_other(rng, known):
    X, truth = rare_class(rng)
    model = EvolwClassifier(class_shares=known, random_state=0).fit(X[:60], truth[:60], X[60:])
    scores, (low, high) = model.predict_proba(X[60:])[:, 1], model.class_shares_interval_[1]
    assert low <= 0.05 <= high < 0.3 and scores.mean() < 0.15
    assert truth[60:][scores > 0.7].mean() > 0.6


def test_shares_that_the_data_cannot_tell(rng):
    with pytest.warns(UserWarning, match="cannot tell"):
        EvolwClassifier(steps=20, random_state=0).fit(noise(rng), [0, 1] * 10 + [None] * 1180)


def test_shares_weights_and_probabilities_in_the_commands(rng, evolw, tmp_path):
    X, truth = rare_class(rng)
    kind = np.where(np.arange(600) < 60, np.array(["fine", "Fraud"])[truth[:600]], "")
    pd.DataFrame(X[:600]).add_prefix("x").assign(kind=kind).to_csv(tmp_path / "a.csv", index=False)

    def fraud(*options):
        assert evolw("fit", "a.csv", "--target", "kind", "--out", "m", *options).returncode == 0
        output = evolw("predict", "m", "a.csv", "--probabilities").stdout
        return pd.read_csv(io.StringIO(output))["probability_Fraud"][60:].mean()

    assert fraud("--class-share", "fraud=5%") < 0.1 < fraud("--class-share", "fraud=5%", "--class-weight", "balanced")
    assert load(tmp_path / "m").class_shares == {"Fraud": 0.05}


def test_sample_weight_settles_labels_that_disagree(rng):
    X = noise(rng, rows=400)
    truth = (X["x0"] > 0).to_numpy()
    y, is_first = np.where(X.index < 80, truth ^ (X.index % 2 == 1), np.nan), X.index % 2 == 0
    for weights, wanted in (np.where(is_first, 1, 0.02), truth), (np.where(is_first, 0.02, 1), ~truth):
        assert EvolwClassifier(random_state=0).fit(X, y, sample_weight=weights).score(X, wanted) > 0.85


def test_a_target_left_in_a_polars_frame(rng):
    X = pl.DataFrame({"x": rng.normal(size=50), "kind": ["a", "b"] * 10 + [None] * 30})
    with pytest.raises(ValueError, match="target column 'kind'"):
        EvolwClassifier().fit(X, X["kind"])
