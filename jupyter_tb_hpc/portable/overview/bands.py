"""A curve in a few columns, each with its mean, its lowest and its highest value."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..events.runs import Curve, Piece
from ..events.series import EXACT_POINTS, Buckets, Series, edges_of
from ..wire import Steps

ENOUGH_BUCKETS = 400  # in a range, to draw it from the summary
DIGITS = 9  # of what is sent to a chart; enough to tell any two 32-bit values apart

Floats = NDArray[np.float64]
# "x" and "mean"; "low" and "high" if a column has several points; "broken" places, if any.
Band = dict[str, list[Any]]


class Samples(NamedTuple):
    """The points of a curve that are at hand: all of a short one, and a long one's outline."""

    step: Floats
    wall_time: Floats
    value: Floats
    weight: Floats
    most_columns: int  # with more, some would have no sample


class Trace(NamedTuple):
    """Columns along a chart's x-axis. One with no finite value is NaN, and has no weight."""

    x: Floats
    mean: Floats
    low: Floats
    high: Floats
    weight: Floats
    broken: Floats  # where each stretch of NaN or infinity begins
    is_each_point: bool

    def as_band(self) -> Band:
        band = {"x": self.x.tolist(), "mean": listed(self.mean)}
        if not self.is_each_point:
            band.update(low=listed(self.low), high=listed(self.high))
        if len(self.broken):
            band["broken"] = self.broken.tolist()
        return band


def weights_of(series: Series) -> NDArray[np.float64]:
    """How many points each kept one stands for. Extremes would pull a mean off, so hardly any."""
    weights = np.ones(len(series.points))
    if not series.is_exact:
        numbers = series.points.position >> (series.width.bit_length() - 1)
        weights *= 1e-30
        weights[Buckets(numbers).samples(series.points)] = series.width
    return weights


def parts_of(piece: Piece, steps: Steps) -> list[Series | None]:
    """Of a wide range, only the buckets that its ends cut are read again."""
    whole, steps = piece.outline, piece.steps.intersection(steps)
    if whole.is_exact or not whole.rises or steps.covers(whole.lowest_step, whole.highest_step):
        return [piece.within(steps)]
    step = whole.points.step.astype(np.int64)
    bucket = whole.points.position.astype(np.int64) // whole.width
    reached = bucket[(step >= steps.start) & (step <= steps.stop)]
    buckets = int(reached[-1] - reached[0]) if len(reached) else 0
    if buckets < ENOUGH_BUCKETS or buckets * whole.width <= EXACT_POINTS:
        return [piece.within(steps)]
    first, last = step[(bucket > reached[0]) & (bucket < reached[-1])][[0, -1]].tolist()
    between = (step > first) & (step < last)
    if not between.any():  # a step that was logged many times
        return [piece.within(steps)]
    inner = whole._replace(
        total=buckets * whole.width,
        lowest_step=first,
        highest_step=last,
        points=whole.points.take(between),
    )
    return [piece.within(Steps(steps.start, first)), inner, piece.within(Steps(last, steps.stop))]


def curve_within(curve: Curve, steps: Steps, is_counted: bool) -> Curve | None:
    """The part at `steps`, with exact extremes and ends. To count its points, all are read."""
    pieces = [
        piece._replace(steps=piece.steps.intersection(steps), total=part.total, outline=part)
        for piece in curve.pieces
        for part in ([piece.within(steps)] if is_counted else parts_of(piece, steps))
        if part
    ]
    return curve._replace(pieces=pieces) if pieces else None


def samples_of(curve: Curve) -> Samples:
    parts = [piece.outline for piece in curve.pieces]
    buckets = sum(part.total // part.width for part in parts if not part.is_exact)
    with np.errstate(invalid="ignore"):  # a signalling NaN is a value like any other
        value = np.concatenate([part.points.value for part in parts]).astype(np.float64)
    return Samples(
        step=np.concatenate([part.points.step for part in parts]).astype(np.float64),
        wall_time=np.concatenate([part.points.wall_time for part in parts]),
        value=value,
        weight=np.concatenate([weights_of(part) for part in parts]),
        most_columns=buckets // 2 if buckets else len(value),
    )


def column_edges(x: Floats, columns: int) -> NDArray[np.int64]:
    """Where each column begins among the sorted `x`, and where the last one ends."""
    if len(x) <= columns:
        return np.arange(len(x) + 1)
    edges = edges_of(x)
    places = len(edges) - 1
    if places <= columns:
        return edges
    span = (x[-1] - x[0]) * places / (places - 1)  # the last place needs room too
    return edges_of(np.floor((x - x[0]) * columns / span + 1e-9))


def trace_of(samples: Samples, x: Floats, columns: int) -> Trace | None:
    """With room for all points, each is a column. Those whose `x` is not finite are left out."""
    placed = np.flatnonzero(np.isfinite(x))
    if not len(placed):
        return None
    order = placed[x[placed].argsort(kind="stable")]
    x = x[order]
    is_finite = np.isfinite(samples.value[order])
    value = np.where(is_finite, samples.value[order], np.nan)
    weight = np.where(is_finite, samples.weight[order], 0)
    edges = column_edges(x, min(columns, samples.most_columns))
    starts = edges[:-1]
    column_weight = np.add.reduceat(weight, starts)
    with np.errstate(invalid="ignore"):
        shares = weight / column_weight.repeat(np.diff(edges))
    low = np.fmin.reduceat(value, starts)
    high = np.fmax.reduceat(value, starts)
    # Each column marks at most one of the places where values stop being finite.
    breaks = np.flatnonzero(~is_finite & np.concatenate([[True], is_finite[:-1]]))
    firsts = np.unique(starts.searchsorted(breaks, "right"), return_index=True)[1]
    return Trace(
        x=(x[starts] + x[edges[1:] - 1]) / 2,
        mean=np.add.reduceat(np.where(is_finite, value, 0) * shares, starts).clip(low, high),
        low=low,
        high=high,
        weight=column_weight,
        broken=x[breaks[firsts]],
        is_each_point=len(starts) == len(x),
    )


def band_of(curve: Curve, columns: int) -> Band:
    """The whole curve by step."""
    samples = samples_of(curve)
    trace = trace_of(samples, samples.step, columns)
    assert trace is not None  # a curve has a point, and every step is finite
    return trace.as_band()


def listed(values: Floats) -> list[float | None]:
    """For JSON: rounded to `DIGITS`, with None for what is not finite."""
    with np.errstate(all="ignore"):
        scale = 10.0 ** (DIGITS - 1 - np.floor(np.log10(np.abs(values))))
        rounded = np.round(values * scale) / scale
    numbers: list[float | None] = np.where(np.isfinite(rounded), rounded, values).tolist()
    for index in np.flatnonzero(~np.isfinite(values)):
        numbers[index] = None
    return numbers
