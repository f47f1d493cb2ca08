"""What has been read of one run: chunks of records, sorted into series."""

from __future__ import annotations

import math
import struct
import threading
from collections import defaultdict
from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event

from . import values
from .heads import Head, peek
from .records import HEAD, HEADER, OVERHEAD, Chunk, Integers
from .scalars import ScalarDecoder, Scalars
from .series import STEP, VALUE, WALL_TIME, Cut, Series
from .values import TagInfo

DOUBLE, INTEGER = struct.Struct("d"), struct.Struct("q")
FEWEST_FOR_ARRAYS = 24  # below this many records, setting up the arrays costs more than it saves


def bits(number: float) -> int:
    return int(INTEGER.unpack(DOUBLE.pack(number))[0])


class RunSeries:
    """Written by the loading thread; readers of `series` hold `lock`."""

    def __init__(
        self,
        decoder: ScalarDecoder,
        samples: dict[str, int],
        cuts: dict[str, list[Cut]] | None = None,
    ) -> None:
        self.series: dict[str, Series] = {}
        self.start_time = math.inf
        self.lock = threading.Lock()
        self._positioned: dict[bytes, tuple[str, TagInfo]] = {}  # tags kept as positions
        self._decoder, self._samples, self._cuts = decoder, samples, cuts or {}

    def add(self, chunk: Chunk, file_number: int) -> int:
        """Take in the records before the first damaged one, and return how many those are."""
        count = len(chunk.bounds) - 1
        scalars = self._decoder.decode(chunk) if count >= FEWEST_FOR_ARRAYS else None
        others = (
            list(range(count))
            if scalars is None
            else np.flatnonzero(scalars.template == 0).tolist()
        )
        events, heads = [], []
        starts, sizes = chunk.bounds[others].tolist(), np.diff(chunk.offsets)[others].tolist()
        for index, start, size in zip(others, starts, sizes):
            if size > HEAD:
                head = peek(chunk.buffer, start + HEADER.size, size - OVERHEAD, self._positioned)
                if head:
                    heads.append((index, head))
                    continue
            event = parse(chunk, index)
            if event is not None:
                events.append((index, event))
            elif not chunk.is_intact(index):
                count = index
                break
        with self.lock:
            batch = Batch(self, chunk, file_number)
            if scalars is not None:
                events += batch.add_scalars(scalars, count, events, self._decoder)
                events.sort(key=lambda entry: entry[0])
            for index, event in events:
                batch.add_event(index, event)
            batch.add_heads(heads)
            batch.commit()
        return count

    def begin(self, tag: str, info: TagInfo) -> Series:
        samples = self._samples.get(info.plugin)
        self.series[tag] = Series(info, samples, self._cuts.get(tag, []))
        if info.data_class in (values.TENSOR, values.BLOBS):
            self._positioned[tag.encode()] = (tag, info)
        return self.series[tag]

    def settle(self) -> None:
        with self.lock:
            for series in self.series.values():
                series.settle()


def parse(chunk: Chunk, index: int) -> Any:
    try:
        return Event.FromString(chunk.payload(index))
    except (DecodeError, UnicodeDecodeError):
        return None


