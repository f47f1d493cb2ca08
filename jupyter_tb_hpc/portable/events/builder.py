"""Sorts the rows that a decoder yields into series, and thins those as they grow.

All series are thinned together, in one table. Each call into NumPy then works for long without
Python's lock, so that another thread can use another core meanwhile.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .points import Points
from .scan.decoder import FileDecoder
from .scan.labeller import Rows
from .series import Buckets, Limits, Series, edges_of, extended, narrowed, stretches, width_for
from .values import Key

FEWEST_PENDING = 2**18
FEW_ROWS = 2**12
USUAL_ROWS = 3 * 2**17  # in a table that is about to be folded


class Tally(NamedTuple):
    """The facts of a `Series`, for the rows that one builder was given."""

    total: int
    width: int
    rises: bool
    lowest_step: int
    highest_step: int


class Table:
    """Rows that are added and rearranged in place, so that sorting needs no second table.

    A column is widened only when a new number does not fit its type.
    """

    def __init__(self) -> None:
        self.length = 0
        # NumPy sorts 16-bit numbers, such as those of the series, in linear time.
        types = np.uint16, np.int32, np.float64, np.float32, np.uint32
        self._columns: list[NDArray[Any]] = [np.empty(0, dtype) for dtype in types]

    @property
    def rows(self) -> Rows:
        """They hold only until the table changes."""
        return Rows(*(column[: self.length] for column in self._columns))

    def append(self, rows: Rows) -> None:
        end = self.length + len(rows.step)
        for index, column in enumerate(self._columns):
            numbers = narrowed(rows[index], column.dtype.type)
            if end > len(column) or numbers.dtype != column.dtype:
                # Columns of one size reuse each other's memory, and take none until it is used.
                room = 2 * end if end < FEW_ROWS else max(2 * end, USUAL_ROWS)
                larger = np.empty(room, np.result_type(column, numbers))
                larger[: self.length] = column[: self.length]
                self._columns[index] = larger
            self._columns[index][self.length : end] = numbers
        self.length = end

    def keep(self, indices: NDArray[np.int64]) -> None:
        """Keep only the rows with these indices, in their order."""
        for column in self._columns:
            column[: len(indices)] = column.take(indices)
        self.length = len(indices)


class SeriesBuilder:
    """Continues some series. Rows wait until there are enough to be worth sorting."""

    def __init__(self, decoder: FileDecoder, series: Mapping[Key, Series], limits: Limits) -> None:
        self._decoder = decoder
        self._series = dict(series)
        self._limits = limits
        self._begin_table()

    def _begin_table(self) -> None:
        self._table = Table()  # first the rows that were kept, then those that wait
        self._positions: NDArray[Any] = np.zeros(0, np.int32)  # of those that were kept
        self._tallies: dict[int, Tally] = {}  # by the number of each series

    @property
    def _pending_count(self) -> int:
        return self._table.length - len(self._positions)

    def add(self, rows: Rows) -> None:
        self._table.append(rows)
        # Folding costs as much as is kept, so it must not come round more often as that grows.
        if self._pending_count >= max(FEWEST_PENDING, len(self._positions)):
            self._fold()

    def result(self) -> dict[Key, Series]:
        """All series so far. More rows may be added afterwards."""
        self._fold()
        rows = self._table.rows
        table = Points(self._positions, *rows[1:])
        edges = edges_of(rows.series).tolist()
        for (number, tally), start, end in zip(self._tallies.items(), edges, edges[1:]):
            key = self._decoder.keys[number]
            new = Series(self._decoder.infos[number], *tally, table.take(slice(start, end)))
            series = extended(self._series.get(key), new, self._limits.of(key.plugin))
            self._series[key] = series._replace(points=series.points.packed())
        self._begin_table()
        return dict(self._series)

    def _fold(self) -> None:
        """Sort the waiting rows in among the kept ones, and thin the table."""
        if not self._pending_count:
            return
        is_new = self._sort()
        rows = self._table.rows
        edges = edges_of(rows.series)
        lengths = self._count(rows, edges, is_new)
        # The new rows of a series are its last, and no point is missing between them.
        dtype = np.int32 if max(*lengths, len(is_new)) < 2**31 else np.int64
        positions: NDArray[Any] = np.arange(len(is_new), dtype=dtype)
        positions += (lengths - edges[1:]).astype(dtype).repeat(np.diff(edges))
        positions[~is_new] = self._positions
        if any(tally.width > 1 for tally in self._tallies.values()):
            chosen = self._chosen(Points(positions, *rows[1:]), edges)
            positions = positions.take(chosen)
            self._table.keep(chosen)
        self._positions = positions

    def _sort(self) -> NDArray[np.bool_]:
        """Sort the rows by series, each in the order of logging. Returns which were waiting."""
        order = self._table.rows.series.argsort(kind="stable")
        self._table.keep(order)
        return order >= len(self._positions)

    def _count(self, rows: Rows, edges: NDArray[Any], is_new: NDArray[np.bool_]) -> list[int]:
        """Renew the tallies. Returns each series' length, with the points that it began with."""
        tallies = {}
        lengths = []
        numbers = rows.series[edges[:-1]].tolist()
        for number, stretch in zip(numbers, stretches(edges, rows.step, rows.offset)):
            start, end, has_fall, lowest, highest = stretch
            key = self._decoder.keys[number]
            before = self._series.get(key)
            known = self._tallies.get(number) or Tally(0, 1, True, lowest, highest)
            total = known.total + int(np.count_nonzero(is_new[start:end]))
            length = total + (before.total if before else 0)
            width = width_for(length, self._limits.of(key.plugin), before.width if before else 1)
            rises = known.rises and not has_fall
            tallies[number] = Tally(total, width, rises, min(known.lowest_step, lowest), highest)
            lengths.append(length)
        self._tallies = tallies
        return lengths

    def _chosen(self, table: Points, edges: NDArray[Any]) -> NDArray[np.int64]:
        """The indices of the rows to keep: for each series, what `reduced` would."""
        shifts = [tally.width.bit_length() - 1 for tally in self._tallies.values()]
        numbers = table.position >> np.array(shifts, np.uint8).repeat(np.diff(edges))
        keep = Buckets(numbers, edges).picks(table)
        keep[edges[:-1]] = True
        keep[edges[1:] - 1] = True
        for tally, start, end in zip(self._tallies.values(), edges, edges[1:]):
            if not tally.rises:
                keep[end - 1 - table.step[start:end][::-1].argmax()] = True
        return np.flatnonzero(keep)
