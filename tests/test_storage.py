import errno
import os
import pickle

import numpy as np
import pytest
import safetensors.numpy
from numpy.testing import assert_array_equal

from evolw.model.storage import read_model, write_model

ARRAYS = {
    "turned": np.arange(6, dtype=np.float32).reshape(2, 3).T,
    "count": np.array(7),
    "none": np.zeros((0, 2), bool),
}


@pytest.fixture
def path(tmp_path):
    write_model(tmp_path / "model", ARRAYS, {"classes": np.array(["é", "007"]), "seed": np.int64(3)})
    return tmp_path / "model"


def test_round_trip(path):
    arrays, metadata, _ = read_model(path)
    assert metadata == {"classes": ["é", "007"], "seed": 3}
    assert arrays.keys() == ARRAYS.keys()
    for name, array in ARRAYS.items():
        assert_array_equal(arrays[name], array, strict=True)


def test_every_truncation_is_refused(path):
    content = path.read_bytes()
    for length in range(len(content)):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match="truncated"):
            read_model(path)


def test_every_changed_byte_is_refused(path):
    content = path.read_bytes()
    for index, byte in enumerate(content):
        path.write_bytes(content[:index] + bytes([byte ^ 1]) + content[index + 1 :])
        with pytest.raises(ValueError, match=r"damaged|not an evolw model|version \d"):
            read_model(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"age,kind\n1,oak\n", "not an evolw model"),
        (pickle.dumps({"weight": [1, 2]}), "not an evolw model"),
        (safetensors.numpy.save({"weight": np.zeros(1)}), "not an evolw model"),
        (safetensors.numpy.save({}, {"format": "evolw", "format_version": "4"}), "version 4, newer.*upgrade"),
    ],
    ids=["table", "pickle", "safetensors", "newer"],
)
def test_other_files_are_refused(path, content, message):
    path.write_bytes(content)
    with pytest.raises(ValueError, match=message):
        read_model(path)


def test_a_full_disk_leaves_the_earlier_model(path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*model"):
        write_model(path, {}, {})
    assert read_model(path)[1]["seed"] == 3
    assert list(path.parent.iterdir()) == [path]
