"""Chooses the points of a long curve that are drawn. Every one of them was logged.

One sample from each bucket keeps the curve's mean, and so TensorBoard's smoothing. Adding every
bucket's extremes would pull the mean off, so only those are added that stand out.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from .points import Points
from .scan.records import Integers
from .series import Buckets, Series

# A bucket's excess is how far its extreme lies beyond the median of the extremes around it.
NEIGHBOURS = 5  # That median takes in this many buckets on either side.
SURROUNDINGS = 128  # Excesses are compared in groups of about this many buckets.
# A spike's excess is this many times the median size of its group's. Normal noise would need about
# 7 standard deviations. With less, noise with a heavy tail would count too, and raise the mean.
STANDING_OUT = 16
# Some curves, such as those of rare successes, have spikes in more than a sixth of their buckets.
# Drawing that whole crowd would distort the mean. So a spike must also have this many times the
# excess that a sixth of its group reach.
ABOVE_A_CROWD = 3
OF_A_CROWD = 2  # The largest excesses of a group, this many, are exempt, so that a crowd is seen.
LEAST_SCATTER = 1e-150  # This replaces a median of 0, so that any excess on a flat curve counts.


def prominence(highs: NDArray[Any]) -> NDArray[np.float64]:
    """How far each bucket's highest value stands out; above 1, it is a spike."""
    finite = np.isfinite(highs)
    result = np.zeros(len(highs))
    if not finite.any():
        return result
    highs = highs[finite].astype(np.float64) / 4  # so that no difference overflows
    around = sliding_window_view(np.pad(highs, NEIGHBOURS, "reflect"), 2 * NEIGHBOURS + 1)
    excess = highs - np.sort(around, axis=1)[:, NEIGHBOURS]
    parts = np.array_split(excess, max(1, len(excess) // SURROUNDINGS))
    result[finite] = np.concatenate([prominence_among(part) for part in parts])
    return result


def prominence_among(excess: NDArray[np.float64]) -> NDArray[np.float64]:
    """The prominence of each bucket of one group, given their excesses."""
    order = excess.argsort(kind="stable")
    scatter = max(float(np.sort(np.abs(excess))[len(excess) // 2]), LEAST_SCATTER)
    crowd = float(excess[order[len(excess) * 5 // 6]])
    strength = excess / max(STANDING_OUT * scatter, ABOVE_A_CROWD * crowd)
    strength[order[-OF_A_CROWD:]] = excess[order[-OF_A_CROWD:]] / (STANDING_OUT * scatter)
    return strength


def bucket_numbers(parts: Sequence[Series], most: int) -> Integers:
    """Put the points of all parts into at most `most` buckets, and give each point's number.

    None of the buckets that a part already has is split.
    """
    placed = []
    end = 0
    for part in parts:
        start = -(-end // part.width) * part.width  # This rounds up to a whole bucket.
        placed.append(part.points.position.astype(np.int64) + start)
        end = start + part.total
    numbers: Integers = np.concatenate(placed) // max(part.width for part in parts)
    count = int(numbers[-1]) + 1
    return numbers * min(count, most) // count


def thinned_scalars(parts: Sequence[Series], points: Points, at_most: int) -> Integers:
    """The indices to draw of `points`, which are those of all `parts` in turn."""
    values = points.value
    buckets = Buckets(bucket_numbers(parts, max(1, at_most * 3 // 4)))
    lows, highs, non_finite = buckets.extremes(values)
    lowest = np.where(np.isfinite(values[lows]), values[lows], np.inf)
    highest = np.where(np.isfinite(values[highs]), values[highs], -np.inf)
    landmarks = [len(values) - 1, 0, highs[highest.argmax()], lows[lowest.argmin()]]
    with np.errstate(over="ignore"):
        strength = np.concatenate([prominence(highest), prominence(-lowest)])
    spikes = np.concatenate([highs, lows])[strength > 1]
    spikes = spikes[(-strength[strength > 1]).argsort(kind="stable")]
    samples = buckets.samples(points)
    their_samples = samples[buckets.starts.searchsorted(non_finite, "right") - 1]
    unseen = non_finite[np.isfinite(values[their_samples])]
    seams = np.cumsum([len(part.points) for part in parts[:-1]], dtype=np.int64)
    # The most important first, since there may be no room for all.
    ranked = np.concatenate([landmarks, non_finite[:1], samples, spikes, unseen, seams, seams - 1])
    indices, ranks = np.unique(ranked, return_index=True)
    return np.sort(indices[ranks.argsort()[:at_most]])


def evenly_spaced(count: int, at_most: int) -> Integers:
    """The indices to show of images, histograms and the like. The last is always among them."""
    from_the_end = np.linspace(0, count - 1, min(count, at_most)).round().astype(np.int64)
    return np.sort(count - 1 - from_the_end)
