"""Turns a chunk of records into rows, one for each value, whatever file they come from.

Scalars go through templates. Of a larger value only its place is kept, and its first bytes say
which series it belongs to. Whatever neither way knows goes through protobuf, which teaches them.

So a large value that is damaged further in is noticed, and left out, only when it is asked for.
"""

from __future__ import annotations

import functools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tensorboard.compat.proto.event_pb2 import Event, SessionLog

from .. import values
from ..values import LABELS, UNPARSED
from .heads import Heads
from .layout import Layout, layout_of
from .outline import outline
from .records import HEADER, PADDING, Chunk, Integers, gather
from .templates import TEMPLATES, numbers_at

# A malformed value has `~label` in place of its label, since it may still say what its tag is.
MALFORMED = ~LABELS.NONE


class Rows(NamedTuple):
    """Values in the order of the file."""

    # This is a label or its inverse. From a `FileDecoder`, it is an index into its `keys`.
    series: NDArray[np.int32]
    step: Integers
    wall_time: NDArray[np.float64]
    value: NDArray[Any]  # a scalar, or how many blobs a larger value has
    offset: Integers  # of the record

    def take(self, chosen: NDArray[Any]) -> Rows:
        return Rows(*(column[chosen] for column in self))


class Labeller:
    """Finds each value's label. What it learns makes later values quicker, never different."""

    def __init__(self) -> None:
        self.purge_step: int | None = None  # the first that it saw
        self.malformed = 0
        self._heads = Heads()

    def label(self, chunk: Chunk) -> tuple[Rows, NDArray[np.float64]]:
        """The rows and wall times of the records before the first damaged one. NaN is no time."""
        with np.errstate(invalid="ignore"):  # a signalling NaN is a value like any other
            layout = layout_of(chunk)
            labels, numbers = self._identify(chunk, layout)
            record = layout.record
            count = len(layout.step)
            is_regular = layout.is_regular.all()
            if not is_regular:
                count, extra = self._parse_irregular(chunk, layout)
                kept = layout.is_regular[record] & (record < count)
                record = record[kept]
                labels = labels[kept]
                numbers = numbers[kept]
                if extra:
                    records, *added = map(np.array, zip(*extra))
                    places = record.searchsorted(records)
                    record = np.insert(record, places, records)
                    labels = np.insert(labels, places, added[0])
                    numbers = np.insert(numbers.astype(np.float64), places, added[1])
        self.malformed += int(np.count_nonzero(labels < 0))
        has_one_value_each = is_regular and len(record) == count
        own = slice(count) if has_one_value_each else record  # A slice copies nothing.
        rows = Rows(labels, layout.step[own], layout.wall_time[own], numbers, chunk.offsets[own])
        return rows, layout.wall_time[:count]

    def _identify(self, chunk: Chunk, layout: Layout) -> tuple[NDArray[np.int32], NDArray[Any]]:
        """The label and number of each value. A record that will not parse becomes irregular."""
        starts = layout.start
        ends = starts + layout.size
        held = chunk.bounds.take(layout.record + 1)
        labels, numbers = self._recognise(chunk.buffer, starts, ends, held)
        unknown = np.flatnonzero(labels == LABELS.NONE)
        batch = 4
        if len(unknown):
            numbers = numbers.astype(np.float64)
        while len(unknown):
            # We parse a few values, and try the rest against what those have taught us.
            current = unknown[:batch]
            unknown = unknown[batch:]
            batch *= 8
            places = zip(*(column[current].tolist() for column in (layout.record, starts, ends)))
            parsed = (self._by_protobuf(chunk, layout, *place) for place in places)
            labels[current], numbers[current] = zip(*parsed)
            rest = starts[unknown], ends[unknown], held[unknown]
            labels[unknown], numbers[unknown] = self._recognise(chunk.buffer, *rest)
            unknown = unknown[labels[unknown] == LABELS.NONE]
        return labels, numbers

    def _recognise(
        self, buffer: bytearray, starts: Integers, ends: Integers, held: Integers
    ) -> tuple[NDArray[np.int32], NDArray[Any]]:
        """Each value's label and number, or 0 if it is of no known sort."""
        found = TEMPLATES.locate(buffer, starts, np.where(ends < held, ends - starts, PADDING))
        labels = found.label
        numbers = numbers_at(functools.partial(gather, buffer), found.start, found.size)
        if len(others := np.flatnonzero(labels == LABELS.NONE)):
            places = starts[others], ends[others], held[others]
            labels[others], numbers[others] = self._heads.match(buffer, *places)
        return labels, numbers

    def _by_protobuf(
        self, chunk: Chunk, layout: Layout, record: int, start: int, end: int
    ) -> tuple[int, float]:
        """Parse a value for its label and number, and learn to recognise others like it."""
        data = bytes(chunk.buffer[start : min(end, chunk.bounds[record + 1])])
        is_whole = len(data) == end - start
        try:
            if is_whole:
                value = values.Value.FromString(data)
            else:
                value = parse_event(chunk, record).summary.value[0]
        except UNPARSED:
            layout.is_regular[record] = False
            return MALFORMED, 0
        label, number = label_and_number(value)
        info = LABELS.all[max(label, LABELS.NONE)][1]
        if info.is_scalar and is_whole:
            TEMPLATES.learn(data, label)
        elif info.data_class and not info.is_scalar and value.WhichOneof("value"):
            self._heads.learn(data, value, label, int(number))
        return label, number

    def _parse_irregular(
        self, chunk: Chunk, layout: Layout
    ) -> tuple[int, list[tuple[int, int, float]]]:
        """Parse the irregular records, and fill in their steps and times in `layout`.

        Returns how many records precede any damage, and each value's record, label and number.
        """
        parsed: list[tuple[int, int, float]] = []
        for record in np.flatnonzero(~layout.is_regular).tolist():
            layout.wall_time[record] = math.nan
            try:
                event = parse_event(chunk, record)
            except UNPARSED:
                if not chunk.is_intact(record):
                    return record, parsed
                self.malformed += 1
                continue
            if not math.isfinite(event.wall_time):
                self.malformed += len(event.summary.value)
                continue
            layout.step[record] = event.step
            layout.wall_time[record] = event.wall_time
            if event.session_log.status == SessionLog.START and self.purge_step is None:
                self.purge_step = event.step
            parsed += [(record, *label_and_number(value)) for value in values.values_of(event)]
        return len(layout.step), parsed


def parse_event(chunk: Chunk, record: int) -> Any:
    """Parse a record. Of one that the chunk holds only in part, bulky data is left out."""
    if chunk.holds(record):
        return Event.FromString(chunk.payload(record))
    start, end = chunk.offsets[record : record + 2].tolist()
    return Event.FromString(outline(chunk.descriptor, start + HEADER.size, end - 4))


def label_and_number(value: Any) -> tuple[int, float]:
    info = values.info_of(value)
    number = values.number_of(value, info)
    if not isinstance(value.tag, str) or (number is None and not info.plugin):
        return MALFORMED, 0
    label = LABELS.number_of(value.tag, info)
    return (~label, 0) if number is None else (label, number)
