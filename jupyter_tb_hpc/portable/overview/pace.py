"""How often a training logs, in steps and in time."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..events.runs import Curve


class Pace(NamedTuple):
    seconds: float = 0  # a long silence between two points, of a length that it does have
    steps: int = 0  # the widest gap between two points
    is_regular: bool = True  # whether all gaps have that width
    first_step: int = 0


def pace_of(curves: list[Curve]) -> Pace:
    """By the curve with most points, and there by the newest file that has several."""
    if not curves:
        return Pace()
    densest = max(curves, key=lambda curve: curve.total)
    piece = max(reversed(densest.pieces), key=lambda piece: piece.total > 1)
    series = piece.outline
    silences = np.sort(np.diff(series.points.wall_time, prepend=piece.file.opened))
    # The very longest may have been a suspended job, or a slow start.
    seconds = float(silences[-2 if len(silences) > 3 else -1])
    first_step = min(each.outline.lowest_step for each in densest.pieces)
    if series.total == 1:
        return Pace(seconds, first_step=first_step)
    steps = series.points.step.astype(np.int64)
    gaps = np.diff(steps) / np.diff(series.points.position.astype(np.int64))
    later_gaps = gaps[1:] if len(gaps) > 1 else gaps  # many log their very first step too
    return Pace(seconds, int(gaps.max()), bool(later_gaps.min() == gaps.max()), first_step)
