"""Trains a sweep of small networks on two spirals with NumPy, slowly enough to watch.

Each setting has three seeds. The highest learning rate makes its runs diverge,
and one run stops as if its job was killed.
"""

import sys
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.summary_pb2 import Summary
from tensorboard.plugins.hparams.summary_v2 import hparams_pb
from tensorboard.summary.writer.event_file_writer import EventFileWriter

SETTINGS = [(0.1, 32), (0.1, 128), (0.5, 32), (0.5, 128), (10.0, 32)]  # learning rate and width
SEEDS = (0, 1, 2)
KILLED = (0.5, 32, 1)
KILLED_AT = 150
STEPS = 6000
WARM_UP = 100
HEAD_START = 500  # steps written at full speed, and dated back, so that the first look has a past
SECONDS_A_STEP = 1
Array = NDArray[np.float64]


def spirals(count: int, random: np.random.Generator) -> tuple[Array, Array]:
    labels = random.integers(0, 2, count).astype(float)
    radius = random.uniform(0.1, 1, count)
    angle = 7 * radius + np.pi * labels + random.normal(0, 0.35, count)
    return 3 * radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], axis=1), labels


class Training:
    def __init__(self, logdir: Path, rate: float, width: int, seed: int, began: float) -> None:
        self.writer = EventFileWriter(str(logdir / f"lr={rate}_width={width}_seed={seed}"))
        self.rate = rate
        self.steps = KILLED_AT if (rate, width, seed) == KILLED else STEPS
        self.random = np.random.default_rng(seed)
        self.held_out = spirals(512, np.random.default_rng(len(SEEDS)))
        self.inner = self.random.normal(0, 1, (2, width))
        self.bias, self.outer = self.random.normal(0, 2, width), np.zeros(width)
        self.log(hparams_pb({"lr": rate, "width": width, "seed": seed}), 0, began)

    def log(self, summary: Summary, step: int, when: float) -> None:
        self.writer.add_event(Event(summary=summary, step=step, wall_time=when))

    def forward(self, points: Array) -> tuple[Array, Array]:
        hidden = np.tanh(points @ self.inner + self.bias) / np.sqrt(len(self.bias))
        return hidden, hidden @ self.outer + 0.5

    def step(self, number: int, when: float) -> None:
        rate = self.rate * min(1, (number + 1) / WARM_UP)
        for _ in range(3):
            points, labels = spirals(64, self.random)
            hidden, guesses = self.forward(points)
            error = 2 * (guesses - labels) / len(labels)
            scale = np.sqrt(len(self.bias))
            back = np.outer(error, self.outer) * (1 - (hidden * scale) ** 2) / scale
            self.outer -= rate * hidden.T @ error
            self.inner -= rate * points.T @ back
            self.bias -= rate * back.sum(axis=0)
        values = {"train/loss": np.mean((guesses - labels) ** 2)}
        if number % 10 == 0:
            points, labels = self.held_out
            guesses = self.forward(points)[1]
            values["val/loss"] = np.mean((guesses - labels) ** 2)
            values["val/accuracy"] = np.mean((guesses > 0.5) == labels)
        entries = [Summary.Value(tag=tag, simple_value=value) for tag, value in values.items()]
        self.log(Summary(value=entries), number, when)


def train(logdir: Path, steps: int = STEPS) -> None:
    began = time.time() - HEAD_START * SECONDS_A_STEP
    trainings = [Training(logdir, *setting, seed, began) for setting in SETTINGS for seed in SEEDS]
    for number in range(steps):
        when = began + number * SECONDS_A_STEP
        if (wait := when - time.time()) > 0:
            for training in trainings:
                training.writer.flush()
            time.sleep(wait)
        with np.errstate(all="ignore"):
            for training in trainings:
                if number < training.steps:
                    training.step(number, when)
    for training in trainings:
        training.writer.close()


if __name__ == "__main__":
    train(Path(sys.argv[1]))
