"""Finding runs on a file system that changes, errs and hangs."""

import errno
import os
import shutil
import threading
import time

import numpy as np
import pytest

from jupyter_tb_hpc.logdirs.search import is_event_file
from jupyter_tb_hpc.portable.events.logset import LogSet, Reading
from jupyter_tb_hpc.portable.logtree import folders, tree
from jupyter_tb_hpc.portable.logtree.pool import Pool
from jupyter_tb_hpc.portable.logtree.sources import LogSources
from jupyter_tb_hpc.portable.logtree.waits import WAITS

from ..support.events import append, curve, histogram, many_scalars, record, scalar, write_run
from ..support.reference import drawn, loaded
from ..support.system import wait_until


def intercept(monkeypatch, name, before):
    """Calls `before` with the path of each call to `os.<name>`."""
    real = getattr(os, name)
    monkeypatch.setattr(os, name, lambda p, **k: (before(str(p)), real(p, **k))[1])


def test_no_update_is_missed_for_good_where_times_never_change(tmp_path, monkeypatch):
    stale = os.stat(write_run(tmp_path))
    real_stat = os.stat
    monkeypatch.setattr(
        os, "stat", lambda p, **k: stale if p == str(tmp_path) else real_stat(p, **k)
    )
    scanner = tree.LogTree(LogSources([str(tmp_path)], [], []))
    assert list(scanner.scan()) == ["."]
    write_run(tmp_path / "same-second")
    monkeypatch.setattr(folders, "CLOCK_TICK", 0)
    assert list(scanner.scan()) == [".", "same-second"]
    write_run(tmp_path / "cached")
    assert "cached" not in scanner.scan()
    monkeypatch.setattr(tree, "RELIST_AFTER", 0)
    assert "cached" in scanner.scan()


@pytest.mark.parametrize(("asked", "expected"), [([], "bac"), (["c"], "bca")])
def test_the_newest_runs_load_first_unless_a_request_waits(tmp_path, monkeypatch, asked, expected):
    for name, written in {"a": 2, "b": 3, "c": 1}.items():
        os.utime(append(tmp_path / name, curve([1])), (written, written))
    order = []
    real = WAITS.touching

    def touching(path):
        order.append(path.split("/")[-2])
        logs.hurry(asked)
        return real(path)

    monkeypatch.setattr(WAITS, "touching", touching)
    # A real thread may begin on the first run that is found, before the others are known.
    monkeypatch.setattr(threading.Thread, "start", threading.Thread.run)
    logs = LogSet(LogSources([str(tmp_path)], [], []), Reading(threads=1))
    logs.refresh()
    assert order == list(expected)


@pytest.mark.parametrize("number", [errno.ESTALE, errno.EIO])
@pytest.mark.parametrize("pattern", ["logs", "logs/*"])
@pytest.mark.parametrize(
    ("call", "victim"),
    [("stat", "/a"), ("stat", "tfevents.1"), ("scandir", "/logs"), ("scandir", "/deep")],
)
def test_a_passing_error_keeps_the_data_and_only_a_lasting_one_warns(
    tmp_path, monkeypatch, number, pattern, call, victim
):
    def fail(path):
        if path.endswith(victim):
            raise OSError(number, os.strerror(number))

    write_run(tmp_path / "logs/a/deep")
    logs = loaded(tmp_path / pattern)
    with monkeypatch.context() as patch:
        intercept(patch, call, fail)
        logs.refresh()
        assert len(drawn(logs, "a/deep")) == 20 and logs.warnings == []
        logs.refresh()
        (warning,) = logs.warnings
        assert len(drawn(logs, "a/deep")) == 20
        assert os.strerror(number) in warning and "permissions" not in warning
    logs.refresh()
    assert logs.warnings == []


