"""A curve's figures. They are exact, because a summary keeps every bucket's extremes."""

from __future__ import annotations

import json
import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..events.runs import Curve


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


def last_point(curve: Curve) -> Point:
    """The last point logged, passing over later files that go back for one step only.

    Lightning's `test` opens such a file, and its point at step 0 is not where the curve ends.
    """
    top = curve.highest_step
    outlines = (piece.outline for piece in reversed(curve.pieces))
    last = next(s for s in outlines if s.highest_step == top or s.lowest_step < s.highest_step)
    return Point(int(last.points.step[-1]), float(last.points.value[-1]))


def figures_of(curve: Curve) -> Figures:
    steps = np.concatenate([piece.outline.points.step for piece in curve.pieces])
    values = np.concatenate([piece.outline.points.value for piece in curve.pieces])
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
