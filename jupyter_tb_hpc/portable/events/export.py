"""Every logged scalar, read again from the files, in bounded memory and with nothing rounded."""

from __future__ import annotations

import csv
import fnmatch
import io
import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..wire import Steps
from .runs import Run
from .scan.records import Integers
from .values import Key

COLUMNS = ("run", "tag", "step", "wall_time", "value")
FORMULA_STARTS = tuple("=+-@\t\r\n")
ROWS_AT_ONCE = 16_384  # as text, they take ten times the memory


class Batch(NamedTuple):
    """Points of one run, in the order of logging."""

    run: str
    tags: list[str]
    tag: NDArray[np.int32]  # an index into `tags`
    step: Integers
    wall_time: NDArray[np.float64]
    value: NDArray[np.float64]


def fits(name: str, patterns: Sequence[str]) -> bool:
    """Whether a name matches or equals a pattern, as `loss[0]` may. With no patterns, all fit."""
    return not patterns or any(name == p or fnmatch.fnmatchcase(name, p) for p in patterns)


class Selection(NamedTuple):
    """Scalar series as they were at one moment, whatever is logged while they are written out."""

    series: dict[str, tuple[Run, list[Key]]]
    steps: Steps

    @classmethod
    def of(
        cls, runs: Mapping[str, Run], names: Sequence[str], tags: Sequence[str], steps: Steps
    ) -> Selection:
        """Select the runs and scalar tags that fit these patterns."""
        series = {}
        for name in sorted(runs):
            if not fits(name, names):
                continue
            scalars = [key for key, curve in runs[name].curves.items() if curve.info.is_scalar]
            if keys := [key for key in scalars if fits(key.tag, tags)]:
                series[name] = (runs[name], keys)
        return cls(series, steps)

    @property
    def total(self) -> int:
        """How many points they have, at any step."""
        return sum(run.curves[key].total for run, keys in self.series.values() for key in keys)

    def batches(self) -> Iterator[Batch]:
        """Yield every point. Raises `FileChangedError` or `OSError` rather than leave one out."""
        for name, (run, keys) in self.series.items():
            last_keys: list[Key] = []
            tags: list[str] = []
            for file_keys, rows in run.every_point(keys, self.steps):
                if file_keys is not last_keys:
                    last_keys = file_keys
                    tags = [key.tag for key in file_keys]
                with np.errstate(invalid="ignore"):  # a signalling NaN is a value like any other
                    value = rows.value.astype(np.float64)
                if len(value):
                    yield Batch(name, tags, rows.series, rows.step, rows.wall_time, value)


def as_cell(name: str) -> str:
    """A name as a CSV cell. An apostrophe keeps a spreadsheet from running it as a formula."""
    is_risky = name.startswith(FORMULA_STARTS) or name.lstrip().startswith(FORMULA_STARTS)
    line = io.StringIO()
    csv.writer(line).writerow(["'" + name if is_risky else name, ""])
    return line.getvalue().removesuffix(",\r\n")


def in_lists(*columns: NDArray[Any]) -> Iterator[Iterator[tuple[Any, ...]]]:
    """Yield the rows of these columns as Python values, a portion at a time."""
    for start in range(0, len(columns[0]), ROWS_AT_ONCE):
        yield zip(*(column[start : start + ROWS_AT_ONCE].tolist() for column in columns))


def csv_of(batches: Iterable[Batch]) -> Iterator[bytes]:
    """Our own CSV. Its numbers have the shortest digits that read back as the same number."""
    yield ",".join(COLUMNS).encode() + b"\n"
    tags = None
    starts = []
    for batch in batches:
        if batch.tags is not tags:
            tags = batch.tags
            run = as_cell(batch.run)
            starts = [f"{run},{as_cell(tag)}" for tag in tags]
        for rows in in_lists(batch.tag, batch.step, batch.wall_time, batch.value):
            lines = [
                f"{starts[tag]},{step},{time!r},{value!r}\n" for tag, step, time, value in rows
            ]
            yield "".join(lines).encode()


def tensorboard_csv_of(batches: Iterable[Batch]) -> Iterator[bytes]:
    """One series, as TensorBoard's own link writes it."""
    yield b"Wall time,Step,Value\r\n"
    for batch in batches:
        for rows in in_lists(batch.wall_time, batch.step, batch.value):
            yield "".join([f"{time!r},{step},{value!r}\r\n" for time, step, value in rows]).encode()


def tensorboard_json_of(batches: Iterable[Batch]) -> Iterator[bytes]:
    """The same as JSON, which has no words for NaN and infinity: TensorBoard makes them text."""
    separator = "["
    for batch in batches:
        for rows in in_lists(batch.wall_time, batch.step, batch.value):
            points = [(t, s, v if math.isfinite(v) else json.dumps(v)) for t, s, v in rows]
            yield (separator + json.dumps(points)[1:-1]).encode()
            separator = ", "
    yield b"[]" if separator == "[" else b"]"
