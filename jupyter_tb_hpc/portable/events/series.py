"""What is kept of one series in one file, in bounded memory.

A short series keeps every point. A long one is cut into buckets of equally many points, and
keeps of each: one sample, the lowest, the highest, and the first that is not finite. Each of
these can be chosen again from what two halves of the bucket kept. So what is kept depends only
on the points, and not on the portions in which they were read.

Short means up to 4,000 points, unless the user asks for more. A long series has 1,000 to 2,000
buckets.
"""

from __future__ import annotations

import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .points import Points, joined, positions
from .scan.records import Integers
from .values import TagInfo

EXACT_POINTS = 4000  # A longer series keeps between a quarter and a half as many buckets.


class Series(NamedTuple):
    """One tag's points in one file. It is never empty.

    However it is thinned, it keeps the first point, the last, and the last at the highest step.
    """

    info: TagInfo
    total: int
    width: int  # points in a bucket: a power of two, and 1 while all are kept
    rises: bool  # no step goes back, and no record holds two of its points
    lowest_step: int
    highest_step: int
    points: Points

    @property
    def is_exact(self) -> bool:
        return self.width == 1

    def top(self) -> int:
        """The index in `points` of the last one at the highest step."""
        return len(self.points) - 1 - (0 if self.rises else int(self.points.step[::-1].argmax()))


class Limits(NamedTuple):
    """How many points a series may have before it is thinned."""

    samples: tuple[tuple[str, int], ...] = ()  # --samples_per_plugin, sorted

    def of(self, plugin: str) -> int:
        if not self.samples:
            return EXACT_POINTS
        wanted = dict(self.samples).get(plugin)
        return sys.maxsize if wanted == 0 else max(EXACT_POINTS, 4 * (wanted or 0))


def narrowed(column: NDArray[Any], dtype: type) -> NDArray[Any]:
    """The column as `dtype` if that loses nothing, and otherwise as it is."""
    if column.dtype == dtype:
        return column
    with np.errstate(over="ignore", invalid="ignore"):
        narrow: NDArray[Any] = column.astype(dtype)
        is_same = narrow == column
        return narrow if is_same.all() or (is_same | (column != column)).all() else column


def edges_of(numbers: NDArray[Any], cuts: Integers | None = None) -> Integers:
    """Where each run of equal numbers begins, and where the last one ends. `cuts` are edges too."""
    is_edge = np.ones(len(numbers) + 1, bool)
    np.not_equal(numbers[1:], numbers[:-1], out=is_edge[1:-1])
    if cuts is not None:
        is_edge[cuts] = True
    return is_edge.nonzero()[0]


def stretches(
    edges: Integers, step: NDArray[Any], offset: NDArray[Any]
) -> Iterator[tuple[int, int, bool, int, int]]:
    """Of each series in sorted rows: start, end, whether steps fall, lowest and highest step."""
    starts = edges[:-1]
    falls = np.empty(len(step), bool)
    falls[1:] = (step[1:] < step[:-1]) | (offset[1:] == offset[:-1])
    falls[starts] = False
    return zip(
        starts.tolist(),
        edges[1:].tolist(),
        np.logical_or.reduceat(falls, starts).tolist(),
        np.minimum.reduceat(step, starts).tolist(),
        np.maximum.reduceat(step, starts).tolist(),
    )


class Buckets:
    """Picks one point from each run of equal bucket numbers. Picks are indices of points."""

    def __init__(self, numbers: NDArray[Any], cuts: Integers | None = None) -> None:
        edges = edges_of(numbers, cuts)
        self.starts = edges[:-1]
        self._sizes = edges[1:] - edges[:-1]

    def _first_best(self, numbers: NDArray[Any], best: np.ufunc) -> Integers:
        best_values = best.reduceat(numbers, self.starts)
        best_points = np.flatnonzero(numbers == best_values.repeat(self._sizes))
        return (
            best_points
            if len(best_points) == len(best_values)
            else best_points[best_points.searchsorted(self.starts)]
        )

    def samples(self, points: Points) -> Integers:
        """Pick a point from each bucket by a hash. A fixed stride would distort periodic curves."""
        mixed = points.step.astype(np.uint32)
        mixed *= np.uint32(40503)
        mixed += points.offset.astype(np.uint32, copy=False)
        for multiplier in (0x7FEB352D, 0x846CA68B):
            mixed ^= mixed >> np.uint32(16)
            mixed *= np.uint32(multiplier)
        return self._first_best(mixed, np.minimum)

    def extremes(self, values: NDArray[Any]) -> tuple[Integers, Integers, Integers]:
        """Pick each bucket's lowest and highest finite point, and any first non-finite one."""
        finite = np.isfinite(values)
        lows = values
        highs = values
        others = np.flatnonzero(~finite)
        if len(others):
            lows = np.where(finite, values, np.inf)
            highs = np.where(finite, values, -np.inf)
            others = others[np.diff(self.starts.searchsorted(others, "right"), prepend=0) > 0]
        return self._first_best(lows, np.minimum), self._first_best(highs, np.maximum), others

    def picks(self, points: Points) -> NDArray[np.bool_]:
        """Whether each point is the sample or an extreme of its bucket."""
        is_picked = np.zeros(len(points), bool)
        for indices in (self.samples(points), *self.extremes(points.value)):
            is_picked[indices] = True
        return is_picked


def width_for(total: int, limit: int, least: int) -> int:
    """How many of a series' points go into one bucket. It is never below `least`."""
    width = least
    while total > max(limit, width * (limit // 2)):
        width *= 2
    return width


def reduced(series: Series, limit: int) -> Series:
    """Thin a series to at most half as many buckets as `limit`."""
    width = width_for(series.total, limit, series.width)
    points = series.points
    keep = Buckets(points.position >> (width.bit_length() - 1)).picks(points)
    keep[[0, -1, series.top()]] = True
    return series._replace(width=width, points=points.take(np.flatnonzero(keep)))


def extended(before: Series | None, new: Series, limit: int) -> Series:
    """Append new points to a series, and thin the result if it is long.

    The positions of `new` must go on from `before`. It has the width that the result will have.
    """
    if before is None:
        # A slice of a builder's table would keep all of that in memory.
        series = new._replace(points=Points(*map(np.copy, new.points)))
    else:
        series = Series(
            new.info,
            before.total + new.total,
            new.width,
            before.rises and new.rises and before.highest_step <= new.lowest_step,
            min(before.lowest_step, new.lowest_step),
            max(before.highest_step, new.highest_step),
            joined([before.points, new.points]),
        )
    if not series.is_exact:
        return reduced(series, limit) if before else series
    _, *columns = series.points
    return series._replace(points=Points(positions(0, series.total), *columns))
