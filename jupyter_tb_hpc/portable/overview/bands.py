"""A curve in a few columns, each with its mean, its lowest and its highest value."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..events.runs import Curve, Piece
from ..events.series import EXACT_POINTS, Buckets, Series, edges_of
from ..wire import Steps

MOST_COLUMNS = 500
ENOUGH_BUCKETS = 400  # in a range, to draw it from the summary

# "step" and "mean"; "low" and "high" if a column has several points; "broken" steps, if any.
Band = dict[str, list[Any]]


def columns_each(curves: int, in_all: int, fewest: int) -> int:
    return max(fewest, min(MOST_COLUMNS, in_all // max(1, curves)))


def weights_of(series: Series) -> NDArray[np.float64]:
    """How many points each kept one stands for. Extremes would pull a mean off, so hardly any."""
    weights = np.ones(len(series.points.step))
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
    return [
        piece.within(Steps(steps.start, first)),
        whole._replace(total=buckets * whole.width, points=whole.points.take(between)),
        piece.within(Steps(last, steps.stop)),
    ]


def band_of(curve: Curve, steps: Steps, columns: int) -> Band:
    """With room for all steps, each is a column. One with no finite value has None."""
    parts = [series for piece in curve.pieces for series in parts_of(piece, steps) if series]
    if not parts:
        return {"step": [], "mean": []}
    if buckets := sum(part.total // part.width for part in parts if not part.is_exact):
        columns = min(columns, buckets // 2)  # so that each has a sample
    step = np.concatenate([part.points.step for part in parts]).astype(np.float64)
    order = step.argsort(kind="stable")
    with np.errstate(invalid="ignore"):  # a signalling NaN is a value like any other
        value = np.concatenate([part.points.value for part in parts]).astype(np.float64)[order]
    step, weight = step[order], np.concatenate([weights_of(part) for part in parts])[order]
    edges = edges_of(step)
    if len(edges) - 1 > columns:
        edges = edges_of((step - step[0]) * columns // (step[-1] - step[0] + 1))
    starts, finite = edges[:-1], np.isfinite(value)
    middles = (step[starts] + step[edges[1:] - 1]) // 2
    weight, value = np.where(finite, weight, 0), np.where(finite, value, np.nan)
    with np.errstate(invalid="ignore"):
        shares = weight / np.add.reduceat(weight, starts).repeat(np.diff(edges))
    low, high = np.fmin.reduceat(value, starts), np.fmax.reduceat(value, starts)
    mean = np.add.reduceat(np.where(finite, value, 0) * shares, starts).clip(low, high)
    band = {"step": middles.astype(np.int64).tolist(), "mean": listed(mean)}
    if len(starts) < len(step):
        band.update(low=listed(low), high=listed(high))
    if not finite.all():
        # Where each stretch of such values begins; one for each column at most.
        begins = np.flatnonzero(~finite & np.concatenate([[True], finite[:-1]]))
        firsts = np.unique(starts.searchsorted(begins, "right"), return_index=True)[1]
        band["broken"] = step[begins[firsts]].astype(np.int64).tolist()
    return band


def listed(values: NDArray[np.float64]) -> list[float | None]:
    found: list[float | None] = values.tolist()
    for index in np.flatnonzero(np.isnan(values)):
        found[index] = None
    return found
