"""The records that Runs is made of. None of them changes, so each keeps what it works out."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, Callable, Literal, NamedTuple, TypeVar, Union, cast

import numpy as np

from ..events.runs import Curve, Run
from ..logtree.libraries import LIBRARIES, OTHER_AXES, PLACEHOLDERS, Library
from ..wire import Steps
from .bands import Band, band_of, curve_within
from .figures import Figures, Point, figures_of, final_mean, kept_points
from .pace import Pace, pace_of

BOARD = "/board"  # stands for the run named ".", so that names can be treated as paths
SPARK_COLUMNS = 24
KEPT_RANGES = 3
ALL_STEPS = Steps()

Function = TypeVar("Function", bound=Callable[..., Any])
Value = Union[str, float, bool]
Hparams = Mapping[str, Value]  # by dotted key
Goal = Literal["min", "max"]
By = Literal["best", "last", "final"]
FateName = Literal["running", "stalled", "finished", "diverged", "failed", "unknown"]


@dataclass(frozen=True, eq=False)
class Scalar:
    """What one training logged under one scalar tag."""

    curve: Curve

    @cached_property
    def figures(self) -> Figures:
        return figures_of(self.curve)

    @cached_property
    def final(self) -> float:
        """The mean of the last tenth of its points. For a long curve, this reads its file."""
        return final_mean(self.curve)

    @cached_property
    def spark(self) -> Band:
        """The whole curve in a few columns."""
        return band_of(self.curve, SPARK_COLUMNS)

    @cached_property
    def never_falls(self) -> bool:
        """Whether it could be an x-axis, as a count of epochs or tokens can."""
        steps, values = kept_points(self.curve)
        with np.errstate(invalid="ignore"):
            rises = np.diff(values[steps.argsort(kind="stable")].astype(np.float64))
        return self.curve.is_finite and bool((rises >= 0).all())

    def within(self, steps: Steps, is_counted: bool = False) -> Scalar | None:
        """Its part at these steps, if it has one. Only a counted part has a right `final`."""
        if steps == ALL_STEPS:
            return self
        known = self._parts.get((steps, is_counted))
        if known is None and (curve := curve_within(self.curve, steps, is_counted)):
            if len(self._parts) >= KEPT_RANGES:
                self._parts.clear()
            known = self._parts[steps, is_counted] = Scalar(curve)
        return known

    @cached_property
    def _parts(self) -> dict[tuple[Steps, bool], Scalar]:
        return {}


@dataclass(frozen=True)
class Source:
    """One place that says something of a training: a file, a logged text or record, or a name."""

    origin: str  # for the user, with the file's path
    values: Hparams
    library: Library | None = None
    note: str | None = None  # what was wrong with it
    failure: str | None = None  # if it records a failure, its last line
    is_guess: bool = False


@dataclass(frozen=True)
class Configuration:
    sources: tuple[Source, ...] = ()  # where two have one key, the first counts

    @cached_property
    def values(self) -> Hparams:
        values: dict[str, Value] = {}
        for source in self.sources:
            values.update({key: v for key, v in source.values.items() if key not in values})
        return values

    @cached_property
    def is_recorded(self) -> bool:
        """Whether any value is more than a guess from a name."""
        return any(source.values and not source.is_guess for source in self.sources)

    @cached_property
    def keys_by_last_part(self) -> dict[str, list[str]]:
        keys: dict[str, list[str]] = {}
        for key in self.values:
            keys.setdefault(key.rpartition(".")[2], []).append(key)
        return keys

    def keys_ending(self, end: str) -> list[str]:
        """Such as `trainer.max_epochs` for `max_epochs`."""
        keys = self.keys_by_last_part.get(end.rpartition(".")[2], [])
        return [key for key in keys if f".{key}".endswith(f".{end}")]


@dataclass(frozen=True, eq=False)
class Training:
    """One row of Runs: one attempt in a training's folder, with what its subfolders logged."""

    folder: str  # its name on the board, as a path below `BOARD`
    directory: str  # that folder on disk
    is_latest: bool  # False if another attempt followed it there
    start_time: float
    last_write: float
    has_real_times: bool  # False if its events have a simulation's
    runs: tuple[Run, ...]  # as TensorBoard knows them
    scalars: Mapping[str, Scalar]  # by tag
    configuration: Configuration = Configuration()
    resumes: tuple[str, ...] = ()  # a sentence for each time that it went on in another folder

    @cached_property
    def hparams(self) -> Hparams:
        return self.configuration.values

    @cached_property
    def id(self) -> str:
        """Unlike its name, no later attempt takes this over. Boards save it for hidden runs."""
        return f"{self.folder} {self.start_time}"

    @cached_property
    def files(self) -> list[str]:
        """The paths of its event files."""
        return [file.path for run in self.runs for file in run.files]

    @cached_property
    def libraries(self) -> list[Library]:
        """Those that it is known to have used."""
        named = [source.library for source in self.configuration.sources]
        return [
            library
            for library in LIBRARIES
            if library in named or any(tag in self.scalars for tag in library.tags)
            if not library.usual_tags or any(tag in self.scalars for tag in library.usual_tags)
        ]

    @cached_property
    def measured(self) -> dict[str, Scalar]:
        """Its scalars, without tags that hold only a placeholder."""
        return {tag: each for tag, each in self.scalars.items() if not is_placeholder(tag, each)}

    @cached_property
    def by_step(self) -> list[Curve]:
        """The curves whose steps count steps, and not samples or seconds."""
        scalars = self.measured or self.scalars
        curves = [each.curve for tag, each in scalars.items() if not OTHER_AXES.fullmatch(tag)]
        return curves or [each.curve for each in scalars.values()]

    @cached_property
    def step(self) -> int | None:
        return max((curve.highest_step for curve in self.by_step), default=None)

    @cached_property
    def pace(self) -> Pace:
        return pace_of(self.by_step)

    @cached_property
    def non_finite(self) -> dict[str, Figures]:
        """The figures of each tag that was ever NaN or infinite."""
        scalars = self.scalars.items()
        return {tag: scalar.figures for tag, scalar in scalars if not scalar.curve.is_finite}

    @cached_property
    def answers(self) -> dict[object, tuple[object, object]]:
        """By function, the last arguments and answer. See `remembered`."""
        return {}


