"""Saved summaries: a board is quicker with them, and never wrong."""

import functools
import os
import threading

import numpy as np
import pytest

from jupyter_tb_hpc.portable.events import index
from jupyter_tb_hpc.portable.events.index import BackgroundIndex, SummaryIndex
from jupyter_tb_hpc.portable.events.scan import records
from jupyter_tb_hpc.portable.events.series import Limits

from ..support.events import append, curve, image, many_scalars, record
from ..support.reference import drawn, loaded
from ..support.system import wait_until

STEPS = np.arange(40_000)


@functools.cache
def long_data(value):
    data = many_scalars(STEPS, {"loss": value + np.sin(STEPS)})
    return data + record(image("img", 1, b"png")) + curve([1, 2], "short")


def long_run(folder, value=1.0):
    return append(folder, long_data(value))


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Loads as a new worker would, and tells how many bytes of logs that decoded."""
    sizes = []
    real = records.Reader.fill
    monkeypatch.setattr(records.Reader, "fill", lambda *a: sizes.append(real(*a)) or sizes[-1])

    def load(folder="logs", capacity=2**24, **reading):
        sizes.clear()
        saved = BackgroundIndex(SummaryIndex(str(tmp_path / "cache/summaries"), capacity))
        logs = loaded(tmp_path / folder, index=saved, **reading)
        wait_until(lambda: all(thread.name != "index" for thread in threading.enumerate()))
        return logs, sum(sizes)

    return load


def entries(tmp_path):
    return sorted((tmp_path / "cache/summaries").iterdir())


def test_a_later_board_reads_only_what_is_new_and_shows_the_same(tmp_path, load):
    long_run(tmp_path / "logs")
    first, _ = load()
    again, read = load()
    assert read == 0 and drawn(again) == drawn(first)
    assert drawn(again, tag="short") == [(1, 1), (2, 2)]
    append(tmp_path / "logs", new := curve(range(40_000, 40_100)))
    grown, read = load()
    assert read == len(new) and drawn(grown) == drawn(loaded(tmp_path / "logs"))
    (entry,) = entries(tmp_path)
    assert (entry.stat().st_mode & 0o777, entry.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert os.listdir(tmp_path / "logs") == ["events.out.tfevents.1"]


@pytest.mark.parametrize(
    "how", ["same size", "longer", "shorter", "renamed over", "middle", "middle, and longer"]
)
def test_an_entry_of_a_file_that_changed_is_not_used(tmp_path, load, how):
    path = long_run(tmp_path / "logs")
    load()
    other = long_run(tmp_path / "other", value=5.0)
    data = other.read_bytes()
    old = path.read_bytes()
    middle = len(old) // 2
    if how == "renamed over":
        other.rename(path)
    else:
        edits = {"longer": data + curve([9]), "shorter": data[:middle], "same size": data}
        edited = old[:9999] + data[9999:middle] + old[middle:]
        path.write_bytes(edits.get(how) or edited + curve([9]) * ("longer" in how))
    assert drawn(load()[0]) == drawn(loaded(tmp_path / "logs"))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: data[:-9] + bytes(9),
        lambda data: data.replace(index.MAGIC, b"tb-hpc summary 9\n"),
    ],
)
def test_a_damaged_or_foreign_entry_is_made_anew(tmp_path, load, spoil):
    long_run(tmp_path / "logs")
    first, size = load()
    (entry,) = entries(tmp_path)
    entry.write_bytes(spoil(entry.read_bytes()))
    again, read = load()
    assert read == size and drawn(again) == drawn(first) and load()[1] == 0


def test_other_limits_do_not_share_an_entry(tmp_path, load):
    long_run(tmp_path / "logs")
    load()
    assert len(drawn(load(limits=Limits((("scalars", 0),)))[0], at_most=10**6)) == len(STEPS)


def test_the_entry_used_longest_ago_makes_room(tmp_path, load):
    for age, name in enumerate("ab"):
        long_run(tmp_path / name)
        load(name)
        os.utime(max(entries(tmp_path), key=os.path.getmtime), (age, age))
    capacity = int(2.5 * entries(tmp_path)[0].stat().st_size)
    long_run(tmp_path / "c")
    for name in "ac":
        load(name, capacity)
    assert sum(entry.stat().st_size for entry in entries(tmp_path)) <= capacity
    assert [load(name, capacity)[1] == 0 for name in "acb"] == [True, True, False]


def test_a_cache_that_cannot_be_written_or_that_hangs_costs_only_time(tmp_path, load, monkeypatch):
    long_run(tmp_path / "logs")
    (tmp_path / "cache").touch()
    assert drawn(load()[0])[-1][0] == STEPS[-1]
    release = threading.Event()
    monkeypatch.setattr(index, "RESTORE_WAIT", 0.01)
    monkeypatch.setattr(SummaryIndex, "restore", lambda *_: release.wait())
    logs, _ = load()
    release.set()
    assert drawn(logs)[-1][0] == STEPS[-1] and logs.warnings == []


@pytest.mark.parametrize("is_large", [False, True])
def test_an_overwritten_value_never_comes_back(tmp_path, load, monkeypatch, is_large):
    if is_large:
        monkeypatch.setattr(index, "CHEAP_TO_REREAD", 0)
    values = np.where(STEPS == 777, 99.0, 1.0)
    path = append(tmp_path / "logs", many_scalars(STEPS, {"loss": values}))
    board, _ = load()
    path.write_bytes(many_scalars(STEPS, {"loss": np.ones(len(STEPS))}))
    if is_large:  # Of such a file, only a board that sees the change can know.
        board.refresh()
        wait_until(lambda: all(thread.name != "index" for thread in threading.enumerate()))
    append(tmp_path / "logs", curve([40_000], value=lambda _: 1))
    assert max(value for _, value in drawn(load()[0])) == 1
