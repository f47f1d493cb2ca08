"""Reads a range of steps again from a file: for a zoom, a resumed job's cut, or an export."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Callable, NamedTuple

import numpy as np

from ..wire import Steps
from .builder import SeriesBuilder
from .points import Points, positions
from .scan.decoder import FileDecoder
from .scan.labeller import Rows
from .scan.records import CHUNK, DamageError
from .series import Series
from .summary import FileChangedError, FileSummary
from .values import Key

KEPT_EXCERPTS = 3  # A series keeps this many, which is enough for a cut and the latest zooms.
SMALLEST_READ = 2**16


class Span(NamedTuple):
    """The points at these steps, in the records that begin from `first` to `last`."""

    steps: Steps
    first: int
    last: int


class Excerpt(NamedTuple):
    """A range of a series that was read again, and how long the series was at that time."""

    steps: Steps
    source_total: int
    source_highest_step: int
    series: Series | None

    def holds_for(self, source: Series) -> bool:
        """Whether the excerpt is still right, because no point that came since can lie in it."""
        is_past = source.rises and self.steps.stop < self.source_highest_step
        return self.source_total == source.total or (is_past and self.source_total < source.total)


def span_of(series: Series, steps: Steps) -> Span:
    """The part of the file to read for these steps.

    Where steps only rise, it lies between the kept points on either side of the range.
    """
    points = series.points
    first = 0
    last = len(series.points) - 1
    if series.rises:
        known = points.step.astype(np.int64)
        first = max(first, int(known.searchsorted(steps.start)) - 1)
        last = min(last, int(known.searchsorted(steps.stop, "right")))
    return Span(steps, int(points.offset[first]), int(points.offset[last]))


def read_spans(
    file: FileSummary, decoder: FileDecoder, spans: Mapping[Key, Span]
) -> Iterator[Rows]:
    """Every point in the spans, in one pass. Raises `FileChangedError` or `OSError` otherwise."""
    nothing = Span(Steps(), 0, -1)
    wanted = [spans.get(key, nothing) for key in file.infos]
    # Each of these four arrays has one limit for each series of the file.
    start, stop, first, last = np.array([(*s.steps, s.first, s.last) for s in wanted]).T.copy()
    stretches: list[list[int]] = []
    for span in sorted(spans.values(), key=lambda span: span.first):
        if not stretches or span.first > stretches[-1][1] + SMALLEST_READ:
            stretches.append([span.first, span.last])
        stretches[-1][1] = max(stretches[-1][1], span.last)
    known_gaps = set(file.gaps)
    with file.open() as descriptor:
        for begin, end in stretches:
            size = min(CHUNK, end - begin + SMALLEST_READ)
            try:
                for rows in decoder.read(descriptor, begin, file.end, size):
                    series = rows.series
                    offset = rows.offset
                    has_new_damage = decoder.gaps and decoder.gaps.pop()[0] not in known_gaps
                    if len(decoder.keys) > len(wanted) or has_new_damage:
                        raise FileChangedError(file.path)
                    chosen = (rows.step >= start.take(series)) & (rows.step <= stop.take(series))
                    chosen &= (offset >= first.take(series)) & (offset <= last.take(series))
                    chosen &= offset <= end
                    yield rows if chosen.all() else rows.take(chosen)
                    if decoder.offset > end:
                        break
                else:
                    raise FileChangedError(file.path)
            except DamageError as damage:
                raise FileChangedError(file.path) from damage


def filtered(series: Series, steps: Steps) -> Series | None:
    """The points at these steps, of a series that is not thinned. None if there are none."""
    step = series.points.step.astype(np.int64)
    chosen = ((step >= steps.start) & (step <= steps.stop)).nonzero()[0]
    if not len(chosen):
        return None
    if chosen[-1] == len(chosen) - 1:  # as a resumed job leaves it
        points = series.points.first(len(chosen))
    else:
        _, *columns = series.points.take(chosen)
        points = Points(positions(0, len(chosen)), *columns)
    lowest = int(step[chosen].min())
    highest = int(step[chosen].max())
    return Series(series.info, len(chosen), 1, series.rises, lowest, highest, points)


def reusable_start(series: Series, steps: Steps, limit: int) -> Series | None:
    """The whole buckets before `steps.stop`, if they are most of the series and thinned anyway.

    So a resumed job's cut costs the reading of about one bucket.
    """
    if not series.rises or steps.start > series.lowest_step:
        return None
    points = series.points
    inside = int(points.step.astype(np.int64).searchsorted(steps.stop, "right"))
    whole = int(points.position[inside - 1]) // series.width * series.width
    if whole <= max(limit + series.width, series.total // 2):
        return None
    points = points.first(int(points.position.astype(np.int64).searchsorted(whole)))
    total = int(points.position[-1]) + 1
    highest = int(points.step[-1])
    return series._replace(total=total, highest_step=highest, points=points)


def excerpts(
    file: FileSummary,
    wanted: Mapping[Key, Steps],
    progress: Callable[[], None] = lambda: None,
    keeps_buckets: bool = False,
) -> dict[Key, Series | None]:
    """Each series as if only the wanted steps had been logged; None if none of them was.

    With `keeps_buckets`, most of a long series is not read again, and may be thinned more.
    """
    parts: dict[Key, Series | None] = {}
    spans = {}
    starts = {}
    for key, steps in wanted.items():
        series = file.series[key]
        known = [e for e in file.excerpts.get(key, ()) if e.steps == steps and e.holds_for(series)]
        if steps.covers(series.lowest_step, series.highest_step):
            parts[key] = series
        elif not steps.meets(series.lowest_step, series.highest_step):
            parts[key] = None
        elif known:
            parts[key] = known[0].series
        elif series.is_exact:
            parts[key] = filtered(series, steps)
        else:
            spans[key] = span_of(series, steps)
            limit = file.limits.of(key.plugin)
            if keeps_buckets and (start := reusable_start(series, steps, limit)):
                starts[key] = start
    if spans:
        parts.update(read_again(file, spans, starts, progress))
    return parts


def read_again(
    file: FileSummary,
    spans: dict[Key, Span],
    starts: dict[Key, Series],
    progress: Callable[[], None],
) -> dict[Key, Series | None]:
    """Read the spans from the file, and remember them. Each continues its start, if it has one."""
    seen = {key: int(start.points.offset[-1]) for key, start in starts.items()}
    spans = {key: span._replace(first=seen.get(key, span.first)) for key, span in spans.items()}
    decoder = file.decoder()
    builder = SeriesBuilder(decoder, starts, file.limits)
    last_seen = np.array([seen.get(key, -1) for key in file.infos])
    for rows in read_spans(file, decoder, spans):
        builder.add(rows.take(rows.offset > last_seen.take(rows.series)) if seen else rows)
        progress()
    built = builder.result()
    for key, span in spans.items():
        source = file.series[key]
        excerpt = Excerpt(span.steps, source.total, source.highest_step, built.get(key))
        file.excerpts[key] = [excerpt, *file.excerpts.get(key, [])][:KEPT_EXCERPTS]
    return {key: built.get(key) for key in spans}
