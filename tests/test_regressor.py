import io

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import cross_val_score

from evolw import EvolwClassifier, EvolwRegressor, LabeledKFold, did_unlabeled_help, load, suggest

RNG = np.random.default_rng(0)
X = RNG.normal(size=(900, 4))
TRUTH = 3 * X[:, 0] + np.sin(2 * X[:, 1]) + RNG.normal(0, 0.3, 900)
SEEN, NEW = slice(500), slice(500, None)


def measured(values, count=80):
    return np.where(np.arange(len(values)) < count, values, np.nan)


def fit(truth, **parameters):
    return EvolwRegressor(**{"random_state": 0} | parameters).fit(X[SEEN], measured(truth)[SEEN])


@pytest.fixture(scope="module")
def model():
    return fit(TRUTH)


def test_intervals_cover_as_they_say(model):
    assert model.score(X[NEW], TRUTH[NEW]) > 0.95
    for coverage in 0.5, 0.9:
        low, high = model.predict_interval(X[NEW], coverage)
        assert np.mean((low <= TRUTH[NEW]) & (TRUTH[NEW] <= high)) == pytest.approx(coverage, abs=0.12)
    with pytest.raises(ValueError, match="coverage"):
        model.predict_interval(X, 90)


@pytest.mark.parametrize("unit", [1e9, 1e-6])
def test_the_unit_does_not_matter(model, unit):
    np.testing.assert_allclose(fit(TRUTH * unit).predict(X[NEW]) / unit, model.predict(X[NEW]), atol=0.3)


@pytest.mark.parametrize("mistake", [1200, -999, 99999999])
def test_a_mistyped_value_is_left_out_with_a_note(mistake):
    with pytest.warns(UserWarning, match=str(mistake)):
        fitted = fit(np.r_[mistake, TRUTH[1:]])
    assert fitted.score(X[NEW], TRUTH[NEW]) > 0.95


def test_a_skewed_target_is_right_at_both_ends():
    truth = np.exp(TRUTH / 2)
    ratios = fit(truth).predict(X[NEW]) / truth[NEW]
    assert 0.7 < np.median(ratios[truth[NEW] < 1]) < 1.4 and 0.7 < np.median(ratios[truth[NEW] > 1]) < 1.4


def test_predictions_go_on_beyond_the_measured_range():
    order = np.argsort(np.abs(X[:, 0]) > 1, kind="stable")  # only rows within ±1 are measured
    fitted = EvolwRegressor(random_state=0).fit(X[order], measured(TRUTH[order]))
    assert fitted.predict([[2.5, 0, 0, 0]])[0] > 5 and np.nanmax(measured(TRUTH[order])) < 4.5


def test_a_target_that_is_never_negative():
    fitted, far = fit(TRUTH.clip(min=0)), np.r_[X, 5 * X]
    assert fitted.predict(far).min() >= 0 and fitted.predict_interval(far)[0].min() >= 0


def test_several_targets_with_their_own_blanks(tmp_path):
    y = pd.DataFrame({"cheap": measured(TRUTH, 200), "dear": measured(100 + 5 * TRUTH[::-1], 12)[::-1]})
    fitted = EvolwRegressor(weights={"dear": 2}, random_state=0).fit(X, y)
    assert fitted.score(X, np.c_[TRUTH, 100 + 5 * TRUTH]) > 0.95
    assert (fitted.history_.weights["cheap"][0], fitted.history_.weights["dear"][0]) == (1, 2)
    fitted.save(tmp_path / "model")
    np.testing.assert_array_equal(load(tmp_path / "model").predict_interval(X), fitted.predict_interval(X))


def test_advice(model):
    quick, x, y = EvolwRegressor(steps=100, random_state=0), X[:200], measured(TRUTH[:200], 40)
    assert cross_val_score(quick, x, y, cv=LabeledKFold(2)).min() > 0.7
    assert max(did_unlabeled_help(quick, x, y, folds=2).errors) < 30
    assert np.isnan(y[chosen := suggest(model, x, 5, y)]).all() and len(set(chosen)) == 5


def test_the_classifier_names_the_regressor():
    for y in TRUTH, (1000 * TRUTH).round():
        with pytest.raises(ValueError, match="EvolwRegressor"):
            EvolwClassifier().fit(X, measured(y, 150))


def test_prices_through_the_commands(evolw, tmp_path):
    prices = 50_000 + 3000 * TRUTH[:300]
    typed = [f"{price:,.2f} €".translate(str.maketrans(",.", ".,")) for price in prices[:60]] + [""] * 240
    pd.DataFrame(X[:300]).add_prefix("x").assign(price=typed).to_csv(tmp_path / "a.csv", sep=";", decimal=",")
    fitted = evolw("fit", "a.csv", "--target", "price", "--out", "m", "--steps", 150, "--report", "r.html")
    assert "price is predicted as a number: 60 measured" in fitted.stderr and (tmp_path / "r.html").exists()
    found = pd.read_csv(io.StringIO(evolw("predict", "m", "a.csv").stdout))
    assert np.median(np.abs(found["prediction"] - prices)) < 2000
    assert (found["low"] < found["prediction"]).all() and (found["prediction"] < found["high"]).all()
