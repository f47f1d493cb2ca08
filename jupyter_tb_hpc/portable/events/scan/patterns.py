"""Reads the part of a file that repeats one pattern of scalar records, as most training loops do.

    loss  lr  acc | loss  lr  acc | loss  lr  acc | ...        a *round* is one repetition

One round that was decoded in the usual way is the model. A later round is accepted only if it
equals the model in every bit, apart from those of wall times, steps, numbers and checksums. So its
records have the model's sizes and tags, and their numbers lie at the same places.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..values import LABELS
from .labeller import Rows
from .layout import STEP_KEY, decode_varints, layout_of, with_gaps_closed
from .records import HEADER, Chunk, Integers, gather
from .templates import TEMPLATES, numbers_at

# From the start of a record.
WALL_TIME_AT = HEADER.size + 1
STEP_KEY_AT = WALL_TIME_AT + 8


def last_round(chunk: Chunk, rows: Rows) -> Chunk | None:
    """The last records of a chunk, if the later half of its rows repeats them. This is a guess."""
    tags = rows.series.tobytes()
    size = rows.series.itemsize
    half = len(rows.series) // 2
    earlier = tags.rfind(tags[half * size :], 0, -size)
    if not half or earlier < 0 or earlier % size:
        return None
    rows_in_round = half - earlier // size
    first = int(chunk.offsets.searchsorted(rows.offset[-rows_in_round]))
    records = chunk._replace(bounds=chunk.bounds[first:], offsets=chunk.offsets[first:])
    is_whole = np.array_equal(np.diff(records.bounds), np.diff(records.offsets))
    return records if is_whole else None


def spans(starts: Integers, sizes: NDArray[Any] | int) -> Integers:
    """The offsets of all bytes of some fields, which have at most 8 each."""
    within = np.arange(8)
    offsets: Integers = starts[:, None] + within
    return offsets[np.broadcast_to(within < np.reshape(sizes, (-1, 1)), offsets.shape)]


class Pattern:
    """A model round. Its arrays have one entry for each value, with offsets from its start."""

    def __init__(self, model: Chunk) -> None:
        layout = layout_of(model)
        numbers = TEMPLATES.locate(model.buffer, layout.start, layout.size)
        start, end = model.bounds[[0, -1]].tolist()
        data = np.frombuffer(model.buffer, np.uint8)
        records = model.bounds[layout.record]
        _, digits = decode_varints(gather(model.buffer, records + STEP_KEY_AT + 1, "<u8"))
        has_steps = (data[records + STEP_KEY_AT] == STEP_KEY).all()
        is_known = layout.is_regular.all() and (numbers.label != LABELS.NONE).all()
        self.is_usable = bool(has_steps and is_known)
        self.size: int = end - start
        self.labels = numbers.label
        self._longest_step = int(digits.max(initial=0))
        self._step_bits = np.array([256**size - 1 for size in digits.tolist()], np.uint64)
        self._records = records - start
        self._numbers = numbers.start - start
        self._number_sizes = numbers.size
        self._mask = np.full(self.size, 0xFF, np.uint8)
        if self.is_usable:
            self._mask[spans(self._records + WALL_TIME_AT, 8)] = 0
            # The top bits say how many bytes the step has.
            self._mask[spans(self._records + STEP_KEY_AT + 1, digits)] = 0x80
            self._mask[spans(self._numbers, self._number_sizes)] = 0
            self._mask[spans(model.bounds[1:] - start - 4, 4)] = 0
        self._model = data[start:end] & self._mask

    def rows_in(
        self, buffer: bytearray, size: int, offset: int, series: NDArray[np.int32]
    ) -> tuple[Rows, int]:
        """The rows of the rounds with which `buffer[:size]` begins, and how many rounds those are.

        The last one that fits is left out. Only what follows it shows whether it is sound.
        `series` has a number for each of `labels`.
        """
        count = size // self.size

        def read(offsets: Integers, dtype: str) -> NDArray[Any]:
            """An item at each of these offsets, in each round."""
            shape = count, self.size
            everywhere: NDArray[Any] = np.ndarray(shape, dtype, buffer, 0, (self.size, 1))
            return everywhere[:, offsets]

        differences = np.frombuffer(buffer, np.uint8, count * self.size).reshape(-1, self.size)
        differences = differences & self._mask
        differences ^= self._model
        if differences.max(initial=0):
            count = int(differences.max(axis=1).astype(bool).argmax())
        wall_time = read(self._records + WALL_TIME_AT, "<f8")
        if not np.isfinite(wall_time).all():
            count = int(np.isfinite(wall_time).all(axis=1).argmin())
        count = max(0, count - 1)
        step_bytes = read(self._records + STEP_KEY_AT + 1, "<u8") & self._step_bits
        rounds = np.arange(offset, offset + count * self.size, self.size)
        rows = Rows(
            series=np.tile(series, count),
            step=with_gaps_closed(step_bytes.ravel(), self._longest_step),
            wall_time=wall_time[:count].ravel(),
            value=numbers_at(read, self._numbers, self._number_sizes).ravel(),
            offset=(rounds[:, None] + self._records).ravel(),
        )
        return rows, count


def pattern_ending(chunk: Chunk, rows: Rows) -> Pattern | None:
    """The pattern that a chunk with these rows ends in, if it has one of known scalars."""
    model = last_round(chunk, rows)
    pattern = Pattern(model) if model else None
    return pattern if pattern and pattern.is_usable else None
