"""Turns the records of one file into rows, and says which of its series each belongs to."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterator, Mapping
from typing import Callable

import numpy as np
from numpy.typing import NDArray

from .. import values
from ..values import LABELS, Key, TagInfo
from .labeller import Labeller, Rows
from .patterns import Pattern, pattern_ending
from .records import CHUNK, FIRST_LOOK, DamageError, Reader, record_after

SKIMMED_BYTES_PER_ROW = 4096  # With larger rows than this, it pays to skip their bodies.
# These two stand in place of a series' number.
UNSEEN = -2
IGNORED = -1
Gate = Callable[[], contextlib.AbstractContextManager[object]]


class FileDecoder:
    """One pass over part of one file. Its rows are the same however that is cut into chunks."""

    def __init__(self, known: Mapping[Key, TagInfo], gate: Gate = contextlib.nullcontext) -> None:
        self.keys = list(known)
        self.infos = list(known.values())
        self.offset = 0  # all before it has been yielded
        self.opened = math.inf  # the first wall time
        self.earliest = math.inf  # the lowest wall time
        self.gaps: list[tuple[int, int]] = []  # damaged parts that it has passed over
        self.labeller = Labeller()
        self._gate = gate
        self._numbers = {key: number for number, key in enumerate(self.keys)}
        self._series_by_label = np.full(1, IGNORED, np.int32)
        self._wants_heads = False

    def read(self, descriptor: int, start: int, end: int, size: int = CHUNK) -> Iterator[Rows]:
        """Yield the rows between two offsets. Damage with no record after it is raised."""
        self.offset = start
        reader = Reader(descriptor, end)
        while True:
            try:
                yield from self._read_to_damage(reader, size)
                return
            except DamageError as damage:
                # A file that does not begin with a record may be an archive of some.
                after = record_after(descriptor, damage.offset, end) if damage.offset else None
                if after is None:
                    raise
                self.gaps.append((damage.offset, after))
                self.offset = after

    def _read_to_damage(self, reader: Reader, largest: int) -> Iterator[Rows]:
        """Decode a chunk record by record, and go on by its pattern for as long as that holds."""
        size = FIRST_LOOK
        while chunk := reader.chunk_at(self.offset, min(size, largest), self._wants_heads):
            with self._gate():
                labelled, times = self.labeller.label(chunk)
                rows = self._with_series(labelled)
                self._note_times(times)
                has_much_left = reader.end - chunk.offsets[-1] > min(FIRST_LOOK, largest)
                pattern = pattern_ending(chunk, labelled) if has_much_left else None
            before = self.offset
            self.offset = int(chunk.offsets[len(times)])
            self._wants_heads = self.offset - before > len(rows.step) * SKIMMED_BYTES_PER_ROW
            yield rows
            if len(times) < len(chunk.offsets) - 1:
                raise DamageError(self.offset)
            before = self.offset
            if pattern:
                yield from self._read_rounds(reader, pattern, largest)
            # If a pattern breaks often, a larger chunk may show a longer one that holds the breaks.
            has_held = self.offset - before > largest // 2
            size = (
                FIRST_LOOK if pattern and (has_held or size >= largest) else min(4 * size, largest)
            )

    def _read_rounds(self, reader: Reader, pattern: Pattern, largest: int) -> Iterator[Rows]:
        series = self._series_of(pattern.labels)
        while True:
            size = reader.fill(self.offset, largest)
            with self._gate():
                rows, count = pattern.rows_in(reader.buffer, size, self.offset, series)
                self._note_times(rows.wall_time)
            if not count:
                return
            self.offset += count * pattern.size
            yield rows
            if size < largest or count + 1 < size // pattern.size:
                return

    def _with_series(self, labelled: Rows) -> Rows:
        """The rows that belong to a series, with its number in place of their label."""
        rows = labelled._replace(series=self._series_of(labelled.series))
        return rows.take(rows.series >= 0) if (rows.series < 0).any() else rows

    def _note_times(self, times: NDArray[np.float64]) -> None:
        self.earliest = float(np.fmin.reduce(times, initial=self.earliest))
        if self.opened == math.inf and self.earliest != math.inf:
            self.opened = float(times[np.isnan(times).argmin()])

    def _series_of(self, labels: NDArray[np.int32]) -> NDArray[np.int32]:
        is_malformed = labels < 0
        if is_malformed.any():
            # Such a value is no point, but bare values that follow it are of its series.
            series = self._series_of(np.where(is_malformed, ~labels, labels))
            return np.where(is_malformed, np.int32(IGNORED), series)
        missing = len(LABELS.all) - len(self._series_by_label)
        if missing:
            unseen = np.full(missing, UNSEEN, np.int32)
            self._series_by_label = np.concatenate([self._series_by_label, unseen])
        series = self._series_by_label.take(labels)
        batch = 64  # the first few rows mostly have every tag
        while len(new := labels[series == UNSEEN]):
            for label in dict.fromkeys(new[:batch].tolist()):  # in the order of the file
                self._series_by_label[label] = self._series_for(*LABELS.all[label])
            series = self._series_by_label.take(labels)
            batch *= 16
        return series

    def _series_for(self, tag: str, info: TagInfo) -> int:
        """The number of the series for a label, which is added if it is new.

        A series is described by its first value, except that hyperparameters go by their last.
        """
        if not info.data_class:
            return IGNORED
        key = Key.of(tag, info)
        if not info.plugin and key not in self._numbers:
            key = next((known for known in self.keys if continues(key, known)), key)
        if key not in self._numbers:
            self._numbers[key] = len(self.keys)
            self.keys.append(key)
            self.infos.append(info)
        elif info.plugin == "hparams":
            self.infos[self._numbers[key]] = info
        return self._numbers[key]


def continues(bare: Key, known: Key) -> bool:
    """Whether a value that does not say what it is can be one more of a known series."""
    if bare.data_class != values.SCALAR:
        return bare.tag == known.tag and known.data_class != values.SCALAR
    # A plugin's own tensors may hold one number too.
    return bare.tag == known.tag and known.data_class != values.BLOBS and known.plugin != "text"
