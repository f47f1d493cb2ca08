"""The rows of Runs: what makes a training, its figures and its bands."""

import json
import math
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jupyter_tb_hpc.portable.events.runs import Piece
from jupyter_tb_hpc.portable.overview import grouping
from jupyter_tb_hpc.portable.overview.bands import band_of, curve_within
from jupyter_tb_hpc.portable.overview.grouping import TrainingSet
from jupyter_tb_hpc.portable.wire import Steps

from ..support import layouts
from ..support.events import (
    START,
    append,
    curve,
    hyperparameters,
    image,
    many_scalars,
    opening,
    record,
    write_run,
)
from ..support.judged import LATER, document
from ..support.reference import exported, loaded
from ..support.seeded import seeded


def trainings_in(*folders):
    return TrainingSet(loaded(*folders)).current()


def rows_in(*folders, now=LATER):
    return document(*folders, now=now)["runs"]


def band_within(curve, steps, columns):
    return band_of(curve_within(curve, steps, is_counted=False), columns)


def plain_figures(points):
    finite = [(value, step) for step, value in points if math.isfinite(value)]
    lowest = min(finite, key=lambda point: point[0], default=(None, None))
    highest = max(finite, key=lambda point: point[0], default=(None, None))
    last = points[-1][1]
    return {
        "count": len(points),
        "last": last if math.isfinite(last) else json.dumps(last),
        **dict(zip(("min", "min_step", "max", "max_step"), (*lowest, *highest), strict=True)),
        "first_non_finite": next((s for s, value in points if not math.isfinite(value)), None),
    }


@seeded(15)
@given(
    seed=st.integers(0, 99),
    length=st.sampled_from([1, 300, 4001, 20_000]),
    resumed_at=st.none() | st.floats(0.6, 0.99),
    odd=st.lists(st.tuples(st.floats(0, 0.999), st.sampled_from([np.nan, np.inf, -9, 9]))),
)
def test_figures_and_bands_are_those_of_all_points(seed, length, resumed_at, odd):
    values, steps = np.random.default_rng(seed).normal(size=length), np.arange(length)
    for share, value in odd:
        values[int(share * length)] = value
    with tempfile.TemporaryDirectory() as name:
        append(folder := Path(name), many_scalars(steps, {"loss": values}))
        if resumed_at and length > 1:
            again = many_scalars(steps + int(resumed_at * length), {"loss": -values}, start=LATER)
            append(folder, opening(LATER) + again, "events.out.tfevents.2")
        points = [(step, value) for *_, step, value in exported(loaded(folder).runs())]
        figures = plain_figures(points)
        assert rows_in(folder)["."]["scalars"]["loss"] == figures
        band = band_within(trainings_in(folder)["."].scalars["loss"].curve, Steps(), 100)
    assert len(band["x"]) <= 100
    assert band.get("broken", [None])[0] == figures["first_non_finite"]
    for side, pick in (("low", min), ("high", max)):
        known = [value for value in band.get(side, band["mean"]) if value is not None]
        assert pick(known, default=None) == pytest.approx(figures[pick.__name__])


def test_spikes_do_not_pull_a_bands_mean_and_a_narrow_range_is_exact(tmp_path):
    values = np.where(np.arange(200_000) % 100 == 7, 101.0, 1.0)
    append(tmp_path, many_scalars(np.arange(len(values)), {"loss": values}))
    loss = trainings_in(tmp_path)["."].scalars["loss"].curve
    whole = band_within(loss, Steps(), 1)
    assert (whole["low"], whole["high"]) == ([1], [101]) and 1 < whole["mean"][0] < 3
    exact = {"x": [150_006, 150_007, 150_008], "mean": [1, 101, 1]}
    assert band_within(loss, Steps(150_006, 150_008), 100) == exact
    assert curve_within(loss, Steps(300_000, 400_000), is_counted=False) is None


def test_a_wide_zoom_has_the_extremes_of_its_own_steps_and_reads_little(tmp_path, monkeypatch):
    values = np.random.default_rng(0).normal(size=100_000)
    # Each end has a larger spike just outside it, in the same bucket.
    values[[20_009, 20_010, 70_010, 70_011]] = 90, 9, -9, -90
    append(tmp_path, many_scalars(np.arange(len(values)), {"loss": values}))
    loss, read, within = trainings_in(tmp_path)["."].scalars["loss"].curve, [], Piece.within
    monkeypatch.setattr(Piece, "within", lambda p, steps: read.append(steps) or within(p, steps))
    for start, stop in ((20_010, 70_010), (20_011, 70_009), (-5, 50_000), (70_012, 10**9)):
        band, inside = band_within(loss, Steps(start, stop), 500), values[max(0, start) : stop + 1]
        extremes = np.float32(min(band["low"])), np.float32(max(band["high"]))
        assert extremes == (np.float32(inside.min()), np.float32(inside.max()))
        assert start <= band["x"][0] and band["x"][-1] <= stop and len(band["x"]) >= 200
    assert sum(min(stop, len(values)) - start for start, stop in read) < 2000


def test_a_zoom_to_4000_points_of_a_longer_curve_has_the_means_of_all_of_them(tmp_path):
    values = np.random.default_rng(0).integers(0, 100, 5000)
    append(tmp_path, many_scalars(np.arange(len(values)), {"loss": values}))
    band = band_within(trainings_in(tmp_path)["."].scalars["loss"].curve, Steps(500, 4499), 500)
    assert band["mean"] == pytest.approx(values[500:4500].reshape(500, 8).mean(axis=1).tolist())


