"""The records that Runs is made of. None of them changes, so each keeps what it works out."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Union

from ..events.runs import Curve
from ..wire import Steps
from .bands import Band, band_of
from .figures import Figures, figures_of

SPARK_COLUMNS = 24

Hparams = Mapping[str, Union[str, float, bool]]
Goal = Literal["min", "max"]
Status = Literal["live", "quiet", "ended early", "non-finite"]


@dataclass(frozen=True, eq=False)
class Scalar:
    """What one training logged under one scalar tag."""

    curve: Curve

    @cached_property
    def figures(self) -> Figures:
        return figures_of(self.curve)

    @cached_property
    def spark(self) -> Band:
        """The whole curve in a few columns."""
        return band_of(self.curve, Steps(), SPARK_COLUMNS)


@dataclass(frozen=True, eq=False)
class Training:
    """One row of Runs: one attempt in a training's folder, with what its subfolders logged."""

    folder: str  # its name on the board, as a path below `parts.BOARD`
    start_time: float
    last_write: float
    files: tuple[str, ...]  # the paths of its event files
    hparams: Hparams
    scalars: Mapping[str, Scalar]  # by tag

    @cached_property
    def step(self) -> int | None:
        """The highest step of any scalar."""
        return max((scalar.curve.highest_step for scalar in self.scalars.values()), default=None)

    @cached_property
    def non_finite(self) -> dict[str, Figures]:
        """The figures of each tag that was ever NaN or infinite."""
        scalars = self.scalars.items()
        return {tag: scalar.figures for tag, scalar in scalars if not scalar.curve.is_finite}


Trainings = Mapping[str, Training]  # by name


@dataclass(frozen=True)
class Verdict:
    """How a training stands, and why we say so."""

    status: Status
    reason: str
    holds_until: float = math.inf  # unless something is logged


@dataclass(frozen=True)
class Ranking:
    tag: str
    goal: Goal
    names: tuple[str, ...]  # of the trainings that have a finite value, the best first

    @property
    def best(self) -> str | None:
        return self.names[0] if self.names else None
