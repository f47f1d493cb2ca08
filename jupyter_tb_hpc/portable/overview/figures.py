"""A curve's figures. They are exact, because a summary keeps every bucket's extremes."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..events.runs import Curve, Piece, Run
from ..wire import Steps


class Point(NamedTuple):
    step: int
    value: float


@dataclass(frozen=True)
class Figures:
    """`lowest` and `highest` are of the finite values. Of equal ones, the first counts."""

    count: int
    last: Point
    lowest: Point | None
    highest: Point | None
    first_non_finite: Point | None

    def as_json(self) -> dict[str, Any]:
        """The `Figures` of docs/openapi.yaml."""
        return {
            "count": self.count,
            "last": in_json(self.last.value),
            "min": self.lowest and self.lowest.value,
            "min_step": self.lowest and self.lowest.step,
            "max": self.highest and self.highest.value,
            "max_step": self.highest and self.highest.step,
            "first_non_finite": self.first_non_finite and self.first_non_finite.step,
        }


def in_json(value: float) -> float | str:
    """JSON has no NaN or infinity, so they are text, as in TensorBoard's own answers."""
    return value if math.isfinite(value) else json.dumps(value)


def main_pieces(curve: Curve) -> list[Piece]:
    """A curve's pieces, without last ones that go back for one step only.

    Lightning's `test` opens such a file, and its point at step 0 is not where the curve ends.
    """
    pieces = list(curve.pieces)
    top = curve.highest_step
    while pieces[-1].outline.lowest_step == pieces[-1].outline.highest_step < top:
        pieces.pop()
    return pieces


def last_point(curve: Curve) -> Point:
    points = main_pieces(curve)[-1].outline.points
    return Point(int(points.step[-1]), float(points.value[-1]))


def kept_points(curve: Curve) -> tuple[NDArray[Any], NDArray[Any]]:
    """The steps and values that are in memory: all of a short curve, and a long one's outline."""
    steps = np.concatenate([piece.outline.points.step for piece in curve.pieces])
    values = np.concatenate([piece.outline.points.value for piece in curve.pieces])
    return steps, values


def figures_of(curve: Curve) -> Figures:
    steps, values = kept_points(curve)
    is_finite = np.isfinite(values)
    finite = np.flatnonzero(is_finite)

    def point_at(index: np.intp) -> Point:
        return Point(int(steps[index]), float(values[index]))

    return Figures(
        count=curve.total,
        last=last_point(curve),
        lowest=point_at(finite[values[finite].argmin()]) if len(finite) else None,
        highest=point_at(finite[values[finite].argmax()]) if len(finite) else None,
        first_non_finite=None if is_finite.all() else point_at(is_finite.argmin()),
    )


def final_mean(curve: Curve) -> float:
    """The mean of the last tenth of the points, rounded down but at least one."""
    missing = max(1, curve.total // 10)
    tails = []
    for piece in reversed(main_pieces(curve)):
        if missing:
            tails.append(last_values(piece, min(missing, piece.total)))
            missing -= len(tails[-1])
    with np.errstate(invalid="ignore", over="ignore"):
        return float(np.concatenate(tails).astype(np.float64).mean())


def last_values(piece: Piece, count: int) -> NDArray[Any]:
    series = piece.outline
    if series.is_exact:
        return series.points.value[-count:]
    steps = Steps()
    if series.rises:  # so the file need only be read from the kept point before these
        before = series.points.position.astype(np.int64) <= series.total - count
        steps = Steps(start=int(series.points.step[before][-1]))
    alone = Run(0, [piece.file], {piece.key: Curve(series.info, [piece])})
    batches = alone.every_point([piece.key], steps)
    return np.concatenate([rows.value for _, rows in batches])[-count:]
