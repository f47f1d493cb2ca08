"""Logs as clusters leave them, read through a real board."""

import math
import os
import shutil
import struct

import numpy as np
import pytest

from jupyter_tb_hpc.portable.events.scan import records
from jupyter_tb_hpc.portable.logtree import tree
from jupyter_tb_hpc.portable.logtree.sources import LogSources

from .support import layouts
from .support.events import (
    FORMS,
    append,
    curve,
    image,
    many_scalars,
    png,
    record,
    scalar,
    unchecked_record,
    write_run,
)
from .support.sharing import beside_shared_boards, read_board
from .support.system import wait_until


@pytest.fixture(scope="module")
def shared_server(pool):
    with pool.borrowed() as server:
        yield server


@pytest.fixture
def jupyter(shared_server):
    yield from beside_shared_boards(shared_server)


@pytest.fixture(scope="module")
def watching_board(shared_server):
    (shared_server.root / "watched").mkdir()
    return read_board(shared_server, "watched")


@pytest.fixture
def show(jupyter, watching_board, tmp_path):
    """Makes all of `tmp_path` appear at once on the shared board, as the run `run`."""
    link = jupyter.root / "watched/run"

    def show():
        link.symlink_to(tmp_path)
        wait_until(watching_board.runs)
        watching_board.after_a_refresh()
        return watching_board

    yield show
    link.unlink(missing_ok=True)
    wait_until(lambda: watching_board.runs() == [])


def sees(board, steps, run="run", tag="loss"):
    wait_until(lambda: board.steps(run, tag) == list(steps))
    return True


def test_two_writers_in_one_run(show, tmp_path):
    append(tmp_path, curve(range(50), "train"), "events.out.tfevents.1")
    append(tmp_path, curve(range(5), "eval"), "events.out.tfevents.2")
    board = show()
    assert sees(board, range(5), tag="eval")
    append(tmp_path, curve(range(50, 100), "train"), "events.out.tfevents.1")
    assert sees(board, range(100), tag="train") and sees(board, range(5), tag="eval")


def test_a_replaced_file_gives_its_new_contents_once(show, tmp_path):
    path = append(tmp_path, curve(range(100)) + curve([0], "gone"))
    board = show()
    assert sees(board, range(100))
    append(tmp_path, curve(range(200, 350)), ".events.out.tfevents.1.Xa3f").rename(path)
    assert sees(board, range(200, 350)) and board.steps("run", "gone") == []
    for steps in (range(500, 510), range(600, 610), range(700, 900)):  # shorter, equal, longer
        path.write_bytes(curve(steps))
        assert sees(board, steps)


def test_a_resumed_job_replaces_the_steps_at_and_after_its_first(show, tmp_path):
    append(tmp_path, curve(range(150)))
    append(tmp_path, curve(range(100, 120), value=lambda step: -1), "events.out.tfevents.2")
    assert show().points("run") == [(step, step if step < 100 else -1) for step in range(120)]


def test_unfinished_files_give_what_is_whole_and_the_rest_later(jupyter, tmp_path):
    data, whole = curve(range(100)), len(curve(range(60)))
    append(tmp_path / "half", data[: whole + 20])
    append(tmp_path / "empty", b"")
    zero_tails = {f"zeros{cut}": whole + cut for cut in (0, 5, 20, 38, 41)}
    for run, size in zero_tails.items():
        append(tmp_path / run, data[:size].ljust(len(data), b"\0"))
    board = read_board(jupyter, tmp_path)
    assert all(board.steps(run) == list(range(60)) for run in ["half", *zero_tails])
    assert board.warnings() == ""
    for path in tmp_path.glob("*/events*"):
        before = path.stat()
        with open(path, "r+b") as file:
            file.write(data)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert all(sees(board, range(100), run) for run in ["half", "empty", *zero_tails])


HUGE = struct.pack("<Q", 2**60)
DAMAGE = {
    "garbage": b"not a record at all",
    "length": HUGE + record(HUGE)[-4:],
    "payload": record(b"\xff" * 30)[:-4] + b"oops",
}


def test_damage_costs_only_itself(jupyter, tmp_path):
    paths = [
        append(tmp_path / run, curve(range(40)) + damage + curve(range(40, 80)))
        for run, damage in DAMAGE.items()
    ]
    write_run(tmp_path / "good")
    board = read_board(jupyter, tmp_path)
    assert {run: board.steps(run) for run in DAMAGE} == {run: list(range(80)) for run in DAMAGE}
    assert board.steps("good") == list(range(20))
    append(tmp_path / "good", curve([20]))
    assert sees(board, range(21), "good")
    for path, warning in zip(paths, sorted(board.model()["warnings"]), strict=True):
        assert str(path) in warning and "damaged" in warning
    assert board.model()["memory_bytes"] < 200 * 2**20


