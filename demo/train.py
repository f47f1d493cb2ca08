"""Trains a small network on two spirals with NumPy, slowly enough to watch."""

import sys
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tensorboard.summary import Writer

STEPS = 6000
HEAD_START = 300  # steps written at full speed, so that the first look shows a curve
Array = NDArray[np.float64]


def spirals(count: int, random: np.random.Generator) -> tuple[Array, Array]:
    labels = random.integers(0, 2, count).astype(float)
    radius = random.uniform(0.1, 1, count)
    angle = 7 * radius + np.pi * labels + random.normal(0, 0.35, count)
    return 3 * radius[:, None] * np.stack([np.cos(angle), np.sin(angle)], axis=1), labels


class Training:
    def __init__(self, logdir: Path, rate: float) -> None:
        self.writer, self.rate = Writer(str(logdir / f"lr={rate}")), rate
        self.random = np.random.default_rng(0)
        self.inner, self.bias = self.random.normal(0, 1, (2, 64)), self.random.normal(0, 1, 64)
        self.outer = np.zeros(64)

    def step(self, number: int) -> None:
        for _ in range(10):
            points, labels = spirals(128, self.random)
            hidden = np.tanh(points @ self.inner + self.bias)
            logits = hidden @ self.outer
            error = (1 / (1 + np.exp(-logits)) - labels) / len(labels)
            back = np.outer(error, self.outer) * (1 - hidden**2)
            self.outer -= self.rate * hidden.T @ error
            self.inner -= self.rate * points.T @ back
            self.bias -= self.rate * back.sum(axis=0)
        self.writer.add_scalar(
            "train/loss", np.mean(np.logaddexp(0, logits) - labels * logits), number
        )
        self.writer.add_scalar("train/accuracy", np.mean((logits > 0) == labels), number)


def main(logdir: Path) -> None:
    trainings = [Training(logdir, rate) for rate in (0.03, 0.1, 0.3)]
    for number in range(STEPS):
        for training in trainings:
            training.step(number)
        if number >= HEAD_START:
            for training in trainings:
                training.writer.flush()
            time.sleep(0.3)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
