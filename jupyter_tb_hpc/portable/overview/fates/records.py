"""What a training's library recorded of its end."""

from __future__ import annotations

import os

from ..model import Fate, Training
from .budgets import progress_of


def recorded_failure(training: Training) -> Fate | None:
    for source in training.configuration.sources:
        if source.failure is not None:
            name = os.path.basename(source.origin)
            return Fate("failed", f"It left {name}. {source.failure}".strip())
    return None


def clean_end(training: Training) -> Fate | None:
    for library in training.libraries:
        end = training.scalars.get(library.clean_end)
        # An end that more steps follow was that of an earlier job.
        if end and end.figures.last.value and end.curve.highest_step >= (training.step or 0):
            progress = progress_of(training)
            is_early = bool(progress) and not any(each.is_reached for each in progress)
            when = f"early, at {progress[0].text}" if is_early else f"at step {training.step:,}"
            return Fate("finished", f"{library.name} logged a clean end {when}.")
    return None
