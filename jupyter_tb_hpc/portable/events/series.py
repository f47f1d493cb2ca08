"""The points of one tag in one run, in bounded memory.

Points are rows of 64-bit integers: the step, the bits of the wall time, and then either the
bits of a scalar or the place of a larger value in its file.
"""

from __future__ import annotations

import sys

import numpy as np

from .records import Integers
from .values import SCALAR, TagInfo

STEP, WALL_TIME, VALUE = 0, 1, 2
FILE, OFFSET, BLOB_COUNT = 2, 3, 4
EXACT_POINTS = 4000
THINNED_POINTS = 2000  # thinning halves, so between half of this and this many remain
RECENT_POINTS = 256  # stay exact, so that a step that is written again costs nothing
Cut = tuple[int, int]  # of the first so many points offered, those from this step on are void


def landmarks(rows: Integers, scalar: bool) -> list[int]:
    """Indices of the points that thinning must keep, the most important first."""
    found = [len(rows) - 1, 0]
    if scalar:
        numbers = rows[:, VALUE].view(np.float64)
        high, low = int(numbers.argmax()), int(numbers.argmin())
        if np.isfinite(numbers[high]) and np.isfinite(numbers[low]):
            found += [high, low]
        else:
            finite = np.isfinite(numbers)
            found += [
                int(np.where(finite, numbers, -np.inf).argmax()),
                int(np.where(finite, numbers, np.inf).argmin()),
                int(finite.argmin()),
            ]
    return list(dict.fromkeys(found))


def thinned(rows: Integers, count: int, scalar: bool) -> Integers:
    """At most `count` rows: the landmarks, and evenly spaced ones between them."""
    if len(rows) <= count:
        return rows
    keep = np.zeros(len(rows), bool)
    keep[landmarks(rows, scalar)[:count]] = True
    others, room = np.flatnonzero(~keep), count - int(keep.sum())
    keep[others[(np.arange(1, room + 1) * len(others)) // (room + 1)]] = True
    return rows[keep]


def without_replaced(rows: Integers) -> Integers:
    """Drop each point that a later one, at the same or an earlier step, replaces."""
    steps = rows[:, STEP]
    lowest_later = np.minimum.accumulate(steps[:0:-1])[::-1]
    return rows.compress(np.append(steps[:-1] < lowest_later, True), axis=0)


class Series:
    """Every `stride`-th old point, the old points' landmarks, and all recent points.

    Steps strictly increase. When a resumed job voids points that were already thinned, what
    we know of the rest may be incomplete: `needs_replay` then asks for the same points to be
    offered again to a series made with `cuts`, which skips the void ones from the start.
    """

    def __init__(self, info: TagInfo, samples: int | None, cuts: list[Cut]) -> None:
        self.info = info
        self.scalar = info.data_class == SCALAR
        self.cuts = cuts
        self.needs_replay = False
        wanted = sys.maxsize if samples == 0 else 2 * (samples or 0)
        self._exact_limit = max(EXACT_POINTS, wanted)
        self._thinned_limit = max(THINNED_POINTS, wanted)
        self._offered = 0
        self._recent: list[Integers] = []
        self._recent_count = 0
        self._forget_old()

    def _forget_old(self) -> None:
        self._old: Integers | None = None
        self._landmarks: list[Integers] = []
        self._old_count, self._stride = 0, 1

    def __bool__(self) -> bool:
        return bool(self._recent)

    def last(self) -> Integers:
        return self._recent[-1][-1:]

    def extend(self, rows: Integers, increasing: bool = False) -> None:
        before = self._offered
        self._offered += len(rows)
        if self.cuts and self.cuts[-1][0] > before:
            live = np.ones(len(rows), bool)
            for count, step in self.cuts:
                if count > before:
                    live[: count - before] &= rows[: count - before, STEP] < step
            rows = rows[live]
            if not len(rows):
                return
        rows = rows.copy() if increasing or len(rows) == 1 else without_replaced(rows)
        if self._recent and rows[0, STEP] <= self._recent[-1][-1, STEP]:
            self._cut(before, int(rows[0, STEP]))
        self._recent.append(rows)
        self._recent_count += len(rows)
        if self._recent_count > self._exact_limit:
            self._thin()

    def _cut(self, offered: int, step: int) -> None:
        recent = np.concatenate(self._recent)
        recent = recent[recent[:, STEP] < step]
        self._recent, self._recent_count = [recent], len(recent)
        if self._old is None:
            return
        if step <= self._old[0, STEP]:
            self._forget_old()
            return
        marks = self._landmarks[0]
        reaches_old = step <= marks[-1, STEP]
        if reaches_old:
            self._old = self._old[self._old[:, STEP] < step]
            self._old_count = (len(self._old) - 1) * self._stride + 1
            self._landmarks = [marks[marks[:, STEP] < step]]
        if reaches_old or self._old_count + len(recent) < self._exact_limit:
            self.cuts = sorted([*self.cuts, (offered, step)])
            self.needs_replay = True

    def _thin(self) -> None:
        rows = np.concatenate(self._recent)
        ageing, recent = rows[:-RECENT_POINTS], rows[-RECENT_POINTS:].copy()
        marks = np.concatenate([*self._landmarks, ageing[sorted(landmarks(ageing, self.scalar))]])
        self._landmarks = [marks[sorted(landmarks(marks, self.scalar))]]
        old = ageing[:0] if self._old is None else self._old
        while self._old_count + len(rows) > self._stride * self._thinned_limit:
            old, self._stride = old[::2], self._stride * 2
        self._old = np.concatenate([old, self._on_stride(ageing)])
        self._old_count += len(ageing)
        self._recent, self._recent_count = [recent], len(recent)

    def _on_stride(self, following: Integers) -> Integers:
        return following[-self._old_count % self._stride :: self._stride]

    def settle(self) -> None:
        """Give back the memory that only a load in progress needs."""
        if self._old is not None and self._recent_count > 2 * RECENT_POINTS:
            self._thin()
        elif len(self._recent) > 1:
            self._recent = [np.concatenate(self._recent)]

    def points(self, at_most: int) -> Integers:
        rows = np.concatenate(self._recent)
        if self._old is not None:
            marks = np.concatenate([*self._landmarks, rows])
            marks = marks[landmarks(marks, self.scalar)]
            rows = np.concatenate([self._old, self._on_stride(rows), marks])
            rows = rows[np.unique(rows[:, STEP], return_index=True)[1]]
        return thinned(rows, at_most, self.scalar)
