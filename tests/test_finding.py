"""The search for log directories, completion, and mounts that hang."""

import os
import sys

import psutil
import pytest

from jupyter_tb_hpc.logdirs.grouping import group

from .support.events import append, write_run
from .support.jupyter import stock_tensorboard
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


def search(jupyter, **params):
    def finished():
        answer = jupyter.api("GET", "logdirs", params=params).json()
        return not answer["searching"] and answer

    return wait_until(finished)


def test_experiments_are_found_newest_first(launch, tmp_path):
    jupyter = launch(env={"SCRATCH": tmp_path / "scratch"})
    for version in range(3):
        path = append(jupyter.root / f"old/lightning_logs/version_{version}", b"")
        os.utime(path, (version, version))
    write_run(tmp_path / "scratch/new")
    for skipped in (".git/x", "node_modules/x", "env/x"):
        write_run(jupyter.root / skipped)
    (jupyter.root / "env/pyvenv.cfg").touch()
    answer = search(jupyter)
    assert [(e["path"], e["runs"], e["live"]) for e in answer["logdirs"]] == [
        (f"{tmp_path}/scratch/new", 1, True),
        (f"{jupyter.root}/old/lightning_logs", 3, False),
    ]
    assert answer["logdirs"][1]["modified"] == 2 and answer["complete"]
    near = search(jupyter, near=f"{tmp_path}/scratch/typo/deeper")
    assert [entry["path"] for entry in near["logdirs"]] == [f"{tmp_path}/scratch/new"]


def test_the_real_logs_are_grouped_as_their_authors_would(launch, real_logdirs):
    found = search(launch({"search_roots": [str(real_logdirs)]}))["logdirs"]
    assert {os.path.relpath(entry["path"], real_logdirs): entry["runs"] for entry in found} == {
        "keras-hparams/hparam_tuning": 27,
        "keras-tf2/log-base": 2,
        "pytorch-reinforce/runs/REINFORCE": 12,
        "ray-tune-ppo/PPO": 2,
        "sb3-snake/logs": 2,
        "tf1-a3c/log": 1,
        "torch-profiler/samples": 0,
    }


def test_unrelated_projects_are_not_grouped():
    folders = dict.fromkeys(["/s/a", "/s/b", "/s/p/logs", "/s/p/q/tb", "/s/k/train"], (1, 0.0))
    paths = [entry["path"] for entry in group(folders, {"/s"})]
    assert paths == ["/s/a", "/s/b", "/s/k", "/s/p/logs", "/s/p/q/tb"]


def test_a_search_says_when_it_was_cut_short(launch):
    jupyter = launch()
    first = append(jupyter.root / "data", b"", "0.jpg")
    for number in range(1, 5000):
        os.link(first, first.with_name(f"{number}.jpg"))
    write_run(jupyter.root / "logs")
    answer = search(jupyter)
    assert len(answer["logdirs"]) == 1 and not answer["complete"]


def test_paths_complete_as_they_were_begun(jupyter):
    for name in ("runs/alpha", "runs/also", "runs/beta", "runs/.hidden"):
        write_run(jupyter.root.parent / "scratch" / name)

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
