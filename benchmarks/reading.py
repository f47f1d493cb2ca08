"""Loading large logs."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tests.support import events
from tests.support.jupyter import TensorBoard
from tests.support.system import wait_until

from .measure import both, compared, last_steps, medians, ours_once, server


def write_scalars(
    logdir: Path, runs: int, tags: int, steps: int, form: str = "pytorch"
) -> list[str]:
    random = np.random.default_rng(0)
    values = {f"train/metric_{tag:02}": random.random(steps) for tag in range(tags)}
    data = events.many_scalars(np.arange(steps), values, form)
    names = [f"sweep_{run // 10}/run_{run}" for run in range(runs)]
    for name in names:
        events.append(logdir / name, data)
    os.sync()  # or writing back would compete with the measurement
    return names


def scalars(folder: Path) -> Iterator[str]:
    for form, label in (("pytorch", "PyTorch"), ("keras", "Keras")):
        runs = write_scalars(folder / form, 20, 20, 25_000, form)
        costs = both(folder, folder / form, last_steps(runs, "train/metric_19", 24_999), repeats=5)
        yield from compared(f"10 million scalars, {label} form", *costs, 0.35, 0.3, 0.8)
        shutil.rmtree(folder / form)


def second_core(folder: Path) -> Iterator[str]:
    """Jupyter and its worker share the cores that they are allowed."""
    loaded = last_steps(write_scalars(folder / "logs", 20, 20, 25_000), "train/metric_19", 24_999)
    first, second, *_ = sorted(os.sched_getaffinity(0))
    with (
        server(folder / "two", ["taskset", "-c", f"{first},{second}"]) as on_two,
        server(folder / "one", ["taskset", "-c", first]) as on_one,
    ):
        two, one = medians(
            lambda: ours_once(on_two, folder / "logs", loaded),
            lambda: ours_once(on_one, folder / "logs", loaded),
            repeats=7,
        )
    work = "10 million scalars on two cores, against ours on one"
    yield from compared(work, two, one, 0.7, None, None)


def many_long_runs(folder: Path) -> Iterator[str]:
    runs = write_scalars(folder / "logs", 200, 20, 25_000)
    costs = both(folder, folder / "logs", last_steps(runs, "train/metric_19", 24_999))
    yield from compared("100 million scalars in 200 runs", *costs, 0.3, None, 0.8)


def ten_times_the_steps(folder: Path) -> Iterator[str]:
    with server(folder) as jupyter:
        costs = []
        for steps in (25_000, 250_000):
            logdir = folder / str(steps)
            loaded = last_steps(write_scalars(logdir, 20, 20, steps), "train/metric_19", steps - 1)
            costs += medians(lambda d=logdir, done=loaded: ours_once(jupyter, d, done))
    short, long = costs
    yield from compared("100 million scalars, against our 10 million", long, short, 10, None, 1.5)


def many_runs(folder: Path) -> Iterator[str]:
    runs = write_scalars(folder / "logs", 2000, 5, 200)

    def loaded(board: TensorBoard) -> None:
        wait_until(lambda: len(board.runs()) == len(runs), 600, interval=0.1)
        last_steps(runs[::200], "train/metric_04", 199)(board)

    yield from compared(
        "2,000 runs of 200 steps", *both(folder, folder / "logs", loaded), 0.5, None, 1
    )


def images_and_histograms(folder: Path) -> Iterator[str]:
    picture, steps = events.png(256), 2500
    for step in range(steps):
        images = [events.image(f"sample/{n}", step, picture, 256) for n in range(4)]
        histogram = events.histogram("", step, 64)
        data = b"".join(map(events.unchecked_record, images))
        for layer in range(20):
            histogram.summary.value[0].tag = f"layer/{layer}"
            data += events.unchecked_record(histogram)
        events.append(folder / "logs", data + events.curve([step]))
    os.sync()

    def loaded(board: TensorBoard) -> None:
        last_steps(["."], "loss", steps - 1)(board)
        last = board.data("plugin/images/images", run=".", tag="sample/3")[-1]
        assert board.get(f"data/plugin/images/individualImage?{last['query']}").content == picture
        assert board.data("plugin/histograms/histograms", run=".", tag="layer/19")

    costs = both(folder, folder / "logs", loaded)
    yield from compared("2 GB of images and histograms", *costs, 1, None, 1)
