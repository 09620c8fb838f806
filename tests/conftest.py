import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# Only the tests of the real encoders may download, and they run when asked for.
DOWNLOADS = bool(os.environ.get("EVOLW_TEST_DOWNLOADS"))
if not DOWNLOADS:
    os.environ["HF_HUB_OFFLINE"] = "1"
    os.environ["HF_HUB_CACHE"] = str(Path(__file__).parent / "no-models")

EVOLW = [sys.executable, "-c", "from evolw.cli.main import main; main()"]


def needs_dataset(name):
    present = (Path(os.environ.get("EVOLW_DATA", "")) / name / "raw").is_dir()
    return pytest.mark.skipif(not present, reason=f"EVOLW_DATA does not hold {name}")


@pytest.fixture
def in_new_process(tmp_path):
    def call(*arguments):
        return subprocess.run([*EVOLW, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True)

    return call


@pytest.fixture
def evolw(tmp_path, monkeypatch, capsys):
    """The command line in this process, which spares each call the import of torch."""
    from evolw.cli.main import main

    monkeypatch.chdir(tmp_path)

    def call(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["evolw", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        (out, err), code = capsys.readouterr(), stopped.value.code or 0
        return subprocess.CompletedProcess(
            arguments, *((1, out, err + code) if isinstance(code, str) else (code, out, err))
        )

    return call


@pytest.fixture(autouse=True)
def private_cache(tmp_path_factory, monkeypatch):
    monkeypatch.setenv("EVOLW_CACHE", str(tmp_path_factory.mktemp("cache")))
