"""Logs that are not one float32 an event."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.plugins.text.summary_v2 import text_pb

from tests.support import events
from tests.support.jupyter import TensorBoard
from tests.support.system import wait_until

from .measure import Loaded, both, compared, last_steps

RANDOM = np.random.default_rng(0)


def twenty_in_an_event(logs: Path) -> Loaded:
    event = Event()
    for tag in range(20):
        event.summary.value.add(tag=f"train/metric_{tag:02}")
    records = []
    for step in range(25_000):
        event.step, event.wall_time = step, events.START + step
        for value, number in zip(event.summary.value, RANDOM.random(20), strict=True):
            value.simple_value = number
        records.append(events.unchecked_record(event))
    runs = [f"run_{run}" for run in range(10)]
    for run in runs:
        events.append(logs / run, b"".join(records))
    return last_steps(runs, "train/metric_19", 24_999)


def many_tags(logs: Path) -> Loaded:
    values = {f"layer_{tag // 10}/norm_{tag}": RANDOM.random(250) for tag in range(20_000)}
    events.append(logs, events.many_scalars(np.arange(250), values))
    return last_steps(["."], "layer_1999/norm_19999", 249)


def long_tags(logs: Path) -> Loaded:
    values = {f"{tag:x>250}": RANDOM.random(25_000) for tag in range(20)}
    data, runs = events.many_scalars(np.arange(25_000), values), ["a", "b", "c", "d"]
    for run in runs:
        events.append(logs / run, data)
    return last_steps(runs, f"{19:x>250}", 24_999)


def texts(logs: Path) -> Loaded:
    records = [
        events.unchecked_record(
            Event(
                wall_time=events.START + n,
                step=n,
                summary=text_pb(f"t{n % 10}", f"sample {n} " * 9),
            )
        )
        for n in range(200_000)
    ]
    events.append(logs, b"".join(records) + events.curve([1]))
    return last_steps(["."], "loss", 1)


def resumes(logs: Path) -> Loaded:
    for job in range(201):  # each goes back over the last 100 of the 1,100 steps before it
        steps, start = np.arange(1000 * job, 1000 * job + 1100), events.START + 1000 * job
        values = {f"train/metric_{tag:02}": RANDOM.random(len(steps)) for tag in range(20)}
        data = events.many_scalars(steps, values, start=start)
        events.append(logs, data, f"events.out.tfevents.{int(start)}")
    return last_steps(["."], "train/metric_19", 201_099)


def with_validations(logs: Path) -> Loaded:
    """Each record has a time of its own, and no pattern lasts: validations come at random steps."""
    now = events.START
    records = []
    for step in range(25_000):
        now += RANDOM.exponential(0.3)
        tags = [f"train/metric_{tag}" for tag in range(20)]
        for tag in tags + ["val/loss", "val/accuracy"] * (RANDOM.random() < 0.01):
            now += RANDOM.exponential(1e-4)
            event = events.scalar(tag, step, RANDOM.random(), wall_time=now)
            records.append(events.unchecked_record(event))
    runs = [f"run_{run}" for run in range(20)]
    for run in runs:
        events.append(logs / run, b"".join(records))
    return last_steps(runs, "train/metric_19", 24_999)


# Each with its targets for CPU and memory.
SHAPES = {
    "10 million scalars in no pattern": (with_validations, 1, 1),
    "5 million scalars, 20 an event": (twenty_in_an_event, 1, 1),
    "20,000 tags of 250 steps": (many_tags, 1, 1),
    "2 million scalars with 250-byte tags": (long_tags, 1, 1),
    "200,000 texts": (texts, 0.6, 1),
    "200 resumes, 4 million scalars": (resumes, 1, 1),
}


def other_shapes(folder: Path) -> Iterator[str]:
    for work, (write, *targets) in SHAPES.items():
        loaded = write(folder / "logs")
        os.sync()
        yield from compared(work, *both(folder, folder / "logs", loaded), None, *targets)
        shutil.rmtree(folder / "logs")


def one_huge_record(folder: Path) -> Iterator[str]:
    huge = events.unchecked_record(events.image("huge", 1, bytes(300 * 2**20)))
    events.append(folder / "logs", huge + events.curve([1]))

    def loaded(board: TensorBoard) -> None:
        last_steps(["."], "loss", 1)(board)
        wait_until(lambda: board.data("plugin/images/tags"), interval=0.05)

    yield from compared("One 300 MB record", *both(folder, folder / "logs", loaded), None, None, 1)
