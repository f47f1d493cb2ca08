"""What was recorded of a training's end: by its library, or by the `keep` that ran it."""

from __future__ import annotations

import os
import signal
from collections import defaultdict
from collections.abc import Mapping

from ...keeping.marks import Mark
from ..model import Fate, Training, Trainings
from .budgets import Progress


def recorded_failure(training: Training) -> Fate | None:
    for source in training.configuration.sources:
        if source.failure is not None:
            name = os.path.basename(source.origin)
            return Fate("failed", f"It left {name}. {source.failure}".strip())
    return None


def clean_end(training: Training, progress: list[Progress]) -> Fate | None:
    for library in training.libraries:
        end = training.scalars.get(library.clean_end)
        # An end that more steps follow was that of an earlier job.
        if end and end.figures.last.value and end.curve.highest_step >= (training.step or 0):
            is_early = bool(progress) and not any(each.is_reached for each in progress)
            when = f"early, at {progress[0].text}" if is_early else f"at step {training.step:,}"
            return Fate("finished", f"{library.name} logged a clean end {when}.")
    return None


def failed_command(keeper: Mark | None) -> Fate | None:
    status = keeper.exit_status if keeper else None
    if not status:
        return None
    if status > 0:
        return Fate("failed", f"The command that keep ran exited with status {status}.")
    names = {each.value: each.name for each in signal.Signals}
    return Fate(
        "failed", f"The command that keep ran was ended by {names.get(-status, 'a signal')}."
    )


def keepers_of(trainings: Trainings, marks_by_copy: Mapping[str, list[Mark]]) -> dict[str, Mark]:
    """The mark of the `keep` whose command was running each training when it last logged.

    A command may run several trainings in turn. How it ended says nothing of the earlier ones.
    """
    marks_by_file = defaultdict(list)
    for copy, marks in marks_by_copy.items():
        for mark in (mark for mark in marks if mark.began is not None):
            for name in mark.files:
                marks_by_file[os.path.join(copy, name)].append(mark)
    keepers = {}
    last_start: dict[int, float] = defaultdict(float)  # by the `id` of a mark
    for name, training in trainings.items() if marks_by_file else ():
        marks = [mark for path in training.files for mark in marks_by_file.get(path, ())]
        # A later `keep` copies older files too.
        marks = [mark for mark in marks if (mark.began or 0) <= training.last_write]
        if marks:
            mark = keepers[name] = max(marks, key=lambda mark: mark.began or 0)
            last_start[id(mark)] = max(last_start[id(mark)], training.start_time)
    return {
        name: mark
        for name, mark in keepers.items()
        if trainings[name].last_write >= last_start[id(mark)]
    }
