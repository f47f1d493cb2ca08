"""Which job wrote an event file. No writer records that, so it takes several kinds of evidence.

A `keep` that ran the writer knows its job. Otherwise a job must have run on the file's host for
all of the file's life. Among several, an id in the path or the configuration decides, or else
the folder in which a job ran. If that leaves more than one, the file has no job.
"""

from __future__ import annotations

import math
import os
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Callable, NamedTuple

from ...events.summary import FileSummary
from ...jobs import JobHistory, JobRecord
from ...keeping.marks import Mark
from ...logtree.files import CLOCK_SLACK, origin_of
from ...logtree.sources import is_within
from ..model import Training, Trainings
from .ids import Ids, ids_of

TICK = 2.0  # Names and schedulers give whole seconds.
PROMPT_START = 600.0  # Most trainings open their log within this many seconds of their job's start.


class Life(NamedTuple):
    """Where and when an event file was written."""

    path: str
    host: str | None
    created: float
    last_write: float

    def lies_in(self, job: JobRecord, slack: float) -> bool:
        ended = job.ended or math.inf
        return job.started - slack <= self.created and self.last_write <= ended + slack


class Match(NamedTuple):
    job: JobRecord | None = None
    keeper: Mark | None = None
    is_sure: bool = True

    @property
    def keeper_key(self) -> object:
        return self.keeper and (self.keeper.host, self.keeper.pid, self.keeper.began)


def life_of(file: FileSummary, training: Training) -> Life | None:
    """None if neither a file's name nor its events say when it was written."""
    origin = origin_of(os.path.basename(file.path))
    times = [float(series.points.wall_time[-1]) for series in file.series.values()]
    has_times = training.has_real_times and file.opened != math.inf
    created = origin.seconds or (file.opened if has_times else None)
    if created is None:
        return None
    return Life(
        file.path, origin.short_host, created, max([created, *(times if has_times else [])])
    )


class Clues(NamedTuple):
    """A training's ids, and what they say of how all trainings' ids are to be read."""

    ids: Ids
    misleading: set[str]
    names_task_by_number: bool


