"""A curve's figures. They are exact, because a summary keeps every bucket's extremes."""

from __future__ import annotations

import json
import math
from typing import Any, NamedTuple

import numpy as np

from ..events.runs import Curve


class Point(NamedTuple):
    step: int
    value: float


def in_json(value: float) -> float | str:
    """JSON has no NaN or infinity, so they are text, as in TensorBoard's own answers."""
    return value if math.isfinite(value) else json.dumps(value)


def highest_step(curve: Curve) -> int:
    return max(piece.outline.highest_step for piece in curve.pieces)


def last_point(curve: Curve) -> Point:
    """The last one logged; but a later file that goes back for one step only ends nothing."""
    top = highest_step(curve)
    outlines = (piece.outline for piece in reversed(curve.pieces))
    points = next(
        s for s in outlines if s.highest_step == top or s.lowest_step < s.highest_step
    ).points
    return Point(int(points.step[-1]), float(points.value[-1]))


def first_non_finite(curve: Curve) -> Point | None:
    for piece in curve.pieces:
        points = piece.outline.points
        if not (finite := np.isfinite(points.value)).all():
            index = finite.argmin()
            return Point(int(points.step[index]), float(points.value[index]))
    return None


def figures_of(curve: Curve) -> dict[str, Any]:
    """The `Figures` of docs/openapi.yaml. Of equal extremes, the first counts."""
    steps = np.concatenate([piece.outline.points.step for piece in curve.pieces])
    values = np.concatenate([piece.outline.points.value for piece in curve.pieces])
    finite, broken = np.isfinite(values), first_non_finite(curve)
    steps, values = steps[finite], values[finite]
    figures: dict[str, Any] = {"count": curve.total, "last": in_json(last_point(curve).value)}
    for name, pick in (("min", np.argmin), ("max", np.argmax)):
        index = pick(values) if len(values) else None
        figures[name] = None if index is None else float(values[index])
        figures[f"{name}_step"] = None if index is None else int(steps[index])
    return {**figures, "first_non_finite": broken and broken.step}