class Batch:
    """Sorts one chunk's points by tag, in the order of the file."""

    def __init__(self, contents: RunSeries, chunk: Chunk, file_number: int) -> None:
        self._contents, self._chunk, self._file_number = contents, chunk, file_number
        # Rows with the indices of their records, and whether their steps increase.
        self._arrays: dict[str, list[tuple[Integers, Integers, bool]]] = {}
        self._singles: dict[str, list[tuple[int, ...]]] = defaultdict(list)

    def add_scalars(
        self, scalars: Scalars, count: int, events: list[tuple[int, Any]], decoder: ScalarDecoder
    ) -> list[tuple[int, Any]]:
        """Add what was decoded as arrays. Returns the events that need protobuf after all."""
        groups = list(self._group(scalars, count))
        series = self._contents.series
        if any(decoder.templates[group[0]].tag not in series for group in groups):
            self._begin_in_order(groups, events, decoder)
        returned = []
        for number, rows, indices, increasing in groups:
            tag, info = decoder.templates[number]
            known = series.get(tag)
            if known is None:
                continue
            if known.scalar and info.plugin in (known.info.plugin, ""):
                self._arrays.setdefault(tag, []).append((rows, indices, increasing))
            else:
                returned += [(index, parse(self._chunk, index)) for index in indices.tolist()]
        return returned

    def _group(
        self, scalars: Scalars, count: int
    ) -> Iterator[tuple[int, Integers, Integers, bool]]:
        order = scalars.template[:count].argsort(kind="stable")
        order = order[count - np.count_nonzero(scalars.template[:count]) :]
        if not len(order):
            return
        templates, steps = scalars.template.take(order), scalars.step.take(order)
        wall_times = scalars.wall_time[order]
        self._contents.start_time = min(self._contents.start_time, float(wall_times.min()))
        rows = np.empty((len(order), 3), np.int64)
        rows[:, STEP] = steps
        rows.view(np.float64)[:, WALL_TIME] = wall_times
        with np.errstate(invalid="ignore"):  # a signalling NaN is a value like any other
            rows.view(np.float64)[:, VALUE] = scalars.value.take(order)
        same = templates[1:] == templates[:-1]
        stepping_back = set(templates[1:][same & (steps[1:] <= steps[:-1])].tolist())
        starts = [0, *(np.flatnonzero(~same) + 1).tolist()]
        for number, start, end in zip(templates[starts].tolist(), starts, [*starts[1:], None]):
            yield number, rows[start:end], order[start:end], number not in stepping_back

    def _begin_in_order(
        self, groups: list[Any], events: list[tuple[int, Any]], decoder: ScalarDecoder
    ) -> None:
        """A tag's first value decides what it holds, whichever way that value was decoded."""
        firsts = [(int(group[2][0]), decoder.templates[group[0]], None) for group in groups]
        for _, template, event in sorted(
            [*firsts, *((index, None, event) for index, event in events)], key=lambda e: e[0]
        ):
            if template is None:
                for value in usable_values(event):
                    self._series_for(value)
            elif template.tag not in self._contents.series:
                self._contents.begin(*template)

    def _series_for(self, value: Any) -> Series | None:
        series = self._contents.series.get(value.tag)
        if series is not None:
            return series
        try:
            return self._contents.begin(value.tag, values.info_of(value))
        except (TypeError, ValueError, IndexError):
            return None  # malformed, say a histogram with fewer limits than counts

    def add_event(self, index: int, event: Any) -> None:
        if math.isfinite(event.wall_time):
            self._contents.start_time = min(self._contents.start_time, event.wall_time)
        for value in usable_values(event):
            series = self._series_for(value)
            if series is None or not series.info.data_class:
                continue
            if not values.fits(value, series.info):
                continue
            row: tuple[int, ...] = (index, event.step, bits(event.wall_time))
            if not series.scalar:
                offset = int(self._chunk.offsets[index])
                row += (self._file_number, offset, values.blob_count(value))
            elif (number := values.scalar_of(value)) is not None:
                row += (bits(number),)
            else:
                continue
            self._singles[value.tag].append(row)

    def add_heads(self, heads: list[tuple[int, Head]]) -> None:
        if not heads:
            return
        offsets, file = self._chunk.offsets.tolist(), self._file_number
        for index, (tag, step, wall_time, count) in heads:
            self._singles[tag].append((index, step, wall_time, file, offsets[index], count))
        earliest = float(np.array([head[2] for _, head in heads], np.int64).view(np.float64).min())
        self._contents.start_time = min(self._contents.start_time, earliest)

    def commit(self) -> None:
        for tag, singles in self._singles.items():
            singles.sort(key=itemgetter(0))
            table = np.array(singles, np.int64)
            self._arrays.setdefault(tag, []).append((table[:, 1:], table[:, 0], False))
        for tag, pieces in self._arrays.items():
            rows, _, increasing = pieces[0]
            if len(pieces) > 1:
                order = np.concatenate([piece[1] for piece in pieces]).argsort(kind="stable")
                rows, increasing = np.concatenate([piece[0] for piece in pieces])[order], False
            self._contents.series[tag].extend(rows, increasing)


def usable_values(event: Any) -> list[Any]:
    if not math.isfinite(event.wall_time):
        return []
    return [value for value in values.values_of(event) if isinstance(value.tag, str)]
