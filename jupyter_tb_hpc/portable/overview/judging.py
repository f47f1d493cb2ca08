"""The way from logs to conclusions. The page, the API and snapshots only show what this gives."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from functools import cached_property

from ..events.logset import LogSet
from ..keeping.marks import Mark
from .columns import differing_hparams
from .fates import divergence, fates_of
from .grouping import TrainingSet
from .hparams import Configurations
from .model import Criterion, Setting, Trainings
from .ranking import criterion_for, scores_of
from .resumes import Resumes
from .settings import settings_of
from .tags import meaning_of


class Evidence:
    """Follows some logs, and what lies beside them. Nothing is read until `trainings` is called."""

    def __init__(self, logs: LogSet) -> None:
        self._logs = logs
        self._lock = threading.Lock()
        self.logged = TrainingSet(logs)
        self._configurations = Configurations(logs)
        self._resumes = Resumes()

    def trainings(self, max_age: float = 0) -> Trainings:
        """A change to a config file may go unseen for `max_age` seconds."""
        with self._lock:
            configured = self._configurations.added_to(self.logged.current(), max_age)
            return self._resumes.joined(configured)

    def judged(
        self, trainings: Trainings, now: float, criterion: Criterion | None = None
    ) -> Judgement:
        return Judgement(trainings, now, self._logs.copies.marks, criterion)


class Judgement:
    """What we conclude of some trainings at one moment. By default it chooses what to rank by."""

    def __init__(
        self,
        trainings: Trainings,
        now: float,
        marks_by_copy: Mapping[str, list[Mark]],
        criterion: Criterion | None,
    ) -> None:
        self.trainings = trainings
        self.now = now
        usual = criterion_for(trainings)
        self.criterion = criterion or usual
        # Looking at a gradient's norm, or turning the order round, must not change any fate.
        results = [usual.tag] if usual else []
        results += [criterion.tag] if criterion and meaning_of(criterion.tag).kind else []
        self.fates = fates_of(trainings, usual, results, now, marks_by_copy)

    @cached_property
    def scores(self) -> dict[str, float]:
        """By name, the best first."""
        return scores_of(self.trainings, self.fates, self.criterion)

    @cached_property
    def columns(self) -> list[str]:
        return differing_hparams(self.trainings)

    def settings(self, group_by: Sequence[str] = ()) -> list[Setting]:
        goal = self.criterion.goal if self.criterion else None
        return settings_of(self.trainings, self.columns, self.fates, self.scores, goal, group_by)

    def notes_on(self, name: str) -> list[str]:
        """What is worth knowing of a training, though it is no trouble."""
        training = self.trainings[name]
        notes = [*training.resumes, *(source.note for source in training.configuration.sources)]
        if not self.fates[name].is_non_finite:
            notes += divergence.harmless_notes(training)
        return list(dict.fromkeys(filter(None, notes)))
