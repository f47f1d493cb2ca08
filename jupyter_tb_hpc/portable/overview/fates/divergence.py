"""Whether a training's numbers broke down, and which NaN is harmless."""

from __future__ import annotations

import math

import numpy as np

from ...logtree.libraries import LIBRARIES
from ..figures import in_json, kept_points
from ..model import Fate, Scalar, Training
from ..tags import Kind, main_losses, meaning_of, results_among

BLOWN_UP = 100  # times the level at which a loss began
MOST_NOTED = 3


def non_finite(training: Training, ranked_tags: list[str]) -> Fate | None:
    """Diverged, if its loss or its ranked tag turned NaN or infinite and stayed so."""
    if not training.non_finite:
        return None
    losses = main_losses(training.measured)
    breaks = []
    for tag in dict.fromkeys([*losses, *ranked_tags]):
        figures = training.non_finite.get(tag)
        # A mean reward is NaN until the first episode ends, which is no breakdown.
        if figures and (figures.lowest or tag in losses):
            step = broken_since(training.scalars[tag])
            if step is not None:
                breaks.append((step, f"{tag} has been {in_json(figures.last.value)}"))
    for hidden, witness in filter(None, (library.nan_as_zero for library in LIBRARIES)):
        if witness in training.non_finite and hidden in training.scalars:
            step = broken_since(training.scalars[witness])
            if step is not None and training.scalars[hidden].figures.last.value == 0:
                breaks.append((step, f"{hidden} has been NaN, though logged as 0,"))
    if not breaks:
        return None
    step, what = min(breaks, key=lambda each: each[0])
    return Fate("diverged", f"{what} since step {step:,}.", is_non_finite=True)


def broken_since(scalar: Scalar) -> int | None:
    """The step from which a curve has no finite value."""
    steps, values = kept_points(scalar.curve)
    finite = np.flatnonzero(np.isfinite(values))
    if math.isfinite(scalar.figures.last.value):
        return None
    if not len(finite):
        return int(steps[0])
    last_finite = min(int(finite[-1]), len(values) - 2)
    # A loss that overflows now and then, and has recovered before, may just end on such a step.
    has_recovered = len(finite) < finite[-1] - finite[0] + 1
    is_lone = last_finite == len(values) - 2 and scalar.curve.pieces[-1].outline.is_exact
    return None if has_recovered and is_lone else int(steps[last_finite + 1])


def blown_up(training: Training, ranked_tags: list[str]) -> Fate | None:
    """Diverged as a guess, if a loss or an error ends far above where it began."""
    results = results_among(training.measured)
    # In reinforcement learning, losses grow with the rewards.
    has_reward = any(meaning_of(tag).is_reward for tag in results)
    tags = [] if has_reward else main_losses(results)
    for tag in set(ranked_tags).intersection(results):
        if set(meaning_of(tag).goals) == {"min"} and meaning_of(tag).kind is not Kind.LOSS:
            tags.append(tag)
    for tag in tags:
        figures = training.scalars[tag].figures
        if not figures.lowest or figures.last.value < BLOWN_UP * figures.lowest.value:
            continue
        values = kept_points(training.scalars[tag].curve)[1]
        values = values[np.isfinite(values)]
        tenth = max(1, len(values) // 10)
        start = float(np.median(values[: min(3, tenth)]))
        if start > 0 and values[-tenth:].min() > BLOWN_UP * start:
            reason = f"{tag} rose from {start:,.6g} to {values[-1]:,.6g}, and stayed up."
            return Fate("diverged", reason, is_guess=True)
    return None


def harmless_notes(training: Training) -> list[str]:
    """A sentence for each of the first few tags that were ever NaN or infinite."""
    notes = []
    for tag, figures in list(training.non_finite.items())[:MOST_NOTED]:
        if first := figures.first_non_finite:
            later = ", but its last value is finite" if math.isfinite(figures.last.value) else ""
            notes.append(f"{tag} was {in_json(first.value)} at step {first.step:,}{later}.")
    if (rest := len(training.non_finite) - MOST_NOTED) > 0:
        notes.append(f"So were {rest} more of its tags.")
    return notes
