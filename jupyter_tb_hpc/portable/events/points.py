"""The points that are kept of a series, as columns that take little memory.

Steps, times and offsets rise by much the same amount from each point to the next. So a long column
is held as the gaps between its numbers, which mostly fit in one to four bytes. No bit is lost.
"""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Union

import numpy as np
from numpy.typing import NDArray

FEWEST_PACKED = 500  # With fewer points, packing would cost more time than the memory is worth.
NO_EXCESS = np.zeros(0, np.uint8)


class Gaps(NamedTuple):
    """A column as its first number and what each adds. A float counts as the integer of its bits.

    All sums wrap round at 64 bits, and so give back any numbers exactly.
    """

    dtype: np.dtype[Any]
    size: int
    first: int
    least: int  # the smallest gap
    excess: NDArray[Any]  # of each gap over that one; empty if all are equal

    def unpacked(self) -> NDArray[Any]:
        numbers = np.full(self.size, self.least, np.int64)
        numbers[0] = self.first
        if len(self.excess):
            numbers[1:] += self.excess[: self.size - 1]
        numbers.cumsum(out=numbers)
        is_float = self.dtype.kind == "f"
        return numbers.view(self.dtype) if is_float else numbers.astype(self.dtype, copy=False)


Column = Union["NDArray[Any]", Gaps]


def packed(column: Column) -> Column:
    """The column as gaps, or as it is if that would save nothing."""
    if isinstance(column, Gaps):
        return column
    numbers = column.view(np.int64) if column.dtype.kind == "f" else column.astype(np.int64)
    gaps = numbers[1:] - numbers[:-1]
    least = int(gaps.min())
    widest = int(gaps.max()) - least
    narrow = np.min_scalar_type(widest)
    if narrow.itemsize >= column.itemsize:
        return column
    excess = (gaps - least).astype(narrow) if widest else NO_EXCESS
    return Gaps(column.dtype, len(column), int(numbers[0]), least, excess)


def unpacked(column: Column) -> NDArray[Any]:
    return column.unpacked() if isinstance(column, Gaps) else column


class Points:
    """Columns, in the order of logging. Each has the narrowest type that loses nothing."""

    __slots__ = ("_offset", "_position", "_step", "_wall_time", "value")

    def __init__(
        self, position: Column, step: Column, wall_time: Column, value: NDArray[Any], offset: Column
    ) -> None:
        self._position = position
        self._step = step
        self._wall_time = wall_time
        self.value = value  # a scalar, or how many blobs a larger value has
        self._offset = offset

    @property
    def position(self) -> NDArray[Any]:
        """How many points of the series came before each."""
        return unpacked(self._position)

    @property
    def step(self) -> NDArray[Any]:
        return unpacked(self._step)

    @property
    def wall_time(self) -> NDArray[np.float64]:
        return unpacked(self._wall_time)

    @property
    def offset(self) -> NDArray[Any]:
        """Of each one's record in its file."""
        return unpacked(self._offset)

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return iter((self.position, self.step, self.wall_time, self.value, self.offset))

    def take(self, chosen: NDArray[Any] | slice) -> Points:
        return Points(*(column[chosen] for column in self))

    def first(self, count: int) -> Points:
        """At least one of the first points. They share the memory of these."""
        position, step, wall_time, offset = (
            column._replace(size=count) if isinstance(column, Gaps) else column[:count]
            for column in (self._position, self._step, self._wall_time, self._offset)
        )
        return Points(position, step, wall_time, self.value[:count], offset)

    def packed(self) -> Points:
        """The same points in less memory, for keeping."""
        if len(self) < FEWEST_PACKED:
            return self
        columns = self._position, self._step, self._wall_time, self._offset
        position, step, wall_time, offset = map(packed, columns)
        return Points(position, step, wall_time, self.value, offset)


def joined(parts: Sequence[Points]) -> Points:
    return Points(*map(np.concatenate, zip(*parts)))


@functools.lru_cache(maxsize=4)  # series that are logged together share them
def positions(start: int, stop: int) -> NDArray[Any]:
    """The numbers from `start` up to `stop`, in the narrowest type that holds them."""
    return np.arange(
        start, stop, dtype=np.uint16 if stop < 2**16 else np.uint32 if stop < 2**32 else np.int64
    )
