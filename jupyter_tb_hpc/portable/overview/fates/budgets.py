"""How far a training got, against the length that its configuration gives."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ...logtree.libraries import ANY_SCRIPT, Budget
from ..figures import kept_points
from ..model import Scalar, Training, remembered

# A training may finish its last batch. If it goes on for longer, that budget does not bind it.
OVERSHOT = 1.05
# A schedule, an episode and an evaluation have lengths of their own.
OTHER_LENGTHS = re.compile(r"sched|warmup|(^|[._])(env|episode|eval)", re.IGNORECASE)
# Scripts round a budget down to whole batches, so one that ends this close has likely met it.
NEARLY = 0.98
SURELY = 0.95  # of a budget, for a last point after which none was due


class Progress(NamedTuple):
    budget: Budget
    limit: float
    reached: float
    is_reached: bool
    is_certain: bool
    is_unit_known: bool  # True for a known library's budget, and False for any script's

    @property
    def text(self) -> str:
        return f"{self.budget.unit} {self.reached:,.10g} of {self.limit:,.10g}"


def limits_of(training: Training, budget: Budget) -> Iterator[float]:
    """Libraries give -1 or None for a budget that is not set."""
    for key in training.configuration.keys_ending(budget.key):
        limit = training.hparams[key]
        is_set = not isinstance(limit, (str, bool)) and limit > 0
        if is_set and not OTHER_LENGTHS.search(key):
            yield float(limit)


@remembered
def all_limits(training: Training) -> tuple[float, ...]:
    """Trainings are alike only if these are the same."""
    return tuple(limit for budget in ANY_SCRIPT.budgets for limit in limits_of(training, budget))


@remembered
def progress_of(training: Training) -> list[Progress]:
    """Against each budget that can bind the training."""
    progress = []
    for library in [*training.libraries, ANY_SCRIPT]:
        for budget in library.budgets:
            for limit in limits_of(training, budget):
                if measured := against(training, budget, limit, library is not ANY_SCRIPT):
                    progress.append(measured)
        if progress and library.first_budget_only:
            return progress[:1]
    # Where a library says how long the training is, no guess at that is needed.
    return [each for each in progress if each.is_unit_known] or progress


def against(
    training: Training, budget: Budget, limit: float, is_unit_known: bool
) -> Progress | None:
    """None if the logs do not count in the budget's unit."""
    reached: float
    if training.step is None or (budget.counter and budget.counter not in training.scalars):
        return None
    if budget.counter:
        counter = training.scalars[budget.counter]
        reached = counter.figures.last.value
        if not budget.is_counter_exact:
            reached = epochs_done(counter, training.pace.steps)
        reached = round(reached, 2)
        is_reached = is_certain = reached >= limit * 0.999
    else:
        reached = training.step
        is_last = is_last_point(training, limit)
        is_certain = is_last and reached + 1 >= SURELY * limit
        is_reached = is_last or (budget.unit == "step" and reached >= NEARLY * limit)
    gap = training.pace.steps if budget.unit == "step" else 0
    if reached > max(OVERSHOT * limit, limit + 2 * gap, limit + 1):
        return None
    return Progress(budget, limit, reached, is_reached, is_certain, is_unit_known)


def is_last_point(training: Training, limit: float) -> bool:
    """Whether the next point would have come after the training's end."""
    pace = training.pace
    left = limit - (training.step or 0)
    if not pace.is_regular:  # as with the ends of episodes
        return left <= max(1, min(2 * pace.steps, 0.1 * limit))
    counts_from_zero = pace.first_step in (0, pace.steps - 1)
    return left - counts_from_zero < max(1, pace.steps)


def epochs_done(counter: Scalar, step_gap: int) -> float:
    """From a tag that gives the epoch under way, counted from 0 as Lightning does."""
    steps, epochs = kept_points(counter.curve)
    if not np.isfinite(epochs).all():
        return 0
    last = counter.figures.last.value
    if (epochs != epochs.round()).any():
        return last
    if epochs[0] == 1 and steps[0] <= step_gap:
        return last  # a script of somebody's own that counts from 1
    ends = [int(steps[epochs <= last - back].max(initial=-1)) for back in range(4)]
    last_length, *earlier_lengths = (end - before for end, before in zip(ends, ends[1:]))
    # Unless a point is logged at each epoch's end, their lengths seem to vary by one gap.
    slack = 0 if len(set(earlier_lengths)) == 1 else step_gap
    return last + (last_length + slack >= earlier_lengths[0])