Trainings = Mapping[str, Training]  # by name


def remembered(function: Function) -> Function:
    """Has a training keep its last answer, so that one that grows does not make all pay again.

    The training is the first argument. The answer must follow from the arguments alone.
    """

    @wraps(function)
    def answer(training: Training, *arguments: object) -> object:
        known = training.answers.get(function)
        if known is None or known[0] != arguments:
            known = training.answers[function] = arguments, function(training, *arguments)
        return known[1]

    return cast("Function", answer)


def is_placeholder(tag: str, scalar: Scalar) -> bool:
    if tag not in PLACEHOLDERS:
        return False
    extremes = scalar.figures.lowest, scalar.figures.highest
    return all(point and point.value == PLACEHOLDERS[tag] for point in extremes)


@dataclass(frozen=True)
class Fate:
    """How a training stands, and why we say so."""

    name: FateName
    reason: str
    is_guess: bool = False
    is_non_finite: bool = False
    holds_until: float = math.inf  # unless something is logged

    @property
    def is_sound(self) -> bool:
        return self.name not in ("diverged", "failed")

    @property
    def is_under_way(self) -> bool:
        return self.name in ("running", "stalled")

    @property
    def is_trouble(self) -> bool:
        return not self.is_sound or self.name == "stalled"

    @property
    def text(self) -> str:
        """Its name, which says so if it is a guess."""
        return f"probably {self.name}" if self.is_guess and self.name != "unknown" else self.name

    @property
    def status(self) -> str:
        """The coarser word that the API has given since before there were fates."""
        if self.name == "running":
            return "live"
        if self.name in ("finished", "unknown"):
            return "quiet"
        return "non-finite" if self.is_non_finite else "ended early"


Fates = Mapping[str, Fate]  # by the training's name


@dataclass(frozen=True)
class Criterion:
    """What trainings are ranked by."""

    tag: str
    goal: Goal
    by: By
    steps: Steps = ALL_STEPS

    @property
    def sign(self) -> int:
        """A score times this is the lower, the better the score is."""
        return 1 if self.goal == "min" else -1

    @property
    def extreme(self) -> str:
        return "lowest" if self.goal == "min" else "highest"

    def best_point(self, figures: Figures) -> Point | None:
        return figures.lowest if self.goal == "min" else figures.highest


@dataclass(frozen=True)
class Setting:
    """Trainings that differ only by seed, or that share the keys that the user groups by."""

    name: str
    hparams: Hparams
    runs: tuple[str, ...]


class Spread(NamedTuple):
    """The scores of a setting's sound trainings: their count, mean and sample deviation."""

    n: int
    mean: float | None
    std: float | None
