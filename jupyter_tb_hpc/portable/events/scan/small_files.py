"""Summarises small files together, since each call into NumPy costs more than its work for one.

This is a short cut for files that are whole and ordinary. Any other is left to its `EventFile`.

New files of up to 256 KB are decoded in batches of a megabyte.
"""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...logtree.waits import WAITS
from ..points import Points, positions
from ..series import Limits, Series, edges_of, narrowed, reduced, stretches
from ..summary import FileSummary, fingerprint_of
from ..values import LABELS, Key
from .labeller import Labeller, Rows
from .records import CHUNK, PADDING, Chunk, Integers, split

SMALL_FILE = 2**18


@dataclass(eq=False)
class WholeFile:
    """A small file. It holds its bytes until it is decoded, and then its summary if it got one."""

    path: str
    stat: os.stat_result
    data: bytes
    is_decoded: bool = False
    summary: FileSummary | None = None

    @property
    def may_be_unfinished(self) -> bool:
        return len(self.data) != self.stat.st_size or not self.data or not self.data[-1]


class SmallFiles:
    """Collects files from any thread. The one that completes a batch decodes it."""

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._lock = threading.Lock()
        self._batch: list[WholeFile] = []
        self._size = 0

    def read(self, path: str) -> WholeFile:
        """Read a file into the batch, and decode the batch if it is full."""
        with WAITS.touching(path), open(path, "rb", buffering=0) as opened:
            stat = os.fstat(opened.fileno())
            file = WholeFile(path, stat, opened.read(min(stat.st_size, SMALL_FILE)))
        with self._lock:
            self._batch.append(file)
            self._size += len(file.data)
        self.decode(at_least=CHUNK)
        return file

    def decode(self, at_least: int = 0) -> None:
        """Summarise the batch, if it has at least so many bytes."""
        with self._lock:
            if self._size < at_least:
                return
            batch = self._batch
            self._batch = []
            self._size = 0
            summaries = {}
            # After an error each file is read alone, and the one at fault then reports it.
            with contextlib.suppress(Exception):
                summaries = summaries_of(batch, self._limits)
            for file in batch:
                file.data = b""
                file.summary = summaries.get(file)
                file.is_decoded = True


def summaries_of(files: Sequence[WholeFile], limits: Limits) -> dict[WholeFile, FileSummary]:
    """The summaries of the files that are whole and ordinary. The others are left out."""
    summaries: dict[WholeFile, FileSummary] = {}
    files = [file for file in files if not file.may_be_unfinished]
    while files:
        buffer = bytearray().join([*(file.data for file in files), bytes(PADDING)])
        starts = np.cumsum([0, *(len(file.data) for file in files)])
        bounds = split(buffer, int(starts[-1]))
        firsts = bounds.searchsorted(starts)  # each file's first record
        fits = bounds.take(firsts, mode="clip") == starts
        # A file that does not end with a whole record is skipped, and we go on after it.
        count = len(files) if fits.all() else int(fits.argmin()) - 1
        if count:
            bounds = bounds[: firsts[count] + 1]
            chunk = Chunk(buffer, bounds, bounds, descriptor=-1)
            summaries.update(summarise(files[:count], chunk, firsts[:count], limits))
        files = files[count + 1 :]
    return summaries


def summarise(
    files: Sequence[WholeFile], chunk: Chunk, firsts: Integers, limits: Limits
) -> dict[WholeFile, FileSummary]:
    """Summarise the files of one chunk. `firsts` has the index of each file's first record."""
    labeller = Labeller()
    rows, times = labeller.label(chunk)
    is_damaged = len(times) < len(chunk.bounds) - 1 or np.isnan(times).any()
    if is_damaged or labeller.malformed or labeller.purge_step is not None:
        return {}
    series = series_by_file(rows, chunk.bounds[firsts], limits)
    opened = times[firsts].tolist()
    earliest = np.minimum.reduceat(times, firsts).tolist()
    return {
        file: FileSummary(
            file.path, limits, len(file.data), fingerprint_of(file.data, file.data), own, *began
        )
        for file, own, *began in zip(files, series, opened, earliest)
        if own is not None
    }


def series_by_file(rows: Rows, starts: Integers, limits: Limits) -> list[dict[Key, Series] | None]:
    """Each file's series, or None for a file in which a value's meaning depends on another's."""
    by_file: list[dict[Key, Series] | None] = [{} for _ in starts]
    if not len(rows.step):
        return by_file
    counts = np.diff(rows.offset.searchsorted(starts), append=len(rows.step))
    offset = (rows.offset - starts.repeat(counts)).astype(np.uint32)
    order = narrowed(rows.series, np.uint16).argsort(kind="stable")
    labels = rows.series.take(order)
    owners = np.arange(len(starts)).repeat(counts).take(order)
    step = narrowed(rows.step, np.int32).take(order)
    wall_time = rows.wall_time.take(order)
    value = narrowed(rows.value, np.float32).take(order)
    offset = offset.take(order)
    edges = edges_of(labels * np.int64(len(starts)) + owners)
    facts = (column[edges[:-1]].tolist() for column in (order, labels, owners))
    for _, label, owner, stretch in sorted(zip(*facts, stretches(edges, step, offset))):
        tag, info = LABELS.all[label]
        start, end, has_fall, lowest, highest = stretch
        known = by_file[owner]
        key = Key.of(tag, info)
        own_rows = slice(start, end)
        if known is None or not info.data_class:
            continue
        if key in known or not info.plugin:
            by_file[owner] = None
            continue
        total = end - start
        limit = limits.of(info.plugin)
        points = Points(
            positions(0, total),
            step[own_rows],
            wall_time[own_rows],
            value[own_rows],
            offset[own_rows],
        )
        series = Series(info, total, 1, not has_fall, lowest, highest, points)
        known[key] = reduced(series, limit) if total > limit else series
    return by_file
