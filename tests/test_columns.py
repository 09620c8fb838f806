import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from evolw.features.columns import MOST_LEVELS, Columns

ROWS = 200


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "row": rng.permutation(ROWS) + 1000,
            "customerID": rng.integers(10**8, size=ROWS),
            "name": [f"secret {index // 2}" for index in range(ROWS)],
            "same": 1.5,
            "void": None,
            "size": np.where(rng.random(ROWS) < 0.1, np.nan, rng.integers(1000, size=ROWS) / 8),
            "count": rng.integers(50, size=ROWS),
            "charges": [" " if index % 50 == 0 else f"{index * 1.25}" for index in range(ROWS)],
            "rooms": rng.choice(["1", "2", "many", None], ROWS),
            "grade": pd.Categorical(rng.integers(3, size=ROWS)),
            "member": pd.array(rng.choice([True, False, None], ROWS), dtype="boolean"),
            "seen": pd.Timestamp("2020-01-01", tz="Europe/Paris")
            + pd.to_timedelta(rng.integers(10**8, size=ROWS), "s"),
        }
    )


@pytest.fixture(scope="module")
def columns(frame):
    return Columns.learn(frame)


def test_kinds(columns):
    kinds = ["ignored"] * 5 + ["number"] * 3 + ["category"] * 2 + ["boolean", "date"]
    assert columns.describe().kind.tolist() == kinds
    assert columns.describe().outputs.tolist() == [0] * 5 + [2, 1, 2, 4, 3, 2, 7]


def test_indicators_are_the_zeros_and_ones(frame, columns):
    encoded = columns.encode(frame)
    assert encoded.dtype == np.float32
    assert_array_equal(np.isin(encoded, [0, 1]).all(axis=0), columns.indicator)
    assert_array_equal(encoded[:, 2] + columns.centres[2], frame["count"])


def test_saving_keeps_the_encoding_and_no_identifiers(frame, columns):
    saved = json.dumps(columns.to_dict(), allow_nan=False)
    assert "secret" not in saved
    assert_array_equal(Columns.from_dict(json.loads(saved)).encode(frame), columns.encode(frame))


def test_a_row_does_not_depend_on_its_batch_or_dtypes(frame, columns):
    whole = columns.encode(frame)
    for rows in [*(slice(index, index + 1) for index in range(12)), slice(0, 0), slice(None)]:
        part = frame.iloc[rows]
        text = part.to_csv(index=False)
        readings = [pd.read_csv(io.StringIO(text), dtype=dtype) for dtype in (None, str)]
        for batch in part, part.astype(object), part.convert_dtypes(), *readings:
            assert_array_equal(columns.encode(batch), whole[rows])


def test_columns_are_matched_by_name(frame, columns):
    other = frame.iloc[:, :4:-1].rename(columns=str.upper).assign(extra="x")
    assert_array_equal(columns.encode(other), columns.encode(frame))
    with pytest.raises(ValueError, match="missing column 'size'"):
        columns.encode(frame.drop(columns="size"))


def test_odd_names():
    frame = pd.DataFrame([[1.0, 2, 3, "a"], [3, 6, 9, "a"], [2, 4, 6, "b"]], columns=[0, "x", "x", ("a", 1)])
    assert Columns.learn(frame).encode(frame)[0].tolist() == [-1, -2, -3, 1, 0]


def test_large_offsets_keep_their_digits():
    frame = pd.DataFrame({"time": 1_700_000_000_000 + np.arange(101), "other": np.arange(101) % 2})
    assert_array_equal(Columns.learn(frame).encode(frame)[:, 0], np.arange(-50, 51))


def test_many_levels_are_grouped():
    frame = pd.DataFrame({"town": [f"town {index % 300}" for index in range(2000)]})
    columns = Columns.learn(frame)
    assert columns.width == MOST_LEVELS + 1
    assert columns.encode(pd.DataFrame({"town": ["unseen"]}))[0].tolist() == [0] * MOST_LEVELS + [1]


def test_running_numbers_count_when_they_stand_alone():
    assert Columns.learn(pd.DataFrame({"x": range(100), "same": 1})).width == 1
    with pytest.raises(ValueError, match="'same': constant"):
        Columns.learn(pd.DataFrame({"same": [1, 1]}))


def test_a_word_among_numbers_is_reported(frame, columns):
    with pytest.warns(UserWarning, match="'size' holds 'large'"):
        assert columns.encode(frame.head(1).assign(size="large"))[0, :2].tolist() == [0, 1]


def test_the_order_of_day_and_month_is_learned_once():
    columns = Columns.learn(pd.DataFrame({"day": ["25/12/2023", "01/02/2024", "03/02/2024"]}))
    assert columns.encode(pd.DataFrame({"day": ["02/03/2024"]}))[0, 0] == 30
    with pytest.raises(ValueError, match=r"'day'.*'01/02/2024'"):
        Columns.learn(pd.DataFrame({"day": ["01/02/2024", "03/02/2024"]}))


cell = st.none() | st.floats() | st.booleans() | st.text("0123456789.,-e% aN", max_size=6) | st.lists(st.none())


@pytest.mark.filterwarnings("ignore:column")
@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(cell, min_size=1, max_size=20))
def test_any_cells_encode_to_finite_numbers(frame, columns, cells):
    batch = pd.DataFrame({name: pd.Series(cells) for name in frame.columns.drop("seen")}).assign(seen=None)
    encoded = columns.encode(batch)
    assert np.isfinite(encoded).all()
    assert_array_equal(columns.encode(batch.tail(1))[0], encoded[-1])
