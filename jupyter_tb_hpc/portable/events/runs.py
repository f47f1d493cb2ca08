"""A run: for each series, the pieces of files that make its curve."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from google.protobuf.message import DecodeError
from tensorboard.plugins.hparams.plugin_data_pb2 import HParamsPluginData

from ..wire import Steps
from .excerpts import excerpts, read_spans, span_of
from .points import Points, joined
from .scan.labeller import Rows
from .scan.records import Integers
from .series import Series
from .summary import FileSummary
from .thinning import evenly_spaced, thinned_scalars
from .values import Key, TagInfo


class Piece(NamedTuple):
    """The points of one series in one file that lie at `steps`."""

    file: FileSummary
    key: Key
    steps: Steps
    total: int
    outline: Series  # of these points; for superseded ones, of the whole series

    def has_points(self, steps: Steps) -> bool:
        """Whether any point lies at `steps`. The file is read only if no kept point does."""
        wanted = self.steps.intersection(steps)
        if wanted.covers(self.outline.lowest_step, self.outline.highest_step):
            return True
        kept = self.outline.points.step.astype(np.int64)
        if ((kept >= wanted.start) & (kept <= wanted.stop)).any():
            return True
        return self.within(steps) is not None

    def within(self, steps: Steps) -> Series | None:
        """The piece's points at `steps`, or None if it has none. This may read the file."""
        steps = self.steps.intersection(steps)
        outline = self.outline
        if steps.covers(outline.lowest_step, outline.highest_step):
            return outline
        # The other charts will ask for the same steps, and one pass serves them all.
        others = [] if outline.is_exact else self.file.series.items()
        alike = [k for k, s in others if not s.is_exact and k.data_class == self.key.data_class]
        return excerpts(self.file, dict.fromkeys([self.key, *alike], steps))[self.key]


class Drawn(NamedTuple):
    """Points in the order in which a chart joins them."""

    points: Points
    files: list[FileSummary]
    file_index: Integers  # for each point


class Curve(NamedTuple):
    """One tag's points in one run. It has at least one piece, and they are in the files' order."""

    info: TagInfo
    pieces: list[Piece]
    keeps_order: bool = False  # draw every point in the order of logging

    @property
    def total(self) -> int:
        return sum(piece.total for piece in self.pieces)

    def has_points(self, steps: Steps) -> bool:
        return any(piece.has_points(steps) for piece in self.pieces)

    @property
    def highest_step(self) -> int:
        return max(piece.outline.highest_step for piece in self.pieces)

    @property
    def is_finite(self) -> bool:
        """Whether no value is NaN or infinite."""
        return all(np.isfinite(piece.outline.points.value).all() for piece in self.pieces)

    def top(self) -> tuple[int, float, float]:
        """The step, wall time and value of the last point at the highest step."""
        series = max((p.outline for p in reversed(self.pieces)), key=lambda s: s.highest_step)
        points = series.points
        index = series.top()
        return series.highest_step, float(points.wall_time[index]), float(points.value[index])

    def drawn(self, steps: Steps, at_most: int) -> Drawn:
        """All points at `steps` if there is room, and otherwise those that show the curve best."""
        in_range = [(p.file, series) for p in self.pieces if (series := p.within(steps))]
        files = [file for file, _ in in_range]
        parts = [series for _, series in in_range]
        if not parts:
            return Drawn(self.pieces[0].outline.points.take(slice(0)), [], np.zeros(0, np.int64))
        points = joined([part.points for part in parts]) if len(parts) > 1 else parts[0].points
        owner = np.repeat(np.arange(len(parts)), [len(part.points) for part in parts])
        if sum(part.total for part in parts) <= at_most and all(p.is_exact for p in parts):
            chosen = np.arange(len(owner))
        elif self.info.is_scalar:
            chosen = thinned_scalars(parts, points, at_most)
        else:
            chosen = evenly_spaced(len(owner), at_most)
        if len(parts) > 1 and not self.keeps_order:
            chosen = chosen[order_of_drawing(parts, points.step[chosen], owner[chosen])]
        return Drawn(points.take(chosen), files, owner[chosen])


def order_of_drawing(parts: list[Series], steps: Integers, owner: Integers) -> Integers:
    """The indices that put points in the order in which a chart joins them.

    That is the order of logging. But if a later file goes back for one step only, its points at
    that step are placed by their step.
    """
    steps = steps.astype(np.int64)
    reached = parts[0].highest_step
    is_stray = np.zeros(len(steps), bool)
    for index, part in enumerate(parts[1:], 1):
        if part.lowest_step < reached:
            behind = (owner == index) & (steps < reached)
            is_stray |= behind & (steps[behind] == part.lowest_step).all()
        reached = max(reached, part.highest_step)
    furthest = np.maximum.accumulate(np.where(is_stray, Steps().start, steps))
    return np.where(is_stray, steps, furthest).argsort(kind="stable")


class Run(NamedTuple):
    start_time: float
    files: list[FileSummary]
    curves: dict[Key, Curve]

    def hparams_records(self, key: Key) -> Iterator[Any]:
        """Each file's record of the HParams plugin under this key, if it can be parsed."""
        for piece in self.curves[key].pieces if key in self.curves else []:
            with contextlib.suppress(DecodeError):
                yield HParamsPluginData.FromString(piece.outline.info.content)

    def every_point(self, keys: list[Key], steps: Steps) -> Iterator[tuple[list[Key], Rows]]:
        """Read all points at `steps` from the files, in the order of logging.

        Each batch of rows comes with the list of keys that its `series` column indexes.
        """
        spans: dict[FileSummary, dict[Key, Steps]] = {file: {} for file in self.files}
        for key in keys:
            for piece in self.curves[key].pieces:
                wanted = piece.steps.intersection(steps)
                if wanted.meets(piece.outline.lowest_step, piece.outline.highest_step):
                    spans[piece.file][piece.key] = wanted
        for file, chosen in spans.items():
            if chosen:
                located = {key: span_of(file.series[key], at) for key, at in chosen.items()}
                decoder = file.decoder()
                for rows in read_spans(file, decoder, located):
                    yield decoder.keys, rows