def test_subfolders_belong_to_their_training(tmp_path):
    layouts.keras(tmp_path)
    layouts.pytorch_hparams(tmp_path)
    keras, pytorch = rows_in(tmp_path / "logs"), rows_in(tmp_path / "runs")
    assert len(keras) == len(pytorch) == 30
    assert list(keras["fit_7"]["scalars"]) == ["train/loss", "validation/loss"]
    assert list(pytorch["lr_7"]["scalars"]) == ["loss", "hparam/score"]
    assert pytorch["lr_7"]["hparams"] == {"lr": 0.07}
    assert list(rows_in(tmp_path / "logs/fit_7")) == ["."]


@pytest.mark.parametrize("subfolder", ["net_loss_{}", "net/loss/{}"])
def test_the_folders_of_add_scalars_belong_to_their_writer(tmp_path, subfolder):
    append(tmp_path / "a", opening(START))
    layouts.add_hparams(tmp_path / "a/1700000000.1", {"lr": 1})
    for key in ("G", "val"):
        write_run(tmp_path / "a" / subfolder.format(key), tag="net/loss")
    write_run(tmp_path / subfolder.format("run"), tag="net/loss")  # no writer is above it
    rows = rows_in(tmp_path)
    assert list(rows) == ["a", subfolder.format("run")]
    assert set(rows["a"]["scalars"]) == {"net/loss/G", "net/loss/val", "hparam/score"}


def test_a_metric_of_add_hparams_is_no_point_of_a_subfolders_curve(tmp_path):
    append(tmp_path, opening(START))
    write_run(tmp_path / "hparam_score", tag="hparam")
    layouts.add_hparams(tmp_path / "1700000000.1", {"lr": 1})
    counts = {tag: figures["count"] for tag, figures in rows_in(tmp_path)["."]["scalars"].items()}
    assert counts == {"hparam/score": 20, "hparams/hparam/score": 1}


def test_phases_belong_together_beside_other_subfolders(tmp_path):
    for name in ("keras/train", "fairseq/train", "fairseq/train_inner", "fairseq/valid"):
        write_run(tmp_path / name)
    append(tmp_path / "keras/cm", record(image("confusion", 1, b"")))
    assert list(rows_in(tmp_path)) == ["fairseq", "keras"]


def test_a_stray_file_in_a_sweeps_folder_takes_in_no_run(tmp_path):
    names = [".", "baseline", "test_lr0.1", "train_resnet"]
    for name in names:
        write_run(tmp_path / name)
    assert list(rows_in(tmp_path)) == names


def test_folders_that_are_only_compared_stay_apart(tmp_path):
    assert len(rows_in(write_run(tmp_path / "a/train"), write_run(tmp_path / "b/test"))) == 2


def test_one_writer_for_a_whole_sweep_gives_a_row_for_each_trial(tmp_path):
    write_run(tmp_path)
    for trial in range(3):
        layouts.add_hparams(tmp_path / f"1700000000.{trial}", {"lr": trial})
    assert [row["hparams"].get("lr") for row in rows_in(tmp_path).values()] == [None, 0, 1, 2]


def test_a_trial_with_an_empty_event_file_has_a_row(tmp_path):
    for trial in range(16):
        append(tmp_path / f"trial{trial}", curve(range(9)) if trial < 6 else b"")
    append(tmp_path / "pointer", b"version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\n")
    rows = rows_in(tmp_path, now=time.time() + 600)
    assert [row["status"] for row in rows.values()].count("ended early") == 10 and len(rows) == 16


def test_when_one_run_grows_no_other_is_grouped_or_worked_out_again(tmp_path, monkeypatch):
    layouts.keras(tmp_path)
    logs = loaded(tmp_path / "logs")
    trainings = TrainingSet(logs)
    before = trainings.current()
    monkeypatch.delattr(grouping, "training_folders")
    append(tmp_path / "logs/fit_7/train", curve([99], value=lambda _: math.nan))
    logs.refresh()
    after = trainings.current()
    assert [name for name in after if after[name] is not before[name]] == ["fit_7"]
    assert list(after["fit_7"].non_finite) == ["train/loss"]


def test_only_hyperparameters_that_differ_are_columns(tmp_path):
    sets = {"a": {"lr": 1, "net": "x"}, "b": {"lr": math.inf, "net": "x", "wd": True}, "c": None}
    for name, values in sets.items():
        append(tmp_path / name, (hyperparameters(values) if values else b"") + curve([0]))
    assert document(tmp_path)["differing"] == ["lr", "wd"]
    assert rows_in(tmp_path)["b"]["hparams"] == {"lr": "Infinity", "net": "x", "wd": True}


@pytest.mark.parametrize(
    ("folder", "count"),
    [("four-trainings", 4), ("two-ranks", 2), ("lightning-resumed", 1), ("hparams-differ", 2)],
)
def test_rows_of_real_writers(writer_logdirs, folder, count):
    assert len(rows_in(writer_logdirs / folder)) == count


def test_a_later_test_does_not_give_a_curve_its_last_value(writer_logdirs):
    (row,) = rows_in(writer_logdirs / "lightning-fit-then-test").values()
    assert row["scalars"]["hp_metric"]["last"] == pytest.approx(0.21234, abs=1e-5)


@pytest.mark.parametrize("folder", ["keras-tf2", "keras-hparams", "sb3-snake"])
def test_every_point_of_real_logs_counts_in_exactly_one_row(real_logdirs, folder):
    rows = rows_in(real_logdirs / folder).values()
    counted = sum(figures["count"] for row in rows for figures in row["scalars"].values())
    assert counted == len(exported(loaded(real_logdirs / folder).runs()))
