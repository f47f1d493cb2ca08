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
    """No pattern means all. A name such as `loss[0]` also fits itself."""
    return not patterns or any(name == p or fnmatch.fnmatchcase(name, p) for p in patterns)


class Selection(NamedTuple):
    """Scalar series as they were at one moment, whatever is logged while they are written out."""

    series: dict[str, tuple[Run, list[Key]]]
    steps: Steps

    @classmethod
    def of(
        cls, runs: Mapping[str, Run], names: Sequence[str], tags: Sequence[str], steps: Steps
    ) -> Selection:
        series = {
            name: (
                run,
                [k for k, c in run.curves.items() if c.info.is_scalar and fits(k.tag, tags)],
            )
            for name, run in sorted(runs.items(), key=lambda entry: entry[0])
            if fits(name, names)
        }
        return cls({name: found for name, found in series.items() if found[1]}, steps)

    @property
    def total(self) -> int:
        """How many points they have, at any step."""
        return sum(run.curves[key].total for run, keys in self.series.values() for key in keys)

    def batches(self) -> Iterator[Batch]:
        """Raises `FileChangedError` or `OSError` rather than leave a point out."""
        for name, (run, keys) in self.series.items():
            known: list[Key] = []
            tags: list[str] = []
            for own, rows in run.every_point(keys, self.steps):
                if own is not known:
                    known, tags = own, [key.tag for key in own]
                with np.errstate(invalid="ignore"):  # a signalling NaN is a value like any other
                    value = rows.value.astype(np.float64)
                if len(value):
                    yield Batch(name, tags, rows.series, rows.step, rows.wall_time, value)


def as_cell(name: str) -> str:
    """A spreadsheet would run a name that begins like a formula. An apostrophe keeps it text."""
    is_risky = name.startswith(FORMULA_STARTS) or name.lstrip().startswith(FORMULA_STARTS)
    line = io.StringIO()
    csv.writer(line).writerow(["'" + name if is_risky else name, ""])
    return line.getvalue().removesuffix(",\r\n")


def in_lists(*columns: NDArray[Any]) -> Iterator[Iterator[tuple[Any, ...]]]:
    for start in range(0, len(columns[0]), ROWS_AT_ONCE):
        yield zip(*(column[start : start + ROWS_AT_ONCE].tolist() for column in columns))


def csv_of(batches: Iterable[Batch]) -> Iterator[bytes]:
    """`repr` gives the shortest digits that read back as the same number."""
    yield ",".join(COLUMNS).encode() + b"\n"
    tags, starts = None, []
    for batch in batches:
        if batch.tags is not tags:
            tags, run = batch.tags, as_cell(batch.run)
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
    before = "["
    for batch in batches:
        for rows in in_lists(batch.wall_time, batch.step, batch.value):
            points = [(t, s, v if math.isfinite(v) else json.dumps(v)) for t, s, v in rows]
            yield (before + json.dumps(points)[1:-1]).encode()
            before = ", "
    yield b"[]" if before == "[" else b"]"
