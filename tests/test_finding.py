"""The search for log directories, completion, and mounts that hang."""

import os
import sys

import psutil
import pytest

from jupyter_tb_hpc.logdirs.listing import HEAP
from jupyter_tb_hpc.logdirs.search import MAX_FILES_IN_FOLDER

from .support import layouts
from .support.events import append, write_run
from .support.jupyter import stock_tensorboard
from .support.reference import loaded
from .support.system import is_alive, need, need_root, wait_until

# Mounts a FUSE file system that never answers, like a dead NFS server, and then runs Jupyter.
HANG = """
import ctypes, os, sys
device = os.open("/dev/fuse", os.O_RDWR)
options = f"fd={device},rootmode=40000,user_id=0,group_id=0".encode()
assert ctypes.CDLL(None).mount(b"hung", sys.argv[1].encode(), b"fuse", 0, options) == 0
os.set_inheritable(device, True)
os.execvp(sys.argv[2], sys.argv[2:])
"""


@pytest.fixture
def jupyter(empty_jupyter):
    return empty_jupyter


@pytest.fixture
def scratch(jupyter):
    return jupyter.root.parent / "scratch"


def search(jupyter, **params):
    def finished():
        answer = jupyter.api("GET", "logdirs", params=params).json()
        return not answer["searching"] and answer

    return wait_until(finished)


def test_experiments_are_found_newest_first(jupyter, scratch):
    for version in range(3):
        path = append(jupyter.root / f"old/lightning_logs/version_{version}", b"")
        os.utime(path, (version, version))
    write_run(scratch / "new")
    for skipped in (".git/x", "node_modules/x", "env/x"):
        write_run(jupyter.root / skipped)
    (jupyter.root / "env/pyvenv.cfg").touch()
    answer = search(jupyter)
    assert [(e["path"], e["runs"], e["live"]) for e in answer["logdirs"]] == [
        (f"{scratch}/new", 1, True),
        (f"{jupyter.root}/old/lightning_logs", 3, False),
    ]
    assert answer["logdirs"][1]["modified"] == 2 and answer["complete"]
    near = search(jupyter, near=f"{scratch}/typo/deeper")
    assert [entry["path"] for entry in near["logdirs"]] == [f"{scratch}/new"]


def test_the_real_logs_are_one_row_for_each_project(launch, real_logdirs):
    (root,) = search(launch({"search_roots": [str(real_logdirs)]}))["logdirs"]
    found = root["members"]
    assert {os.path.relpath(entry["path"], real_logdirs): entry["runs"] for entry in found} == {
        "keras-hparams/hparam_tuning": 27,
        "keras-tf2/log-base": 2,
        "pytorch-reinforce/runs/REINFORCE": 12,
        "ray-tune-ppo/PPO": 2,
        "sb3-snake/logs": 2,
        "tf1-a3c/log": 1,
        "torch-profiler/samples": 0,
    }


def test_a_data_set_hides_no_logs_and_can_be_searched_on_request(jupyter, scratch):
    for label in range(300):
        layouts.heap(scratch / f"a_data/n{label:03}", HEAP)
    write_run(scratch / "a_data/n299/probe")
    for run in range(6):  # Together they have more files than one folder may.
        layouts.heap(write_run(scratch / f"gan/samples/run_{run}"), MAX_FILES_IN_FOLDER // 5)
    layouts.hydra(scratch / "z_project")
    answer = search(jupyter)
    assert [entry["runs"] for entry in answer["logdirs"]] == [6, 6] and not answer["complete"]
    assert answer["skipped"] == [{"path": f"{scratch}/a_data", "reason": "data set"}]
    assert jupyter.api("GET", "logdirs", params={"within": "/etc"}).status_code == 404
    assert jupyter.api("GET", "logdirs", params={"within": f"{scratch}/a_data"}).ok
    answer = search(jupyter)  # as the panel does, however soon the first has ended
    assert sorted(entry["runs"] for entry in answer["logdirs"]) == [1, 6, 6] and answer["complete"]
    jupyter.restart()
    assert sorted(entry["runs"] for entry in search(jupyter)["logdirs"]) == [1, 6, 6]


def test_every_row_counts_the_runs_that_its_board_shows(jupyter):
    layouts.home_with_every_layout(jupyter.root)
    rows = search(jupyter)["logdirs"]
    assert len(rows) == len(layouts.LAYOUTS)
    for row in [*rows, *rows[0]["members"], rows[1]["members"][0]]:
        assert len(loaded(row["path"]).runs()) == row["runs"], row["path"]
    (row,) = [row for row in rows if "pytorch_hparams" in row["path"]]
    board = jupyter.open(row["path"])
    board.after_a_refresh()
    assert board.runs() == sorted(loaded(row["path"]).runs())


def test_paths_complete_as_they_were_begun(jupyter, scratch):
    for name in ("runs/alpha", "runs/also", "runs/beta", "runs/.hidden"):
        write_run(scratch / name)

    def completions(text):
        return jupyter.api("GET", "completions", params={"path": text}).json()["completions"]

    assert completions("$SCRATCH/runs/al") == ["$SCRATCH/runs/alpha/", "$SCRATCH/runs/also/"]
    assert len(completions("../scratch/runs/")) == 3
    assert completions("$UNSET/") == completions("/no/such/") == completions("a\0/") == []


@pytest.mark.site
def test_a_hung_mount_delays_nothing_else(launch, tmp_path):
    need_root()
    need(os.path.exists("/dev/fuse"), "needs /dev/fuse")
    hung = tmp_path / "root/hung"
    hung.mkdir(parents=True)
    jupyter = launch(prefix=["unshare", "--mount", sys.executable, "-c", HANG, hung])
    write_run(jupyter.root / "deep/er/logs")
    wait_until(lambda: jupyter.api("GET", "logdirs").json()["logdirs"])
    assert not jupyter.api("GET", "logdirs").json()["complete"]
    assert "does not answer for hung/logs" in jupyter.refusal("hung/logs")
    threads = psutil.Process(jupyter.process.pid).num_threads()
    for _ in range(20):
        assert "does not answer" in jupyter.refusal("hung/logs")
    assert psutil.Process(jupyter.process.pid).num_threads() <= threads
    assert jupyter.open("deep").runs() == ["er/logs"]

    stuck = jupyter.open(".")
    wait_until(lambda: stuck.runs() == ["deep/er/logs"] and "hung does not" in stuck.warnings())
    pid = stuck.model()["pid"]
    jupyter.process.terminate()
    assert jupyter.process.wait(10) == 0
    assert not is_alive(pid)


def test_a_stock_tensorboard_is_noticed_and_ended_only_when_asked(jupyter, tmp_path):
    with stock_tensorboard(write_run(tmp_path)) as stock:
        listed = jupyter.api("GET", "stock").json()["stock"]
        (found,) = [entry for entry in listed if entry["pid"] == stock.process.pid]
        assert found["port"] == stock.port
        assert jupyter.open(*found["request"].pop("logdirs"), **found["request"]).runs() == ["."]
        assert jupyter.api("DELETE", f"stock/{jupyter.process.pid}").status_code == 404
        assert stock.process.poll() is None
        assert jupyter.api("DELETE", f"stock/{found['pid']}").status_code == 204
        assert stock.process.wait(10) == 0
