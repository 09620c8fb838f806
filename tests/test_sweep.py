import json
import os
import signal
import subprocess
import threading
import time

import pandas as pd
import pytest
from conftest import EVOLW

from evolw.experiments.sweep import read_results, sweep

SMALL = {"dataset": "digits", "labeled": 50, "unlabeled": 200, "epochs": 30, "batch_size": 50}
GRID = SMALL | {"epochs": 150, "seed": list(range(8))}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    return sweep(GRID, tmp_path_factory.mktemp("store"), jobs=1, progress=False)


def assert_same_results(table, expected):
    pd.testing.assert_frame_equal(table.drop(columns="seconds"), expected.drop(columns="seconds"))


def wait_for_a_result(store):
    deadline = time.monotonic() + 180
    while not list(store.glob("*.json")):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.skipif(os.name == "nt", reason="Windows has no process groups to kill")
def test_a_killed_sweep_goes_on_and_gives_the_same_table(tmp_path, evolw, undisturbed):
    (tmp_path / "grid.json").write_text(json.dumps(GRID))
    command = ["paper", "sweep", "grid.json", "--out", "table.csv"]
    process = subprocess.Popen([*EVOLW, *command, "--jobs", "2"], cwd=tmp_path, start_new_session=True)
    wait_for_a_result(tmp_path / "evolw-runs")
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    finished = {path: path.stat().st_mtime_ns for path in (tmp_path / "evolw-runs").glob("*.json")}
    assert 0 < len(finished) < 8

    assert evolw(*command, "--jobs", "1").returncode == 0
    assert all(path.stat().st_mtime_ns == written for path, written in finished.items())
    assert_same_results(read_results(tmp_path / "table.csv"), undisturbed)


def test_a_dask_cluster_survives_a_killed_worker(tmp_path, undisturbed):
    distributed = pytest.importorskip("distributed")
    with distributed.LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as cluster:
        victim, stored_at_kill = cluster.workers[0].pid, []

        def kill():
            wait_for_a_result(tmp_path)
            os.kill(victim, getattr(signal, "SIGKILL", signal.SIGTERM))  # on Windows, this one is as sudden
            stored_at_kill.append(len(list(tmp_path.glob("*.json"))))

        threading.Thread(target=kill, daemon=True).start()
        table = sweep(GRID, tmp_path, scheduler=cluster.scheduler_address, progress=False)
    assert stored_at_kill[0] < 8
    assert_same_results(table, undisturbed)


def test_a_run_that_kills_its_worker_loses_no_other(tmp_path, in_new_process):
    source = "import multiprocessing, os\nweight = lambda t: os._exit(1) if multiprocessing.parent_process() else 0.5"
    (tmp_path / "fatal.py").write_text(source)
    (tmp_path / "grid.json").write_text(json.dumps(SMALL | {"schedule": ["fatal:weight", "exp4"]}))
    result = in_new_process("paper", "sweep", "grid.json", "--out", "table.csv", "--jobs", "2")
    assert result.returncode == 1 and "1 of 2 runs failed" in result.stderr
    table = read_results(tmp_path / "table.csv")
    assert "worker died" in table["failure"][0] and table["test_error"].notna().tolist() == [False, True]


def test_an_edited_schedule_is_run_again(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "edited.py").write_text("LAST = 3\ndef weight(t):\n    return float(t < LAST)\n")
    grid = SMALL | {"schedule": "edited:weight"}
    assert sweep(grid, tmp_path, jobs=1)["reconstruction_epochs"].item() == 3
    monkeypatch.setattr("edited.LAST", 5)
    assert sweep(grid, tmp_path, jobs=1)["reconstruction_epochs"].item() == 5


def test_the_output_table_is_reused_and_keeps_other_rows(tmp_path, evolw):
    for seeds, store in ("[0, 1]", "first"), ("[1, 2]", "second"):
        (tmp_path / "grid.toml").write_text(
            f'dataset = "digits"\nlabeled = 20\nunlabeled = 0\nepochs = 2\nseed = {seeds}'
        )
        assert evolw("paper", "sweep", "grid.toml", "--out", "table.csv", "--store", store, "--jobs", 1).returncode == 0
    assert sorted(read_results(tmp_path / "table.csv")["seed"]) == [0, 1, 2]
    assert len(list((tmp_path / "second").iterdir())) == 1

    (tmp_path / "other.csv").write_text("a,b\n1,2\n")
    assert "not a sweep's table" in evolw("paper", "sweep", "grid.toml", "--out", "other.csv").stderr
    assert (tmp_path / "other.csv").read_text() == "a,b\n1,2\n"


def test_a_bad_run_is_refused_before_any_other_starts(tmp_path):
    with pytest.raises(ValueError, match="got 'exp'"):
        sweep(SMALL | {"schedule": ["exp4", "exp"]}, tmp_path)
    assert not list(tmp_path.iterdir())