class Matcher:
    """Matches trainings to one history and one set of marks, and each training only once."""

    def __init__(
        self,
        history: JobHistory,
        marks_by_copy: Mapping[str, list[Mark]],
        is_users_own: Callable[[str], bool],
    ) -> None:
        self._history = history
        self._marks_by_copy = marks_by_copy
        self._is_users_own = is_users_own
        self._clues: dict[Training, Clues] = {}
        self._known: dict[Training, list[Match]] = {}
        self._names_tasks_by_number = False
        self._misleading: set[str] = set()  # arrays whose number is followed by no task's index
        self._on_host: dict[str, list[JobRecord]] = defaultdict(list)
        self._by_number: dict[str, list[JobRecord]] = defaultdict(list)
        self._tasks: dict[str | None, set[str | None]] = defaultdict(set)
        for job in history.jobs:
            self._tasks[job.array].add(job.task)
            self._by_number[job.number].append(job)
            for node in job.nodes:
                self._on_host[node].append(job)
        self._keepers: dict[str, list[Mark]] = defaultdict(list)
        for copy, marks in marks_by_copy.items():
            for mark in (mark for mark in marks if mark.began is not None):
                for name in {*mark.files, *mark.lengths}:
                    self._keepers[os.path.join(copy, name)].append(mark)

    def goes_by(self, history: JobHistory, marks_by_copy: Mapping[str, list[Mark]]) -> bool:
        return history is self._history and marks_by_copy == self._marks_by_copy

    def matches(self, trainings: Trainings) -> dict[str, list[Match]]:
        """By name, one for each file of a training. The file that was written last is last."""
        if not (self._history.jobs or self._keepers):
            return {}
        self._clues = {t: self._clues.get(t) or self._clues_of(t) for t in trainings.values()}
        misleading = {array for clues in self._clues.values() for array in clues.misleading}
        by_number = any(clues.names_task_by_number for clues in self._clues.values())
        if (misleading, by_number) != (self._misleading, self._names_tasks_by_number):
            self._misleading = misleading
            self._names_tasks_by_number = by_number
            self._known = {}
        self._known = {
            training: self._known.get(training) or self._of(training, clues.ids)
            for training, clues in self._clues.items()
        }
        matches = {name: self._known[training] for name, training in trainings.items()}
        # If jobs have been forgotten, all their runs on one node would fit the one that is left.
        claims = Counter(job for each in matches.values() for job in {match.job for match in each})
        return {
            name: [m if m.is_sure or claims[m.job] == 1 else Match() for m in each]
            for name, each in matches.items()
        }

    def _clues_of(self, training: Training) -> Clues:
        ids = ids_of(training)
        misleading = {array for array, task in ids.tasks if self._is_no_task(array, task, training)}
        named = (job for number in ids.numbers for job in self._by_number.get(number, ()))
        return Clues(ids, misleading, any(job.array and job.array != job.number for job in named))

    def _is_no_task(self, array: str, task: str, training: Training) -> bool:
        """Whether a path such as `ARRAY/3` holds a seed, say, since no such task ran then."""
        is_covered = self._history.covers(training.start_time, training.last_write)
        return is_covered and array in self._tasks and task not in self._tasks[array]

    def _of(self, training: Training, ids: Ids) -> list[Match]:
        ids = ids._replace(tasks={pair for pair in ids.tasks if pair[0] not in self._misleading})
        lives = [life_of(file, training) for run in training.runs for file in run.files]
        ordered = sorted(filter(None, lives), key=lambda life: life.last_write)
        first = min(ordered, key=lambda life: life.created, default=None)
        return [self._of_file(life, ids, is_first=life is first) for life in ordered]

    def _of_file(self, life: Life, ids: Ids, is_first: bool) -> Match:
        # A later `keep` copies older files too.
        keepers = [
            m for m in self._keepers.get(life.path, ()) if (m.began or 0) - TICK <= life.created
        ]
        keepers = [m for m in keepers if m.host.partition(".")[0] == life.host] or keepers
        if len(keepers) > 1 and (not keepers[0].job or len({m.job for m in keepers}) > 1):
            # Several commands share a source, and each has copied the files of all.
            match = self._by_history(life, ids, is_first)
            number = match.job.number if match.job else None
            named = [m for m in keepers if m.job and m.job in ({number} if number else ids.numbers)]
            if len({mark.job for mark in named}) != 1:
                return match
            keepers = named
        if not keepers:
            return self._by_history(life, ids, is_first)
        keeper = max(keepers, key=lambda mark: bool(mark.exit_status))  # of a job's ranks
        return Match(self._job_of(keeper), keeper)

    def _job_of(self, keeper: Mark) -> JobRecord | None:
        if not keeper.job:
            return None
        began = keeper.began or 0
        moment = Life("", None, began, began)
        starts = [
            job for job in self._by_number.get(keeper.job, ()) if moment.lies_in(job, CLOCK_SLACK)
        ]
        if starts:  # A requeued job has several.
            return min(starts, key=lambda job: (not moment.lies_in(job, TICK), -job.started))
        has_ended = keeper.state != "copying"
        return JobRecord(
            keeper.job_id or keeper.job,
            keeper.job,
            "forgotten" if has_ended else "unrecorded",
            started=began,
            ended=keeper.written if has_ended else None,
            output=keeper.output,
        )

    def _by_history(self, life: Life, ids: Ids, is_first: bool) -> Match:
        on_host = self._on_host.get(life.host, []) if life.host else self._history.jobs
        jobs = [job for job in on_host if life.lies_in(job, CLOCK_SLACK)]
        if named := [job for job in jobs if ids.name(job, self._names_tasks_by_number)]:
            return Match(the_one(named, life))
        if life.created > (self._history.answered_at or math.inf) + TICK:
            return Match()  # Its job may have begun since the scheduler was asked.
        # A resumed job writes into a folder that may be named after the first one.
        jobs = [job for job in jobs if not (is_first and ids.rule_out(job, self._by_number))]
        jobs = [job for job in jobs if job.array in ids.numbers] or jobs
        in_folder = those_in_folder(jobs, life.path)
        if not self._is_users_own(life.path) or not (life.host or in_folder):
            return Match()
        job = the_one(in_folder or jobs, life)
        if job is None or self._history.covers(life.created, life.last_write):
            return Match(job)
        is_likely = life.created - job.started < PROMPT_START and is_within(
            life.path, places_of(job)
        )
        return Match(job, is_sure=False) if is_likely else Match()


def the_one(jobs: list[JobRecord], life: Life) -> JobRecord | None:
    """Clocks mostly agree, so a job that needs the slack gives way to one that does not."""
    fitting = [job for job in jobs if life.lies_in(job, TICK)] or jobs
    return fitting[0] if len(fitting) == 1 else None


def places_of(job: JobRecord) -> list[str]:
    return list(filter(None, [job.workdir, os.path.dirname(job.output or "")]))


def those_in_folder(jobs: list[JobRecord], path: str) -> list[JobRecord]:
    """The jobs that ran, or put their output, in a folder above the file.

    A folder such as the home says nothing against another job that ran further down in it.
    """
    holding = [job for job in jobs if is_within(path, places_of(job))]
    nearest = max(
        (p for job in holding for p in places_of(job) if is_within(path, [p])), key=len, default=""
    )
    return [job for job in jobs if nearest and any(is_within(p, [nearest]) for p in places_of(job))]