def test_files_named_after_event_files_are_ignored_and_an_lfs_pointer_is_explained(tmp_path):
    companions = ["events.out.tfevents.1.meta", "events.out.tfevents.1:Zone.Identifier"]
    for name in [*companions, "tfevents_to_csv.py"]:
        assert not is_event_file(name)
        for folder in (write_run(tmp_path / "run"), tmp_path / "tools"):
            append(folder, b"[ZoneTransfer] import csv\n", name)
    append(tmp_path / "host", curve([1]), "events.out.tfevents.1.node.example.sh")
    logs = loaded(tmp_path)
    assert sorted(logs.runs()) == ["host", "run"] and logs.warnings == []
    append(tmp_path / "lfs", b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\n")
    logs.refresh()
    assert "run `git lfs pull`" in logs.warnings[0] and "lfs" not in logs.runs()


def test_a_looping_link_among_a_globs_matches_costs_only_itself(tmp_path):
    write_run(tmp_path / "exp_1")
    (tmp_path / "exp_2").symlink_to("exp_2")
    assert list(loaded(tmp_path / "exp_*").runs()) == ["exp_1"]


def test_a_link_that_is_replaced_during_a_refresh_stops_nothing(tmp_path, monkeypatch):
    link = write_run(tmp_path / "logs") / "latest"
    link.symlink_to(write_run(tmp_path / "elsewhere"))
    with monkeypatch.context() as patch:
        intercept(patch, "readlink", lambda path: path == str(link) and link.unlink())
        logs = loaded(tmp_path / "logs")
    assert "." in logs.runs()
    link.symlink_to(tmp_path / "elsewhere")
    logs.refresh()
    assert sorted(logs.runs()) == [".", "latest"] and logs.warnings == []


def test_an_unchanged_tree_costs_one_call_a_folder_and_event_file(tmp_path, monkeypatch):
    root = tmp_path / "logs"
    (write_run(root / "run") / "linked").symlink_to(write_run(tmp_path / "far/away"))
    for number in range(50):
        (root / f"{number}.jpg").symlink_to(root / "run/events.out.tfevents.1")
    monkeypatch.setattr(folders, "CLOCK_TICK", 0)
    logs = loaded(root)
    calls = []
    for name in ("stat", "lstat", "readlink", "scandir"):
        intercept(monkeypatch, name, calls.append)
    logs.refresh()
    assert len(calls) == 3 + 2 and len(logs.runs()) == 2


def test_a_tag_with_two_kinds_of_value_shows_both_and_is_named(tmp_path):
    append(tmp_path, record(histogram("loss", 0)) + curve([1, 2]))
    logs = loaded(tmp_path)
    assert {key.plugin for key in logs.runs()["."].curves} == {"scalars", "histograms"}
    assert "The tag 'loss'" in logs.warnings[0] and len(drawn(logs)) == 2


def test_a_value_that_cannot_be_shown_is_counted(tmp_path):
    vector = scalar("loss", 1, 1, "float_val")
    vector.summary.value[0].tensor.tensor_shape.dim.add(size=3)
    path = append(tmp_path, record(vector) + record(scalar("loss", 2, 1, wall_time=float("nan"))))
    assert loaded(tmp_path).warnings[0].startswith(f"2 of the values in {path} are left out")


def test_deleted_logs_are_said_to_be_deleted(tmp_path):
    (write_run(tmp_path / "logs/run") / "projector_config.pbtxt").touch()
    logs = loaded(tmp_path / "logs")
    shutil.rmtree(tmp_path / "logs/run")
    logs.refresh()
    assert "were deleted" in logs.why_empty() and not logs.features
    (tmp_path / "logs").rmdir()
    logs.refresh()
    assert "it was deleted" in logs.warnings[0]


def test_what_hangs_takes_few_threads_and_is_shown_as_it_was(tmp_path, monkeypatch):
    for number in range(30):
        write_run(tmp_path / f"hung/{number}")
    logs = loaded(tmp_path / "hung", write_run(tmp_path / "live"), threads=4, patience=0.2)
    release = threading.Event()
    threads = threading.active_count()
    intercept(monkeypatch, "stat", lambda path: "/hung/" in path and release.wait())
    for step in (20, 21, 22):
        append(tmp_path / "live", curve([step]))
        logs.refresh()
        assert drawn(logs, "live")[-1][0] == step and len(logs.runs()) == 31
        assert logs.warnings[0].startswith(f"{tmp_path}/hung") and "not answer" in logs.warnings[0]
    assert threading.active_count() - threads <= 4 * 4
    release.set()
    wait_until(lambda: logs.refresh() or not logs.warnings)


def test_what_was_seen_before_a_hang_does_not_pass_for_new_after_it(tmp_path, monkeypatch):
    path = append(tmp_path, curve(range(20)))
    logs = loaded(tmp_path, patience=0.1)
    release = threading.Event()
    real = os.stat
    monkeypatch.setattr(
        os, "stat", lambda n, **k: (real(n, **k), n == str(path) and release.wait())[0]
    )
    threads = set(threading.enumerate())
    logs.refresh()
    assert logs.failures
    append(tmp_path, curve([20]))
    release.set()
    wait_until(lambda: set(threading.enumerate()) <= threads)
    logs.refresh()
    assert len(drawn(logs)) == 21 and not logs.failures


def test_any_number_of_files_that_wait_for_tape_leave_a_live_run_live(tmp_path, monkeypatch):
    logs = loaded(write_run(tmp_path / "live").parent, threads=2, patience=0.05)
    release = threading.Event()
    real = WAITS.touching
    monkeypatch.setattr(WAITS, "touching", lambda p: ("/old" in p and release.wait(), real(p))[1])
    for number in range(20):
        write_run(tmp_path / f"old{number}")
    for step in (20, 21):
        append(tmp_path / "live", curve([step]))
        wait_until(lambda step=step: logs.refresh() or drawn(logs, "live")[-1][0] == step)
    assert len(logs.failures) == 20
    release.set()


def test_one_match_of_a_glob_that_hangs_holds_up_no_other(tmp_path, monkeypatch):
    for name in "abc":
        write_run(tmp_path / name / "tb")
    release = threading.Event()
    intercept(monkeypatch, "stat", lambda path: path.endswith("/b/tb") and release.wait())
    logs = loaded(tmp_path / "*/tb", patience=0.1)
    release.set()
    assert sorted(logs.runs()) == ["a/tb", "c/tb"] and list(logs.failures) == [f"{tmp_path}/b"]


@pytest.mark.parametrize("slow", ["x", "y"])
def test_two_folders_with_one_name_are_told_apart_whichever_answers_first(
    tmp_path, monkeypatch, slow
):
    roots = [str(write_run(tmp_path / r / "run", [s]).parent) for r, s in (("x", 1), ("y", 2))]
    intercept(monkeypatch, "scandir", lambda p: p.endswith(f"{slow}/run") and time.sleep(0.1))
    runs = tree.LogTree(LogSources(roots, ["a", "a"], []), pool=Pool(4)).scan()
    assert (runs["a/run"].root, runs["a/run (2)"].root) == tuple(roots)


def test_a_large_file_whose_middle_is_written_anew_is_read_anew(tmp_path):
    steps = np.arange(200_000)
    path = append(tmp_path, many_scalars(steps, {"loss": steps * 0}))
    logs = loaded(tmp_path)
    path.write_bytes(many_scalars(steps, {"loss": steps == 100_000}))
    logs.refresh()
    assert (100_000, 1) in drawn(logs)


def test_a_folder_that_is_only_slow_is_read_in_the_end(tmp_path, monkeypatch):
    write_run(tmp_path / "slow")
    intercept(monkeypatch, "scandir", lambda path: path.endswith("slow") and time.sleep(0.2))
    logs = loaded(tmp_path, patience=0.05)
    assert wait_until(lambda: logs.refresh() or "slow" in logs.runs())


def test_threads_are_added_while_they_wait_up_to_the_bound(tmp_path, monkeypatch):
    for number in range(60):
        write_run(tmp_path / str(number))
    waiting = []
    most = []

    def wait(path):
        waiting.append(path)
        most.append(len(waiting))
        time.sleep(0.03)
        waiting.remove(path)

    intercept(monkeypatch, "scandir", wait)
    assert len(loaded(tmp_path, threads=6).runs()) == 60 and 4 <= max(most) <= 6


def test_with_no_thread_to_be_had_it_reads_without(tmp_path, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    write_run(tmp_path / "a")
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert list(loaded(tmp_path).runs()) == ["a"]


def test_two_ranks_that_flush_in_turn_cost_only_their_new_bytes(tmp_path):
    for rank in "01":
        append(tmp_path, curve(range(50)), f"tfevents.{rank}")
    logs = loaded(tmp_path)
    for step, rank in enumerate("0101", 50):
        append(tmp_path, new := curve([step]), f"tfevents.{rank}")
        logs.refresh()
        assert logs.progress.bytes_read == len(new)
