"""What released versions stored and documented still works. The files in saved/ are permanent."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from torch import nn

from evolw import load, novelty

SAVED = Path(__file__).parent / "saved"
ENCODERS = {
    "table-encoder": nn.Sequential(nn.Linear(5, 8), nn.Tanh()),
    "image-encoder": nn.Sequential(nn.Conv2d(1, 2, 3, stride=2), nn.ReLU()),
    "text": SAVED / "tiny-text",
}


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.evolw")), ids=lambda path: path.stem)
def test_the_command_predicts_as_recorded(evolw, path, tmp_path):
    expected = pd.read_csv(path.with_suffix(".csv"), dtype=str, keep_default_na=False)
    rows = path.with_suffix("") if path.with_suffix("").is_dir() else path.with_suffix(".csv")
    result = evolw("predict", path, rows)
    assert result.returncode == 0, result.stderr
    (tmp_path / "found.csv").write_text(result.stdout, encoding="utf-8")
    found = pd.read_csv(tmp_path / "found.csv", dtype=str, keep_default_na=False)
    if "confidence" in expected:
        assert found["prediction"].tolist() == expected["prediction"].tolist()
    numbers = ["confidence"] if "confidence" in expected else ["prediction", "low", "high"]
    np.testing.assert_allclose(found[numbers].astype(float), expected[numbers].astype(float), rtol=1e-4, atol=2e-4)


@pytest.mark.parametrize("path", sorted(SAVED.glob("python/*.evolw")), ids=lambda path: path.stem)
def test_python_predicts_as_recorded_and_saves_again(path, tmp_path):
    recorded, encoder = np.load(path.with_suffix(".npz")), ENCODERS.get(path.stem.partition("-")[2])
    model = load(path, encoder)
    model.save(tmp_path / "again")
    for opened in model, load(tmp_path / "again", encoder):
        assert len(opened.history_) == recorded["epochs"]
        for method in set(recorded) - {"X", "epochs"}:
            found = novelty(opened, recorded["X"]) if method == "novelty" else getattr(opened, method)(recorded["X"])
            np.testing.assert_allclose(found, recorded[method], rtol=1e-4, atol=1e-3 if method == "novelty" else 1e-4)


@pytest.mark.parametrize("path", sorted(SAVED.glob("docs-*/*.txt")), ids=lambda path: path.stem)
def test_documented_code_runs_unchanged(path):
    exec(compile(path.read_text(encoding="utf-8"), path, "exec"), {})  # its assertions are the pages' own
