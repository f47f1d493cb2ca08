"""The way from logs to conclusions. The page, the API and snapshots only show what this gives."""

from __future__ import annotations

import functools
import math
import threading
from collections.abc import Mapping
from dataclasses import replace

from ..events.logset import LogSet
from ..jobs import JobHistory
from ..wire import Steps
from .fates import divergence, fates_of
from .grouping import TrainingSet
from .hparams import Configurations
from .jobs import Jobs, OwnJob, Ran
from .jobs.output import Outputs
from .model import ALL_STEPS, By, Criterion, Goal, Trainings
from .ranking import ranked_tag, scores_of, usual_criterion
from .resumes import Resumes
from .sweep import Sweep, Sweeps
from .tags import meaning_of

KEPT_RANKINGS = 16


class Evidence:
    """Follows some logs, and what lies beside them. Nothing is read until `judged` is called."""

    def __init__(self, logs: LogSet, own_job: OwnJob | None = None) -> None:
        self.history = JobHistory()  # Whoever can ask the scheduler sets this.
        self._logs = logs
        self._jobs = Jobs(logs, own_job)
        self._matched: tuple[object, ...] = ()
        self._ran: Mapping[str, Ran] = {}
        self._lock = threading.Lock()
        self.logged = TrainingSet(logs)
        self._configurations = Configurations(logs)
        self._resumes = Resumes()
        self._sweeps = Sweeps()
        self._unconfigured: Trainings | None = None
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
            history = self.history
            ran = self._current_jobs(trainings, history)
            known = self._judgement
            if known is None or not known.holds_for(trainings, now, ran, history, result):
                outputs = self._jobs.outputs
                known = Judgement(trainings, now, ran, history, result, self._sweeps, outputs)
                self._judgement = known
            return known

    def _current_jobs(self, trainings: Trainings, history: JobHistory) -> Mapping[str, Ran]:
        facts = trainings, history, self._logs.copies.marks
        if facts != self._matched:
            self._ran = self._jobs.of(*facts)
            self._matched = facts
        return self._ran

    def _current_trainings(self, max_age: float) -> Trainings:
        logged = self.logged.current()
        if logged is not self._unconfigured or self._configurations.is_older_than(max_age):
            self._trainings = self._resumes.joined(self._configurations.added_to(logged, max_age))
            self._unconfigured = logged
        return self._trainings


class Judgement:
    """What we conclude of some trainings at one moment."""

    def __init__(
        self,
        trainings: Trainings,
        now: float,
        ran: Mapping[str, Ran],
        history: JobHistory,
        chosen_result: str | None,
        sweeps: Sweeps,
        outputs: Outputs,
    ) -> None:
        self.trainings = trainings
        self.ran = ran
        self.history = history
        self._outputs = outputs
        self._sweeps = sweeps
        self._usual_criterion = functools.cache(functools.partial(usual_criterion, trainings))
        self.usual_tag = ranked_tag(trainings)
        self._results = self._results_with(chosen_result)
        self.fates = fates_of(trainings, self.criterion(), self._results, now, ran)
        self.holds_until = min((fate.holds_until for fate in self.fates.values()), default=math.inf)
        self._scores = functools.lru_cache(KEPT_RANKINGS)(
            functools.partial(scores_of, trainings, self.fates)
        )

    def holds_for(
        self,
        trainings: Trainings,
        now: float,
        ran: Mapping[str, Ran],
        history: JobHistory,
        chosen_result: str | None,
    ) -> bool:
        """Whether a new judgement of these would be the same."""
        return (
            now < self.holds_until
            and trainings == self.trainings
            and ran is self.ran
            and history is self.history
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

    def job_notes(self, name: str) -> list[str]:
        """A sentence on each of a training's jobs, in order, unless its fate already has it."""
        reason = self.fates[name].reason.lower()
        ran = self.ran[name]
        return [j.sentence for j in ran.jobs if j != ran.job or f"job {j.id} " not in reason]

    def lacks_job(self, name: str) -> bool:
        """Whether a job's record might have said more of a training."""
        fate = self.fates[name]
        job = self.ran[name].job
        return (fate.is_guess or fate.is_trouble) and (job is None or job.state is None)

    def output_of(self, name: str) -> tuple[str, tuple[str, ...]] | None:
        """The path and the last lines of its job's output. A running job's is read now."""
        job, output = self.ran[name].job, self.ran[name].output
        if job and not job.has_ended:
            output = self._outputs.read([job]).get(job)
        if job and job.output and output and output.lines:
            return job.output, output.lines
        return None