@pytest.mark.parametrize("form", FORMS)
def test_awkward_values_are_exact(show, tmp_path, form):
    steps = [-(2**40), -1, 0, *range(1, 60), 2**40, 2**62]
    values = [math.nan, math.inf, -math.inf, *map(float, steps[3:])]
    tags = ["loss", "x" * 300]
    decoy = scalar("decoy", 0, 0)
    decoy.summary.value[0].image.encoded_image_string = curve(range(1000, 1002))
    for step, value in zip(steps, values, strict=True):
        append(tmp_path, b"".join(record(scalar(tag, step, value, form)) for tag in tags))
        append(tmp_path, record(decoy))
    board = show()
    for tag in tags:
        assert repr(board.points("run", tag)) == repr(list(zip(steps, values, strict=True)))


def test_one_spike_and_one_nan_among_a_million_steps_are_seen(jupyter, show, tmp_path):
    values = np.linspace(2, 1, 10**6, dtype="f4")
    values[[123_457, 345_679, 777_777]] = 99, -99, np.nan
    append(tmp_path, many_scalars(np.arange(10**6), {"loss": values}))
    usual, sparse = show(), jupyter.open(tmp_path, args=["--samples_per_plugin=scalars=50"])
    for board, run, most in ((usual, "run", 4000), (sparse, ".", 50)):
        wait_until(lambda board=board, run=run: board.steps(run)[-1:] == [10**6 - 1])
        steps, shown = zip(*board.points(run), strict=True)
        assert {0, 123_457, 345_679, 777_777} < set(steps)
        assert most // 4 <= len(steps) <= most
        np.testing.assert_array_equal(shown, values[list(steps)])
        assert np.diff(steps).max() < 2.2 * 10**6 / len(steps)


def test_4000_points_are_exact(show, tmp_path):
    append(tmp_path, many_scalars(np.arange(4000), {"loss": np.ones(4000)}))
    assert show().steps("run") == list(range(4000))


def test_sampling_can_be_switched_off(jupyter, tmp_path):
    append(tmp_path, many_scalars(np.arange(9000), {"loss": np.ones(9000)}))
    board = read_board(jupyter, tmp_path, args=["--samples_per_plugin", "scalars=0"])
    assert board.steps() == list(range(9000))


def test_2000_runs_load_with_128_descriptors(launch, tmp_path):
    data = curve(range(3))
    for number in range(2000):
        append(tmp_path / f"logs/{number}", data)
    board = launch(prefix=["prlimit", "--nofile=128"]).open(tmp_path / "logs")
    wait_until(lambda: len(board.runs()) == 2000)
    assert board.warnings() == ""


def test_loops_closed_folders_and_deletions(jupyter, tmp_path):
    logs = tmp_path / "logs"
    for run in ("logs/a", "logs/b", "logs/closed", "elsewhere", "sibling"):
        write_run(tmp_path / run)
    for link, target in {"a/up": "..", "a/b": "../b", "b/a": "../a", "top": ".."}.items():
        (logs / link).symlink_to(target)
    (logs / "linked").symlink_to("../elsewhere")
    os.mkfifo(logs / "a/events.out.tfevents.pipe")
    (logs / "closed").chmod(0)
    board = read_board(jupyter, logs)
    assert board.runs() == ["a", "b", "linked"]
    assert f"Cannot read {logs}/closed" in board.warnings()
    (logs / "closed").chmod(0o700)
    shutil.rmtree(logs / "b")
    wait_until(lambda: board.runs() == ["a", "closed", "linked"])
    shutil.rmtree(logs)
    wait_until(lambda: board.runs() == [])
    assert "does not exist" in board.warnings()
    assert board.log() == ""


def test_three_runs_among_100_000_checkpoints(jupyter, tmp_path):
    for run in "abc":
        layouts.heap(write_run(tmp_path / run), 33_334, "ckpt")
    board = jupyter.open(tmp_path)
    wait_until(lambda: board.runs() == ["a", "b", "c"])
    wait_until(lambda: board.model()["runs"] == 3)
    counted = []
    tree.LogTree(LogSources([str(tmp_path)], [], []), counted.append).scan()
    assert sum(counted) >= 99_000


def test_a_record_larger_than_a_chunk(show, tmp_path):
    data = png(900)
    assert len(data) > records.CHUNK
    append(tmp_path, curve(range(9)) + unchecked_record(image("big", 1, data)) + curve([9]))
    board = show()
    (found,) = board.data("plugin/images/images", run="run", tag="big")
    assert board.get(f"data/plugin/images/individualImage?{found['query']}").content == data
    assert board.steps("run") == list(range(10))
