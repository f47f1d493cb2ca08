"""xprof, on traces that TensorFlow's profiler wrote."""

import shutil
from pathlib import Path

import pytest

from .support import envs
from .support.cluster import stand_in_slurm
from .support.events import write_run
from .support.system import wait_until
from .support.tensorflow_files import written_by_tensorflow


@pytest.fixture
def jupyter(empty_jupyter):
    return empty_jupyter


@pytest.fixture(scope="module")
def traces():
    return written_by_tensorflow("traces")


@pytest.fixture
def logs(traces, tmp_path):
    for name in ("a", "b"):
        write_run(shutil.copytree(traces, tmp_path / "logs" / name))
    (tmp_path / "logs/a/plugins/profile/session/cache_version.txt").write_text("0.0.1")
    return tmp_path / "logs"


def state_of(folder):
    return {path: path.stat().st_mtime_ns for path in [folder, *folder.rglob("*")]}


def has_imported_xprof(board):
    return "xprof/convert" in Path(f"/proc/{board.model()['pid']}/maps").read_text()


def open_with_xprof(jupyter, *logdirs, **more):
    return jupyter.open(*logdirs, environment=str(envs.with_xprof() / "bin/python"), **more)


def assert_shows(board, runs):
    assert board.data("plugins_listing")["profile"]["enabled"]
    assert sorted(board.data("plugin/profile/runs")) == runs
    assert "overview_page" in board.data("plugin/profile/run_tools", run=runs[0])
    for tool in ("overview_page", "trace_viewer@"):
        host = board.data("plugin/profile/hosts", run=runs[0], tag=tool)[0]["hostname"]
        assert board.data("plugin/profile/data", run=runs[0], tag=tool, host=host)


@pytest.mark.parametrize(
    ("paths", "runs"),
    [
        (["a"], ["session"]),
        (["a", "b"], ["a/session", "b/session"]),
        (["*"], ["a/session", "b/session"]),
        (["a/plugins/profile/session"], ["session"]),
    ],
)
def test_it_works_on_any_board_and_writes_nothing_into_the_logs(jupyter, logs, paths, runs):
    before = state_of(logs)
    board = open_with_xprof(jupyter, *(logs / path for path in paths))
    assert board.warnings() == "" or "no event files" in board.warnings()
    assert board.data("plugins_listing") and not has_imported_xprof(board)
    assert_shows(board, runs)
    assert has_imported_xprof(board)
    session = {"session_path": logs / "a/plugins/profile/session"}
    assert board.get("data/plugin/profile/runs", params=session).status_code == 403
    assert state_of(logs) == before


def test_also_inside_a_job_and_on_tensorboards_own_loader(launch, logs, tmp_path):
    before = state_of(logs)
    jupyter = launch({"slurm": True, "loader": "tensorboard"}, env=stand_in_slurm(tmp_path / "bin"))
    assert_shows(
        open_with_xprof(jupyter, logs / "a", logs / "b", job=7), ["a/session", "b/session"]
    )
    assert state_of(logs) == before


def test_without_profiles_it_is_not_there_until_one_is_written(jupyter, traces, tmp_path):
    board = open_with_xprof(jupyter, write_run(tmp_path))
    assert not board.data("plugins_listing")["profile"]["enabled"]
    assert not has_imported_xprof(board)
    shutil.copytree(traces, tmp_path / "late")
    wait_until(lambda: board.runs() and board.data("plugins_listing")["profile"]["enabled"])
    assert board.data("plugin/profile/runs") == ["late/session"]


def test_traces_with_no_plugin_name_the_package(jupyter, logs, real_logdirs):
    assert "pip install xprof" in jupyter.open(logs).warnings()
    assert (
        "pip install torch-tb-profiler" in jupyter.open(real_logdirs / "torch-profiler").warnings()
    )
