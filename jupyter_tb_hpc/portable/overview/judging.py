"""The way from logs to conclusions. The page, the API and snapshots only show what this gives."""

from __future__ import annotations

import functools
import math
import threading
import time
from collections.abc import Mapping
from dataclasses import replace

from ..events.logset import LogSet
from ..keeping.marks import Mark
from ..wire import Steps
from .fates import divergence, fates_of
from .grouping import TrainingSet
from .hparams import Configurations
from .model import ALL_STEPS, By, Criterion, Goal, Trainings
from .ranking import ranked_tag, scores_of, usual_criterion
from .resumes import Resumes
from .sweep import Sweep, Sweeps
from .tags import meaning_of

KEPT_RANKINGS = 16


class Evidence:
    """Follows some logs, and what lies beside them. Nothing is read until `judged` is called."""

    def __init__(self, logs: LogSet) -> None:
        self._logs = logs
        self._lock = threading.Lock()
        self.logged = TrainingSet(logs)
        self._configurations = Configurations(logs)
        self._resumes = Resumes()
        self._sweeps = Sweeps()
        self._unconfigured: Trainings | None = None
        self._configured_at = -math.inf
        self._trainings: Trainings = {}
        self._judgement: Judgement | None = None

    def judged(self, now: float, tag: str | None = None, max_age: float = 0) -> Judgement:
        """`tag` is what the user ranks by. A changed config file may go unseen for `max_age`.

        While nothing changes, this gives the same judgement, which keeps what it has worked out.
        """
        # Looking at a gradient's norm must not change any fate.
        result = tag if tag and meaning_of(tag).kind else None
        with self._lock:
            trainings = self._current_trainings(max_age)
            marks = dict(self._logs.copies.marks)
            known = self._judgement
            if known is None or not known.holds_for(trainings, now, marks, result):
                known = self._judgement = Judgement(trainings, now, marks, result, self._sweeps)
            return known

    def _current_trainings(self, max_age: float) -> Trainings:
        logged = self.logged.current()
        if logged is not self._unconfigured or time.monotonic() - self._configured_at >= max_age:
            self._trainings = self._resumes.joined(self._configurations.added_to(logged, max_age))
            self._unconfigured = logged
            self._configured_at = time.monotonic()
        return self._trainings


class Judgement:
    """What we conclude of some trainings at one moment."""

    def __init__(
        self,
        trainings: Trainings,
        now: float,
        marks_by_copy: Mapping[str, list[Mark]],
        chosen_result: str | None,
        sweeps: Sweeps,
    ) -> None:
        self.trainings = trainings
        self._marks_by_copy = marks_by_copy
        self._sweeps = sweeps
        self._usual_criterion = functools.cache(functools.partial(usual_criterion, trainings))
        self.usual_tag = ranked_tag(trainings)
        self._results = self._results_with(chosen_result)
        self.fates = fates_of(trainings, self.criterion(), self._results, now, marks_by_copy)
        self.holds_until = min((fate.holds_until for fate in self.fates.values()), default=math.inf)
        self._scores = functools.lru_cache(KEPT_RANKINGS)(
            functools.partial(scores_of, trainings, self.fates)
        )

    def holds_for(
        self,
        trainings: Trainings,
        now: float,
        marks_by_copy: Mapping[str, list[Mark]],
        chosen_result: str | None,
    ) -> bool:
        """Whether a new judgement of these would be the same."""
        return (
            now < self.holds_until
            and trainings == self.trainings
            and marks_by_copy == self._marks_by_copy
            and self._results_with(chosen_result) == self._results
        )

    def _results_with(self, chosen: str | None) -> list[str]:
        """The tags whose breakdown is a training's."""
        return list(dict.fromkeys(filter(None, [self.usual_tag, chosen])))

    @functools.cached_property
    def tags(self) -> list[str]:
        return sorted({tag for training in self.trainings.values() for tag in training.scalars})

    def criterion(
        self,
        tag: str | None = None,
        goal: Goal | None = None,
        by: By | None = None,
        steps: Steps = ALL_STEPS,
    ) -> Criterion | None:
        """What is not given is chosen. None if no tag is given, and none is a result."""
        tag = self.usual_tag if tag is None else tag
        if tag is None:
            return None
        usual = self._usual_criterion(tag)
        return replace(usual, goal=goal or usual.goal, by=by or usual.by, steps=steps)

    def scores(self, criterion: Criterion | None) -> Mapping[str, float]:
        """By name, the best first."""
        return self._scores(criterion) if criterion else {}

    @functools.cached_property
    def sweep(self) -> Sweep:
        return self._sweeps.of(self.trainings, self.fates)

    def notes_on(self, name: str) -> list[str]:
        """What is worth knowing of a training, though it is no trouble."""
        training = self.trainings[name]
        notes = [*training.resumes, *(source.note for source in training.configuration.sources)]
        if not self.fates[name].is_non_finite:
            notes += divergence.harmless_notes(training)
        return list(dict.fromkeys(filter(None, notes)))
