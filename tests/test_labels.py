import numpy as np
import pandas as pd
import pytest

from evolw.targets.labels import read_labels, unlabeled_mask


@pytest.mark.parametrize(
    ("y", "classes", "codes", "marker"),
    [
        (["b", None, "a", np.nan, " ", pd.NA], ["a", "b"], [1, -1, 0, -1, -1, -1], None),
        (np.array(["b", np.nan, "a"]), ["a", "b"], [1, -1, 0], None),
        (["007", "None", "7"], ["007", "7", "None"], [0, 2, 1], None),
        ([10, "", 2], [2, 10], [1, -1, 0], None),
        ([3, -1, 2], [2, 3], [1, -1, 0], -1),
        (["a", "-1", -1, "b"], ["a", "b"], [0, -1, -1, 1], -1),
        (np.array([-1.0, -1, -1, 0, 1]), [0.0, 1.0], [-1, -1, -1, 0, 1], -1),
        ([-1, 1, -1], [-1, 1], [0, 1, 0], None),
        ([-2, -1, 0, 1], [-2, -1, 0, 1], [0, 1, 2, 3], None),
        (["-2", "-1", "0"], ["-1", "-2", "0"], [1, 0, 2], None),
        ([-1, 2, 3, None], [-1, 2, 3], [0, 1, 2, -1], None),
        (["a", 2, None], [2, "a"], [1, 0, -1], None),
        ([True, None, False], [False, True], [1, -1, 0], None),
        (pd.Series([True, None, False], dtype="boolean"), [False, True], [1, -1, 0], None),
        (pd.Series([5, None, 4], dtype="Int64", index=[9, 8, 7]), [4, 5], [1, -1, 0], None),
        (pd.Series(pd.Categorical(["b", None, "a"], categories=["z", "b", "a"])), ["a", "b"], [1, -1, 0], None),
    ],
)
def test_classes_and_unlabeled_rows(y, classes, codes, marker):
    labels = read_labels(y)
    assert (labels.classes.tolist(), labels.codes.tolist(), labels.marker) == (classes, codes, marker)
    assert list(map(type, labels.classes.tolist())) == list(map(type, classes))
    assert unlabeled_mask(y, labels.marker).tolist() == [code < 0 for code in codes]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([-1, 0, 0, 1], "unlabeled=-1.*unlabeled=None"),
        (["-1", "0", "1"], "ambiguous"),
        ([0.5, 1, np.nan], "Unknown label type: continuous.*0.5"),
        (np.array([np.inf, 1]), "continuous.*inf"),
        ([None, ""], "none of the 2 rows"),
        ([1, "1", 2], "both as text and as a number"),
        (np.zeros((3, 2)), r"shape \(3, 2\)"),
        ([[1], [1, 2]], "single label"),
    ],
)
def test_refusals(y, message):
    with pytest.raises(ValueError, match=message):
        read_labels(y)


def test_a_chosen_marker_adds_to_the_missing_values():
    labels = read_labels(["a", "? ", None, "-1"], unlabeled="?")
    assert (labels.classes.tolist(), labels.codes.tolist()) == (["-1", "a"], [1, -1, -1, 0])


def test_a_column_vector_is_read_with_a_warning():
    with pytest.warns(UserWarning, match="column-vector"):
        assert read_labels(pd.DataFrame({"y": ["a", None, "b"]})).codes.tolist() == [0, -1, 1]
