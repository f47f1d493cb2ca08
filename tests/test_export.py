"""`jupyter tb-hpc export` and `read_scalars`, which need no server."""

import contextlib
import csv
import os
import pty
import signal
import subprocess
import termios

import numpy as np
import pandas
import pytest
from tensorboard.util.tensor_util import make_tensor_proto

from jupyter_tb_hpc import read_scalars

from .support import envs
from .support.commands import in_this_process
from .support.events import START, append, curve, many_scalars, record, scalar, write_run
from .support.system import started, wait_until

COMMAND = [envs.BIN / "jupyter-tb-hpc", "export"]


def export(*words, prefix=(), **options):
    command = [*prefix, *COMMAND, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, **options)


def export_here(*words):
    return in_this_process("export", *words)


def long_run(folder, count):
    append(folder, many_scalars(np.arange(count), {"loss": np.sin(np.arange(count))}))
    return folder


def test_all_three_ways_give_every_point_unrounded(tmp_path):
    precise = scalar("precise", 2**60 + 1, 0, "keras", START + 1 / 3)
    precise.summary.value[0].tensor.CopyFrom(make_tensor_proto(np.float64(0.1 + 2**-55)))
    odd = curve([1], "odd", lambda _: np.nan) + curve([2], "odd", lambda _: -np.inf)
    append(tmp_path / "logs/b", record(precise) + odd)
    long_run(tmp_path / "logs/a", 20_000)
    frame = read_scalars(tmp_path / "logs")
    assert list(frame) == ["run", "tag", "step", "wall_time", "value"] and len(frame) == 20_003
    assert frame.value[:20_000].tolist() == np.sin(np.arange(20_000)).astype("f4").tolist()
    assert frame.iloc[20_000].tolist() == ["b", "precise", 2**60 + 1, START + 1 / 3, 0.1 + 2**-55]
    for name in ("out.csv", "OUT.Parquet"):
        result = export(tmp_path / "logs", "-o", tmp_path / name)
        assert (result.returncode, result.stdout, result.stderr) == (0, "", "")
    for written in (
        pandas.read_csv(tmp_path / "out.csv"),
        pandas.read_parquet(tmp_path / "OUT.Parquet"),
    ):
        assert repr(written.to_dict("list")) == repr(frame.to_dict("list"))


def test_paths_are_taken_as_the_panel_takes_them(tmp_path, monkeypatch):
    logs = write_run(tmp_path / "my [logs]/exp_1").parent
    write_run(logs / "exp_2", tag="loss[0]")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SCRATCH", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    for text in ("my [logs]/", f' "{logs}"\n', "$SCRATCH/my [logs]", "~/my [logs]/exp_*"):
        assert read_scalars(text).equals(read_scalars(logs))
    assert set(read_scalars(logs / "exp_1/events.out.tfevents.1").run) == {"."}
    assert set(read_scalars([logs / "exp_1", logs / "exp_2"], runs="*2").run) == {"exp_2"}
    assert set(read_scalars(logs, tags=["loss[0]"]).tag) == {"loss[0]"}
    assert len(export_here(logs, "--runs", "exp_1", "--tags", "l*").stdout.splitlines()) == 21


def test_what_is_wrong_or_left_out_is_said(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="does not exist"):
        read_scalars(tmp_path / "typo")
    append(tmp_path, curve(range(10)) + b"not a record at all")
    append(tmp_path, curve([8, 9], wall_time=START + 9), "events.out.tfevents.2")
    with pytest.warns(UserWarning) as caught:
        assert len(read_scalars(tmp_path, tags=["loss", "lsos"])) == 10
    said = [str(warning.message) for warning in caught]
    assert "damaged" in said[0] and "No tag matches 'lsos'" in said[1] and "2 points" in said[2]
    result = export(tmp_path, "--superseded")
    assert result.stdout.count(". (superseded),loss") == 2 and "damaged" in result.stderr
    for words, cause in {
        (tmp_path, "--tags", "lsos"): "such as 'loss'",
        (tmp_path, "-o", "out.xlsx"): ".csv or .parquet",
        (tmp_path, "-o", tmp_path / "no/folder.csv"): "No such file",
        (tmp_path, "-o", tmp_path / "events.out.tfevents.2"): "named like an event file",
        ("no-such-scheme://logs",): "is a URL",
    }.items():
        result = export_here(*words)
        assert result.returncode == 1 and cause in result.stderr.splitlines()[-1]
    assert len(os.listdir(tmp_path)) == 2


def test_a_run_chosen_by_name_tells_of_its_other_attempts(tmp_path):
    for attempt in (1, 2):
        append(tmp_path / "a", curve(range(5), wall_time=START + attempt), f"tfevents.{attempt}")
    with pytest.warns(UserWarning, match=r"such as 'a \(attempt 1\)'"):
        assert len(read_scalars(tmp_path, runs="a")) == 5
    assert len(read_scalars(tmp_path, runs="a*")) == 10


def test_names_stay_text_in_a_spreadsheet(tmp_path):
    formulas, plain = ["=1+1", "+x", "-x", "@x", " =x", "\tx"], ['a,"b"\nc', "\u635f\u5931"]
    append(tmp_path / "logs/=run", b"".join(curve([-1], tag) for tag in formulas + plain))
    export_here(tmp_path / "logs", "-o", tmp_path / "out.csv")
    with open(tmp_path / "out.csv", newline="", encoding="utf-8") as file:
        _, *rows = csv.reader(file)
    assert [row[1] for row in rows] == [f"'{tag}" for tag in formulas] + plain
    assert {(row[0], row[2], row[4]) for row in rows} == {("'=run", "-1", "-1.0")}
    assert list(read_scalars(tmp_path / "logs").tag) == formulas + plain


def test_an_export_that_fails_or_is_ended_leaves_the_old_file_and_no_other(tmp_path):
    logs, out = long_run(tmp_path / "logs", 1_000_000), append(tmp_path / "out", b"old", "a.csv")
    result = export(logs, "-o", out, prefix=["prlimit", "--fsize=100000"])
    assert result.returncode == 1 and "Cannot write" in result.stderr
    for number in (signal.SIGTERM, signal.SIGINT):
        with started("env", "--default-signal", *COMMAND, logs, "-o", out) as process:
            wait_until(lambda: len(os.listdir(out.parent)) == 2, interval=0.005)
            process.send_signal(number)
            assert process.wait(30) == 128 + number
    assert os.listdir(out.parent) == ["a.csv"] and out.read_bytes() == b"old"


def test_a_terminal_gets_a_progress_bar(tmp_path):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    with started(*COMMAND, write_run(tmp_path / "logs"), "-o", tmp_path / "a.csv", stderr=theirs):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while piece := terminal.read(4096):
                shown += piece
    assert b"Writing: 100%" in shown
